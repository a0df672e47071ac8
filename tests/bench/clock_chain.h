/* A chain of network clocks on virtual time. Each compares itself with the one above twice a
 * second, as nodes do, on a host whose oscillator is off by a seeded amount. Times are
 * microseconds. The benchmark and the unit test share it. */
#ifndef EBB_TESTS_BENCH_CLOCK_CHAIN_H
#define EBB_TESTS_BENCH_CLOCK_CHAIN_H

#include <stdint.h>

enum { CHAIN_MOST_HOPS = 2 };

enum jitter_shape {
    JITTER_UNIFORM,      /* From 0 to `jitter`, each way. */
    JITTER_HEAVY_TAILED, /* Log-normal, each way: the median is half of `jitter`, 1% pass 5 times
                            it. */
    JITTER_UPWARDS,      /* Uniform towards the parent and none back, as on a busy uplink. */
    JITTER_SHAPES,
};

struct chain_setup {
    int hops;
    int64_t least_delay; /* Of one hop, one way. */
    int64_t jitter;
    enum jitter_shape shape;
    double most_drift; /* Of each host, the root's too, either way. */
    double swing;      /* A further drift that comes and goes in 20 minutes, as with heat. */
    int64_t settling, duration;
    unsigned seed;
};

/* The last clock is compared with the root's ten times a second. */
struct chain_result {
    int64_t worst_error, error_99; /* After the settling time; the second is a percentile. */
    int64_t median_bound;          /* Likewise. */
    int64_t worst_early_error;     /* Before it, from when the clock was set. */
    int64_t readings, wrong_bounds, backward_steps; /* All the time that it was set. */

    /* The yardstick: a clock that believes its latest exchange alone. */
    int64_t naive_error_99;
};

struct chain_result chain_run(const struct chain_setup *setup);

#endif
