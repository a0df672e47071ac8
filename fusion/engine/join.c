/* Runs the plan of join.h. */
#include "fusion/engine/join.h"

#include "fusion/engine/runtime.h"

enum { MAX_TRIES = 1 << 22 }; /* Of rows, for one arriving event. */

/* A combination that waits for its next `latest`, or after those for all its `not`s. */
struct candidate {
    struct ebb_cell cell;
    uint32_t branch, stage;
    struct ebb_row *rows[]; /* By slot. */
};

struct search {
    struct ebb_statement *statement;
    struct ebb_scope *scope;
    const struct ebb_branch *branch;
    const struct ebb_step *end;
    struct ebb_row *arrival;
    size_t tries;
    bool quiet; /* Count nothing. */
    bool late;
};

/* The rows that a step could bind, which may be in several buckets. */
struct cursor {
    const struct ebb_step *step;
    size_t pair;
    const struct ebb_timeline *rows;
    size_t from, to;
    bool has_key;
};

EBB_INLINE int64_t time_of(const struct ebb_bound *bound, const struct ebb_scope *scope)
{
    const struct ebb_row *row = scope->rows[bound->from.slot];
    return (bound->from.is_end ? row->end : row->time) + bound->offset;
}

EBB_INLINE int64_t low_of(const struct ebb_step *step, const struct ebb_scope *scope)
{
    int64_t low = EBB_NEVER;
    for (size_t i = 0; i < step->lows.count; i++)
        low = ebb_max(low, time_of(&step->lows.items[i], scope));
    return low;
}

EBB_INLINE int64_t high_of(const struct ebb_step *step, const struct ebb_scope *scope)
{
    int64_t high = -EBB_NEVER;
    for (size_t i = 0; i < step->highs.count; i++)
        high = ebb_min(high, time_of(&step->highs.items[i], scope));
    return high;
}

EBB_INLINE bool is_empty(const struct ebb_statement *statement, const struct ebb_index *index)
{
    return (index->is_lane ? statement->lanes[index->pattern].rows.count
                           : statement->join_tables[index->number].table.count) == 0;
}

/* The rows under the step's keys, or NULL. */
EBB_APART const struct ebb_timeline *find_bucket(struct search *search, const struct ebb_step *step,
                                                 const struct ebb_text *negotiated)
{
    struct ebb_statement *statement = search->statement;
    const struct ebb_index *index = step->index;
    struct ebb_buffer *key = &statement->engine->key;
    ebb_keys_of(statement, search->arrival, 0, statement->model->key_count);
    for (size_t i = 0; i < index->key_count - (negotiated != NULL ? 1 : 0); i++) {
        struct ebb_value value = ebb_evaluate(step->probes[i], search->scope);
        if (!ebb_value_has_text(value))
            return NULL;
        ebb_key_add(key, value);
    }
    if (negotiated != NULL)
        ebb_key_add(key, ebb_string_value(*negotiated));
    const struct ebb_bucket *bucket =
        ebb_table_find(&statement->join_tables[index->number].table, ebb_buffer_text(key));
    return bucket != NULL ? &bucket->rows : NULL;
}

EBB_INLINE bool find_range(struct search *search, struct cursor *cursor,
                           const struct ebb_text *negotiated)
{
    const struct ebb_step *step = cursor->step;
    if (is_empty(search->statement, step->index))
        return false;
    cursor->rows = step->index->is_lane ? &search->statement->lanes[step->index->pattern].rows
                                        : find_bucket(search, step, negotiated);
    if (cursor->rows == NULL)
        return false;
    cursor->has_key = true;
    cursor->from = ebb_timeline_find(cursor->rows, low_of(step, search->scope));
    if (cursor->from == cursor->rows->count)
        return false;
    cursor->to = ebb_timeline_find(cursor->rows, high_of(step, search->scope) + 1);
    return cursor->from < cursor->to;
}

EBB_APART bool next_negotiated_range(struct search *search, struct cursor *cursor)
{
    const struct ebb_step *step = cursor->step;
    const struct ebb_negotiation *negotiation = search->scope->negotiation;
    while (cursor->pair < negotiation->count) {
        const struct ebb_text *pair = negotiation->pairs[cursor->pair++];
        struct ebb_value own = ebb_evaluate(step->partner, search->scope);
        if (ebb_value_has_text(own) && ebb_parts_equal(own.text, pair[step->partner_side]) &&
            find_range(search, cursor, &pair[1 - step->partner_side]))
            return true;
    }
    return false;
}

