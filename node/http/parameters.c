#include "node/http/parameters.h"

#include <event2/http.h>
#include <stdlib.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "core/suggest.h"
#include "core/timestamp.h"

enum { MOST_JSON_BYTES = 64 * 1024 };

struct ebb_text ebb_parameter(const struct ebb_parameters *parameters, const char *name)
{
    for (size_t i = 0; i < parameters->count; i++) {
        if (ebb_text_is(parameters->given[i].name, name))
            return parameters->given[i].value;
    }
    return (struct ebb_text){NULL, 0};
}

static enum ebb_status check_name(const char *known, struct ebb_text name, struct ebb_error *error)
{
    struct ebb_suggestion suggestion = {.typed = name};
    for (const char *at = known; *at != '\0'; at += strspn(at, " ")) {
        struct ebb_text candidate = {at, strcspn(at, " ")};
        if (ebb_text_equal(candidate, name))
            return EBB_OK;
        ebb_suggestion_offer(&suggestion, candidate);
        at += candidate.length;
    }
    return ebb_fail(error, EBB_INVALID, "unknown parameter \"%.*s\"%s; this route takes: %s",
                    EBB_QUOTE(name), ebb_suggestion_phrase(&suggestion),
                    known[0] != '\0' ? known : "none");
}

enum ebb_status ebb_parameters_add(struct ebb_parameters *parameters, struct ebb_text name,
                                   struct ebb_text value, struct ebb_arena *arena,
                                   struct ebb_error *error)
{
    EBB_TRY(check_name(parameters->known, name, error));
    name = ebb_arena_text(arena, name);
    if (ebb_parameter(parameters, name.bytes).bytes != NULL ||
        parameters->count == EBB_MAX_PARAMETERS)
        return ebb_fail(error, EBB_INVALID, "\"%s\" is given twice", name.bytes);
    if (ebb_text_check(value, error) != EBB_OK)
        return ebb_wrap(error, "\"%s\"", name.bytes);
    parameters->given[parameters->count].name = name;
    parameters->given[parameters->count++].value = ebb_arena_text(arena, value);
    return EBB_OK;
}

/* A '+' stands for a space, but people also type it as it is where no space makes sense: as a
 * whole level of a topic filter, and as the sign of a time's offset. */
static bool plus_is_meant(struct ebb_text name, const char *value, const char *plus)
{
    if (ebb_text_is(name, "topic"))
        return (plus == value || plus[-1] == '/') && (plus[1] == '\0' || plus[1] == '/');
    bool is_time =
        ebb_text_is(name, "since") || ebb_text_is(name, "until") || ebb_text_is(name, "from");
    return is_time && (size_t)(plus - value) > strlen("2026-03-01T");
}

static enum ebb_status add_encoded(struct ebb_parameters *parameters, struct ebb_text pair,
                                   struct ebb_arena *arena, struct ebb_error *error)
{
    char *copy = ebb_must(strndup(pair.bytes, pair.length));
    struct ebb_text name = {copy, strcspn(copy, "=")};
    char *value = copy + name.length + (name.length < pair.length ? 1 : 0);
    for (char *plus = strchr(value, '+'); plus != NULL; plus = strchr(plus + 1, '+')) {
        if (!plus_is_meant(name, value, plus))
            *plus = ' ';
    }
    size_t length;
    char *decoded = ebb_must(evhttp_uridecode(value, 0, &length));
    enum ebb_status status =
        ebb_parameters_add(parameters, name, (struct ebb_text){decoded, length}, arena, error);
    free(decoded);
    free(copy);
    return status;
}

enum ebb_status ebb_parameters_read_query(struct ebb_parameters *parameters, const char *query,
                                          struct ebb_arena *arena, struct ebb_error *error)
{
    while (query != NULL && *(query += strspn(query, "&")) != '\0') {
        struct ebb_text pair = {query, strcspn(query, "&")};
        EBB_TRY(add_encoded(parameters, pair, arena, error));
        query += pair.length;
    }
    return EBB_OK;
}

