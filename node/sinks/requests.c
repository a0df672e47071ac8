#include "node/sinks/requests.h"

#include <inttypes.h>

#include "core/report.h"

bool ebb_is_sink_url(struct ebb_text url)
{
    return ebb_is_kafka_url(url) || ebb_is_postgres_url(url);
}

static enum ebb_status check_brokers(const struct ebb_exchange *exchange,
                                     const struct ebb_kafka_url *url, struct ebb_error *error)
{
    const struct ebb_node *node = exchange->node;
    if (ebb_kafka_cluster_of(&node->settings->kafka, url) != NULL) /* It lends its credentials. */
        return ebb_caller_require(&exchange->caller, EBB_RIGHT_ADMIN, error) == EBB_OK
                   ? EBB_OK
                   : ebb_wrap(error, "that cluster is one of the node's own");
    for (size_t i = 0; i < url->count; i++)
        EBB_TRY(ebb_outbound_check_host(&node->outbound, url->brokers[i].host, url->brokers[i].port,
                                        error));
    return EBB_OK;
}

enum ebb_status ebb_sink_admit(struct ebb_exchange *exchange, struct ebb_text url,
                               enum ebb_subscriber *kind, struct ebb_error *error)
{
    struct ebb_text format = ebb_parameter(&exchange->parameters, "format");
    struct ebb_kafka_url parsed;
    if (ebb_is_postgres_url(url))
        return ebb_fail(error, EBB_INVALID,
                        "a database takes the whole log, so it is a setting: run --postgres URL");
    *kind = ebb_text_is(format, "cloudevents") ? EBB_TO_KAFKA_CLOUDEVENTS : EBB_TO_KAFKA;
    if (*kind == EBB_TO_KAFKA && format.length > 0 && !ebb_text_is(format, "json") &&
        !ebb_text_is(format, "jsonl"))
        return ebb_fail(error, EBB_INVALID,
                        "for Kafka, \"format\" is json or cloudevents, not \"%.*s\"",
                        EBB_QUOTE(format));
    EBB_TRY(ebb_kafka_url_parse(url, &exchange->arena, &parsed, error));
    return check_brokers(exchange, &parsed, error);
}

static bool is_admin_named(const struct ebb_caller *caller, struct ebb_text name)
{
    return caller != NULL && ebb_text_is(name, caller->name) &&
           ebb_caller_has(caller, EBB_RIGHT_ADMIN);
}

bool ebb_sink_may_borrow(const struct ebb_node *node, const struct ebb_subscription *subscription)
{
    const struct ebb_admissions *admit = &node->settings->policy.admit;
    struct ebb_text owner = subscription->owner;
    struct ebb_error error;
    int64_t is_admin =
        is_admin_named(&ebb_local_caller, owner) || is_admin_named(admit->members, owner);
    for (size_t i = 0; i < admit->count; i++)
        is_admin |= is_admin_named(&admit->ranges[i].caller, owner);
    if (ebb_db_integer(node->db, &is_admin, &error,
                       "SELECT 1 FROM tokens WHERE admin IS NOT NULL AND 'token:' || name = ?", "t",
                       owner) != EBB_OK)
        ebb_report(EBB_WARNING, "cannot read the rights of %.*s: %s", EBB_QUOTE(owner),
                   error.message);
    return is_admin != 0;
}

enum ebb_status ebb_sink_require_changeable(const struct ebb_exchange *exchange, int64_t id,
                                            struct ebb_error *error)
{
    const struct ebb_postgres *postgres = exchange->node->postgres;
    if (postgres != NULL && id == ebb_postgres_subscription(postgres))
        return ebb_fail(error, EBB_CONFLICT,
                        "subscription %" PRId64 " comes from the setting postgres, and passes over"
                        " nothing; to end it, start the node without that and then remove it",
                        id);
    return EBB_OK;
}
