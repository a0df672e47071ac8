/* With no options, this runs the usual set. */
#include "tests/sim/world.h"

struct series {
    int64_t seed, seeds;
    int64_t nodes; /* With 0, each seed has a small number of its own. */
    int64_t duration;
    bool is_faultless, has_pushes;
};

static const struct series usual_set[] = {
    {1, 1, 0, 30000, true}, /* Here every result must be the oracle's. */
    {1, 6, 0, 30000},
    {17, 1, 0, 40000},  /* A clock that is behind calls an answer `future`. */
    {123, 1, 0, 30000}, /* A retry meets a clock a day ahead; a run ends with its clock unset. */
    {278, 1, 0, 30000}, /* A node admits children before its clock is set. */
    {319, 1, 0, 30000}, /* The deaf time outlives the step of a clock that was behind. */
    {320, 1, 0, 30000}, /* Horizons that are a day ahead remain from an earlier start. */
    {410, 1, 0, 30000}, /* A wiped gateway's events overtake its card. */
    {617, 1, 0, 30000}, /* A fallback falls back on its guest's parent. */
    {7, 4, 0, 30000, .has_pushes = true},
    {1, 1, 200, 12000},
};

static void run_series(const struct series *series, bool is_verbose)
{
    for (int64_t seed = series->seed; seed < series->seed + series->seeds; seed++) {
        int64_t nodes = series->nodes != 0 ? series->nodes : 3 + seed % 10;
        struct plan *plan = plan_new(seed, (int)nodes, series->duration);
        world_run(&(struct world){plan, !series->is_faultless, is_verbose, series->has_pushes});
        plan_free(&plan);
    }
}

static enum ebb_status read_series(const struct ebb_args *args, struct series *series,
                                   struct ebb_error *error)
{
    *series = (struct series){-1,
                              -1,
                              0,
                              0,
                              ebb_args_value(args, "faultless") != NULL,
                              ebb_args_value(args, "pushes") != NULL};
    EBB_TRY(ebb_args_number(args, "seed", &series->seed, error));
    EBB_TRY(ebb_args_number(args, "seeds", &series->seeds, error));
    EBB_TRY(ebb_args_number(args, "nodes", &series->nodes, error));
    EBB_TRY(ebb_args_duration(args, "duration", &series->duration, error));
    if (series->nodes == 1 || series->nodes > MOST_NODES)
        return ebb_fail(error, EBB_INVALID, "--nodes must be from 2 to %d", MOST_NODES);
    if (series->duration != 0 && (series->duration < 1000 || series->duration > DAY))
        return ebb_fail(error, EBB_INVALID, "--duration must be from 1s to 1d");
    return EBB_OK;
}

static int run(const struct ebb_args *args)
{
    struct series series;
    struct ebb_error error;
    bool is_verbose = ebb_args_value(args, "verbose") != NULL;
    if (read_series(args, &series, &error) != EBB_OK)
        return ebb_cli_misuse(args, "%s", error.message);
    bool is_usual = series.seed < 0 && series.seeds < 0 && series.nodes == 0 &&
                    series.duration == 0 && !series.is_faultless && !series.has_pushes;
    series.seed = series.seed < 0 ? 1 : series.seed;
    series.seeds = series.seeds < 0 ? 1 : series.seeds;
    series.duration = series.duration == 0 ? usual_set[0].duration : series.duration;
    for (size_t i = 0; i < (is_usual ? EBB_COUNT(usual_set) : 1); i++)
        run_series(is_usual ? &usual_set[i] : &series, is_verbose);
    return EBB_EXIT_OK;
}

int main(int argc, char **argv)
{
    static const struct ebb_option options[] = {
        {"seed", "N", "The first seed (1)"},
        {"seeds", "N", "How many to run (1)"},
        {"nodes", "N", "The size of the network (3 to 12, by the seed)"},
        {"duration", "D", "For how much virtual time faults occur (30s)"},
        {"faultless", NULL, "Leaves the faults out"},
        {"pushes", NULL, "Also pushes rules from the root to the gateways"},
        {"verbose", NULL, "Tells of each fault, result and report"},
        {NULL},
    };
    static const struct ebb_command command = {
        .name = "sim",
        .operands = "",
        .summary = "Runs a network on a virtual clock, and checks it at each step",
        .options = {options},
        .run = run};
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD); /* These two only save time. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    return ebb_cli_main(&command, argc, argv);
}
