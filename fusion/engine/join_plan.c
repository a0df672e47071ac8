/* Chooses the order of each search and its indexes, and infers how long rows must be kept. */
#include "fusion/engine/network.h"

#include "fusion/language/functions.h"

enum { MAX_TERMS = 64, LEAST_TOLERANCE = 60000, LEAST_ROUNDING = 1023 };

/* Values that conditions require to be equal: terms 2i and 2i + 1 are the sides of one. */
struct equalities {
    struct term {
        const struct ebb_expr *expr;
        const struct ebb_clause *clause;
        size_t group;
    } terms[MAX_TERMS];
    size_t count;
    const struct ebb_expr *negotiated[EBB_MAX_PATTERNS];
    size_t negotiated_count;
};

struct planner {
    struct ebb_syntax *syntax;
    struct ebb_join *join;
    struct ebb_branch *branch;
    unsigned slots;           /* Those that the branch binds. */
    struct ebb_network exact; /* Of its plain patterns, for any events. */
    struct ebb_network usual; /* For points, unless the rule states `within`. */
    struct equalities equalities;
    size_t *at;
    struct ebb_error *error;
};

static void *keep(struct planner *planner, const void *items, size_t size)
{
    return ebb_arena_copy(&planner->syntax->arena, items, size);
}

static struct ebb_instant end_of(uint8_t slot)
{
    return (struct ebb_instant){slot, true};
}

/* Two such values are equal just if their keys are. */
static bool is_hashable(const struct ebb_expr *expr)
{
    if (__builtin_popcount(expr->slots) != 1)
        return false;
    return expr->kind == EBB_EXPR_COLUMN
               ? expr->name.field.kind < EBB_FIELD_TIME
               : expr->kind == EBB_EXPR_CALL && (expr->call.function->traits & EBB_GIVES_TEXT) != 0;
}

static void add_equality(struct equalities *all, const struct ebb_clause *clause,
                         const struct ebb_expr *expr)
{
    const struct ebb_expr *side = expr->operands;
    if (expr->kind == EBB_EXPR_NEGOTIATED && all->negotiated_count < EBB_MAX_PATTERNS)
        all->negotiated[all->negotiated_count++] = expr;
    if (expr->kind != EBB_EXPR_COMPARE || expr->comparison != EBB_EQUAL || !is_hashable(side) ||
        !is_hashable(side->next) || side->slots == side->next->slots || all->count == MAX_TERMS)
        return;
    for (size_t group = all->count; side != NULL; side = side->next) {
        size_t joined = group;
        for (size_t i = 0; i < all->count; i++)
            joined = ebb_expr_same(all->terms[i].expr, side) ? all->terms[i].group : joined;
        for (size_t i = 0; i < all->count; i++)
            all->terms[i].group = all->terms[i].group == joined ? group : all->terms[i].group;
        all->terms[all->count++] = (struct term){side, clause, group};
    }
}

static void find_equalities(struct planner *planner, unsigned patterns)
{
    planner->equalities.count = planner->equalities.negotiated_count = 0;
    for (; patterns != 0; patterns &= patterns - 1) {
        const struct ebb_clause *clause =
            planner->syntax->patterns[__builtin_ctz(patterns)].clauses;
        for (; clause != NULL; clause = clause->next) {
            add_equality(&planner->equalities, clause, clause->expr);
            for (const struct ebb_expr *expr = clause->expr->operands;
                 expr != NULL && clause->expr->kind == EBB_EXPR_RELATION; expr = expr->next)
                add_equality(&planner->equalities, clause, expr);
        }
    }
}

/* A value among the `bound` slots that the term must equal, or NULL. */
static const struct ebb_expr *probe_for(const struct equalities *all, size_t term, unsigned bound)
{
    if ((all->terms[term ^ 1].expr->slots & bound) != 0)
        return all->terms[term ^ 1].expr;
    for (size_t i = 0; i < all->count; i++) {
        if (all->terms[i].group == all->terms[term].group && (all->terms[i].expr->slots & bound))
            return all->terms[i].expr;
    }
    return NULL;
}

