/* A join's short cuts, and the plans that like rules share, must change nothing that is seen. */
#include "tests/unit/fusion/rig.h"

#include <stdio.h>

#include "core/memory.h"

static int below(uint64_t *seed, unsigned limit)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)((*seed >> 33) % limit);
}

/* Points and intervals, of which some are late, flagged or without a number. */
static void send_random_events(struct rig *rig, uint64_t seed)
{
    static const char *const values[] = {"0", "1", "2", "\"n/a\""};
    static const unsigned flags[] = {EBB_FUTURE, EBB_INCOMPLETE};
    for (int64_t clock = 1000; clock < 3000; clock += below(&seed, 6)) {
        char parts[128], topic[] = {(char)('a' + below(&seed, 3)), '\0'};
        int64_t end = clock - (below(&seed, 8) == 0 ? below(&seed, 60) : 0);
        snprintf(parts, sizeof parts, "\"same\":1,\"v\":%s,\"end\":\"1970-01-01T00:00:%02d.%03dZ\"",
                 values[below(&seed, 4)], (int)(end / 1000), (int)(end % 1000));
        size_t flag = (size_t)below(&seed, 40);
        rig->flags = flag < EBB_COUNT(flags) ? flags[flag] : 0;
        ebb_engine_advance(rig->engine, clock);
        rig_feed(rig, topic, end - (below(&seed, 4) == 0 ? below(&seed, 30) : 0), parts);
        if (below(&seed, 200) == 0)
            rig_restart(rig);
    }
}

/* What explain says from `from` up to `to`. */
static void add_excerpt(struct rig *rig, const char *from, const char *to)
{
    const char *start = strstr(rig_explain(rig, "r"), from);
    ebb_buffer_add(&rig->json, start, (size_t)(strstr(start, to) - start));
}

/* A key that is always the same rules out lanes and gates, and a `having` the other short cuts. */
static void expect_same_without_short_cuts(const char *when, const char *then)
{
    struct rig *rigs[2];
    for (int slow = 0; slow < 2; slow++) {
        char rules[512];
        snprintf(rules, sizeof rules,
                 "rule r %s when %s %s then %s end "
                 "rule fed when e: \"out/0\" then emit \"last/one\" (t = e.time, i = e.id) end",
                 slow ? "per same" : "", when, slow ? "having 1 == 1" : "", then);
        rigs[slow] = rig_new(rules);
        send_random_events(rigs[slow], 11);
        assert_contains(rigs[slow]->json.bytes, "\"topic\":\"out");
        add_excerpt(rigs[slow], "\"events\"", "\"state_bytes\"");
        add_excerpt(rigs[slow], "\"emitted\"", "\"having\"");
    }
    assert_true(strcmp(rigs[0]->json.bytes, rigs[1]->json.bytes) == 0);
    rig_free(rigs[0]);
    rig_free(rigs[1]);
}

UNIT_TEST(test_short_cuts_give_the_events_and_counts_of_a_full_search)
{
    static const char *const whens[] = {
        "x: \"a\" or y: \"b\" (v > 0)",
        "x: \"a\" or y: \"+\" (v == 1)",
        "x: \"a\" or y: \"b\" within 10ms",
        "x: \"a\" and y: \"b\" (before[0ms, 20ms] x)",
        "x: \"a\" and y: \"+\" (before[-5ms, 20ms] x) within 30ms",
        "x: \"a\" (v == 1) and y: \"b\" (before[0ms, 20ms] x) and \"c\" (before[0ms, 20ms] x)",
        "y: \"b\" and x: \"a\" (after[0ms, 20ms] y) and \"c\" (before[0ms, 20ms] x)",
        "x: \"a\" and y: \"+\" (before[0ms, 20ms] x) and \"+\" (before[0ms, 9ms] x)",
        "x: \"a\" and y: \"b\" (before[0ms, 20ms] x) and \"c\" (before[0ms, 9ms] y)",
        "x: \"a\" and (y: \"b\" (before[0ms, 9ms] x) or y: \"+\" (before[0ms, 9ms] x))",
        "x: \"a\" and y: \"b\" (after[0ms, 20ms] x) and not \"c\" (after[0ms, 3ms] y)",
    };
    static const char *const thens[] = {
        "emit \"out/0\" (k = \"constant\", v = x.v, t = x.end)",
        "emit \"out/x\" (v = y.v)",
        "emit \"out/x\" (...y)",
        "emit \"out/x\" (more = x.v + 1)",
        "emit \"out/{x.v + 1}\"",
        "emit \"out/{coalesce(y.v, 0)}\"",
        "emit \"out/1\" emit \"out/2\" (v = x.v)",
    };
    for (size_t i = 0; i < EBB_COUNT(whens); i++) {
        for (size_t j = 0; j < EBB_COUNT(thens); j++)
            expect_same_without_short_cuts(whens[i], thens[j]);
    }
}

