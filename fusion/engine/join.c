/* Runs the plan of join.h for an arriving event. */
#include "fusion/engine/gate.h"

enum { MAX_TRIES = 1 << 22 }; /* Of rows, for one arriving event. */

/* Whether the same events, in the same places, also meet `twin`. */
EBB_APART bool also_meet(const struct ebb_search *search, const struct ebb_branch *twin)
{
    const struct ebb_syntax *syntax = search->statement->model;
    const struct ebb_branch *branch = search->branch;
    if (twin->plain_count != branch->plain_count ||
        (twin->patterns ^ twin->plain) != (branch->patterns ^ branch->plain))
        return false;
    struct ebb_row **rows = search->scope->rows, *saved[EBB_SLOTS];
    unsigned rest = twin->plain;
    for (size_t i = 0; i < branch->plain_count; i++, rest &= rest - 1) {
        if ((rows[branch->slots[i]]->fits & rest & (0 - rest)) == 0)
            return false;
    }
    memcpy(saved, rows, sizeof saved);
    memset(rows, 0, EBB_MAX_PATTERNS * sizeof(void *));
    for (size_t i = 0; i < branch->plain_count; i++)
        rows[twin->slots[i]] = saved[branch->slots[i]];
    bool met = twin->latest_count > 0 || ebb_all_hold_quietly(syntax->having, true, search->scope);
    for (rest = twin->plain; rest != 0 && met; rest &= rest - 1)
        met = ebb_all_hold_quietly(syntax->patterns[__builtin_ctz(rest)].clauses, true,
                                   search->scope);
    memcpy(rows, saved, sizeof saved);
    return met;
}

static void complete(struct ebb_search *search)
{
    struct ebb_statement *statement = search->statement;
    const struct ebb_branch *branch = search->branch;
    search->scope->rows[EBB_FIRST_SLOT] = search->scope->rows[branch->slots[0]];
    for (const struct ebb_branch *twin = statement->join->branches; twin < branch; twin++) {
        if (also_meet(search, twin))
            return;
    }
    if (branch->patterns != branch->plain)
        ebb_add_candidate(search);
    else if (statement->model->having == NULL ||
             ebb_joint_clauses_hold(statement, statement->model->having))
        ebb_search_conclude(search, EBB_NEVER);
}

/* What the rows that are bound bring to each match of a fan-out. */
struct fan {
    int64_t time, end;
    unsigned flags;
    struct ebb_text *cause; /* The one that differs. */
};

/* Makes a match of each row from `at` on with the draft that ebb_conclude_first left, for as long
 * as a row needs no check and has an id. Returns where it stopped. */
EBB_APART size_t repeat_draft(struct ebb_statement *statement, const struct fan *fan,
                              const struct ebb_cursor *cursor, size_t at)
{
    struct ebb_event *event = &statement->engine->draft;
    size_t from = at;
    for (; at < cursor->to; at++) {
        const struct ebb_row *row = ebb_rows_at(cursor->rows, at);
        struct ebb_text id = *fan->cause = ebb_row_text(row, EBB_COLUMN_ID);
        if (EBB_SELDOM(id.length == 0 || ebb_fits_several(row)))
            break;
        event->id = EBB_TEXT("");
        event->time = ebb_min(fan->time, row->time);
        event->end = ebb_max(fan->end, row->end);
        event->flags = fan->flags | row->flags;
        ebb_publish(statement, event, statement->feeds);
    }
    statement->counts[EBB_COUNT_MATCHES] += at - from;
    statement->counts[EBB_COUNT_EMITTED] += at - from;
    return at;
}

/* The rows in the cursor's range make matches whose events differ only in times, flags and causes,
 * so one draft serves them all, and further ranges too while `search->drafted` holds. */
