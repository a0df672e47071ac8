/* Work that the event loop hands to another thread, and the queues that carry it there and back. */
#ifndef EBB_NODE_STORE_JOB_H
#define EBB_NODE_STORE_JOB_H

#include "core/db.h"

/* Embedded as the first member of what the work needs. From its submission until `done`, a job
 * belongs to the thread that runs it. */
struct ebb_job {
    enum ebb_status (*run)(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error);
    void (*done)(struct ebb_job *job); /* On the loop, after the commit or its failure. */
    enum ebb_status status;
    struct ebb_error error;

    struct ebb_job *next;
    size_t bytes;      /* What it holds while it waits. */
    int64_t submitted; /* By the network clock, once the job runs. */
    int kind;          /* The writer's own. */
};

struct ebb_queue;

struct ebb_queue *ebb_queue_new(void);
void ebb_queue_free(struct ebb_queue **queue); /* It must be empty. */

/* Adds a list of jobs, linked by `next`. */
void ebb_queue_put(struct ebb_queue *queue, struct ebb_job *jobs);

/* Takes the oldest jobs: one, and more while they come to at most `most_bytes`. Waits up to
 * `wait` milliseconds for the first, unless the queue is closed. May return NULL. */
struct ebb_job *ebb_queue_take(struct ebb_queue *queue, size_t most_bytes, int64_t wait);

size_t ebb_queue_bytes(struct ebb_queue *queue);

/* Ends all waiting. What is queued can still be taken. */
void ebb_queue_close(struct ebb_queue *queue);
bool ebb_queue_is_finished(struct ebb_queue *queue); /* Closed and empty. */

/* From now on, a put into the empty queue adds one to `event_fd`, so that a loop can wait. */
void ebb_queue_signal_to(struct ebb_queue *queue, int event_fd);

#endif
