#include "tests/unit/unit.h"

#include <stdio.h>

#include "core/throttle.h"

struct log {
    int64_t lines, entries;
    char last[32];
};

static void write_line(void *context, const struct ebb_log_entry *entry)
{
    struct log *log = context;
    log->lines++;
    log->entries += 1 + entry->others;
    snprintf(log->last, sizeof log->last, "%s", entry->text);
}

static void offer(struct ebb_throttle *throttle, const char *kind, int number, int64_t now)
{
    char text[32];
    snprintf(text, sizeof text, "%s %d", kind, number);
    ebb_throttle_offer(throttle, &(struct ebb_log_entry){kind, text}, now);
}

static const char down[] = "down", full[] = "full";

UNIT_TEST(test_an_hour_of_one_failure_is_a_line_a_minute_and_hides_no_other)
{
    struct log log = {0};
    struct ebb_throttle *throttle = ebb_throttle_new(write_line, &log);
    for (int64_t now = 0; now < 3600 * 1000; now += 100)
        offer(throttle, down, 1, now);
    assert_int_equal(log.lines, EBB_SAME_TEXT_BURST + 59);
    offer(throttle, down, 2, 3600 * 1000);
    assert_string_equal(log.last, "down 2");
    assert_int_equal(log.entries, 36000 + 1);
    ebb_throttle_free(&throttle);
}

UNIT_TEST(test_many_texts_of_one_kind_are_summed_up_by_the_last)
{
    struct log log = {0};
    struct ebb_throttle *throttle = ebb_throttle_new(write_line, &log);
    for (int number = 1; number <= 10000; number++)
        offer(throttle, down, number, 0);
    offer(throttle, full, 1, 0);
    ebb_throttle_tick(throttle, EBB_THROTTLE_TURN_MS - 1);
    assert_int_equal(log.lines, EBB_SAME_KIND_BURST + 1);
    assert_string_equal(log.last, "full 1");
    ebb_throttle_tick(throttle, EBB_THROTTLE_TURN_MS);
    assert_string_equal(log.last, "down 10000");
    assert_int_equal(log.entries, 10001);
    ebb_throttle_free(&throttle);
}

UNIT_TEST(test_the_end_of_a_flapping_link_is_its_last_state)
{
    struct log log = {0};
    struct ebb_throttle *throttle = ebb_throttle_new(write_line, &log);
    for (int turn = 0; turn < 101; turn++)
        offer(throttle, turn % 2 == 0 ? down : "up", 1, turn);
    ebb_throttle_free(&throttle);
    assert_string_equal(log.last, "down 1");
    assert_int_equal(log.entries, 101);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_hour_of_one_failure_is_a_line_a_minute_and_hides_no_other),
        cmocka_unit_test(test_many_texts_of_one_kind_are_summed_up_by_the_last),
        cmocka_unit_test(test_the_end_of_a_flapping_link_is_its_last_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