/* Moves to the next bucket with rows in the step's range. */
EBB_INLINE bool next_range(struct search *search, struct cursor *cursor)
{
    if (cursor->step->partner != NULL)
        return next_negotiated_range(search, cursor);
    return cursor->pair++ == 0 && find_range(search, cursor, NULL);
}

/* The counter for an index that had rows, but none in range. */
EBB_INLINE uint64_t *out_of_range(struct ebb_statement *statement, const struct ebb_step *step)
{
    return &statement->counts[step->time_clause != NULL
                                  ? ebb_turned_away_at(statement, step->time_clause->number)
                                  : EBB_COUNT_TOO_SPREAD];
}

/* The index answered a condition without trying it; explain must still show that. */
static void blame_index(struct search *search, const struct ebb_step *step, bool has_key)
{
    struct ebb_statement *statement = search->statement;
    if (search->quiet || is_empty(statement, step->index))
        return;
    if (has_key)
        ++*out_of_range(statement, step);
    else if (step->key_clause != NULL)
        statement->counts[ebb_turned_away_at(statement, step->key_clause->number)]++;
}

static bool is_within(const struct search *search)
{
    int64_t first = EBB_FOREVER, last = EBB_NEVER;
    for (size_t slot = 0; slot < search->statement->model->pattern_count; slot++) {
        const struct ebb_row *row = search->scope->rows[slot];
        first = row != NULL ? ebb_min(first, row->time) : first;
        last = row != NULL ? ebb_max(last, row->end) : last;
    }
    return last <= search->statement->model->within + ebb_min(first, EBB_UNBOUNDED);
}

static bool clauses_hold(struct search *search, const struct ebb_step *step)
{
    for (size_t i = 0; i < step->clause_count; i++) {
        if (search->quiet ? !ebb_holds(step->clauses[i]->expr, search->scope)
                          : !ebb_clause_holds(search->statement, step->clauses[i]))
            return false;
    }
    return true;
}

EBB_INLINE bool fits_several(const struct ebb_row *row)
{
    return (row->fits & (row->fits - 1)) != 0;
}

EBB_APART bool check_and_bind(struct search *search, const struct ebb_step *step,
                              struct ebb_row *row)
{
    struct ebb_statement *statement = search->statement;
    struct ebb_row **rows = search->scope->rows;
    rows[step->slot] = NULL;
    for (size_t slot = 0; fits_several(row) && slot < statement->model->pattern_count; slot++) {
        if (rows[slot] != NULL && rows[slot]->serial == row->serial)
            return false;
    }
    rows[step->slot] = row;
    bool fits = clauses_hold(search, step);
    if (fits && statement->model->within < EBB_UNBOUNDED && !is_within(search)) {
        statement->counts[EBB_COUNT_TOO_SPREAD] += search->quiet ? 0 : 1;
        fits = false;
    }
    rows[step->slot] = fits ? row : NULL;
    return fits;
}

/* Leaves `row` in the step's slot if it fits there; else the slot is empty. */
EBB_INLINE bool bind(struct search *search, const struct ebb_step *step, struct ebb_row *row)
{
    if (step->is_checked || fits_several(row))
        return check_and_bind(search, step, row);
    search->scope->rows[step->slot] = row;
    return true;
}

/* The most recent row that fits, or NULL. The slot is left empty. */
static struct ebb_row *find_latest(struct search *search, const struct ebb_step *step)
{
    struct cursor cursor = {step};
    struct ebb_row *best = NULL;
    while (next_range(search, &cursor)) {
        while (cursor.to > cursor.from &&
               !bind(search, step, ebb_rows_at(cursor.rows, cursor.to - 1)))
            cursor.to--;
        struct ebb_row *found = search->scope->rows[step->slot];
        if (found != NULL && (best == NULL || ebb_row_compare(found, best) > 0))
            best = found;
        search->scope->rows[step->slot] = NULL;
    }
    if (!cursor.has_key)
        blame_index(search, step, false);
    return best;
}

static void make_match(const struct search *search, struct ebb_match *match)
{
    const struct ebb_branch *branch = search->branch;
    ebb_match_start(match);
    for (size_t i = 0; i < (size_t)branch->plain_count + branch->latest_count; i++)
        ebb_match_add(match, search->scope->rows[branch->slots[i]]);
}

