/* The moves of a search through a join's rows, for arriving events and waiting candidates alike. */
#ifndef EBB_FUSION_ENGINE_SEARCH_H
#define EBB_FUSION_ENGINE_SEARCH_H

#include "fusion/engine/foresight.h"
#include "fusion/engine/join.h"
#include "fusion/engine/runtime.h"

struct ebb_search {
    struct ebb_statement *statement;
    struct ebb_scope *scope;
    const struct ebb_branch *branch;
    const struct ebb_step *end;
    struct ebb_row *arrival;
    struct ebb_match *match; /* Room for the one that a fan-out changes in place. */
    size_t tries;
    bool drafted; /* The engine's draft fits the rows that are bound. */
    bool quiet;   /* Count nothing. */
    bool late;
};

/* The rows that a step could bind, which may be in several buckets. */
struct ebb_cursor {
    const struct ebb_step *step;
    size_t pair;
    const struct ebb_timeline *rows;
    size_t from, to;
    bool has_key;
};

/* The index answered a condition without trying it; explain must still show that. */
void ebb_blame_index(struct ebb_search *search, const struct ebb_step *step, bool has_key);

bool ebb_step_clauses_hold(struct ebb_search *search, const struct ebb_step *step);

/* The most recent row that fits, or NULL. The slot is left empty. */
struct ebb_row *ebb_find_latest(struct ebb_search *search, const struct ebb_step *step);

/* Both take the bound rows as a match. `deadline` is that of its absences, or EBB_NEVER. */
void ebb_search_match(const struct ebb_search *search, struct ebb_match *match);
void ebb_search_conclude(struct ebb_search *search, int64_t deadline);

/* The longer ways of the inline functions below. The first gives NULL if no row has the keys. */
const struct ebb_timeline *ebb_search_bucket(struct ebb_search *search, const struct ebb_step *step,
                                             const struct ebb_text *negotiated);
bool ebb_next_negotiated_range(struct ebb_search *search, struct ebb_cursor *cursor);
bool ebb_check_and_bind(struct ebb_search *search, const struct ebb_step *step,
                        struct ebb_row *row);

/* candidate.c. The bound rows wait as a candidate for their `latest` and `not`. */
void ebb_add_candidate(struct ebb_search *search);
extern const struct ebb_cell_type ebb_candidate_type;

EBB_INLINE int64_t ebb_bound_time(const struct ebb_bound *bound, const struct ebb_scope *scope)
{
    const struct ebb_row *row = scope->rows[bound->from.slot];
    return (bound->from.is_end ? row->end : row->time) + bound->offset;
}

EBB_INLINE int64_t ebb_step_low(const struct ebb_step *step, const struct ebb_scope *scope)
{
    int64_t low = EBB_NEVER;
    for (size_t i = 0; i < step->lows.count; i++)
        low = ebb_max(low, ebb_bound_time(&step->lows.items[i], scope));
    return low;
}

EBB_INLINE int64_t ebb_step_high(const struct ebb_step *step, const struct ebb_scope *scope)
{
    int64_t high = -EBB_NEVER;
    for (size_t i = 0; i < step->highs.count; i++)
        high = ebb_min(high, ebb_bound_time(&step->highs.items[i], scope));
    return high;
}

EBB_INLINE bool ebb_index_is_empty(const struct ebb_statement *statement,
                                   const struct ebb_index *index)
{
    return (index->is_lane ? statement->lanes[index->pattern].rows.count
                           : statement->join_tables[index->number].table.count) == 0;
}

EBB_INLINE bool ebb_find_range(struct ebb_search *search, struct ebb_cursor *cursor,
                               const struct ebb_text *negotiated)
{
    const struct ebb_step *step = cursor->step;
    if (ebb_index_is_empty(search->statement, step->index))
        return false;
    cursor->rows = step->index->is_lane ? &search->statement->lanes[step->index->pattern].rows
                                        : ebb_search_bucket(search, step, negotiated);
    if (cursor->rows == NULL)
        return false;
    cursor->has_key = true;
    cursor->from = ebb_timeline_find(cursor->rows, ebb_step_low(step, search->scope));
    if (cursor->from == cursor->rows->count)
        return false;
    cursor->to = ebb_timeline_find(cursor->rows, ebb_step_high(step, search->scope) + 1);
    if (search->statement->engine->rules.count >= EBB_MANY_STATEMENTS)
        ebb_foresee_rows(cursor->rows, cursor->from, cursor->to);
    return cursor->from < cursor->to;
}

/* Moves to the next bucket with rows in the step's range. */
EBB_INLINE bool ebb_next_range(struct ebb_search *search, struct ebb_cursor *cursor)
{
    if (cursor->step->partner != NULL)
        return ebb_next_negotiated_range(search, cursor);
    return cursor->pair++ == 0 && ebb_find_range(search, cursor, NULL);
}

/* The counter for an index that had rows, but none in range. */
EBB_INLINE size_t ebb_out_of_range_at(const struct ebb_statement *statement,
                                      const struct ebb_step *step)
{
    return step->time_clause != NULL ? ebb_turned_away_at(statement, step->time_clause->number)
                                     : EBB_COUNT_TOO_SPREAD;
}

EBB_INLINE bool ebb_fits_several(const struct ebb_row *row)
{
    return (row->fits & (row->fits - 1)) != 0;
}

/* Leaves `row` in the step's slot if it fits there; else the slot is empty. */
EBB_INLINE bool ebb_bind(struct ebb_search *search, const struct ebb_step *step,
                         struct ebb_row *row)
{
    if (step->is_checked || ebb_fits_several(row))
        return ebb_check_and_bind(search, step, row);
    search->scope->rows[step->slot] = row;
    return true;
}

#endif
