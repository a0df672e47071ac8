/* What every request passes before its route. */
#ifndef EBB_NODE_HTTP_GUARD_H
#define EBB_NODE_HTTP_GUARD_H

#include "node/http/exchange.h"

#define EBB_ECHO_REFUSAL                                                                           \
    "a loop: the node would publish its own deliveries; a rule can copy events instead"
#define EBB_BAD_TOKEN "the token is not valid: it is mistyped, revoked, renewed or another node's"

/* In guard.c. Sets the exchange's caller, and refuses one that lacks `right`. */
enum ebb_status ebb_guard_admit(struct ebb_exchange *exchange, enum ebb_right right,
                                struct ebb_error *error);

/* In browsers.c. Refuses what a web page of another site may have made a browser send. */
enum ebb_status ebb_guard_against_pages(struct ebb_exchange *exchange, enum ebb_right right,
                                        struct ebb_error *error);

/* All else is for Hydra's clients and other tools, which may need to be asked for a password. */
static inline bool ebb_is_api_path(struct ebb_text path)
{
    return ebb_text_starts_with(path, "/api/");
}

static inline bool ebb_is_soap_post(const struct ebb_exchange *exchange)
{
    return evhttp_request_get_command(exchange->request) == EVHTTP_REQ_POST &&
           !ebb_is_api_path(exchange->path);
}

#endif
