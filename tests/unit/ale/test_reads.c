#include "fusion/ale/reads.h"
#include "tests/unit/unit.h"

#define ONE "3074257BF7194E4000000001"
#define TWO "3074257BF7194E4000000002"
#define PART(key, value)                                                                           \
    {                                                                                              \
        EBB_TEXT(key), EBB_TEXT(value), EBB_STRING                                                 \
    }
#define ARRAY(key, json)                                                                           \
    {                                                                                              \
        EBB_TEXT(key), EBB_TEXT(json), EBB_JSON                                                    \
    }
#define assert_reads(expected, ...)                                                                \
    check((expected), (struct ebb_part[]){__VA_ARGS__},                                            \
          sizeof((struct ebb_part[]){__VA_ARGS__}) / sizeof(struct ebb_part))

static void write_hex(void *out, const struct ebb_epc *epc)
{
    ebb_epc_write(out, epc, EBB_EPC_HEX);
}

static void check(const char *expected, const struct ebb_part *parts, size_t count)
{
    struct ebb_buffer found = {0};
    struct ebb_event event = {.parts = parts, .part_count = count};
    assert_int_equal(ebb_ale_find_reads(&event, write_hex, &found) > 0, expected[0] != '\0');
    assert_text(ebb_buffer_text(&found), expected);
    ebb_buffer_free(&found);
}

UNIT_TEST(test_a_key_is_known_in_any_case_at_any_depth)
{
    assert_reads(ONE, PART("Tag_ID", ONE));
    assert_reads(ONE, PART("tagInventoryEvent.epcHex", ONE));
    assert_reads("", PART("notepc", ONE), PART("pc", ONE), PART("epc.tid", ONE), PART("", ONE));
}

UNIT_TEST(test_one_tag_spelt_two_ways_is_one_read)
{
    assert_reads(ONE, PART("tag", TWO), PART("epc", ONE));
    assert_reads(TWO, PART("tag", TWO), PART("epc", "unknown"));
    assert_reads(ONE TWO, PART("epc", ONE), PART("epc", TWO));
    assert_reads(ONE, PART("epc", "urn:epc:id:sgtin:0614141.812345.1"),
                 PART("tag", "urn:epc:tag:sgtin-96:3.0614141.812345.1"));
}

UNIT_TEST(test_a_pure_identity_gets_the_filter_value_0)
{
    assert_reads("3014257BF7194E4000000001", PART("epc", "urn:epc:id:sgtin:0614141.812345.1"));
}

UNIT_TEST(test_a_short_value_is_a_measurement)
{
    assert_reads("", PART("value", "2150"));
    assert_reads("2150", PART("epc", "2150"));
    assert_reads(ONE, PART("value", ONE));
}

UNIT_TEST(test_arrays_hold_tags_or_objects_with_tags)
{
    assert_reads(ONE TWO, ARRAY("epcs", "[\"" ONE "\",\"a\\\"\",\"" TWO "\"]"));
    assert_reads(ONE, ARRAY("reads", "[{\"tid\":\"" TWO "\",\"EPC\":\"" ONE "\"}]"));
    assert_reads("", ARRAY("keys", "[\"" ONE "\"]"), ARRAY("epc", "null"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_key_is_known_in_any_case_at_any_depth),
        cmocka_unit_test(test_one_tag_spelt_two_ways_is_one_read),
        cmocka_unit_test(test_a_pure_identity_gets_the_filter_value_0),
        cmocka_unit_test(test_a_short_value_is_a_measurement),
        cmocka_unit_test(test_arrays_hold_tags_or_objects_with_tags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