EBB_APART void fan_out(struct ebb_search *search, const struct ebb_cursor *cursor)
{
    const struct ebb_step *step = cursor->step;
    const struct ebb_branch *branch = search->branch;
    struct ebb_row **rows = search->scope->rows;
    struct ebb_match *match = search->match;
    struct fan fan = {EBB_FOREVER, EBB_NEVER, 0, &match->causes[step->place]};
    bool drafted = search->drafted;
    for (size_t i = 0; i < branch->plain_count; i++) {
        if (i == step->place)
            continue;
        const struct ebb_row *other = rows[branch->slots[i]];
        fan.time = ebb_min(fan.time, other->time);
        fan.end = ebb_max(fan.end, other->end);
        fan.flags |= other->flags;
        match->causes[i] = ebb_row_text(other, EBB_COLUMN_ID);
        drafted &= match->causes[i].length > 0;
    }
    rows[EBB_FIRST_SLOT] = rows[branch->slots[0]];
    for (size_t i = cursor->from; i < cursor->to; i++) {
        if (drafted && !step->is_checked &&
            (i = repeat_draft(search->statement, &fan, cursor, i)) == cursor->to)
            break;
        if (!ebb_bind(search, step, ebb_rows_at(cursor->rows, i)))
            continue;
        ebb_search_match(search, match);
        drafted = ebb_conclude_first(search->statement, match) &&
                  match->cause_count == branch->plain_count;
    }
    search->drafted = drafted;
}

EBB_INLINE bool may_go_on(const struct ebb_search *search)
{
    return search->tries <= MAX_TRIES && !ebb_is_past_limits(search->statement);
}

EBB_INLINE bool keeps_draft(const struct ebb_search *search, const struct ebb_step *step)
{
    return (search->statement->emitted_slots >> step->slot & 1) == 0 &&
           step->slot != search->branch->slots[0];
}

static bool reads_slot(const struct ebb_bounds *bounds, size_t slot)
{
    for (size_t i = 0; i < bounds->count; i++) {
        if (bounds->items[i].from.slot == slot)
            return true;
    }
    return false;
}

/* Whether the next step fans out over the same range whichever row this one binds. */
EBB_INLINE bool crosses_next(const struct ebb_search *search, const struct ebb_step *step)
{
    const struct ebb_step *next = step + 1;
    return next < search->end && next->fans_out && next->index->is_lane && next->partner == NULL &&
           keeps_draft(search, next) && !reads_slot(&next->lows, step->slot) &&
           !reads_slot(&next->highs, step->slot);
}

EBB_INLINE void extend(struct ebb_search *search, const struct ebb_step *step);

EBB_INLINE void try_range(struct ebb_search *search, const struct ebb_cursor *cursor)
{
    const struct ebb_step *step = cursor->step;
    struct ebb_cursor next = {step + 1};
    bool keeps = keeps_draft(search, step);
    bool crosses = crosses_next(search, step) && ebb_next_range(search, &next);
    for (size_t i = cursor->from; i < cursor->to && may_go_on(search); i++) {
        search->drafted &= keeps;
        if (!ebb_bind(search, step, ebb_rows_at(cursor->rows, i)))
            continue;
        if (!crosses) {
            extend(search, step + 1);
            continue;
        }
        search->tries += next.to - next.from;
        if (may_go_on(search))
            fan_out(search, &next);
        search->scope->rows[next.step->slot] = NULL;
    }
}

static void try_rows(struct ebb_search *search, const struct ebb_step *step)
{
    struct ebb_cursor cursor = {step};
    bool found = false;
    while (ebb_next_range(search, &cursor)) {
        found = true;
        search->tries += cursor.to - cursor.from;
        if (step->fans_out && keeps_draft(search, step) && may_go_on(search))
            fan_out(search, &cursor);
        else
            try_range(search, &cursor);
        search->scope->rows[step->slot] = NULL;
    }
    if (!found)
        ebb_blame_index(search, step, cursor.has_key);
}

/* Binds the patterns from `step` on. */
EBB_INLINE void extend(struct ebb_search *search, const struct ebb_step *step)
{
    if (step == search->end)
        complete(search);
    else
        try_rows(search, step);
}

/* Whether a partner of the arrival may already have been forgotten. */
EBB_APART bool may_miss(const struct ebb_search *search, const struct ebb_step *step,
                        int64_t horizon)
{
    const struct ebb_row *row = search->arrival;
    for (; step < search->end; step++) {
        int64_t low = ebb_max(row->time - step->before_start, row->end - step->before_end);
        int64_t retention = step->index->store->retention;
        if (retention < EBB_UNBOUNDED && low + retention < horizon)
            return true;
    }
    return false;
}

