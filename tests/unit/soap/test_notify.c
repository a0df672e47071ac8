#include "tests/unit/unit.h"

#include "eventmgr/soap/notify.h"
#include "wsdl/reply.h"

#define PART(key, value) "<parts><key>" key "</key><value>" value "</value></parts>"
#define REPLY(xml)                                                                                 \
    "<e:Envelope xmlns:e='" EBB_SOAP_NAMESPACE "'><e:Body>" xml "</e:Body></e:Envelope>"

enum { HYDRA_FORM = 1 };

static void assert_parts(const struct ebb_event *event, const char *expected)
{
    struct ebb_buffer out = {0};
    ebb_notify_write(&out, HYDRA_FORM, EBB_TEXT(""), event);
    assert_contains(out.bytes, expected);
    ebb_buffer_free(&out);
}

UNIT_TEST(the_envelope_follows_the_parts)
{
    const struct ebb_part parts[] = {{EBB_TEXT("T"), EBB_TEXT("8.40"), EBB_NUMBER},
                                     {EBB_TEXT("none"), EBB_TEXT("null"), EBB_JSON},
                                     {EBB_TEXT("word"), EBB_TEXT("null"), EBB_STRING},
                                     {EBB_TEXT("empty"), {0}, EBB_STRING}};
    struct ebb_event event = {.id = EBB_TEXT("n.1"),
                              .topic = EBB_TEXT("t"),
                              .source = EBB_TEXT("s"),
                              .device = EBB_TEXT("d"),
                              .class_name = EBB_TEXT("c"),
                              .rule = EBB_TEXT("r"),
                              .time = 0,
                              .end = 1000,
                              .flags = EBB_LATE | EBB_INCOMPLETE | EBB_LOCAL,
                              .parts = parts,
                              .part_count = 4};
    /* clang-format off */
    assert_parts(&event, "<event>"
        PART("T", "8.40")
        "<parts><key>none</key><value xsi:nil=\"true\"/></parts>"
        PART("word", "null")
        PART("empty", "")
        PART("ebbtide.id", "n.1")
        PART("ebbtide.time", "1970-01-01T00:00:00.000Z")
        PART("ebbtide.class", "c")
        PART("ebbtide.device", "d")
        PART("ebbtide.rule", "r")
        PART("ebbtide.flags", "late,incomplete")
        PART("Timestamp", "1970-01-01T00:00:00.000Z")
        PART("EndTime", "1970-01-01T00:00:01.000Z")
        PART("DeviceID", "s") "</event>");
    /* clang-format on */
}

UNIT_TEST(hydras_parts_are_not_added_where_the_event_has_them)
{
    const struct ebb_part parts[] = {{EBB_TEXT("Timestamp"), EBB_TEXT("27-01-11")},
                                     {EBB_TEXT("DeviceID"), EBB_TEXT("7")}};
    struct ebb_event event = {.id = EBB_TEXT("n.1"),
                              .topic = EBB_TEXT("t"),
                              .source = EBB_TEXT("s"),
                              .parts = parts,
                              .part_count = 2};
    /* clang-format off */
    assert_parts(&event, "<event>"
        PART("Timestamp", "27-01-11")
        PART("DeviceID", "7")
        PART("ebbtide.id", "n.1")
        PART("ebbtide.time", "1970-01-01T00:00:00.000Z") "</event>");
    /* clang-format on */
}

static void assert_outcome(const char *reply, enum ebb_notify_outcome expected, const char *cause)
{
    struct ebb_soap_parser *parser = ebb_soap_parser_new();
    struct ebb_error why = {0};
    assert_int_equal(ebb_notify_read_reply(parser, ebb_text_of(reply), &why), expected);
    assert_contains(why.message, cause);
    ebb_soap_parser_free(&parser);
}

UNIT_TEST(only_a_notify_response_accepts)
{
    assert_outcome(REPLY("<notifyResponse><result>false</result></notifyResponse>"),
                   EBB_NOTIFY_ACCEPTED, "");
    assert_outcome(REPLY("<e:Fault><faultstring>No such action</faultstring></e:Fault>"),
                   EBB_NOTIFY_FAULT, "No such action");
    assert_outcome(REPLY("<e:Fault/>"), EBB_NOTIFY_FAULT, "no reason given");
    assert_outcome(REPLY("<SendDataResponse/>"), EBB_NOTIFY_UNREADABLE, "<SendDataResponse>");
    assert_outcome("Unknown HID", EBB_NOTIFY_UNREADABLE, "\"Unknown HID\"");
    assert_outcome("", EBB_NOTIFY_UNREADABLE, "empty");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_envelope_follows_the_parts),
        cmocka_unit_test(hydras_parts_are_not_added_where_the_event_has_them),
        cmocka_unit_test(only_a_notify_response_accepts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
