/* Making, changing and ending subscriptions. */
#include <inttypes.h>

#include "core/json.h"
#include "core/url.h"
#include "eventmgr/broker_url.h"
#include "eventmgr/policy/ownership.h"
#include "node/http/guard.h"
#include "node/http/ontology.h"
#include "node/http/routes.h"
#include "node/sinks/requests.h"

enum ebb_status ebb_route_subscription_id(const struct ebb_exchange *exchange, int64_t *id,
                                          struct ebb_error *error)
{
    if (!ebb_text_to_integer(exchange->operand, id))
        return ebb_fail(error, EBB_NOT_FOUND, "there is no subscription \"%.*s\"; ids are numbers",
                        EBB_QUOTE(exchange->operand));
    return EBB_OK;
}

static enum ebb_status own_subscription(const struct ebb_exchange *exchange, struct ebb_db *db,
                                        int64_t *id, struct ebb_error *error)
{
    EBB_TRY(ebb_route_subscription_id(exchange, id, error));
    return ebb_ownership_require(db, &exchange->caller, *id, error);
}

static enum ebb_status add(struct ebb_exchange *exchange, struct ebb_db *db,
                           struct ebb_error *error)
{
    struct ebb_subscription *subscription = exchange->state;
    bool created;
    EBB_TRY(ebb_route_read_from(exchange, db, subscription->topic, &subscription->position,
                                &subscription->since, error));
    EBB_TRY(ebb_ownership_subscribe(db, &exchange->caller, subscription, &created, error));
    if (!created && ebb_parameter(&exchange->parameters, "max_age").length > 0)
        EBB_TRY(ebb_subscriptions_set_max_age(db, subscription->id, subscription->max_age, error));
    exchange->code = created ? 201 : 200;
    ebb_json_open(&exchange->reply, NULL, '{');
    ebb_json_integer(&exchange->reply, "id", subscription->id);
    ebb_json_text(&exchange->reply, "topic", subscription->topic);
    ebb_json_optional(&exchange->reply, "class", subscription->class_name);
    ebb_json_url(&exchange->reply, subscription->kind == EBB_TO_READER ? "name" : "url",
                 subscription->target);
    ebb_buffer_add_string(&exchange->reply, "}\n");
    return EBB_OK;
}

static enum ebb_status add_location(struct ebb_exchange *exchange, struct ebb_db *db,
                                    struct ebb_error *error)
{
    (void)db, (void)error;
    struct ebb_buffer location = {0};
    ebb_buffer_printf(&location, "/api/v1/subscriptions/%" PRId64,
                      ((struct ebb_subscription *)exchange->state)->id);
    ebb_exchange_add_header(exchange, "Location", location.bytes);
    ebb_buffer_free(&location);
    return EBB_OK;
}

static enum ebb_status read_format(struct ebb_text format, enum ebb_subscriber *kind,
                                   struct ebb_error *error)
{
    if (format.length == 0 || ebb_text_is(format, "jsonl"))
        return EBB_OK;
    if (*kind != EBB_TO_WEBHOOK)
        return ebb_fail(error, EBB_INVALID, "only a webhook or Kafka has a \"format\"");
    *kind = ebb_text_is(format, "cloudevents") ? EBB_TO_CLOUDEVENT : EBB_TO_CLOUDEVENTS;
    if (*kind == EBB_TO_CLOUDEVENTS && !ebb_text_is(format, "cloudevents-batch"))
        return ebb_fail(error, EBB_INVALID,
                        "\"format\" is jsonl, cloudevents or cloudevents-batch, not \"%.*s\"",
                        EBB_QUOTE(format));
    return EBB_OK;
}

/* Under another name, the node knows its own deliveries when they arrive. */
static bool is_own_intake(const struct ebb_exchange *exchange, struct ebb_text url)
{
    struct ebb_buffer own = {0};
    ebb_exchange_add_own_url(exchange, &own);
    ebb_buffer_add_string(&own, "/api/v1/events");
    bool is_own = ebb_text_starts_with(url, own.bytes);
    ebb_buffer_free(&own);
    return is_own;
}

