#include "core/memory.h"
#include "fusion/epc/tally.h"
#include "tests/unit/unit.h"

#define PAT "urn:epc:pat:"
#define TAG "urn:epc:tag:"

static uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    *seed ^= *seed << 13;
    *seed ^= *seed >> 7;
    *seed ^= *seed << 17;
    return *seed % bound;
}

static struct ebb_epc epc_of(const char *text)
{
    struct ebb_epc epc;
    struct ebb_error error;
    assert_ok(ebb_epc_read(ebb_text_of(text), &epc, &error), error);
    return epc;
}

static struct ebb_epc_fields fields_of(const char *text)
{
    struct ebb_epc_fields fields;
    struct ebb_error error;
    assert_ok(ebb_epc_read_fields(ebb_text_of(text), &fields, &error), error);
    return fields;
}

static struct ebb_epc_pattern pattern_of(const char *text)
{
    struct ebb_epc_pattern pattern;
    struct ebb_error error;
    assert_ok(ebb_epc_pattern_parse(ebb_text_of(text), EBB_EPC_FOR_GROUP, &pattern, &error), error);
    return pattern;
}

static void assert_survives(const struct ebb_epc *epc, enum ebb_epc_form form)
{
    struct ebb_buffer text = {0};
    ebb_epc_write(&text, epc, form);
    struct ebb_epc again = epc_of(text.bytes);
    assert_memory_equal(&again, epc, sizeof again);
    ebb_buffer_free(&text);
}

UNIT_TEST(test_random_bits_survive_every_form_in_every_scheme_and_partition)
{
    uint64_t seed = 1;
    unsigned decoded[EBB_EPC_GID + 1][8] = {0};
    for (int round = 0; round < 20000; round++) {
        struct ebb_epc epc = {.bits = 96, .bytes = {(uint8_t)(0x30 + random_below(&seed, 7))}},
                       again;
        for (size_t i = 1; i < (round % 2 == 0 ? 12U : 9U); i++)
            epc.bytes[i] = (uint8_t)random_below(&seed, 256);
        assert_survives(&epc, EBB_EPC_HEX);
        assert_survives(&epc, EBB_EPC_TAG_URI);
        assert_survives(&epc, EBB_EPC_RAW_HEX);
        assert_survives(&epc, EBB_EPC_RAW_DECIMAL);

        struct ebb_epc_fields fields;
        struct ebb_error error;
        bool decodes = ebb_epc_decode(&epc, &fields);
        assert_int_equal(ebb_epc_check(&epc, &error), decodes ? EBB_OK : EBB_INVALID);
        if (!decodes)
            continue;
        decoded[fields.scheme][fields.partition]++;
        assert_ok(ebb_epc_encode(&fields, &again, &error), error);
        assert_memory_equal(&again, &epc, sizeof epc);
    }
    for (int scheme = EBB_EPC_SGTIN; scheme < EBB_EPC_GID; scheme++)
        for (int partition = 0; partition < 8; partition++)
            assert_int_equal(decoded[scheme][partition] > 0, partition < 7);
    assert_true(decoded[EBB_EPC_GID][0] > 0);
}

UNIT_TEST(test_raw_tags_of_every_length_survive_their_uris)
{
    uint64_t seed = 2;
    for (unsigned bits = 1; bits <= EBB_EPC_MAX_BITS; bits++) {
        struct ebb_epc epc = {.bits = (uint16_t)bits};
        for (size_t i = 0; i < (bits + 7) / 8; i++)
            epc.bytes[i] = (uint8_t)random_below(&seed, 256);
        epc.bytes[0] = (uint8_t)(0xFF >> (7 - (bits - 1) % 8));
        assert_survives(&epc, EBB_EPC_PURE_URI);
        assert_survives(&epc, EBB_EPC_RAW_DECIMAL);
    }
    struct ebb_epc hex = epc_of("305887668C7F5160AA3CB66F");
    struct ebb_epc decimal = epc_of("urn:epc:raw:96.14962305354717633549608728175");
    assert_true(ebb_text_equal(ebb_epc_key(&hex), ebb_epc_key(&decimal)));
}

