#include "tests/unit/unit.h"

#include "core/limits.h"
#include "core/memory.h"
#include "netmgr/query.h"

static bool wildcard(const char *pattern, const char *text)
{
    return ebb_wildcard_matches(ebb_text_of(pattern), ebb_text_of(text));
}

static enum ebb_status run(const char *text, bool *matched, struct ebb_error *error)
{
    const struct ebb_part attributes[] = {{EBB_TEXT("PID"), EBB_TEXT("a")},
                                          {EBB_TEXT("SID"), EBB_TEXT("b==c")},
                                          {EBB_TEXT("Des"), EBB_TEXT("Lamp (hall)")},
                                          {EBB_TEXT("Note"), EBB_TEXT("")}};
    struct ebb_arena arena = {0};
    const struct ebb_attribute_query *query;
    enum ebb_status status = ebb_attribute_query_parse(ebb_text_of(text), &arena, &query, error);
    *matched =
        status == EBB_OK && ebb_attribute_query_matches(query, attributes, EBB_COUNT(attributes));
    ebb_arena_free(&arena);
    return status;
}

static bool matches(const char *text)
{
    struct ebb_error error;
    bool matched;
    assert_ok(run(text, &matched, &error), error);
    return matched;
}

static void assert_refused(const char *text, const char *cause)
{
    struct ebb_error error;
    bool matched;
    assert_int_not_equal(run(text, &matched, &error), EBB_OK);
    assert_contains(error.message, cause);
}

UNIT_TEST(without_a_star_a_pattern_is_equality)
{
    assert_true(wildcard("Foo", "Foo"));
    assert_false(wildcard("Foo", "Food"));
    assert_false(wildcard("Foo", "foo"));
}

UNIT_TEST(pieces_match_anywhere_in_any_order)
{
    assert_true(wildcard("Foo*", "xFoo"));
    assert_true(wildcard("b*a", "ab"));
    assert_true(wildcard("*a*b**c*d*e*", "edcba"));
    assert_true(wildcard("*", ""));
    assert_false(wildcard("a*b*c*d*f", "edcba"));
}

UNIT_TEST(terms_compare_exactly)
{
    assert_true(matches("(PID==a)"));
    assert_true(matches("(SID==b==c)"));
    assert_true(matches("(Des==Lamp (hall))"));
    assert_true(matches("(Des==hall*Lamp)"));
    assert_true(matches("(Note==)"));
    assert_true(matches("(PID!=*)"));
    assert_false(matches("(PID!=a)"));
    assert_false(matches("(PID== a)"));
    assert_false(matches("( PID==a)"));
}

UNIT_TEST(a_term_on_a_missing_key_is_false)
{
    assert_false(matches("(Other==*)"));
    assert_false(matches("(Other!=a)"));
}

UNIT_TEST(groups_nest_and_and_binds_tighter)
{
    assert_true(matches("((PID==a))"));
    assert_true(matches("(PID==a)||(PID==x)&&(PID==y)"));
    assert_false(matches("((PID==a)||(PID==x))&&(PID==y)"));
    assert_true(matches(" ( ((PID==x) || (PID==a)) && ((SID==x)||((SID==b*)&&(PID!=x))) ) "));
}

UNIT_TEST(a_broken_query_is_refused_with_its_place)
{
    assert_refused("", "expected ( at the end");
    assert_refused("PID==a", "expected ( at \"PID==a\"");
    assert_refused("((PID==a)", "expected ) at the end");
    assert_refused("(PID=a)", "KEY==VALUE");
    assert_refused("(PID==a)&(PID==a)", "expected && or || at \"&(");
}

UNIT_TEST(nesting_is_limited)
{
    struct ebb_buffer text = {0};
    for (int i = 0; i <= EBB_MAX_NESTING; i++)
        ebb_buffer_add_char(&text, '(');
    ebb_buffer_add_string(&text, "PID==a");
    for (int i = 0; i < EBB_MAX_NESTING; i++)
        ebb_buffer_add_char(&text, ')');
    assert_true(matches(text.bytes + 1));
    assert_refused(text.bytes, "nesting limit of 64");
    ebb_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_star_a_pattern_is_equality),
        cmocka_unit_test(pieces_match_anywhere_in_any_order),
        cmocka_unit_test(terms_compare_exactly),
        cmocka_unit_test(a_term_on_a_missing_key_is_false),
        cmocka_unit_test(groups_nest_and_and_binds_tighter),
        cmocka_unit_test(a_broken_query_is_refused_with_its_place),
        cmocka_unit_test(nesting_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
