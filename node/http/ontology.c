/* GET /api/v1/ontology/QUESTION, and the classes that other routes are given. */
#include "node/http/ontology.h"

#include "ontology/sosa.h"

enum ebb_status ebb_exchange_select_class(void *context, struct ebb_text *name,
                                          struct ebb_error *error)
{
    struct ebb_exchange *exchange = context;
    if (name->length == 0)
        return EBB_OK;
    struct ebb_ontology *ontology = ebb_writer_ontology(exchange->node->writer);
    enum ebb_status status = ebb_ontology_select(ontology, *name, name, error);
    *name = ebb_arena_text(&exchange->arena, *name);
    ebb_ontology_release(&ontology);
    return status;
}

enum ebb_status ebb_route_class(struct ebb_exchange *exchange, struct ebb_selector *selector,
                                struct ebb_error *error)
{
    struct ebb_text name = ebb_parameter(&exchange->parameters, "class");
    EBB_TRY(ebb_exchange_select_class(exchange, &name, error));
    ebb_selector_want_class(selector, name);
    return EBB_OK;
}

enum ebb_status ebb_exchange_ask(const struct ebb_exchange *exchange,
                                 const struct ebb_question *question, struct ebb_text subject,
                                 struct ebb_buffer *out, struct ebb_error *error)
{
    struct ebb_ontology *ontology = ebb_writer_ontology(exchange->node->writer);
    enum ebb_status status = ebb_ontology_ask(ontology, question, subject, out, error);
    ebb_ontology_release(&ontology);
    return status;
}

enum ebb_status ebb_route_ontology(struct ebb_exchange *exchange, struct ebb_db *db,
                                   struct ebb_error *error)
{
    (void)db;
    const struct ebb_parameters *parameters = &exchange->parameters;
    const struct ebb_question *question;
    struct ebb_text subject = {0};
    EBB_TRY(ebb_question_named(exchange->operand, &question, error));
    for (size_t i = 0; i < parameters->count; i++) {
        if (!ebb_text_is(parameters->given[i].name, question->subject))
            return ebb_fail(error, EBB_INVALID, "\"%s\" takes %s, not \"%s\"", question->name,
                            question->subject != NULL ? question->subject : "nothing",
                            parameters->given[i].name.bytes);
        subject = parameters->given[i].value;
    }
    exchange->content_type = EBB_JSON_LINES_TYPE;
    return ebb_exchange_ask(exchange, question, subject, &exchange->reply, error);
}

enum ebb_status ebb_route_core_ontology(struct ebb_exchange *exchange, struct ebb_db *db,
                                        struct ebb_error *error)
{
    (void)db, (void)error;
    exchange->content_type = EBB_TURTLE_TYPE;
    ebb_buffer_add_string(&exchange->reply, ebb_core_turtle);
    return EBB_OK;
}