static enum ebb_status check_url(struct ebb_exchange *exchange, struct ebb_text url,
                                 struct ebb_error *error)
{
    const struct ebb_outbound *outbound = &exchange->node->outbound;
    struct ebb_broker_url broker;
    if (is_own_intake(exchange, url))
        return ebb_fail(error, EBB_INVALID, EBB_ECHO_REFUSAL);
    if (!ebb_is_broker_url(url))
        return ebb_outbound_check_url(outbound, url, error);
    EBB_TRY(ebb_broker_url_parse(url, &exchange->arena, &broker, error));
    const struct ebb_brokers *configured = &exchange->node->settings->brokers;
    for (size_t i = 0; i < configured->count; i++) {
        /* It would lend its credentials. */
        if (ebb_is_same_broker(&configured->all[i]->url, &broker))
            return ebb_caller_require(&exchange->caller, EBB_RIGHT_ADMIN, error) == EBB_OK
                       ? EBB_OK
                       : ebb_wrap(error, "that broker is one of the node's own");
    }
    return ebb_outbound_check_host(outbound, broker.host, broker.port, error);
}

enum ebb_status ebb_route_subscribe(struct ebb_exchange *exchange, struct ebb_db *db,
                                    struct ebb_error *error)
{
    (void)db;
    const struct ebb_parameters *parameters = &exchange->parameters;
    struct ebb_text url = ebb_parameter(parameters, "url"),
                    name = ebb_parameter(parameters, "name");
    if ((url.length > 0) == (name.length > 0))
        return ebb_fail(error, EBB_INVALID,
                        "give either a \"url\" for a webhook or a \"name\" for a reader");
    if (url.length > 0 && !ebb_is_sink_url(url))
        EBB_TRY(check_url(exchange, url, error));
    struct ebb_subscription *subscription =
        ebb_exchange_state(exchange, sizeof *subscription, NULL);
    *subscription = EBB_NEW_SUBSCRIPTION;
    subscription->kind = url.length == 0          ? EBB_TO_READER
                         : ebb_is_broker_url(url) ? EBB_TO_BROKER
                                                  : EBB_TO_WEBHOOK;
    if (ebb_is_sink_url(url))
        EBB_TRY(ebb_sink_admit(exchange, url, &subscription->kind, error));
    else
        EBB_TRY(read_format(ebb_parameter(parameters, "format"), &subscription->kind, error));
    subscription->target = url.length > 0 ? url : name;
    subscription->topic = ebb_parameter(parameters, "topic");
    subscription->class_name = ebb_parameter(parameters, "class");
    EBB_TRY(ebb_exchange_select_class(exchange, &subscription->class_name, error));
    if (subscription->topic.length == 0 && subscription->class_name.length > 0)
        subscription->topic = EBB_TEXT("#");
    subscription->created = ebb_timekeeper_now(exchange->node->timekeeper);
    ebb_exchange_hand_to(exchange, EBB_ON_WRITER_TABLES, add, add_location);
    return ebb_parameter_duration(parameters, "max_age", &subscription->max_age, error);
}

enum ebb_status ebb_route_unsubscribe(struct ebb_exchange *exchange, struct ebb_db *db,
                                      struct ebb_error *error)
{
    int64_t id;
    EBB_TRY(own_subscription(exchange, db, &id, error));
    exchange->code = 204;
    EBB_TRY(ebb_sink_require_changeable(exchange, id, error));
    return ebb_subscriptions_delete(db, id, error);
}

enum ebb_status ebb_route_change_subscription(struct ebb_exchange *exchange, struct ebb_db *db,
                                              struct ebb_error *error)
{
    int64_t id, max_age = -1;
    EBB_TRY(own_subscription(exchange, db, &id, error));
    EBB_TRY(ebb_parameter_duration(&exchange->parameters, "max_age", &max_age, error));
    if (max_age < 0)
        return ebb_fail(error, EBB_INVALID, "give a \"max_age\", such as \"7d\" or \"forever\"");
    exchange->code = 204;
    EBB_TRY(ebb_sink_require_changeable(exchange, id, error));
    return ebb_subscriptions_set_max_age(db, id, max_age, error);
}

static enum ebb_status retry(void *exchange, const struct ebb_subscription *subscription,
                             struct ebb_error *error)
{
    (void)error;
    struct ebb_feed *feed =
        ebb_delivery_feed(((struct ebb_exchange *)exchange)->node->delivery, subscription->id);
    if (feed != NULL)
        ebb_feed_retry_now(feed);
    return EBB_OK;
}

enum ebb_status ebb_route_retry(struct ebb_exchange *exchange, struct ebb_db *db,
                                struct ebb_error *error)
{
    int64_t id;
    EBB_TRY(own_subscription(exchange, db, &id, error));
    exchange->code = 204;
    return ebb_subscriptions_get(db, id, retry, exchange, error);
}