UNIT_TEST(test_the_last_pattern_keeps_to_each_pattern_that_it_names)
{
    struct rig *rig = rig_new("rule r when x: \"a\" and y: \"b\" (before[0ms, 20ms] x) "
                              "and \"c\" (before[0ms, 20ms] x, before[0ms, 5ms] y) "
                              "then emit \"out\" end");
    const char *topics = "cbcb";
    for (int i = 0; i < 4; i++)
        rig_send(rig, (char[]){topics[i], '\0'}, 100 + 4 * i, "");
    rig_send(rig, "a", 115, "");
    rig_expect(rig, "out 100..115; out 108..115; ");
    rig_free(rig);
}

UNIT_TEST(test_a_cooldown_judges_each_match_of_one_arrival)
{
    struct rig *rig = rig_new("rule r when x: \"a\" and y: \"b\" (before[0s, 1s] x) cooldown 1s "
                              "then emit \"out\" end");
    rig_send(rig, "b", 1, "");
    rig_send(rig, "b", 2, "");
    rig_send(rig, "a", 3, "");
    rig_expect(rig, "out 1..3; ");
    assert_contains(rig_explain(rig, "r"), "\"in_cooldown\":1");
    rig_free(rig);
}

UNIT_TEST(test_an_event_without_an_id_is_left_out_of_the_causes)
{
    struct rig *rig = rig_new("rule r when x: \"a\" and y: \"b\" (before[0s, 1s] x) "
                              "then emit \"out\" end");
    const char *const ids[] = {"p", "", "q", "r"};
    for (int64_t i = 0; i < 4; i++)
        ebb_engine_feed(rig->engine, &(struct ebb_event){.id = ebb_text_of(ids[i]),
                                                         .topic = EBB_TEXT("b"),
                                                         .time = i,
                                                         .end = i});
    rig_feed(rig, "a", 9, "");
    const char *const causes[] = {"[\"1\",\"p\"]", "[\"1\"]", "[\"1\",\"q\"]", "[\"1\",\"r\"]"};
    const char *rest = rig->json.bytes;
    for (size_t i = 0; i < EBB_COUNT(causes); i++)
        assert_non_null(rest = strstr(rest, causes[i]));
    rig_free(rig);
}

UNIT_TEST(test_a_relation_that_limits_a_start_is_still_tried)
{
    struct rig *rig = rig_new("rule r when x: \"a\" and y: \"b\" (after[0ms, 10ms] x) within 1s "
                              "then emit \"out\" end");
    rig_feed(rig, "b", 95, "\"end\":\"1970-01-01T00:00:00.105Z\"");
    rig_feed(rig, "b", 110, "\"end\":\"1970-01-01T00:00:00.500Z\"");
    rig_feed(rig, "b", 111, "");
    rig_feed(rig, "a", 100, "");
    rig_expect(rig, "out 100..500; ");
    rig_free(rig);
}

#define SITE(name, site, more, parts)                                                              \
    "rule " name " when x: \"a/" site "\" (site == " site ") and y: \"b\" (site == " site          \
    ", " more ") then emit \"out/" name "\" (" parts ") end "
#define USUAL "v != 0, after[0s, 1s] x"
#define SECOND SITE("two", "2", USUAL, "v = x.v, site = 2")

