/* The HTTP routes of calls and flows. */
#ifndef EBB_NODE_ACTIONS_ROUTES_H
#define EBB_NODE_ACTIONS_ROUTES_H

#include "node/http/exchange.h"

/* flow_routes.c */
ebb_step_fn ebb_route_flows;
ebb_step_fn ebb_route_flow;
ebb_step_fn ebb_route_start_flow;
ebb_step_fn ebb_route_cancel_flow;
ebb_step_fn ebb_route_flow_definitions;

/* call_routes.c */
ebb_step_fn ebb_route_calls;
ebb_step_fn ebb_route_cancel_call;
ebb_step_fn ebb_route_actions_of_event;

enum { EBB_USUAL_LISTED_ACTIONS = 100, EBB_MOST_LISTED_ACTIONS = 1000 };

enum ebb_status ebb_route_action_limit(const struct ebb_exchange *exchange, int64_t *limit,
                                       struct ebb_error *error);

/* Adds `attempts` and `last_error` to an open object, if the call is unfinished. With a `key`,
 * they go in an object of their own. */
enum ebb_status ebb_route_add_attempts(struct ebb_buffer *out, const char *key, struct ebb_db *db,
                                       int64_t call, struct ebb_error *error);

#endif
