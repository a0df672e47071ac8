#include "tests/unit/unit.h"

#include "core/memory.h"
#include "fusion/input/senml.h"

#define NOW INT64_C(1700000000000)

static enum ebb_status show(void *out, struct ebb_event *event,
                            struct ebb_error *error __attribute__((unused)))
{
    ebb_buffer_printf(out, "%lld %.*s ", (long long)event->time, EBB_QUOTE(event->source));
    ebb_encode_parts(out, event);
    ebb_buffer_add_char(out, '\n');
    return EBB_OK;
}

static void assert_resolves(const char *pack, const char *expected)
{
    struct ebb_buffer out = {0};
    struct ebb_error error;
    assert_true(ebb_senml_recognise(ebb_text_of(pack)));
    assert_ok(ebb_senml_decode(ebb_text_of(pack), NOW, show, &out, &error), error);
    assert_text(ebb_buffer_text(&out), expected);
    ebb_buffer_free(&out);
}

UNIT_TEST(bases_hold_until_they_are_replaced)
{
    assert_resolves(
        "[{\"bn\":\"a:\",\"bt\":1.6e9,\"bu\":\"Cel\"},{\"n\":\"x\",\"t\":-0.877,\"v\":1.30},"
        "{\"bn\":\"b\",\"u\":\"%\",\"vb\":true,\"room\":7}]",
        "1599999999123 a:x {\"n\":\"a:x\",\"u\":\"Cel\",\"v\":1.30}\n"
        "1600000000000 b {\"n\":\"b\",\"u\":\"%\",\"vb\":true,\"room\":7}\n");
}

UNIT_TEST(small_times_count_from_now)
{
    assert_resolves("[{\"n\":\"a\",\"vs\":\"\"},{\"n\":\"a\",\"t\":-5,\"s\":2}]",
                    "1700000000000 a {\"n\":\"a\",\"vs\":\"\"}\n"
                    "1699999995000 a {\"n\":\"a\",\"s\":2}\n");
}

UNIT_TEST(bases_add_as_decimals)
{
    assert_resolves("[{\"bn\":\"a\",\"bv\":1000.1,\"bs\":0.1,\"v\":-1000,\"s\":0.2}]",
                    "1700000000000 a {\"n\":\"a\",\"v\":0.1,\"s\":0.3}\n");
}

UNIT_TEST(other_json_is_not_taken_for_a_pack)
{
    static const char *const others[] = {"",
                                         "[]",
                                         "[1,2]",
                                         "{\"n\":\"a\",\"v\":1}",
                                         "[{\"n\":1,\"v\":2}]",
                                         "[{\"t\":5,\"v\":2}]",
                                         "[{\"n\":\"a\",\"v\":1,\"topic\":\"b\"}]",
                                         "[{\"x\":{\"bn\":\"a\"}}]"};
    for (size_t i = 0; i < EBB_COUNT(others); i++)
        assert_false(ebb_senml_recognise(ebb_text_of(others[i])));
    assert_true(ebb_senml_recognise(EBB_TEXT(" [ {\"bn\":\"a\",\"b")));
}

UNIT_TEST(a_bad_record_is_named)
{
    static const char *const cases[][2] = {
        {"[{\"n\":\"a\",\"v\":1},{\"v\":1}]", "event 2: the SenML record has no name"},
        {"[{\"n\":\"a\"}]", "no value"},
        {"[{\"n\":\"a\",\"v\":\"1\"}]", "must be a number"},
        {"[{\"n\":\"a\",\"v\":1,\"vs\":\"b\"}]", "only one of"},
        {"[{\"n\":\"a\",\"v\":1,\"x_\":1}]", "must be understood"},
        {"[{\"n\":\"a\",\"v\":1,\"bver\":11}]", "version 11"},
        {"[{\"n\":\"a\",\"v\":1,\"t\":1e99999}]", "outside the years"},
    };
    for (size_t i = 0; i < EBB_COUNT(cases); i++) {
        struct ebb_buffer out = {0};
        struct ebb_error error;
        assert_int_equal(ebb_senml_decode(ebb_text_of(cases[i][0]), NOW, show, &out, &error),
                         EBB_INVALID);
        assert_contains(error.message, cases[i][1]);
        ebb_buffer_free(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bases_hold_until_they_are_replaced),
        cmocka_unit_test(small_times_count_from_now),
        cmocka_unit_test(bases_add_as_decimals),
        cmocka_unit_test(other_json_is_not_taken_for_a_pack),
        cmocka_unit_test(a_bad_record_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
