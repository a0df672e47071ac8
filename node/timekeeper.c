#include "node/timekeeper.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "core/memory.h"

struct ebb_timekeeper {
    struct ebb_host_clocks host;
    pthread_mutex_t
        lock; /* Held while the host's clocks are read too, to keep readings in order. */
    struct ebb_network_clock *clock;
    int64_t uncorrected; /* A step forward that the store has yet to make. */
};

static int64_t read_real(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int64_t real_monotonic(void *unused)
{
    (void)unused;
    return read_real(CLOCK_BOOTTIME); /* It goes on while the host is suspended. */
}

static int64_t real_system(void *unused)
{
    (void)unused;
    return read_real(CLOCK_REALTIME);
}

const struct ebb_host_clocks ebb_real_clocks = {real_monotonic, real_system};

int64_t ebb_timekeeper_monotonic(const struct ebb_timekeeper *keeper)
{
    return keeper->host.monotonic(keeper->host.context);
}

int64_t ebb_timekeeper_elapsed(const struct ebb_timekeeper *keeper)
{
    return ebb_timekeeper_monotonic(keeper) / 1000;
}

struct readings {
    int64_t monotonic, system;
};

/* A thread that is preempted between the two would take the delay for a change of the system
 * clock, so they are read again until they are close. */
static struct readings read_both(const struct ebb_timekeeper *keeper)
{
    enum { CLOSE = 100, TRIES = 4 };
    struct readings both = {ebb_timekeeper_monotonic(keeper)};
    for (int tries = 0; tries < TRIES; tries++) {
        int64_t before = both.monotonic;
        both.system = keeper->host.system(keeper->host.context);
        both.monotonic = ebb_timekeeper_monotonic(keeper);
        if (both.monotonic - before < CLOSE)
            break;
    }
    return both;
}

struct ebb_timekeeper *ebb_timekeeper_new(struct ebb_host_clocks host,
                                          const struct ebb_clock_setup *setup)
{
    struct ebb_timekeeper *keeper = ebb_alloc(sizeof *keeper);
    *keeper = (struct ebb_timekeeper){host, PTHREAD_MUTEX_INITIALIZER};
    struct readings now = read_both(keeper);
    keeper->clock = ebb_network_clock_new(setup, now.monotonic, now.system);
    return keeper;
}

void ebb_timekeeper_free(struct ebb_timekeeper **keeper)
{
    if (*keeper != NULL)
        ebb_network_clock_free(&(*keeper)->clock);
    free(*keeper);
    *keeper = NULL;
}

int64_t ebb_timekeeper_read(struct ebb_timekeeper *keeper, struct ebb_clock_status *status)
{
    pthread_mutex_lock(&keeper->lock);
    struct readings now = read_both(keeper);
    int64_t time = ebb_network_clock_read(keeper->clock, now.monotonic);
    *status = ebb_network_clock_status(keeper->clock, now.monotonic, now.system);
    pthread_mutex_unlock(&keeper->lock);
    return time;
}

int64_t ebb_timekeeper_now(struct ebb_timekeeper *keeper)
{
    pthread_mutex_lock(&keeper->lock);
    int64_t time = ebb_network_clock_read(keeper->clock, ebb_timekeeper_monotonic(keeper));
    pthread_mutex_unlock(&keeper->lock);
    return time / 1000;
}

void ebb_timekeeper_sample(struct ebb_timekeeper *keeper, const struct ebb_clock_sample *sample)
{
    pthread_mutex_lock(&keeper->lock);
    ebb_network_clock_sample(keeper->clock, sample);
    pthread_mutex_unlock(&keeper->lock);
}

void ebb_timekeeper_recall(struct ebb_timekeeper *keeper, int64_t latest)
{
    pthread_mutex_lock(&keeper->lock);
    ebb_network_clock_recall(keeper->clock, ebb_timekeeper_monotonic(keeper), latest * 1000);
    pthread_mutex_unlock(&keeper->lock);
}

bool ebb_timekeeper_tend(struct ebb_timekeeper *keeper, struct ebb_clock_step *step)
{
    pthread_mutex_lock(&keeper->lock);
    struct readings now = read_both(keeper);
    bool set = ebb_network_clock_tend(keeper->clock, now.monotonic, now.system, step);
    if (set && step->size > 0)
        keeper->uncorrected = step->size;
    pthread_mutex_unlock(&keeper->lock);
    if (set)
        *step = (struct ebb_clock_step){step->since / 1000, step->size / 1000};
    return set;
}

void ebb_timekeeper_corrected(struct ebb_timekeeper *keeper)
{
    pthread_mutex_lock(&keeper->lock);
    keeper->uncorrected = 0;
    pthread_mutex_unlock(&keeper->lock);
}

int64_t ebb_timekeeper_for_ages(struct ebb_timekeeper *keeper)
{
    pthread_mutex_lock(&keeper->lock);
    int64_t time = ebb_network_clock_read(keeper->clock, ebb_timekeeper_monotonic(keeper)) -
                   keeper->uncorrected;
    pthread_mutex_unlock(&keeper->lock);
    return time / 1000;
}
