#include "node/ale/readers.h"

#include "core/limits.h"
#include "core/suggest.h"
#include "core/topic.h"

static enum ebb_status add_implied(struct ebb_text name, struct ebb_buffer *filters,
                                   struct ebb_error *error)
{
    if (ebb_filter_check(name, error) != EBB_OK)
        return ebb_wrap(error, "logical reader \"%.*s\" is not configured, and is no topic",
                        EBB_QUOTE(name));
    if (name.length > EBB_MAX_TOPIC_BYTES - strlen("+//#"))
        return ebb_fail(error, EBB_TOO_LARGE, "logical reader \"%.*s\" is too long for a topic",
                        EBB_QUOTE(name));
    int length = (int)name.length;
    if (ebb_filter_has_wildcard(name))
        ebb_buffer_printf(filters, "%.*s\n", length, name.bytes);
    else
        ebb_buffer_printf(filters, "%.*s/#\n+/%.*s/#\n", length, name.bytes, length, name.bytes);
    return EBB_OK;
}

enum ebb_status ebb_ale_reader_filters(const struct ebb_settings *settings, struct ebb_text name,
                                       struct ebb_buffer *filters, struct ebb_error *error)
{
    if (settings->ale_readers.count == 0)
        return add_implied(name, filters, error);
    size_t before = filters->length;
    struct ebb_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < settings->ale_readers.count; i++) {
        const struct ebb_logical_reader *reader = &settings->ale_readers.all[i];
        ebb_suggestion_offer(&suggestion, reader->name);
        if (ebb_text_equal(reader->name, name)) {
            ebb_buffer_add_text(filters, reader->filter);
            ebb_buffer_add_char(filters, '\n');
        }
    }
    if (filters->length > before)
        return EBB_OK;
    return ebb_fail(error, EBB_INVALID,
                    "logical reader \"%.*s\" is unknown%s; add it with --ale-reader NAME=FILTER",
                    EBB_QUOTE(name), ebb_suggestion_phrase(&suggestion));
}
