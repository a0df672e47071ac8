/* What a live host relies on: restarts, reloads, pauses, late events and limits. */
#include "tests/unit/fusion/rig.h"

#include "fusion/condition.h"

#define DOOR "rule door when d: \"door\" (open == true) for 10m then emit \"alarm\" end "
#define OVERDUE                                                                                    \
    "rule overdue when a: \"van\" and not \"shop\" (k == a.k, after[0s, 10s] a) "                  \
    "then emit \"lost\" (k = a.k) end "
#define COUNTS "rule counts per source when w: \"t\" every 10s then emit \"n\" (n = count(w)) end "

UNIT_TEST(test_a_reload_or_a_restart_does_not_move_a_later_deadline)
{
    struct rig *rig = rig_new(DOOR);
    rig_send(rig, "door", 0, "\"open\":true");
    ebb_engine_advance(rig->engine, 200000);
    rig_load(rig, COUNTS "rule door # respaced\n when d: \"door\" (open==true) for 10m "
                         "then emit \"alarm\" end");
    rig_restart(rig);
    ebb_engine_resume(rig->engine, 590000);
    assert_int_equal(ebb_engine_next_due(rig->engine), 600001);
    ebb_engine_advance(rig->engine, 600000);
    rig_expect(rig, "");
    ebb_engine_advance(rig->engine, 600001);
    rig_expect(rig, "alarm 0..600000; ");
    rig_free(rig);
}

UNIT_TEST(test_unheard_deadlines_wait_for_the_grace_and_still_feed_other_rules)
{
    struct rig *rig = rig_new(OVERDUE "rule sum when w: \"lost\" every 20s "
                                      "then emit \"n\" (n = count(w)) end");
    rig_send(rig, "van", 0, "\"k\":1");
    rig_send(rig, "van", 1000, "\"k\":2");
    ebb_engine_resume(rig->engine, 60000);
    rig_feed(rig, "shop", 5000, "\"k\":1");
    rig_restart(rig);
    ebb_engine_advance(rig->engine, 89999);
    rig_expect(rig, "");
    assert_int_equal(ebb_engine_next_due(rig->engine), 90000);
    ebb_engine_advance(rig->engine, 90000);
    rig_expect(rig, "lost 1000..11000 k=2 incomplete; n 0..20000 n=1 incomplete; ");
    rig_free(rig);
}

UNIT_TEST(test_a_future_event_reaches_only_filters_and_windows_close_on_time)
{
    struct rig *rig = rig_new(COUNTS "rule all when e: \"t\" (x == 1) cooldown 1d "
                                     "then emit \"seen\" end");
    rig_send(rig, "t", 1000, "\"source\":\"a\"");
    rig->flags = EBB_FUTURE;
    rig_feed(rig, "t", 80000000, "\"source\":\"b\",\"x\":1");
    rig->flags = 0;
    rig_send(rig, "t", 2000, "\"source\":\"a\",\"x\":1");
    rig_expect(rig, "seen 80000000..80000000; seen 2000..2000; ");
    ebb_engine_advance(rig->engine, 10001);
    rig_expect(rig, "n 0..10000 n=2; ");
    assert_int_equal(ebb_engine_next_due(rig->engine), EBB_FOREVER);
    rig_free(rig);
}

UNIT_TEST(test_a_flood_of_late_events_makes_two_reports)
{
    struct rig *rig = rig_new(COUNTS);
    ebb_engine_advance(rig->engine, 100000);
    for (int i = 0; i < 5000; i++)
        rig_feed(rig, "t", i, "\"source\":\"a\"");
    ebb_engine_advance(rig->engine, 200000);
    rig_expect(rig, "$rule/counts/late 100000..100000 count=1; "
                    "$rule/counts/late 200000..200000 count=4999; ");
    rig_free(rig);
}

UNIT_TEST(test_a_slow_clock_neither_loses_nor_invents_an_alarm)
{
    struct rig *rig =
        rig_new(DOOR OVERDUE "rule quiet per k when not \"beat\" for 5s then emit \"quiet\" end");
    ebb_engine_advance(rig->engine, 3000);
    rig_feed(rig, "door", 0, "\"open\":true");
    rig_feed(rig, "van", 0, "\"k\":1");
    rig_feed(rig, "beat", 0, "\"k\":1");
    ebb_engine_advance(rig->engine, 20000);
    rig_expect(rig, "quiet 3000..8000; lost 0..10000 k=1; ");
    rig_feed(rig, "door", 17000, "\"open\":false");
    ebb_engine_advance(rig->engine, 9000000);
    rig_expect(rig, "");
    rig_free(rig);
}

