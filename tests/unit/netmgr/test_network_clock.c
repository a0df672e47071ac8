#include "tests/unit/unit.h"

#include <stdlib.h>

#include "netmgr/overlay/network_clock.h"
#include "tests/bench/clock_chain.h"

#define MS INT64_C(1000)
#define SECOND (1000 * MS)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define TODAY (INT64_C(1780000000) * SECOND)
#define PATIENCE (5 * MINUTE)
#define TICK (500 * MS)

#define assert_within(value, expected, margin)                                                     \
    assert_in_range(llabs((value) - (expected)), 0, (margin))

enum { SEEDS = 12 };

static void assert_accuracy(int64_t least_delay, int64_t jitter, int64_t most_error)
{
    struct chain_setup setup = {.least_delay = least_delay,
                                .jitter = jitter,
                                .most_drift = 100e-6,
                                .swing = 10e-6,
                                .settling = MINUTE,
                                .duration = 10 * MINUTE};
    for (setup.hops = 1; setup.hops <= CHAIN_MOST_HOPS; setup.hops++) {
        for (setup.shape = 0; setup.shape < JITTER_SHAPES; setup.shape++) {
            for (setup.seed = 1; setup.seed <= SEEDS; setup.seed++) {
                struct chain_result result = chain_run(&setup);
                if (result.worst_error > most_error || result.wrong_bounds > 0 ||
                    result.backward_steps > 0)
                    fail_msg("%d hops, shape %d, seed %u: off by %lld us, %lld wrong bounds, "
                             "%lld steps back",
                             setup.hops, setup.shape, setup.seed, (long long)result.worst_error,
                             (long long)result.wrong_bounds, (long long)result.backward_steps);
            }
        }
    }
}

UNIT_TEST(test_clocks_agree_within_1_ms_on_a_lan)
{
    assert_accuracy(100, MS, MS);
}

UNIT_TEST(test_clocks_agree_within_10_ms_under_50_ms_of_jitter)
{
    assert_accuracy(20 * MS, 50 * MS, 10 * MS);
}

/* One clock. The other clocks are offsets from its host's monotonic one, for a test to step. */
struct rig {
    struct ebb_network_clock *clock;
    int64_t now, system, parent;
    bool hears_parent;
    int64_t delay_up, delay_down;
    int64_t reading;
    int times_set;
    struct ebb_clock_step step;
};

static struct rig boot(bool has_parent, int64_t system, int64_t skew)
{
    struct ebb_clock_setup setup = {has_parent, PATIENCE, skew};
    return (struct rig){ebb_network_clock_new(&setup, 0, system),
                        .system = system,
                        .parent = TODAY,
                        .delay_up = 100,
                        .delay_down = 100,
                        .reading = INT64_MIN};
}

static struct ebb_clock_status status_of(const struct rig *rig)
{
    return ebb_network_clock_status(rig->clock, rig->now, rig->now + rig->system);
}

static int64_t offset_of(const struct rig *rig)
{
    return ebb_network_clock_read(rig->clock, rig->now) - rig->now;
}

static void hear_parent(struct rig *rig)
{
    int64_t there = rig->now - rig->delay_down;
    struct ebb_clock_sample sample = {there - rig->delay_up, rig->now, there + rig->parent,
                                      there + rig->parent};
    ebb_network_clock_sample(rig->clock, &sample);
}

/* Requires that the clock goes at half speed or more, but for the step that sets it. */
static void pass(struct rig *rig, int64_t duration)
{
    for (int64_t end = rig->now + duration; rig->now < end;) {
        rig->now += TICK;
        if (rig->hears_parent)
            hear_parent(rig);
        bool was_set =
            ebb_network_clock_tend(rig->clock, rig->now, rig->now + rig->system, &rig->step);
        int64_t reading = ebb_network_clock_read(rig->clock, rig->now);
        rig->times_set += was_set;
        assert_true(was_set || reading >= rig->reading + TICK / 2);
        rig->reading = reading;
    }
}

static struct rig synchronised_child(int64_t delay)
{
    struct rig rig = boot(true, TODAY, 0);
    rig.hears_parent = true;
    rig.delay_up = rig.delay_down = delay;
    pass(&rig, 10 * MINUTE);
    return rig;
}