/* Whether a pattern that is bound fourth or later has no rows at all. The search would learn that
 * anew for each combination of the two before it. */
EBB_INLINE bool ends_in_nothing(const struct ebb_search *search, const struct ebb_step *first)
{
    for (size_t i = 3; i < search->branch->plain_count; i++) {
        if (ebb_index_is_empty(search->statement, first[i].index))
            return true;
    }
    return false;
}

static void search_branch(struct ebb_search *search, int64_t horizon)
{
    const struct ebb_branch *branch = search->branch;
    struct ebb_row *row = search->arrival;
    if (row->end < horizon && (row->fits & branch->patterns & ~branch->plain) != 0)
        search->late = true; /* It still counts for what has not been settled. */
    for (unsigned rest = row->fits & branch->plain; rest != 0; rest &= rest - 1) {
        const struct ebb_step *first = branch->searches[__builtin_ctz(rest)];
        search->end = first + branch->plain_count;
        if (row->time < horizon && may_miss(search, first + 1, horizon))
            search->late = true;
        if (ebb_bind(search, first, row) && !ends_in_nothing(search, first))
            extend(search, first + 1);
        search->scope->rows[first->slot] = NULL;
    }
}

EBB_APART void search_and_store(struct ebb_statement *statement, struct ebb_row *row)
{
    const struct ebb_join *join = statement->join;
    struct ebb_match match;
    struct ebb_search search = {statement, &statement->engine->scope, .arrival = row,
                                .match = &match};
    bool future = (row->flags & EBB_FUTURE) != 0, excluded = false;
    int64_t horizon = ebb_horizon(statement);
    for (size_t i = 0; i < statement->model->branch_count; i++) {
        unsigned patterns = statement->model->branches[i];
        search.branch = &join->branches[i];
        if ((patterns & row->fits) == 0)
            continue;
        if (future && (patterns & (patterns - 1)) != 0)
            excluded = true;
        else
            search_branch(&search, horizon);
    }
    for (unsigned rest = future ? 0 : row->fits; rest != 0; rest &= rest - 1) {
        const struct ebb_store *store = &join->stores[__builtin_ctz(rest)];
        if (store->indexes != NULL)
            ebb_join_store(statement, store, row);
    }
    if (excluded)
        statement->counts[EBB_COUNT_FUTURE]++;
    if (search.late)
        ebb_note_late(statement, row);
    if (search.tries > MAX_TRIES)
        ebb_give_up(statement, "one event passed the limit of 4 million combinations; join on "
                               "equal values or shorten the time bounds");
}

EBB_APART void conclude_alone(struct ebb_statement *statement, uint8_t slot, struct ebb_row *row)
{
    struct ebb_row **rows = statement->engine->scope.rows;
    struct ebb_match match;
    rows[slot] = rows[EBB_FIRST_SLOT] = row;
    ebb_match_start(&match);
    ebb_match_add(&match, row);
    ebb_conclude(statement, &match);
}

static void take(struct ebb_statement *statement, struct ebb_row *row)
{
    unsigned pattern = (unsigned)__builtin_ctz(row->fits);
    const struct ebb_store *store = &statement->join->stores[pattern];
    if (store->is_filter && !ebb_fits_several(row))
        conclude_alone(statement, store->slot, row);
    else if (store->gate != NULL && !ebb_fits_several(row) &&
             ebb_stops_at_gate(statement, pattern, statement->engine->scope.event))
        ebb_join_store(statement, store, row);
    else
        search_and_store(statement, row);
}

static enum ebb_status compile(struct ebb_statement *statement, size_t *at, struct ebb_error *error)
{
    if (statement->join == NULL) {
        EBB_TRY(ebb_join_plan(&statement->syntax, &statement->own_join, at, error));
        statement->join = statement->own_join;
    }
    statement->delay = statement->join->delay;
    statement->lookback = statement->join->lookback;
    statement->hindsight = statement->join->hindsight;
    statement->tables[EBB_TABLE_GROUPS].cell_size +=
        statement->syntax.pattern_count * sizeof(void *);
    ebb_join_start_tables(statement);
    return EBB_OK;
}

const struct ebb_form ebb_join_form = {"patterns", &ebb_candidate_type, .compile = compile,
                                       .take = take};
