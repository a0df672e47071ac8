/* A partition behind a stream that loses, repeats and reorders, on workers that crash. */
#include "fusion/cluster/partition.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "tests/unit/fusion/rig.h"

#define RULES                                                                                      \
    "rule quiet channel c per source when not r: \"t\" for 300ms then emit \"q\" (n = r.n) end\n"  \
    "rule sums channel c per source when w: \"t\" every 250ms then emit \"s\" (n = sum(w.n)) end"

enum { FEEDERS = 2, PARCELS = 120, EVENTS_IN_EACH = 2, STEP_MS = 100, START = 1000000, PLAN = 7 };

struct world {
    uint64_t chance;
    struct ebb_buffer plan, checkpoint;
    struct ebb_milestone stored;
    struct ebb_partition *partition;
    struct ebb_buffer results[4 * PARCELS * EVENTS_IN_EACH]; /* By number. */
    int64_t result_count;
};

static unsigned below(struct world *world, unsigned bound)
{
    world->chance = world->chance * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(world->chance >> 33) % bound;
}

static void take_result(void *context, int64_t number, const struct ebb_event *event)
{
    struct world *world = context;
    assert_in_range(number, 1, world->result_count + 1);
    world->result_count = number;
    struct ebb_buffer *line = &world->results[number - 1];
    ebb_buffer_truncate(line, 0);
    ebb_buffer_printf(line, "%.*s %.*s %" PRId64 " %.*s %u", EBB_QUOTE(event->topic),
                      EBB_QUOTE(event->source), event->end, EBB_QUOTE(event->parts[0].value),
                      event->flags);
}

/* What was emitted beyond the stored milestone is lost with the worker. */
static void claim(struct world *world, bool is_new)
{
    struct ebb_error error;
    ebb_partition_free(&world->partition);
    world->result_count = world->stored.results;
    world->partition =
        ebb_partition_new(&(struct ebb_partition_setup){{EBB_SHARE_PARTITION, 1, 0},
                                                        &world->stored,
                                                        is_new,
                                                        ebb_buffer_text(&world->checkpoint),
                                                        take_result,
                                                        world});
    if (ebb_partition_phase(world->partition) == EBB_PARTITION_LOADING)
        assert_ok(ebb_partition_load(world->partition, ebb_buffer_text(&world->plan), &error),
                  error);
}

static void report(struct world *world, bool saves)
{
    struct ebb_buffer bytes = {0};
    if (ebb_partition_phase(world->partition) != EBB_PARTITION_RUNNING)
        return;
    ebb_put_milestone(&bytes, ebb_partition_milestone(world->partition));
    ebb_get_milestone(&(struct ebb_reader){ebb_buffer_text(&bytes)}, &world->stored);
    ebb_buffer_free(&bytes);
    if (saves) {
        ebb_buffer_truncate(&world->checkpoint, 0);
        ebb_partition_save(world->partition, &world->checkpoint);
    }
}

static struct ebb_foothold foothold_of(unsigned feeder, int64_t parcels)
{
    int64_t clock = START + parcels * STEP_MS;
    return (struct ebb_foothold){
        {{(char)('a' + feeder)}, 1},           feeder == 0, parcels * EVENTS_IN_EACH, clock, clock,
        {1, {{{(char)('a' + feeder)}, clock}}}};
}

static void show(struct world *world, unsigned feeder, int64_t index)
{
    struct ebb_foothold end = foothold_of(feeder, index + 1);
    struct ebb_buffer events = {0};
    int64_t taken = 0;
    for (int64_t at = end.position - EVENTS_IN_EACH + 1; at <= end.position; at++) {
        char source = (char)('0' + (at * at + feeder) % 7), digit = (char)('0' + at % 10);
        int64_t time = end.clock - STEP_MS + 10 * (at % EVENTS_IN_EACH) + feeder;
        struct ebb_part part = {EBB_TEXT("n"), {&digit, 1}, EBB_NUMBER};
        struct ebb_event event = {EBB_TEXT("e"), EBB_TEXT("t"),  {&source, 1},   .time = time,
                                  .end = time,   .stored = time, .parts = &part, .part_count = 1};
        ebb_put_carried_event(&events, at, &event);
    }
    struct ebb_parcel parcel = {end.feeder,
                                end.is_centre,
                                0,
                                PLAN,
                                EBB_NO_TIME,
                                end.position - EVENTS_IN_EACH,
                                end.position,
                                end.clock,
                                end.horizons,
                                ebb_buffer_text(&events)};
    ebb_partition_take(world->partition, &parcel, &taken);
    ebb_buffer_free(&events);
}

static int64_t parcels_taken(struct world *world, unsigned feeder)
{
    return ebb_partition_milestone(world->partition)->footholds[feeder].position / EVENTS_IN_EACH;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(((const struct ebb_buffer *)a)->bytes, ((const struct ebb_buffer *)b)->bytes);
}

static void free_world(struct world *world)
{
    ebb_partition_free(&world->partition);
    ebb_milestone_free(&world->stored);
    ebb_buffer_free(&world->plan);
    ebb_buffer_free(&world->checkpoint);
    free(world);
}

