/* The table of flows' runs: those that are unfinished, and the last that have ended. A row holds
 * the flow's text, so a run outlives a change of the rules. The caller owns the transaction. */
#ifndef EBB_NODE_ACTIONS_RUNS_H
#define EBB_NODE_ACTIONS_RUNS_H

#include "core/db.h"
#include "fusion/flow/run.h"

enum { EBB_KEPT_RUNS = 1000 };

struct ebb_run_row {
    int64_t position;   /* Of the event that started it, */
    struct ebb_text id; /* and that event's. */
    struct ebb_text name, source, rule, definition, progress;
    int64_t flags; /* For what it emits. */
    int64_t since; /* What its steps' `expires` count from. */
    int64_t started;
    int64_t ended; /* EBB_NO_TIME until then. */
    int64_t call;  /* The position of the one that it waits for. */
    enum ebb_flow_state state;
};

/* Adds or replaces the row, and drops what is past EBB_KEPT_RUNS. */
enum ebb_status ebb_runs_put(struct ebb_db *db, const struct ebb_run_row *row,
                             struct ebb_error *error);

/* Each gives EBB_NOT_FOUND if there is none. What `row` points to lives in `arena`. */
enum ebb_status ebb_runs_get(struct ebb_db *db, int64_t position, struct ebb_arena *arena,
                             struct ebb_run_row *row, struct ebb_error *error);
enum ebb_status ebb_runs_find(struct ebb_db *db, struct ebb_text id, struct ebb_arena *arena,
                              struct ebb_run_row *row, struct ebb_error *error);

#endif
