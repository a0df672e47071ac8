/* The JSON body of a push or a backtest. */
#include "node/client/document.h"
#include "node/http/rules_call.h"

#define SHAPE "{\"documents\":[{\"name\":\"fridge.ebb\",\"text\":\"rule ...\"}]}"

enum { DEEPEST = 8 };

static enum ebb_status check_depth(struct ebb_text json, struct ebb_error *error)
{
    bool in_string = false;
    int depth = 0;
    for (const char *at = json.bytes, *end = at + json.length; at < end; at++) {
        if (*at == '\\' && at + 1 < end)
            at++;
        else if (*at == '"')
            in_string = !in_string;
        else if (!in_string)
            depth += (*at == '{' || *at == '[') - (depth > 0 && (*at == '}' || *at == ']'));
        if (depth > DEEPEST || (!in_string && *at == '/')) /* A comment could hide a quote. */
            return ebb_fail(error, EBB_INVALID, "the body must look like " SHAPE);
    }
    return EBB_OK;
}

enum ebb_status ebb_edits_reserve(struct ebb_exchange *exchange, struct ebb_rules_request *request,
                                  size_t count, struct ebb_error *error)
{
    if (count == 0)
        return ebb_fail(error, EBB_INVALID, "there are no documents in the request");
    if (count > EBB_MAX_PUSHED_DOCUMENTS)
        return ebb_fail(error, EBB_TOO_LARGE, "a request is limited to %d documents",
                        EBB_MAX_PUSHED_DOCUMENTS);
    request->edits = ebb_arena_alloc(&exchange->arena, count * sizeof *request->edits);
    request->edit_count = count;
    return EBB_OK;
}

static enum ebb_status read_edit(yajl_val object, struct ebb_arena *arena, struct ebb_edit *edit,
                                 struct ebb_error *error)
{
    bool removes = false;
    edit->base = EBB_ANY_BASE;
    for (size_t i = 0; YAJL_IS_OBJECT(object) && i < object->u.object.len; i++) {
        const char *key = object->u.object.keys[i];
        yajl_val value = object->u.object.values[i];
        if (strcmp(key, "name") == 0 && YAJL_IS_STRING(value))
            edit->name = ebb_arena_text(arena, ebb_text_of(value->u.string)).bytes;
        else if (strcmp(key, "text") == 0 && YAJL_IS_STRING(value))
            edit->text = ebb_arena_text(arena, ebb_text_of(value->u.string));
        else if (strcmp(key, "base") == 0 && YAJL_IS_INTEGER(value) && value->u.number.i >= 0)
            edit->base = value->u.number.i;
        else if (strcmp(key, "remove") == 0 && (YAJL_IS_TRUE(value) || YAJL_IS_FALSE(value)))
            removes = YAJL_IS_TRUE(value);
        else if (!YAJL_IS_NULL(value))
            return ebb_fail(error, EBB_INVALID,
                            "a document has a \"name\" and a \"text\", and may have a version as "
                            "\"base\" or true as \"remove\"; its \"%.80s\" is none of these",
                            key);
    }
    if (edit->name == NULL || removes == (edit->text.bytes != NULL))
        return ebb_fail(error, EBB_INVALID,
                        "each document needs a \"name\", and either a \"text\" or \"remove\":true");
    return EBB_OK;
}

static enum ebb_status read_members(struct ebb_exchange *exchange, yajl_val body,
                                    struct ebb_rules_request *request, struct ebb_error *error)
{
    yajl_val documents = yajl_tree_get(body, (const char *[]){"documents", NULL}, yajl_t_array);
    if (documents == NULL)
        return ebb_fail(error, EBB_INVALID, "the body must look like " SHAPE);
    for (size_t i = 0; i < body->u.object.len; i++) {
        const char *key = body->u.object.keys[i];
        yajl_val value = body->u.object.values[i];
        if (value == documents || YAJL_IS_NULL(value))
            continue;
        if (ebb_value_text(value) == NULL)
            return ebb_fail(error, EBB_INVALID, "\"%.80s\" must be text, a number, true or false",
                            key);
        EBB_TRY(ebb_parameters_add(&exchange->parameters, ebb_text_of(key),
                                   ebb_text_of(ebb_value_text(value)), &exchange->arena, error));
    }
    EBB_TRY(ebb_edits_reserve(exchange, request, documents->u.array.len, error));
    for (size_t i = 0; i < request->edit_count; i++)
        EBB_TRY(
            read_edit(documents->u.array.values[i], &exchange->arena, &request->edits[i], error));
    return EBB_OK;
}

enum ebb_status ebb_documents_body_read(struct ebb_exchange *exchange, const char *known,
                                        struct ebb_rules_request *request, struct ebb_error *error)
{
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(exchange->request));
    exchange->parameters.known = known;
    EBB_TRY(ebb_parameters_read_query(&exchange->parameters, query, &exchange->arena, error));
    EBB_TRY(ebb_exchange_require_json(exchange, error));
    EBB_TRY(check_depth(exchange->body, error));
    yajl_val body;
    EBB_TRY(ebb_parse_json_body(exchange->body, &body, error));
    enum ebb_status status = read_members(exchange, body, request, error);
    yajl_tree_free(body);
    return status;
}