static const struct ebb_index *index_for(struct planner *planner, size_t pattern,
                                         const struct ebb_expr **keys, size_t count)
{
    struct ebb_store *store = &planner->join->stores[pattern];
    struct ebb_index **link = &store->indexes;
    for (; *link != NULL; link = &(*link)->next) {
        if ((*link)->key_count == count &&
            (count == 0 || memcmp((*link)->keys, keys, count * sizeof(void *)) == 0))
            return *link;
    }
    struct ebb_index index = {.store = store,
                              .key_count = count,
                              .keys = keep(planner, keys, count * sizeof(void *)),
                              .number = planner->join->index_count++,
                              .pattern = (uint8_t)pattern,
                              .is_lane = count + planner->syntax->key_count == 0};
    return *link = keep(planner, &index, sizeof index);
}

/* Returns how many of the keys come from equalities. */
static size_t plan_keys(struct planner *planner, struct ebb_step *step, size_t pattern,
                        unsigned bound)
{
    const struct equalities *all = &planner->equalities;
    const struct ebb_expr *keys[EBB_MAX_JOIN_KEYS + 1], *probes[EBB_MAX_JOIN_KEYS];
    size_t count = 0;
    for (size_t i = 0; i < all->count && count < EBB_MAX_JOIN_KEYS; i++) {
        if (all->terms[i].expr->slots != 1U << step->slot ||
            (probes[count] = probe_for(all, i, bound)) == NULL)
            continue;
        step->key_clause = count == 0 ? all->terms[i].clause : step->key_clause;
        keys[count++] = all->terms[i].expr;
    }
    step->probes = keep(planner, probes, count * sizeof(void *));
    for (size_t i = 0; i < 2 * all->negotiated_count && step->partner == NULL; i++) {
        const struct ebb_expr *first = all->negotiated[i / 2]->operands;
        const struct ebb_expr *sides[] = {first, first->next};
        if ((sides[i % 2]->slots & bound) == 0 || sides[1 - i % 2]->slots != 1U << step->slot)
            continue;
        step->partner = sides[i % 2];
        step->partner_side = i % 2;
        keys[count] = sides[1 - i % 2];
    }
    step->index = index_for(planner, pattern, keys, count + (step->partner != NULL ? 1 : 0));
    return count;
}

/* Gives `step` the joint clauses of `patterns` that can be tried with `bound` but not `before`. */
static void plan_clauses(struct planner *planner, struct ebb_step *step, unsigned patterns,
                         unsigned before, unsigned bound)
{
    for (int pass = 0; pass < 2; pass++) {
        size_t count = 0;
        for (unsigned rest = patterns; rest != 0; rest &= rest - 1) {
            const struct ebb_pattern *pattern = &planner->syntax->patterns[__builtin_ctz(rest)];
            for (const struct ebb_clause *c = pattern->clauses; c != NULL; c = c->next) {
                unsigned needs = (c->expr->slots & planner->slots) | 1U << pattern->slot;
                if (c->stage != EBB_CLAUSE_JOINT || (needs & ~bound) != 0 || (needs & ~before) == 0)
                    continue;
                if (pass == 1)
                    step->clauses[count] = c;
                if (step->time_clause == NULL && ebb_clause_gaps(c) != NULL)
                    step->time_clause = c;
                count++;
            }
        }
        if (pass == 0)
            step->clauses = ebb_arena_alloc(&planner->syntax->arena, count * sizeof(void *));
        step->clause_count = (uint32_t)count;
    }
    step->is_checked = step->clause_count > 0 || planner->syntax->within < EBB_UNBOUNDED;
}

/* Limits on a row's end, by instant. For lows, the offsets are negated. */
struct limits {
    int64_t offsets[2 * EBB_MAX_PATTERNS];
};