static void conclude(struct search *search, int64_t deadline)
{
    struct ebb_match match;
    make_match(search, &match);
    if (deadline != EBB_NEVER) {
        match.end = ebb_max(match.end, deadline);
        match.flags |= ebb_unheard(search->statement, deadline);
    }
    ebb_conclude(search->statement, &match);
}

static int64_t deadline_of(const struct search *search)
{
    const struct ebb_branch *branch = search->branch;
    int64_t deadline = EBB_NEVER;
    for (size_t i = 0; i < branch->absent_count; i++)
        deadline =
            ebb_max(deadline, high_of(&branch->waits[branch->latest_count + i], search->scope));
    return deadline;
}

/* Returns whether the candidate has more to wait for. */
static bool await_next(struct search *search, struct candidate *candidate)
{
    const struct ebb_branch *branch = search->branch;
    if (candidate->stage < branch->latest_count) {
        ebb_arm(&candidate->cell, high_of(&branch->waits[candidate->stage], search->scope),
                EBB_PHASE_CONTEXT);
        return true;
    }
    if (!clauses_hold(search, &branch->deferred) ||
        !ebb_joint_clauses_hold(search->statement, search->statement->model->having))
        return false;
    if (branch->absent_count == 0)
        conclude(search, EBB_NEVER);
    else
        ebb_arm(&candidate->cell, deadline_of(search), EBB_PHASE_SILENCE);
    return branch->absent_count > 0;
}

static struct search resume_search(const struct candidate *candidate)
{
    struct ebb_statement *statement = candidate->cell.table->owner;
    struct search search = {statement, ebb_scope_for(statement),
                            &statement->join->branches[candidate->branch]};
    memcpy(search.scope->rows, candidate->rows, statement->model->pattern_count * sizeof(void *));
    search.arrival = search.scope->rows[EBB_FIRST_SLOT] = candidate->rows[search.branch->slots[0]];
    return search;
}

/* Whether finding no row means that there was none, rather than that it is forgotten or came
 * during a pause. If not, the candidate is given up: an alarm must not be invented. */
static bool can_tell(struct search *search, const struct ebb_step *step)
{
    struct ebb_statement *statement = search->statement;
    const struct ebb_store *store = step->index->store;
    int64_t from = store->keeps_newest ? high_of(step, search->scope) : low_of(step, search->scope);
    if (store->retention < EBB_UNBOUNDED && from + store->retention < ebb_horizon(statement)) {
        ebb_note_late(statement, search->arrival);
        return false;
    }
    statement->counts[EBB_COUNT_ABANDONED] += from < statement->deaf_until ? 1 : 0;
    return from >= statement->deaf_until;
}

static bool is_ruled_out(struct search *search)
{
    const struct ebb_branch *branch = search->branch;
    for (size_t i = 0; i < branch->absent_count; i++) {
        if (find_latest(search, &branch->waits[branch->latest_count + i]) != NULL)
            return true;
    }
    return false;
}

static void settle_absences(struct search *search, int64_t deadline)
{
    const struct ebb_branch *branch = search->branch;
    if (is_ruled_out(search)) {
        search->statement->counts[EBB_COUNT_CANCELLED]++;
        return;
    }
    for (size_t i = 0; i < branch->absent_count; i++) {
        if (!can_tell(search, &branch->waits[branch->latest_count + i]))
            return;
    }
    conclude(search, deadline);
}

static void fire_candidate(struct ebb_cell *cell)
{
    struct candidate *candidate = (struct candidate *)cell;
    struct search search = resume_search(candidate);
    if (candidate->stage == search.branch->latest_count) {
        settle_absences(&search, cell->at);
    } else {
        const struct ebb_step *step = &search.branch->waits[candidate->stage++];
        struct ebb_row *row = search.scope->rows[step->slot] = find_latest(&search, step);
        ebb_row_replace(cell->table->account, &candidate->rows[step->slot], row);
        if (row != NULL && await_next(&search, candidate))
            return;
        if (row == NULL && can_tell(&search, step))
            search.statement->counts[EBB_COUNT_NO_CONTEXT]++;
    }
    ebb_cell_remove(cell);
}

