#include "node/client/document.h"

#include "core/json.h"

enum ebb_status ebb_document_parse(struct ebb_text json, yajl_val *tree, struct ebb_error *error)
{
    *tree = yajl_tree_parse(json.bytes, NULL, 0);
    if (*tree == NULL)
        return ebb_fail(error, EBB_INVALID, "the reply is not JSON; is that an Ebbtide node?");
    return EBB_OK;
}

enum ebb_status ebb_document_add_receipt(struct ebb_text json, struct ebb_receipt *total,
                                         struct ebb_error *error)
{
    yajl_val receipt;
    EBB_TRY(ebb_document_parse(json, &receipt, error));
    bool is_receipt = ebb_member_text(receipt, "accepted") != NULL;
    total->accepted += ebb_member_integer(receipt, "accepted");
    total->duplicates += ebb_member_integer(receipt, "duplicates");
    total->late += ebb_member_integer(receipt, "late");
    total->dropped += ebb_member_integer(receipt, "dropped");
    yajl_tree_free(receipt);
    if (!is_receipt)
        return ebb_fail(error, EBB_INVALID, "the reply is no receipt; is that an Ebbtide node?");
    return EBB_OK;
}

const char *ebb_value_text(yajl_val value)
{
    if (YAJL_IS_STRING(value))
        return value->u.string;
    if (YAJL_IS_NUMBER(value))
        return value->u.number.r;
    return YAJL_IS_TRUE(value) ? "true" : YAJL_IS_FALSE(value) ? "false" : NULL;
}

const char *ebb_member_text(yajl_val object, const char *key)
{
    return ebb_value_text(yajl_tree_get(object, (const char *[]){key, NULL}, yajl_t_any));
}

int64_t ebb_member_integer(yajl_val object, const char *key)
{
    int64_t value;
    return ebb_text_to_integer(ebb_text_of(ebb_member_text(object, key)), &value) ? value : 0;
}

void ebb_document_write(struct ebb_buffer *out, yajl_val value)
{
    if (YAJL_IS_OBJECT(value)) {
        ebb_json_open(out, NULL, '{');
        for (size_t i = 0; i < value->u.object.len; i++) {
            ebb_json_key(out, ebb_text_of(value->u.object.keys[i]));
            ebb_document_write(out, value->u.object.values[i]);
        }
        ebb_json_close(out, '}');
    } else if (YAJL_IS_ARRAY(value)) {
        ebb_json_open(out, NULL, '[');
        for (size_t i = 0; i < value->u.array.len; i++)
            ebb_document_write(out, value->u.array.values[i]);
        ebb_json_close(out, ']');
    } else if (YAJL_IS_STRING(value) || ebb_value_text(value) == NULL) {
        ebb_json_string(out, NULL, ebb_value_text(value));
    } else {
        ebb_json_raw(out, NULL, ebb_text_of(ebb_value_text(value)));
    }
}

void ebb_value_show(struct ebb_buffer *out, yajl_val value)
{
    if (YAJL_IS_STRING(value)) {
        ebb_buffer_add_string(out, value->u.string);
        return;
    }
    struct ebb_buffer json = {0}; /* In `out`, the writer would put a comma first. */
    ebb_document_write(&json, value);
    ebb_buffer_add_text(out, ebb_buffer_text(&json));
    ebb_buffer_free(&json);
}
