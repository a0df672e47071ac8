#include "tests/unit/unit.h"

#include "core/memory.h"
#include "core/regex.h"
#include "core/topic.h"

struct example {
    const char *pattern;
    const char *topic;
    bool matches;
};

UNIT_TEST(test_filters_match_as_in_mqtt)
{
    static const struct example examples[] = {
        {"a/b", "a/b", true},     {"a/b", "a/bc", false},      {"a/+", "a/b", true},
        {"a/+", "a", false},      {"a/+", "a/", true},         {"a/+", "a/b/c", false},
        {"a/#", "a", true},       {"a/#", "a/b/c", true},      {"a/#", "ab", false},
        {"+/+", "/x", true},      {"+", "/x", false},          {"a/+/#", "a", false},
        {"#", "$node/up", false}, {"+/up", "$node/up", false}, {"$node/#", "$node/up", true},
    };
    for (const struct example *it = examples; it < examples + EBB_COUNT(examples); it++) {
        if (ebb_filter_matches(ebb_text_of(it->pattern), ebb_text_of(it->topic)) != it->matches)
            fail_msg("%s on %s", it->pattern, it->topic);
    }
}

UNIT_TEST(test_filters_cover_those_that_match_no_more)
{
    static const struct example examples[] = {
        {"#", "a/#\nb", true},   {"a/#", "a/#", true},  {"a/#", "a/+/c", true},
        {"b\na/+", "a/x", true}, {"a/+", "a/#", false}, {"a/+/#", "a/#", false},
        {"a/x", "a/+", false},   {"a/#", "#", false},   {"a", "a\nb", false},
        {"#", "$node/#", false},
    };
    for (const struct example *it = examples; it < examples + EBB_COUNT(examples); it++) {
        if (ebb_filters_cover(ebb_text_of(it->pattern), ebb_text_of(it->topic)) != it->matches)
            fail_msg("%s over %s", it->pattern, it->topic);
    }
}

UNIT_TEST(test_a_misplaced_wildcard_is_refused)
{
    static const char *const wrong[] = {"", "a#", "#/a", "a/+b", "a/#/", "a\n"};
    struct ebb_error error;
    for (size_t i = 0; i < EBB_COUNT(wrong); i++)
        assert_int_equal(ebb_filter_check(ebb_text_of(wrong[i]), &error), EBB_INVALID);
}

UNIT_TEST(test_a_regular_expression_matches_the_whole_text_exactly)
{
    /* The last two explode in a way that the trial cannot find, and are still decided. */
    static const struct example examples[] = {
        {"EVENT/.*", "EVENT/x", true},
        {"EVENT/.*", "xEVENT/x", false},
        {"a|ab", "ab", true},
        {"a", "ab", false},
        {"(\\w+/)*.", "a/b/\xE2\x82\xAC", true},
        {"[x]y(a|aa)+b", "xyaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaac", false},
        {"[x]y((a|aa)+b|a*c)", "xyaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaac", true},
    };
    struct ebb_error error;
    for (const struct example *it = examples; it < examples + EBB_COUNT(examples); it++) {
        struct ebb_regex *regex = NULL;
        assert_ok(ebb_regex_compile(ebb_text_of(it->pattern), &regex, &error), error);
        assert_int_equal(ebb_regex_match(regex, ebb_text_of(it->topic)),
                         it->matches ? EBB_REGEX_YES : EBB_REGEX_NO);
        ebb_regex_free(&regex);
    }
}

UNIT_TEST(test_a_broken_or_explosive_expression_is_refused)
{
    static const char *const wrong[][2] = {{"a(", "parenthesis"},   {"*", "quantifier"},
                                           {"(a+)+$", "explosive"}, {"alarm/(a|aa)+b", "explosive"},
                                           {"(.*)*x", "explosive"}, {"(\\d+)*x", "explosive"}};
    struct ebb_error error;
    struct ebb_regex *regex = NULL;
    for (size_t i = 0; i < EBB_COUNT(wrong); i++) {
        assert_int_equal(ebb_regex_compile(ebb_text_of(wrong[i][0]), &regex, &error), EBB_INVALID);
        assert_contains(error.message, wrong[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_filters_match_as_in_mqtt),
        cmocka_unit_test(test_filters_cover_those_that_match_no_more),
        cmocka_unit_test(test_a_misplaced_wildcard_is_refused),
        cmocka_unit_test(test_a_regular_expression_matches_the_whole_text_exactly),
        cmocka_unit_test(test_a_broken_or_explosive_expression_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