static struct ebb_instant instant_at(size_t index)
{
    return (struct ebb_instant){(uint8_t)(index / 2), index % 2 == 1};
}

static struct limits no_limits(void)
{
    struct limits limits;
    for (size_t i = 0; i < 2 * EBB_MAX_PATTERNS; i++)
        limits.offsets[i] = EBB_UNBOUNDED;
    return limits;
}

static void add_limit(struct limits *limits, struct ebb_instant from, int64_t offset)
{
    int64_t *known = &limits->offsets[2 * from.slot + from.is_end];
    *known = ebb_min(*known, offset);
}

static struct ebb_bounds keep_limits(struct planner *planner, const struct limits *limits, int sign)
{
    struct ebb_bound items[2 * EBB_MAX_PATTERNS];
    size_t count = 0;
    for (size_t i = 0; i < 2 * EBB_MAX_PATTERNS; i++) {
        if (limits->offsets[i] < EBB_UNBOUNDED)
            items[count++] = (struct ebb_bound){instant_at(i), sign * limits->offsets[i]};
    }
    return (struct ebb_bounds){keep(planner, items, count * sizeof *items), count};
}

static void plan_range(struct planner *planner, struct ebb_step *step, unsigned bound)
{
    struct limits lows = no_limits(), highs = no_limits();
    for (size_t i = 0; i < 2 * EBB_MAX_PATTERNS; i++) {
        struct ebb_instant from = instant_at(i);
        if ((bound >> from.slot & 1) == 0)
            continue;
        add_limit(&lows, from, ebb_network_most(&planner->exact, from, end_of(step->slot)));
        add_limit(&highs, from, ebb_network_most(&planner->exact, end_of(step->slot), from));
    }
    /* No event ends before it starts, so one of its two limits often implies the other. */
    for (size_t start = 0; start < 2 * EBB_MAX_PATTERNS; start += 2) {
        if (lows.offsets[start + 1] <= lows.offsets[start])
            lows.offsets[start] = EBB_UNBOUNDED;
        if (highs.offsets[start] <= highs.offsets[start + 1])
            highs.offsets[start + 1] = EBB_UNBOUNDED;
    }
    step->lows = keep_limits(planner, &lows, -1);
    step->highs = keep_limits(planner, &highs, 1);
}

static bool is_end_against_bound(struct ebb_instant limited, struct ebb_instant from, uint8_t slot,
                                 unsigned bound)
{
    return limited.slot == slot && limited.is_end && (bound >> from.slot & 1) != 0;
}

/* A range is of ends, so it answers a relation that only limits the end of the step's row. */
static bool is_answered_by_range(const struct ebb_clause *clause, uint8_t slot, unsigned bound)
{
    const struct ebb_expr *gaps = ebb_clause_gaps(clause), *expr = gaps;
    while (expr != NULL && expr->kind == EBB_EXPR_GAP &&
           (is_end_against_bound(expr->gap.own, expr->gap.other, slot, bound) ||
            is_end_against_bound(expr->gap.other, expr->gap.own, slot, bound)))
        expr = expr->next;
    return gaps != NULL && expr == NULL;
}

/* Returns the slots that its clauses read, answered or not. */
static uint32_t drop_answered_clauses(const struct planner *planner, struct ebb_step *step,
                                      unsigned bound)
{
    uint32_t kept = 0, slots = 0;
    for (size_t i = 0; i < step->clause_count; i++) {
        slots |= step->clauses[i]->expr->slots;
        if (!is_answered_by_range(step->clauses[i], step->slot, bound))
            step->clauses[kept++] = step->clauses[i];
    }
    step->clause_count = kept;
    step->is_checked = kept > 0 || planner->syntax->within < EBB_UNBOUNDED;
    return slots;
}