UNIT_TEST(test_text_that_is_no_epc_is_refused_with_the_reason)
{
    static const char *const cases[][2] = {
        {"", "0 hex digits"},
        {"3074257BF7194E4000001A8", "23 hex digits"},
        {"3074257BF7194E4000001A8G", "neither hex"},
        {"3.07426E+23", "neither hex"},
        {"3074--257B", "neither hex"},
        {"urn:epc:id:sgtin:0614141.812345.6789", "filter value"},
        {"urn:epc:raw:8.256", "more than 8 bits"},
        {"urn:epc:raw:7.x80", "more than 7 bits"},
        {"urn:epc:raw:497.0", "1 to 496 bits"},
        {"urn:epc:raw:96.1F", "decimal"},
        {"urn:epc:raw:96.x", "digits"},
        {"urn:epc:raw:", "1 to 496 bits"},
        {TAG "sgtin-198:3.0614141.812345.A", "sgtin-198"},
        {TAG "sgtin-96", "4 fields"},
        {TAG "sgtin-96:3.0614141.812345.1.2", "4 fields"},
        {TAG "sgtin-96:8.0614141.812345.1", "filter 8 is out of range"},
        {TAG "sgtin-96:3.14141.81234567.1", "6 to 12 digits"},
        {TAG "sgtin-96:3.0614141.12345.1", "has 6 digits"},
        {TAG "sgtin-96:3.0614141.812345.007", "leading zeros"},
        {TAG "sgtin-96:3.0614141.812345.274877906944", "at most 274877906943"},
        {TAG "giai-96:3.061414.18446744073709551617", "not a number"},
    };
    for (size_t i = 0; i < EBB_COUNT(cases); i++) {
        struct ebb_epc epc;
        struct ebb_error error;
        assert_int_equal(ebb_epc_read(ebb_text_of(cases[i][0]), &epc, &error), EBB_INVALID);
        assert_contains(error.message, cases[i][1]);
    }
}

UNIT_TEST(test_a_bad_pattern_is_refused_with_the_reason)
{
    static const char *const cases[][2] = {
        {"sgtin-96:*.*.*.*", "must start with"},
        {PAT "sgtin:*.*.*.*", "is not one of"},
        {PAT "sgtin-96:*.*.*", "4 fields"},
        {PAT "gid-96:*.*.*.*", "manager, class, serial"},
        {PAT "sgtin-96:*.X.*.*", "only for groups"},
        {PAT "sgtin-96:*.*..*", "is empty"},
        {PAT "sgln-96:*.0614141..*", "is empty"},
        {PAT "sgtin-96:*.*.*.12*", "not a number"},
        {PAT "sgtin-96:*.*.*.[9-1]", "backwards"},
        {PAT "sgtin-96:*.*.*.[1-]", "not a range"},
        {PAT "sgtin-96:*.*.*.[-", "not a range"},
        {PAT "sgtin-96:*.*.*.[", "not a range"},
        {PAT "sgtin-96:8.*.*.*", "at most 7"},
        {PAT "sgtin-96:*.0614141.1000000.*", "at most 999999"},
        {"urn:epc:idpat:sgtin:*.*.[1-2]", "a range needs"},
    };
    for (size_t i = 0; i < EBB_COUNT(cases); i++) {
        struct ebb_epc_pattern pattern;
        struct ebb_error error;
        assert_int_equal(
            ebb_epc_pattern_parse(ebb_text_of(cases[i][0]), EBB_EPC_FOR_FILTER, &pattern, &error),
            EBB_INVALID);
        assert_contains(error.message, cases[i][1]);
    }
}

UNIT_TEST(test_a_pattern_names_the_group_of_each_tag_that_it_matches)
{
    static const char *const cases[][3] = {
        {PAT "sgtin-96:3.X.X.[5-9]", TAG "sgtin-96:3.0614141.012345.5",
         PAT "sgtin-96:3.0614141.012345.[5-9]"},
        {PAT "sgtin-96:3.*.*.[5-9]", TAG "sgtin-96:3.0614141.012345.9", PAT "sgtin-96:3.*.*.[5-9]"},
        {PAT "sgtin-96:3.*.*.[5-9]", TAG "sgtin-96:3.0614141.012345.4"},
        {PAT "sgtin-96:3.*.*.[5-9]", TAG "sgtin-96:3.0614141.012345.10"},
        {PAT "sgtin-96:3.*.*.[5-9]", TAG "sgtin-96:3.0614141.012345.4294967301"},
        {PAT "sgtin-96:*.614141.*.*", TAG "sgtin-96:3.0614141.012345.1"},
        {PAT "sgtin-96:*.37000.241.X", TAG "sgtin-96:3.0037000.000241.1",
         PAT "sgtin-96:*.37000.241.1"},
        {PAT "sgtin-96:*.*.*.*", TAG "grai-96:3.0614141.12345.1"},
        {PAT "sgtin-96:*.*.*.*", "303C83F1B7DD441678901234"},
        {PAT "sgln-96:X.*.X.X", TAG "sgln-96:1.061411123456..0", PAT "sgln-96:1.*..0"},
        {PAT "sgln-96:*.*..*", TAG "sgln-96:1.06141112345.0.0"},
        {PAT "giai-96:*.*.9007199254740993", TAG "giai-96:0.061414.9007199254740992"},
        {PAT "gid-96:20.X.*", TAG "gid-96:20.300.1", PAT "gid-96:20.300.*"},
        {"urn:epc:idpat:sscc:X.*", TAG "sscc-96:2.0614141.1234567890",
         "urn:epc:idpat:sscc:0614141.*"},
        {PAT "sscc-96:*.X.*", "urn:epc:id:sscc:0614141.1234567890", PAT "sscc-96:*.0614141.*"},
        {PAT "sscc-96:0.*.*", "urn:epc:id:sscc:0614141.1234567890"},
        {PAT "sscc-96:X.*.*", "urn:epc:id:sscc:0614141.1234567890"},
    };
    for (size_t i = 0; i < EBB_COUNT(cases); i++) {
        struct ebb_epc_pattern pattern = pattern_of(cases[i][0]);
        struct ebb_epc_fields tag = fields_of(cases[i][1]);
        struct ebb_buffer name = {0};
        if (ebb_epc_pattern_matches(&pattern, &tag))
            ebb_epc_pattern_write_group(&name, &pattern, &tag);
        assert_text(ebb_buffer_text(&name), cases[i][2] != NULL ? cases[i][2] : "");
        ebb_buffer_free(&name);
    }
}

