/* A thread that talks to a broker, and how it is ended. */
#ifndef EBB_NODE_THREAD_H
#define EBB_NODE_THREAD_H

#include <pthread.h>

#include "core/error.h"
#include "node/store/writer.h"

/* The lock also guards what its owner shares with the thread. */
struct ebb_thread {
    struct ebb_job job; /* First: an owner that starts with its thread is found from the job. */
    pthread_t handle;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int stop; /* Readable from the stop on. */
    bool stopping, running, job_is_back;
};

enum ebb_status ebb_thread_start(struct ebb_thread *thread, void *(*run)(void *), void *context,
                                 struct ebb_error *error);

/* Once this returns, the thread must touch nothing of the node's but to finish a job in hand. */
void ebb_thread_stop(struct ebb_thread *thread);

/* False if the thread is stuck in the system's wait for a name or a connection. Whatever it uses
 * must then be left for the end of the process. */
bool ebb_thread_join(struct ebb_thread *thread);

/* For the thread. Returns false, at once, if it is to stop. */
bool ebb_thread_rest(const struct ebb_thread *thread, int64_t duration);

/* For the thread. Has the writer run `job`, which needs no `done`, and waits for the commit. From
 * the stop on it gives EBB_BUSY, and leaves the writer alone. */
enum ebb_status ebb_thread_write(struct ebb_thread *thread, struct ebb_writer *writer,
                                 const struct ebb_job *job, enum ebb_write kind,
                                 struct ebb_error *error);

#endif
