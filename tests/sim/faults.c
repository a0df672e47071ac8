/* Carries out the plan's faults. */
#include <inttypes.h>

#include "tests/sim/world.h"

static const char *const names[FAULT_KINDS] = {
    "sever", "swallow",    "swallow one way", "stall",       "slow", "lossy",
    "crash", "step clock", "boot in 1970",    "wrong clock", "wipe"};

static bool lies_between(const struct fault *fault, int from, int to)
{
    return fault->sides[from] + fault->sides[to] == 3;
}

static void suffer(struct world *world, const struct fault *fault, int from,
                   struct passage *passage)
{
    struct chance *chance = &world->chance;
    if (fault->kind == SEVER || (fault->kind == LOSSY && chance_percent(chance, 2)))
        passage->fate = BREAKS;
    else if (fault->kind == SWALLOW || (fault->kind == LOSSY && chance_percent(chance, 8)) ||
             (fault->kind == SWALLOW_ONE_WAY && fault->sides[from] == 1))
        passage->fate = VANISHES;
    else if (fault->kind == STALL && passage->arrival < MS(fault->until))
        passage->arrival += MS(fault->until) - world->now;
    else if (fault->kind == SLOW || (fault->kind == LOSSY && chance_percent(chance, 15)))
        passage->arrival += chance_between(chance, 0, MS(fault->amount));
}

struct passage faults_on_the_way(const struct host *from, const struct host *to)
{
    struct world *world = from->world;
    int64_t latency = from->site->latency + to->site->latency;
    struct passage passage = {PASSES,
                              world->now + chance_between(&world->chance, latency / 2, latency)};
    for (size_t i = 0; i < world_fault_count(world); i++) {
        const struct fault *fault = &world->plan->faults[i];
        if (world->now >= MS(fault->from) && world->now < MS(fault->until) &&
            lies_between(fault, from->index, to->index))
            suffer(world, fault, from->index, &passage);
    }
    return passage;
}

static void note_cuts(struct world *world, const struct fault *fault)
{
    for (int i = 0; i < world->plan->site_count; i++) {
        for (int rank = 0; rank < EBB_PARENT_RANKS; rank++) {
            int parent = world->plan->sites[i].parents[rank];
            if (parent == NOBODY || !lies_between(fault, i, parent))
                continue;
            world->hosts[i].was_cut = true;
            trace("  between %s and %s", world->plan->sites[i].name,
                  world->plan->sites[parent].name);
        }
    }
}

static void wipe(struct host *host)
{
    host_crash(host);
    ledger_note_wipe(host);
    hids_note_wipe(host);
    host_uninstall(host);
    host_install(host);
}

static void begin(struct host *host, void *argument)
{
    const struct fault *fault = argument;
    struct world *world = host->world;
    trace("FAULT %s (%" PRId64 ") until %.3f", names[fault->kind], fault->amount,
          (double)fault->until / 1000);
    if (fault->kind < CRASH) {
        note_cuts(world, fault);
    } else if (fault->kind == STEP_CLOCK) {
        host->system_step += MS(fault->amount);
    } else {
        host->outages++;
        host->is_doomed = host->is_up && fault->kind == CRASH && chance_percent(&world->chance, 50);
        if (host->is_doomed)
            return;
        host->is_dark = chance_percent(&world->chance, 50);
        (fault->kind == WIPE ? wipe : host_crash)(host);
    }
}

void faults_note_commit(struct host *host)
{
    if (host->is_doomed)
        host_crash(host);
}

static void end(struct host *host, void *argument)
{
    const struct fault *fault = argument;
    if (fault->kind == STEP_CLOCK) {
        host->system_step -= MS(fault->amount);
        return;
    }
    host_crash(host); /* If it was doomed, and has stored nothing since. */
    if (fault->kind == BOOT_IN_1970)
        host->system_offset = -MS(EPOCH + fault->until - 60000);
    if (fault->kind == BOOT_WRONG_CLOCK)
        host->system_offset = MS(fault->amount);
    host->outages--;
    host_boot(host, NULL);
}

void faults_start(struct world *world)
{
    for (size_t i = 0; i < world_fault_count(world); i++) {
        struct fault *fault = &world->plan->faults[i];
        schedule(&world->hosts[fault->site], MS(fault->from), false, begin, fault);
        if (fault->kind >= CRASH)
            schedule(&world->hosts[fault->site], MS(fault->until), false, end, fault);
    }
}