UNIT_TEST(test_a_topics_lateness_delays_what_it_feeds)
{
    struct rig *rig = rig_new("");
    rig->settings.topic_lateness = &(struct ebb_topic_lateness){EBB_TEXT("shop/#"), 60000};
    rig->settings.topic_lateness_count = 1;
    rig_load(rig, OVERDUE "rule sum when w: \"lost\" every 20s then emit \"n\" end");
    rig_send(rig, "van", 0, "\"k\":1");
    assert_int_equal(ebb_engine_horizon(rig->engine, EBB_TEXT("shop")), -60000);
    ebb_engine_advance(rig->engine, 70000);
    rig_expect(rig, "");
    ebb_engine_advance(rig->engine, 80001);
    rig_expect(rig, "lost 0..10000 k=1; n 0..20000; ");
    rig_free(rig);
}

UNIT_TEST(test_warm_up_builds_state_and_does_not_fire_for_the_past)
{
    struct rig *rig = rig_new(COUNTS);
    rig_send(rig, "t", 30000, "\"source\":\"a\"");
    rig_load(rig, COUNTS OVERDUE);
    assert_in_range(30000 - ebb_engine_warm_since(rig->engine), 10000, 100000);
    rig->warms = true;
    rig_feed(rig, "van", 15000, "\"k\":1");
    rig_feed(rig, "van", 25000, "\"k\":2");
    rig_feed(rig, "t", 30000, "\"source\":\"a\"");
    ebb_engine_warm_end(rig->engine);
    rig_expect(rig, "");
    ebb_engine_advance(rig->engine, 50000);
    rig_expect(rig, "lost 25000..35000 k=2; n 30000..40000 n=1; ");
    rig_free(rig);
}

UNIT_TEST(test_a_paused_channel_concludes_nothing_from_what_it_missed)
{
    struct ebb_error error;
    struct rig *rig =
        rig_new(OVERDUE "rule quiet per k when not \"van\" for 5s "
                        "then emit \"quiet\" end rule other channel b when e: \"shop\" "
                        "then emit \"seen\" end");
    rig_send(rig, "van", 0, "\"k\":1");
    assert_ok(ebb_engine_pause(rig->engine, EBB_TEXT("default"), true, &error), error);
    rig_restart(rig);
    rig_send(rig, "shop", 1000, "\"k\":1");
    ebb_engine_advance(rig->engine, 60000);
    ebb_engine_list(rig->engine, &rig->json);
    assert_contains(rig->json.bytes,
                    "\"kind\":\"channel\",\"channel\":\"default\",\"state\":\"paused\"");
    assert_ok(ebb_engine_pause(rig->engine, EBB_TEXT("default"), false, &error), error);
    ebb_engine_advance(rig->engine, 90000);
    rig_expect(rig, "seen 1000..1000; quiet 60000..65000; ");
    assert_int_equal(ebb_engine_pause(rig->engine, EBB_TEXT("c"), true, &error), EBB_NOT_FOUND);
    rig_free(rig);
}

UNIT_TEST(test_a_rule_past_its_state_limit_stops_and_the_others_go_on)
{
    struct rig *rig = rig_new("");
    rig->settings.max_state_bytes = 10000;
    rig_load(rig, COUNTS "rule big when a: \"t\" and b: \"u\" within forever then emit \"x\" end");
    for (int i = 0; i < 1000; i++)
        rig_send(rig, "t", i, "\"source\":\"a\"");
    ebb_engine_advance(rig->engine, 10001);
    assert_contains(rig->brief.bytes, "$rule/big/stopped");
    assert_contains(rig->brief.bytes, "n 0..10000 n=1000; ");
    assert_contains(rig_explain(rig, "big"), "\"state\":\"stopped\"");
    assert_contains(rig_explain(rig, "big"), "\"state_bytes\":0");
    rig_free(rig);
}

