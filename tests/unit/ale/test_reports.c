#include "fusion/ale/reports.h"
#include "tests/unit/ale/rig.h"

#define WITH(content) SPEC(MS("duration", 100), REPORT("CURRENT", "", content))
#define GROUPS(first, second)                                                                      \
    "<groupSpec><pattern>" first "</pattern><pattern>" second "</pattern></groupSpec>"
#define MEMBER(serial) "<member><epc>urn:epc:id:sgtin:0614141.812345." #serial "</epc></member>"
#define COUNT(count) "<groupCount><count>" #count "</count></groupCount>"
#define PIECE(members, count)                                                                      \
    "<reports><report reportName=\"CURRENT\"><group><groupList>" members                           \
    "</groupList>" COUNT(count) "</group></report></reports>"

struct written {
    struct ebb_buffer contents; /* Each followed by "+" if continued and "!" if incomplete. */
    struct ebb_buffer attributes;
    int64_t left_out;
};

static void take(void *context, const struct ebb_ale_document *document)
{
    struct written *written = context;
    ebb_buffer_printf(&written->contents, "%s%s%s", document->content.bytes,
                      document->is_continued ? "+" : "", document->is_incomplete ? "!" : "");
    ebb_buffer_add_text(&written->attributes, document->attributes);
}

static struct written end_cycle(struct rig *rig, size_t piece_bytes, size_t most_bytes)
{
    struct written written = {0};
    struct ebb_ale_writing writing = {
        rig->spec, EBB_TEXT("a\"<"), EBB_TEXT("node"), piece_bytes, most_bytes, take, &written};
    written.left_out = ebb_ale_reports_write(
        &writing, ebb_ale_cycles_advance(rig->cycles, (struct ebb_ale_time){100, MIDNIGHT + 100}));
    return written;
}

static void assert_written(struct rig *rig, struct written written, const char *contents)
{
    assert_text(ebb_buffer_text(&written.contents), contents);
    ebb_buffer_free(&written.contents);
    ebb_buffer_free(&written.attributes);
    rig_close(rig);
}

static void read_five(struct rig *rig, const char *spec)
{
    rig_open(rig, spec, 0);
    for (uint64_t serial = 1; serial <= 5; serial++)
        rig_read(rig, 0, serial);
}

UNIT_TEST(test_a_member_has_each_form_that_is_asked_for)
{
    struct rig rig;
    rig_open(&rig,
             SPEC(STOP(RTC "1000.100"),
                  REPORT("CURRENT", "",
                         "<output includeEPC='1' includeTag='1' includeRawHex='1'"
                         " includeRawDecimal='1'><extension><fieldList><field><fieldspec>"
                         "<fieldname>epc</fieldname><format>epc-pure</format></fieldspec>"
                         "<name>id</name></field><field><fieldspec><fieldname>afi</fieldname>"
                         "</fieldspec></field></fieldList></extension></output><extension>"
                         "<statProfileNames><statProfileName>TagTimestamps</statProfileName>"
                         "</statProfileNames></extension>")),
             0);
    rig_read(&rig, 10, 6789);
    rig_read(&rig, 30, 6789);
    struct written written = end_cycle(&rig, SIZE_MAX, SIZE_MAX);
    assert_text(ebb_buffer_text(&written.attributes),
                " schemaVersion=\"1.1\" creationDate=\"2026-03-01T00:00:00.100Z\""
                " specName=\"a&quot;&lt;\" date=\"2026-03-01T00:00:00.100Z\" ALEID=\"node\""
                " totalMilliseconds=\"100\" initiationCondition=\"REQUESTED\""
                " terminationCondition=\"TRIGGER\" terminationTrigger=\"" RTC "1000.100\"");
    assert_written(&rig, written,
                   "<reports><report reportName=\"CURRENT\"><group><groupList><member>"
                   "<epc>urn:epc:id:sgtin:0614141.812345.6789</epc>"
                   "<tag>urn:epc:tag:sgtin-96:3.0614141.812345.6789</tag>"
                   "<rawHex>urn:epc:raw:96.x3074257BF7194E4000001A85</rawHex>"
                   "<rawDecimal>urn:epc:raw:96.14995692880814596164774009477</rawDecimal>"
                   "<extension><fieldList><field><name>id</name>"
                   "<value>urn:epc:id:sgtin:0614141.812345.6789</value></field>"
                   "<field><name>afi</name></field></fieldList><stats>"
                   "<stat xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\""
                   " xsi:type=\"ale:ECTagTimestampStat\"><profile>TagTimestamps</profile>"
                   "<firstSightingTime>2026-03-01T00:00:00.010Z</firstSightingTime>"
                   "<lastSightingTime>2026-03-01T00:00:00.030Z</lastSightingTime></stat></stats>"
                   "</extension></member></groupList></group></report></reports>");
}

UNIT_TEST(test_counts_alone_list_no_members_and_the_default_group_comes_first)
{
    struct rig rig;
    read_five(&rig, WITH(GROUPS("urn:epc:pat:sgtin-96:3.X.*.[1-2]",
                                SGTIN "[4-9]") "<output includeCount='true'/>"));
    // clang-format off
    assert_written(&rig, end_cycle(&rig, SIZE_MAX, SIZE_MAX),
        "<reports><report reportName=\"CURRENT\"><group>" COUNT(1) "</group>"
        "<group groupName=\"urn:epc:pat:sgtin-96:3.0614141.*.[1-2]\">" COUNT(2) "</group>"
        "<group groupName=\"" SGTIN "[4-9]\">" COUNT(2) "</group></report></reports>");
    // clang-format on
}

UNIT_TEST(test_each_piece_is_whole_and_what_is_past_the_limit_is_counted)
{
    struct rig rig;
    const char *spec = WITH("<output includeEPC='true' includeCount='true'/>");
    // clang-format off
    read_five(&rig, spec);
    assert_written(&rig, end_cycle(&rig, 150, SIZE_MAX),
        PIECE(MEMBER(1) MEMBER(2), 2) "+" PIECE(MEMBER(3) MEMBER(4), 2) "+" PIECE(MEMBER(5), 1));

    read_five(&rig, spec);
    struct written written = end_cycle(&rig, 150, 300);
    assert_int_equal(written.left_out, 2);
    assert_written(&rig, written, PIECE(MEMBER(1) MEMBER(2), 2) "+" PIECE(MEMBER(3), 1) "!");
    // clang-format on
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_member_has_each_form_that_is_asked_for),
        cmocka_unit_test(test_counts_alone_list_no_members_and_the_default_group_comes_first),
        cmocka_unit_test(test_each_piece_is_whole_and_what_is_past_the_limit_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