static void keep_bounds_from(struct ebb_bounds *bounds, uint32_t slots)
{
    size_t kept = 0;
    for (size_t i = 0; i < bounds->count; i++) {
        if ((slots >> bounds->items[i].from.slot & 1) != 0)
            bounds->items[kept++] = bounds->items[i];
    }
    bounds->count = kept;
}

/* A later branch must first rule out that an earlier one has the same match. */
static void plan_fan_out(const struct planner *planner, struct ebb_step *last)
{
    const struct ebb_branch *branch = planner->branch;
    while (branch->slots[last->place] != last->slot)
        last->place++;
    last->fans_out = last->clause_count == 0 && branch == planner->join->branches &&
                     branch->patterns == branch->plain && planner->syntax->having == NULL;
}

/* First a pattern that must come after the arrival, as it seldom has yet; then a hashed one. */
static unsigned choose_next(const struct planner *planner, unsigned left, unsigned bound,
                            uint8_t arrival)
{
    unsigned best = 0;
    for (int best_score = -1; left != 0; left &= left - 1) {
        uint8_t slot = planner->syntax->patterns[__builtin_ctz(left)].slot;
        bool hashed = false;
        for (size_t i = 0; i < planner->equalities.count; i++)
            hashed = hashed || (planner->equalities.terms[i].expr->slots == 1U << slot &&
                                probe_for(&planner->equalities, i, bound) != NULL);
        bool later = ebb_network_most(&planner->usual, end_of(arrival), end_of(slot)) <= 0;
        int score = 2 * later + hashed;
        if (score > best_score) {
            best = (unsigned)__builtin_ctz(left);
            best_score = score;
        }
    }
    return best;
}

static enum ebb_status refuse_unbounded(struct planner *planner, size_t pattern)
{
    *planner->at = planner->syntax->patterns[pattern].at;
    return ebb_fail(planner->error, EBB_INVALID,
                    "these events would be kept without bound; add a relation such as "
                    "after[0s, 10m] a, or \"within 10m\", or say \"within forever\"");
}

/* What an arrival that has only one search, with no clause at its start, can do without it. */
static void plan_short_cuts(const struct planner *planner, unsigned pattern)
{
    const struct ebb_branch *branch = planner->branch;
    const struct ebb_step *first = branch->searches[pattern];
    struct ebb_store *store = &planner->join->stores[pattern];
    size_t branches = 0;
    for (size_t i = 0; i < planner->syntax->branch_count; i++)
        branches += planner->syntax->branches[i] >> pattern & 1;
    if (branches > 1 || first->clause_count > 0)
        return;
    store->is_filter =
        branch->patterns == 1U << pattern && !first->is_checked && planner->syntax->having == NULL;
    if (branch->plain_count > 1 && first[1].index->is_lane && first[1].lows.count > 0)
        store->gate = &first[1];
}

static enum ebb_status plan_search(struct planner *planner, unsigned arrival)
{
    struct ebb_branch *branch = planner->branch;
    struct ebb_step *step =
        ebb_arena_alloc(&planner->syntax->arena, branch->plain_count * sizeof *step);
    uint8_t own = planner->syntax->patterns[arrival].slot;
    unsigned bound = 1U << own;
    branch->searches[arrival] = step;
    step->slot = own;
    plan_clauses(planner, step, branch->plain, 0, bound);
    for (unsigned left = branch->plain & ~(1U << arrival); left != 0;) {
        unsigned pattern = choose_next(planner, left, bound, own);
        struct ebb_store *store = &planner->join->stores[pattern];
        (++step)->slot = store->slot;
        plan_keys(planner, step, pattern, bound);
        plan_range(planner, step, bound);
        plan_clauses(planner, step, branch->plain, bound, bound | 1U << step->slot);
        uint32_t related = drop_answered_clauses(planner, step, bound);
        /* Once all the others are bound, a limit from an unrelated one follows from the rest. */
        if (left == 1U << pattern && branch->patterns == branch->plain && !step->is_checked) {
            keep_bounds_from(&step->lows, related);
            keep_bounds_from(&step->highs, related);
        }
        struct ebb_instant end = end_of(step->slot);
        step->before_start = ebb_network_most(&planner->usual, (struct ebb_instant){own}, end);
        step->before_end = ebb_network_most(&planner->exact, end_of(own), end);
        store->retention =
            ebb_max(store->retention, ebb_network_most(&planner->usual, end_of(own), end));
        if (store->retention >= EBB_UNBOUNDED && !planner->syntax->states_within)
            return refuse_unbounded(planner, pattern);
        bound |= 1U << step->slot;
        left &= ~(1U << pattern);
    }
    plan_fan_out(planner, step);
    plan_short_cuts(planner, arrival);
    return EBB_OK;
}

