#include "tests/unit/unit.h"

#include "core/event_decode.h"
#include "core/memory.h"

static enum ebb_status encode(void *out, struct ebb_event *event, struct ebb_error *error)
{
    (void)error;
    ebb_encode_event(out, event);
    return EBB_OK;
}

static enum ebb_status decode_in_two(struct ebb_text json, size_t cut, struct ebb_buffer *out,
                                     struct ebb_error *error)
{
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, encode, out);
    enum ebb_status status = ebb_decoder_feed(decoder, (struct ebb_text){json.bytes, cut}, error);
    if (status == EBB_OK)
        status = ebb_decoder_feed(decoder, ebb_text_after(json, cut), error);
    if (status == EBB_OK)
        status = ebb_decoder_finish(decoder, error);
    ebb_decoder_free(&decoder);
    return status;
}

static void assert_decodes_to(const char *json, const char *expected)
{
    struct ebb_error error;
    for (size_t cut = 0; cut <= strlen(json); cut++) {
        struct ebb_buffer out = {0};
        assert_ok(decode_in_two(ebb_text_of(json), cut, &out, &error), error);
        assert_text(ebb_buffer_text(&out), expected);
        ebb_buffer_free(&out);
    }
}

UNIT_TEST(test_input_decodes_alike_wherever_it_is_cut_and_output_reads_back)
{
    static const char *const pairs[][2] = {
        {" \r\n", ""},
        {"\xEF\xBB\xBF{\"topic\":\"a\"}", "{\"topic\":\"a\",\"parts\":{}}\n"},
        {"[{\"topic\":\"a\",\"id\":7,\"source\":null},{\"topic\":\"b\",\"parts\":{}}]",
         "{\"id\":\"7\",\"topic\":\"a\",\"parts\":{}}\n{\"topic\":\"b\",\"parts\":{}}\n"},
        {"{\"x\":{\"y\":{},\"topic\":[1.50, {\"z\":[]}]},\"\":{\"\":1},\"topic\":\"a\",\"rule\":2}",
         "{\"topic\":\"a\",\"parts\":{\"x.y\":{},\"x.topic\":[1.50,{\"z\":[]}],\".\":1,\"rule\":2}}"
         "\n"},
        {"{\"k\":0,\"parts\":{\"id\":{\"parts\":1},\"k\":\"\\ud83d\\ude00\\\\ud800\"},"
         "\"topic\":\"a\"}",
         "{\"topic\":\"a\",\"parts\":{\"k\":0,\"id.parts\":1,\"k\":\"\xF0\x9F\x98\x80\\\\ud800\"}}"
         "\n"},
        {"{\"topic\":\"a\",\"parts\":3,\"time\":1}",
         "{\"topic\":\"a\",\"time\":\"1970-01-01T00:00:01.000Z\",\"parts\":{\"parts\":3}}\n"},
        {"{\"flags\":[\"incomplete\",\"late\"],\"causes\":[\"c\"],\"causes_omitted\":4,"
         "\"rule\":\"r\",\"topic\":\"a\",\"parts\":{}}",
         "{\"topic\":\"a\",\"rule\":\"r\",\"parts\":{},\"causes\":[\"c\"],\"causes_omitted\":4,"
         "\"flags\":[\"late\",\"incomplete\"]}\n"},
    };
    for (size_t i = 0; i < EBB_COUNT(pairs); i++) {
        assert_decodes_to(pairs[i][0], pairs[i][1]);
        assert_decodes_to(pairs[i][1], pairs[i][1]);
    }
}

UNIT_TEST(test_bad_input_is_refused_wherever_it_is_cut)
{
    static const char *const pairs[][2] = {
        {"{}\n{\"a\":1", "line 2"},
        {"{} tru", "malformed"},
        {"{} 1", "object"},
        {"\xEF\xBB", "invalid UTF-8"},
        {"[{},\n{},[]]", "line 2, event 3"},
        {"{\"a\":1,}", "malformed"},
        {"{\"a\":\"\\ud83d\"}", "surrogate"},
        {"{\"a\":\"\\ud83d\\u0041\"}", "surrogate"},
        {"{\"a\":\"\\ude00\"}", "surrogate"},
        {"{\"a\":[\"\\u0001\"]}", "control"},
        {"{\"topic\":true}", "must be text"},
    };
    struct ebb_error error;
    for (size_t i = 0; i < EBB_COUNT(pairs); i++) {
        for (size_t cut = 0; cut <= strlen(pairs[i][0]); cut++) {
            struct ebb_buffer out = {0};
            assert_int_equal(decode_in_two(ebb_text_of(pairs[i][0]), cut, &out, &error),
                             EBB_INVALID);
            assert_contains(error.message, pairs[i][1]);
            ebb_buffer_free(&out);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_input_decodes_alike_wherever_it_is_cut_and_output_reads_back),
        cmocka_unit_test(test_bad_input_is_refused_wherever_it_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
