/* Reading requests, and each way in which gSOAP alone would misread one. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "core/limits.h"
#include "core/memory.h"
#include "wsdl/call.h"
#include "wsdl/reply.h"
#include "wsdl/values.h"

#define OPEN                                                                                       \
    "<e:Envelope xmlns:e='" EBB_SOAP_NAMESPACE "'"                                                 \
    " xmlns:i='http://www.w3.org/2001/XMLSchema-instance'><e:Body>"
#define CLOSE "</e:Body></e:Envelope>"
#define VALUE(xml) OPEN "<op><in0>" xml "</in0></op>" CLOSE

/* One parser serves every test, which shows that no failure spoils it. */
struct rig {
    struct ebb_soap_parser *parser;
    struct ebb_soap_call *call;
    struct ebb_buffer xml;
    struct ebb_error error;
};

static int set_up(void **state)
{
    struct rig *rig = *state = ebb_alloc(sizeof *rig);
    rig->parser = ebb_soap_parser_new();
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    ebb_soap_call_free(&rig->call);
    ebb_soap_parser_free(&rig->parser);
    ebb_buffer_free(&rig->xml);
    free(rig);
    return 0;
}

static enum ebb_status parse(struct rig *rig, struct ebb_text body)
{
    ebb_soap_call_free(&rig->call);
    return ebb_soap_parse(rig->parser, &(struct ebb_soap_request){body}, &rig->call, &rig->error);
}

static struct ebb_text value_in(struct rig *rig, const char *body)
{
    struct ebb_text value;
    assert_ok(parse(rig, ebb_text_of(body)), rig->error);
    assert_ok(ebb_soap_arguments(rig->call, &rig->error, "s", &value), rig->error);
    return value;
}

static void assert_refused(struct rig *rig, const char *body, const char *cause)
{
    struct ebb_text value;
    if (parse(rig, ebb_text_of(body)) == EBB_OK)
        assert_int_not_equal(ebb_soap_arguments(rig->call, &rig->error, "S", &value), EBB_OK);
    assert_contains(rig->error.message, cause);
}

static void restart(struct rig *rig, const char *xml)
{
    ebb_buffer_truncate(&rig->xml, 0);
    ebb_buffer_add_string(&rig->xml, xml);
}

/* `format` may use the repeat's number and the next. */
static void repeat(struct rig *rig, int count, const char *format)
{
    for (int i = 0; i < count; i++)
        ebb_buffer_printf(&rig->xml, format, i, i + 1);
}

static const char *finished(struct rig *rig, const char *xml)
{
    ebb_buffer_add_string(&rig->xml, xml);
    return rig->xml.bytes;
}

static void text_is_kept_exactly(void **state)
{
    assert_text(value_in(*state, VALUE("  €°😀 > \" ' \t")), "  €°😀 > \" ' \t");
    assert_text(value_in(*state, VALUE("&lt;&amp;&gt;&quot;&apos;&#60;&#x26;")), "<&>\"'<&");
    assert_text(value_in(*state, VALUE("a<![CDATA[<b>&amp;]]]>c<!-- <d> -->e")), "a<b>&amp;]ce");
    assert_text(value_in(*state, VALUE(" ")), " ");
}

static void long_character_references_are_read_whole(void **state)
{
    assert_text(value_in(*state, VALUE("&#xB0;&#8364;&#x1F600;&#128512;&#000000065;")), "°€😀😀A");
}

static void line_ends_are_normalised_unless_escaped(void **state)
{
    assert_text(value_in(*state, VALUE("a\r\nb\rc&#13;\nd<![CDATA[\r\n]]>")), "a\nb\nc\r\nd\n");
}

static void what_is_written_reads_back_the_same(void **state)
{
    struct rig *rig = *state;
    struct ebb_soap_wrapper wrapper = {EBB_TEXT("urn:\"a\"&\t\n<b>"), "op", ""};
    restart(rig, "");
    ebb_soap_open(&rig->xml, &wrapper);
    ebb_xml_write(&rig->xml, "in0", EBB_TEXT("\r\n]]>&amp;<€"));
    ebb_soap_close(&rig->xml, &wrapper);
    assert_text(value_in(rig, rig->xml.bytes), "\r\n]]>&amp;<€");
    assert_text(wrapper.namespace_uri, ebb_soap_operation(rig->call)->namespace_uri);
}

