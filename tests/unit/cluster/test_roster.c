#include "fusion/cluster/roster.h"
#include "tests/unit/unit.h"

enum { WORKERS = 5, PARTITIONS = 16 };

struct crew {
    struct ebb_buffer stored;
    struct ebb_roster_view views[WORKERS];
    uint64_t held[WORKERS];
};

static void take_turn(struct crew *crew, size_t worker)
{
    struct ebb_roster roster;
    crew->views[worker].self = worker + 1;
    ebb_get_roster(ebb_buffer_text(&crew->stored), &roster);
    struct ebb_roster read = roster;
    crew->held[worker] = ebb_roster_take_turn(&roster, &crew->views[worker], PARTITIONS);
    ebb_roster_watch(&crew->views[worker], &read);
    ebb_buffer_truncate(&crew->stored, 0);
    ebb_put_roster(&crew->stored, &roster);

    uint64_t taken = 0;
    for (size_t i = 0; i < roster.count; i++) {
        assert_int_equal(taken & roster.entries[i].partitions, 0);
        taken |= roster.entries[i].partitions;
    }
}

static void take_rounds(struct crew *crew, unsigned awake, int rounds)
{
    for (size_t turn = 0; turn < (size_t)rounds * WORKERS; turn++) {
        if ((awake >> turn % WORKERS & 1) != 0)
            take_turn(crew, turn % WORKERS);
    }
}

static void test_any_change_of_workers_ends_in_even_shares_of_all(void **state)
{
    (void)state;
    for (unsigned before = 1; before < 1U << WORKERS; before++) {
        struct crew crew = {0};
        for (unsigned awake = before, left = 4; left > 0; awake = awake * 7 % 31 + 1, left--) {
            take_rounds(&crew, awake, EBB_TURNS_TO_MISS + 4);
            uint64_t all = 0;
            int least = PARTITIONS / __builtin_popcount(awake);
            for (size_t i = 0; i < WORKERS; i++) {
                if ((awake >> i & 1) == 0)
                    continue;
                assert_in_range(__builtin_popcountll(crew.held[i]), least, least + 1);
                all |= crew.held[i];
            }
            assert_int_equal(all, (1U << PARTITIONS) - 1);
        }
        ebb_buffer_free(&crew.stored);
    }
}

static void test_a_worker_that_misses_a_few_turns_keeps_its_partitions(void **state)
{
    (void)state;
    struct crew crew = {0};
    take_rounds(&crew, 3, 3);
    uint64_t first = crew.held[0], second = crew.held[1];
    take_rounds(&crew, 1, EBB_TURNS_TO_MISS);
    take_rounds(&crew, 3, 1);
    assert_int_equal(crew.held[0], first);
    assert_int_equal(crew.held[1], second);
    ebb_buffer_free(&crew.stored);
}

UNIT_TEST(test_a_worker_past_the_limit_waits_for_another_to_leave)
{
    struct ebb_roster roster = {0};
    struct ebb_roster_view view = {0};
    for (view.self = 1; view.self < 10 * EBB_MAX_WORKERS; view.self++) {
        ebb_roster_take_turn(&roster, &view, PARTITIONS);
        assert_int_equal(roster.count, view.self < 128 ? view.self : 128);
    }
    ebb_roster_leave(&roster, 1);
    ebb_roster_take_turn(&roster, &view, PARTITIONS);
    assert_int_equal(roster.entries[127].worker, view.self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_change_of_workers_ends_in_even_shares_of_all),
        cmocka_unit_test(test_a_worker_that_misses_a_few_turns_keeps_its_partitions),
        cmocka_unit_test(test_a_worker_past_the_limit_waits_for_another_to_leave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
