#include "node/sinks/kafka/kafka.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/cloudevents.h"
#include "core/timer.h"

enum { CHECK_MS = 100 };

enum state { UNSENT, PRODUCED, DELIVERED };

struct message {
    struct message *next;
    struct transport *transport;
    int64_t position;
    enum state state;
    bool in_batch;
};

struct transport {
    struct ebb_transport transport;
    struct ebb_kafka *kafka;
    struct ebb_text target;
    struct ebb_arena arena;
    bool as_cloudevents;
    struct ebb_kafka_url url;
    const struct ebb_kafka_cluster *cluster;
    struct ebb_kafka_producer *producer;
    struct event *wake, *timer;
    struct ebb_feed *feed;
    struct message *messages; /* In order. They span two batches at most. */

    bool has_batch;
    size_t awaited; /* Of its messages. */
    int64_t deadline;
    struct ebb_error failure;
    struct ebb_error denial; /* The last since a batch was delivered. */
};

/* In a body, before each key and value. */
struct heading {
    int64_t position;
    size_t key_length, value_length;
};

static enum ebb_status encode(struct ebb_transport *base, const struct ebb_record *record,
                              struct ebb_buffer *body, struct ebb_error *error)
{
    (void)error;
    struct heading heading = {record->position, record->head.source.length};
    size_t start = body->length;
    ebb_buffer_extend(body, sizeof heading);
    ebb_buffer_add_text(body, record->head.source);
    size_t value_start = body->length;
    ebb_buffer_add_char(body, '\n'); /* Or the JSON might take the key for a value before it. */
    (((struct transport *)base)->as_cloudevents ? ebb_cloudevent_encode
                                                : ebb_encode_record)(body, record);
    heading.value_length = body->length - value_start;
    memcpy(body->bytes + start, &heading, sizeof heading);
    return EBB_OK;
}

static void close_producer(struct transport *transport)
{
    ebb_kafka_producers_close(&transport->kafka->producers, &transport->producer);
    for (struct message *message = transport->messages; message != NULL; message = message->next)
        message->state = message->state == PRODUCED ? UNSENT : message->state;
}

static void forget_through(struct transport *transport, int64_t position)
{
    while (transport->messages != NULL && transport->messages->position <= position) {
        struct message *message = transport->messages;
        if (message->state == PRODUCED)
            close_producer(transport);
        transport->messages = message->next;
        free(message);
    }
}

static void on_report(void *context, const struct ebb_error *failure)
{
    struct message *message = context;
    struct transport *transport = message->transport;
    message->state = failure == NULL ? DELIVERED : UNSENT;
    if (!message->in_batch)
        return;
    if (failure == NULL)
        transport->awaited--;
    else if (transport->failure.status == EBB_OK)
        transport->failure = *failure;
    transport->deadline = ebb_monotonic_time() + transport->kafka->settings->delivery_timeout;
}

static void end_batch(struct ebb_transport *base)
{
    struct transport *transport = (struct transport *)base;
    transport->has_batch = false;
    for (struct message *message = transport->messages; message != NULL; message = message->next)
        message->in_batch = false;
}

static void settle_if_decided(struct transport *transport)
{
    enum ebb_status status = transport->failure.status;
    if (!transport->has_batch || (status == EBB_OK && transport->awaited > 0))
        return;
    end_batch(&transport->transport);
    if (status == EBB_OK)
        transport->denial.status = EBB_OK;
    ebb_feed_settle(transport->feed,
                    status == EBB_OK        ? EBB_ACKNOWLEDGED
                    : status == EBB_INVALID ? EBB_REJECTED
                                            : EBB_UNREACHED,
                    transport->failure.message);
}

static void give_up_batch(struct transport *transport)
{
    const char *why = transport->denial.status != EBB_OK ? transport->denial.message
                                                         : ebb_kafka_trouble(transport->producer);
    if (transport->awaited > 0 && transport->failure.status == EBB_OK)
        ebb_error_set(&transport->failure, EBB_IO, "%s",
                      why != NULL ? why
                                  : "Kafka did not acknowledge in time; is there such a topic?");
}

static void take_news(struct transport *transport)
{
    const struct ebb_outbound *outbound = transport->kafka->outbound;
    struct ebb_kafka_news news;
    ebb_kafka_poll(transport->producer, &news);
    if (news.denial.status != EBB_OK) {
        if (transport->denial.status == EBB_OK && outbound->on_denied != NULL)
            outbound->on_denied(outbound->context, transport->target.bytes, news.denial.message);
        transport->denial = news.denial;
    }
    if (news.is_cut_off || news.is_broken || ebb_monotonic_time() > transport->deadline)
        give_up_batch(transport);
    if (news.is_broken)
        close_producer(transport);
}