static void a_bom_comments_layout_and_a_header_are_fine(void **state)
{
    assert_text(value_in(*state, "\xEF\xBB\xBF<?xml version='1.0'?>\r\n<!-- a -->\n"
                                 "<Envelope xmlns='" EBB_SOAP_NAMESPACE "'>\n"
                                 " <Header><op>mixed <in0>no</in0> text</op></Header>\n"
                                 " <Body >\n  <!-- b --><op xmlns=''>\n   <x>yes</x\n>\n  </op>\n"
                                 " </Body>\n</Envelope>\n<!-- c -->\n"),
                "yes");
}

static void bad_characters_are_refused(void **state)
{
    struct rig *rig = *state;
    assert_refused(rig, VALUE("caf\xE9"), "invalid UTF-8");
    assert_refused(rig, VALUE("\xED\xA0\x80"), "invalid UTF-8");
    assert_refused(rig, VALUE("\x01"), "control character U+0001");
    assert_int_equal(parse(rig, EBB_TEXT(VALUE("a\0b"))), EBB_INVALID);
    assert_contains(rig->error.message, "control character U+0000");
}

static void references_to_bad_characters_are_refused(void **state)
{
    const char *references[] = {"&#xD800;", "&#57343;",   "&#0;",          "&#x1;",  "&#xFFFF;",
                                "&#;",      "&#x110000;", "&#x100000041;", "&#x4G;", "&#-65;"};
    for (size_t i = 0; i < EBB_COUNT(references); i++) {
        restart(*state, OPEN "<op><in0>");
        finished(*state, references[i]);
        assert_refused(*state, finished(*state, "</in0></op>" CLOSE), "not a character that XML");
    }
    assert_refused(*state, OPEN "<op a='&#0;'/>" CLOSE, "&#0; is not a character");
}

static void dtds_and_unknown_entities_are_refused(void **state)
{
    assert_refused(*state, "<!DOCTYPE e [<!ENTITY a 'b'>]>" VALUE("&a;"), "no DTD");
    assert_refused(*state, VALUE("<!DOCTYPE e>"), "expected a name");
    assert_refused(*state, VALUE("&a;"), "unknown entity &a;");
    assert_refused(*state, VALUE("fish & chips for all of them"), "such as &amp;");
    assert_refused(*state, VALUE("<?xml encoding='latin1'?>"), "no processing instruction");
}

static void markup_inside_a_value_is_refused(void **state)
{
    assert_refused(*state, VALUE("a<b>c</b>"), "<in0> must be text but holds the markup <b>");
}

static void only_xml_is_read(void **state)
{
    assert_refused(*state, "\x1F\x8B\x08", "not uncompressed XML");
    assert_refused(*state, "POST / HTTP/1.1\r\nHost: a\r\n\r\n" VALUE("a"), "expected an XML");
    assert_refused(*state, "", "empty");
}

static void malformed_xml_is_refused_with_its_cause(void **state)
{
    assert_refused(*state, OPEN "\n\n<op></po>" CLOSE, "line 3: mismatched tags: <op> is closed");
    assert_refused(*state, VALUE("a") "junk", "nothing after the root element, not \"junk\"");
    assert_refused(*state, VALUE("a") VALUE("b"), "nothing after the root");
    assert_refused(*state, OPEN "<op a=b/>" CLOSE, "a quoted value");
    assert_refused(*state, OPEN "<op a='<'/>" CLOSE, "a closing quote");
    assert_refused(*state, OPEN "<op a='1' a='2'/>" CLOSE, "given twice");
    assert_refused(*state, OPEN "<p:op/>" CLOSE, "prefix of <p:op> is not declared");
    assert_refused(*state, VALUE("<!-- a -- b -->"), "in a comment");
    assert_refused(*state, VALUE("]]>"), "CDATA");
}

static void every_truncation_is_refused(void **state)
{
    struct ebb_text whole = EBB_TEXT("<?xml?><!--a-->" VALUE("&#65;&lt;<![CDATA[a]]><!--b-->"));
    for (size_t length = 1; length < whole.length; length++) {
        char *exact = memcpy(ebb_alloc(length), whole.bytes, length); /* For ASan. */
        assert_int_equal(parse(*state, (struct ebb_text){exact, length}), EBB_INVALID);
        free(exact);
    }
    assert_refused(*state, OPEN "<op><in0>a", "cut short inside <in0>");
    assert_int_equal(parse(*state, whole), EBB_OK);
}