UNIT_TEST(test_a_child_is_set_in_one_step_either_way)
{
    for (int64_t wrong = -HOUR; wrong <= HOUR; wrong += HOUR) {
        struct rig rig = boot(true, TODAY + wrong, 0);
        pass(&rig, MINUTE);
        assert_int_equal(status_of(&rig).state, EBB_CLOCK_PROVISIONAL);
        assert_int_equal(offset_of(&rig), TODAY + wrong);
        rig.hears_parent = true;
        pass(&rig, MINUTE);
        assert_int_equal(rig.times_set, 1);
        assert_int_equal(rig.step.since, TODAY + wrong);
        assert_int_equal(rig.step.size, -wrong);
        assert_within(status_of(&rig).skew, wrong, 10);
        ebb_network_clock_free(&rig.clock);
    }
}

UNIT_TEST(test_a_child_starts_from_the_skew_that_it_knew)
{
    struct rig rig = boot(true, TODAY + HOUR, HOUR);
    assert_int_equal(offset_of(&rig), TODAY);
    ebb_network_clock_free(&rig.clock);
}

UNIT_TEST(test_one_very_slow_exchange_does_not_set_the_clock)
{
    struct rig rig = boot(true, TODAY, 0);
    rig.hears_parent = true;
    rig.delay_up = 4 * SECOND;
    pass(&rig, TICK);
    assert_int_equal(rig.times_set, 0);
    rig.delay_up = rig.delay_down;
    pass(&rig, TICK);
    assert_int_equal(rig.times_set, 1);
    assert_int_equal(rig.step.size, 0);
    ebb_network_clock_free(&rig.clock);
}

UNIT_TEST(test_a_child_ignores_steps_of_its_system_clock)
{
    struct rig rig = synchronised_child(100);
    for (int64_t step = -HOUR; step <= HOUR; step += 2 * HOUR) {
        rig.system = TODAY + step;
        rig.hears_parent = step < 0;
        pass(&rig, 2 * PATIENCE);
        assert_within(offset_of(&rig), TODAY, MS);
        assert_within(status_of(&rig).skew, step, MS);
    }
    ebb_network_clock_free(&rig.clock);
}

UNIT_TEST(test_a_child_follows_its_parent_without_running_backwards)
{
    static const int64_t shifts[] = {HOUR, -10 * SECOND, 300 * MS, -300 * MS, 30 * MS, -30 * MS};
    for (size_t i = 0; i < sizeof shifts / sizeof *shifts; i++) {
        struct rig rig = synchronised_child(20 * MS); /* The last two hide in the round trip. */
        rig.parent += shifts[i];
        pass(&rig, 2 * MINUTE);
        assert_within(offset_of(&rig), rig.parent, MS);
        assert_int_equal(rig.times_set, 1);
        ebb_network_clock_free(&rig.clock);
    }
}

UNIT_TEST(test_a_backlog_on_the_uplink_does_not_drag_the_clock)
{
    struct rig rig = synchronised_child(100);
    rig.delay_up = SECOND;
    pass(&rig, 10 * MINUTE);
    assert_within(offset_of(&rig), TODAY, 20 * MS);
    assert_within(offset_of(&rig), TODAY, status_of(&rig).bound);
    ebb_network_clock_free(&rig.clock);
}

UNIT_TEST(test_a_child_that_is_cut_off_keeps_its_drift_and_widens_its_bound)
{
    struct rig rig = synchronised_child(100);
    for (int64_t end = rig.now + 10 * MINUTE; rig.now < end; rig.parent += TICK / 10000)
        pass(&rig, TICK);
    rig.hears_parent = false;
    pass(&rig, HOUR);
    rig.parent += HOUR / 10000;
    assert_within(offset_of(&rig), rig.parent, 10 * MS); /* Of the 360 ms that it has drifted. */
    assert_in_range(status_of(&rig).bound, 10 * MS, 200 * MS);
    ebb_network_clock_free(&rig.clock);
}

UNIT_TEST(test_the_root_ignores_a_step_that_does_not_last)
{
    struct rig rig = boot(false, TODAY, 0);
    for (int64_t step = -HOUR; step <= HOUR; step += 2 * HOUR) {
        rig.system = TODAY + step;
        pass(&rig, PATIENCE - SECOND);
        assert_int_equal(offset_of(&rig), TODAY);
        rig.system = TODAY;
        pass(&rig, SECOND);
    }
    ebb_network_clock_free(&rig.clock);
}

