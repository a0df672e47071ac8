#include "node/mqtt/sink.h"

#include <stdlib.h>

#include "core/clock.h"
#include "core/memory.h"
#include "node/mqtt/connection.h"
#include "node/thread.h"

enum { STEP_MS = 100, UPKEEP_MS = 1000 };

struct transport {
    struct ebb_transport transport;
    struct ebb_mqtt_sink *sink;
    struct ebb_buffer prefix, why;
    struct parcel *parcel;
};

/* A feed has one at a time, which bounds the queue. */
struct parcel {
    struct ebb_job job;
    struct transport *transport; /* NULL once it is cancelled. These two are the loop's. */
    struct ebb_feed *feed;
    struct ebb_buffer messages; /* Topics and payloads in turn, each followed by a NUL. */
};

struct ebb_mqtt_sink {
    struct ebb_broker broker;
    const _Atomic int64_t *timeout;
    struct ebb_thread worker;
    struct ebb_queue *parcels, *finished;

    /* The thread's. */
    struct ebb_mqtt_connection *connection;
    size_t unanswered;
    const char *refusal;
};

static void on_answer(void *context, int request, const char *refusal)
{
    (void)request;
    struct ebb_mqtt_sink *sink = context;
    sink->unanswered -= sink->unanswered > 0 ? 1 : 0;
    sink->refusal = sink->refusal != NULL ? sink->refusal : refusal;
}

static enum ebb_status exchange_packets(struct ebb_mqtt_sink *sink, int64_t wait,
                                        struct ebb_error *error)
{
    EBB_TRY(ebb_mqtt_write(sink->connection, error));
    for (bool idle = false; !idle; wait = 0)
        EBB_TRY(ebb_mqtt_read_packet(sink->connection, wait, &idle, error));
    return EBB_OK;
}

static enum ebb_status await_answers(struct ebb_mqtt_sink *sink, struct ebb_error *error)
{
    for (int64_t deadline = ebb_monotonic_time() + *sink->timeout; sink->unanswered > 0;) {
        size_t before = sink->unanswered;
        EBB_TRY(exchange_packets(sink, STEP_MS, error));
        if (sink->unanswered < before)
            deadline = ebb_monotonic_time() + *sink->timeout;
        else if (ebb_monotonic_time() > deadline)
            return ebb_fail(error, EBB_IO, "the broker did not acknowledge in time");
    }
    return EBB_OK;
}

/* EBB_INVALID if the broker has answered and will not take them. */
static enum ebb_status publish(struct ebb_mqtt_sink *sink, struct ebb_text messages,
                               struct ebb_error *error)
{
    struct ebb_mqtt_client client = {.broker = &sink->broker,
                                     .stop = sink->worker.stop,
                                     .timeout = *sink->timeout,
                                     .on_answer = on_answer,
                                     .context = sink};
    bool present;
    int request;
    if (sink->connection == NULL)
        EBB_TRY(ebb_mqtt_connect(&client, &sink->connection, &present, error));
    sink->refusal = NULL;
    for (sink->unanswered = 0; messages.length > 0; sink->unanswered++) {
        const char *topic = messages.bytes;
        struct ebb_text payload = ebb_text_of(topic + strlen(topic) + 1);
        EBB_TRY(ebb_mqtt_publish(sink->connection, topic, payload, &request, error));
        messages = ebb_text_after(messages, strlen(topic) + payload.length + 2);
    }
    enum ebb_status status = await_answers(sink, error);
    return sink->refusal == NULL /* Mosquitto hangs up after one, which says less. */
               ? status
               : ebb_fail(error, EBB_INVALID, "the broker refused an event: %s", sink->refusal);
}

static void free_parcel(struct parcel *parcel)
{
    ebb_buffer_free(&parcel->messages);
    free(parcel);
}

static void *run(void *context)
{
    struct ebb_mqtt_sink *sink = context;
    struct ebb_error error;
    while (ebb_thread_rest(&sink->worker, 0)) {
        struct ebb_job *job = ebb_queue_take(sink->parcels, 0, UPKEEP_MS);
        if (sink->connection != NULL && (ebb_mqtt_keep_alive(sink->connection, &error) != EBB_OK ||
                                         exchange_packets(sink, 0, &error) != EBB_OK))
            ebb_mqtt_close(&sink->connection, false);
        if (job == NULL)
            continue;
        job->status =
            publish(sink, ebb_buffer_text(&((struct parcel *)job)->messages), &job->error);
        if (job->status != EBB_OK)
            ebb_mqtt_close(&sink->connection, false);
        pthread_mutex_lock(&sink->worker.lock);
        ebb_queue_put(sink->worker.stopping ? sink->parcels : sink->finished, job);
        pthread_mutex_unlock(&sink->worker.lock);
    }
    ebb_mqtt_close(&sink->connection, true);
    return NULL;
}

