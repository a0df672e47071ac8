/* The inside of a pipeline. pipeline_network.c has what only a node with a parent or with children
 * needs, and pipeline_cluster.c what a node in a cluster does. */
#ifndef EBB_NODE_STORE_PIPELINE_STATE_H
#define EBB_NODE_STORE_PIPELINE_STATE_H

#include "node/store/marks.h"
#include "node/store/pipeline.h"
#include "node/store/rule_state.h"
#include "ontology/ontology.h"

/* How things stood at a start whose clock was not set. */
struct ebb_unproven {
    int64_t position, mark; /* The last of each before it. */
    int64_t deaf_from;
};

struct ebb_pipeline {
    struct ebb_db *db;
    struct ebb_log *log;
    const struct ebb_settings *settings;
    struct ebb_timekeeper *timekeeper;
    struct ebb_engine *engine;
    struct ebb_ontology *vocabulary; /* Held for the log. May be NULL. */
    struct ebb_ledger *ledger;
    struct ebb_recovery *recovery; /* Set while the engine's output is in the log already. */
    struct ebb_checkpoint checkpoint;
    int64_t journalled; /* Moves since the checkpoint. */
    int64_t clock;
    int64_t now;

    struct ebb_error failure;
    bool engine_changed; /* In this transaction. */
    bool engine_stale;   /* It holds changes that were rolled back. */
    struct ebb_intake intake;
    struct ebb_intake committed_intake;

    unsigned stamp_flags; /* For events whose time is from the node's clock. */
    bool has_stamped;     /* Some, before the clock was set. */
    bool has_past;        /* The rules' clock ran before this start. */
    int64_t started, downtime;
    struct ebb_unproven this_start;
    struct ebb_unproven first_start; /* Of those that have ended with their clock never set, */
    bool has_unproven_past;          /* if there are any. */
    bool went_back;                  /* At one of these starts, so some clock was wrong. */

    bool forwards;
    int64_t promised_clock, promised_horizon;
    struct ebb_mark marked;       /* The last that was stored. */
    struct ebb_mark last_promise; /* It may have no horizons. */
    struct ebb_share share;

    struct ebb_buffer published_id;
    struct ebb_buffer derived_id;
    struct ebb_arena scratch;
};

/* `latest` is the last time that was used before. */
enum ebb_status ebb_pipeline_note_start(struct ebb_pipeline *pipeline, int64_t latest,
                                        struct ebb_error *error);

/* Stores an event that rules have made, and gives it its id. */
void ebb_pipeline_store_derived(struct ebb_pipeline *pipeline, struct ebb_event *event);

/* Stores the last promise, unless it is stored already. */
void ebb_pipeline_mark_last_promise(struct ebb_pipeline *pipeline);

/* Before the first load: records the node's part in a cluster, and sets `share`. */
enum ebb_status ebb_pipeline_enrol(struct ebb_pipeline *pipeline, struct ebb_error *error);

/* After each change of the rules: a cluster's centre records them for the others. */
void ebb_pipeline_plan(struct ebb_pipeline *pipeline);

static inline bool ebb_pipeline_is_healthy(const struct ebb_pipeline *pipeline)
{
    return pipeline->failure.status == EBB_OK;
}

#endif
