/* The hosts' clocks, and what a network clock promises. The root's system clock is the true time,
 * but for steps that it is too patient to follow. */
#include <inttypes.h>
#include <stdlib.h>

#include "tests/sim/world.h"

enum { LEAST_STEP_MS = 900 };

static int64_t oscillator(const struct host *host)
{
    return host->world->now + host->world->now * host->site->drift / 1000000;
}

static int64_t read_monotonic(void *context)
{
    const struct host *host = context;
    return oscillator(host) + host->monotonic_offset;
}

static int64_t read_system(void *context)
{
    const struct host *host = context;
    bool is_root_starting = host->index == ROOT && !host->clock_was_set;
    return MS(EPOCH) + oscillator(host) + host->system_offset +
           (is_root_starting ? 0 : host->system_step);
}

struct ebb_host_clocks clocks_of(struct host *host)
{
    return (struct ebb_host_clocks){read_monotonic, read_system, host};
}

void clocks_check(struct host *host)
{
    struct ebb_clock_status status;
    int64_t time = ebb_timekeeper_read(host->timekeeper, &status);
    int64_t ahead = time - MS(EPOCH) - host->world->now;
    if (status.state != EBB_CLOCK_SET) {
        if (host->clock_was_set)
            fail("has a clock that was set and no longer is");
        host->started_ahead = ahead;
        return;
    }
    if (host->clock_was_set && time < host->last_time)
        fail("has a clock that ran back by %" PRId64 " us", host->last_time - time);
    if (llabs(ahead) > status.bound)
        fail("has a clock that is %" PRId64 " us ahead, but says it is right within %" PRId64 " us",
             ahead, status.bound);
    if (!host->clock_was_set && llabs(ahead - host->started_ahead) > MS(LEAST_STEP_MS))
        host->rebuilt_at = world_ms(host->world);
    host->clock_was_set = true;
    host->last_time = time;
}

bool clocks_is_ahead(const struct host *host)
{
    return !host->clock_was_set && host->started_ahead > MS(LEAST_STEP_MS);
}
