/* Rules over the events of other nodes, whose horizons hold them. */
#include "tests/unit/fusion/rig.h"

#define OVERDUE(clauses)                                                                           \
    "rule overdue when a: \"van\" and not \"shop\" (after[0s, 10s] a) " clauses                    \
    " then emit \"alarm\" end "

static void hear(struct rig *rig, const char *forward, struct ebb_promise promise, int64_t at)
{
    struct ebb_child_report report = {promise.node, ebb_text_of(forward), {1, {promise}}, at};
    ebb_engine_hear(rig->engine, &report);
    ebb_engine_advance(rig->engine, at);
}

static void hear_gateway(struct rig *rig, int64_t horizon, int64_t at)
{
    hear(rig, "#", (struct ebb_promise){"gw", horizon}, at);
}

/* The gateway has sent a van's departure, and is then cut off. */
static struct rig *cut_after_departure(const char *rules)
{
    struct rig *rig = rig_new(rules);
    hear_gateway(rig, 1000, 1000);
    rig_send(rig, "van", 2000, "");
    hear_gateway(rig, 3000, 3000);
    return rig;
}

UNIT_TEST(an_absence_waits_for_the_child_that_holds_the_answer)
{
    struct rig *rig = cut_after_departure(OVERDUE(""));
    ebb_engine_advance(rig->engine, 600000);
    rig_restart(rig);
    ebb_engine_advance(rig->engine, 700000);
    assert_contains(rig_explain(rig, "overdue"), "\"waits_for\":\"gw\"");
    rig_feed(rig, "shop", 11000, "");
    rig_feed(rig, "van", 20000, "");
    hear_gateway(rig, 30000, 700001);
    rig_expect(rig, "");
    hear_gateway(rig, 30001, 700002);
    rig_expect(rig, "alarm 20000..30000; ");
    rig_free(rig);
}

UNIT_TEST(a_child_holds_only_the_rules_that_its_topics_reach)
{
    struct rig *rig =
        rig_new(OVERDUE("") "rule pass when e: \"raw/+\" then emit \"seen\" end "
                            "rule quiet when not \"seen\" for 5s then emit \"q\" end");
    hear(rig, "other\nraw/#", (struct ebb_promise){"gw", 1000}, 1000);
    rig_send(rig, "van", 2000, "");
    ebb_engine_advance(rig->engine, 60000);
    rig_expect(rig, "alarm 2000..12000; ");
    hear(rig, "other\nraw/#", (struct ebb_promise){"gw", 60000}, 60000);
    rig_expect(rig, "q 1000..6000; ");
    rig_free(rig);
}

UNIT_TEST(after_its_wait_a_rule_goes_on_and_names_the_child)
{
    struct rig *rig = cut_after_departure(OVERDUE("wait 1m"));
    ebb_engine_advance(rig->engine, 63000);
    rig_expect(rig, "");
    assert_int_equal(ebb_engine_next_due(rig->engine), 63001);
    rig_restart(rig);
    ebb_engine_advance(rig->engine, 63001);
    rig_expect(rig, "alarm 2000..12000 cut_off=gw incomplete; ");
    assert_contains(rig_explain(rig, "overdue"), "\"goes_on_without\":\"gw\"");

    hear_gateway(rig, 70000, 70000);
    rig_send(rig, "van", 90000, "");
    hear_gateway(rig, 110000, 110000);
    rig_expect(rig, "alarm 90000..100000; ");
    rig_free(rig);
}

UNIT_TEST(a_rule_may_wait_forever)
{
    struct rig *rig = cut_after_departure(OVERDUE("wait forever"));
    ebb_engine_advance(rig->engine, INT64_C(400) * 86400000);
    rig_expect(rig, "");
    assert_int_equal(ebb_engine_next_due(rig->engine), EBB_FOREVER);
    rig_free(rig);
}

