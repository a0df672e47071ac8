#include "core/topic.h"

#include "core/limits.h"

bool ebb_topic_take_level(struct ebb_text *rest, struct ebb_text *level)
{
    return ebb_text_take_until(rest, '/', level);
}

static enum ebb_status check_line(struct ebb_text text, const char *what, struct ebb_error *error)
{
    if (text.length == 0)
        return ebb_fail(error, EBB_INVALID, "the %s is missing or empty", what);
    if (text.length > EBB_MAX_TOPIC_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "the %s has %zu bytes; the limit is %d", what,
                        text.length, EBB_MAX_TOPIC_BYTES);
    if (ebb_text_check(text, error) != EBB_OK)
        return ebb_wrap(error, "the %s", what);
    for (size_t i = 0; i < text.length; i++) {
        if ((unsigned char)text.bytes[i] < ' ')
            return ebb_fail(error, EBB_INVALID, "the %s holds a tab or a line break", what);
    }
    return EBB_OK;
}

enum ebb_status ebb_topic_check(struct ebb_text topic, struct ebb_error *error)
{
    EBB_TRY(check_line(topic, "topic", error));
    if (ebb_topic_is_reserved(topic))
        return ebb_fail(error, EBB_INVALID,
                        "topic \"%.*s\" is reserved: topics that start with $ are the node's own",
                        EBB_QUOTE(topic));
    return EBB_OK;
}

bool ebb_filter_has_wildcard(struct ebb_text filter)
{
    return filter.length > 0 && (memchr(filter.bytes, '+', filter.length) != NULL ||
                                 memchr(filter.bytes, '#', filter.length) != NULL);
}

enum ebb_status ebb_topic_check_literal(struct ebb_text topic, struct ebb_error *error)
{
    struct ebb_text rest = topic, level;
    for (bool more = ebb_filter_has_wildcard(topic); more;) {
        more = ebb_topic_take_level(&rest, &level);
        if (ebb_text_is(level, "+") || ebb_text_is(level, "#"))
            return ebb_fail(error, EBB_INVALID,
                            "topic \"%.*s\" holds a wildcard; those are for subscribing",
                            EBB_QUOTE(topic));
    }
    return EBB_OK;
}

enum ebb_status ebb_filter_check(struct ebb_text filter, struct ebb_error *error)
{
    EBB_TRY(check_line(filter, "topic filter", error));
    struct ebb_text rest = filter, level;
    for (bool more = true; more;) {
        more = ebb_topic_take_level(&rest, &level);
        if (ebb_filter_has_wildcard(level) && (level.length > 1 || (more && *level.bytes == '#')))
            return ebb_fail(error, EBB_INVALID,
                            "topic filter \"%.*s\": + must be a whole level, and # the whole last "
                            "level",
                            EBB_QUOTE(filter));
    }
    return EBB_OK;
}

bool ebb_filter_matches(struct ebb_text filter, struct ebb_text topic)
{
    if (ebb_topic_is_reserved(topic) && !ebb_topic_is_reserved(filter))
        return false;
    for (;;) {
        struct ebb_text wanted, level;
        bool more_wanted = ebb_topic_take_level(&filter, &wanted);
        if (ebb_text_is(wanted, "#"))
            return true;
        bool more_levels = ebb_topic_take_level(&topic, &level);
        if (!ebb_text_is(wanted, "+") && !ebb_text_equal(wanted, level))
            return false;
        if (!more_wanted)
            return !more_levels;
        if (!more_levels)
            return ebb_text_is(filter, "#"); /* "a/#" matches "a". */
    }
}

bool ebb_filters_take(struct ebb_text *filters, struct ebb_text *filter)
{
    if (filters->length == 0)
        return false;
    ebb_text_take_until(filters, '\n', filter);
    return true;
}

enum ebb_status ebb_filters_check(struct ebb_text filters, struct ebb_error *error)
{
    for (struct ebb_text filter; ebb_filters_take(&filters, &filter);)
        EBB_TRY(ebb_filter_check(filter, error));
    return EBB_OK;
}

static bool covers(struct ebb_text wide, struct ebb_text narrow)
{
    struct ebb_text wanted, level;
    if (!ebb_filter_matches(wide, narrow))
        return false;
    for (bool more = true; more && !ebb_text_is(wide, "#");) {
        ebb_topic_take_level(&wide, &wanted);
        more = ebb_topic_take_level(&narrow, &level);
        if (ebb_text_is(level, "#"))
            return false;
    }
    return true;
}

bool ebb_filters_cover(struct ebb_text wide, struct ebb_text narrow)
{
    for (struct ebb_text inner, outer; ebb_filters_take(&narrow, &inner);) {
        bool is_covered = false;
        for (struct ebb_text rest = wide; !is_covered && ebb_filters_take(&rest, &outer);)
            is_covered = covers(outer, inner);
        if (!is_covered)
            return false;
    }
    return true;
}

bool ebb_filters_match(struct ebb_text filters, struct ebb_text topic)
{
    for (struct ebb_text filter; ebb_filters_take(&filters, &filter);) {
        if (ebb_filter_matches(filter, topic))
            return true;
    }
    return false;
}

bool ebb_filters_include(struct ebb_text filters, struct ebb_text wanted)
{
    for (struct ebb_text filter; ebb_filters_take(&filters, &filter);) {
        if (ebb_text_equal(filter, wanted))
            return true;
    }
    return false;
}
