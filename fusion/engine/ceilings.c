/* From the children's horizons to each statement's ceiling, stall and doubt. */
#include "fusion/engine/runtime.h"

#include <stdlib.h>

#include "core/memory.h"

enum { MOST_NAMED_BYTES = 512 };

/* What the children that can reach a statement mean to it, given its wait. */
struct verdict {
    int64_t horizon; /* The least of those that it still waits for. */
    int64_t give_up;
    int64_t deaf_from, deaf_to;
    bool in_grace;
    bool gave_up;
};

#define NO_VERDICT ((struct verdict){EBB_UNBOUNDED, EBB_UNBOUNDED, EBB_UNBOUNDED, -EBB_UNBOUNDED})

void ebb_restraint_start(struct ebb_statement *statement)
{
    statement->ceiling = EBB_UNBOUNDED;
    statement->restraint = (struct ebb_restraint){.stall = EBB_UNBOUNDED,
                                                  .deaf_from = EBB_UNBOUNDED,
                                                  .deaf_to = -EBB_UNBOUNDED,
                                                  .doubt_until = -EBB_UNBOUNDED,
                                                  .waiting = {.any_order = true}};
}

void ebb_restraint_free(struct ebb_restraint *restraint)
{
    free(restraint->doubted);
    ebb_agenda_free(&restraint->waiting);
}

/* While this node was down it could not have heard, so a child gets time to come back. */
static int64_t give_up_time(const struct ebb_engine *engine, const struct ebb_child_state *child,
                            const struct ebb_promise *promise, int64_t wait)
{
    int64_t cut_at = promise->cut_at != 0 ? promise->cut_at : child->heard;
    return ebb_max(cut_at + wait, engine->unheard_to + ebb_min(wait, engine->rules.settings.grace));
}

/* Deaf times that ended before `since` no longer matter. */
static struct verdict judge(const struct ebb_engine *engine, size_t cover, int64_t wait,
                            int64_t clock, int64_t since)
{
    const struct ebb_children *children = &engine->children;
    struct verdict verdict = NO_VERDICT;
    for (size_t i = 0; i < children->count; i++) {
        const struct ebb_child_state *child = &children->all[i];
        for (size_t j = 0; child->cover == cover && j < child->horizons.count; j++) {
            const struct ebb_promise *promise = &child->horizons.promises[j];
            int64_t give_up = give_up_time(engine, child, promise, wait);
            if (clock > give_up) {
                verdict.gave_up = true;
                continue;
            }
            verdict.horizon = ebb_min(verdict.horizon, promise->horizon);
            verdict.give_up = ebb_min(verdict.give_up, give_up);
            if (promise->deaf_to == 0 || promise->deaf_to <= since)
                continue;
            verdict.deaf_from = ebb_min(verdict.deaf_from, promise->deaf_from);
            verdict.deaf_to = ebb_max(verdict.deaf_to, promise->deaf_to);
            verdict.in_grace |= promise->horizon < promise->deaf_to + engine->rules.settings.grace;
        }
    }
    return verdict;
}

static void add_name(struct ebb_buffer *names, struct ebb_text name)
{
    for (struct ebb_text rest = ebb_buffer_text(names); rest.length > 0;) {
        size_t length = strcspn(rest.bytes, ",");
        if (ebb_text_equal((struct ebb_text){rest.bytes, length}, name))
            return;
        rest = ebb_text_after(rest, length < rest.length ? length + 1 : length);
    }
    if (names->length > MOST_NAMED_BYTES)
        return;
    if (names->length > 0)
        ebb_buffer_add_char(names, ',');
    ebb_buffer_add_text(names, name);
}

/* A new doubt forgets the names of one that is over. */
static void doubt(struct ebb_statement *statement, const char *node, int64_t until)
{
    struct ebb_restraint *restraint = &statement->restraint;
    struct ebb_buffer names = {0};
    if (restraint->doubted != NULL && restraint->doubt_until == EBB_UNBOUNDED)
        ebb_buffer_add_string(&names, restraint->doubted);
    add_name(&names, ebb_text_of(node));
    free(restraint->doubted);
    restraint->doubted = names.bytes;
    restraint->doubt_until = ebb_max(restraint->doubt_until, until);
}

/* `marked` has a number above 0 for each statement that has gone on without `node`. */
static void doubt_with_fed(struct ebb_engine *engine, int64_t *marked, const char *node,
                           int64_t until)
{
    const struct ebb_rule_set *rules = &engine->rules;
    ebb_graph_spread(rules->graph, marked, NULL);
    for (size_t i = 0; i < rules->count; i++) {
        if (marked[i] > 0)
            doubt(rules->statements[i], node, until);
    }
}

void ebb_doubt_covered(struct ebb_engine *engine, const struct ebb_cover *cover, const char *node,
                       int64_t until)
{
    int64_t *marked = ebb_alloc((engine->rules.count + 1) * sizeof *marked);
    for (size_t i = 0; i < engine->rules.count; i++)
        marked[i] = cover->waits[i] >= 0;
    doubt_with_fed(engine, marked, node, until);
    free(marked);
}

