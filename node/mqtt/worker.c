#include "node/mqtt/worker.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/clock.h"

enum { JOIN_PATIENCE_MS = 2000 };

enum ebb_status ebb_mqtt_worker_start(struct ebb_mqtt_worker *worker, void *(*run)(void *),
                                      void *context, struct ebb_error *error)
{
    *worker = (struct ebb_mqtt_worker){.lock = PTHREAD_MUTEX_INITIALIZER,
                                       .changed = PTHREAD_COND_INITIALIZER,
                                       .stop = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    int cause = worker->stop < 0 ? errno : pthread_create(&worker->thread, NULL, run, context);
    worker->running = cause == 0;
    return cause == 0 ? EBB_OK
                      : ebb_fail(error, EBB_IO, "cannot start a thread: %s", strerror(cause));
}

void ebb_mqtt_worker_stop(struct ebb_mqtt_worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    worker->stopping = true;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    if (worker->stop >= 0)
        eventfd_write(worker->stop, 1); /* It fails only if the count is already huge. */
}

bool ebb_mqtt_worker_join(struct ebb_mqtt_worker *worker)
{
    int64_t deadline = ebb_wall_time() + JOIN_PATIENCE_MS;
    struct timespec until = {.tv_sec = deadline / 1000, .tv_nsec = deadline % 1000 * 1000000};
    if (worker->running && pthread_timedjoin_np(worker->thread, NULL, &until) != 0)
        return false;
    if (worker->stop >= 0)
        close(worker->stop);
    return true;
}

bool ebb_mqtt_worker_rest(const struct ebb_mqtt_worker *worker, int64_t duration)
{
    return poll(&(struct pollfd){worker->stop, POLLIN}, 1, (int)duration) <= 0;
}
