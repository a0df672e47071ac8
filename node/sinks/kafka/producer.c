#include "node/sinks/kafka/producer.h"

#include <errno.h>
#include <librdkafka/rdkafka.h>
#include <pthread.h>
#include <stdlib.h>

#include "core/bounds.h"
#include "core/buffer.h"
#include "core/dynamic.h"
#include "core/memory.h"

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(rd_kafka_conf_destroy) X(rd_kafka_conf_new) X(rd_kafka_conf_set)                             \
    X(rd_kafka_conf_set_connect_cb) X(rd_kafka_conf_set_dr_msg_cb) X(rd_kafka_conf_set_error_cb)   \
    X(rd_kafka_conf_set_log_cb) X(rd_kafka_conf_set_opaque) X(rd_kafka_destroy)                    \
    X(rd_kafka_err2str) X(rd_kafka_fatal_error) X(rd_kafka_new) X(rd_kafka_poll)                   \
    X(rd_kafka_producev) X(rd_kafka_purge) X(rd_kafka_queue_destroy) X(rd_kafka_queue_get_main)    \
    X(rd_kafka_queue_io_event_enable)
// clang-format on

enum { REASON_SIZE = 512, LEAST_RECONNECT_MS = 100, MOST_RECONNECT_MS = 10000 };

struct library {
    FUNCTIONS(EBB_DYNAMIC_POINTER)
};

struct ebb_kafka_producer {
    struct library rd;
    rd_kafka_t *handle;
    struct ebb_arena arena;
    const char *topic, *content_type;
    void (*on_report)(void *message, const struct ebb_error *failure);
    struct ebb_error trouble;
    bool is_cut_off;

    /* For the library's threads. */
    const struct ebb_outbound *outbound;
    pthread_mutex_t lock;
    struct ebb_error denial;
};

/* A cluster's properties come after these. murmur2 places keys as Java's producer does, and keeps
 * the messages that have none together, and so in order. */
static const struct ebb_kafka_property usual[] = {{"enable.idempotence", "true"},
                                                  {"message.timeout.ms", "0"},
                                                  {"partitioner", "murmur2"},
                                                  {"client.id", "ebbtide"},
                                                  {"linger.ms", "1"},
                                                  {"socket.nagle.disable", "true"},
                                                  {"socket.keepalive.enable", "true"}};

static const char *const reserved[] = {
    "bootstrap.servers",         "metadata.broker.list", "enable.idempotence",  "acks",
    "request.required.acks",     "message.timeout.ms",   "delivery.timeout.ms", "transactional.id",
    "delivery.report.only.error"};

static enum ebb_status load(struct library *rd, struct ebb_error *error)
{
    return ebb_dynamic_load("librdkafka.so.1", FUNCTIONS(EBB_DYNAMIC_NAME), rd, error);
}

/* The library quotes a value only if it is a number or a choice, which no secret is. */
static enum ebb_status set(const struct library *rd, rd_kafka_conf_t *conf,
                           struct ebb_kafka_property property, struct ebb_error *error)
{
    char reason[REASON_SIZE];
    if (rd->rd_kafka_conf_set(conf, property.name, property.value, reason, sizeof reason) !=
        RD_KAFKA_CONF_OK)
        return ebb_fail(error, EBB_INVALID, "%s", reason);
    return EBB_OK;
}

enum ebb_status ebb_kafka_property_check(struct ebb_kafka_property property,
                                         struct ebb_error *error)
{
    struct library rd;
    bool has_prefix = ebb_text_starts_with(ebb_text_of(property.name), "topic.");
    for (size_t i = 0; i < EBB_COUNT(reserved); i++) {
        if (strcmp(property.name + (has_prefix ? strlen("topic.") : 0), reserved[i]) == 0)
            return ebb_fail(error, EBB_INVALID,
                            "the node sets %s itself, as delivery depends on it", reserved[i]);
    }
    EBB_TRY(load(&rd, error));
    rd_kafka_conf_t *conf = rd.rd_kafka_conf_new();
    enum ebb_status status = set(&rd, conf, property, error);
    rd.rd_kafka_conf_destroy(conf);
    return status;
}

