/* A statement at work: its state, its counters, and what the forms of rule share. */
#ifndef EBB_FUSION_ENGINE_STATEMENT_H
#define EBB_FUSION_ENGINE_STATEMENT_H

#include "core/bounds.h"
#include "core/map.h"
#include "fusion/engine.h"
#include "fusion/engine/children.h"
#include "fusion/language/evaluate.h"

#define EBB_NEVER (-4 * EBB_UNBOUNDED) /* Before every time: a clock that has not started. */

enum { EBB_MAX_CAUSES = 32, EBB_PROBLEM_BYTES = 256 };

enum ebb_track_topic {
    EBB_TRACK_APPEAR,
    EBB_TRACK_DISAPPEAR,
    EBB_TRACK_STAY,
    EBB_TRACK_REAPPEAR,
    EBB_TRACK_COLLECTION,
    EBB_TRACK_TOPICS,
};

/* Checkpoints store these in order, and then those of the patterns and the clauses. */
enum ebb_counter {
    EBB_COUNT_MATCHES,
    EBB_COUNT_EMITTED,
    EBB_COUNT_NOT_NUMERIC,
    EBB_COUNT_LATE,
    EBB_COUNT_LATE_REPORTED,
    EBB_COUNT_FUTURE,
    EBB_COUNT_KEYLESS,
    EBB_COUNT_TOO_SPREAD, /* Combinations that `within` turned away. */
    EBB_COUNT_CANCELLED,  /* By an event that `not` rules out, or by the end of a run. */
    EBB_COUNT_NO_CONTEXT, /* For `latest`. */
    EBB_COUNT_COOLED,
    EBB_COUNT_ABANDONED, /* Over a pause. */
    EBB_COUNT_REFUSED,
    EBB_COUNT_NOT_FED,
    EBB_COUNTERS,
};

/* Checkpoints store these in order. */
enum ebb_table_role {
    EBB_TABLE_ARRIVALS, /* Events that wait for their turn. */
    EBB_TABLE_GROUPS,   /* The form's state for each key. */
    EBB_TABLE_EXTRAS,   /* Whatever else the form needs. */
    EBB_TABLE_KEPT,     /* For a cooldown or a dedupe. */
    EBB_TABLE_REPORT,   /* The pause between reports of late events. */
    EBB_TABLES,
};

/* The rows of a pattern that is joined by time alone. The rest is for gate.h. */
struct ebb_lane {
    _Alignas(EBB_CACHE_LINE) struct ebb_timeline rows;
    int64_t last_end;    /* No row ends later. Knowing it saves a look at the rows. */
    int64_t gate_offset; /* From the end of an arrival to the earliest end of a partner. */
    uint64_t queued, queued_behind_rows; /* Not yet in the statement's counts. */
    uint32_t columns;
    uint8_t gate; /* The pattern of its partners. */
};

/* What the partitions have said of a spread statement. */
struct ebb_remote_state {
    uint64_t bytes, waiting;
    bool stopped;
};

struct ebb_statement {
    struct ebb_syntax syntax;
    struct ebb_text likeness;        /* See likeness.h. */
    const struct ebb_join *own_join; /* NULL until it has been the first of its likeness. */
    size_t join_table_count;
    struct ebb_table tables[EBB_TABLES];
    int64_t delay;      /* How far behind its horizon what it emits can end. */
    int64_t lookback;   /* The history that its state depends on. */
    int64_t hindsight;  /* How long before the end of a result a missing event can matter. */
    int64_t deaf_until; /* It was paused or stopped up to then. */
    int64_t fired_at;
    struct ebb_text *track_topics;
    const struct ebb_route **routes; /* For each pattern; NULL where it has none. */
    char *problem;
    size_t size; /* With what follows its lanes. */
    struct ebb_remote_state remote;
    bool follows_spread; /* A spread statement feeds it. */
    bool elsewhere;      /* Another engine runs it, so it has no state here. */
    bool paused;
    bool fresh; /* Since the last load, and so may be warmed up. */
    bool makes_collections;
    struct ebb_restraint restraint;

    /* An event that reaches it needs only what follows, which lies together to take few lines of
     * the cache. */
    _Alignas(EBB_CACHE_LINE) const struct ebb_form *form;
    const struct ebb_syntax *model; /* Stands for `syntax`, but for names, routes and actions. */
    const struct ebb_join *join;    /* The model's. */
    struct ebb_join_table *join_tables; /* One for each index of the plan. */
    uint64_t *counts;                   /* Without what its routes and lanes have counted. */
    const struct ebb_emit *emits;
    uint32_t emitted_slots; /* Those whose rows can change what a match emits. */
    uint32_t rank;          /* After those that feed it. */
    uint16_t checked;       /* The patterns that have conditions which no route answers. */
    uint16_t with_values;   /* Those whose events it keeps parts of. */
    bool feeds;             /* Other statements, perhaps. */
    bool spread;

    /* One that stops at a gate needs only this line and two lanes. */
    _Alignas(EBB_CACHE_LINE) struct ebb_engine *engine;
    struct ebb_account account;
    uint64_t serial; /* The last one given to a row or a cell. */
    int64_t lag;     /* Its horizon is this far behind the clock, */
    int64_t floor;   /* but never goes back before this, */
    int64_t ceiling; /* or on beyond its children's. */
    uint16_t gated;  /* Bare patterns with a gate and nothing to check, kept in a lane alone. */
    bool held;       /* Its horizon stands at `floor` until the grace is over. */
    bool stopped;
    struct ebb_lane lanes[]; /* For each pattern, if it joins. Its counts and emits follow. */
};

/* A cell with a row, which may be NULL. */
struct ebb_held {
    struct ebb_cell cell;
    struct ebb_row *row;
};

