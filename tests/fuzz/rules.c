/* Rules and their checkpoints. */
#include "fusion/condition.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/notation.h"
#include "tests/fuzz/story.h"
#include "tests/fuzz/targets.h"

static enum ebb_status judge(void *condition, struct ebb_event *event, struct ebb_error *error)
{
    EBB_TRY(ebb_event_complete(event, error));
    bool holds = ebb_condition_holds(condition, event);
    REQUIRE(ebb_condition_holds(condition, event) == holds);
    return EBB_OK;
}

static bool try_as_condition(struct ebb_text text, struct ebb_text events)
{
    struct ebb_condition *condition = NULL;
    struct ebb_error error;
    bool good = accepted(ebb_condition_compile(text, NULL, &condition, &error), &error) &&
                accepted(decode_events(events, SIZE_MAX, judge, condition, &error), &error);
    ebb_condition_free(&condition);
    return good;
}

/* Rules or one condition, a story, and perhaps an ontology. Restarts must change nothing. */
bool fuzz_rules(struct ebb_text input)
{
    struct ebb_text rules = take_section(&input), lines = take_section(&input);
    struct story plain = {{{"rules.ebb", rules}, {"things.ttl", input}}, input.length > 0 ? 2 : 1};
    struct story twin = plain;
    twin.restarts = true;
    bool good;
    if (story_begin(&plain)) {
        good = story_tell(&plain, lines);
        REQUIRE(story_begin(&twin) && story_tell(&twin, lines) == good);
        story_finish(&plain);
        story_finish(&twin);
        require_same("a restart changes the results", ebb_buffer_text(&plain.told),
                     ebb_buffer_text(&twin.told));
    } else {
        good = try_as_condition(rules, lines);
    }
    story_end(&plain);
    story_end(&twin);
    return good;
}

enum { HASH_BYTES = 8 };

/* Each line is a distance from the end, how many bytes to cut there, and what to put instead. */
static void edit(struct ebb_buffer *state, struct ebb_text lines)
{
    while (lines.length > 0) {
        struct ebb_buffer edited = {0};
        struct ebb_text line = take_line(&lines), rest = ebb_buffer_text(state);
        size_t distance = take_number(&line) % (rest.length + 1);
        take_letter(&line);
        ebb_buffer_add_text(&edited, take_bytes(&rest, rest.length - distance));
        take_bytes(&rest, take_number(&line));
        notation_write(&(struct notation){0}, line, &edited);
        ebb_buffer_add_text(&edited, rest);
        ebb_buffer_free(state);
        *state = edited;
    }
}

/* The hash catches damage, so the edits get a new one, and meet the checks behind it. */
static bool forge(struct story *story, struct ebb_text edits)
{
    struct ebb_buffer state = {0};
    ebb_engine_save(story->engine, &state);
    ebb_buffer_truncate(&state, state.length - HASH_BYTES);
    edit(&state, edits);
    uint64_t hash = ebb_text_hash(ebb_buffer_text(&state));
    for (int i = 0; i < HASH_BYTES; i++, hash >>= 8)
        ebb_buffer_add_char(&state, (char)hash);
    story->is_forged = true;
    bool good = story_restore(story, ebb_buffer_text(&state));
    ebb_buffer_free(&state);
    return good;
}

/* A line with the number of a rule, and then edits of its checkpoint. What is restored must run. */
bool fuzz_checkpoint(struct ebb_text input)
{
#define RULE(body, parts) "rule r " body " then emit \"o\" (" parts ") end"
    static const char *const rules[] = {
        RULE("when a: \"a\" and b: \"b\" (k == a.k) within 9s cooldown 1s", "...a"),
        RULE("when a: \"a\" and not \"c\" (k == a.k, after[0s, 9s] a)", "v = a.v"),
        RULE("when b: \"b\" and a: latest \"a\" (k == b.k)", "v = a.v"),
        RULE("per k when a: not \"a\" for 9s", "v = a.v"),
        RULE("per k when a: \"a\" next b: (v > 0)", "v = a.v"),
        RULE("per k when w: \"a\" (v > 0) for 9s", "v = avg(w.v)"),
        RULE("per k when w: \"a\" every 1m", "v = stddev(w.v), n = count_distinct(w.v)"),
        RULE("when w: \"a\" over 20s every 10s", "v = max(w.v), f = first(w.v)"),
        RULE("when w: \"a\" over 9s", "v = min(w.v), all = collect(w.v)"),
        RULE("when w: \"a\" over 2 events", "v = sum(w.v)"),
        "track t from \"a\" by v at k gone after 2s with collection end",
        "dedupe \"a\" by k within 9s end " RULE("when a: \"a\"", "v = a.v"),
    };
#undef RULE
    const struct ebb_text lines = EBB_TEXT("h0\n{\"topic\":\"a\",\"k\":1,\"v\":2}\n+1500\nh0\n"
                                           "{\"topic\":\"a\",\"k\":\"x\",\"v\":3.5}\n+1500\nh0\n"
                                           "{\"topic\":\"b\",\"k\":1}\n"
                                           "{\"topic\":\"a\",\"k\":1,\"v\":4}\n");
    struct ebb_text choice = take_line(&input);
    const char *rule = rules[take_number(&choice) % (sizeof rules / sizeof *rules)];
    struct story story = {{{"rules.ebb", ebb_text_of(rule)}}, 1};
    REQUIRE(story_begin(&story) && story_tell(&story, lines));
    bool good = forge(&story, input);
    if (good) {
        struct ebb_buffer again = {0};
        story_tell(&story, lines);
        ebb_engine_save(story.engine, &again);
        ebb_buffer_free(&again);
        story_finish(&story);
    }
    story_end(&story);
    return good;
}