/* Every connection comes through here, also those to brokers that the first one names. */
static int connect_if_allowed(int socket, const struct sockaddr *address, int length,
                              const char *broker, void *context)
{
    (void)broker;
    struct ebb_kafka_producer *producer = context;
    struct ebb_error denial;
    if (ebb_outbound_check(producer->outbound, address, &denial) == EBB_OK)
        return connect(socket, address, (socklen_t)length) == 0 || errno == EINPROGRESS ? 0 : errno;
    pthread_mutex_lock(&producer->lock);
    producer->denial = denial;
    pthread_mutex_unlock(&producer->lock);
    return EACCES;
}

static enum ebb_status describe(const struct ebb_kafka_producer *producer, rd_kafka_resp_err_t code,
                                struct ebb_error *error)
{
    const char *reason = producer->rd.rd_kafka_err2str(code);
    switch (code) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
        return ebb_fail(error, EBB_INVALID,
                        "an event is too large for Kafka; see the topic's max.message.bytes and "
                        "the producer's message.max.bytes");
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
        return ebb_fail(error, EBB_INVALID, "Kafka refused an event: %s", reason);
    default:
        return ebb_fail(error, EBB_IO, "Kafka: %s", reason);
    }
}

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *context)
{
    (void)handle;
    struct ebb_kafka_producer *producer = context;
    producer->trouble.status = EBB_OK;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR)
        describe(producer, message->err, &producer->trouble);
    producer->on_report(message->_private,
                        producer->trouble.status != EBB_OK ? &producer->trouble : NULL);
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *context)
{
    (void)handle;
    struct ebb_kafka_producer *producer = context;
    bool is_summary = code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;
    producer->is_cut_off |= is_summary;
    if (!is_summary || producer->trouble.status == EBB_OK)
        ebb_error_set(&producer->trouble, EBB_IO, "Kafka: %s", reason);
}

static enum ebb_status set_brokers(const struct library *rd, rd_kafka_conf_t *conf,
                                   const struct ebb_kafka_url *url, struct ebb_error *error)
{
    struct ebb_buffer list = {0};
    for (size_t i = 0; i < url->count; i++)
        ebb_buffer_printf(&list, strchr(url->brokers[i].host, ':') ? "%s[%s]:%d" : "%s%s:%d",
                          i > 0 ? "," : "", url->brokers[i].host, url->brokers[i].port);
    enum ebb_status status =
        set(rd, conf, (struct ebb_kafka_property){"bootstrap.servers", list.bytes}, error);
    ebb_buffer_free(&list);
    return status;
}

static enum ebb_status start(struct ebb_kafka_producer *producer, rd_kafka_conf_t *conf,
                             const struct ebb_kafka_producer_setup *setup, struct ebb_error *error)
{
    const struct library *rd = &producer->rd;
    char text[REASON_SIZE];
    snprintf(text, sizeof text, "%d",
             (int)ebb_clamp(setup->longest_backoff, LEAST_RECONNECT_MS, MOST_RECONNECT_MS));
    EBB_TRY(set(rd, conf, (struct ebb_kafka_property){"reconnect.backoff.max.ms", text}, error));
    EBB_TRY(set_brokers(rd, conf, setup->url, error));
    for (size_t i = 0; i < EBB_COUNT(usual); i++)
        EBB_TRY(set(rd, conf, usual[i], error));
    for (size_t i = 0; setup->cluster != NULL && i < setup->cluster->property_count; i++)
        EBB_TRY(set(rd, conf, setup->cluster->properties[i], error));
    rd->rd_kafka_conf_set_opaque(conf, producer);
    rd->rd_kafka_conf_set_log_cb(conf, NULL);
    rd->rd_kafka_conf_set_connect_cb(conf, connect_if_allowed);
    rd->rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    rd->rd_kafka_conf_set_error_cb(conf, on_error);
    producer->handle = rd->rd_kafka_new(RD_KAFKA_PRODUCER, conf, text, sizeof text);
    return producer->handle != NULL ? EBB_OK : ebb_fail(error, EBB_IO, "%s", text);
}