UNIT_TEST(a_window_that_lacks_late_events_is_flagged_after_the_child_returns)
{
    struct rig *rig = rig_new("rule sum when w: \"x\" over 1m wait 5s "
                              "then emit \"n\" (n = count(w)) end");
    hear_gateway(rig, 1000, 1000);
    ebb_engine_advance(rig->engine, 20000);
    rig_feed(rig, "x", 10000, "");
    rig_feed(rig, "x", 25000, "");
    hear_gateway(rig, 26000, 26000);
    rig_feed(rig, "x", 99000, "");
    hear_gateway(rig, 100000, 100000);
    assert_contains(rig->brief.bytes, "n 25000..25000 n=1 cut_off=gw incomplete; ");
    assert_contains(rig->brief.bytes, "n 99000..99000 n=1; ");
    rig_free(rig);
}

UNIT_TEST(a_rule_waits_as_long_as_what_feeds_it_but_not_for_a_filter)
{
    struct rig *rig = cut_after_departure(
        OVERDUE("wait 2m") "rule pass when e: \"raw\" then emit \"seen\" end "
                           "rule a when not \"seen\" for 9s wait 5s then emit \"unseen\" end "
                           "rule b when not \"alarm\" for 20s wait 5s then emit \"calm\" end");
    ebb_engine_advance(rig->engine, 100000);
    rig_expect(rig, "unseen 1000..10000 cut_off=gw incomplete; ");
    hear_gateway(rig, 100000, 100000);
    rig_expect(rig, "alarm 2000..12000; calm 12000..32000; ");
    rig_free(rig);
}

UNIT_TEST(time_in_which_a_child_could_not_hear_is_not_silence)
{
    for (int answered = 0; answered < 2; answered++) {
        struct rig *rig = cut_after_departure(OVERDUE(""));
        struct ebb_promise back = {"gw", 50000, .deaf_from = 4000, .deaf_to = 50000};
        hear(rig, "#", back, 50000);
        rig_restart(rig);
        rig_expect(rig, "");
        if (answered)
            rig_feed(rig, "shop", 9000, "");
        back.horizon = 80000;
        hear(rig, "#", back, 80000);
        rig_expect(rig, answered ? "" : "alarm 2000..12000 incomplete; ");
        rig_free(rig);
    }
}

UNIT_TEST(a_child_could_hear_for_as_long_as_it_made_promises)
{
    struct rig *rig = cut_after_departure(OVERDUE(""));
    hear(rig, "#", (struct ebb_promise){"slow", 3000}, 3000);
    hear_gateway(rig, 20000, 20000);
    for (int64_t at = 50000; at < 50002; at++)
        hear(rig, "#", (struct ebb_promise){"gw", at, .deaf_from = 2000, .deaf_to = 50000}, at);
    hear(rig, "#", (struct ebb_promise){"slow", 50002}, 50002);
    rig_expect(rig, "alarm 2000..12000; ");
    rig_free(rig);
}

UNIT_TEST(a_deadline_that_waits_for_a_child_is_judged_by_when_the_node_itself_was_down)
{
    for (int down_at_the_deadline = 0; down_at_the_deadline < 2; down_at_the_deadline++) {
        struct rig *rig = rig_new(OVERDUE(""));
        ebb_engine_advance(rig->engine, 400);
        ebb_engine_resume(rig->engine, 500);
        hear_gateway(rig, 1000, 1000);
        rig_send(rig, "van", 2000, "");
        ebb_engine_advance(rig->engine, down_at_the_deadline ? 11000 : 13000);
        ebb_engine_resume(rig->engine, 14000);
        ebb_engine_advance(rig->engine, 100000);
        ebb_engine_resume(rig->engine, 101000);
        hear_gateway(rig, 200000, 200000);
        rig_expect(rig,
                   down_at_the_deadline ? "alarm 2000..12000 incomplete; " : "alarm 2000..12000; ");
        rig_free(rig);
    }
}

UNIT_TEST(a_rule_that_is_loaded_during_a_cut_waits_too)
{
    struct rig *rig = cut_after_departure("");
    ebb_engine_advance(rig->engine, 60000);
    rig_load(rig, OVERDUE(""));
    assert_true(ebb_engine_warm_since(rig->engine) <= 2000);
    rig->warms = true;
    rig_feed(rig, "van", 2000, "");
    ebb_engine_warm_end(rig->engine);
    hear_gateway(rig, 61000, 61000);
    rig_expect(rig, "alarm 2000..12000; ");
    rig_free(rig);
}

