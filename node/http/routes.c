#include "node/http/routes.h"

#include <stdlib.h>

#include "core/memory.h"
#include "node/actions/routes.h"
#include "node/client/client.h"
#include "node/cluster/routes.h"
#include "node/http/guard.h"
#include "node/http/ontology.h"
#include "node/http/search.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the table reads best in this order. */
struct route {
    const char *method;
    const char *path; /* A "*" stands for one segment, and a last "..." for whatever is left. */
    enum ebb_place place;
    ebb_step_fn *step;

    /* The parameters that it takes: in the query for GET, else in the query or a JSON body. With
     * NULL, the query is ignored and the body is the route's to read. */
    const char *parameters;
    enum ebb_right right; /* Admin, unless it is stated. */
};

/* `right` lets a caller in. Each operation then asks for its own. */
#define SOAP_SERVICE(path, service, right)                                                         \
    {"POST", path, EBB_ON_LOOP, ebb_route_##service, NULL, right},                                 \
    {                                                                                              \
        "GET", path, EBB_ON_LOOP, ebb_route_##service##_wsdl, NULL, EBB_RIGHT_NONE                 \
    }

static const struct route routes[] = {
    {"POST", "/api/v1/events", EBB_ON_LOOP, ebb_route_publish, NULL, EBB_RIGHT_PUBLISH},
    SOAP_SERVICE("/axis/services/EventManagerPort", event_manager, EBB_RIGHT_ANY),
    SOAP_SERVICE("/services/EventManagerPort", event_manager, EBB_RIGHT_ANY),
    SOAP_SERVICE("/Service", event_manager, EBB_RIGHT_ANY),
    SOAP_SERVICE("/axis/services/NetworkManagerApplication", network_manager, EBB_RIGHT_ANY),
    SOAP_SERVICE("/services/NetworkManagerApplication", network_manager, EBB_RIGHT_ANY),
    SOAP_SERVICE("/services/ALEService", ale, EBB_RIGHT_ANY),
    SOAP_SERVICE("/services/OntologyService", ontology_service, EBB_RIGHT_ANY),
    {"POST", "/SOAPTunneling/...", EBB_ON_LOOP, ebb_route_tunnel, NULL, EBB_RIGHT_TUNNEL},
    {"GET", "/SOAPTunneling/...", EBB_ON_LOOP, ebb_route_tunnel, NULL, EBB_RIGHT_TUNNEL},
    {"GET", "/Service/Meta", EBB_ON_LOOP, ebb_route_event_manager_wsdl, NULL, EBB_RIGHT_NONE},
    {"GET", "/services/EventSubscriber", EBB_ON_LOOP, ebb_route_subscriber_wsdl, NULL,
     EBB_RIGHT_NONE},

    {"GET", "/api/v1/events", EBB_ON_LOOP, ebb_route_history, EBB_SEARCH_PARAMETERS " limit format",
     EBB_RIGHT_HISTORY},
    {"GET", "/api/v1/events/*", EBB_ON_READER, ebb_route_event, "", EBB_RIGHT_HISTORY},
    {"GET", "/api/v1/series", EBB_ON_LOOP, ebb_route_series, EBB_SEARCH_PARAMETERS " part points",
     EBB_RIGHT_HISTORY},
    {"GET", "/api/v1/sources", EBB_ON_LOOP, ebb_route_sources, "text limit", EBB_RIGHT_ALL_HISTORY},
    {"GET", "/api/v1/stream", EBB_ON_LOOP, ebb_route_stream, "topic class from subscription",
     EBB_RIGHT_SUBSCRIBE},
    {"POST", "/api/v1/sql", EBB_ON_SQL_READER, ebb_route_sql, "query", EBB_RIGHT_ALL_HISTORY},

    {"GET", "/api/v1/subscriptions", EBB_ON_LOOP, ebb_route_subscriptions, "", EBB_RIGHT_ANY},
    {"POST", "/api/v1/subscriptions", EBB_ON_LOOP, ebb_route_subscribe,
     "topic class url name from max_age format", EBB_RIGHT_SUBSCRIBE},
    {"GET", "/api/v1/subscriptions/*", EBB_ON_LOOP, ebb_route_subscriptions, "", EBB_RIGHT_ANY},
    {"PATCH", "/api/v1/subscriptions/*", EBB_ON_WRITER_TABLES, ebb_route_change_subscription,
     "max_age", EBB_RIGHT_SUBSCRIBE},
    {"DELETE", "/api/v1/subscriptions/*", EBB_ON_WRITER_TABLES, ebb_route_unsubscribe, "",
     EBB_RIGHT_SUBSCRIBE},
    {"POST", "/api/v1/subscriptions/*/retry", EBB_ON_LOOP, ebb_route_retry, "",
     EBB_RIGHT_SUBSCRIBE},
    {"POST", "/api/v1/subscriptions/*/skip", EBB_ON_LOOP, ebb_route_skip, "event",
     EBB_RIGHT_SUBSCRIBE},
    {"POST", "/api/v1/subscriptions/*/ack", EBB_ON_WRITER_TABLES, ebb_route_acknowledge, "event",
     EBB_RIGHT_SUBSCRIBE},

    {"GET", "/api/v1/ontology/core", EBB_ON_LOOP, ebb_route_core_ontology, "", EBB_RIGHT_ANY},
    {"GET", "/api/v1/ontology/*", EBB_ON_READER, ebb_route_ontology, "class property topic",
     EBB_RIGHT_ANY},

    {"GET", "/api/v1/hids", EBB_ON_READER, ebb_route_hids, "description query", EBB_RIGHT_ANY},
    {"POST", "/api/v1/hids", EBB_ON_WRITER_TABLES, ebb_route_create_hid, "description endpoint",
     EBB_RIGHT_REGISTER},
    {"DELETE", "/api/v1/hids/*", EBB_ON_WRITER_TABLES, ebb_route_remove_hid, "",
     EBB_RIGHT_REGISTER},

    {"GET", "/api/v1/peers", EBB_ON_LOOP, ebb_route_peers, "survey", EBB_RIGHT_MONITOR},
    {"DELETE", "/api/v1/peers/*", EBB_ON_LOOP, ebb_route_revoke, ""},
    {"POST", "/api/v1/invitations", EBB_ON_WRITER_TABLES, ebb_route_invite, "expires"},

    {"GET", "/api/v1/cluster", EBB_ON_LOOP, ebb_route_cluster, "", EBB_RIGHT_MONITOR},
    {"DELETE", "/api/v1/cluster/feeders/*", EBB_ON_WRITER_TABLES, ebb_route_forget_feeder, ""},

    {"GET", "/api/v1/whoami", EBB_ON_LOOP, ebb_route_whoami, "", EBB_RIGHT_NONE},
    {"GET", "/api/v1/tokens", EBB_ON_READER, ebb_route_tokens, ""},
    {"POST", "/api/v1/tokens", EBB_ON_LOOP, ebb_route_create_token, NULL},
    {"POST", "/api/v1/tokens/*/renew", EBB_ON_LOOP, ebb_route_renew_token, ""},
    {"DELETE", "/api/v1/tokens/*", EBB_ON_LOOP, ebb_route_revoke_token, ""},

    {"GET", "/api/v1/rules", EBB_ON_WRITER_RULES, ebb_route_rules, "", EBB_RIGHT_MONITOR},
    {"GET", "/api/v1/rules/*/explain", EBB_ON_WRITER_RULES, ebb_route_explain, "",
     EBB_RIGHT_ALL_HISTORY},
    {"POST", "/api/v1/reload", EBB_ON_LOOP, ebb_route_reload, ""},
    {"GET", "/api/v1/backup", EBB_ON_LOOP, ebb_route_backup, ""},
    {"POST", "/api/v1/channels/*/pause", EBB_ON_WRITER_RULES, ebb_route_pause, ""},
    {"POST", "/api/v1/channels/*/resume", EBB_ON_WRITER_RULES, ebb_route_resume, ""},

    {"GET", "/api/v1/documents", EBB_ON_LOOP, ebb_route_documents, "to", EBB_RIGHT_MONITOR},
    {"POST", "/api/v1/documents", EBB_ON_LOOP, ebb_route_push, NULL},
    {"GET", "/api/v1/documents/*", EBB_ON_LOOP, ebb_route_document, "to version",
     EBB_RIGHT_MONITOR},
    {"DELETE", "/api/v1/documents/*", EBB_ON_LOOP, ebb_route_remove_document,
     "to base dry_run force"},
    {"GET", "/api/v1/documents/*/versions", EBB_ON_LOOP, ebb_route_versions, "to",
     EBB_RIGHT_MONITOR},
    {"POST", "/api/v1/documents/*/rollback", EBB_ON_LOOP, ebb_route_rollback,
     "to version base dry_run force"},
    {"POST", "/api/v1/rollback", EBB_ON_LOOP, ebb_route_rollback, "to version dry_run force"},
    {"GET", "/api/v1/rollout", EBB_ON_LOOP, ebb_route_rollout, "to", EBB_RIGHT_MONITOR},
    {"POST", "/api/v1/backtest", EBB_ON_LOOP, ebb_route_backtest, NULL, EBB_RIGHT_ALL_HISTORY},
    SOAP_SERVICE("/services/RuleRepository", rule_repository, EBB_RIGHT_MONITOR),
    {"GET", "/api/v1/events/*/actions", EBB_ON_READER, ebb_route_actions_of_event, "",
     EBB_RIGHT_HISTORY},
    {"GET", "/api/v1/calls", EBB_ON_READER, ebb_route_calls, "service limit",
     EBB_RIGHT_ALL_HISTORY},
    {"POST", "/api/v1/calls/*/cancel", EBB_ON_WRITER_RULES, ebb_route_cancel_call, ""},
    {"GET", "/api/v1/flows", EBB_ON_READER, ebb_route_flows, "flow state limit",
     EBB_RIGHT_ALL_HISTORY},
    {"GET", "/api/v1/flows/*", EBB_ON_READER, ebb_route_flow, "", EBB_RIGHT_ALL_HISTORY},
    {"POST", "/api/v1/flows/*/start", EBB_ON_LOOP, ebb_route_start_flow, NULL},
    {"POST", "/api/v1/flows/*/cancel", EBB_ON_WRITER_RULES, ebb_route_cancel_flow, ""},
    {"GET", "/api/v1/flow-definitions", EBB_ON_WRITER_RULES, ebb_route_flow_definitions, "",
     EBB_RIGHT_MONITOR},

    {"GET", "/", EBB_ON_LOOP, ebb_route_index, NULL, EBB_RIGHT_NONE},
    {"GET", "/console/...", EBB_ON_LOOP, ebb_route_console_file, NULL, EBB_RIGHT_NONE},
    {"GET", "/healthz", EBB_ON_LOOP, ebb_route_health, NULL, EBB_RIGHT_NONE},
    {"GET", "/metrics", EBB_ON_LOOP, ebb_route_metrics, NULL, EBB_RIGHT_MONITOR},
    {"GET", "/api/v1/status", EBB_ON_LOOP, ebb_route_status, "", EBB_RIGHT_MONITOR},
    {"GET", "/api/v1/openapi.json", EBB_ON_LOOP, ebb_route_openapi, NULL, EBB_RIGHT_NONE},
};

static bool path_fits(const char *pattern, const char *path, struct ebb_text *operand)
{
    *operand = EBB_TEXT("");
    for (; *pattern != '\0'; pattern++) {
        if (*pattern == '.' && strcmp(pattern, "...") == 0) {
            *operand = ebb_text_of(path);
            return true;
        }
        size_t length = *pattern == '*' ? strcspn(path, "/") : *pattern == *path ? 1 : 0;
        if (length == 0)
            return false;
        if (*pattern == '*')
            *operand = (struct ebb_text){path, length};
        path += length;
    }
    return strcmp(path, "") == 0 || strcmp(path, "/") == 0;
}

static enum ebb_status refuse(struct ebb_exchange *exchange, struct ebb_error *error)
{
    struct ebb_buffer allowed = {0};
    for (size_t i = 0; i < EBB_COUNT(routes); i++) {
        if (path_fits(routes[i].path, exchange->path.bytes, &exchange->operand))
            ebb_buffer_printf(&allowed, "%s%s", allowed.length > 0 ? ", " : "", routes[i].method);
    }
    if (allowed.length == 0)
        return ebb_fail(error, EBB_NOT_FOUND,
                        "there is no route %.*s; /api/v1/openapi.json lists them",
                        EBB_QUOTE(exchange->path));
    exchange->code = 405;
    ebb_exchange_add_header(exchange, "Allow", allowed.bytes);
    ebb_error_set(error, EBB_INVALID, "this route takes only %s", allowed.bytes);
    ebb_buffer_free(&allowed);
    return EBB_INVALID;
}

static enum ebb_status decode_operand(struct ebb_exchange *exchange, struct ebb_error *error)
{
    size_t length;
    char *decoded = ebb_must(
        evhttp_uridecode(ebb_arena_text(&exchange->arena, exchange->operand).bytes, 0, &length));
    exchange->operand = ebb_arena_text(&exchange->arena, (struct ebb_text){decoded, length});
    free(decoded);
    return ebb_text_check(exchange->operand, error) == EBB_OK ? EBB_OK
                                                              : ebb_wrap(error, "the path");
}

static enum ebb_status read_parameters(struct ebb_exchange *exchange, const char *query,
                                       struct ebb_error *error)
{
    EBB_TRY(ebb_parameters_read_query(&exchange->parameters, query, &exchange->arena, error));
    if (exchange->body.length == 0)
        return EBB_OK;
    EBB_TRY(ebb_exchange_require_json(exchange, error));
    return ebb_parameters_read_json(&exchange->parameters, exchange->body, &exchange->arena, error);
}

static enum ebb_status dispatch(struct ebb_exchange *exchange, struct ebb_error *error)
{
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(exchange->request);
    const char *path = uri != NULL ? evhttp_uri_get_path(uri) : NULL;
    const char *method = ebb_exchange_method(exchange);
    exchange->path = ebb_text_of(path != NULL ? path : "");
    for (const struct route *route = routes; route < routes + EBB_COUNT(routes); route++) {
        if (strcmp(route->method, method) != 0 ||
            !path_fits(route->path, exchange->path.bytes, &exchange->operand))
            continue;
        EBB_TRY(ebb_guard_admit(exchange, route->right, error));
        if (strchr(route->path, '*') != NULL)
            EBB_TRY(decode_operand(exchange, error));
        exchange->parameters.known = route->parameters;
        if (route->parameters != NULL)
            EBB_TRY(read_parameters(exchange, evhttp_uri_get_query(uri), error));
        if (ebb_text_holds_any(ebb_parameter(&exchange->parameters, "topic"), "*"))
            ebb_exchange_add_header(exchange, "Ebbtide-Hint", EBB_STAR_HINT);
        ebb_exchange_hand_to(exchange, route->place, route->step, NULL);
        return EBB_OK;
    }
    return refuse(exchange, error);
}

void ebb_routes_serve(struct evhttp_request *request, void *node)
{
    struct ebb_exchange *exchange = ebb_exchange_new(node, request);
    ebb_exchange_proceed(exchange, dispatch(exchange, &exchange->job.error));
}
