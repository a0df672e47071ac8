/* GET /api/v1/stream: server-sent events, as a transport under a feed. */

#include "core/timer.h"
#include "core/topic.h"
#include "eventmgr/policy/ownership.h"
#include "node/http/ontology.h"
#include "node/http/routes.h"

enum { HEARTBEAT_MS = 15000 };

struct stream {
    struct ebb_transport transport;
    struct ebb_exchange *exchange;
    struct ebb_feed_setup setup;
    struct ebb_text topic;
    struct ebb_feed *feed;
    struct event *heartbeat;
};

static void release(struct ebb_exchange *exchange)
{
    struct stream *stream = exchange->state;
    if (stream->feed == NULL) {
        ebb_selector_free(&stream->setup.topics);
        return;
    }
    ebb_delivery_close_stream(exchange->node->delivery, &stream->feed);
    event_free(stream->heartbeat);
    exchange->node->open_streams--;
}

static enum ebb_status encode(struct ebb_transport *transport, const struct ebb_record *record,
                              struct ebb_buffer *body, struct ebb_error *error)
{
    (void)transport, (void)error;
    ebb_buffer_add_string(body, "id: ");
    ebb_buffer_add_text(body, record->head.id);
    ebb_buffer_add_string(body, "\ndata: ");
    ebb_encode_record(body, record);
    ebb_buffer_add_char(body, '\n');
    return EBB_OK;
}

static enum ebb_status batch_written(struct ebb_exchange *exchange, struct ebb_db *db,
                                     struct ebb_error *error)
{
    (void)db, (void)error;
    ebb_feed_settle(((struct stream *)exchange->state)->feed, EBB_ACKNOWLEDGED, NULL);
    ebb_exchange_hold(exchange);
    return EBB_OK;
}

static void send_batch(struct ebb_transport *transport, struct ebb_feed *feed, struct ebb_text body)
{
    (void)feed;
    ebb_exchange_send_piece(((struct stream *)transport)->exchange, body, batch_written);
}

/* Lets a client, or anything between, tell a quiet stream from a dead one. */
static void send_heartbeat(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct stream *stream = context;
    if (!ebb_feed_is_in_flight(stream->feed))
        ebb_exchange_send_piece(stream->exchange, EBB_TEXT(":\n\n"), NULL);
    ebb_timer_start(stream->heartbeat, HEARTBEAT_MS);
}

/* The caller must have the history of all that it would be sent. */
static enum ebb_status require_past(const struct ebb_caller *caller, struct ebb_text topic,
                                    struct ebb_error *error)
{
    struct ebb_text scope = ebb_rights_scope(&caller->rights, EBB_RIGHT_SUBSCRIBE);
    EBB_TRY(ebb_filter_check(topic, error));
    if (ebb_caller_require_all(caller, EBB_RIGHT_HISTORY, scope, error) == EBB_OK ||
        ebb_caller_require_all(caller, EBB_RIGHT_HISTORY, topic, error) == EBB_OK)
        return EBB_OK;
    return ebb_wrap(error, "to start in the past is to read history");
}

enum ebb_status ebb_route_read_from(const struct ebb_exchange *exchange, struct ebb_db *db,
                                    struct ebb_text topic, int64_t *position, int64_t *since,
                                    struct ebb_error *error)
{
    struct ebb_text from = ebb_parameter(&exchange->parameters, "from");
    *position = 0;
    *since = EBB_NO_TIME;
    if (from.length == 0 || ebb_text_is(from, "now"))
        return ebb_history_head(db, position, error);
    if (!ebb_text_is(from, "start") &&
        ebb_time_parse(from, EBB_ZONELESS_IS_UTC, since, error) != EBB_OK)
        return ebb_wrap(error, "\"from\" is start, now or a time");
    return require_past(&exchange->caller, topic, error);
}

static enum ebb_status follow_reader(void *context, const struct ebb_subscription *subscription,
                                     struct ebb_error *error)
{
    struct ebb_exchange *exchange = context;
    struct stream *stream = exchange->state;
    struct ebb_feed_setup *setup = &stream->setup;
    if (subscription->kind != EBB_TO_READER)
        return ebb_fail(error, EBB_CONFLICT, "only a subscription with a name can be streamed");
    setup->position = subscription->position;
    setup->since = subscription->since;
    stream->topic = ebb_arena_text(&exchange->arena, subscription->topic);
    return ebb_subscription_selector(subscription, &setup->topics, error);
}

