#include "tests/bench/clock_chain.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "netmgr/overlay/network_clock.h"

#define SECOND INT64_C(1000000)
#define EPOCH (INT64_C(1780000000) * SECOND)
#define PING_SPACING (SECOND / 2)
#define READING_SPACING (SECOND / 10)
#define SWING_PERIOD (1200.0 * SECOND)
#define LONGEST_DELAY (2 * SECOND) /* A round trip of much more ends a real link. */

enum { MOST_IN_FLIGHT = 16 };

struct exchange {
    int64_t arrives, returns;
    struct ebb_clock_sample sample;
    bool parent_is_set;
    int64_t naive_parent_time;
};

struct host {
    struct ebb_network_clock *clock;
    int64_t booted, system_offset;
    double drift, swing_phase;
    int64_t naive_offset;
    int64_t next_ping;
    struct exchange exchanges[MOST_IN_FLIGHT];
    int64_t sent, arrived, returned; /* Counts of those. */
};

struct chain {
    const struct chain_setup *setup;
    unsigned short chance[3];
    int64_t now; /* True time. */
    struct host hosts[CHAIN_MOST_HOPS + 1];
};

static double between(struct chain *chain, double least, double most)
{
    return least + erand48(chain->chance) * (most - least);
}

static int64_t draw_delay(struct chain *chain, bool upwards)
{
    const struct chain_setup *setup = chain->setup;
    double share = between(chain, 0, 1);
    if (setup->shape == JITTER_HEAVY_TAILED) /* Box and Muller's normal deviate. */
        share = exp(sqrt(-2 * log(1 - share)) * cos(between(chain, 0, 2 * M_PI))) / 2;
    else if (setup->shape == JITTER_UPWARDS && !upwards)
        share = 0;
    return setup->least_delay + llround(fmin(share * (double)setup->jitter, LONGEST_DELAY));
}

static int64_t monotonic(const struct chain *chain, const struct host *host)
{
    double now = (double)chain->now, radian = SWING_PERIOD / (2 * M_PI);
    double swung = chain->setup->swing * radian * sin(now / radian + host->swing_phase);
    return chain->now - host->booted + llround(now * host->drift + swung);
}

static struct ebb_clock_status status_of(const struct chain *chain, const struct host *host)
{
    int64_t now = monotonic(chain, host);
    return ebb_network_clock_status(host->clock, now, now + host->system_offset);
}

static int64_t time_of(const struct chain *chain, const struct host *host)
{
    return ebb_network_clock_read(host->clock, monotonic(chain, host));
}

static void boot(struct chain *chain, struct host *host, bool has_parent)
{
    double most_drift = chain->setup->most_drift;
    host->booted = -llround(between(chain, SECOND, 1000 * SECOND));
    host->drift = between(chain, -most_drift, most_drift);
    host->swing_phase = between(chain, 0, 2 * M_PI);
    host->system_offset = EPOCH + llround(between(chain, -3600 * SECOND, 3600 * SECOND));
    host->naive_offset = host->system_offset;
    host->next_ping = llround(between(chain, 0, SECOND));
    int64_t now = monotonic(chain, host);
    host->clock = ebb_network_clock_new(&(struct ebb_clock_setup){has_parent, 300 * SECOND}, now,
                                        now + host->system_offset);
}

static struct exchange *exchange_at(struct host *host, int64_t number)
{
    return &host->exchanges[(number + MOST_IN_FLIGHT) % MOST_IN_FLIGHT];
}

static int64_t later(int64_t one, int64_t other)
{
    return one > other ? one : other;
}

/* A link is TCP, so nothing overtakes. */
static void ask(struct chain *chain, struct host *host)
{
    const struct exchange *before = exchange_at(host, host->sent - 1);
    struct exchange *exchange = exchange_at(host, host->sent++);
    exchange->sample.asked = monotonic(chain, host);
    exchange->arrives = later(chain->now + draw_delay(chain, true), before->arrives);
    exchange->returns = later(exchange->arrives + draw_delay(chain, false), before->returns);
    host->next_ping += PING_SPACING;
}

static void reply(struct chain *chain, const struct host *parent, struct exchange *exchange)
{
    struct ebb_clock_status status = status_of(chain, parent);
    exchange->sample.received = exchange->sample.replied = time_of(chain, parent);
    exchange->sample.bound = status.bound;
    exchange->parent_is_set = status.state == EBB_CLOCK_SET;
    exchange->naive_parent_time = monotonic(chain, parent) + parent->naive_offset;
}

