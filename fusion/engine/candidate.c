/* Combinations that wait for the horizon to settle a `latest` or a `not`. */
#include "fusion/engine/search.h"

/* A combination that waits for its next `latest`, or after those for all its `not`s. */
struct candidate {
    struct ebb_cell cell;
    uint32_t branch, stage;
    struct ebb_row *rows[]; /* By slot. */
};

static int64_t deadline_of(const struct ebb_search *search)
{
    const struct ebb_branch *branch = search->branch;
    int64_t deadline = EBB_NEVER;
    for (size_t i = 0; i < branch->absent_count; i++)
        deadline = ebb_max(deadline,
                           ebb_step_high(&branch->waits[branch->latest_count + i], search->scope));
    return deadline;
}

/* Returns whether the candidate has more to wait for. */
static bool await_next(struct ebb_search *search, struct candidate *candidate)
{
    const struct ebb_branch *branch = search->branch;
    if (candidate->stage < branch->latest_count) {
        ebb_arm(&candidate->cell, ebb_step_high(&branch->waits[candidate->stage], search->scope),
                EBB_PHASE_CONTEXT);
        return true;
    }
    if (!ebb_step_clauses_hold(search, &branch->deferred) ||
        !ebb_joint_clauses_hold(search->statement, search->statement->model->having))
        return false;
    if (branch->absent_count == 0)
        ebb_search_conclude(search, EBB_NEVER);
    else
        ebb_arm(&candidate->cell, deadline_of(search), EBB_PHASE_SILENCE);
    return branch->absent_count > 0;
}

static struct ebb_search resume_search(const struct candidate *candidate)
{
    struct ebb_statement *statement = candidate->cell.table->owner;
    struct ebb_search search = {statement, ebb_scope_for(statement),
                                &statement->join->branches[candidate->branch]};
    memcpy(search.scope->rows, candidate->rows, statement->model->pattern_count * sizeof(void *));
    search.arrival = search.scope->rows[EBB_FIRST_SLOT] = candidate->rows[search.branch->slots[0]];
    return search;
}

/* Whether finding no row means that there was none, rather than that it is forgotten or came
 * during a pause. If not, the candidate is given up: an alarm must not be invented. */
static bool can_tell(struct ebb_search *search, const struct ebb_step *step)
{
    struct ebb_statement *statement = search->statement;
    const struct ebb_store *store = step->index->store;
    int64_t from = store->keeps_newest ? ebb_step_high(step, search->scope)
                                       : ebb_step_low(step, search->scope);
    if (store->retention < EBB_UNBOUNDED && from + store->retention < ebb_horizon(statement)) {
        ebb_note_late(statement, search->arrival);
        return false;
    }
    statement->counts[EBB_COUNT_ABANDONED] += from < statement->deaf_until ? 1 : 0;
    return from >= statement->deaf_until;
}

static bool is_ruled_out(struct ebb_search *search)
{
    const struct ebb_branch *branch = search->branch;
    for (size_t i = 0; i < branch->absent_count; i++) {
        if (ebb_find_latest(search, &branch->waits[branch->latest_count + i]) != NULL)
            return true;
    }
    return false;
}

static void settle_absences(struct ebb_search *search, int64_t deadline)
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
    ebb_search_conclude(search, deadline);
}

static void fire_candidate(struct ebb_cell *cell)
{
    struct candidate *candidate = (struct candidate *)cell;
    struct ebb_search search = resume_search(candidate);
    if (candidate->stage == search.branch->latest_count) {
        settle_absences(&search, cell->at);
    } else {
        const struct ebb_step *step = &search.branch->waits[candidate->stage++];
        struct ebb_row *row = search.scope->rows[step->slot] = ebb_find_latest(&search, step);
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
    struct ebb_search search = resume_search((const struct candidate *)cell);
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

void ebb_add_candidate(struct ebb_search *search)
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

const struct ebb_cell_type ebb_candidate_type = {
    sizeof(struct candidate), fire_candidate, empty_candidate, save_candidate, restore_candidate};
