/* Rights by topic, against every short filter and topic. */
#include "tests/unit/unit.h"

#include "core/memory.h"
#include "core/topic.h"
#include "eventmgr/policy/caller.h"

enum { WORDS = 4, MOST_TEXTS = WORDS + WORDS * WORDS + WORDS * WORDS * WORDS };

struct texts {
    struct ebb_text all[MOST_TEXTS];
    size_t count;
};

static struct ebb_arena arena;

/* Each valid filter of one to three levels from `words`. */
static struct texts combine(const char *const words[WORDS])
{
    struct texts texts = {0};
    struct ebb_buffer text = {0};
    struct ebb_error error;
    for (size_t number = 1; number <= MOST_TEXTS; number++) {
        ebb_buffer_truncate(&text, 0);
        for (size_t rest = number; rest > 0; rest = (rest - 1) / WORDS)
            ebb_buffer_printf(&text, "%s%s", rest < number ? "/" : "", words[(rest - 1) % WORDS]);
        if (ebb_filter_check(ebb_buffer_text(&text), &error) == EBB_OK)
            texts.all[texts.count++] = ebb_arena_text(&arena, ebb_buffer_text(&text));
    }
    ebb_buffer_free(&text);
    return texts;
}

#define FILTERS combine((const char *[]){"a", "$n", "+", "#"})
#define TOPICS combine((const char *[]){"a", "$n", "b", "ab"})

static struct ebb_caller reader_of(struct ebb_text filter)
{
    return (struct ebb_caller){EBB_CALLER_TOKEN, "token:t",
                               .rights.scopes[EBB_RIGHT_HISTORY] = filter};
}

/* Returns whether the caller got a selector. If so it picks what is both wanted and permitted, and
 * if not, there is no such topic. */
static bool check_selection(const struct ebb_caller *caller, enum ebb_syntax syntax,
                            struct ebb_text pattern, const struct texts *topics, size_t *picked)
{
    struct ebb_selector *plain, *narrowed = NULL;
    struct ebb_error error;
    assert_ok(ebb_selector_new(syntax, pattern, &plain, &error), error);
    bool selects =
        ebb_caller_select(caller, EBB_RIGHT_HISTORY, syntax, pattern, &narrowed, &error) == EBB_OK;
    *picked = 0;
    for (const struct ebb_text *topic = topics->all; topic < topics->all + topics->count; topic++) {
        bool is_due = ebb_selector_matches(plain, *topic) &&
                      ebb_caller_may(caller, EBB_RIGHT_HISTORY, *topic);
        if (is_due != (selects && ebb_selector_matches(narrowed, *topic)))
            fail_msg("%s for %s, with a right to %s", topic->bytes, pattern.bytes,
                     caller->rights.scopes[EBB_RIGHT_HISTORY].bytes);
        *picked += is_due;
    }
    ebb_selector_free(&plain);
    ebb_selector_free(&narrowed);
    return selects;
}

UNIT_TEST(test_a_filter_is_narrowed_or_refused_exactly_when_it_could_get_nothing)
{
    struct texts filters = FILTERS, topics = TOPICS;
    for (size_t held = 0; held < filters.count; held++) {
        struct ebb_caller caller = reader_of(filters.all[held]);
        for (size_t wanted = 0, picked; wanted < filters.count; wanted++) {
            bool selects =
                check_selection(&caller, EBB_SYNTAX_FILTER, filters.all[wanted], &topics, &picked);
            assert_int_equal(selects, picked > 0);
        }
    }
}

UNIT_TEST(test_a_regular_expression_is_narrowed_and_never_refused_wrongly)
{
    static const char *const patterns[] = {
        ".*",      "a",       "b/b",      "b/.*",      "a/?b", "a/*b",     "b/{0}/a", "b/a|a",
        "(?i)B/A", "b/(a|b)", "\\$n/.*",  "^b/a$",     "a.b",  "a/\\E?b",  "[$]n",    "b//?a",
        "a/b.*",   "ab/a/b",  "a/(?#)?b", "b/[^/]+/a", "a/+b", "b/\\w/\\w"};
    struct texts filters = FILTERS, topics = TOPICS;
    size_t refusals = 0, picked;
    for (size_t held = 0; held < filters.count; held++) {
        struct ebb_caller caller = reader_of(filters.all[held]);
        for (size_t i = 0; i < EBB_COUNT(patterns); i++)
            refusals += !check_selection(&caller, EBB_SYNTAX_REGEX, ebb_text_of(patterns[i]),
                                         &topics, &picked);
    }
    assert_true(refusals > 0);
}

UNIT_TEST(test_a_right_to_all_of_a_filter_leaves_out_none_of_its_topics)
{
    struct texts filters = FILTERS, topics = TOPICS;
    struct ebb_error error;
    for (size_t held = 0; held < filters.count; held++) {
        struct ebb_caller caller = reader_of(filters.all[held]);
        for (size_t wanted = 0; wanted < filters.count; wanted++) {
            struct ebb_text filter = filters.all[wanted];
            bool has_all =
                ebb_caller_require_all(&caller, EBB_RIGHT_HISTORY, filter, &error) == EBB_OK;
            assert_true(has_all || wanted != held);
            for (size_t i = 0; has_all && i < topics.count; i++)
                assert_true(!ebb_filter_matches(filter, topics.all[i]) ||
                            ebb_caller_may(&caller, EBB_RIGHT_HISTORY, topics.all[i]));
        }
    }
}

UNIT_TEST(test_only_the_lone_hash_takes_in_the_node_s_own_topics)
{
    struct ebb_caller whole = reader_of(EBB_TEXT("#")), nearly = reader_of(EBB_TEXT("+/#"));
    assert_true(ebb_caller_may(&whole, EBB_RIGHT_HISTORY, EBB_TEXT("$node/audit")));
    assert_true(ebb_caller_has(&whole, EBB_RIGHT_ALL_HISTORY));
    assert_false(ebb_caller_may(&whole, EBB_RIGHT_SUBSCRIBE, EBB_TEXT("a")));
    assert_false(ebb_caller_may(&nearly, EBB_RIGHT_HISTORY, EBB_TEXT("$node/audit")));
    assert_false(ebb_caller_has(&nearly, EBB_RIGHT_ALL_HISTORY));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_filter_is_narrowed_or_refused_exactly_when_it_could_get_nothing),
        cmocka_unit_test(test_a_regular_expression_is_narrowed_and_never_refused_wrongly),
        cmocka_unit_test(test_a_right_to_all_of_a_filter_leaves_out_none_of_its_topics),
        cmocka_unit_test(test_only_the_lone_hash_takes_in_the_node_s_own_topics),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ebb_arena_free(&arena);
    return failures;
}