static void check(evutil_socket_t wake, short what, void *context)
{
    struct transport *transport = context;
    eventfd_t count;
    if (what == EV_READ)
        eventfd_read(wake, &count); /* Only to clear it. */
    if (transport->producer != NULL)
        take_news(transport);
    settle_if_decided(transport);
    if (!transport->has_batch)
        forget_through(transport, ebb_feed_health(transport->feed).position);
    if (transport->messages != NULL)
        ebb_timer_start(transport->timer, CHECK_MS);
}

static enum ebb_status watch_reports(struct transport *transport, struct ebb_error *error)
{
    int wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake < 0)
        return ebb_fail(error, EBB_IO, "cannot make an eventfd: %s", strerror(errno));
    transport->wake =
        ebb_must(event_new(transport->kafka->base, wake, EV_READ | EV_PERSIST, check, transport));
    ebb_must(event_add(transport->wake, NULL) == 0 ? transport : NULL);
    return EBB_OK;
}

/* The operator has chosen a configured cluster, so allow-outbound is not asked about it. */
static enum ebb_status open_producer(struct transport *transport, struct ebb_error *error)
{
    struct ebb_kafka *kafka = transport->kafka;
    if (transport->producer != NULL)
        return EBB_OK;
    if (transport->wake == NULL)
        EBB_TRY(watch_reports(transport, error));
    struct ebb_kafka_producer_setup setup = {&transport->url,
                                             transport->cluster,
                                             transport->cluster != NULL ? NULL : kafka->outbound,
                                             transport->as_cloudevents ? EBB_CLOUDEVENT_TYPE
                                                                       : "application/json",
                                             kafka->settings->max_backoff,
                                             event_get_fd(transport->wake),
                                             on_report};
    transport->denial.status = EBB_OK;
    return ebb_kafka_producers_open(&kafka->producers, &setup, &transport->producer, error);
}

/* Moves `*link` on to the message at `position`, which it adds if need be. */
static struct message *find_message(struct transport *transport, struct message ***link,
                                    int64_t position)
{
    while (**link != NULL && (**link)->position < position)
        *link = &(**link)->next;
    if (**link == NULL || (**link)->position > position) {
        struct message *added = ebb_alloc(sizeof *added);
        *added = (struct message){**link, transport, position};
        **link = added;
    }
    return **link;
}

/* It stops at an event that the producer refuses, so that none overtakes it. */
static enum ebb_status produce(struct transport *transport, struct ebb_text body,
                               struct ebb_error *error)
{
    EBB_TRY(open_producer(transport, error));
    for (struct message **link = &transport->messages; body.length > 0;) {
        struct heading heading;
        memcpy(&heading, body.bytes, sizeof heading);
        struct ebb_text key = {body.bytes + sizeof heading, heading.key_length};
        struct ebb_text value = {key.bytes + key.length, heading.value_length};
        body = ebb_text_after(body, sizeof heading + key.length + value.length);
        struct message *message = find_message(transport, &link, heading.position);
        if (message->state == DELIVERED)
            continue;
        if (message->state == UNSENT)
            EBB_TRY(
                ebb_kafka_produce(transport->producer, key, ebb_text_trim(value), message, error));
        message->state = PRODUCED;
        message->in_batch = true;
        transport->awaited++;
    }
    return EBB_OK;
}

static void send_batch(struct ebb_transport *base, struct ebb_feed *feed, struct ebb_text body)
{
    struct transport *transport = (struct transport *)base;
    transport->feed = feed;
    forget_through(transport, ebb_feed_health(feed).position);
    transport->has_batch = true;
    transport->awaited = 0;
    transport->deadline = ebb_monotonic_time() + transport->kafka->settings->delivery_timeout;
    transport->failure.status = produce(transport, body, &transport->failure);
    ebb_timer_start(transport->timer, 0);
}

static void destroy(struct ebb_transport *base)
{
    struct transport *transport = (struct transport *)base;
    close_producer(transport);
    forget_through(transport, INT64_MAX);
    if (transport->wake != NULL) {
        int wake = event_get_fd(transport->wake);
        event_free(transport->wake);
        close(wake);
    }
    event_free(transport->timer);
    ebb_arena_free(&transport->arena);
    free(transport);
}

struct ebb_transport *ebb_kafka_transport(struct ebb_kafka *kafka,
                                          const struct ebb_subscription *subscription,
                                          bool may_borrow)
{
    struct transport *transport = ebb_alloc(sizeof *transport);
    *transport =
        (struct transport){{EBB_LARGEST_BATCH, encode, send_batch, end_batch, destroy},
                           kafka,
                           .as_cloudevents = subscription->kind == EBB_TO_KAFKA_CLOUDEVENTS,
                           .timer = ebb_must(evtimer_new(kafka->base, check, transport))};
    transport->target = ebb_arena_text(&transport->arena, subscription->target);
    /* It was checked before it was stored. One that is unreadable has no broker to reach. */
    if (ebb_kafka_url_parse(transport->target, &transport->arena, &transport->url,
                            &transport->failure) == EBB_OK &&
        may_borrow)
        transport->cluster = ebb_kafka_cluster_of(&kafka->settings->kafka, &transport->url);
    return &transport->transport;
}
