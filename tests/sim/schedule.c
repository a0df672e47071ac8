/* The steps to come, as a binary heap. Those of one instant run in the order they were added. */
#include "tests/sim/world.h"

enum { ANY_PROCESS = -1 };

struct step {
    int64_t at;
    uint64_t order;
    struct host *host;
    int process;
    step_fn *run;
    void *argument;
};

static bool is_before(const struct step *a, const struct step *b)
{
    return a->at != b->at ? a->at < b->at : a->order < b->order;
}

void schedule(struct host *host, int64_t at, bool for_process, step_fn *run, void *argument)
{
    struct world *world = host->world;
    struct step step = {.at = at > world->now ? at : world->now,
                        .order = world->steps_added++,
                        .host = host,
                        .process = for_process ? host->starts : ANY_PROCESS,
                        .run = run,
                        .argument = argument};
    size_t hole = world->step_count++;
    world->steps = ebb_grow(world->steps, &world->step_capacity, hole + 1, sizeof step);
    for (; hole > 0 && is_before(&step, &world->steps[(hole - 1) / 2]); hole = (hole - 1) / 2)
        world->steps[hole] = world->steps[(hole - 1) / 2];
    world->steps[hole] = step;
}

static struct step take_first(struct world *world)
{
    struct step *steps = world->steps;
    struct step first = steps[0], last = steps[--world->step_count];
    size_t hole = 0;
    for (size_t child = 1; child < world->step_count; hole = child, child = 2 * hole + 1) {
        if (child + 1 < world->step_count && is_before(&steps[child + 1], &steps[child]))
            child++;
        if (!is_before(&steps[child], &last))
            break;
        steps[hole] = steps[child];
    }
    steps[hole] = last;
    return first;
}

void schedule_run_until(struct world *world, int64_t until)
{
    while (world->step_count > 0 && world->steps[0].at <= until) {
        struct step step = take_first(world);
        world->now = step.at;
        world->running = step.host;
        if (step.process == ANY_PROCESS || (step.host->is_up && step.process == step.host->starts))
            step.run(step.host, step.argument);
    }
    world->now = until;
    world->running = NULL;
}
