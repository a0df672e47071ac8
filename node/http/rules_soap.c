/* The rule repository as a SOAP service. An operation's fields are the parameters of the route that
 * serves it, and the route's reply is turned into XML. */
#include "core/memory.h"
#include "node/client/document.h"
#include "node/http/routes.h"
#include "node/http/rules_call.h"
#include "wsdl/call.h"
#include "wsdl/reply.h"
#include "wsdl/values.h"

#define NAMESPACE "urn:ebbtide:rules"

struct operation {
    const char *name;
    ebb_step_fn *serve;
    enum ebb_right right;
    const char *item; /* What each object of the reply is called. */
    const char *fields;
};

static const struct operation operations[] = {
    {"push", ebb_rules_call_push, EBB_RIGHT_ADMIN, "result", "document to dry_run force"},
    {"rollback", ebb_route_rollback, EBB_RIGHT_ADMIN, "result",
     "name version base to dry_run force"},
    {"remove", ebb_route_remove_document, EBB_RIGHT_ADMIN, "result", "name base to dry_run force"},
    {"list", ebb_route_documents, EBB_RIGHT_MONITOR, "document", "to"},
    {"show", ebb_route_document, EBB_RIGHT_MONITOR, "document", "name version to"},
    {"versions", ebb_route_versions, EBB_RIGHT_MONITOR, "document", "name to"},
    {"rollout", ebb_route_rollout, EBB_RIGHT_MONITOR, "entry", "to"},
};

/* An array repeats its element, and a null is left out. */
static void write_value(struct ebb_buffer *out, const char *name, yajl_val value)
{
    if (YAJL_IS_OBJECT(value)) {
        ebb_xml_open(out, name);
        for (size_t i = 0; i < value->u.object.len; i++)
            write_value(out, value->u.object.keys[i], value->u.object.values[i]);
        ebb_xml_close(out, name);
    } else if (YAJL_IS_ARRAY(value)) {
        for (size_t i = 0; i < value->u.array.len; i++)
            write_value(out, name, value->u.array.values[i]);
    } else if (!YAJL_IS_NULL(value)) {
        ebb_xml_write(out, name, ebb_text_of(ebb_value_text(value)));
    }
}

static enum ebb_status reply_as_xml(struct ebb_exchange *exchange, struct ebb_db *db,
                                    struct ebb_error *error)
{
    (void)db;
    const struct operation *operation = ebb_rules_call_of(exchange)->operation;
    struct ebb_soap_wrapper wrapper = {EBB_TEXT(NAMESPACE), operation->name, "Response"};
    yajl_val reply;
    EBB_TRY(ebb_document_parse(ebb_buffer_text(&exchange->reply), &reply, error));
    ebb_buffer_truncate(&exchange->reply, 0);
    ebb_soap_open(&exchange->reply, &wrapper);
    write_value(&exchange->reply, operation->item, reply);
    ebb_soap_close(&exchange->reply, &wrapper);
    yajl_tree_free(reply);
    return EBB_OK;
}

static enum ebb_status read_edit(const struct ebb_xml *document, struct ebb_arena *arena,
                                 struct ebb_edit *edit, struct ebb_error *error)
{
    static const char *const names[] = {"name", "text", "base", "remove"};
    const struct ebb_xml *fields[EBB_COUNT(names)];
    struct ebb_text name, text, removal;
    edit->base = EBB_ANY_BASE;
    EBB_TRY(ebb_xml_fields(document, names, EBB_COUNT(names), fields, error));
    EBB_TRY(ebb_xml_string(fields[0], &name, error));
    EBB_TRY(ebb_xml_string(fields[1], &text, error));
    EBB_TRY(ebb_xml_integer(fields[2], &edit->base, error));
    EBB_TRY(ebb_xml_string(fields[3], &removal, error));
    removal = ebb_text_trim(removal);
    bool removes = ebb_text_is(removal, "true") || ebb_text_is(removal, "1");
    if (name.bytes == NULL || removes == (text.bytes != NULL))
        return ebb_fail(error, EBB_INVALID,
                        "each <document> needs a <name>, and either a <text> or a true <remove>");
    edit->name = ebb_arena_text(arena, name).bytes;
    edit->text = removes ? text : ebb_arena_text(arena, text);
    return EBB_OK;
}

static enum ebb_status read_fields(struct ebb_exchange *exchange, const struct ebb_xml *element,
                                   struct ebb_error *error)
{
    struct ebb_rules_request *request = &ebb_rules_call_of(exchange)->request;
    bool is_push = strcmp(element->name, "push") == 0;
    const struct ebb_xml *first;
    size_t count = 0;
    EBB_TRY(ebb_xml_items(element, &first, error));
    for (const struct ebb_xml *field = first; field != NULL; field = field->next)
        count += strcmp(field->name, "document") == 0;
    if (is_push)
        EBB_TRY(ebb_edits_reserve(exchange, request, count, error));
    struct ebb_edit *edit = request->edits;
    for (const struct ebb_xml *field = first; field != NULL; field = field->next) {
        struct ebb_text value = {0};
        if (is_push && strcmp(field->name, "document") == 0)
            EBB_TRY(read_edit(field, &exchange->arena, edit++, error));
        else
            EBB_TRY(ebb_xml_string(field, &value, error));
        if (value.bytes != NULL)
            EBB_TRY(ebb_parameters_add(&exchange->parameters, ebb_text_of(field->name),
                                       ebb_text_trim(value), &exchange->arena, error));
    }
    struct ebb_text name = ebb_parameter(&exchange->parameters, "name");
    exchange->operand = name.bytes != NULL ? name : EBB_TEXT("");
    return EBB_OK;
}

static enum ebb_status serve(struct ebb_exchange *exchange, const struct ebb_soap_call *soap,
                             struct ebb_db *db, struct ebb_error *error)
{
    struct ebb_rules_call *call = ebb_rules_call_of(exchange);
    const struct operation *operation = ebb_soap_dispatch(
        soap, "RuleRepository", operations, EBB_COUNT(operations), sizeof *operations, error);
    if (operation == NULL)
        return error->status;
    EBB_TRY(ebb_caller_require(&exchange->caller, operation->right, error));
    call->operation = operation;
    call->then = reply_as_xml;
    exchange->parameters.known = operation->fields;
    EBB_TRY(read_fields(exchange, ebb_soap_operation(soap), error));
    return operation->serve(exchange, db, error);
}

enum ebb_status ebb_route_rule_repository(struct ebb_exchange *exchange, struct ebb_db *db,
                                          struct ebb_error *error)
{
    struct ebb_soap_call *soap = NULL;
    enum ebb_status status = ebb_route_parse_soap(exchange, &soap, error);
    if (status == EBB_OK)
        status = serve(exchange, soap, db, error);
    ebb_soap_call_free(&soap);
    return status;
}

enum ebb_status ebb_route_rule_repository_wsdl(struct ebb_exchange *exchange, struct ebb_db *db,
                                               struct ebb_error *error)
{
    (void)db;
    return ebb_route_write_wsdl(exchange, "RuleRepository", error);
}