static void open_doubts(struct ebb_engine *engine, int64_t clock, int64_t *marked)
{
    const struct ebb_children *children = &engine->children;
    for (size_t i = 0; i < children->count; i++) {
        const struct ebb_child_state *child = &children->all[i];
        const int64_t *waits = children->covers[child->cover].waits;
        for (size_t j = 0; j < child->horizons.count; j++) {
            const struct ebb_promise *promise = &child->horizons.promises[j];
            if (clock <= give_up_time(engine, child, promise, EBB_CHILD_SILENCE))
                continue;
            for (size_t k = 0; k < engine->rules.count; k++)
                marked[k] = waits[k] >= 0 && clock > give_up_time(engine, child, promise, waits[k]);
            doubt_with_fed(engine, marked, promise->node, EBB_UNBOUNDED);
        }
    }
}

/* `behind` says which statements still lack events that their horizon has passed. */
static void close_doubts(struct ebb_engine *engine, int64_t clock, int64_t *behind)
{
    const struct ebb_rule_set *rules = &engine->rules;
    ebb_graph_spread(rules->graph, behind, NULL);
    for (size_t i = 0; i < rules->count; i++) {
        struct ebb_restraint *restraint = &rules->statements[i]->restraint;
        if (restraint->doubt_until == EBB_UNBOUNDED && behind[i] == 0)
            restraint->doubt_until = clock;
    }
}

/* An advance forgets last, so until then a horizon can go back to where its statement last acted.
 * Events for the deaf time then still count. */
static int64_t last_acted(const struct ebb_statement *statement)
{
    return ebb_max(statement->floor, ebb_min(statement->fired_at + 1, ebb_horizon(statement)));
}

/* A stall holds what the statement feeds as well. */
static void apply_stalls(struct ebb_engine *engine)
{
    const struct ebb_rule_set *rules = &engine->rules;
    const int64_t top = EBB_UNBOUNDED / 2;
    int64_t *depths = ebb_alloc(2 * rules->count * sizeof *depths), *delays = depths + rules->count;
    for (size_t i = 0; i < rules->count; i++) {
        depths[i] = ebb_max(0, top - rules->statements[i]->restraint.stall);
        delays[i] = rules->statements[i]->delay;
    }
    ebb_graph_spread(rules->graph, depths, delays);
    for (size_t i = 0; i < rules->count; i++) {
        struct ebb_statement *statement = rules->statements[i];
        if (depths[i] <= top / 2 || top - depths[i] >= statement->ceiling)
            continue;
        statement->floor = last_acted(statement);
        statement->ceiling = top - depths[i];
    }
    free(depths);
}

static void join_verdicts(struct verdict *sum, const struct verdict *verdict)
{
    sum->horizon = ebb_min(sum->horizon, verdict->horizon);
    sum->give_up = ebb_min(sum->give_up, verdict->give_up);
    sum->deaf_from = ebb_min(sum->deaf_from, verdict->deaf_from);
    sum->deaf_to = ebb_max(sum->deaf_to, verdict->deaf_to);
    sum->in_grace |= verdict->in_grace;
    sum->gave_up |= verdict->gave_up;
}

/* Neighbours mostly share their wait and their horizon, and then one verdict serves them all. */
static void judge_all(const struct ebb_engine *engine, int64_t clock, struct verdict *sums)
{
    const struct ebb_children *children = &engine->children;
    for (size_t i = 0; i < engine->rules.count; i++)
        sums[i] = NO_VERDICT;
    for (size_t cover = 0; cover < children->cover_count; cover++) {
        struct verdict verdict = NO_VERDICT;
        int64_t judged_wait = -1, judged_since = 0;
        for (size_t i = 0; i < engine->rules.count; i++) {
            int64_t wait = children->covers[cover].waits[i];
            int64_t since = engine->rules.statements[i]->floor;
            if (wait < 0)
                continue;
            if (wait != judged_wait || since != judged_since)
                verdict = judge(engine, cover, judged_wait = wait, clock, judged_since = since);
            join_verdicts(&sums[i], &verdict);
        }
    }
}