bool ebb_candidate_is_ruled_out(const struct ebb_cell *cell)
{
    struct search search = resume_search((const struct candidate *)cell);
    uint64_t uncounted = 0, *counter = search.scope->not_numeric;
    search.scope->not_numeric = &uncounted;
    search.quiet = true;
    bool ruled_out = cell->phase == EBB_PHASE_SILENCE && is_ruled_out(&search);
    search.scope->not_numeric = counter;
    return ruled_out;
}

const struct ebb_row *ebb_candidate_row(const struct ebb_cell *cell)
{
    const struct candidate *candidate = (const struct candidate *)cell;
    return candidate->rows[cell->table->owner->join->branches[candidate->branch].slots[0]];
}

EBB_APART void add_candidate(struct search *search)
{
    struct ebb_statement *statement = search->statement;
    struct candidate *candidate = ebb_table_add(&statement->tables[EBB_TABLE_GROUPS], EBB_TEXT(""));
    candidate->branch = (uint32_t)(search->branch - statement->join->branches);
    for (size_t slot = 0; slot < statement->model->pattern_count; slot++)
        ebb_row_replace(&statement->account, &candidate->rows[slot], search->scope->rows[slot]);
    bool waits = await_next(search, candidate);
    /* If its whole wait is already over, what would answer it may be just as late. */
    int64_t at = candidate->cell.at;
    if (waits && at > search->arrival->end && at < ebb_horizon(statement) &&
        (statement->engine->grace_until == EBB_FOREVER || ebb_unheard(statement, at) == 0)) {
        search->late = true;
        waits = false;
    }
    if (!waits)
        ebb_cell_remove(&candidate->cell);
}

/* Whether the same events, in the same places, also meet `twin`. */
EBB_APART bool also_meet(const struct search *search, const struct ebb_branch *twin)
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

static void complete(struct search *search)
{
    struct ebb_statement *statement = search->statement;
    const struct ebb_branch *branch = search->branch;
    search->scope->rows[EBB_FIRST_SLOT] = search->scope->rows[branch->slots[0]];
    for (const struct ebb_branch *twin = statement->join->branches; twin < branch; twin++) {
        if (also_meet(search, twin))
            return;
    }
    if (branch->patterns != branch->plain)
        add_candidate(search);
    else if (statement->model->having == NULL ||
             ebb_joint_clauses_hold(statement, statement->model->having))
        conclude(search, EBB_NEVER);
}

/* The rows in the cursor's range make matches whose events differ only in times, flags and one
 * cause, so only the first of those is drafted. */
EBB_APART void fan_out(struct search *search, const struct ebb_step *step, struct cursor cursor)
{
    const struct ebb_branch *branch = search->branch;
    struct ebb_row **rows = search->scope->rows;
    struct ebb_match match;
    int64_t time = EBB_FOREVER, end = EBB_NEVER; /* Of the other rows. */
    unsigned flags = 0;
    for (size_t i = 0; i < branch->plain_count; i++) {
        const struct ebb_row *other = rows[branch->slots[i == step->place ? 0 : i]];
        time = ebb_min(time, other->time);
        end = ebb_max(end, other->end);
        flags |= other->flags;
    }
    rows[EBB_FIRST_SLOT] = rows[branch->slots[0]];
    bool drafted = false;
    for (size_t i = cursor.from; i < cursor.to; i++) {
        struct ebb_row *row = ebb_rows_at(cursor.rows, i);
        if (!bind(search, step, row))
            continue;
        struct ebb_text id = ebb_row_text(row, EBB_COLUMN_ID);
        if (drafted && id.length > 0) {
            match.time = ebb_min(time, row->time);
            match.end = ebb_max(end, row->end);
            match.flags = flags | row->flags;
            match.causes[step->place] = id;
            ebb_conclude_again(search->statement, &match);
        } else {
            make_match(search, &match);
            drafted = ebb_conclude_first(search->statement, &match) &&
                      match.cause_count == branch->plain_count;
        }
    }
}

EBB_INLINE bool may_go_on(const struct search *search)
{
    return search->tries <= MAX_TRIES && !ebb_is_past_limits(search->statement);
}

EBB_INLINE void extend(struct search *search, const struct ebb_step *step);

