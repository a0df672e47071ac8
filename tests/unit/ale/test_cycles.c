#include "core/timestamp.h"
#include "tests/unit/ale/rig.h"

enum { HOUR = 3600 * 1000, DAY = 24 * HOUR };

UNIT_TEST(test_a_duration_alone_runs_cycles_back_to_back)
{
    struct rig rig;
    rig_open(&rig, SPEC(MS("duration", 100), ALL_SETS), 0);
    rig_read(&rig, 0, 1);
    rig_read(&rig, 99, 2);
    rig_read(&rig, 99, 1);
    assert_story(&rig, "");
    rig_read(&rig, 100, 2);
    rig_read(&rig, 150, 3);
    rig_run_to(&rig, 400);
    assert_story(&rig, "REQUESTED 0-100 DURATION C=1,2 A=1,2;"
                       "REPEAT_PERIOD 100-200 DURATION C=2,3 A=3 D=1;"
                       "REPEAT_PERIOD 200-300 DURATION D=2,3;REPEAT_PERIOD 300-400 DURATION;");
    assert_int_equal(ebb_ale_cycles_tags(rig.cycles)->count, 0);
    rig_close(&rig);
}

UNIT_TEST(test_a_repeat_period_runs_from_start_to_start_and_misses_the_reads_between)
{
    struct rig rig;
    rig_open(&rig, SPEC(MS("repeatPeriod", 100) MS("duration", 30), CURRENT), 5);
    rig_read(&rig, 35, 1);
    rig_read(&rig, 104, 2);
    rig_read(&rig, 105, 3);
    rig_run_to(&rig, 200);
    assert_story(&rig, "REQUESTED 5-35 DURATION;REPEAT_PERIOD 105-135 DURATION C=3;");
    rig_close(&rig);

    rig_open(&rig, SPEC(MS("repeatPeriod", 30) MS("duration", 100), CURRENT), 0);
    rig_run_to(&rig, 200);
    assert_story(&rig, "REQUESTED 0-100 DURATION;REPEAT_PERIOD 100-200 DURATION;");
    rig_close(&rig);
}

UNIT_TEST(test_only_a_tag_new_to_the_cycle_puts_off_a_stable_set)
{
    struct rig rig;
    rig_open(&rig, SPEC(MS("duration", 120) MS("stableSetInterval", 50), CURRENT), 0);
    rig_read(&rig, 40, 1);
    rig_read(&rig, 80, 1);
    rig_read(&rig, 130, 1);
    rig_read(&rig, 170, 2);
    rig_run_to(&rig, 260);
    assert_story(&rig, "REQUESTED 0-90 STABLE_SET C=1;REPEAT_PERIOD 90-210 DURATION C=1,2;"
                       "REPEAT_PERIOD 210-260 STABLE_SET;");
    rig_close(&rig);
}

UNIT_TEST(test_data_is_available_once_a_tag_passes_a_filter)
{
    struct rig rig;
    struct ebb_epc same_commit = rig_tag(6);
    rig_open(&rig, SPEC(ON_DATA, REPORT("CURRENT", "", INCLUDE(SGTIN "[5-9]") EPC_OUT)), 0);
    rig_read(&rig, 10, 1);
    assert_int_equal(ebb_ale_cycles_due(rig.cycles), EBB_FOREVER);
    rig_read(&rig, 20, 5);
    ebb_ale_cycles_read(rig.cycles, &(struct ebb_ale_read){&same_commit, MIDNIGHT});
    rig_read(&rig, 20, 5);
    rig_run_to(&rig, DAY);
    assert_story(&rig, "REQUESTED 0-20 DATA_AVAILABLE C=5,6;"
                       "REPEAT_PERIOD 20-20 DATA_AVAILABLE C=5;");
    rig_close(&rig);
}

