/* The HID directory as JSON. */
#include "core/event_encode.h"
#include "core/json.h"
#include "core/url.h"
#include "eventmgr/outbound.h"
#include "node/http/routes.h"

static bool write_entry(void *context, const struct ebb_hid_entry *entry)
{
    struct ebb_exchange *exchange = context;
    struct ebb_buffer *out = &exchange->reply;
    ebb_json_open(out, NULL, '{');
    ebb_json_text(out, "hid", entry->hid);
    ebb_json_text(out, "description", entry->description);
    ebb_json_url(out, "endpoint", entry->endpoint);
    if (entry->attribute_count > 0) {
        ebb_json_key(out, EBB_TEXT("attributes"));
        ebb_encode_parts(out, &(struct ebb_event){.parts = entry->attributes,
                                                  .part_count = entry->attribute_count});
    }
    ebb_json_time(out, "created", entry->created);
    ebb_json_bool(out, "own", entry->own);
    ebb_json_string(out, "node", entry->remote ? entry->node.name : exchange->node->settings->name);
    ebb_json_bool(out, "reachable", entry->node.reachable);
    ebb_json_close(out, '}');
    return true;
}

enum ebb_status ebb_route_hids(struct ebb_exchange *exchange, struct ebb_db *db,
                               struct ebb_error *error)
{
    struct ebb_directory directory = ebb_node_directory(exchange->node, db);
    struct ebb_text text = ebb_parameter(&exchange->parameters, "description");
    enum ebb_hid_search search = text.bytes != NULL ? EBB_FIND_DESCRIPTION : EBB_FIND_ALL;
    if (exchange->parameters.count > 1)
        return ebb_fail(error, EBB_INVALID, "give a \"description\" or a \"query\", not both");
    if (exchange->parameters.count == 1 && search == EBB_FIND_ALL) {
        search = EBB_FIND_ATTRIBUTES;
        text = ebb_parameter(&exchange->parameters, "query");
    }
    ebb_json_open(&exchange->reply, NULL, '[');
    EBB_TRY(ebb_directory_find(&directory, search, text, write_entry, exchange, error));
    ebb_buffer_add_string(&exchange->reply, "]\n");
    return EBB_OK;
}

enum ebb_status ebb_route_create_hid(struct ebb_exchange *exchange, struct ebb_db *db,
                                     struct ebb_error *error)
{
    struct ebb_directory directory = ebb_node_directory(exchange->node, db);
    struct ebb_text description = ebb_parameter(&exchange->parameters, "description");
    struct ebb_text endpoint = ebb_parameter(&exchange->parameters, "endpoint");
    char hid[EBB_HID_SIZE];
    if (description.length == 0)
        return ebb_fail(error, EBB_INVALID, "give a \"description\"");
    if (endpoint.length > 0)
        EBB_TRY(ebb_outbound_check_url(&exchange->node->outbound, endpoint, error));
    EBB_TRY(ebb_directory_create(&directory, description, endpoint, hid, error));
    exchange->code = 201;
    return ebb_directory_find(&directory, EBB_FIND_HID, ebb_text_of(hid), write_entry, exchange,
                              error);
}

enum ebb_status ebb_route_remove_hid(struct ebb_exchange *exchange, struct ebb_db *db,
                                     struct ebb_error *error)
{
    struct ebb_directory directory = ebb_node_directory(exchange->node, db);
    exchange->code = 204;
    return ebb_directory_remove(&directory, exchange->operand, error);
}