void ebb_set_ceilings(struct ebb_engine *engine, int64_t clock, bool may_rise)
{
    const struct ebb_rule_set *rules = &engine->rules;
    struct ebb_children *children = &engine->children;
    children->give_up = EBB_UNBOUNDED;
    children->in_grace = false;
    if (rules->count == 0)
        return;
    struct verdict *verdicts = ebb_alloc(rules->count * sizeof *verdicts);
    int64_t *behind = ebb_alloc(rules->count * sizeof *behind);
    bool any_gave_up = false, any_in_doubt = false, any_stalled = false;
    judge_all(engine, clock, verdicts);
    for (size_t i = 0; i < rules->count; i++) {
        struct ebb_statement *statement = rules->statements[i];
        struct ebb_restraint *restraint = &statement->restraint;
        const struct verdict *verdict = &verdicts[i];
        int64_t ceiling = verdict->horizon == EBB_UNBOUNDED
                              ? EBB_UNBOUNDED
                              : verdict->horizon - children->offsets[i];
        statement->ceiling = may_rise ? ceiling : ebb_min(ceiling, statement->ceiling);
        restraint->deaf_from = verdict->deaf_from;
        restraint->deaf_to = verdict->deaf_to;
        restraint->in_grace = verdict->in_grace;
        if (may_rise && !verdict->in_grace)
            restraint->stall = EBB_UNBOUNDED;
        children->give_up = ebb_min(children->give_up, verdict->give_up);
        behind[i] = restraint->doubt_until == EBB_UNBOUNDED &&
                    (verdict->gave_up || ceiling < statement->floor);
        children->in_grace |= verdict->in_grace;
        any_gave_up |= verdict->gave_up;
        any_in_doubt |= restraint->doubt_until == EBB_UNBOUNDED;
        any_stalled |= restraint->stall != EBB_UNBOUNDED;
    }
    if (any_in_doubt)
        close_doubts(engine, clock, behind);
    if (any_gave_up)
        open_doubts(engine, clock, behind);
    if (any_stalled)
        apply_stalls(engine);
    free(verdicts);
    free(behind);
}

static bool is_beyond_ceiling(const struct ebb_statement *statement, int64_t at)
{
    return at >= statement->ceiling && at >= statement->floor;
}

/* The statements go through the time that they waited out, as if it were passing now. */
EBB_APART void raise_ceilings(struct ebb_engine *engine, int64_t clock)
{
    const struct ebb_rule_set *rules = &engine->rules;
    struct ebb_children *children = &engine->children;
    for (size_t i = 0; i < rules->count; i++)
        rules->statements[i]->floor = ebb_horizon(rules->statements[i]);
    ebb_set_ceilings(engine, clock, true);
    children->changed = children->has_waiting = false;
    for (size_t i = 0; i < rules->count; i++) {
        struct ebb_agenda *waiting = &rules->statements[i]->restraint.waiting;
        while (waiting->count > 0 &&
               !is_beyond_ceiling(rules->statements[i], ebb_agenda_due(waiting)))
            ebb_rearm(waiting->heap[0].cell);
        children->has_waiting |= waiting->count > 0;
    }
    engine->now = EBB_NEVER;
}

void ebb_children_advance(struct ebb_engine *engine, int64_t clock)
{
    const struct ebb_children *children = &engine->children;
    if (children->changed || children->in_grace ||
        (children->count > 0 && clock > children->give_up))
        raise_ceilings(engine, clock);
}

bool ebb_child_was_deaf(const struct ebb_statement *statement, int64_t deadline)
{
    const struct ebb_restraint *restraint = &statement->restraint;
    return deadline + statement->lag >= restraint->deaf_from && deadline < restraint->deaf_to;
}

bool ebb_children_detain(struct ebb_engine *engine, struct ebb_cell *cell)
{
    struct ebb_statement *statement = cell->table->owner;
    struct ebb_restraint *restraint = &statement->restraint;
    if (restraint->in_grace && cell->phase == EBB_PHASE_SILENCE && cell->at < statement->ceiling &&
        ebb_child_was_deaf(statement, cell->at)) {
        restraint->stall = ebb_max(last_acted(statement), EBB_MIN_TIME);
        apply_stalls(engine);
    }
    if (!is_beyond_ceiling(statement, cell->at))
        return false;
    ebb_agenda_set(&restraint->waiting, cell, cell->at);
    engine->children.has_waiting = true;
    return true;
}

int64_t ebb_children_next_due(const struct ebb_engine *engine)
{
    const struct ebb_children *children = &engine->children;
    if (!children->has_waiting)
        return EBB_FOREVER;
    if (children->changed)
        return engine->clock;
    return children->give_up < EBB_UNBOUNDED ? children->give_up + 1 : EBB_FOREVER;
}

bool ebb_is_doubtful(const struct ebb_statement *statement, const struct ebb_match *match)
{
    int64_t since = statement->hindsight < EBB_UNBOUNDED / 2
                        ? ebb_min(match->time, match->end - statement->hindsight)
                        : match->time;
    return since <= statement->restraint.doubt_until && ebb_statement_awaits_horizon(statement);
}

void ebb_children_name_awaited(const struct ebb_statement *statement, struct ebb_buffer *names)
{
    const struct ebb_engine *engine = statement->engine;
    const struct ebb_children *children = &engine->children;
    size_t index = (size_t)ebb_map_find(&engine->rules.names, statement->syntax.name)->number;
    for (size_t i = 0; i < children->count; i++) {
        const struct ebb_child_state *child = &children->all[i];
        int64_t wait = children->covers[child->cover].waits[index];
        for (size_t j = 0; wait >= 0 && j < child->horizons.count; j++) {
            const struct ebb_promise *promise = &child->horizons.promises[j];
            if (engine->clock <= give_up_time(engine, child, promise, wait) &&
                promise->horizon < engine->clock - statement->lag - EBB_CHILD_SILENCE)
                add_name(names, ebb_text_of(promise->node));
        }
    }
}
