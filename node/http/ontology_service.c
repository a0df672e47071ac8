/* /services/OntologyService: the ontology's questions over SOAP. Each line of an answer becomes an
 * <item>, and each of its members an element, which repeats for a list. */
#include "core/memory.h"
#include "node/client/document.h"
#include "node/http/ontology.h"
#include "node/http/routes.h"
#include "wsdl/call.h"
#include "wsdl/reply.h"

#define NAMESPACE "urn:ebbtide:ontology"

static const struct operation {
    const char *name;
    const char *question;
} operations[] = {
    {"getClasses", "classes"},       {"getClass", "show"},
    {"getAncestors", "ancestors"},   {"getDescendants", "descendants"},
    {"getProperties", "properties"}, {"getResults", "results"},
    {"getDevices", "devices"},       {"getServices", "services"},
    {"classify", "classify"},
};

static void write_member(struct ebb_buffer *out, const char *name, yajl_val value)
{
    if (!YAJL_IS_ARRAY(value) && !YAJL_IS_OBJECT(value))
        ebb_xml_write(out, name, ebb_text_of(ebb_value_text(value)));
    for (size_t i = 0; YAJL_IS_ARRAY(value) && i < value->u.array.len; i++)
        write_member(out, name, value->u.array.values[i]);
    for (size_t i = 0; YAJL_IS_OBJECT(value) && i < value->u.object.len; i++) {
        ebb_xml_open(out, name);
        ebb_xml_write(out, "key", ebb_text_of(value->u.object.keys[i]));
        write_member(out, "value", value->u.object.values[i]);
        ebb_xml_close(out, name);
    }
}

/* Changes `lines`. */
static enum ebb_status write_items(struct ebb_buffer *out, char *lines, struct ebb_error *error)
{
    for (char *line; (line = strsep(&lines, "\n")) != NULL && *line != '\0';) {
        yajl_val row;
        EBB_TRY(ebb_document_parse(ebb_text_of(line), &row, error));
        ebb_xml_open(out, "item");
        for (size_t i = 0; i < row->u.object.len; i++)
            write_member(out, row->u.object.keys[i], row->u.object.values[i]);
        ebb_xml_close(out, "item");
        yajl_tree_free(row);
    }
    return EBB_OK;
}

static enum ebb_status answer(struct ebb_exchange *exchange, struct ebb_db *db,
                              struct ebb_error *error)
{
    (void)db;
    const struct ebb_soap_call *call = *(struct ebb_soap_call **)exchange->state;
    const struct operation *operation = ebb_soap_dispatch(
        call, "Ontology Service", operations, EBB_COUNT(operations), sizeof *operations, error);
    if (operation == NULL)
        return EBB_INVALID;
    const struct ebb_question *question;
    struct ebb_text subject = {0};
    EBB_TRY(ebb_question_named(ebb_text_of(operation->question), &question, error));
    EBB_TRY(ebb_soap_arguments(call, error, question->subject != NULL ? "s" : "", &subject));
    struct ebb_soap_wrapper wrapper = {EBB_TEXT(NAMESPACE), operation->name, "Response"};
    struct ebb_buffer lines = {0};
    ebb_soap_open(&exchange->reply, &wrapper);
    enum ebb_status status =
        ebb_exchange_ask(exchange, question, ebb_text_trim(subject), &lines, error);
    if (status == EBB_OK)
        status = write_items(&exchange->reply, lines.bytes, error);
    ebb_soap_close(&exchange->reply, &wrapper);
    ebb_buffer_free(&lines);
    return status;
}

static void release(struct ebb_exchange *exchange)
{
    ebb_soap_call_free(exchange->state);
}

enum ebb_status ebb_route_ontology_service(struct ebb_exchange *exchange, struct ebb_db *db,
                                           struct ebb_error *error)
{
    (void)db;
    struct ebb_soap_call **call = ebb_exchange_state(exchange, sizeof(void *), release);
    ebb_exchange_hand_to(exchange, EBB_ON_READER, answer, NULL);
    return ebb_route_parse_soap(exchange, call, error);
}

enum ebb_status ebb_route_ontology_service_wsdl(struct ebb_exchange *exchange, struct ebb_db *db,
                                                struct ebb_error *error)
{
    (void)db;
    return ebb_route_write_wsdl(exchange, "OntologyService", error);
}