/* Appends the sorted results. Seed 0 meets no fault. */
static void run(uint64_t seed, struct ebb_buffer *out)
{
    struct world *world = ebb_alloc(sizeof *world);
    struct rig *rig = rig_new(RULES);
    ebb_engine_save_plan(rig->engine, &world->plan);
    rig_free(rig);
    world->chance = seed;
    world->stored = (struct ebb_milestone){.plan = PLAN, .clock = START};
    for (unsigned feeder = 0; feeder < FEEDERS; feeder++)
        *ebb_milestone_add(&world->stored) = foothold_of(feeder, 0);
    claim(world, true);
    report(world, true);
    while (parcels_taken(world, 0) + parcels_taken(world, 1) < FEEDERS * PARCELS) {
        unsigned feeder = below(world, FEEDERS), fate = seed == 0 ? UINT32_MAX : below(world, 24);
        int64_t index = parcels_taken(world, feeder) + (fate < 8 ? (int64_t)fate - 4 : 0);
        if (index >= 0 && index < PARCELS)
            show(world, feeder, index);
        if (fate >= 8 && fate < 14)
            report(world, fate == 8);
        if (fate == 14)
            claim(world, false);
    }
    qsort(world->results, (size_t)world->result_count, sizeof *world->results, compare_lines);
    for (size_t i = 0; i < EBB_COUNT(world->results); i++) {
        if (i < (size_t)world->result_count)
            ebb_buffer_printf(out, "%s\n", world->results[i].bytes);
        ebb_buffer_free(&world->results[i]);
    }
    assert_true(world->result_count > PARCELS);
    free_world(world);
}

static void test_no_fault_of_the_stream_or_the_worker_changes_the_results(void **state)
{
    (void)state;
    struct ebb_buffer wanted = {0}, found = {0};
    run(0, &wanted);
    for (uint64_t seed = 1; seed <= 60; seed++) {
        ebb_buffer_truncate(&found, 0);
        run(seed, &found);
        assert_string_equal(found.bytes, wanted.bytes);
    }
    ebb_buffer_free(&wanted);
    ebb_buffer_free(&found);
}

static void test_only_rules_that_a_log_can_feed_by_key_are_spread(void **state)
{
    (void)state;
    struct rig *rig = rig_new("");
    struct ebb_statement_summary summary;
    rig->settings.share = (struct ebb_share){EBB_SHARE_CENTRE, 4};
    rig_load(rig, "rule yes channel c per k when \"a\" then emit \"b\" end\n"
                  "rule no_key channel c when \"a\" then emit \"c\" end\n"
                  "rule no_channel per k when \"a\" then emit \"d\" end\n"
                  "rule yes_after_the_centre channel c per k when \"c\" then emit \"e\" end\n"
                  "rule no_between when \"b\" then emit \"f\" end\n"
                  "rule no_after_a_spread_one channel c per k when \"f\" then emit \"g\" end\n"
                  "dedupe \"h\" by k within 1s end\n"
                  "rule no_after_a_dedupe channel c per k when \"h\" then emit \"i\" end\n"
                  "rule no_reports channel c per k when \"$rule/+/late\" then emit \"j\" end");
    for (size_t i = 0; ebb_engine_statement(rig->engine, i, &summary); i++)
        assert_int_equal(summary.is_spread, ebb_text_starts_with(summary.name, "yes"));
    rig_restart(rig);
    rig_send(rig, "a", 1000, "\"k\":1");
    assert_null(strstr(rig->json.bytes, "\"yes"));
    assert_non_null(strstr(rig->json.bytes, "\"no_channel"));
    rig_free(rig);
}

UNIT_TEST(test_feeders_past_the_limit_are_not_heard)
{
    struct world *world = ebb_alloc(sizeof *world);
    struct rig *rig = rig_new(RULES);
    ebb_engine_save_plan(rig->engine, &world->plan);
    rig_free(rig);
    world->stored = (struct ebb_milestone){.plan = PLAN, .clock = START};
    claim(world, true);
    for (size_t feeders = 1; feeders < 10 * EBB_MAX_FEEDERS; feeders++) {
        struct ebb_parcel parcel = {{.epoch = 1}, .plan = PLAN, .since = EBB_NO_TIME};
        snprintf(parcel.feeder.name, sizeof parcel.feeder.name, "f%zu", feeders);
        assert_true(ebb_partition_take(world->partition, &parcel, &(int64_t){0}));
        assert_int_equal(ebb_partition_milestone(world->partition)->count,
                         feeders < 256 ? feeders : 256);
    }
    report(world, true);
    claim(world, false);
    assert_int_equal(ebb_partition_phase(world->partition), EBB_PARTITION_RUNNING);
    assert_int_equal(ebb_partition_milestone(world->partition)->count, 256);
    free_world(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_fault_of_the_stream_or_the_worker_changes_the_results),
        cmocka_unit_test(test_only_rules_that_a_log_can_feed_by_key_are_spread),
        cmocka_unit_test(test_feeders_past_the_limit_are_not_heard),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