/* A relation that limits only an event's start limits its end as much: what has not ended by the
 * deadline does not count. Returns whether the clause is about the event's end alone. */
static bool add_own_limits(const struct ebb_clause *clause, unsigned bound, struct limits *lows,
                           struct limits *highs)
{
    const struct ebb_expr *gaps = ebb_clause_gaps(clause);
    bool limits_end = clause->expr->kind == EBB_EXPR_RELATION && clause->expr->ends_freely;
    bool only_end = gaps != NULL;
    for (const struct ebb_expr *expr = gaps; expr != NULL; expr = expr->next) {
        bool of_end = expr->kind == EBB_EXPR_GAP && expr->gap.own.is_end;
        limits_end = limits_end || (of_end && expr->gap.most < EBB_UNBOUNDED);
        only_end = only_end && of_end;
    }
    for (const struct ebb_expr *expr = gaps; expr != NULL; expr = expr->next) {
        if (expr->kind != EBB_EXPR_GAP || (bound >> expr->gap.other.slot & 1) == 0)
            continue;
        add_limit(lows, expr->gap.other, -expr->gap.least);
        if (expr->gap.own.is_end || !limits_end)
            add_limit(highs, expr->gap.other, expr->gap.most);
    }
    return only_end;
}

/* For a `latest` or a `not`. Returns whether its index and range alone decide what fits. */
static bool plan_wait(struct planner *planner, struct ebb_step *step, size_t index, unsigned bound)
{
    const struct ebb_pattern *pattern = &planner->syntax->patterns[index];
    struct limits lows = no_limits(), highs = no_limits();
    step->slot = pattern->slot;
    find_equalities(planner, 1U << index);
    size_t answered = plan_keys(planner, step, index, bound);
    plan_clauses(planner, step, 1U << index, 0, ~0U);
    bool plain = true;
    for (size_t i = 0; i < step->clause_count; i++) {
        bool only_end = add_own_limits(step->clauses[i], bound, &lows, &highs);
        answered += only_end ? 1 : 0;
        plain = plain && (only_end || step->clauses[i]->expr->kind == EBB_EXPR_COMPARE);
    }
    if (ebb_looks_back(pattern))
        add_limit(&highs, (struct ebb_instant){planner->branch->slots[0]}, 0);
    for (; bound != 0; bound &= bound - 1) {
        uint8_t slot = (uint8_t)__builtin_ctz(bound);
        add_limit(&lows, end_of(slot), planner->syntax->within);
        add_limit(&highs, (struct ebb_instant){slot}, planner->syntax->within);
    }
    step->lows = keep_limits(planner, &lows, -1);
    step->highs = keep_limits(planner, &highs, 1);
    return plain && answered == step->clause_count;
}

/* How far the earliest of `deadlines` can be after `mark`. */
static int64_t lead_of(const struct planner *planner, struct ebb_bounds deadlines,
                       struct ebb_bound mark)
{
    int64_t lead = EBB_UNBOUNDED;
    for (size_t i = 0; i < deadlines.count; i++) {
        int64_t most = ebb_network_most(&planner->usual, deadlines.items[i].from, mark.from);
        if (most < EBB_UNBOUNDED)
            lead = ebb_min(lead, most + deadlines.items[i].offset - mark.offset);
    }
    return lead;
}

