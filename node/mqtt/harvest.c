#include "node/mqtt/harvest.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/memory.h"
#include "core/report.h"
#include "eventmgr/history.h"

enum { MOST_MESSAGES = 2048, MOST_BYTES = 2 * 1024 * 1024, SAMPLE_BYTES = 1024 };

void ebb_mqtt_counts_add(struct ebb_mqtt_counts *sum, const struct ebb_mqtt_counts *more)
{
    sum->messages += more->messages;
    sum->unreadable += more->unreadable;
    sum->untimed += more->untimed;
    sum->repeated += more->repeated;
    sum->echoes += more->echoes;
}

/* A live message counts too, once its topic is known to be retained: the broker may keep it. */
static bool is_known(struct ebb_harvest *harvest, struct ebb_mqtt_session *session,
                     const struct ebb_mqtt_message *message, bool retained)
{
    struct ebb_map_entry *last = ebb_map_find(&session->retained, message->topic);
    bool has_room = session->retained.count < EBB_MAX_RETAINED_TOPICS &&
                    message->topic.length <= EBB_MAX_TOPIC_BYTES;
    if (last == NULL && !(retained && has_room))
        return false;
    int64_t digest = (int64_t)ebb_text_hash(message->payload);
    if (last != NULL && last->number == digest)
        return retained;
    ebb_map_put(&session->retained, message->topic)->number = digest;
    ebb_map_put(&harvest->retained, message->topic)->number = digest;
    return false;
}

static void keep_sample(struct ebb_harvest *harvest, const struct ebb_mqtt_message *message,
                        const struct ebb_error *reason)
{
    struct ebb_text start = message->payload, topic = message->topic;
    start.length = start.length < SAMPLE_BYTES ? start.length : SAMPLE_BYTES;
    topic.length = topic.length < SAMPLE_BYTES ? topic.length : SAMPLE_BYTES;
    harvest->has_sample = true;
    harvest->sample_reason = *reason;
    ebb_buffer_add(&harvest->sample_topic, topic.bytes, ebb_text_clean_length(topic));
    harvest->sample_is_base64 = ebb_text_clean_length(start) != start.length;
    if (harvest->sample_is_base64)
        ebb_add_base64(&harvest->sample_payload, start);
    else
        ebb_buffer_add_text(&harvest->sample_payload, start);
}

void ebb_harvest_add(struct ebb_harvest *harvest, const struct ebb_broker *broker,
                     struct ebb_mqtt_session *session, const struct ebb_mqtt_message *message,
                     bool retained)
{
    struct ebb_error error;
    harvest->counts.messages++;
    harvest->bytes += message->payload.length;
    if (is_known(harvest, session, message, retained)) {
        harvest->counts.repeated++;
    } else if (ebb_mqtt_read(&broker->mapping, message, &harvest->batch, &harvest->counts.untimed,
                             &error) != EBB_OK) {
        harvest->counts.unreadable++;
        if (!harvest->has_sample)
            keep_sample(harvest, message, &error);
    }
}

bool ebb_harvest_is_full(const struct ebb_harvest *harvest)
{
    return harvest->counts.messages >= MOST_MESSAGES || harvest->bytes >= MOST_BYTES ||
           ebb_batch_bytes(&harvest->batch) >= 2 * MOST_BYTES;
}

static enum ebb_status drop_echoes(struct ebb_harvest *harvest, struct ebb_db *db,
                                   struct ebb_error *error)
{
    struct ebb_batch *batch = &harvest->batch;
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const struct ebb_event *event = &batch->events[i];
        bool is_echo = false;
        if (event->id.length > 0 && ebb_event_part(event, EBB_TEXT(EBB_FIRST_ID_PART)) != NULL)
            EBB_TRY(ebb_history_has_had(db, event->id, &is_echo, error));
        if (!is_echo)
            batch->events[kept++] = *event;
    }
    harvest->counts.echoes += (int64_t)(batch->count - kept);
    batch->count = kept;
    return EBB_OK;
}

static void store_sample(const struct ebb_harvest *harvest, struct ebb_pipeline *pipeline,
                         const char *broker, int64_t total)
{
    char count[24];
    snprintf(count, sizeof count, "%" PRId64, total);
    const struct ebb_part parts[] = {
        {EBB_TEXT("broker"), ebb_text_of(broker)},
        {EBB_TEXT("total"), ebb_text_of(count), EBB_NUMBER},
        {EBB_TEXT("mqtt_topic"), ebb_buffer_text(&harvest->sample_topic)},
        {EBB_TEXT("reason"), ebb_text_of(harvest->sample_reason.message)},
        {EBB_TEXT("payload"), ebb_buffer_text(&harvest->sample_payload)},
        {EBB_TEXT("encoding"), EBB_TEXT("base64")}};
    ebb_pipeline_announce(pipeline, "$node/unreadable", parts,
                          EBB_COUNT(parts) - (harvest->sample_is_base64 ? 0 : 1));
    ebb_report(EBB_WARNING,
               "%s: cannot read a message on %.*s: %s; see: ebbtide history '$node/unreadable'",
               broker, EBB_QUOTE(ebb_buffer_text(&harvest->sample_topic)),
               harvest->sample_reason.message);
}

enum ebb_status ebb_harvest_store(struct ebb_harvest *harvest, struct ebb_db *db,
                                  struct ebb_pipeline *pipeline, const char *broker,
                                  int64_t received, int64_t unreadable_total,
                                  struct ebb_error *error)
{
    struct ebb_receipt receipt;
    EBB_TRY(drop_echoes(harvest, db, error));
    EBB_TRY(ebb_mqtt_session_save_retained(db, broker, &harvest->retained, error));
    if (unreadable_total > 0)
        store_sample(harvest, pipeline, broker, unreadable_total);
    ebb_pipeline_publish_through(pipeline, broker, &harvest->batch, received, &receipt);
    return EBB_OK;
}

void ebb_harvest_free(struct ebb_harvest *harvest)
{
    ebb_batch_free(&harvest->batch);
    ebb_map_free(&harvest->retained);
    ebb_buffer_free(&harvest->sample_topic);
    ebb_buffer_free(&harvest->sample_payload);
    *harvest = (struct ebb_harvest){0};
}
