/* A request to the rule repository, whether it came as JSON or as SOAP. Either way its names and
 * values are the exchange's operand and parameters, and its reply is first written as JSON. */
#ifndef EBB_NODE_HTTP_RULES_CALL_H
#define EBB_NODE_HTTP_RULES_CALL_H

#include "node/http/exchange.h"
#include "node/repository/requests.h"

enum { EBB_MAX_PUSHED_DOCUMENTS = 4096 };

struct ebb_rules_call {
    struct ebb_rules_request request;
    struct ebb_change change;
    ebb_edits_fn *edits;
    char role[EBB_NODE_NAME_SIZE];
    const void *operation; /* The SOAP service's own. */
    ebb_step_fn *then;     /* Rewrites the reply. It may be NULL. */
};

/* The exchange's state, which is made at the first use. */
struct ebb_rules_call *ebb_rules_call_of(struct ebb_exchange *exchange);

/* With the request's edits in place. */
ebb_step_fn ebb_rules_call_push;

/* documents_body.c */

/* Reads a JSON body that has "documents". Its other members, and the query, become the parameters,
 * which must be among `known`. All of it lives in the exchange's arena. */
enum ebb_status ebb_documents_body_read(struct ebb_exchange *exchange, const char *known,
                                        struct ebb_rules_request *request, struct ebb_error *error);

/* Makes room for that many edits. */
enum ebb_status ebb_edits_reserve(struct ebb_exchange *exchange, struct ebb_rules_request *request,
                                  size_t count, struct ebb_error *error);

#endif