static void take_reply(struct chain *chain, struct host *host, struct exchange *exchange)
{
    struct ebb_clock_step step;
    int64_t now = exchange->sample.answered = monotonic(chain, host);
    if (!exchange->parent_is_set)
        return;
    ebb_network_clock_sample(host->clock, &exchange->sample);
    ebb_network_clock_tend(host->clock, now, now + host->system_offset, &step);
    host->naive_offset = exchange->naive_parent_time - (exchange->sample.asked + now) / 2;
}

static int64_t next_arrival(struct host *host)
{
    return host->arrived < host->sent ? exchange_at(host, host->arrived)->arrives : INT64_MAX;
}

static int64_t next_return(struct host *host)
{
    return host->returned < host->arrived ? exchange_at(host, host->returned)->returns : INT64_MAX;
}

static void run_until(struct chain *chain, int64_t end)
{
    struct host *first = &chain->hosts[1], *last = &chain->hosts[chain->setup->hops];
    while (chain->now < end) {
        chain->now = end;
        for (struct host *host = first; host <= last; host++) {
            const int64_t due[] = {host->next_ping, next_arrival(host), next_return(host)};
            for (size_t i = 0; i < EBB_COUNT(due); i++)
                chain->now = due[i] < chain->now ? due[i] : chain->now;
        }
        for (struct host *host = first; host <= last; host++) {
            if (host->next_ping == chain->now)
                ask(chain, host);
            while (next_arrival(host) == chain->now)
                reply(chain, host - 1, exchange_at(host, host->arrived++));
            while (next_return(host) == chain->now)
                take_reply(chain, host, exchange_at(host, host->returned++));
        }
    }
}

struct series {
    int64_t *values;
    size_t count, capacity;
};

static void record(struct series *series, int64_t value)
{
    series->values = ebb_grow(series->values, &series->capacity, series->count + 1, sizeof value);
    series->values[series->count++] = value;
}

static int ascending(const void *one, const void *other)
{
    int64_t a = *(const int64_t *)one, b = *(const int64_t *)other;
    return (a > b) - (a < b);
}

/* Frees the series. An empty one gives a value that meets no target. */
static int64_t into_percentile(struct series *series, size_t percent)
{
    if (series->values == NULL)
        return INT64_MAX;
    qsort(series->values, series->count, sizeof *series->values, ascending);
    int64_t value = series->values[(series->count - 1) * percent / 100];
    free(series->values);
    return value;
}

struct chain_result chain_run(const struct chain_setup *setup)
{
    unsigned mixed = setup->seed * 2654435761U; /* erand48 starts alike from seeds that are. */
    struct chain chain = {setup, {0x330e, (unsigned short)mixed, (unsigned short)(mixed >> 16)}};
    struct host *root = &chain.hosts[0], *last = &chain.hosts[setup->hops];
    struct chain_result result = {0};
    struct series errors = {0}, bounds = {0}, naive_errors = {0};
    for (struct host *host = root; host <= last; host++)
        boot(&chain, host, host != root);
    for (int64_t previous = INT64_MIN; chain.now < setup->settling + setup->duration;) {
        run_until(&chain, chain.now + READING_SPACING);
        struct ebb_clock_status status = status_of(&chain, last);
        int64_t time = time_of(&chain, last), truth = time_of(&chain, root);
        int64_t error = llabs(time - truth);
        if (chain.now >= setup->settling) {
            result.worst_error = later(result.worst_error, error);
            record(&errors, error);
            record(&bounds, status.bound);
            record(&naive_errors, llabs(monotonic(&chain, last) + last->naive_offset - truth));
        }
        if (status.state != EBB_CLOCK_SET)
            continue;
        if (chain.now < setup->settling)
            result.worst_early_error = later(result.worst_early_error, error);
        result.readings++;
        result.wrong_bounds += error > status.bound;
        result.backward_steps += time < previous;
        previous = time;
    }
    result.error_99 = into_percentile(&errors, 99);
    result.median_bound = into_percentile(&bounds, 50);
    result.naive_error_99 = into_percentile(&naive_errors, 99);
    for (struct host *host = root; host <= last; host++)
        ebb_network_clock_free(&host->clock);
    return result;
}
