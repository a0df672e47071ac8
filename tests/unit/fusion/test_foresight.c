/* So many rules that the engine fetches ahead, which must change no result. */
#include "tests/unit/fusion/rig.h"

#include <stdio.h>

#include "core/batch.h"
#include "tests/sim/chance.h"

enum { SITES = 300, EVENTS = 12000, REACH = 2000 };

static void write_rules(struct ebb_buffer *rules, int first)
{
    for (int site = first; site < SITES; site++)
        ebb_buffer_printf(
            rules,
            "rule joined%1$d when box: \"box\" (site == \"s%1$d\") and reading: \"reading\" "
            "(site == \"s%1$d\", v > 1, before[0s, 2s] box) then emit \"joined\" end "
            "rule kept%1$d when e: \"other\" (source == \"s%1$d\", v == %1$d) "
            "cooldown 1s then emit \"kept\" end ",
            site);
}

struct draw {
    const char *topic;
    int site, value;
};

static void add_event(struct ebb_batch *batch, struct draw draw)
{
    char site[16], value[16];
    snprintf(site, sizeof site, "s%d", draw.site);
    snprintf(value, sizeof value, "%d", draw.value);
    struct ebb_part parts[] = {{EBB_TEXT("site"), ebb_text_of(site), EBB_STRING},
                               {EBB_TEXT("v"), ebb_text_of(value), EBB_NUMBER}};
    struct ebb_event event = EBB_EMPTY_EVENT;
    struct ebb_error error;
    event.topic = ebb_text_of(draw.topic);
    event.source = parts[0].value;
    event.time = event.end = (int64_t)batch->count;
    event.parts = parts;
    event.part_count = draw.value == 0 ? 0 : 2;
    assert_ok(ebb_batch_add(batch, &event, &error), error);
}

/* Returns how many pairs the joins must find. The last site has no rules. */
static size_t make_events(struct ebb_batch *batch)
{
    static const char *const topics[] = {"box",     "other",   "unknown",
                                         "reading", "reading", "reading"};
    struct draw draws[EVENTS];
    struct chance chance = {7};
    size_t pairs = 0;
    for (int i = 0; i < EVENTS; i++) {
        struct draw *draw = &draws[i];
        draw->topic = topics[chance_below(&chance, 6)];
        draw->site = chance_below(&chance, SITES + 1);
        draw->value = chance_below(&chance, 9);
        add_event(batch, *draw);
        if (draw->topic != topics[0] || draw->site == SITES || draw->value == 0)
            continue;
        for (int earlier = i > REACH ? i - REACH : 0; earlier < i; earlier++)
            pairs += strcmp(draws[earlier].topic, "reading") == 0 &&
                     draws[earlier].site == draw->site && draws[earlier].value > 1;
    }
    return pairs;
}

static void play(struct rig *rig, const struct ebb_batch *batch, size_t at, bool foresees)
{
    if (foresees)
        ebb_engine_foresee(rig->engine, &batch->events[at], batch->count - at);
    ebb_engine_advance(rig->engine, batch->events[at].end);
    ebb_engine_feed(rig->engine, &batch->events[at]);
}

static size_t occurrences(const char *text, const char *word)
{
    size_t count = 0;
    for (size_t length = strlen(word); *text != '\0'; text++)
        count += *text == *word && strncmp(text, word, length) == 0;
    return count;
}

UNIT_TEST(test_every_pair_is_found_among_many_rules)
{
    struct ebb_buffer rules = {0};
    struct ebb_batch batch = {0};
    size_t pairs = make_events(&batch);
    write_rules(&rules, 0);
    struct rig *rig = rig_new(rules.bytes);
    for (size_t at = 0; at < batch.count; at++)
        play(rig, &batch, at, true);
    assert_true(pairs > 1000);
    assert_int_equal(occurrences(rig->brief.bytes, "joined "), pairs);
    rig_free(rig);
    ebb_batch_free(&batch);
    ebb_buffer_free(&rules);
}

UNIT_TEST(test_looking_ahead_changes_nothing_though_the_rules_change_meanwhile)
{
    struct ebb_buffer rules = {0}, fewer = {0}, states[2] = {{0}};
    struct ebb_batch batch = {0};
    struct rig *rigs[2];
    make_events(&batch);
    write_rules(&rules, 0);
    write_rules(&fewer, 30);
    for (size_t i = 0; i < 2; i++) {
        struct rig *rig = rigs[i] = rig_new(rules.bytes);
        for (size_t at = 0; at < batch.count; at++) {
            play(rig, &batch, at, i == 1);
            if (at % 3000 == 1000)
                rig_load(rig, at % 6000 == 1000 ? fewer.bytes : rules.bytes);
            if (at == 5000 && i == 1)
                rig_restart(rig);
        }
        ebb_engine_list(rig->engine, &states[i]);
        ebb_buffer_add_string(&states[i], rig_explain(rig, "joined77"));
    }
    assert_contains(rigs[0]->brief.bytes, "kept ");
    assert_string_equal(rigs[0]->json.bytes, rigs[1]->json.bytes);
    assert_string_equal(states[0].bytes, states[1].bytes);
    for (size_t i = 0; i < 2; i++) {
        rig_free(rigs[i]);
        ebb_buffer_free(&states[i]);
    }
    ebb_batch_free(&batch);
    ebb_buffer_free(&rules);
    ebb_buffer_free(&fewer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_pair_is_found_among_many_rules),
        cmocka_unit_test(test_looking_ahead_changes_nothing_though_the_rules_change_meanwhile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