UNIT_TEST(test_the_root_follows_a_step_that_lasts)
{
    struct rig rig = boot(false, TODAY, 0);
    rig.system += HOUR;
    pass(&rig, PATIENCE + SECOND);
    assert_int_equal(offset_of(&rig), rig.system);

    rig.system -= MINUTE;
    pass(&rig, PATIENCE + MINUTE);
    assert_within(offset_of(&rig), rig.system + MINUTE / 2, SECOND);
    pass(&rig, MINUTE + SECOND);
    assert_int_equal(offset_of(&rig), rig.system);
    assert_int_equal(rig.times_set, 0);
    ebb_network_clock_free(&rig.clock);
}

UNIT_TEST(test_the_root_never_follows_its_system_clock_to_1970)
{
    struct rig rig = boot(false, TODAY, 0);
    rig.system = 0;
    pass(&rig, 3 * PATIENCE);
    assert_int_equal(offset_of(&rig), TODAY);
    ebb_network_clock_free(&rig.clock);
}

UNIT_TEST(test_a_boot_in_1970_is_unset_until_a_time_is_heard)
{
    for (int has_parent = 0; has_parent <= 1; has_parent++) {
        struct rig rig = boot(has_parent, 5 * SECOND, 0);
        pass(&rig, 2 * PATIENCE);
        assert_int_equal(status_of(&rig).state, EBB_CLOCK_UNSET);
        rig.hears_parent = has_parent;
        rig.system = has_parent ? rig.system : TODAY;
        pass(&rig, TICK);
        assert_int_equal(status_of(&rig).state, EBB_CLOCK_SET);
        assert_int_equal(rig.step.since, 5 * SECOND);
        assert_int_equal(rig.step.size, TODAY - 5 * SECOND);
        assert_int_equal(offset_of(&rig), TODAY);
        ebb_network_clock_free(&rig.clock);
    }
}

static int64_t start_after_recalling(int64_t system, int64_t latest)
{
    struct rig rig = boot(false, system, 0);
    ebb_network_clock_recall(rig.clock, 0, latest);
    int64_t start = rig.reading = offset_of(&rig);
    pass(&rig, MINUTE);
    ebb_network_clock_free(&rig.clock);
    return start;
}

UNIT_TEST(test_a_restart_goes_on_from_the_latest_time_used)
{
    assert_int_equal(start_after_recalling(TODAY, TODAY - SECOND), TODAY);
    assert_in_range(start_after_recalling(TODAY - 10 * SECOND, TODAY), TODAY + 1, TODAY + MS);
    assert_in_range(start_after_recalling(0, TODAY), TODAY + 1, TODAY + MS);
    assert_int_equal(start_after_recalling(TODAY, TODAY + HOUR),
                     TODAY); /* That was the wrong one. */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_clocks_agree_within_1_ms_on_a_lan),
        cmocka_unit_test(test_clocks_agree_within_10_ms_under_50_ms_of_jitter),
        cmocka_unit_test(test_a_child_is_set_in_one_step_either_way),
        cmocka_unit_test(test_a_child_starts_from_the_skew_that_it_knew),
        cmocka_unit_test(test_one_very_slow_exchange_does_not_set_the_clock),
        cmocka_unit_test(test_a_child_ignores_steps_of_its_system_clock),
        cmocka_unit_test(test_a_child_follows_its_parent_without_running_backwards),
        cmocka_unit_test(test_a_backlog_on_the_uplink_does_not_drag_the_clock),
        cmocka_unit_test(test_a_child_that_is_cut_off_keeps_its_drift_and_widens_its_bound),
        cmocka_unit_test(test_the_root_ignores_a_step_that_does_not_last),
        cmocka_unit_test(test_the_root_follows_a_step_that_lasts),
        cmocka_unit_test(test_the_root_never_follows_its_system_clock_to_1970),
        cmocka_unit_test(test_a_boot_in_1970_is_unset_until_a_time_is_heard),
        cmocka_unit_test(test_a_restart_goes_on_from_the_latest_time_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
