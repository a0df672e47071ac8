#include "tests/sim/world.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LAST_RESULT_MS = TRIP_MS + ANSWER_MS + 3000, /* After the last reading. */
    SETTLING_MS = 70000,
    SETTLING_CHECK_MS = 2000,
};

static void add_hosts(struct world *world)
{
    const struct plan *plan = world->plan;
    world->hosts = ebb_alloc((size_t)plan->site_count * sizeof *world->hosts);
    for (int i = 0; i < plan->site_count; i++) {
        const struct site *site = &plan->sites[i];
        struct host *host = &world->hosts[i];
        *host = (struct host){world, site, i, .system_offset = MS(site->skew)};
        snprintf(host->address, sizeof host->address, "tcp://%s:8083", site->name);
        world->running = host;
        trace("has the parents %d and %d, %s, and forwards %s%s", site->parents[0],
              site->parents[1], site->listens ? "listens" : "only dials", site->forward,
              site->stamps ? "; it stamps" : "");
        host_install(host);
        schedule(host, 0, false, host_boot, NULL);
    }
}

static enum ebb_status is_settled(struct world *world, struct ebb_error *error)
{
    for (int i = 0; i < world->plan->site_count; i++) {
        if (!world->hosts[i].is_up || !world->hosts[i].clock_was_set)
            return ebb_fail(error, EBB_BUSY, "%s is down, or its clock is not set",
                            world->plan->sites[i].name);
    }
    EBB_TRY(calls_settled(world, error));
    EBB_TRY(pushes_settled(world, error));
    EBB_TRY(ledger_settled(world, error));
    EBB_TRY(results_settled(world, error));
    return hids_settled(world, error);
}

static void settle(struct world *world)
{
    struct ebb_error error;
    while (is_settled(world, &error) != EBB_OK) {
        if (world_ms(world) > world->plan->work_until + SETTLING_MS)
            fail("%s", error.message);
        schedule_run_until(world, world->now + MS(SETTLING_CHECK_MS));
    }
}

static void summarise(const struct world *world)
{
    struct ebb_buffer results = {0};
    results_summarise(world, &results);
    printf("seed %" PRId64 ": %d nodes, %zu faults, %" PRIu64 " steps, %zu events, %s\n",
           world->plan->seed, world->plan->site_count, world_fault_count(world), world->steps_added,
           ledger_count(world), results.bytes);
    fflush(stdout);
    ebb_buffer_free(&results);
}

static void take_down(struct world *world)
{
    world->is_verbose = false;
    for (int i = 0; i < world->plan->site_count; i++) {
        host_crash(&world->hosts[i]);
        host_uninstall(&world->hosts[i]);
    }
    curve_cache_clear();
    calls_free(world);
    hids_free(world);
    results_free(&world->results);
    results_free(&world->expected);
    ledger_free(world);
    wires_free(world);
    free(world->steps);
    free(world->hosts);
}

void world_run(struct world *world)
{
    const struct plan *plan = world->plan;
    world->chance.state = ~(uint64_t)plan->seed;
    chance_rule_libsodium(chance_next(&world->chance));
    trace_follow(world);
    trace("== %s faults", world->has_faults ? "With" : "Without");
    wires_start(world);
    ledger_start(world);
    world->expected = oracle_foretell(plan);
    world->results = results_new(plan);
    add_hosts(world);
    devices_start(world);
    hids_start(world);
    calls_start(world);
    pushes_start(world);
    faults_start(world);

    schedule_run_until(world, MS(plan->work_until + LAST_RESULT_MS));
    settle(world);
    for (int i = 0; i < plan->site_count; i++)
        ledger_check_log(&world->hosts[i]);
    summarise(world);
    take_down(world);
}