/* A move of a subscription's position by its operator or its reader. */
struct move {
    struct ebb_exchange *exchange;
    struct ebb_db *db;
    int64_t id;
    struct ebb_span span;
    int64_t most_events;
    int64_t events;
    struct ebb_text last_id;
};

static bool pass_event(void *context, const struct ebb_record *record)
{
    struct move *move = context;
    if (++move->events < move->most_events)
        return true;
    move->last_id = ebb_arena_text(&move->exchange->arena, record->head.id);
    return false;
}

/* Goes over the subscription's next events, up to the end of the span or the most events. */
static enum ebb_status pass_events(void *context, const struct ebb_subscription *subscription,
                                   struct ebb_error *error)
{
    struct move *move = context;
    struct ebb_query query = EBB_QUERY_ALL;
    if (move->most_events > 1 && subscription->kind != EBB_TO_READER)
        return ebb_fail(error, EBB_CONFLICT, "only a subscription with a name takes an ack");
    query.since = subscription->since;
    if (move->span.after < subscription->position)
        move->span.after = subscription->position;
    EBB_TRY(ebb_subscription_selector(subscription, &query.topics, error));
    enum ebb_status status = EBB_OK;
    if (move->most_events > 1 && query.since == EBB_NO_TIME) {
        status = ebb_history_count_within(move->db, query.topics, move->span, &move->events, error);
        move->span.after = move->span.through;
    }
    while (status == EBB_OK && !ebb_span_is_empty(move->span) && move->events < move->most_events)
        status = ebb_history_scan(move->db, &query, &move->span, pass_event, move, error);
    ebb_selector_free(&query.topics);
    return status;
}

static enum ebb_status skip(struct ebb_exchange *exchange, struct ebb_db *db,
                            struct ebb_error *error)
{
    struct move *move = exchange->state;
    struct ebb_text expected = ebb_parameter(&exchange->parameters, "event");
    move->db = db;
    EBB_TRY(ebb_sink_require_changeable(exchange, move->id, error));
    EBB_TRY(ebb_history_head(db, &move->span.through, error));
    EBB_TRY(ebb_subscriptions_get(db, move->id, pass_events, move, error));
    if (move->events == 0)
        return ebb_fail(error, EBB_CONFLICT, "subscription %" PRId64 " has no event waiting",
                        move->id);
    if (expected.length > 0 && !ebb_text_equal(expected, move->last_id))
        return ebb_fail(error, EBB_CONFLICT, "the next event is %s, not %.*s; nothing was skipped",
                        move->last_id.bytes, EBB_QUOTE(expected));
    ebb_json_open(&exchange->reply, NULL, '{');
    ebb_json_text(&exchange->reply, "skipped", move->last_id);
    ebb_buffer_add_string(&exchange->reply, "}\n");
    return ebb_subscriptions_advance(
        db, move->id, &(struct ebb_progress){.position = move->span.after, .skipped = 1}, error);
}

enum ebb_status ebb_route_skip(struct ebb_exchange *exchange, struct ebb_db *db,
                               struct ebb_error *error)
{
    struct move *move = ebb_exchange_state(exchange, sizeof *move, NULL);
    *move = (struct move){.exchange = exchange, .most_events = 1};
    EBB_TRY(own_subscription(exchange, db, &move->id, error));
    const struct ebb_feed *feed = ebb_delivery_feed(exchange->node->delivery, move->id);
    move->span.after = feed != NULL ? ebb_feed_health(feed).position : 0;
    ebb_exchange_hand_to(exchange, EBB_ON_WRITER_TABLES, skip, NULL);
    return EBB_OK;
}

enum ebb_status ebb_route_acknowledge(struct ebb_exchange *exchange, struct ebb_db *db,
                                      struct ebb_error *error)
{
    struct move move = {.exchange = exchange, .db = db, .most_events = INT64_MAX};
    EBB_TRY(own_subscription(exchange, db, &move.id, error));
    EBB_TRY(ebb_history_locate(db, ebb_parameter(&exchange->parameters, "event"),
                               &move.span.through, error));
    EBB_TRY(ebb_subscriptions_get(db, move.id, pass_events, &move, error));
    exchange->code = 204;
    struct ebb_progress progress = {.position = move.span.through, .delivered = move.events};
    return ebb_subscriptions_advance(db, move.id, &progress, error);
}
