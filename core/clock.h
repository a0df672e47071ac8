/* The host's clocks, in milliseconds. Logic takes time as an argument and never calls these. */
#ifndef EBB_CORE_CLOCK_H
#define EBB_CORE_CLOCK_H

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

static inline int64_t ebb_read_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline int64_t ebb_wall_time(void)
{
    return ebb_read_clock(CLOCK_REALTIME);
}

static inline int64_t ebb_monotonic_time(void)
{
    return ebb_read_clock(CLOCK_MONOTONIC);
}

static inline struct timeval ebb_timeval(int64_t ms)
{
    return (struct timeval){.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000};
}

#endif