/* How far past `mark` the horizon can be when the first `waits` of a candidate are settled. */
static int64_t age_of(const struct planner *planner, size_t waits, struct ebb_bound mark)
{
    const struct ebb_branch *branch = planner->branch;
    int64_t age = 0;
    for (size_t i = 0; i < branch->plain_count; i++) {
        struct ebb_bound arrival = {end_of(branch->slots[i])};
        age = ebb_max(age, lead_of(planner, (struct ebb_bounds){&arrival, 1}, mark));
    }
    for (size_t i = 0; i < waits; i++)
        age = ebb_max(age, lead_of(planner, branch->waits[i].highs, mark));
    return age;
}

/* Rows stay twice as long as they must, so that a late event can still be judged exactly. */
static enum ebb_status retain_for_wait(struct planner *planner, size_t wait, size_t pattern,
                                       bool decided_by_index)
{
    const struct ebb_branch *branch = planner->branch;
    const struct ebb_step *step = &branch->waits[wait];
    struct ebb_store *store = &planner->join->stores[pattern];
    bool latest = wait < branch->latest_count;
    size_t waits = latest ? wait + 1 : (size_t)branch->latest_count + branch->absent_count;
    int64_t age = EBB_UNBOUNDED;
    for (size_t i = 0; i < step->lows.count; i++)
        age = ebb_min(age, age_of(planner, waits, step->lows.items[i]));
    if (step->lows.count == 0 && latest && decided_by_index) {
        store->keeps_newest = true;
        age = 0;
        for (size_t i = 0; i < step->highs.count; i++)
            age = ebb_max(age, age_of(planner, waits, step->highs.items[i]));
    }
    if (age >= EBB_UNBOUNDED && !planner->syntax->states_within)
        return refuse_unbounded(planner, pattern);
    store->retention = ebb_max(store->retention, age + ebb_max(age, LEAST_TOLERANCE));
    planner->join->hindsight = ebb_max(planner->join->hindsight, age);
    return EBB_OK;
}

static enum ebb_status build_network(struct planner *planner, unsigned patterns)
{
    const struct ebb_syntax *syntax = planner->syntax;
    if (ebb_network_build(&planner->usual, syntax, patterns, !syntax->states_within))
        return EBB_OK;
    *planner->at = syntax->patterns[31 - __builtin_clz(patterns)].at;
    return ebb_fail(planner->error, EBB_INVALID, "%s",
                    ebb_network_build(&planner->usual, syntax, patterns, false)
                        ? "only events with a duration can be related like this, and a rule that "
                          "joins those states how long a match can be; add \"within 1h\""
                        : "no events can ever meet these bounds in time; check the relations and "
                          "within");
}

static enum ebb_status plan_waits(struct planner *planner, const uint8_t *patterns, size_t count)
{
    struct ebb_branch *branch = planner->branch;
    unsigned bound = ebb_slots_of(planner->syntax, branch->plain), present = branch->plain;
    bool decided[EBB_MAX_PATTERNS];
    branch->waits = ebb_arena_alloc(&planner->syntax->arena, count * sizeof *branch->waits);
    for (size_t i = 0; i < count; i++) {
        decided[i] = plan_wait(planner, &branch->waits[i], patterns[i], bound);
        EBB_TRY(build_network(planner, present | 1U << patterns[i]));
        *planner->at = planner->syntax->patterns[patterns[i]].at;
        if (branch->waits[i].highs.count == 0)
            return ebb_fail(planner->error, EBB_INVALID,
                            "%s needs a time bound; add a relation such as after[0s, 10m] a, or "
                            "\"within 10m\"",
                            i < branch->latest_count ? "latest" : "not");
        bound |= i < branch->latest_count ? 1U << branch->waits[i].slot : 0;
        present |= i < branch->latest_count ? 1U << patterns[i] : 0;
    }
    EBB_TRY(build_network(planner, present));
    for (size_t i = 0; i < count; i++)
        EBB_TRY(retain_for_wait(planner, i, patterns[i], decided[i]));
    /* A match may end with its plain events though its `latest` was settled later. */
    for (size_t i = 0; i < branch->latest_count; i++) {
        int64_t delay = EBB_UNBOUNDED;
        for (size_t j = 0; j < branch->plain_count; j++)
            delay = ebb_min(delay, lead_of(planner, branch->waits[i].highs,
                                           (struct ebb_bound){end_of(branch->slots[j])}));
        planner->join->delay = ebb_max(planner->join->delay, delay);
    }
    return EBB_OK;
}