UNIT_TEST(test_clock_triggers_start_and_stop_cycles)
{
    struct rig rig;
    rig_open(&rig, SPEC(START(RTC "5000.0") STOP(RTC "5000.3000"), CURRENT), 1000);
    rig_read(&rig, 4999, 1);
    rig_read(&rig, 5000, 2);
    rig_run_to(&rig, 14000);
    assert_story(&rig, "TRIGGER 5000-8000 TRIGGER C=2;TRIGGER 10000-13000 TRIGGER;");
    rig_close(&rig);
}

UNIT_TEST(test_any_listed_trigger_counts_and_a_start_is_ignored_while_active)
{
    struct rig rig;
    rig_open(&rig,
             SPEC(START(RTC "100.50") MS("duration", 70) "<extension><startTriggerList>" START(
                      RTC "100.10") "</startTriggerList></extension>",
                  CURRENT),
             0);
    rig_run_to(&rig, 179);
    assert_story(&rig, "TRIGGER 10-80 DURATION;");
    const struct ebb_ale_cycle *cycle =
        ebb_ale_cycles_advance(rig.cycles, (struct ebb_ale_time){180, MIDNIGHT + 180});
    assert_text(cycle->initiation.trigger->uri, RTC "100.10");
    assert_null(cycle->termination.trigger);
    rig_close(&rig);
}

UNIT_TEST(test_a_repeat_period_follows_a_triggered_start)
{
    struct rig rig;
    rig_open(&rig, SPEC(START(RTC "1000.500") MS("repeatPeriod", 700) MS("duration", 10), CURRENT),
             0);
    rig_run_to(&rig, 1600);
    assert_story(&rig, "TRIGGER 500-510 DURATION;REPEAT_PERIOD 1200-1210 DURATION;"
                       "TRIGGER 1500-1510 DURATION;");
    rig_close(&rig);
}

UNIT_TEST(test_one_trigger_as_start_and_stop_leaves_no_gap)
{
    struct rig rig;
    rig_open(&rig, SPEC(START(RTC "100.0") STOP(RTC "100.0"), CURRENT), 1);
    rig_run_to(&rig, 300);
    assert_story(&rig, "TRIGGER 100-200 TRIGGER;TRIGGER 200-300 TRIGGER;");
    rig_close(&rig);

    rig_open(&rig, SPEC(START(ON_TOPIC "eye/+") STOP(ON_TOPIC "eye/#"), CURRENT), 0);
    rig_signal(&rig, 5, "other");
    rig_signal(&rig, 10, "eye/1");
    rig_signal(&rig, 20, "eye/1");
    rig_signal(&rig, 30, "eye");
    rig_signal(&rig, 40, "eye");
    rig_run_to(&rig, DAY);
    assert_story(&rig, "TRIGGER 10-20 TRIGGER;TRIGGER 20-30 TRIGGER;");
    assert_false(ebb_ale_cycles_is_active(rig.cycles));
    rig_close(&rig);
}

UNIT_TEST(test_a_trigger_fires_once_though_the_clocks_round_apart)
{
    struct rig rig;
    rig_open(&rig, SPEC(START(RTC "100.0") ON_DATA, CURRENT), 1);
    rig_read(&rig, 100, 1);
    rig.now.wall -= 2;
    rig_read(&rig, 150, 2);
    rig_run_to(&rig, 199);
    assert_story(&rig, "TRIGGER 100-100 DATA_AVAILABLE C=1;");
    rig_close(&rig);
}

UNIT_TEST(test_a_step_of_the_wall_clock_moves_triggers_and_not_durations)
{
    struct rig rig;
    rig_open(&rig, SPEC(MS("duration", 900) STOP(RTC "1000.950"), CURRENT), 0);
    rig_run_to(&rig, 100);
    rig.now.wall += DAY;
    rig_run_to(&rig, 910);
    rig.now.wall -= 2 * DAY + 500;
    rig_run_to(&rig, 1500);
    assert_story(&rig, "REQUESTED 0-900 DURATION;REPEAT_PERIOD 900-1450 TRIGGER;");
    rig_close(&rig);
}