static void only_a_soap_1_1_envelope_is_a_call(void **state)
{
    assert_refused(*state, "<html/>", "expected a SOAP Envelope, not <html>");
    assert_refused(*state, "<Envelope xmlns='http://www.w3.org/2003/05/soap-envelope'/>",
                   "is SOAP 1.2; use SOAP 1.1");
    assert_refused(*state, OPEN CLOSE, "Body is missing or empty");
}

static const char *nested_in_header(struct rig *rig, int depth)
{
    restart(rig, "<e:Envelope xmlns:e='" EBB_SOAP_NAMESPACE "'><e:Header>");
    repeat(rig, depth - 2, "<a>");
    repeat(rig, depth - 2, "</a>");
    return finished(rig, "</e:Header><e:Body><op><in0>a</in0></op>" CLOSE);
}

static void nesting_is_limited_even_where_nobody_reads(void **state)
{
    assert_text(value_in(*state, nested_in_header(*state, EBB_MAX_NESTING)), "a");
    assert_refused(*state, nested_in_header(*state, EBB_MAX_NESTING + 1), "nesting limit of 64");
}

static void floods_of_elements_and_attributes_are_refused(void **state)
{
    restart(*state, OPEN);
    repeat(*state, EBB_XML_MAX_ITEMS, "<a/>");
    assert_refused(*state, finished(*state, CLOSE), "limit of 500000 elements and attributes");
    restart(*state, OPEN "<op");
    repeat(*state, EBB_XML_MAX_ATTRIBUTES, " a%d=''");
    assert_refused(*state, finished(*state, "/>" CLOSE), "limit of 128 attributes");
    restart(*state, OPEN "<op a='");
    repeat(*state, EBB_XML_MAX_ATTRIBUTE_BYTES + 1, "a");
    assert_refused(*state, finished(*state, "'/>" CLOSE), "attribute is past the limit");
    restart(*state, OPEN "<");
    repeat(*state, EBB_XML_MAX_NAME_BYTES + 1, "a");
    assert_refused(*state, finished(*state, "/>" CLOSE), "name is past the limit");
}

/* Left to gSOAP, the work would grow with the square of their number. */
static void many_different_attribute_names_are_read(void **state)
{
    restart(*state, OPEN "<op><in0>a</in0></op>");
    repeat(*state, 200000, "<a b%d=''/>");
    assert_text(value_in(*state, finished(*state, CLOSE)), "a");
}

static void a_declared_array_size_is_not_trusted(void **state)
{
    struct rig *rig = *state;
    assert_ok(parse(rig, EBB_TEXT(OPEN "<op xmlns:c='http://schemas.xmlsoap.org/soap/encoding/'>"
                                       "<in0 c:arrayType='Part[99999]'><item/></in0></op>" CLOSE)),
              rig->error);
    const struct ebb_xml *item = ebb_soap_operation(rig->call)->children->children;
    assert_string_equal(item->name, "item");
    assert_null(item->next);
}

static void arguments_go_by_position_or_by_their_number(void **state)
{
    struct rig *rig = *state;
    struct ebb_text first, omitted, nil;
    int64_t number = 0;
    assert_ok(parse(rig, EBB_TEXT(OPEN "<op><any/><in2> +7 </in2><b i:nil='1'/></op>" CLOSE)),
              rig->error);
    assert_int_equal(ebb_soap_argument_count(rig->call), 4);
    assert_ok(ebb_soap_arguments(rig->call, &rig->error, "SsIs", &first, &omitted, &number, &nil),
              rig->error);
    assert_text(first, "");
    assert_null(omitted.bytes);
    assert_int_equal(number, 7);
    assert_null(nil.bytes);
    assert_int_equal(ebb_soap_arguments(rig->call, &rig->error, "I---", &number), EBB_INVALID);
    assert_contains(rig->error.message, "<any> must be a 64-bit integer");
}

