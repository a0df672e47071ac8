#include "node/thread.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/clock.h"

enum { JOIN_PATIENCE_MS = 2000 };

enum ebb_status ebb_thread_start(struct ebb_thread *thread, void *(*run)(void *), void *context,
                                 struct ebb_error *error)
{
    *thread = (struct ebb_thread){.lock = PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER,
                                  .stop = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    int cause = thread->stop < 0 ? errno : pthread_create(&thread->handle, NULL, run, context);
    thread->running = cause == 0;
    return cause == 0 ? EBB_OK
                      : ebb_fail(error, EBB_IO, "cannot start a thread: %s", strerror(cause));
}

void ebb_thread_stop(struct ebb_thread *thread)
{
    pthread_mutex_lock(&thread->lock);
    thread->stopping = true;
    pthread_cond_broadcast(&thread->changed);
    pthread_mutex_unlock(&thread->lock);
    if (thread->stop >= 0)
        eventfd_write(thread->stop, 1); /* It fails only if the count is already huge. */
}

bool ebb_thread_join(struct ebb_thread *thread)
{
    int64_t deadline = ebb_wall_time() + JOIN_PATIENCE_MS;
    struct timespec until = {.tv_sec = deadline / 1000, .tv_nsec = deadline % 1000 * 1000000};
    if (thread->running && pthread_timedjoin_np(thread->handle, NULL, &until) != 0)
        return false;
    if (thread->stop >= 0)
        close(thread->stop);
    return true;
}

bool ebb_thread_rest(const struct ebb_thread *thread, int64_t duration)
{
    return poll(&(struct pollfd){thread->stop, POLLIN}, 1, (int)duration) <= 0;
}

static void job_done(struct ebb_job *job)
{
    struct ebb_thread *thread = (struct ebb_thread *)job;
    pthread_mutex_lock(&thread->lock);
    thread->job_is_back = true;
    pthread_cond_broadcast(&thread->changed);
    pthread_mutex_unlock(&thread->lock);
}

enum ebb_status ebb_thread_write(struct ebb_thread *thread, struct ebb_writer *writer,
                                 const struct ebb_job *job, enum ebb_write kind,
                                 struct ebb_error *error)
{
    thread->job = *job;
    thread->job.done = job_done;
    pthread_mutex_lock(&thread->lock);
    thread->job_is_back = thread->stopping;
    if (thread->stopping)
        thread->job.status = ebb_fail(&thread->job.error, EBB_BUSY, "the node is stopping");
    else
        ebb_writer_submit(writer, &thread->job, kind);
    while (!thread->job_is_back)
        pthread_cond_wait(&thread->changed, &thread->lock);
    pthread_mutex_unlock(&thread->lock);
    if (thread->job.status != EBB_OK)
        *error = thread->job.error;
    return thread->job.status;
}
