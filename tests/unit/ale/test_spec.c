#include "core/memory.h"
#include "tests/unit/ale/rig.h"

#define TIMED MS("duration", 1)
#define WITH(content) SPEC(TIMED, REPORT("CURRENT", "", content))
#define FILTER(way, field, patterns)                                                               \
    "<filter><includeExclude>" way "</includeExclude><fieldspec><fieldname>" field                 \
    "</fieldname></fieldspec><patList>" patterns "</patList></filter>"
#define FILTERS(filters)                                                                           \
    "<filterSpec><extension><filterList>" filters "</filterList></extension></filterSpec>"
#define PAT(serial) "<pat>" SGTIN serial "</pat>"
#define FIELD(fieldspec)                                                                           \
    "<output><extension><fieldList><field><fieldspec>" fieldspec                                   \
    "</fieldspec></field></fieldList></extension></output>"

static void assert_refused(const char *document, const char *reason)
{
    struct ebb_ale_spec *spec;
    struct ebb_error error;
    if (ebb_ale_spec_parse(ebb_text_of(document), MIDNIGHT, &spec, &error) == EBB_OK)
        fail_msg("not refused for \"%s\"", reason);
    assert_null(spec);
    assert_contains(error.message, reason);
}

UNIT_TEST(test_a_wrong_spec_is_refused_with_its_reason)
{
    static const char *const cases[][2] = {
        {"<ECSpec/>", "<boundarySpec> is missing"},
        {"<ECSpec><boundarySpec>" TIMED "</boundarySpec></ECSpec>", "no logical reader"},
        {SPEC(TIMED, ""), "no report spec"},
        {SPEC(MS("duration", 0) MS("repeatPeriod", 5) START(RTC "5.0"), CURRENT), "no stop cond"},
        {SPEC(MS("duration", -1), CURRENT), "<duration> must not be negative"},
        {SPEC(MS("duration", 1.5), CURRENT), "integer"},
        {SPEC("<duration unit='S'>1</duration>", CURRENT), "must be MS"},
        {SPEC(TIMED TIMED, CURRENT), "<duration> is given twice"},
        {SPEC(MS("duraton", 1), CURRENT), "did you mean \"duration\""},
        {SPEC(STOP("urn:other:gpio:1"), CURRENT), "it is unknown"},
        {SPEC(STOP(RTC "86400001.0"), CURRENT), "the period must be"},
        {SPEC(STOP(RTC "10.10"), CURRENT), "the offset must be"},
        {SPEC(STOP(RTC "10"), CURRENT), "PERIOD.OFFSET"},
        {SPEC(STOP(RTC "10.0x"), CURRENT), "PERIOD.OFFSET"},
        {SPEC(STOP(RTC "10.0.+1:000"), CURRENT), "time zone"},
        {SPEC(STOP(RTC "10.0."), CURRENT), "time zone"},
        {SPEC(STOP(ON_TOPIC "a#"), CURRENT), "topic filter"},
        {SPEC(TIMED, CURRENT CURRENT), "duplicate report name"},
        {SPEC(TIMED, REPORT("ALL", "", EPC_OUT)), "report \"ALL\": the report set must be"},
        {SPEC(TIMED, REPORT("CURRENT", "reportIfEmpty='yes'", EPC_OUT)), "true or false"},
        {WITH("<output includeEPC='false'/>"), "asks for nothing"},
        {WITH(""), "asks for nothing"},
        {WITH(INCLUDE(SGTIN "X") EPC_OUT), SGTIN "X"},
        {WITH(FILTERS(FILTER("BOTH", "epc", PAT("1"))) EPC_OUT), "INCLUDE or EXCLUDE"},
        {WITH(FILTERS(FILTER("INCLUDE", "afi", PAT("1"))) EPC_OUT), "only the fieldname epc"},
        {WITH(FILTERS(FILTER("INCLUDE", "epc", "")) EPC_OUT), "holds no pattern"},
        {WITH("<groupSpec><pattern>" SGTIN "X</pattern><pattern>" SGTIN
              "1</pattern></groupSpec>" EPC_OUT),
         "overlap"},
        {WITH(FIELD("<fieldname>colour</fieldname>")), "\"colour\" is unknown"},
        {WITH(FIELD("<fieldname>epc</fieldname><format>hex</format>")), "the format must be"},
        {WITH(EPC_OUT "<extension><statProfileNames><statProfileName>RSSI</statProfileName>"
                      "</statProfileNames></extension>"),
         "must be TagTimestamps"},
    };
    for (size_t i = 0; i < EBB_COUNT(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void assert_many_refused(const char *report, int count, const char *reason)
{
    struct ebb_buffer reports = {0}, document = {0};
    for (int i = 0; i < count; i++)
        ebb_buffer_add_string(&reports, report);
    ebb_buffer_printf(&document, SPEC(TIMED, "%s"), reports.bytes);
    assert_refused(document.bytes, reason);
    ebb_buffer_free(&reports);
    ebb_buffer_free(&document);
}

UNIT_TEST(test_a_spec_is_bounded)
{
    assert_many_refused(CURRENT, EBB_ALE_MAX_REPORTS + 1, "the limit is 64");
    assert_many_refused(CURRENT, 2000, "the limit is 131072");
}

UNIT_TEST(test_a_loose_spec_is_given_back_as_the_schema_wants_it)
{
    struct rig rig, again;
    rig_open(&rig,
             "<spec xmlns:i='http://www.w3.org/2001/XMLSchema-instance' creationDate='today'>"
             "<reportSpecs><reportSpec i:type='x'>" EPC_OUT "<filterSpec i:nil='true'/>"
             "<reportSet set='CURRENT'/></reportSpec></reportSpecs><v:own xmlns:v='urn:v'/>"
             "<boundarySpec>" TIMED "<startTrigger/></boundarySpec>"
             "<logicalReaders><logicalReader> a&amp;b </logicalReader></logicalReaders></spec>",
             0);
    assert_text(rig.spec->attributes,
                " schemaVersion=\"1.1\" creationDate=\"2026-03-01T00:00:00.000Z\"");
    assert_text(rig.spec->content,
                "<logicalReaders><logicalReader>a&amp;b</logicalReader></logicalReaders>"
                "<boundarySpec><startTrigger></startTrigger><duration unit=\"MS\">1</duration>"
                "</boundarySpec><reportSpecs><reportSpec reportName=\"report1\">"
                "<reportSet set=\"CURRENT\"></reportSet><output includeEPC=\"true\"></output>"
                "</reportSpec></reportSpecs>");
    assert_text(rig.spec->readers[0], "a&b");
    rig_open(&again, rig.spec->document.bytes, 0);
    assert_text(again.spec->document, rig.spec->document.bytes);
    rig_close(&again);
    rig_close(&rig);
}

UNIT_TEST(test_a_tag_must_pass_the_old_lists_and_every_member_of_the_new)
{
    struct rig rig;
    rig_open(&rig,
             WITH("<filterSpec><includePatterns><includePattern>" SGTIN "[2-8]</includePattern>"
                  "</includePatterns><excludePatterns><excludePattern>" SGTIN "3</excludePattern>"
                  "</excludePatterns><extension><filterList>" FILTER("INCLUDE", "epc",
                                                                     PAT("[1-5]") PAT("[7-9]"))
                      FILTER("EXCLUDE", "epc",
                             PAT("4") PAT("8")) "</filterList></extension></filterSpec>" EPC_OUT),
             0);
    for (uint64_t serial = 1; serial <= 9; serial++)
        rig_read(&rig, 0, serial);
    rig_run_to(&rig, 1);
    assert_story(&rig, "REQUESTED 0-1 DURATION C=2,5,7;");
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_wrong_spec_is_refused_with_its_reason),
        cmocka_unit_test(test_a_spec_is_bounded),
        cmocka_unit_test(test_a_loose_spec_is_given_back_as_the_schema_wants_it),
        cmocka_unit_test(test_a_tag_must_pass_the_old_lists_and_every_member_of_the_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