static enum ebb_status plan_branch(struct planner *planner, unsigned patterns)
{
    const struct ebb_syntax *syntax = planner->syntax;
    struct ebb_branch *branch = planner->branch;
    uint8_t *counts[] = {&branch->plain_count, &branch->latest_count, &branch->absent_count};
    uint8_t order[EBB_MAX_PATTERNS] = {0};
    size_t count = 0;
    for (enum ebb_role role = EBB_ROLE_EVERY; role <= EBB_ROLE_ABSENT; role++) {
        unsigned rest = ebb_patterns_in_role(syntax, patterns, role);
        for (; rest != 0; rest &= rest - 1, count++, ++*counts[role]) {
            order[count] = (uint8_t)__builtin_ctz(rest);
            branch->slots[count] = syntax->patterns[order[count]].slot;
        }
    }
    branch->patterns = (uint16_t)patterns;
    branch->plain = (uint16_t)ebb_patterns_in_role(syntax, patterns, EBB_ROLE_EVERY);
    planner->slots =
        ebb_slots_of(syntax, patterns & ~ebb_patterns_in_role(syntax, patterns, EBB_ROLE_ABSENT));
    EBB_TRY(build_network(planner, branch->plain));
    ebb_network_build(&planner->exact, syntax, branch->plain, false);
    find_equalities(planner, branch->plain);
    for (size_t i = 0; i < branch->plain_count; i++)
        EBB_TRY(plan_search(planner, order[i]));
    if (count == branch->plain_count)
        return EBB_OK;
    plan_clauses(planner, &branch->deferred, branch->plain, ebb_slots_of(syntax, branch->plain),
                 planner->slots);
    return plan_waits(planner, order + branch->plain_count, count - branch->plain_count);
}

enum ebb_status ebb_join_plan(struct ebb_syntax *syntax, const struct ebb_join **plan, size_t *at,
                              struct ebb_error *error)
{
    struct planner planner = {syntax, .error = error};
    planner.at = at;
    struct ebb_join *join = planner.join = ebb_arena_alloc(
        &syntax->arena, sizeof *join + syntax->pattern_count * sizeof join->stores[0]);
    join->branches = ebb_arena_alloc(&syntax->arena, syntax->branch_count * sizeof *join->branches);
    for (size_t i = 0; i < syntax->pattern_count; i++)
        join->stores[i].slot = syntax->patterns[i].slot;
    for (size_t i = 0; i < syntax->branch_count; i++) {
        planner.branch = &join->branches[i];
        EBB_TRY(plan_branch(&planner, syntax->branches[i]));
    }
    for (struct ebb_store *store = join->stores; store < join->stores + syntax->pattern_count;
         store++) {
        store->retention = ebb_min(store->retention, EBB_UNBOUNDED);
        for (store->rounding = LEAST_ROUNDING; store->rounding < store->retention / 4;)
            store->rounding = store->rounding * 2 + 1;
        join->lookback =
            ebb_max(join->lookback, store->keeps_newest ? EBB_UNBOUNDED : store->retention);
    }
    *plan = join;
    return EBB_OK;
}
