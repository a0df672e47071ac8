/* The routes, and the first step of each. */
#ifndef EBB_NODE_HTTP_ROUTES_H
#define EBB_NODE_HTTP_ROUTES_H

#include "node/http/exchange.h"

void ebb_routes_serve(struct evhttp_request *request, void *node);

/* publish.c */
ebb_step_fn ebb_route_publish;

/* history.c */
ebb_step_fn ebb_route_history;
ebb_step_fn ebb_route_event;
ebb_step_fn ebb_route_sql;

/* history_csv.c */
ebb_step_fn ebb_route_history_csv;

/* series.c */
ebb_step_fn ebb_route_series;

/* sources.c */
ebb_step_fn ebb_route_sources;

/* stream.c */
ebb_step_fn ebb_route_stream;

/* subscriptions.c */
ebb_step_fn ebb_route_subscribe;
ebb_step_fn ebb_route_unsubscribe;
ebb_step_fn ebb_route_change_subscription;
ebb_step_fn ebb_route_retry;
ebb_step_fn ebb_route_skip;
ebb_step_fn ebb_route_acknowledge;

/* subscription_list.c: one subscription if the path names one, else all. */
ebb_step_fn ebb_route_subscriptions;

/* hids.c */
ebb_step_fn ebb_route_hids;
ebb_step_fn ebb_route_create_hid;
ebb_step_fn ebb_route_remove_hid;

/* peers.c */
ebb_step_fn ebb_route_peers;
ebb_step_fn ebb_route_invite;
ebb_step_fn ebb_route_revoke;

/* tokens.c */
ebb_step_fn ebb_route_whoami;
ebb_step_fn ebb_route_tokens;
ebb_step_fn ebb_route_create_token;
ebb_step_fn ebb_route_renew_token;
ebb_step_fn ebb_route_revoke_token;

/* rules.c */
ebb_step_fn ebb_route_rules;
ebb_step_fn ebb_route_explain;
ebb_step_fn ebb_route_pause;
ebb_step_fn ebb_route_resume;

/* documents.c, backtest.c and rules_soap.c */
ebb_step_fn ebb_route_documents;
ebb_step_fn ebb_route_document;
ebb_step_fn ebb_route_versions;
ebb_step_fn ebb_route_push;
ebb_step_fn ebb_route_rollback;
ebb_step_fn ebb_route_remove_document;
ebb_step_fn ebb_route_rollout;
ebb_step_fn ebb_route_backtest;
ebb_step_fn ebb_route_rule_repository;
ebb_step_fn ebb_route_rule_repository_wsdl;

/* soap.c. After the parse the exchange answers as SOAP, and `*call` is the caller's. */
struct ebb_soap_call;
enum ebb_status ebb_route_parse_soap(struct ebb_exchange *exchange, struct ebb_soap_call **call,
                                     struct ebb_error *error);
ebb_step_fn ebb_route_event_manager;
ebb_step_fn ebb_route_network_manager;
ebb_step_fn ebb_route_event_manager_wsdl;
ebb_step_fn ebb_route_network_manager_wsdl;
ebb_step_fn ebb_route_subscriber_wsdl;

/* Replies with the WSDL of the service at the request's path. */
enum ebb_status ebb_route_write_wsdl(struct ebb_exchange *exchange, const char *name,
                                     struct ebb_error *error);

/* ale.c */
ebb_step_fn ebb_route_ale;
ebb_step_fn ebb_route_ale_wsdl;

/* tunnel.c */
ebb_step_fn ebb_route_tunnel;

/* console.c */
ebb_step_fn ebb_route_index;
ebb_step_fn ebb_route_console_file;

/* status.c */
ebb_step_fn ebb_route_health;
ebb_step_fn ebb_route_status;
ebb_step_fn ebb_route_openapi;

/* Each in the file of its name. */
ebb_step_fn ebb_route_metrics;
ebb_step_fn ebb_route_reload;
ebb_step_fn ebb_route_backup;

/* For routes that publish, by HTTP or by SOAP. The state starts with this. */
struct ebb_publication {
    struct ebb_batch batch;
    struct ebb_receipt receipt;
};

/* Stores the exchange's batch, if its caller may publish it all, then runs `then` on the loop. */
enum ebb_status ebb_route_store_batch(struct ebb_exchange *exchange, ebb_step_fn *then)
    __attribute__((warn_unused_result));
void ebb_route_end_publication(struct ebb_exchange *exchange); /* For its release. */

/* The subscription that the path names. */
enum ebb_status ebb_route_subscription_id(const struct ebb_exchange *exchange, int64_t *id,
                                          struct ebb_error *error);

/* The position that "start", "now" or a time stands for, with the time as `*since`. Any but now
 * needs the right to the history of `topic`. */
enum ebb_status ebb_route_read_from(const struct ebb_exchange *exchange, struct ebb_db *db,
                                    struct ebb_text topic, int64_t *position, int64_t *since,
                                    struct ebb_error *error);

#endif