static int64_t next_firing(const char *uri, int64_t from)
{
    struct ebb_ale_trigger trigger;
    struct ebb_error error;
    assert_ok(ebb_ale_trigger_parse(ebb_text_of(uri), &trigger, &error), error);
    return ebb_ale_trigger_next(&trigger, MIDNIGHT + from) - MIDNIGHT;
}

UNIT_TEST(test_a_clock_trigger_counts_from_midnight_in_its_zone)
{
    assert_int_equal(next_firing(RTC "1000.200.Z", 200), 200);
    assert_int_equal(next_firing(RTC "1000.200", 201), 1200);
    assert_int_equal(next_firing(RTC "86400000.0.+02:00", 0), 22 * HOUR);
    assert_int_equal(next_firing(RTC "86400000.5.-05:30", 0), 5 * HOUR + HOUR / 2 + 5);
    assert_int_equal(next_firing(RTC "25200000.1", 21 * HOUR + 2), DAY + 1); /* Every 7 hours. */
}

UNIT_TEST(test_a_late_caller_neither_drifts_nor_gets_empty_cycles)
{
    struct rig rig;
    rig_open(&rig, SPEC(MS("duration", 100), ALL_SETS), 0);
    rig_read(&rig, 0, 1);
    rig_jump_to(&rig, 103);
    rig_read(&rig, 103, 1);
    rig_jump_to(&rig, 290);
    rig_read(&rig, 350, 1);
    rig_jump_to(&rig, 900);
    rig_read(&rig, 900, 1);
    rig_run_to(&rig, 1000);
    assert_story(&rig, "REQUESTED 0-100 DURATION C=1 A=1;REPEAT_PERIOD 100-200 DURATION C=1;"
                       "REPEAT_PERIOD 290-390 DURATION C=1;REPEAT_PERIOD 900-1000 DURATION C=1;");
    rig_close(&rig);
}

UNIT_TEST(test_reports_are_left_out_when_empty_or_unchanged_after_filtering)
{
    struct rig rig;
    rig_open(&rig,
             SPEC(MS("duration", 10),
                  REPORT("CURRENT", "reportOnlyOnChange='true'", INCLUDE(SGTIN "[1-2]") EPC_OUT)
                      REPORT("ADDITIONS", "reportOnlyOnChange='1' reportIfEmpty='1'",
                             INCLUDE(SGTIN "[1-2]") EPC_OUT)
                          REPORT("DELETIONS", "reportIfEmpty='true'", EPC_OUT)),
             0);
    rig_read(&rig, 0, 1);
    rig_read(&rig, 10, 1);
    rig_read(&rig, 10, 7);
    rig_run_to(&rig, 40);
    assert_story(&rig, "REQUESTED 0-10 DURATION C=1 A=1 D=;REPEAT_PERIOD 10-20 DURATION D=;"
                       "REPEAT_PERIOD 20-30 DURATION A= D=1,7;REPEAT_PERIOD 30-40 DURATION D=;");
    rig_close(&rig);
}

UNIT_TEST(test_an_outage_puts_off_the_deletion_of_tags_not_read_since)
{
    struct rig rig;
    rig_open(&rig, SPEC(MS("duration", 4000), ALL_SETS), 0);
    for (uint64_t serial = 1; serial <= 3; serial++)
        rig_read(&rig, 0, serial);
    rig_run_to(&rig, 4000);
    assert_story(&rig, "REQUESTED 0-4000 DURATION C=1,2,3 A=1,2,3;");
    rig_run_to(&rig, 6000);
    ebb_ale_cycles_interrupt(rig.cycles, rig.now);
    rig_read(&rig, 7000, 1);
    rig_read(&rig, 13000, 2);
    rig_read(&rig, 17000, 2);
    rig_run_to(&rig, 20000);
    assert_story(&rig, "REPEAT_PERIOD 4000-8000 DURATION C=1 !;"
                       "REPEAT_PERIOD 8000-12000 DURATION D=1 !;"
                       "REPEAT_PERIOD 12000-16000 DURATION C=2 !;"
                       "REPEAT_PERIOD 16000-20000 DURATION C=2 D=3;");
    rig_close(&rig);
}

