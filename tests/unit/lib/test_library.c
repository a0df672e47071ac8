/* The promises of ebbtide.h that need no node. */
#include "tests/unit/unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/ebbtide.h"

#define SILENCE "rule silent per source when not \"beat\" () for 10s then emit \"silent\" () end"
#define WARM "rule warm when r: \"temp\" (T > 8) then emit \"warm\" (T = r.T) end"
#define LOAD(rig, ...)                                                                             \
    ebb_rule_engine_load((rig)->engine, (ebb_setting[]){__VA_ARGS__, {NULL}}, &(rig)->failure)

struct rig {
    ebb_rule_engine *engine;
    ebb_failure failure;
    ebb_event *last;
    int derived;
    ebb_result from_callback;
};

static void keep(void *context, const ebb_event *event)
{
    struct rig *rig = context;
    ebb_event_free(rig->last);
    rig->last = ebb_event_clone(event);
    rig->derived++;
    rig->from_callback = ebb_rule_engine_feed(rig->engine, event, NULL);
}

static void start(struct rig *rig, const char *rules)
{
    *rig = (struct rig){ebb_rule_engine_new(keep, rig)};
    assert_int_equal(LOAD(rig, {"rules-text", rules}, {"grace", "5s"}), EBB_SUCCESS);
}

static void stop(struct rig *rig)
{
    ebb_rule_engine_free(rig->engine);
    ebb_event_free(rig->last);
}

static ebb_result feed(struct rig *rig, const char *topic, int64_t time)
{
    ebb_event *event = ebb_event_new(topic);
    ebb_event_set_source(event, "probe");
    ebb_event_set_time(event, time, time);
    ebb_event_set_number(event, "T", 9.5);
    ebb_result result = ebb_rule_engine_feed(rig->engine, event, &rig->failure);
    ebb_event_free(event);
    return result;
}

static void advance(struct rig *rig, int64_t now)
{
    assert_int_equal(ebb_rule_engine_advance(rig->engine, now, NULL), EBB_SUCCESS);
}

static void assert_json(const ebb_event *event, const char *expected)
{
    char *json = ebb_event_json(event);
    assert_string_equal(json, expected);
    free(json);
}

UNIT_TEST(test_setters_replace_and_remove_and_text_stays_text)
{
    ebb_event *event = ebb_event_new("a");
    ebb_event_set_text(event, "tag", "old");
    ebb_event_set_number(event, "T", 0.1 + 0.2);
    ebb_event_set_text(event, "gone", "x");
    ebb_event_set_text(event, "tag", "007\",\"topic\":\"b");
    ebb_event_set_text(event, "gone", NULL);
    ebb_event_set_number(event, "bad", NAN);
    ebb_event_set_text(event, ebb_event_key(event, 0), ebb_event_text(event, "tag"));
    ebb_event_set_id(event, "x-1");
    ebb_event_set_id(event, ebb_event_id(event) + 2);
    assert_json(event, "{\"id\":\"1\",\"topic\":\"a\",\"parts\":{"
                       "\"tag\":\"007\\\",\\\"topic\\\":\\\"b\",\"T\":0.3,\"bad\":null}}");
    assert_null(ebb_event_text(event, "bad"));
    assert_true(isnan(ebb_event_number(event, "tag")) && isnan(ebb_event_number(event, "gone")));
    assert_null(ebb_event_key(event, 3));
    assert_string_equal(ebb_event_source(event), "");
    assert_true(ebb_event_time(event) == EBB_TIME_NONE);
    ebb_event_free(event);
}

UNIT_TEST(test_parsing_takes_exactly_one_event)
{
    ebb_event *event;
    ebb_failure failure;
    assert_int_equal(ebb_event_parse("\xEF\xBB\xBF{\"topic\":\"a\",\"time\":2,\"n\":1.50,\"n\":2,"
                                     "\"DeviceID\":\"d\"}\r\n",
                                     &event, NULL),
                     EBB_SUCCESS);
    assert_string_equal(ebb_event_text(event, "n"), "1.50");
    assert_string_equal(ebb_event_source(event), "d");
    assert_int_equal(ebb_event_end(event), 2000);
    ebb_event_set_number(event, "n", 3);
    assert_string_equal(ebb_event_key(event, 1), "DeviceID");
    ebb_event_free(event);

    const char *refused[][2] = {{"", "no event"},
                                {"{\"topic\":\"a\"}\n{\"topic\":\"b\"}", "more than one"},
                                {"{\"topic\":\"a\"} {", "ends inside"},
                                {"{\"T\":1}", "topic"}};
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(ebb_event_parse(refused[i][0], &event, &failure), EBB_ERROR_INVALID);
        assert_null(event);
        assert_contains(failure.message, refused[i][1]);
    }
}