static enum ebb_status read_start(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    struct stream *stream = exchange->state;
    struct ebb_feed_setup *setup = &stream->setup;
    const struct ebb_parameters *parameters = &exchange->parameters;
    struct ebb_text topic = ebb_parameter(parameters, "topic");
    int64_t subscription = -1;
    EBB_TRY(ebb_parameter_count(parameters, "subscription", &subscription, error));
    if (subscription >= 0 && parameters->count > 1)
        return ebb_fail(error, EBB_INVALID, "a subscription has its own topic and position");
    if (subscription >= 0) {
        EBB_TRY(ebb_ownership_require(db, &exchange->caller, subscription, error));
        return ebb_subscriptions_get(db, subscription, follow_reader, exchange, error);
    }
    stream->topic = topic.length > 0 ? topic : EBB_TEXT("#");
    EBB_TRY(
        ebb_route_read_from(exchange, db, stream->topic, &setup->position, &setup->since, error));
    return ebb_caller_select(&exchange->caller, EBB_RIGHT_SUBSCRIBE, EBB_SYNTAX_FILTER,
                             stream->topic, &setup->topics, error);
}

static enum ebb_status resume(const struct ebb_exchange *exchange, struct ebb_db *db,
                              int64_t *position, struct ebb_error *error)
{
    struct ebb_text last = ebb_text_of(ebb_exchange_header(exchange, "Last-Event-ID"));
    int64_t head;
    if (last.length == 0)
        return EBB_OK;
    EBB_TRY(ebb_history_head(db, &head, error));
    enum ebb_status status = ebb_text_to_integer(last, position) && *position >= 0
                                 ? (*position <= head ? EBB_OK : EBB_NOT_FOUND)
                                 : ebb_history_locate(db, last, position, error);
    if (status != EBB_NOT_FOUND)
        return status;
    *position = 0; /* The node was wiped since, so the client has seen none of this log. */
    return EBB_OK;
}

/* A token may catch up on what it could have been sent since it was made. */
static enum ebb_status check_resumption(const struct ebb_exchange *exchange, int64_t start,
                                        struct ebb_error *error)
{
    const struct ebb_caller *caller = &exchange->caller;
    const struct stream *stream = exchange->state;
    int64_t position = stream->setup.position;
    if (position >= start || (caller->kind == EBB_CALLER_TOKEN && position >= caller->since))
        return EBB_OK;
    return require_past(caller, stream->topic, error);
}

enum ebb_status ebb_route_stream(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    struct stream *stream = ebb_exchange_state(exchange, sizeof *stream, release);
    EBB_TRY(read_start(exchange, db, error));
    int64_t start = stream->setup.position;
    EBB_TRY(ebb_route_class(exchange, stream->setup.topics, error));
    EBB_TRY(resume(exchange, db, &stream->setup.position, error));
    EBB_TRY(check_resumption(exchange, start, error));
    exchange->content_type = "text/event-stream";
    ebb_exchange_add_header(exchange, "Cache-Control", "no-store");

    struct ebb_buffer position = {0};
    ebb_buffer_add_integer(&position, stream->setup.position);
    ebb_exchange_add_header(exchange, "Ebbtide-Position", position.bytes);
    ebb_buffer_free(&position);
    if (evhttp_request_get_command(exchange->request) == EVHTTP_REQ_HEAD)
        return EBB_OK;

    stream->transport = (struct ebb_transport){EBB_LARGEST_BATCH, encode, send_batch};
    stream->exchange = exchange;
    stream->setup.transport = &stream->transport;
    stream->feed = ebb_delivery_open_stream(exchange->node->delivery, &stream->setup);
    stream->heartbeat = ebb_must(evtimer_new(exchange->node->base, send_heartbeat, stream));
    exchange->node->open_streams++;
    send_heartbeat(-1, 0, stream);
    ebb_exchange_hold(exchange);
    return EBB_OK;
}
