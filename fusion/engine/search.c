#include "fusion/engine/search.h"

const struct ebb_timeline *ebb_search_bucket(struct ebb_search *search, const struct ebb_step *step,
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

bool ebb_next_negotiated_range(struct ebb_search *search, struct ebb_cursor *cursor)
{
    const struct ebb_step *step = cursor->step;
    const struct ebb_negotiation *negotiation = search->scope->negotiation;
    while (cursor->pair < negotiation->count) {
        const struct ebb_text *pair = negotiation->pairs[cursor->pair++];
        struct ebb_value own = ebb_evaluate(step->partner, search->scope);
        if (ebb_value_has_text(own) && ebb_parts_equal(own.text, pair[step->partner_side]) &&
            ebb_find_range(search, cursor, &pair[1 - step->partner_side]))
            return true;
    }
    return false;
}

void ebb_blame_index(struct ebb_search *search, const struct ebb_step *step, bool has_key)
{
    struct ebb_statement *statement = search->statement;
    if (search->quiet || ebb_index_is_empty(statement, step->index))
        return;
    if (has_key)
        statement->counts[ebb_out_of_range_at(statement, step)]++;
    else if (step->key_clause != NULL)
        statement->counts[ebb_turned_away_at(statement, step->key_clause->number)]++;
}

static bool is_within(const struct ebb_search *search)
{
    int64_t first = EBB_FOREVER, last = EBB_NEVER;
    for (size_t slot = 0; slot < search->statement->model->pattern_count; slot++) {
        const struct ebb_row *row = search->scope->rows[slot];
        first = row != NULL ? ebb_min(first, row->time) : first;
        last = row != NULL ? ebb_max(last, row->end) : last;
    }
    return last <= search->statement->model->within + ebb_min(first, EBB_UNBOUNDED);
}

bool ebb_step_clauses_hold(struct ebb_search *search, const struct ebb_step *step)
{
    for (size_t i = 0; i < step->clause_count; i++) {
        if (search->quiet ? !ebb_holds(step->clauses[i]->expr, search->scope)
                          : !ebb_clause_holds(search->statement, step->clauses[i]))
            return false;
    }
    return true;
}

bool ebb_check_and_bind(struct ebb_search *search, const struct ebb_step *step, struct ebb_row *row)
{
    struct ebb_statement *statement = search->statement;
    struct ebb_row **rows = search->scope->rows;
    rows[step->slot] = NULL;
    for (size_t slot = 0; ebb_fits_several(row) && slot < statement->model->pattern_count; slot++) {
        if (rows[slot] != NULL && rows[slot]->serial == row->serial)
            return false;
    }
    rows[step->slot] = row;
    bool fits = ebb_step_clauses_hold(search, step);
    if (fits && statement->model->within < EBB_UNBOUNDED && !is_within(search)) {
        statement->counts[EBB_COUNT_TOO_SPREAD] += search->quiet ? 0 : 1;
        fits = false;
    }
    rows[step->slot] = fits ? row : NULL;
    return fits;
}

struct ebb_row *ebb_find_latest(struct ebb_search *search, const struct ebb_step *step)
{
    struct ebb_cursor cursor = {step};
    struct ebb_row *best = NULL;
    while (ebb_next_range(search, &cursor)) {
        while (cursor.to > cursor.from &&
               !ebb_bind(search, step, ebb_rows_at(cursor.rows, cursor.to - 1)))
            cursor.to--;
        struct ebb_row *found = search->scope->rows[step->slot];
        if (found != NULL && (best == NULL || ebb_row_compare(found, best) > 0))
            best = found;
        search->scope->rows[step->slot] = NULL;
    }
    if (!cursor.has_key)
        ebb_blame_index(search, step, false);
    return best;
}

void ebb_search_match(const struct ebb_search *search, struct ebb_match *match)
{
    const struct ebb_branch *branch = search->branch;
    ebb_match_start(match);
    for (size_t i = 0; i < (size_t)branch->plain_count + branch->latest_count; i++)
        ebb_match_add(match, search->scope->rows[branch->slots[i]]);
}

void ebb_search_conclude(struct ebb_search *search, int64_t deadline)
{
    struct ebb_match match;
    ebb_search_match(search, &match);
    if (deadline != EBB_NEVER) {
        match.end = ebb_max(match.end, deadline);
        match.flags |= ebb_unheard(search->statement, deadline);
    }
    ebb_conclude(search->statement, &match);
}
