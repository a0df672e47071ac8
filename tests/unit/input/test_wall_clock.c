#include "core/timestamp.h"
#include "fusion/input/mqtt_payload.h"
#include "fusion/input/times.h"
#include "tests/unit/unit.h"

enum { MINUTE = 60000, HOUR = 60 * MINUTE };

static int64_t at(const char *text)
{
    struct ebb_error error;
    int64_t time = 0;
    assert_ok(ebb_time_parse(ebb_text_of(text), EBB_ZONELESS_IS_UTC, &time, &error), error);
    return time;
}

static const struct ebb_zone *zone_of(const char *name, struct ebb_arena *arena)
{
    struct ebb_error error;
    const struct ebb_zone *zone = NULL;
    assert_ok(ebb_zone_load(ebb_text_of(name), arena, &zone, &error), error);
    return zone;
}

UNIT_TEST(test_every_moment_of_a_year_is_a_showing_of_its_wall_time)
{
    static const struct {
        const char *name;
        int64_t repeated;
    } zones[] = {{"Europe/Rome", HOUR},
                 {"America/New_York", HOUR},
                 {"Australia/Lord_Howe", HOUR / 2},
                 {"+07:00", 0}};
    struct ebb_arena arena = {0};
    for (size_t i = 0; i < sizeof zones / sizeof *zones; i++) {
        const struct ebb_zone *zone = zone_of(zones[i].name, &arena);
        int64_t repeated = 0, skipped = 0, step = HOUR / 2, end = at("2025-01-01");
        for (int64_t time = at("2024-01-01"); time < end; time += step) {
            struct ebb_showings shown = ebb_zone_showings(zone, time + ebb_zone_offset(zone, time));
            assert_true(!shown.is_skipped && (shown.first == time || shown.last == time));
            repeated += shown.first < time ? step : 0;
            skipped += ebb_zone_showings(zone, time).is_skipped ? step : 0;
        }
        assert_int_equal(repeated, zones[i].repeated);
        assert_int_equal(skipped, zones[i].repeated);
    }
    ebb_arena_free(&arena);
}

static int64_t time_by_mqtt(const struct ebb_zone *zone, const char *wall, int64_t received)
{
    struct ebb_mqtt_mapping mapping = {.has_zone = true, .zone = zone};
    struct ebb_buffer payload = {0};
    struct ebb_batch batch = {0};
    struct ebb_error error;
    ebb_buffer_printf(&payload, "{\"time\":\"%s\"}", wall);
    struct ebb_mqtt_message message = {EBB_TEXT("a"), ebb_buffer_text(&payload), received};
    assert_ok(ebb_mqtt_read(&mapping, &message, &batch, &(int64_t){0}, &error), error);
    int64_t time = batch.events[0].time;
    ebb_batch_free(&batch);
    ebb_buffer_free(&payload);
    return time;
}

UNIT_TEST(test_a_file_and_a_live_device_agree_in_the_hour_that_comes_twice)
{
    static const struct {
        const char *zone, *wall, *first;
    } cases[] = {{"Europe/Rome", "2024-10-27T02:30:00", "2024-10-27T00:30:00Z"},
                 {"America/New_York", "2024-11-03T01:30:00", "2024-11-03T05:30:00Z"}};
    struct ebb_arena arena = {0};
    struct ebb_error error;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const struct ebb_zone *zone = zone_of(cases[i].zone, &arena);
        struct ebb_times *file =
            ebb_times_new(&(struct ebb_time_format){0}, EBB_NO_EPOCHS, zone, NULL);
        for (int64_t time = at(cases[i].first), read; time <= at(cases[i].first) + HOUR;
             time += HOUR) {
            assert_ok(ebb_times_read(file, ebb_text_of(cases[i].wall), &read, &error), error);
            assert_int_equal(read, time);
            assert_int_equal(time_by_mqtt(zone, cases[i].wall, time + MINUTE), time);
        }
        ebb_times_free(&file);
    }
    ebb_arena_free(&arena);
}

UNIT_TEST(test_a_device_that_missed_the_change_to_summer_is_read_by_winter_time)
{
    struct ebb_arena arena = {0};
    assert_int_equal(time_by_mqtt(zone_of("Europe/Rome", &arena), "2024-03-31T02:30:00", 0),
                     at("2024-03-31T01:30:00Z"));
    assert_int_equal(time_by_mqtt(zone_of("America/New_York", &arena), "2024-03-10T02:30:00", 0),
                     at("2024-03-10T07:30:00Z"));
    ebb_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_moment_of_a_year_is_a_showing_of_its_wall_time),
        cmocka_unit_test(test_a_file_and_a_live_device_agree_in_the_hour_that_comes_twice),
        cmocka_unit_test(test_a_device_that_missed_the_change_to_summer_is_read_by_winter_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