UNIT_TEST(test_a_restart_goes_on_from_the_saved_tags_and_the_recalled_reads)
{
    struct rig rig;
    struct ebb_buffer saved = {0};
    struct ebb_epc recalled = rig_tag(4);
    rig_open(&rig, SPEC(MS("duration", 100), ALL_SETS), 0);
    rig_read(&rig, 0, 1);
    rig_read(&rig, 100, 2);
    rig_read(&rig, 100, 3);
    const struct ebb_ale_cycle *cycle =
        ebb_ale_cycles_advance(rig.cycles, (struct ebb_ale_time){200, MIDNIGHT + 200});
    ebb_ale_tags_save(cycle->tags, true, &saved);
    rig_close(&rig);

    rig_open(&rig, SPEC(START(RTC "10000.100") MS("duration", 100), ALL_SETS), 0);
    ebb_ale_cycles_restore(rig.cycles, ebb_buffer_text(&saved));
    ebb_ale_cycles_recall(rig.cycles, &(struct ebb_ale_read){&recalled, MIDNIGHT});
    rig_read(&rig, 150, 2);
    rig_run_to(&rig, 10200);
    assert_story(&rig, "TRIGGER 100-200 DURATION C=2,4 A=4 !;"
                       "TRIGGER 10100-10200 DURATION D=2,3,4;");
    ebb_buffer_free(&saved);
    rig_close(&rig);
}

UNIT_TEST(test_a_tag_is_in_doubt_until_its_way_has_vouched_for_a_cycle)
{
    struct rig rig;
    rig_open(&rig, SPEC(MS("duration", 100), ALL_SETS), 0);
    rig_read(&rig, 10, 1);
    rig.way = EBB_TEXT("gateway");
    rig_read(&rig, 20, 2);
    rig.promise.horizon = MIDNIGHT + 119;
    rig_run_to(&rig, 300);
    rig.promise.horizon++;
    rig_run_to(&rig, 400);
    assert_story(&rig, "REQUESTED 0-100 DURATION C=1,2 A=1,2;REPEAT_PERIOD 100-200 DURATION D=1 !;"
                       "REPEAT_PERIOD 200-300 DURATION !;REPEAT_PERIOD 300-400 DURATION D=2;");
    rig_close(&rig);
}

UNIT_TEST(test_a_way_is_saved_with_its_tags_and_has_its_own_grace)
{
    struct rig rig;
    struct ebb_buffer saved = {0};
    rig_open(&rig, SPEC(MS("duration", 100), ALL_SETS), 0);
    for (uint64_t serial = 1; serial <= 3; serial++) {
        rig.way = ebb_text_of(serial == 2 ? "gateway" : "");
        rig_read(&rig, 0, serial);
    }
    ebb_ale_tags_save(ebb_ale_cycles_tags(rig.cycles), true, &saved);
    rig_close(&rig);

    rig_open(&rig, SPEC(START(RTC "20000.15000") MS("duration", 100), ALL_SETS), 0);
    ebb_ale_cycles_restore(rig.cycles, ebb_buffer_text(&saved));
    rig.promise = (struct ebb_promise){.horizon = MIDNIGHT + 14000, .deaf_to = MIDNIGHT + 4000};
    rig_run_to(&rig, 20000);
    rig.promise.horizon += 100;
    rig_run_to(&rig, 40000);
    assert_story(&rig, "TRIGGER 15000-15100 DURATION D=1,3 !;TRIGGER 35000-35100 DURATION D=2;");
    ebb_buffer_free(&saved);
    rig_close(&rig);
}