enum ebb_status ebb_mqtt_sink_start(const struct ebb_broker *broker, const _Atomic int64_t *timeout,
                                    struct ebb_queue *finished, struct ebb_mqtt_sink **sink,
                                    struct ebb_error *error)
{
    struct ebb_mqtt_sink *made = *sink = ebb_alloc(sizeof *made);
    *made =
        (struct ebb_mqtt_sink){*broker, timeout, .parcels = ebb_queue_new(), .finished = finished};
    return ebb_thread_start(&made->worker, run, made, error);
}

void ebb_mqtt_sink_stop(struct ebb_mqtt_sink *sink)
{
    ebb_thread_stop(&sink->worker);
    ebb_queue_close(sink->parcels);
}

bool ebb_mqtt_sink_free(struct ebb_mqtt_sink **sink)
{
    if (!ebb_thread_join(&(*sink)->worker))
        return false;
    for (struct ebb_job *job; (job = ebb_queue_take((*sink)->parcels, 0, 0)) != NULL;)
        free_parcel((struct parcel *)job);
    ebb_queue_free(&(*sink)->parcels);
    free(*sink);
    *sink = NULL;
    return true;
}

const struct ebb_broker *ebb_mqtt_sink_broker(const struct ebb_mqtt_sink *sink)
{
    return &sink->broker;
}

/* A topic from SOAP may hold what MQTT's cannot. */
static enum ebb_status encode(struct ebb_transport *base, const struct ebb_record *record,
                              struct ebb_buffer *body, struct ebb_error *error)
{
    (void)error;
    struct ebb_text topic = record->head.topic;
    ebb_buffer_add_text(body, ebb_buffer_text(&((struct transport *)base)->prefix));
    for (size_t i = 0; i < topic.length; i++) {
        if (strchr("+#\t", topic.bytes[i]) != NULL)
            ebb_buffer_printf(body, "%%%02X", topic.bytes[i]);
        else
            ebb_buffer_add_char(body, topic.bytes[i]);
    }
    size_t topic_end = body->length;
    ebb_buffer_add_char(body, '\n');
    ebb_encode_record(body, record);
    body->bytes[topic_end] = body->bytes[body->length - 1] = '\0'; /* Over the line feeds. */
    return EBB_OK;
}

static void settle(struct ebb_job *job)
{
    struct parcel *parcel = (struct parcel *)job;
    if (parcel->transport != NULL) {
        parcel->transport->parcel = NULL;
        ebb_feed_settle(parcel->feed,
                        job->status == EBB_OK        ? EBB_ACKNOWLEDGED
                        : job->status == EBB_INVALID ? EBB_REJECTED
                                                     : EBB_UNREACHED,
                        job->error.message);
    }
    free_parcel(parcel);
}

static void send_batch(struct ebb_transport *base, struct ebb_feed *feed, struct ebb_text body)
{
    struct transport *transport = (struct transport *)base;
    if (transport->sink == NULL) {
        ebb_feed_settle(feed, EBB_UNREACHED, transport->why.bytes);
        return;
    }
    transport->parcel = ebb_alloc(sizeof *transport->parcel);
    *transport->parcel = (struct parcel){{.done = settle}, transport, feed};
    ebb_buffer_add_text(&transport->parcel->messages, body);
    ebb_queue_put(transport->sink->parcels, &transport->parcel->job);
}

static void cancel(struct ebb_transport *base)
{
    struct transport *transport = (struct transport *)base;
    if (transport->parcel != NULL)
        transport->parcel->transport = NULL;
    transport->parcel = NULL;
}

static void destroy(struct ebb_transport *base)
{
    struct transport *transport = (struct transport *)base;
    ebb_buffer_free(&transport->prefix);
    ebb_buffer_free(&transport->why);
    free(transport);
}

struct ebb_transport *ebb_mqtt_transport_new(struct ebb_mqtt_sink *sink, struct ebb_text prefix,
                                             const char *why)
{
    struct transport *transport = ebb_alloc(sizeof *transport);
    *transport = (struct transport){{EBB_LARGEST_BATCH, encode, send_batch, cancel, destroy}, sink};
    ebb_buffer_add_text(&transport->prefix, prefix);
    if (prefix.length > 0 && prefix.bytes[prefix.length - 1] != '/')
        ebb_buffer_add_char(&transport->prefix, '/');
    ebb_buffer_add_string(&transport->why, why);
    return &transport->transport;
}