/* A cell with a timeline of rows. */
struct ebb_bucket {
    struct ebb_cell cell;
    struct ebb_timeline rows;
};

/* Rows are borrowed for a call. What a form does not need is NULL. */
struct ebb_form {
    const char *name;
    const struct ebb_cell_type *groups, *extras;
    bool sees_misfits; /* It takes every event under its filter. */

    /* A failure is at the offset `*at` in the source. */
    enum ebb_status (*compile)(struct ebb_statement *statement, size_t *at,
                               struct ebb_error *error);
    void (*prepare)(struct ebb_statement *statement); /* For a form that cannot fail. */
    void (*start)(struct ebb_statement *statement);   /* The clock runs and it can hear. */
    void (*take)(struct ebb_statement *statement, struct ebb_row *row);

    /* An event that was queued for `at` has its turn. */
    void (*settle)(struct ebb_statement *statement, struct ebb_row *row, int64_t at);
};

extern const struct ebb_form ebb_join_form, ebb_next_form, ebb_run_form, ebb_silence_form,
    ebb_periods_form, ebb_sliding_form, ebb_track_form;

/* Only rules, ordinary or ingress, can be paused. */
static inline bool ebb_statement_is_rule(const struct ebb_statement *statement)
{
    return statement->syntax.actions != NULL;
}

/* Takes over `syntax`, even if it fails. `*at` is its offset in the source, and then that of the
 * failure. `firsts` is for ebb_first_like, and is spoilt by a failure. */
enum ebb_status ebb_statement_new(struct ebb_engine *engine, struct ebb_syntax *syntax,
                                  struct ebb_map *firsts, struct ebb_statement **statement,
                                  size_t *at, struct ebb_error *error);
void ebb_statement_free(struct ebb_statement **statement);
void ebb_statement_clear(struct ebb_statement *statement); /* Its state, not its counters. */
void ebb_statement_start(struct ebb_statement *statement);
bool ebb_statement_keeps_state(const struct ebb_statement *statement);
bool ebb_statement_awaits_horizon(const struct ebb_statement *statement); /* For some results. */
void ebb_table_start(struct ebb_table *table, struct ebb_statement *owner,
                     const struct ebb_cell_type *type);

/* Where each counter is. */
static inline size_t ebb_reached_at(size_t pattern)
{
    return EBB_COUNTERS + 2 * pattern;
}

static inline size_t ebb_fitted_at(size_t pattern)
{
    return ebb_reached_at(pattern) + 1;
}

static inline size_t ebb_turned_away_at(const struct ebb_statement *statement, size_t clause)
{
    return ebb_reached_at(statement->model->pattern_count) + clause;
}

static inline size_t ebb_counter_count(const struct ebb_statement *statement)
{
    return ebb_turned_away_at(statement, statement->syntax.clause_count);
}

/* Its counts, with those of its routes and lanes. The caller frees them. */
uint64_t *ebb_statement_totals(const struct ebb_statement *statement);
void ebb_statement_forget_routes(struct ebb_statement *statement); /* But not what they counted. */
void ebb_statement_zero_counts(struct ebb_statement *statement);   /* Those of routes stay. */

/* Whether its routes answer its equality and range clauses. */
bool ebb_statement_is_indexed(const struct ebb_statement *statement);

/* Whether the scope's event meets those of a pattern's own clauses that no route answers. */
bool ebb_checked_clauses_hold(struct ebb_statement *statement, size_t pattern);

/* Which of the patterns in `routed` the scope's event fits. It counts what turns the event away. */
static inline unsigned ebb_statement_fits(struct ebb_statement *statement, unsigned routed)
{
    unsigned fits = routed;
    for (; routed != 0; routed &= routed - 1) {
        unsigned pattern = (unsigned)__builtin_ctz(routed);
        if ((statement->checked >> pattern & 1) == 0 ||
            ebb_checked_clauses_hold(statement, pattern))
            statement->counts[ebb_fitted_at(pattern)]++;
        else
            fits ^= 1U << pattern;
    }
    return fits;
}

/* Each counts the clause that fails. */
bool ebb_clause_holds(struct ebb_statement *statement, const struct ebb_clause *clause);
bool ebb_joint_clauses_hold(struct ebb_statement *statement, const struct ebb_clause *clauses);

/* Puts `count` of the row's keys, from the `first`, in the engine's key buffer. */
struct ebb_text ebb_keys_of(struct ebb_statement *statement, const struct ebb_row *row,
                            size_t first, size_t count);

/* The cell of `row`'s keys among the groups. */
void *ebb_find_group(struct ebb_statement *statement, const struct ebb_row *row);
void *ebb_make_group(struct ebb_statement *statement, const struct ebb_row *row);

/* Sets when a cell fires. */
void ebb_arm(struct ebb_cell *cell, int64_t at, enum ebb_phase phase);
void ebb_rearm(struct ebb_cell *cell); /* For what it already says. */

/* Holds `row` until the horizon has passed `at`, then gives it to the form's `settle`. False if
 * the horizon already has. */
bool ebb_queue(struct ebb_statement *statement, struct ebb_row *row, int64_t at);

/* For the types of cells that are or begin with ebb_held or ebb_bucket. */
void ebb_held_empty(struct ebb_cell *cell);
void ebb_held_save(struct ebb_buffer *out, const struct ebb_cell *cell);
void ebb_held_restore(struct ebb_reader *in, struct ebb_cell *cell);
void ebb_bucket_empty(struct ebb_cell *cell);
void ebb_bucket_save(struct ebb_buffer *out, const struct ebb_cell *cell);
void ebb_bucket_restore(struct ebb_reader *in, struct ebb_cell *cell);
struct ebb_row *ebb_cell_restore_row(struct ebb_reader *in, const struct ebb_cell *cell);

#endif
