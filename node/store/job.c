#include "node/store/job.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "core/clock.h"
#include "core/memory.h"

struct ebb_queue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct ebb_job *first;
    struct ebb_job *last;
    size_t bytes;
    bool closed;
    int event_fd;
};

static size_t weight(const struct ebb_job *job)
{
    return job->bytes + sizeof *job;
}

struct ebb_queue *ebb_queue_new(void)
{
    struct ebb_queue *queue = ebb_alloc(sizeof *queue);
    *queue = (struct ebb_queue){
        .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .event_fd = -1};
    return queue;
}

void ebb_queue_free(struct ebb_queue **queue)
{
    free(*queue);
    *queue = NULL;
}

void ebb_queue_put(struct ebb_queue *queue, struct ebb_job *jobs)
{
    if (jobs == NULL)
        return;
    pthread_mutex_lock(&queue->lock);
    bool was_empty = queue->first == NULL;
    *(was_empty ? &queue->first : &queue->last->next) = jobs;
    for (; jobs != NULL; jobs = jobs->next) {
        queue->bytes += weight(jobs);
        queue->last = jobs;
    }
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->changed);
    if (was_empty && queue->event_fd >= 0)
        eventfd_write(queue->event_fd, 1); /* It fails only if the count is already huge. */
}

struct ebb_job *ebb_queue_take(struct ebb_queue *queue, size_t most_bytes, int64_t wait)
{
    int64_t deadline = ebb_monotonic_time() + wait + 1; /* The clock's reading is rounded down. */
    struct timespec until = {.tv_sec = deadline / 1000, .tv_nsec = deadline % 1000 * 1000000};
    pthread_mutex_lock(&queue->lock);
    while (queue->first == NULL && !queue->closed && wait > 0 &&
           pthread_cond_clockwait(&queue->changed, &queue->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    struct ebb_job *taken = queue->first, *last = taken;
    if (taken != NULL) {
        size_t bytes = weight(taken);
        for (; last->next != NULL && bytes + weight(last->next) <= most_bytes; last = last->next)
            bytes += weight(last->next);
        queue->first = last->next;
        queue->bytes -= bytes;
        last->next = NULL;
    }
    pthread_mutex_unlock(&queue->lock);
    return taken;
}

size_t ebb_queue_bytes(struct ebb_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    size_t bytes = queue->bytes;
    pthread_mutex_unlock(&queue->lock);
    return bytes;
}

void ebb_queue_close(struct ebb_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->changed);
}

bool ebb_queue_is_finished(struct ebb_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool finished = queue->closed && queue->first == NULL;
    pthread_mutex_unlock(&queue->lock);
    return finished;
}

void ebb_queue_signal_to(struct ebb_queue *queue, int event_fd)
{
    queue->event_fd = event_fd;
}
