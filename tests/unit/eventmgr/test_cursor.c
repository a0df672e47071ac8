#include "tests/unit/unit.h"

#include <stdlib.h>

#include "eventmgr/cursor.h"
#include "eventmgr/pace.h"

enum { LOG_LENGTH = 60000 };

static void assert_covers(const struct ebb_cursor *cursor, const bool *wanted, int64_t head)
{
    size_t index = 0;
    struct ebb_span span = ebb_cursor_span(cursor, 0);
    assert_true(ebb_span_is_empty(span) || span.after >= ebb_cursor_position(cursor));
    for (int64_t position = ebb_cursor_position(cursor) + 1; position <= head; position++) {
        while (!ebb_span_is_empty(span) && span.through < position)
            span = ebb_cursor_span(cursor, ++index);
        if (wanted[position])
            assert_true(span.after < position && position <= span.through);
    }
    assert_true(ebb_span_is_empty(ebb_cursor_span(cursor, EBB_CURSOR_SPANS)));
}

UNIT_TEST(test_no_offered_event_falls_between_the_spans)
{
    bool wanted[LOG_LENGTH] = {false};
    unsigned seed = 1;
    bool overflowed = false;
    struct ebb_cursor *cursor = ebb_cursor_new(100, 1, 1);
    for (int64_t head = 1; head < LOG_LENGTH; head++) {
        wanted[head] = rand_r(&seed) % 20 == 0;
        if (wanted[head])
            ebb_cursor_offer(cursor, (struct ebb_span){head - 1, head});
        if (head % 20000 < 5000 && rand_r(&seed) % 300 == 0)
            ebb_cursor_advance(cursor, head - rand_r(&seed) % 500);
        if (head % 97 == 0)
            assert_covers(cursor, wanted, head);
        overflowed |= !ebb_span_is_empty(ebb_cursor_span(cursor, EBB_CURSOR_SPANS - 1));
    }
    assert_true(overflowed);
    ebb_cursor_free(&cursor);
}

UNIT_TEST(test_back_off_doubles_to_its_cap_with_jitter_and_starts_over)
{
    static const int64_t longest[] = {100, 200, 400, 800, 1600, 3200, 6400, 10000};
    struct ebb_cursor *cursor = ebb_cursor_new(0, 1000, 10000);
    for (size_t i = 0; i < sizeof longest / sizeof *longest; i++)
        assert_int_equal(ebb_cursor_failed(cursor, 0), longest[i]);
    assert_int_equal(ebb_cursor_failed(cursor, 1234), 10000 - 1234);
    for (uint32_t i = 0; i < 1000; i++)
        assert_in_range(ebb_cursor_failed(cursor, i * 2654435761U), 5000, 10000);
    ebb_cursor_succeeded(cursor);
    assert_int_equal(ebb_cursor_failed(cursor, 0), 100);
    ebb_cursor_free(&cursor);
}

UNIT_TEST(test_a_failure_shrinks_the_batch_to_one_and_successes_grow_it)
{
    struct ebb_cursor *cursor = ebb_cursor_new(0, 3, 10000);
    assert_int_equal(ebb_cursor_batch_size(cursor), 3);
    ebb_cursor_failed(cursor, 0);
    for (size_t size = 1; size <= 3; size++) {
        assert_int_equal(ebb_cursor_batch_size(cursor), size);
        ebb_cursor_succeeded(cursor);
    }
    ebb_cursor_free(&cursor);
}

static int turns_at(struct ebb_pace *pace, int64_t now)
{
    int turns = 0;
    while (ebb_pace_take_turn(pace, now))
        turns++;
    return turns;
}

UNIT_TEST(test_turns_are_earned_by_events_and_by_time_and_few_are_saved)
{
    struct ebb_pace pace = {0};
    assert_int_equal(turns_at(&pace, 5000), 32);
    ebb_pace_note_commit(&pace, 200, 5000);
    assert_false(ebb_pace_is_pressed(&pace, 5000));
    ebb_pace_note_commit(&pace, 2000, 5000);
    assert_true(ebb_pace_is_pressed(&pace, 5001));
    assert_int_equal(turns_at(&pace, 5000), 11);
    assert_int_equal(turns_at(&pace, 5003), 3);
    assert_false(ebb_pace_is_pressed(&pace, 5020));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_offered_event_falls_between_the_spans),
        cmocka_unit_test(test_back_off_doubles_to_its_cap_with_jitter_and_starts_over),
        cmocka_unit_test(test_a_failure_shrinks_the_batch_to_one_and_successes_grow_it),
        cmocka_unit_test(test_turns_are_earned_by_events_and_by_time_and_few_are_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
