#include "tests/unit/unit.h"

#include "core/event.h"
#include "core/json.h"
#include "core/map.h"
#include "core/memory.h"
#include "core/size.h"
#include "core/suggest.h"

UNIT_TEST(test_only_what_xml_can_carry_is_clean)
{
    static const char *const clean[] = {"", "a\tb\r\n", "\xC2\xB0", "\xEF\xBF\xBD",
                                        "\xF4\x8F\xBF\xBF"};
    static const char *const unclean[] = {
        "\x01",         "\xB0",         "\xC0\xAF",     "\xE2\x82",
        "\xED\xA0\x80", "\xEF\xBF\xBF", "\xE0\x80\x80", "\xF4\x90\x80\x80"};
    struct ebb_error error;
    for (size_t i = 0; i < EBB_COUNT(clean); i++)
        assert_ok(ebb_text_check(ebb_text_of(clean[i]), &error), error);
    for (size_t i = 0; i < EBB_COUNT(unclean); i++) {
        for (int offset = 0; offset < 20; offset++) { /* At each place in a word, and between. */
            struct ebb_buffer text = {0};
            ebb_buffer_printf(&text, "%*s%s%*s", offset, "", unclean[i], 19 - offset, "");
            assert_int_equal(ebb_text_check(ebb_buffer_text(&text), &error), EBB_INVALID);
            ebb_text_scrub(text.bytes);
            assert_ok(ebb_text_check(ebb_buffer_text(&text), &error), error);
            ebb_buffer_free(&text);
        }
    }
}

UNIT_TEST(test_a_message_is_clean_whatever_it_quotes)
{
    struct ebb_error error;
    ebb_error_set(&error, EBB_FULL, "%.2s", "a\xE2\x82\xAC");
    assert_int_equal(ebb_wrap(&error, "line %d", 3), EBB_FULL);
    assert_string_equal(error.message, "line 3: a?");
}

UNIT_TEST(test_integers_are_read_exactly_or_not_at_all)
{
    static const char *const wrong[] = {"", "-", "+1", "1 ", "1.0", "9223372036854775808"};
    int64_t value = 0;
    assert_true(ebb_text_to_integer(EBB_TEXT("-9223372036854775808"), &value));
    struct ebb_buffer text = {0};
    ebb_buffer_add_integer(&text, value);
    assert_string_equal(text.bytes, "-9223372036854775808");
    ebb_buffer_free(&text);
    for (size_t i = 0; i < EBB_COUNT(wrong); i++)
        assert_false(ebb_text_to_integer(ebb_text_of(wrong[i]), &value));
}

UNIT_TEST(test_only_json_numbers_are_numbers)
{
    static const char *const numbers[] = {"0", "-0.50", "1E400", "12e-3"};
    static const char *const others[] = {"", "007", "+1", "1.", ".5", "1e", "0x1", "NaN", "1,5"};
    for (size_t i = 0; i < EBB_COUNT(numbers); i++)
        assert_true(ebb_json_is_number(ebb_text_of(numbers[i])));
    for (size_t i = 0; i < EBB_COUNT(others); i++)
        assert_false(ebb_json_is_number(ebb_text_of(others[i])));
}

UNIT_TEST(test_sizes_as_people_write_them)
{
    static const char *const wrong[] = {"", "-1", "MB", "1X", "1KiBs", "1,5G", "inf", "1e30"};
    struct ebb_error error;
    int64_t bytes = 0;
    char text[EBB_SIZE_TEXT];
    assert_ok(ebb_size_parse("1.5 gb", &bytes, &error), error);
    assert_string_equal(ebb_size_format(bytes, text), "1.5 GiB");
    assert_ok(ebb_size_parse("512KiB", &bytes, &error), error);
    assert_int_equal(bytes, 512 * 1024);
    for (size_t i = 0; i < EBB_COUNT(wrong); i++)
        assert_int_equal(ebb_size_parse(wrong[i], &bytes, &error), EBB_INVALID);
}

UNIT_TEST(test_ids_sort_by_the_value_of_their_digits)
{
    static const char *const ids[] = {"n", "n.9", "n.10", "n.19", "n.100", "n.a", "o.1"};
    for (size_t i = 0; i < EBB_COUNT(ids); i++) {
        for (size_t j = 0; j < EBB_COUNT(ids); j++) {
            int order = ebb_id_compare(ebb_text_of(ids[i]), ebb_text_of(ids[j]));
            assert_int_equal((order > 0) - (order < 0), (i > j) - (i < j));
        }
    }
}

UNIT_TEST(test_a_map_finds_every_key_as_it_grows)
{
    struct ebb_map map = {0};
    for (int64_t i = 0; i < 5000; i++)
        ebb_map_put(&map, (struct ebb_text){(const char *)&i, sizeof i})->number = i;
    for (int64_t i = 0; i < 5000; i++)
        assert_ptr_equal(ebb_map_find(&map, (struct ebb_text){(const char *)&i, sizeof i}),
                         &map.entries[i]);
    assert_null(ebb_map_find(&map, EBB_TEXT("")));
    ebb_map_free(&map);
}

UNIT_TEST(test_only_a_close_name_is_suggested)
{
    struct ebb_suggestion near = {.typed = EBB_TEXT("Qouta")}, far = {.typed = EBB_TEXT("rules")};
    ebb_suggestion_offer(&near, EBB_TEXT("quotas"));
    ebb_suggestion_offer(&near, EBB_TEXT("quota"));
    ebb_suggestion_offer(&far, EBB_TEXT("quota"));
    assert_string_equal(ebb_suggestion_phrase(&near), " (did you mean \"quota\"?)");
    assert_string_equal(ebb_suggestion_phrase(&far), "");
}

UNIT_TEST(test_json_escapes_a_byte_wherever_it_stands_and_no_other)
{
    struct ebb_buffer out = {0};
    for (size_t length = 1; length <= 25; length++) {
        for (size_t case_number = 0; case_number < length * 256; case_number++) {
            char text[25];
            unsigned char byte = (unsigned char)case_number;
            memset(text, 'a', length);
            text[case_number / 256] = (char)byte;
            ebb_buffer_truncate(&out, 0);
            ebb_json_text(&out, NULL, (struct ebb_text){text, length});
            assert_int_equal(out.length > length + 2, byte < ' ' || byte == '"' || byte == '\\');
        }
    }
    ebb_buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_what_xml_can_carry_is_clean),
        cmocka_unit_test(test_a_message_is_clean_whatever_it_quotes),
        cmocka_unit_test(test_integers_are_read_exactly_or_not_at_all),
        cmocka_unit_test(test_only_json_numbers_are_numbers),
        cmocka_unit_test(test_sizes_as_people_write_them),
        cmocka_unit_test(test_ids_sort_by_the_value_of_their_digits),
        cmocka_unit_test(test_a_map_finds_every_key_as_it_grows),
        cmocka_unit_test(test_only_a_close_name_is_suggested),
        cmocka_unit_test(test_json_escapes_a_byte_wherever_it_stands_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