UNIT_TEST(test_a_failed_load_changes_nothing)
{
    struct ebb_error error;
    struct rig *rig = rig_new(OVERDUE);
    struct ebb_rule_source broken = {"broken.ebb", EBB_TEXT(OVERDUE COUNTS "rule")};
    rig_send(rig, "van", 0, "\"k\":1");
    assert_int_equal(ebb_engine_load(rig->engine, &broken, 1, &rig->settings, &error), EBB_INVALID);
    rig_send(rig, "t", 20000, "\"source\":\"a\"");
    ebb_engine_advance(rig->engine, 90000);
    rig_expect(rig, "lost 0..10000 k=1; ");
    rig_free(rig);
}

UNIT_TEST(test_explain_counts_indexed_conditions_across_reloads_and_shows_what_waits)
{
    const char *rules = OVERDUE "rule hot when e: \"t\" (T > 8, room == \"a\", T % 2 == 0) "
                                "then emit \"x/{e.nothing}\" end";
    struct rig *rig = rig_new(rules);
    rig_send(rig, "t", 0, "\"room\":\"b\",\"T\":10");
    rig_send(rig, "t", 0, "\"room\":\"a\",\"T\":\"N\"");
    rig_load(rig, rules);
    rig_send(rig, "t", 0, "\"room\":\"a\",\"T\":1");
    rig_restart(rig);
    rig_send(rig, "t", 0, "\"room\":\"a\",\"T\":9");
    rig_send(rig, "t", 0, "\"room\":\"a\",\"T\":10");
    const char *json = rig_explain(rig, "hot");
    assert_contains(json, "\"events\":5,\"matches\":1,\"late\":0,\"not_numeric\":1,\"refused\":1");
    assert_contains(json, "{\"text\":\"T > 8\",\"turned_away\":2},{\"text\":\"room == \\\"a\\\"\","
                          "\"turned_away\":1},{\"text\":\"T % 2 == 0\",\"turned_away\":1}");
    rig_send(rig, "van", 0, "\"k\":1");
    rig_send(rig, "van", 1000, "\"k\":2");
    rig_send(rig, "shop", 2000, "\"k\":1");
    assert_contains(rig_explain(rig, "overdue"),
                    "\"waiting_count\":1,\"waiting\":[{\"for\":\"its deadline\",\"until\":"
                    "\"1970-01-01T00:00:11.000Z\"");
    rig_free(rig);
}

UNIT_TEST(test_a_condition_is_tried_on_one_event)
{
    struct ebb_error error;
    struct ebb_condition *condition = NULL;
    struct ebb_part part = {EBB_TEXT("T"), EBB_TEXT("9"), EBB_STRING};
    struct ebb_event event = {.topic = EBB_TEXT("a/b"), .parts = &part, .part_count = 1};
    assert_int_equal(ebb_condition_compile(EBB_TEXT("T >"), NULL, &condition, &error), EBB_INVALID);
    assert_ok(ebb_condition_compile(EBB_TEXT("T > 8 and level(topic, 2) == \"b\""), NULL,
                                    &condition, &error),
              error);
    assert_true(ebb_condition_holds(condition, &event));
    part.value = EBB_TEXT("8");
    assert_false(ebb_condition_holds(condition, &event));
    ebb_condition_free(&condition);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_reload_or_a_restart_does_not_move_a_later_deadline),
        cmocka_unit_test(test_unheard_deadlines_wait_for_the_grace_and_still_feed_other_rules),
        cmocka_unit_test(test_a_future_event_reaches_only_filters_and_windows_close_on_time),
        cmocka_unit_test(test_a_flood_of_late_events_makes_two_reports),
        cmocka_unit_test(test_a_slow_clock_neither_loses_nor_invents_an_alarm),
        cmocka_unit_test(test_a_topics_lateness_delays_what_it_feeds),
        cmocka_unit_test(test_warm_up_builds_state_and_does_not_fire_for_the_past),
        cmocka_unit_test(test_a_paused_channel_concludes_nothing_from_what_it_missed),
        cmocka_unit_test(test_a_rule_past_its_state_limit_stops_and_the_others_go_on),
        cmocka_unit_test(test_a_failed_load_changes_nothing),
        cmocka_unit_test(
            test_explain_counts_indexed_conditions_across_reloads_and_shows_what_waits),
        cmocka_unit_test(test_a_condition_is_tried_on_one_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