UNIT_TEST(a_child_that_leaves_holds_nothing)
{
    struct rig *rig = cut_after_departure(OVERDUE("wait forever"));
    ebb_engine_advance(rig->engine, 60000);
    ebb_engine_hear(rig->engine, &(struct ebb_child_report){"gw", .at = 60000});
    assert_int_equal(ebb_engine_next_due(rig->engine), 60000);
    ebb_engine_advance(rig->engine, 60000);
    rig_expect(rig, "alarm 2000..12000 cut_off=gw incomplete; ");
    rig_free(rig);
}

UNIT_TEST(a_promise_names_a_cut_node_so_that_rules_above_choose_their_own_wait)
{
    struct rig *fusion = cut_after_departure(""), *central = rig_new(OVERDUE("wait 1m"));
    struct ebb_child_report report = {"fusion", EBB_TEXT("#")};
    rig_send(central, "van", 2000, "");
    for (report.at = 3000; report.at <= 63000; report.at += 1000) {
        ebb_engine_promise(fusion->engine, "fusion", report.at, EBB_NO_TIME, &report.horizons);
        assert_int_equal(ebb_horizons_least(&report.horizons), 3000);
        ebb_engine_hear(central->engine, &report);
        ebb_engine_advance(central->engine, report.at);
    }
    rig_expect(central, "");
    ebb_engine_advance(central->engine, 63001);
    rig_expect(central, "alarm 2000..12000 cut_off=gw incomplete; ");
    rig_free(fusion);
    rig_free(central);
}

UNIT_TEST(a_promise_stays_behind_what_the_rules_may_still_emit)
{
    struct rig *rig = rig_new("rule context when a: \"a\" and b: latest \"b\" (after[0s, 8s] a) "
                              "then emit \"out\" end");
    struct ebb_horizons horizons;
    ebb_engine_advance(rig->engine, 20000);
    ebb_engine_promise(rig->engine, "gw", 20000, EBB_NO_TIME, &horizons);
    assert_int_equal(horizons.count, 1);
    assert_true(horizons.promises[0].horizon <= 12000);
    rig_free(rig);
}

UNIT_TEST(ingress_rules_emit_nothing_for_a_forwarded_event)
{
    struct rig *rig = rig_new("ingress rule note when e: \"x\" then emit \"noted\" end");
    rig_send(rig, "x", 1, "");
    rig->flags = EBB_FORWARDED;
    rig_send(rig, "x", 2, "");
    rig_expect(rig, "noted 1..1; ");
    rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_absence_waits_for_the_child_that_holds_the_answer),
        cmocka_unit_test(a_child_holds_only_the_rules_that_its_topics_reach),
        cmocka_unit_test(after_its_wait_a_rule_goes_on_and_names_the_child),
        cmocka_unit_test(a_rule_may_wait_forever),
        cmocka_unit_test(a_window_that_lacks_late_events_is_flagged_after_the_child_returns),
        cmocka_unit_test(a_rule_waits_as_long_as_what_feeds_it_but_not_for_a_filter),
        cmocka_unit_test(time_in_which_a_child_could_not_hear_is_not_silence),
        cmocka_unit_test(a_child_could_hear_for_as_long_as_it_made_promises),
        cmocka_unit_test(
            a_deadline_that_waits_for_a_child_is_judged_by_when_the_node_itself_was_down),
        cmocka_unit_test(a_rule_that_is_loaded_during_a_cut_waits_too),
        cmocka_unit_test(a_child_that_leaves_holds_nothing),
        cmocka_unit_test(a_promise_names_a_cut_node_so_that_rules_above_choose_their_own_wait),
        cmocka_unit_test(a_promise_stays_behind_what_the_rules_may_still_emit),
        cmocka_unit_test(ingress_rules_emit_nothing_for_a_forwarded_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
