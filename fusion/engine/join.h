/* The plan for a rule made of and, or, not and latest.
 *
 * Events are kept as rows in indexes, hashed by the values that must be equal and ordered by time.
 * An arriving event is bound first, and a search binds the other patterns step by step. No partial
 * match is stored, so the order of arrival does not matter. A combination that still depends on a
 * `latest` or a `not` then waits as a candidate until the horizon settles it. */
#ifndef EBB_FUSION_ENGINE_JOIN_H
#define EBB_FUSION_ENGINE_JOIN_H

#include "fusion/engine/statement.h"

enum { EBB_MAX_JOIN_KEYS = 8 };

/* A limit on a row's end: an instant of a row that is bound, plus an offset. */
struct ebb_bound {
    struct ebb_instant from;
    int64_t offset;
};

struct ebb_bounds {
    struct ebb_bound *items;
    size_t count;
};

/* The rows of one pattern, by the rule's keys and then by `keys`. */
struct ebb_index {
    struct ebb_index *next; /* Of the same pattern. */
    const struct ebb_store *store;
    size_t key_count;
    const struct ebb_expr **keys;
    uint32_t number; /* Within the plan. */
    uint8_t pattern;
    bool is_lane; /* There are no keys at all, and the rows are in the pattern's lane. */
};

/* What one statement has in an index: a bucket for each key. A lane has a bucket too, while it has
 * rows, but only to say when they go. */
struct ebb_join_table {
    struct ebb_table table; /* First, so that a cell leads here. */
    uint8_t pattern;
    bool is_lane;
};

struct ebb_store {
    struct ebb_index *indexes;
    const struct ebb_step *gate; /* If set, an arrival matches only if this lane has a partner. */
    int64_t retention; /* A row stays while its end plus this is not behind the horizon. */
    int64_t rounding;  /* Bits set in that sum, so that rows leave in batches. */
    bool is_filter;    /* An event that fits is a match, by itself and at once. */
    bool keeps_newest; /* Of the rows past their retention, for an unbounded `latest`. */
    uint8_t slot;
};

/* Binds one pattern. */
struct ebb_step {
    const struct ebb_index *index;
    const struct ebb_expr **probes; /* The values of the index's keys, from the bound rows. */
    const struct ebb_expr *partner; /* If set, the last key is what this is negotiated with, */
    uint8_t partner_side;           /* as this member of a pair. */
    uint8_t slot;
    bool is_checked; /* By its clauses or by `within`. */
    bool fans_out;   /* Each row that it binds completes a match, with no clause left to try. */
    uint8_t place;   /* Among the causes of a match. */
    uint32_t clause_count;
    const struct ebb_clause **clauses; /* Without those that the range answers. */
    struct ebb_bounds lows, highs;
    const struct ebb_clause *key_clause, *time_clause; /* To blame when no row is found. */
    int64_t before_start, before_end; /* How much earlier than the arrival a row can end. */
};

/* Patterns that all hold. */
struct ebb_branch {
    uint16_t patterns, plain;
    uint8_t plain_count, latest_count, absent_count;
    uint8_t slots[EBB_MAX_PATTERNS];             /* Plain ones, then latest, then absent. */
    struct ebb_step *searches[EBB_MAX_PATTERNS]; /* For each arrival, which is the first step. */
    struct ebb_step *waits;                      /* Latest, then absent. */
    struct ebb_step deferred;                    /* Only clauses: those that read a `latest`. */
};

/* It holds no state, so like rules share one. */
struct ebb_join {
    struct ebb_branch *branches;
    uint32_t index_count;
    int64_t delay, lookback, hindsight; /* As in a statement. */
    struct ebb_store stores[];
};

/* The plan lives in the arena of `syntax`. A failure is at the offset `*at` in the source. */
enum ebb_status ebb_join_plan(struct ebb_syntax *syntax, const struct ebb_join **plan, size_t *at,
                              struct ebb_error *error);

void ebb_join_start_tables(struct ebb_statement *statement); /* Once it has a plan. */

/* These do nothing for another form of rule. */
void ebb_join_clear(struct ebb_statement *statement);
void ebb_join_save(struct ebb_buffer *out, const struct ebb_statement *statement);
void ebb_join_restore(struct ebb_reader *in, struct ebb_statement *statement);

/* The usual case: a row that comes last, behind those that say when the lane is next due. */
EBB_INLINE bool ebb_lane_has_place(const struct ebb_lane *lane, int64_t end)
{
    return lane->rows.count >= 2 && lane->rows.count < lane->rows.capacity && end > lane->last_end;
}

/* The lane takes over the caller's hold on `row`. */
EBB_INLINE void ebb_lane_append(struct ebb_lane *lane, struct ebb_account *account,
                                struct ebb_row *row)
{
    lane->last_end = row->end;
    ebb_timeline_append(&lane->rows, account, (struct ebb_moment){row->end, row});
}

/* Adds `row` to the indexes of a pattern. */
void ebb_join_store(struct ebb_statement *statement, const struct ebb_store *store,
                    struct ebb_row *row);

/* Whether a candidate has already met an event that its `not` rules out. It counts nothing. */
bool ebb_candidate_is_ruled_out(const struct ebb_cell *cell);

/* The first event of a candidate. */
const struct ebb_row *ebb_candidate_row(const struct ebb_cell *cell);

#endif
