/* The ontology as routes see it. */
#ifndef EBB_NODE_HTTP_ONTOLOGY_H
#define EBB_NODE_HTTP_ONTOLOGY_H

#include "node/http/exchange.h"
#include "ontology/query.h"

ebb_step_fn ebb_route_ontology;
ebb_step_fn ebb_route_core_ontology;

/* ontology_service.c */
ebb_step_fn ebb_route_ontology_service;
ebb_step_fn ebb_route_ontology_service_wsdl;

/* Turns a class as the client wrote it into the IRI that selects its events, in the exchange's
 * arena. `context` is the exchange. An empty class stays empty. On any thread. */
enum ebb_status ebb_exchange_select_class(void *context, struct ebb_text *name,
                                          struct ebb_error *error);

/* Narrows `selector` to the parameter "class", if that is given. */
enum ebb_status ebb_route_class(struct ebb_exchange *exchange, struct ebb_selector *selector,
                                struct ebb_error *error);

/* Appends the answer to a question as JSON Lines. */
enum ebb_status ebb_exchange_ask(const struct ebb_exchange *exchange,
                                 const struct ebb_question *question, struct ebb_text subject,
                                 struct ebb_buffer *out, struct ebb_error *error);

#endif
