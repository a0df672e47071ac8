/* The one thread that writes. It takes the waiting jobs as a group, runs them in one transaction,
 * and hands them back only after the commit.
 *
 *   (1) A job that comes back with EBB_OK is on disk. Any other has left nothing, unless its
 *       message says that the disk may have taken the commit which it failed to confirm.
 *   (2) After a failed commit publishers are refused, and the rules' clock stands still, until a
 *       probe shows that the disk takes writes again. The same holds at the quota. */
#ifndef EBB_NODE_STORE_WRITER_H
#define EBB_NODE_STORE_WRITER_H

#include "core/histogram.h"
#include "eventmgr/retention.h"
#include "node/store/job.h"
#include "node/store/pipeline.h"
#include "ontology/ontology.h"

struct ebb_writer;

enum ebb_write {
    EBB_WRITE_EVENTS,   /* Stores events. Never run while publishers are refused. */
    EBB_WRITE_RULES,    /* Changes the pipeline's rules, with their clock up to date. */
    EBB_WRITE_TABLES,   /* Runs SQL, all of which is undone if it fails. */
    EBB_WRITE_PROGRESS, /* The same, but it is harmless to lose in a power cut: no sync. */
};

struct ebb_writer_state {
    struct ebb_intake intake;
    struct ebb_space space;
    int64_t head;
    int64_t commits;
    int64_t failed_commits;
    struct ebb_histogram commit_delay; /* Of the oldest job of each commit that was given events. */
    int64_t refused_requests;
    struct ebb_error refusal; /* EBB_OK while publishers are taken. */
};

/* For a node with a parent or a cluster: how far its log goes, and what it can promise once that is
 * sent. */
struct ebb_outlook {
    int64_t head;
    bool clock_is_set;            /* And all that it stamped before is corrected. */
    struct ebb_horizons horizons; /* There may be none. */
    int64_t clock;                /* When they were promised. */
};

struct ebb_writer_setup {
    struct ebb_db *db; /* Borrowed until the stop, with its schemas up to date. */
    const struct ebb_settings *settings;
    const struct ebb_rule_files *rules; /* The files. The repository adds what it has stored. */
    struct ebb_timekeeper *timekeeper;
    struct ebb_queue *finished;
    bool has_no_thread; /* Its owner calls ebb_writer_turn instead, and a stop saves nothing. */

    /* Called from a finished job, before those of the same commit. The second is NULL unless the
     * node has a parent or feeds a cluster, and is also called a few times a second. */
    void (*on_commit)(void *context, const struct ebb_notice *notice);
    void (*on_outlook)(void *context, const struct ebb_outlook *outlook);
    void *context;
};

enum ebb_status ebb_writer_start(const struct ebb_writer_setup *setup, struct ebb_writer **writer,
                                 struct ebb_error *error);

/* Runs what is queued, saves the rules' state, and ends the thread. */
void ebb_writer_stop(struct ebb_writer **writer);

/* Runs one group of jobs, or whatever else is due. Returns whether there was anything. */
bool ebb_writer_turn(struct ebb_writer *writer);

/* From any thread. The job always comes back: with EBB_BUSY, unrun, if the queue is full. */
void ebb_writer_submit(struct ebb_writer *writer, struct ebb_job *job, enum ebb_write kind);

/* For a job's `run` only. */
struct ebb_pipeline *ebb_writer_pipeline(struct ebb_writer *writer);
const struct ebb_writer_setup *ebb_writer_setup_of(const struct ebb_writer *writer);

/* For an EBB_WRITE_RULES job whose own SQL has failed: its whole group is rolled back. */
void ebb_writer_abandon(struct ebb_writer *writer, const struct ebb_error *cause);

/* From any thread: that of the last commit, which the caller then holds. */
struct ebb_ontology *ebb_writer_ontology(struct ebb_writer *writer);

/* As of the last transaction. */
struct ebb_writer_state ebb_writer_state(struct ebb_writer *writer);

#endif