static enum ebb_status add_members(struct ebb_parameters *parameters, yajl_val object,
                                   struct ebb_arena *arena, struct ebb_error *error)
{
    if (!YAJL_IS_OBJECT(object))
        return ebb_fail(error, EBB_INVALID, "the body must be a JSON object");
    for (size_t i = 0; i < object->u.object.len; i++) {
        const char *name = object->u.object.keys[i];
        yajl_val value = object->u.object.values[i];
        if (YAJL_IS_NULL(value))
            continue;
        if (!YAJL_IS_STRING(value) && !YAJL_IS_NUMBER(value))
            return ebb_fail(error, EBB_INVALID, "\"%.80s\" must be text or a number", name);
        EBB_TRY(ebb_parameters_add(
            parameters, ebb_text_of(name),
            ebb_text_of(YAJL_IS_STRING(value) ? value->u.string : value->u.number.r), arena,
            error));
    }
    return EBB_OK;
}

/* yajl's tree would cut a string there. */
static bool escapes_nul(struct ebb_text json)
{
    for (struct ebb_text plain; ebb_text_take_until(&json, '\\', &plain) && json.length > 0;
         json = ebb_text_after(json, 1)) {
        if (ebb_text_starts_with(json, "u0000"))
            return true;
    }
    return false;
}

enum ebb_status ebb_parse_json_body(struct ebb_text body, yajl_val *tree, struct ebb_error *error)
{
    EBB_TRY(ebb_text_check(body, error));
    if (escapes_nul(body))
        return ebb_fail(error, EBB_INVALID, "the body holds the control character U+0000");
    struct ebb_buffer json = {0};
    char reason[128] = "";
    ebb_buffer_add_text(&json, ebb_text_without_bom(body));
    *tree = yajl_tree_parse(ebb_buffer_text(&json).bytes, reason, sizeof reason);
    ebb_buffer_free(&json);
    if (*tree == NULL)
        return ebb_fail(error, EBB_INVALID, "malformed JSON: %.*s", (int)strcspn(reason, "\n"),
                        reason);
    return EBB_OK;
}

enum ebb_status ebb_parse_small_json(struct ebb_text body, yajl_val *tree, struct ebb_error *error)
{
    if (body.length > MOST_JSON_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "this route's body is limited to 64 KiB");
    return ebb_parse_json_body(body, tree, error);
}

enum ebb_status ebb_parameters_read_json(struct ebb_parameters *parameters, struct ebb_text body,
                                         struct ebb_arena *arena, struct ebb_error *error)
{
    yajl_val tree;
    EBB_TRY(ebb_parse_small_json(body, &tree, error));
    enum ebb_status status = add_members(parameters, tree, arena, error);
    yajl_tree_free(tree);
    return status;
}

enum ebb_status ebb_parameter_count(const struct ebb_parameters *parameters, const char *name,
                                    int64_t *value, struct ebb_error *error)
{
    struct ebb_text text = ebb_parameter(parameters, name);
    if (text.length > 0 && (!ebb_text_to_integer(text, value) || *value < 0))
        return ebb_fail(error, EBB_INVALID, "\"%s\": \"%.*s\" is not a whole number", name,
                        EBB_QUOTE(text));
    return EBB_OK;
}

enum ebb_status ebb_parameter_time(const struct ebb_parameters *parameters, const char *name,
                                   int64_t *value, struct ebb_error *error)
{
    struct ebb_text text = ebb_parameter(parameters, name);
    if (text.length > 0 && ebb_time_parse(text, EBB_ZONELESS_IS_UTC, value, error) != EBB_OK)
        return ebb_wrap(error, "\"%s\"", name);
    return EBB_OK;
}

enum ebb_status ebb_parameter_duration(const struct ebb_parameters *parameters, const char *name,
                                       int64_t *value, struct ebb_error *error)
{
    struct ebb_text text = ebb_parameter(parameters, name);
    if (text.length > 0 && ebb_duration_parse(text, value, error) != EBB_OK)
        return ebb_wrap(error, "\"%s\"", name);
    return EBB_OK;
}
