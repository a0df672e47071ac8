/* The way of an event into the log: duplicate check, stamp, ingress rules, append, rules.
 *
 *   (1) Derived events are appended in the transaction of what caused them.
 *   (2) After a rollback, the engine is rebuilt from what is on disk.
 *   (3) What the rules call and run is in the ledger before the commit, and before a checkpoint.
 *
 * Between ebb_pipeline_begin and _committed or _rolled_back, the caller holds a transaction. A
 * pipeline belongs to the writer's thread. */
#ifndef EBB_NODE_STORE_PIPELINE_H
#define EBB_NODE_STORE_PIPELINE_H

#include "core/batch.h"
#include "eventmgr/log.h"
#include "node/actions/ledger.h"
#include "node/offline/rule_files.h"
#include "node/settings.h"
#include "node/timekeeper.h"

struct ebb_pipeline;

/* Since the start. */
struct ebb_intake {
    struct ebb_receipt published;
    int64_t derived;
    int64_t future;
    int64_t received; /* From children, and stored. */
    int64_t received_again;
    struct ebb_action_counts actions;
};

/* All of it is borrowed. */
struct ebb_pipeline_setup {
    struct ebb_db *db;
    struct ebb_log *log;
    const struct ebb_settings *settings;
    struct ebb_timekeeper *timekeeper;
    bool forwards; /* The node has a parent, or feeds a cluster. */
};

/* Recovers the engine, starts its clock and loads `rules`, inside the caller's transaction. Free
 * the pipeline whatever the result. */
enum ebb_status ebb_pipeline_open(const struct ebb_pipeline_setup *setup,
                                  const struct ebb_rule_files *rules,
                                  struct ebb_pipeline **pipeline, struct ebb_error *error);
void ebb_pipeline_close(struct ebb_pipeline **pipeline);

/* `now` is when the transaction's events are stored. */
enum ebb_status ebb_pipeline_begin(struct ebb_pipeline *pipeline, int64_t now,
                                   struct ebb_error *error);

/* Moves the rules' clock. `was_deaf`: publishers could not be heard since the last move. */
void ebb_pipeline_advance(struct ebb_pipeline *pipeline, int64_t clock, bool was_deaf);

/* Stamps with `received` what has no time. The batch's events are changed. */
void ebb_pipeline_publish(struct ebb_pipeline *pipeline, struct ebb_batch *batch, int64_t received,
                          struct ebb_receipt *receipt);

/* The same for events that waited at a broker, which holds the horizon as a child does. */
void ebb_pipeline_publish_through(struct ebb_pipeline *pipeline, const char *broker,
                                  struct ebb_batch *batch, int64_t received,
                                  struct ebb_receipt *receipt);

/* Stores those of a child's events that are new. They pass no ingress rule. */
void ebb_pipeline_receive(struct ebb_pipeline *pipeline, struct ebb_batch *batch);

/* Holds the rules to what a child has promised. Without horizons, it lets the child go. */
void ebb_pipeline_hear(struct ebb_pipeline *pipeline, const char *child, struct ebb_text forward,
                       const struct ebb_horizons *horizons);

/* For events that came without a horizon: the child is not cut off, however long they take. */
void ebb_pipeline_hear_of_progress(struct ebb_pipeline *pipeline, const char *child);

/* What the node can promise if nothing that it received before `clock` is still to come; no
 * horizons while the rules have something due. In a transaction, `may_mark` it for a backlog. */
void ebb_pipeline_promise(struct ebb_pipeline *pipeline, int64_t clock, bool may_mark,
                          struct ebb_horizons *horizons);

/* The clock has been set, maybe by no step: corrects what it stamped before, and the rules' state
 * with it. */
void ebb_pipeline_correct(struct ebb_pipeline *pipeline, const struct ebb_clock_step *step,
                          int64_t clock);

/* For a cluster's centre. The first stores what a worker has derived. The second holds the rules
 * that follow from such results to the horizon in the book. For the third, see fusion/spread.h. */
void ebb_pipeline_take_result(struct ebb_pipeline *pipeline, struct ebb_event *result);
void ebb_pipeline_hear_workers(struct ebb_pipeline *pipeline);
void ebb_pipeline_show_tallies(struct ebb_pipeline *pipeline, const struct ebb_buffer *tallies,
                               size_t count);

/* Stores an event of the node's own. */
void ebb_pipeline_announce(struct ebb_pipeline *pipeline, const char *topic,
                           const struct ebb_part *parts, size_t part_count);

/* A refusal changes nothing. */
enum ebb_status ebb_pipeline_load(struct ebb_pipeline *pipeline, const struct ebb_rule_files *rules,
                                  struct ebb_error *error);
enum ebb_status ebb_pipeline_pause(struct ebb_pipeline *pipeline, struct ebb_text channel,
                                   bool paused, struct ebb_error *error);

void ebb_pipeline_checkpoint(struct ebb_pipeline *pipeline);

/* The calls above keep their first failure of storage, after which they do nothing and the
 * transaction must be rolled back. This returns it. */
enum ebb_status ebb_pipeline_status(const struct ebb_pipeline *pipeline, struct ebb_error *error);

/* Call before the commit. */
enum ebb_status ebb_pipeline_flush(struct ebb_pipeline *pipeline, struct ebb_error *error);
void ebb_pipeline_committed(struct ebb_pipeline *pipeline, struct ebb_notice *notice);
void ebb_pipeline_rolled_back(struct ebb_pipeline *pipeline);

/* Recovery needs the events above this position. */
int64_t ebb_pipeline_needed_after(const struct ebb_pipeline *pipeline);

/* How long a clock that is not set yet says that the node was down. Nothing may age by that. */
int64_t ebb_pipeline_unproven_time(const struct ebb_pipeline *pipeline);

int64_t ebb_pipeline_head(const struct ebb_pipeline *pipeline);
const struct ebb_engine *ebb_pipeline_engine(const struct ebb_pipeline *pipeline);
struct ebb_ledger *ebb_pipeline_ledger(struct ebb_pipeline *pipeline);
struct ebb_intake ebb_pipeline_intake(const struct ebb_pipeline *pipeline);

#endif