static void missing_and_surplus_arguments_are_refused(void **state)
{
    assert_refused(*state, OPEN "<op/>" CLOSE, "argument 1 of op (in0) is missing");
    assert_refused(*state, OPEN "<op><in0 i:nil='true'/></op>" CLOSE, "is missing");
    assert_refused(*state, OPEN "<op><in0/><in0/></op>" CLOSE, "<in0> is one too many");
    assert_refused(*state, OPEN "<op><a/><b/></op>" CLOSE, "op takes 1 argument;");
}

static void multiref_values_are_followed(void **state)
{
    assert_text(value_in(*state, OPEN "<op><in0 href='#a'/></op><multiRef id='a' href='#b'/>"
                                      "<multiRef id='b'>far</multiRef>" CLOSE),
                "far");
}

static void dangling_and_cyclic_references_are_refused(void **state)
{
    assert_refused(*state, OPEN "<op><in0 href='#a'/></op>" CLOSE, "\"#a\" refers to nothing");
    assert_refused(*state, OPEN "<op><in0 href=''/></op>" CLOSE, "refers to nothing");
    assert_refused(*state, OPEN "<op><in0 href='#a'/></op><m id='a'><n href='#a'/></m>" CLOSE,
                   "\"#a\" is cyclic");
    assert_refused(*state, OPEN "<op><in0 href='#a'/></op><m id='a'/><m id='a'/>" CLOSE,
                   "two elements have id");
}

static void what_references_expand_to_is_limited(void **state)
{
    restart(*state, OPEN "<op><in0 href='#0'/></op>");
    repeat(*state, 25, "<m id='%1$d'><a href='#%2$d'/><b href='#%2$d'/></m>");
    assert_refused(*state, finished(*state, "<m id='25'/>" CLOSE), "expand past the limit");
    restart(*state, OPEN "<op>");
    repeat(*state, 200, "<a href='#big'/>");
    finished(*state, "</op><m id='big'>");
    repeat(*state, 10000, "0123456789");
    assert_refused(*state, finished(*state, "</m>" CLOSE), "expand past the limit");
    restart(*state, OPEN "<op><in0 href='#0'/></op>");
    repeat(*state, 1000, "<m id='%d' href='#%d'/>");
    assert_refused(*state, finished(*state, "<m id='1000'/>" CLOSE), "nesting limit");
}

static void a_fault_says_whose_it_is(void **state)
{
    struct rig *rig = *state;
    restart(rig, "");
    ebb_soap_fault(&rig->xml, &(struct ebb_error){EBB_TOO_LARGE, "<a>"});
    assert_contains(rig->xml.bytes, "<faultcode>s:Client</faultcode><faultstring>&lt;a&gt;<");
    restart(rig, "");
    ebb_soap_fault(&rig->xml, &(struct ebb_error){EBB_FULL, "full"});
    assert_contains(rig->xml.bytes, "<faultcode>s:Server<");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_kept_exactly),
        cmocka_unit_test(long_character_references_are_read_whole),
        cmocka_unit_test(line_ends_are_normalised_unless_escaped),
        cmocka_unit_test(what_is_written_reads_back_the_same),
        cmocka_unit_test(a_bom_comments_layout_and_a_header_are_fine),
        cmocka_unit_test(bad_characters_are_refused),
        cmocka_unit_test(references_to_bad_characters_are_refused),
        cmocka_unit_test(dtds_and_unknown_entities_are_refused),
        cmocka_unit_test(markup_inside_a_value_is_refused),
        cmocka_unit_test(only_xml_is_read),
        cmocka_unit_test(malformed_xml_is_refused_with_its_cause),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(only_a_soap_1_1_envelope_is_a_call),
        cmocka_unit_test(nesting_is_limited_even_where_nobody_reads),
        cmocka_unit_test(floods_of_elements_and_attributes_are_refused),
        cmocka_unit_test(many_different_attribute_names_are_read),
        cmocka_unit_test(a_declared_array_size_is_not_trusted),
        cmocka_unit_test(arguments_go_by_position_or_by_their_number),
        cmocka_unit_test(missing_and_surplus_arguments_are_refused),
        cmocka_unit_test(multiref_values_are_followed),
        cmocka_unit_test(dangling_and_cyclic_references_are_refused),
        cmocka_unit_test(what_references_expand_to_is_limited),
        cmocka_unit_test(a_fault_says_whose_it_is),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
