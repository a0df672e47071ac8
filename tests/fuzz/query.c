/* The ways to select: queries on attributes, wildcards, topic filters and Hydra's patterns. */
#include "netmgr/query.h"

#include "core/topic.h"
#include "netmgr/attributes.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

/* Joined to itself, a query means what it did. */
static bool ask(struct ebb_text text, const struct ebb_attributes *attributes,
                struct ebb_arena *arena)
{
    const struct ebb_attribute_query *query;
    struct ebb_error error;
    if (!accepted(ebb_attribute_query_parse(text, arena, &query, &error), &error))
        return false;
    bool matches = ebb_attribute_query_matches(query, attributes->items, attributes->count);
    REQUIRE(!ebb_attribute_query_matches(query, NULL, 0));
    for (int i = 0; i < 2; i++) {
        struct ebb_buffer twice = {0};
        ebb_buffer_printf(&twice, "%.*s%s%.*s", (int)text.length, text.bytes, i ? "&&" : "||",
                          (int)text.length, text.bytes);
        if (ebb_attribute_query_parse(ebb_buffer_text(&twice), arena, &query, &error) == EBB_OK)
            REQUIRE(ebb_attribute_query_matches(query, attributes->items, attributes->count) ==
                    matches);
        ebb_buffer_free(&twice);
    }
    return true;
}

static void require_attributes_survive(const struct ebb_attributes *attributes,
                                       struct ebb_arena *arena)
{
    struct ebb_buffer packed = {0}, xml = {0}, again = {0};
    struct ebb_attributes read;
    struct ebb_error error;
    ebb_attributes_pack(&packed, attributes->items, attributes->count);
    REQUIRE(ebb_attributes_are_sound(ebb_buffer_text(&packed)));
    ebb_attributes_unpack(ebb_buffer_text(&packed), &read);
    ebb_attributes_write_xml(&xml, read.items, read.count);
    enum ebb_status status = ebb_attributes_read_xml(ebb_buffer_text(&xml), arena, &read, &error);
    if (status != EBB_TOO_LARGE) { /* Escapes may take it past limits that are for what comes in. */
        REQUIRE_OK(status, &error);
        ebb_attributes_pack(&again, read.items, read.count);
        require_same("attributes change", ebb_buffer_text(&packed), ebb_buffer_text(&again));
    }
    ebb_buffer_free(&packed);
    ebb_buffer_free(&xml);
    ebb_buffer_free(&again);
}

/* Rights rest on this: a filter that covers another matches all that the other does. */
static bool compare_filters(struct ebb_text lines)
{
    struct ebb_text wide = take_line(&lines), narrow = take_line(&lines), topic = take_line(&lines);
    struct ebb_error error;
    REQUIRE(ebb_wildcard_matches(wide, wide));
    if (!accepted(ebb_filter_check(wide, &error), &error) ||
        !accepted(ebb_filter_check(narrow, &error), &error) || topic.length == 0)
        return false;
    REQUIRE(ebb_filters_cover(wide, wide));
    if (ebb_filters_cover(wide, narrow) && ebb_filter_matches(narrow, topic))
        REQUIRE(ebb_filter_matches(wide, topic));
    return true;
}

/* A query and a document of properties; or two filters and a topic, with a line each. */
bool fuzz_query(struct ebb_text input)
{
    struct ebb_arena arena = {0};
    struct ebb_attributes attributes;
    struct ebb_error error;
    if (ebb_text_clean_length(input) != input.length) /* The door has refused it. */
        return false;
    struct ebb_text query = take_section(&input);
    if (input.length == 0)
        return compare_filters(query);
    bool good = accepted(ebb_attributes_read_xml(input, &arena, &attributes, &error), &error);
    if (good)
        require_attributes_survive(&attributes, &arena);
    else
        attributes.count = 0;
    good = ask(query, &attributes, &arena) && good;
    ebb_arena_free(&arena);
    return good;
}