UNIT_TEST(test_a_bad_event_is_refused_by_name)
{
    struct rig rig;
    start(&rig, WARM);
    assert_int_equal(feed(&rig, "temp", EBB_TIME_NONE), EBB_ERROR_INVALID);
    assert_contains(rig.failure.message, "no time");
    assert_int_equal(feed(&rig, "temp", INT64_MAX), EBB_ERROR_INVALID);
    assert_int_equal(feed(&rig, "", 0), EBB_ERROR_INVALID);
    assert_int_equal(ebb_rule_engine_advance(rig.engine, INT64_MAX, NULL), EBB_ERROR_INVALID);
    ebb_event *event = ebb_event_new("temp");
    ebb_event_set_text(event, "unit", "\xB0");
    assert_int_equal(ebb_rule_engine_feed(rig.engine, event, &rig.failure), EBB_ERROR_INVALID);
    assert_contains(rig.failure.message, "the part \"unit\"");
    ebb_event_free(event);
    assert_int_equal(rig.derived, 0);

    advance(&rig, 5000);
    assert_int_equal(feed(&rig, "temp", EBB_TIME_NONE), EBB_SUCCESS);
    assert_json(rig.last, "{\"id\":\"r1\",\"topic\":\"warm\",\"time\":\"1970-01-01T00:00:05.000Z\","
                          "\"end\":\"1970-01-01T00:00:05.000Z\",\"source\":\"probe\","
                          "\"rule\":\"warm\",\"parts\":{\"T\":9.5},\"causes\":[\"e1\"]}");
    assert_int_equal(rig.from_callback, EBB_ERROR_MISUSE);
    stop(&rig);
}

UNIT_TEST(test_a_failed_load_changes_nothing)
{
    struct rig rig;
    start(&rig, WARM);
    assert_int_equal(LOAD(&rig, {"rules-text", SILENCE}, {"rules-text", "\nrule x whn"}),
                     EBB_ERROR_INVALID);
    assert_contains(rig.failure.message, "text-2.ebb:2:");
    assert_int_equal(LOAD(&rig, {"latenes", "1s"}), EBB_ERROR_INVALID);
    assert_contains(rig.failure.message, "did you mean \"lateness\"");
    assert_int_equal(LOAD(&rig, {"lateness", "a/#=forever"}), EBB_ERROR_INVALID);
    assert_int_equal(LOAD(&rig, {"rules", "absent.ebb"}), EBB_ERROR_NOT_FOUND);
    assert_int_equal(feed(&rig, "temp", 0), EBB_SUCCESS);
    assert_int_equal(rig.derived, 1);
    stop(&rig);
}

UNIT_TEST(test_only_the_clock_settles_a_silence)
{
    struct rig rig;
    start(&rig, SILENCE);
    assert_int_equal(LOAD(&rig, {"rules-text", SILENCE}, {"lateness", "beat=3s"}), EBB_SUCCESS);
    const int64_t beats[] = {50000, 8000, 0}; /* Before the first advance, nothing is late. */
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(feed(&rig, "beat", beats[i]), EBB_SUCCESS);
    advance(&rig, 12000);
    assert_int_equal(ebb_rule_engine_next_due(rig.engine), 21001);
    advance(&rig, 21000);
    assert_int_equal(rig.derived, 0);
    advance(&rig, 21001);
    assert_int_equal(rig.derived, 1);
    assert_int_equal(ebb_event_end(rig.last), 18000);
    assert_false(ebb_event_flagged(rig.last, "incomplete"));

    assert_int_equal(ebb_rule_engine_finish(rig.engine, 60000, NULL), EBB_SUCCESS);
    assert_int_equal(rig.derived, 2);
    assert_int_equal(feed(&rig, "beat", 70000), EBB_ERROR_MISUSE);
    char *json;
    assert_int_equal(ebb_rule_engine_explain(rig.engine, "silent", &json, NULL), EBB_SUCCESS);
    assert_contains(json, "\"matches\":2");
    free(json);
    assert_int_equal(ebb_rule_engine_explain(rig.engine, "loud", &json, NULL), EBB_ERROR_NOT_FOUND);
    assert_null(json);
    stop(&rig);
}

UNIT_TEST(test_downtime_is_not_silence_and_a_damaged_checkpoint_changes_nothing)
{
    struct rig rig;
    start(&rig, SILENCE);
    advance(&rig, 0);
    assert_int_equal(feed(&rig, "beat", 0), EBB_SUCCESS);
    void *checkpoint;
    size_t size;
    assert_int_equal(ebb_rule_engine_save(rig.engine, &checkpoint, &size, NULL), EBB_SUCCESS);
    stop(&rig);

    start(&rig, WARM);
    for (size_t at = 0; at < size; at++) {
        assert_int_equal(ebb_rule_engine_restore(rig.engine, checkpoint, at, NULL),
                         EBB_ERROR_INVALID);
        ((char *)checkpoint)[at] ^= 2;
        assert_int_equal(ebb_rule_engine_restore(rig.engine, checkpoint, size, NULL),
                         EBB_ERROR_INVALID);
        ((char *)checkpoint)[at] ^= 2;
    }
    assert_int_equal(feed(&rig, "temp", 0), EBB_SUCCESS);
    assert_int_equal(rig.derived, 1);

    assert_int_equal(ebb_rule_engine_restore(rig.engine, checkpoint, size, NULL), EBB_SUCCESS);
    free(checkpoint);
    assert_int_equal(ebb_rule_engine_resume(rig.engine, 60000, NULL), EBB_SUCCESS);
    assert_int_equal(rig.derived, 1);
    advance(&rig, 65000);
    assert_string_equal(ebb_event_rule(rig.last), "silent");
    assert_true(ebb_event_flagged(rig.last, "incomplete"));
    stop(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_setters_replace_and_remove_and_text_stays_text),
        cmocka_unit_test(test_parsing_takes_exactly_one_event),
        cmocka_unit_test(test_a_bad_event_is_refused_by_name),
        cmocka_unit_test(test_a_failed_load_changes_nothing),
        cmocka_unit_test(test_only_the_clock_settles_a_silence),
        cmocka_unit_test(test_downtime_is_not_silence_and_a_damaged_checkpoint_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
