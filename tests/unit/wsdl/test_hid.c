#include "tests/unit/unit.h"

#include "core/memory.h"
#include "wsdl/hid.h"

UNIT_TEST(every_spelling_of_a_hid_gives_one)
{
    char out[EBB_HID_SIZE];
    assert_text(ebb_hid_canonical(EBB_TEXT(" 00.+1.-2.0047 "), out), "0.1.-2.47");
    assert_text(ebb_hid_canonical(EBB_TEXT("1.2.3.4.5.6"), out), "1.2.3.4");
}

UNIT_TEST(the_longest_hid_fits)
{
#define LOWEST "-9223372036854775808"
    const char *longest = LOWEST "." LOWEST "." LOWEST "." LOWEST;
    char out[EBB_HID_SIZE];
    struct ebb_hid hid;
    assert_true(ebb_hid_parse(ebb_text_of(longest), &hid));
    assert_text(ebb_hid_format(&hid, out), longest);
}

UNIT_TEST(anything_else_is_no_hid)
{
    const char *others[] = {"",         "0",         "1.2.3",  "1.2.3.",
                            "1.2.3.4.", "1.2.3.4.x", "1..3.4", "0.0.0.9223372036854775808"};
    struct ebb_hid hid;
    for (size_t i = 0; i < EBB_COUNT(others); i++)
        assert_false(ebb_hid_parse(ebb_text_of(others[i]), &hid));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_hid_gives_one),
        cmocka_unit_test(the_longest_hid_fits),
        cmocka_unit_test(anything_else_is_no_hid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
