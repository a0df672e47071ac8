#include "tests/unit/unit.h"

#include <stdio.h>
#include <time.h>

#include "core/memory.h"
#include "core/timestamp.h"

UNIT_TEST(test_every_spelling_of_one_moment)
{
    static const char *const spellings[] = {
        "2026-03-01T10:00:00.123Z",
        "2026-03-01t10:00:00.123999999z",
        "2026-03-01 17:00:00.123+07:00",
        "2026-03-01T04:30:00,123-0530",
        "2026-02-28T23:00:00.123-11",
        " 1772359200.123 ",
        "1772359200123",
        "1772359200123999",
        "1772359200123999999",
        "1.772359200123e9",
    };
    struct ebb_error error;
    for (size_t i = 0; i < EBB_COUNT(spellings); i++) {
        int64_t time = 0;
        assert_ok(ebb_time_parse(ebb_text_of(spellings[i]), EBB_ZONE_REQUIRED, &time, &error),
                  error);
        assert_int_equal(time, INT64_C(1772359200123));
    }
}

UNIT_TEST(test_the_unit_of_an_epoch_number_turns_at_1e11)
{
    struct ebb_error error;
    int64_t time = 0;
    assert_ok(ebb_time_parse(EBB_TEXT("99999999999"), EBB_ZONE_REQUIRED, &time, &error), error);
    assert_int_equal(time, INT64_C(99999999999000));
    assert_ok(ebb_time_parse(EBB_TEXT("100000000000"), EBB_ZONE_REQUIRED, &time, &error), error);
    assert_int_equal(time, INT64_C(100000000000));
}

UNIT_TEST(test_what_is_no_time_is_refused)
{
    static const char *const wrong[] = {
        "",
        "2026-02-29T00:00:00Z",
        "2100-02-29T00:00:00Z",
        "2026-12-00T00:00:00Z",
        "2026-04-31T00:00:00Z",
        "2026-00-10T00:00:00Z",
        "2026-03-01T24:00:00Z",
        "nan",
        "2026-03-01T10:00:00.Z",
        "27-01-11 01:45:45",
        "2026-03-01T10:00:00Zx",
        "1e30",
        "0x10",
        "2026-03-01T",
        "9999-12-31T23:59:59-01:00",
    };
    struct ebb_error error;
    int64_t time = 0;
    for (size_t i = 0; i < EBB_COUNT(wrong); i++)
        assert_int_equal(ebb_time_parse(ebb_text_of(wrong[i]), EBB_ZONELESS_IS_UTC, &time, &error),
                         EBB_INVALID);
    assert_int_equal(ebb_time_parse(EBB_TEXT("1970-01-02"), EBB_ZONE_REQUIRED, &time, &error),
                     EBB_INVALID);
    assert_contains(error.message, "zone");
    assert_ok(ebb_time_parse(EBB_TEXT("1970-01-02"), EBB_ZONELESS_IS_UTC, &time, &error), error);
    assert_int_equal(time, 86400000);
}

UNIT_TEST(test_a_formatted_time_reads_back_over_the_whole_range)
{
    char text[EBB_TIME_SIZE];
    struct ebb_error error;
    assert_text(ebb_time_format(-1, text), "1969-12-31T23:59:59.999Z");
    assert_text(ebb_time_format(INT64_C(1709164800000), text), "2024-02-29T00:00:00.000Z");
    assert_text(ebb_time_format(INT64_MAX, text), "9999-12-31T23:59:59.999Z");
    for (int64_t time = EBB_MIN_TIME; time <= EBB_MAX_TIME; time += INT64_C(7777777777)) {
        int64_t again = 0;
        assert_ok(ebb_time_parse(ebb_time_format(time, text), EBB_ZONE_REQUIRED, &again, &error),
                  error);
        assert_int_equal(again, time);
    }
}

/* The calendar repeats every 400 years, and this goes through every day of the first 401. */
UNIT_TEST(test_the_calendar_is_that_of_the_c_library)
{
    const int64_t day = 86400000;
    struct ebb_error error;
    for (int64_t time = EBB_MIN_TIME, days = 0; time <= EBB_MAX_TIME;
         time += ++days < INT64_C(401) * 366 ? day : 97 * day + 1000) {
        char ours[EBB_TIME_SIZE], theirs[80];
        struct tm utc;
        int64_t parsed = 0;
        assert_non_null(gmtime_r(&(time_t){time / 1000}, &utc));
        snprintf(theirs, sizeof theirs, "%04d-%02d-%02dT%02d:%02d:%02d.000Z", utc.tm_year + 1900,
                 utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec);
        assert_text(ebb_time_format(time, ours), theirs);
        assert_ok(ebb_time_parse(ebb_text_of(theirs), EBB_ZONE_REQUIRED, &parsed, &error), error);
        assert_int_equal(parsed, time);
    }
}

UNIT_TEST(test_durations)
{
    static const char *const pairs[][2] = {{"250ms", "250ms"},  {"90m", "1h30m"},
                                           {"1.5s", "1s500ms"}, {"1d1ms", "1d1ms"},
                                           {"0", "0s"},         {"forever", "forever"}};
    static const char *const wrong[] = {"", "5", "-1s", "1 s", "s", "1w", "0.5ms", "9999999999d"};
    struct ebb_error error;
    int64_t duration = 0;
    for (size_t i = 0; i < EBB_COUNT(pairs); i++) {
        struct ebb_buffer text = {0};
        assert_ok(ebb_duration_parse(ebb_text_of(pairs[i][0]), &duration, &error), error);
        ebb_duration_format(&text, duration);
        assert_string_equal(text.bytes, pairs[i][1]);
        ebb_buffer_free(&text);
    }
    for (size_t i = 0; i < EBB_COUNT(wrong); i++)
        assert_int_equal(ebb_duration_parse(ebb_text_of(wrong[i]), &duration, &error), EBB_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_spelling_of_one_moment),
        cmocka_unit_test(test_the_unit_of_an_epoch_number_turns_at_1e11),
        cmocka_unit_test(test_what_is_no_time_is_refused),
        cmocka_unit_test(test_a_formatted_time_reads_back_over_the_whole_range),
        cmocka_unit_test(test_the_calendar_is_that_of_the_c_library),
        cmocka_unit_test(test_durations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
