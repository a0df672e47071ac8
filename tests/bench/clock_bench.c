/* Runs a chain of network clocks once for each of some seeds, and prints a line of JSON for each.
 * Times are microseconds. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/clock_chain.h"

enum {
    HOPS = 1,
    LEAST_DELAY,
    JITTER,
    SHAPE,
    DRIFT_PPM,
    SWING_PPM,
    SETTLING,
    DURATION,
    FIRST_SEED,
    SEEDS,
    WORDS,
};

static void print_result(struct chain_result result)
{
    printf("{\"worst_error\":%" PRId64 ",\"error_99\":%" PRId64 ",\"median_bound\":%" PRId64
           ",\"worst_early_error\":%" PRId64 ",\"readings\":%" PRId64 ",\"wrong_bounds\":%" PRId64
           ",\"backward_steps\":%" PRId64 ",\"naive_error_99\":%" PRId64 "}\n",
           result.worst_error, result.error_99, result.median_bound, result.worst_early_error,
           result.readings, result.wrong_bounds, result.backward_steps, result.naive_error_99);
}

int main(int argc, char **argv)
{
    int64_t given[WORDS] = {0};
    for (int i = 1; argc == WORDS && i < WORDS; i++)
        given[i] = strtoll(argv[i], NULL, 10);
    if (given[HOPS] < 1 || given[HOPS] > CHAIN_MOST_HOPS || given[LEAST_DELAY] < 1 ||
        given[SHAPE] < 0 || given[SHAPE] >= JITTER_SHAPES) {
        fputs("usage: clock_bench HOPS LEAST_DELAY JITTER SHAPE DRIFT_PPM SWING_PPM SETTLING "
              "DURATION FIRST_SEED SEEDS\n",
              stderr);
        return 2;
    }
    struct chain_setup setup = {.hops = (int)given[HOPS],
                                .least_delay = given[LEAST_DELAY],
                                .jitter = given[JITTER],
                                .shape = (enum jitter_shape)given[SHAPE],
                                .most_drift = (double)given[DRIFT_PPM] / 1e6,
                                .swing = (double)given[SWING_PPM] / 1e6,
                                .settling = given[SETTLING],
                                .duration = given[DURATION],
                                .seed = (unsigned)given[FIRST_SEED]};
    for (int64_t i = 0; i < given[SEEDS]; i++, setup.seed++)
        print_result(chain_run(&setup));
    return 0;
}