static void try_rows(struct search *search, const struct ebb_step *step)
{
    struct cursor cursor = {step};
    bool found = false;
    while (next_range(search, &cursor)) {
        found = true;
        search->tries += cursor.to - cursor.from;
        if (step->fans_out && (search->statement->emitted_slots >> step->slot & 1) == 0 &&
            may_go_on(search)) {
            fan_out(search, step, cursor);
        } else {
            for (size_t i = cursor.from; i < cursor.to && may_go_on(search); i++) {
                if (bind(search, step, ebb_rows_at(cursor.rows, i)))
                    extend(search, step + 1);
            }
        }
        search->scope->rows[step->slot] = NULL;
    }
    if (!found)
        blame_index(search, step, cursor.has_key);
}

/* Binds the patterns from `step` on. */
EBB_INLINE void extend(struct search *search, const struct ebb_step *step)
{
    if (step == search->end)
        complete(search);
    else
        try_rows(search, step);
}

/* Whether a partner of the arrival may already have been forgotten. */
EBB_APART bool may_miss(const struct search *search, const struct ebb_step *step, int64_t horizon)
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

static void search_branch(struct search *search, int64_t horizon)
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
        if (bind(search, first, row))
            extend(search, first + 1);
        search->scope->rows[first->slot] = NULL;
    }
}

EBB_APART void search_and_store(struct ebb_statement *statement, struct ebb_row *row)
{
    const struct ebb_join *join = statement->join;
    struct search search = {statement, &statement->engine->scope, .arrival = row};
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

/* Most events that are joined by time arrive with no partner yet. For one that is in time, that
 * shows in its gate's lane, without a search. */
EBB_INLINE bool stops_at_gate(struct ebb_statement *statement, const struct ebb_step *gate,
                              const struct ebb_row *row)
{
    if (gate == NULL || fits_several(row) || (row->flags & EBB_FUTURE) != 0 ||
        row->time != row->end || row->end < ebb_horizon(statement))
        return false;
    const struct ebb_lane *lane = &statement->lanes[gate->index->pattern];
    if (lane->last_end >= row->end + gate->lows.items[0].offset)
        return false;
    *out_of_range(statement, gate) += lane->rows.count > 0 ? 1 : 0;
    return true;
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
    const struct ebb_store *store = &statement->join->stores[__builtin_ctz(row->fits)];
    if (store->is_filter && !fits_several(row))
        conclude_alone(statement, store->slot, row);
    else if (stops_at_gate(statement, store->gate, row))
        ebb_join_store(statement, store, row);
    else
        search_and_store(statement, row);
}

static void empty_candidate(struct ebb_cell *cell)
{
    for (size_t slot = 0; slot < cell->table->owner->syntax.pattern_count; slot++)
        ebb_row_release(cell->table->account, ((struct candidate *)cell)->rows[slot]);
}

static void save_candidate(struct ebb_buffer *out, const struct ebb_cell *cell)
{
    const struct candidate *candidate = (const struct candidate *)cell;
    ebb_put_count(out, candidate->branch);
    ebb_put_count(out, candidate->stage);
    for (size_t slot = 0; slot < cell->table->owner->syntax.pattern_count; slot++)
        ebb_row_save(out, candidate->rows[slot]);
}

static void restore_candidate(struct ebb_reader *in, struct ebb_cell *cell)
{
    struct candidate *candidate = (struct candidate *)cell;
    const struct ebb_statement *statement = cell->table->owner;
    candidate->branch = (uint32_t)ebb_get_count(in, statement->syntax.branch_count - 1);
    const struct ebb_branch *branch = &statement->join->branches[candidate->branch];
    candidate->stage = (uint32_t)ebb_get_count(in, branch->latest_count);
    for (size_t slot = 0; slot < statement->syntax.pattern_count; slot++)
        candidate->rows[slot] = ebb_cell_restore_row(in, cell);
    for (size_t i = 0; i < branch->plain_count + candidate->stage; i++)
        ebb_require(in, candidate->rows[branch->slots[i]] != NULL);
    ebb_require(in,
                (cell->phase == EBB_PHASE_SILENCE) == (candidate->stage == branch->latest_count));
}

static const struct ebb_cell_type candidate_type = {
    sizeof(struct candidate), fire_candidate, empty_candidate, save_candidate, restore_candidate};

const struct ebb_form ebb_join_form = {"patterns", &candidate_type, .compile = ebb_join_plan,
                                       .take = take};