static void set_wake(struct ebb_kafka_producer *producer, int wake)
{
    rd_kafka_queue_t *reports = producer->rd.rd_kafka_queue_get_main(producer->handle);
    producer->rd.rd_kafka_queue_io_event_enable(reports, wake, &(uint64_t){1}, sizeof(uint64_t));
    producer->rd.rd_kafka_queue_destroy(reports);
}

enum ebb_status ebb_kafka_producer_new(const struct ebb_kafka_producer_setup *setup,
                                       struct ebb_kafka_producer **producer,
                                       struct ebb_error *error)
{
    struct library rd;
    EBB_TRY(load(&rd, error));
    struct ebb_kafka_producer *made = ebb_alloc(sizeof *made);
    *made = (struct ebb_kafka_producer){rd, .content_type = setup->content_type,
                                        .on_report = setup->on_report, .outbound = setup->outbound,
                                        .lock = PTHREAD_MUTEX_INITIALIZER};
    made->topic = ebb_arena_text(&made->arena, setup->url->topic).bytes;
    rd_kafka_conf_t *conf = rd.rd_kafka_conf_new(); /* It passes to a handle that is made. */
    if (start(made, conf, setup, error) != EBB_OK) {
        rd.rd_kafka_conf_destroy(conf);
        ebb_kafka_producer_free(made);
        return ebb_wrap(error, "Kafka");
    }
    set_wake(made, setup->wake);
    *producer = made;
    return EBB_OK;
}

void ebb_kafka_producer_abandon(struct ebb_kafka_producer *producer)
{
    set_wake(producer, -1);
    producer->rd.rd_kafka_purge(producer->handle, RD_KAFKA_PURGE_F_QUEUE |
                                                      RD_KAFKA_PURGE_F_INFLIGHT |
                                                      RD_KAFKA_PURGE_F_NON_BLOCKING);
}

void ebb_kafka_producer_free(struct ebb_kafka_producer *producer)
{
    if (producer->handle != NULL)
        producer->rd.rd_kafka_destroy(producer->handle);
    ebb_arena_free(&producer->arena);
    free(producer);
}

enum ebb_status ebb_kafka_produce(struct ebb_kafka_producer *producer, struct ebb_text key,
                                  struct ebb_text value, void *message, struct ebb_error *error)
{
    key.bytes = key.length > 0 ? key.bytes : NULL;
    rd_kafka_resp_err_t code = producer->rd.rd_kafka_producev(
        producer->handle, RD_KAFKA_V_TOPIC(producer->topic),
        RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_KEY(key.bytes, key.length),
        RD_KAFKA_V_VALUE((void *)value.bytes, value.length),
        RD_KAFKA_V_HEADER("content-type", producer->content_type, -1), RD_KAFKA_V_OPAQUE(message),
        RD_KAFKA_V_END);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ? EBB_OK : describe(producer, code, error);
}

void ebb_kafka_poll(struct ebb_kafka_producer *producer, struct ebb_kafka_news *news)
{
    producer->is_cut_off = false;
    while (producer->rd.rd_kafka_poll(producer->handle, 0) > 0)
        continue;
    news->is_cut_off = producer->is_cut_off;
    news->is_broken =
        producer->rd.rd_kafka_fatal_error(producer->handle, NULL, 0) != RD_KAFKA_RESP_ERR_NO_ERROR;
    pthread_mutex_lock(&producer->lock);
    news->denial = producer->denial;
    producer->denial.status = EBB_OK;
    pthread_mutex_unlock(&producer->lock);
}

const char *ebb_kafka_trouble(const struct ebb_kafka_producer *producer)
{
    return producer->trouble.status != EBB_OK ? producer->trouble.message : NULL;
}
