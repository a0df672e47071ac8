/* Tags, patterns, and files of reads. */
#include "fusion/epc/counter.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

static bool same_fields(const struct ebb_epc_fields *a, const struct ebb_epc_fields *b)
{
    return a->scheme == b->scheme && a->partition == b->partition &&
           memcmp(a->value, b->value, sizeof a->value) == 0;
}

static void require_every_form_survives(const struct ebb_epc *epc)
{
    struct ebb_epc again;
    struct ebb_epc_fields fields, pure;
    struct ebb_error error;
    bool decodes = ebb_epc_decode(epc, &fields);
    REQUIRE(accepted(ebb_epc_check(epc, &error), &error) == decodes);
    if (decodes) {
        REQUIRE_OK(ebb_epc_encode(&fields, &again, &error), &error);
        REQUIRE(memcmp(epc, &again, sizeof again) == 0);
    }
    for (enum ebb_epc_form form = EBB_EPC_HEX; form <= EBB_EPC_RAW_DECIMAL; form++) {
        struct ebb_buffer out = {0};
        ebb_epc_write(&out, epc, form);
        if (form == EBB_EPC_PURE_URI && decodes) {
            REQUIRE_OK(ebb_epc_read_fields(ebb_buffer_text(&out), &pure, &error), &error);
            pure.value[EBB_EPC_FILTER] = fields.value[EBB_EPC_FILTER];
            REQUIRE(same_fields(&pure, &fields));
        } else if (form != EBB_EPC_HEX || epc->bits % 16 == 0) { /* Hex cannot say other lengths. */
            REQUIRE_OK(ebb_epc_read(ebb_buffer_text(&out), &again, &error), &error);
            REQUIRE(memcmp(epc, &again, sizeof again) == 0);
        }
        ebb_buffer_free(&out);
    }
}

/* A group's name is a pattern too, and its members match it. */
static void require_named_group(const struct ebb_epc_pattern *pattern,
                                const struct ebb_epc_fields *tag)
{
    struct ebb_buffer name = {0};
    struct ebb_epc_pattern group;
    struct ebb_error error;
    ebb_epc_pattern_write_group(&name, pattern, tag);
    if (name.length <= EBB_EPC_MAX_PATTERN_BYTES) {
        REQUIRE_OK(
            ebb_epc_pattern_parse(ebb_buffer_text(&name), EBB_EPC_FOR_FILTER, &group, &error),
            &error);
        REQUIRE(ebb_epc_pattern_matches(&group, tag));
    }
    ebb_buffer_free(&name);
}

/* A tag and two patterns, with a line each. */
bool fuzz_epc(struct ebb_text input)
{
    struct ebb_text text = take_line(&input);
    struct ebb_epc epc;
    struct ebb_epc_fields tag;
    struct ebb_epc_pattern patterns[2];
    struct ebb_error error;
    if (accepted(ebb_epc_read(text, &epc, &error), &error))
        require_every_form_survives(&epc);
    bool good = accepted(ebb_epc_read_fields(text, &tag, &error), &error), in_both = good;
    for (size_t i = 0; i < 2; i++) {
        struct ebb_epc_pattern *pattern = &patterns[i];
        if (!accepted(ebb_epc_pattern_parse(take_line(&input), EBB_EPC_FOR_GROUP, pattern, &error),
                      &error))
            return false;
        if (good && ebb_epc_pattern_matches(pattern, &tag))
            require_named_group(pattern, &tag);
        else
            in_both = false;
    }
    bool disjoint = ebb_epc_patterns_disjoint(&patterns[0], &patterns[1]);
    REQUIRE(ebb_epc_patterns_disjoint(&patterns[1], &patterns[0]) == disjoint);
    REQUIRE(accepted(ebb_epc_patterns_check_groups(patterns, 2, &error), &error) == disjoint);
    REQUIRE(!(disjoint && in_both));
    return good;
}

struct totals {
    uint64_t reads, lines, unreadable;
};

static struct totals count(const struct ebb_epc_format *format, struct ebb_text rest,
                           size_t piece_bytes)
{
    static const struct ebb_epc_query every_tag;
    struct ebb_epc_counter counter = {.tally.query = &every_tag};
    struct totals totals = {0};
    for (size_t seen = piece_bytes; rest.length > 0; seen += piece_bytes) {
        size_t whole =
            seen >= rest.length
                ? rest.length
                : ebb_epc_whole_records(format->dialect, (struct ebb_text){rest.bytes, seen});
        seen -= whole;
        ebb_epc_counter_feed(&counter, format, take_bytes(&rest, whole));
        totals.lines += counter.report.lines;
        totals.unreadable += counter.report.unreadable;
    }
    totals.reads = counter.tally.reads;
    ebb_epc_counter_free(&counter);
    return totals;
}

/* Threads take a file in pieces, which must not change the count. */
bool fuzz_epc_file(struct ebb_text input)
{
    struct ebb_arena arena = {0};
    struct ebb_epc_format format;
    struct ebb_error error;
    if (input.length == 0)
        return false;
    char *bytes = ebb_arena_copy(&arena, input.bytes, input.length);
    struct ebb_text file = {bytes, input.length};
    ebb_epc_mend_lines(bytes, file.length, true);
    bool good =
        accepted(ebb_epc_format_find(file, true, EBB_TEXT(""), &arena, &format, &error), &error);
    if (good) {
        REQUIRE(format.offset <= file.length);
        file = ebb_text_after(file, format.offset);
        struct totals whole = count(&format, file, file.length);
        struct totals cut = count(&format, file, 16 + file.length % 32);
        REQUIRE(whole.reads == cut.reads && whole.lines == cut.lines &&
                whole.unreadable == cut.unreadable);
        good = whole.reads > 0 && whole.unreadable == 0;
    }
    ebb_arena_free(&arena);
    return good;
}