UNIT_TEST(test_like_rules_keep_their_own_state_counts_and_constants)
{
    struct rig *rig = rig_new(SITE("one", "1", USUAL, "v = x.v, site = 1") SECOND);
    rig_send(rig, "a/1", 0, "\"site\":1,\"v\":10");
    rig_send(rig, "a/2", 1, "\"site\":2,\"v\":20");
    rig_send(rig, "b", 2, "\"site\":2,\"v\":0");
    rig_send(rig, "b", 3, "\"site\":2,\"v\":1");
    rig_send(rig, "b", 4, "\"site\":1,\"v\":1");
    rig_expect(rig, "out/two 1..3 v=20 site=2; out/one 0..4 v=10 site=1; ");
    assert_contains(rig_explain(rig, "one"), "\"v != 0\",\"turned_away\":0");
    assert_contains(rig_explain(rig, "two"), "\"v != 0\",\"turned_away\":1");

    rig_load(rig, SECOND); /* The rule whose plan it ran from is gone. */
    rig_send(rig, "b", 5, "\"site\":2,\"v\":1");
    rig_load(rig, SITE("new", "3", USUAL, "v = x.v") SECOND);
    rig_send(rig, "b", 6, "\"site\":2,\"v\":1");
    rig_expect(rig, "out/two 1..5 v=20 site=2; out/two 1..6 v=20 site=2; ");
    ebb_engine_advance(rig->engine, 10000);
    assert_contains(rig_explain(rig, "two"), "\"state_bytes\":0");
    rig_free(rig);
}

UNIT_TEST(test_rules_that_differ_in_more_than_their_routes_are_not_taken_as_alike)
{
    static const char *const rules[] = {
        SITE("usual", "1", USUAL, "v = x.v"),
        SITE("clause", "1", "v != 1, after[0s, 1s] x", "v = x.v"),
        SITE("bound", "1", "v != 0, after[0s, 1ms] x", "v = x.v"),
        SITE("part", "1", USUAL, "v = x.w"),
        SITE("slot", "1", USUAL, "v = y.v"),
        SITE("copy", "1", USUAL, "v = x.v, ...y"),
    };
    struct ebb_buffer text = {0};
    for (size_t i = 0; i < EBB_COUNT(rules); i++)
        ebb_buffer_add_string(&text, rules[i]);
    struct rig *rig = rig_new(text.bytes);
    ebb_buffer_free(&text);
    rig_send(rig, "a/1", 0, "\"site\":1,\"v\":10,\"w\":11");
    rig_send(rig, "b", 2, "\"site\":1,\"v\":1");
    rig_expect(rig, "out/usual 0..2 v=10; out/part 0..2 v=11; out/slot 0..2 v=1; "
                    "out/copy 0..2 v=10 site=1; ");
    rig_free(rig);
}

UNIT_TEST(test_events_that_find_no_partner_are_counted_once_and_history_not_at_all)
{
    const char *rule = "rule r when box: \"box\" and reading: \"reading\" (before[0s, 10s] box) "
                       "then emit \"out\" end";
    struct rig *rig = rig_new("");
    ebb_engine_advance(rig->engine, 100);
    rig_load(rig, rule);
    rig->warms = true;
    for (int64_t time = 1; time <= 20; time++)
        rig_feed(rig, "reading", time, "");
    rig->warms = false;
    ebb_engine_warm_end(rig->engine);
    for (int64_t time = 101; time <= 150; time++) {
        rig_send(rig, time == 110 ? "box" : "reading", time, "");
        if (time == 111)
            assert_contains(rig_explain(rig, "r"), "\"reached\":10,\"fitted\":10,");
        if (time == 130)
            rig_load(rig, rule);
        if (time == 140)
            rig_restart(rig);
    }
    assert_contains(rig_explain(rig, "r"), "\"reached\":49,\"fitted\":49,\"conditions\":[{\"text\":"
                                           "\"before[0s, 10s] box\",\"turned_away\":40}]");
    rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_short_cuts_give_the_events_and_counts_of_a_full_search),
        cmocka_unit_test(test_the_last_pattern_keeps_to_each_pattern_that_it_names),
        cmocka_unit_test(test_a_cooldown_judges_each_match_of_one_arrival),
        cmocka_unit_test(test_an_event_without_an_id_is_left_out_of_the_causes),
        cmocka_unit_test(test_a_relation_that_limits_a_start_is_still_tried),
        cmocka_unit_test(test_like_rules_keep_their_own_state_counts_and_constants),
        cmocka_unit_test(test_rules_that_differ_in_more_than_their_routes_are_not_taken_as_alike),
        cmocka_unit_test(test_events_that_find_no_partner_are_counted_once_and_history_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
