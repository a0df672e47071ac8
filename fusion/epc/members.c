#include "fusion/epc/members.h"

#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "core/buffer.h"
#include "core/event_fields.h"
#include "core/limits.h"
#include "core/memory.h"

enum { LONGEST_NAME = 1024 }; /* Each value gets a copy, so this bounds a record's memory. */

struct ebb_epc_members {
    struct ebb_fields fields;
    yajl_handle parser; /* NULL after a failure, from which yajl does not recover. */
    struct ebb_buffer path;
    size_t depth;
    size_t path_lengths[EBB_MAX_NESTING]; /* Where each open object or array began. */
    struct ebb_text name;                 /* A copy of the path, if it has not changed since. */
};

static int on_text(void *context, const char *bytes, size_t length)
{
    struct ebb_epc_members *members = context;
    struct ebb_arena *arena = &members->fields.arena;
    if (members->name.bytes == NULL)
        members->name = ebb_arena_text(arena, ebb_buffer_text(&members->path));
    struct ebb_part member = {members->name,
                              ebb_arena_text(arena, (struct ebb_text){bytes, length}), EBB_STRING};
    ebb_fields_adopt(&members->fields, &member, false);
    return 1;
}

static int on_string(void *context, const unsigned char *bytes, size_t length)
{
    return on_text(context, (const char *)bytes, length);
}

static void cut_path(struct ebb_epc_members *members, size_t length)
{
    ebb_buffer_truncate(&members->path, length);
    members->name.bytes = NULL;
}

static int on_open(void *context)
{
    struct ebb_epc_members *members = context;
    if (members->depth == EBB_MAX_NESTING)
        return 0;
    if (members->depth == 1 && ebb_text_is(ebb_buffer_text(&members->path), "parts"))
        cut_path(members, 0);
    members->path_lengths[members->depth++] = members->path.length;
    return 1;
}

static int on_close(void *context)
{
    struct ebb_epc_members *members = context;
    cut_path(members, members->path_lengths[--members->depth]);
    return 1;
}

static int on_key(void *context, const unsigned char *bytes, size_t length)
{
    struct ebb_epc_members *members = context;
    cut_path(members, members->path_lengths[members->depth - 1]);
    if (members->path.length > 0)
        ebb_buffer_add_char(&members->path, '.');
    ebb_buffer_add(&members->path, bytes, length);
    return members->path.length <= LONGEST_NAME;
}

static enum ebb_status parse(struct ebb_epc_members *members, struct ebb_text record,
                             struct ebb_error *error)
{
    static const yajl_callbacks callbacks = {.yajl_number = on_text,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_open,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_close,
                                             .yajl_start_array = on_open,
                                             .yajl_end_array = on_close};
    if (members->parser == NULL) {
        members->parser = ebb_must(yajl_alloc(&callbacks, NULL, members));
        /* Only an unknown option fails. Text in another encoding does no harm to an EPC. */
        (void)yajl_config(members->parser, yajl_allow_multiple_values, 1);
        (void)yajl_config(members->parser, yajl_dont_validate_strings, 1);
    }
    ebb_fields_begin(&members->fields);
    members->depth = 0;
    cut_path(members, 0);
    yajl_status status =
        yajl_parse(members->parser, (const unsigned char *)record.bytes, record.length);
    /* A line feed is an error inside a string, and ends any other token that is still open. */
    if (status == yajl_status_ok)
        status = yajl_parse(members->parser, (const unsigned char *)"\n", 1);
    if (status == yajl_status_ok && members->depth == 0)
        return EBB_OK;
    yajl_free(members->parser);
    members->parser = NULL;
    if (status == yajl_status_client_canceled)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "the JSON is past the limit of %d levels, or of %d bytes in a name",
                        EBB_MAX_NESTING, LONGEST_NAME);
    record = ebb_text_trim(record);
    const char *end = memchr(record.bytes, '\n', record.length);
    record.length = end != NULL ? (size_t)(end - record.bytes) : record.length;
    return ebb_fail(error, EBB_INVALID, "%s JSON: %.*s",
                    status == yajl_status_ok ? "unfinished" : "invalid", EBB_QUOTE(record));
}

struct ebb_epc_members *ebb_epc_members_new(void)
{
    return ebb_alloc(sizeof(struct ebb_epc_members));
}

void ebb_epc_members_free(struct ebb_epc_members **members)
{
    if (*members == NULL)
        return;
    if ((*members)->parser != NULL)
        yajl_free((*members)->parser);
    ebb_fields_free(&(*members)->fields);
    ebb_buffer_free(&(*members)->path);
    free(*members);
    *members = NULL;
}

enum ebb_status ebb_epc_members_read(struct ebb_epc_members *members, struct ebb_text record,
                                     const struct ebb_part **list, size_t *count,
                                     struct ebb_error *error)
{
    EBB_TRY(parse(members, ebb_text_without_bom(record), error));
    *list = members->fields.members;
    *count = members->fields.count;
    return EBB_OK;
}