static struct ebb_epc_pattern random_pattern(uint64_t *seed)
{
    static const char *const fields[] = {"*", "X", "0", "1", "2", "[0-1]", "[1-2]"};
    static const char *const prefixes[] = {"*", "X", "000001", "0000001", "2", "[0-1]", "[1-2]"};
    const char *scheme = random_below(seed, 8) == 0 ? "sscc" : "giai";
    const char *filter = fields[random_below(seed, 7)], *prefix = prefixes[random_below(seed, 7)];
    struct ebb_buffer text = {0};
    ebb_buffer_printf(&text, PAT "%s-96:%s.%s.%s", scheme, filter, prefix,
                      fields[random_below(seed, 7)]);
    struct ebb_epc_pattern pattern = pattern_of(text.bytes);
    ebb_buffer_free(&text);
    return pattern;
}

UNIT_TEST(test_patterns_are_disjoint_just_when_no_tag_matches_both)
{
    uint64_t seed = 3;
    for (int round = 0; round < 3000; round++) {
        struct ebb_epc_pattern a = random_pattern(&seed), b = random_pattern(&seed);
        bool shared = false;
        for (unsigned n = 0; n < 54; n++) {
            struct ebb_epc_fields tag = {a.scheme, 5 + n / 27, {n % 3, n / 3 % 3, n / 9 % 3}};
            shared |= ebb_epc_pattern_matches(&a, &tag) && ebb_epc_pattern_matches(&b, &tag);
        }
        if (ebb_epc_patterns_disjoint(&a, &b) == shared)
            fail_msg("%s and %s", a.text, b.text);
    }
}

UNIT_TEST(test_merged_tallies_have_one_group_for_each_name)
{
    enum { SERIALS = 1000 };
    struct ebb_epc_pattern pattern = pattern_of(PAT "sgtin-96:1.*.*.X");
    struct ebb_epc_query query = {.groups = {&pattern, 1}};
    struct ebb_epc_tally tallies[3] = {{&query}, {&query}, {&query}};
    uint64_t seed = 4, wanted[SERIALS] = {0};
    for (unsigned n = 0; n < 5 * SERIALS; n++) {
        uint64_t serial = n < SERIALS ? n : random_below(&seed, SERIALS);
        struct ebb_epc_fields tag = {EBB_EPC_SGTIN, n % 7, {1, n, n % 10, serial}};
        ebb_epc_tally_add(&tallies[n % 3], &tag);
        wanted[serial]++;
    }
    ebb_epc_tally_merge(&tallies[0], &tallies[1]);
    ebb_epc_tally_merge(&tallies[0], &tallies[2]);
    ebb_epc_tally_sort(&tallies[0]);
    assert_int_equal(tallies[0].group_count, SERIALS);
    for (size_t i = 0; i < SERIALS; i++) {
        assert_int_equal(tallies[0].groups[i].value[EBB_EPC_SERIAL], i);
        assert_int_equal(tallies[0].groups[i].reads, wanted[i]);
    }
    ebb_epc_tally_free(&tallies[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_bits_survive_every_form_in_every_scheme_and_partition),
        cmocka_unit_test(test_raw_tags_of_every_length_survive_their_uris),
        cmocka_unit_test(test_text_that_is_no_epc_is_refused_with_the_reason),
        cmocka_unit_test(test_a_bad_pattern_is_refused_with_the_reason),
        cmocka_unit_test(test_a_pattern_names_the_group_of_each_tag_that_it_matches),
        cmocka_unit_test(test_patterns_are_disjoint_just_when_no_tag_matches_both),
        cmocka_unit_test(test_merged_tallies_have_one_group_for_each_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
