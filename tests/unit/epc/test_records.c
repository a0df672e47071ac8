#include <stdlib.h>

#include "core/memory.h"
#include "fusion/epc/member_line.h"
#include "fusion/epc/members.h"
#include "fusion/epc/records.h"
#include "tests/unit/unit.h"

static size_t random_below(uint64_t *seed, size_t bound)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return (size_t)(*seed >> 33) % bound;
}

/* With nothing after it, so that a sanitizer sees a read past its end. The caller frees it. */
static char *exact_copy(const char *bytes, size_t length)
{
    return memcpy(ebb_alloc(length), bytes, length);
}

UNIT_TEST(test_records_end_in_the_same_places_wherever_the_text_is_cut)
{
    static const struct ebb_epc_dialect dialects[] = {
        {EBB_EPC_LIST}, {EBB_EPC_TABLE, ','}, {EBB_EPC_TABLE, ' '}, {EBB_EPC_JSON}};
    static const char alphabet[] = "\"\"\",\n\n a{}\\";
    uint64_t seed = 1;
    size_t spanning = 0;
    for (size_t round = 0; round < 8000; round++) {
        struct ebb_epc_dialect dialect = dialects[round % EBB_COUNT(dialects)];
        char bytes[24];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = alphabet[random_below(&seed, sizeof alphabet - 1)];
        size_t cut = 1 + random_below(&seed, sizeof bytes);
        char *start = exact_copy(bytes, cut);
        struct ebb_text piece = {start, cut}, file = {bytes, sizeof bytes};
        piece.length = ebb_epc_whole_records(dialect, piece);
        for (struct ebb_epc_record a, b; ebb_epc_record_take(dialect, &piece, true, &a);) {
            assert_true(ebb_epc_record_take(dialect, &file, true, &b));
            assert_int_equal(a.text.length, b.text.length);
            spanning += dialect.kind == EBB_EPC_TABLE && a.breaks > 1;
        }
        free(start);
    }
    assert_true(spanning > 0);
}

static void add_random_json(struct ebb_buffer *out, uint64_t *seed, size_t kind, unsigned depth)
{
    static const char *const keys[] = {"a", "b", "a.b", "parts", "ab"};
    static const char *const scalars[] = {"-1.5e3", "null", "\"x\"", "\"}y\"", "\"\""};
    if (kind >= 2 || depth == 4) {
        ebb_buffer_add_string(out, scalars[random_below(seed, EBB_COUNT(scalars))]);
        return;
    }
    ebb_buffer_add_char(out, kind == 0 ? '{' : '[');
    for (size_t i = 0, count = random_below(seed, 4); i < count; i++) {
        ebb_buffer_add_string(out, i > 0 ? ", " : "");
        if (kind == 0)
            ebb_buffer_printf(out, "\"%s\":", keys[random_below(seed, EBB_COUNT(keys))]);
        add_random_json(out, seed, random_below(seed, 4), depth + 1);
    }
    ebb_buffer_add_char(out, kind == 0 ? '}' : ']');
}

UNIT_TEST(test_the_json_shortcut_finds_only_what_the_parser_finds)
{
    struct ebb_epc_members *members = ebb_epc_members_new();
    uint64_t seed = 2;
    size_t taken = 0;
    for (int round = 0; round < 20000; round++) {
        struct ebb_buffer json = {0};
        add_random_json(&json, &seed, 0, 0);
        if (round % 3 == 0)
            ebb_buffer_truncate(&json, random_below(&seed, json.length));
        ebb_buffer_add_char(&json, '\n');
        char *bytes = exact_copy(json.bytes, json.length);
        struct ebb_text line = {bytes, json.length}, value;
        struct ebb_text name = round % 2 == 0 ? EBB_TEXT("a") : EBB_TEXT("a.b");
        if (ebb_epc_member_find(line, name, &value)) {
            const struct ebb_part *list;
            struct ebb_error error;
            size_t count, named = 0, same = 0;
            assert_ok(ebb_epc_members_read(members, line, &list, &count, &error), error);
            for (size_t i = 0; i < count; i++) {
                named += ebb_text_equal(list[i].key, name);
                same += ebb_text_equal(list[i].key, name) && ebb_text_equal(list[i].value, value);
            }
            if (named != 1 || same != 1)
                fail_msg("%s in %s", name.bytes, json.bytes);
            taken++;
        }
        free(bytes);
        ebb_buffer_free(&json);
    }
    assert_true(taken > 500);
    ebb_epc_members_free(&members);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_records_end_in_the_same_places_wherever_the_text_is_cut),
        cmocka_unit_test(test_the_json_shortcut_finds_only_what_the_parser_finds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