UNIT_TEST(test_a_cycle_that_is_cut_short_deletes_nothing)
{
    struct rig rig;
    rig_open(&rig, SPEC(MS("duration", 100), ALL_SETS), 0);
    rig_read(&rig, 0, 1);
    rig_read(&rig, 130, 2);
    rig_tell(&rig, ebb_ale_cycles_cut(rig.cycles, EBB_ALE_UNREQUEST));
    assert_story(&rig, "REQUESTED 0-100 DURATION C=1 A=1;REPEAT_PERIOD 100-130 UNREQUEST C=2 A=2;");
    rig_close(&rig);

    rig_open(&rig, SPEC(START(ON_TOPIC "go") MS("duration", 100), ALL_SETS), 0);
    rig_read(&rig, 50, 1);
    rig_tell(&rig, ebb_ale_cycles_cut(rig.cycles, EBB_ALE_UNDEFINE));
    assert_story(&rig, "UNDEFINE 50-50 UNDEFINE;");
    rig_close(&rig);
}

UNIT_TEST(test_new_tags_that_find_no_room_are_counted_and_push_out_none)
{
    struct rig rig;
    rig_open(&rig, SPEC(MS("duration", 100), ALL_SETS), 0);
    rig.room = 2;
    rig_read(&rig, 0, 1);
    rig_read(&rig, 0, 2);
    rig_read(&rig, 100, 3);
    rig_read(&rig, 100, 2);
    const struct ebb_ale_cycle *cycle =
        ebb_ale_cycles_advance(rig.cycles, (struct ebb_ale_time){200, MIDNIGHT + 200});
    assert_int_equal(cycle->dropped, 1);
    rig_tell(&rig, cycle);
    rig_jump_to(&rig, 200);
    rig_read(&rig, 200, 3);
    rig_run_to(&rig, 300);
    assert_story(&rig,
                 "REQUESTED 0-100 DURATION C=1,2 A=1,2;REPEAT_PERIOD 100-200 DURATION C=2 D=1;"
                 "REPEAT_PERIOD 200-300 DURATION C=3 A=3 D=2;");
    assert_int_equal(rig.room, 1);
    rig_close(&rig);

    rig_open(&rig, SPEC(MS("duration", 100), CURRENT), 0);
    for (uint64_t serial = 0; serial < EBB_ALE_MAX_TAGS + 5; serial++)
        rig_read(&rig, 0, serial);
    assert_int_equal(ebb_ale_cycles_cut(rig.cycles, EBB_ALE_UNDEFINE)->dropped, 5);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_duration_alone_runs_cycles_back_to_back),
        cmocka_unit_test(
            test_a_repeat_period_runs_from_start_to_start_and_misses_the_reads_between),
        cmocka_unit_test(test_only_a_tag_new_to_the_cycle_puts_off_a_stable_set),
        cmocka_unit_test(test_data_is_available_once_a_tag_passes_a_filter),
        cmocka_unit_test(test_clock_triggers_start_and_stop_cycles),
        cmocka_unit_test(test_any_listed_trigger_counts_and_a_start_is_ignored_while_active),
        cmocka_unit_test(test_a_repeat_period_follows_a_triggered_start),
        cmocka_unit_test(test_one_trigger_as_start_and_stop_leaves_no_gap),
        cmocka_unit_test(test_a_trigger_fires_once_though_the_clocks_round_apart),
        cmocka_unit_test(test_a_step_of_the_wall_clock_moves_triggers_and_not_durations),
        cmocka_unit_test(test_a_clock_trigger_counts_from_midnight_in_its_zone),
        cmocka_unit_test(test_a_late_caller_neither_drifts_nor_gets_empty_cycles),
        cmocka_unit_test(test_reports_are_left_out_when_empty_or_unchanged_after_filtering),
        cmocka_unit_test(test_an_outage_puts_off_the_deletion_of_tags_not_read_since),
        cmocka_unit_test(test_a_restart_goes_on_from_the_saved_tags_and_the_recalled_reads),
        cmocka_unit_test(test_a_tag_is_in_doubt_until_its_way_has_vouched_for_a_cycle),
        cmocka_unit_test(test_a_way_is_saved_with_its_tags_and_has_its_own_grace),
        cmocka_unit_test(test_a_cycle_that_is_cut_short_deletes_nothing),
        cmocka_unit_test(test_new_tags_that_find_no_room_are_counted_and_push_out_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
