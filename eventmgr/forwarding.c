#include "eventmgr/forwarding.h"

#include "core/event_decode.h"
#include "core/limits.h"
#include "core/memory.h"
#include "core/topic.h"
#include "core/wire.h"
#include "eventmgr/arrivals.h"

enum {
    ROWS_PER_BATCH = 16384,
    /* A node's own reports and a rule's note of who was cut off may pass a publisher's limits. */
    MOST_PARTS = EBB_MAX_PARTS + 1,
    MOST_CAUSES = 1024,
    SENT_FLAGS = EBB_SHOWN_FLAGS | EBB_CLUSTERED,
    MOST_DECODED_BYTES = 64 * 1024 * 1024,
};

struct packing {
    struct ebb_buffer *out;
    size_t enough_bytes;
    int64_t fed_after;
    int64_t count;
};

static bool pack_record(void *context, const struct ebb_record *record)
{
    struct packing *packing = context;
    struct ebb_buffer *out = packing->out;
    const struct ebb_event *event = &record->head;
    if ((event->flags & EBB_LOCAL) != 0)
        return true;
    const struct ebb_text texts[] = {event->id,      event->topic,      event->source,
                                     event->device,  event->class_name, event->rule,
                                     record->causes, record->parts};
    for (size_t i = 0; i < EBB_COUNT(texts); i++)
        ebb_put_text(out, texts[i]);
    ebb_put_time(out, event->time);
    ebb_put_count(out, (uint64_t)(event->end - event->time));
    ebb_put_count(out, (event->flags & SENT_FLAGS) |
                           (record->position > packing->fed_after ? EBB_CLUSTERED : 0));
    ebb_put_count(out, event->causes_omitted);
    packing->count++;
    return out->length < packing->enough_bytes;
}

enum ebb_status ebb_forwarding_pack(struct ebb_db *db, struct ebb_selector *topics,
                                    int64_t fed_after, struct ebb_span *span, size_t enough_bytes,
                                    struct ebb_buffer *out, int64_t *count, struct ebb_error *error)
{
    struct packing packing = {out, enough_bytes, fed_after};
    struct ebb_query query = EBB_QUERY_ALL;
    query.topics = topics;
    for (int64_t start = span->after; !ebb_span_is_empty(*span) && out->length < enough_bytes &&
                                      span->after - start < ROWS_PER_BATCH;)
        EBB_TRY(ebb_history_scan(db, &query, span, pack_record, &packing, error));
    *count = packing.count;
    return EBB_OK;
}

static enum ebb_status check_head(const struct ebb_event *event, struct ebb_error *error)
{
    struct ebb_text origin, topic = event->topic;
    int64_t number;
    if (!ebb_id_split(event->id, &origin, &number) || number <= 0 ||
        event->id.length > EBB_MAX_ID_BYTES || ebb_node_of_id(event->id).length == 0)
        return ebb_fail(error, EBB_INVALID, "\"%.*s\" is not an event's id", EBB_QUOTE(event->id));
    if (event->end > EBB_MAX_TIME)
        return ebb_fail(error, EBB_INVALID, "%.*s ends after the year 9999", EBB_QUOTE(event->id));
    return ebb_topic_check(ebb_topic_is_reserved(topic) ? ebb_text_after(topic, 1) : topic, error);
}

static enum ebb_status add_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    struct ebb_batch *batch = context;
    if (event->part_count > MOST_PARTS || event->cause_count > MOST_CAUSES ||
        ebb_event_size(event) > EBB_MAX_EVENT_BYTES || ebb_batch_bytes(batch) > MOST_DECODED_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "it is past the limits of an event or of a batch");
    batch->events = ebb_grow(batch->events, &batch->capacity, batch->count + 1, sizeof *event);
    batch->events[batch->count++] = ebb_event_copy(&batch->arena, event);
    return EBB_OK;
}

static enum ebb_status unpack_one(struct ebb_reader *in, struct ebb_decoder *decoder,
                                  const struct ebb_batch *batch, struct ebb_error *error)
{
    struct ebb_record record = {.head = EBB_EMPTY_EVENT};
    struct ebb_event *event = &record.head;
    struct ebb_text *const texts[] = {&event->id,     &event->topic,      &event->source,
                                      &event->device, &event->class_name, &event->rule};
    size_t count = batch->count;
    for (size_t i = 0; i < EBB_COUNT(texts); i++)
        *texts[i] = ebb_get_text(in);
    record.causes = ebb_get_bytes(in);
    record.parts = ebb_get_bytes(in);
    event->time = ebb_get_instant(in);
    event->end = event->time + (int64_t)ebb_get_count(in, EBB_MAX_TIME - EBB_MIN_TIME);
    event->flags = (unsigned)ebb_get_count(in, UINT32_MAX) & SENT_FLAGS;
    event->causes_omitted = ebb_get_count(in, INT64_MAX);
    if (in->failed || !ebb_text_starts_with(record.parts, "{"))
        return ebb_fail(error, EBB_INVALID, "an event is malformed");
    EBB_TRY(check_head(event, error));
    if (ebb_decoder_feed_record(decoder, &record, error) != EBB_OK)
        return ebb_wrap(error, "%.*s", EBB_QUOTE(event->id));
    if (batch->count != count + 1 || !ebb_text_equal(batch->events[count].id, event->id))
        return ebb_fail(error, EBB_INVALID, "the parts of %.*s are not one JSON object",
                        EBB_QUOTE(event->id));
    /* The envelope is what was checked above, whatever the JSON held. */
    struct ebb_event *added = &batch->events[count];
    if (added->time != event->time || added->end != event->end || added->flags != event->flags ||
        !ebb_text_equal(added->topic, event->topic))
        return ebb_fail(error, EBB_INVALID, "the parts of %.*s hold an envelope",
                        EBB_QUOTE(event->id));
    return EBB_OK;
}

enum ebb_status ebb_forwarding_unpack(struct ebb_text bytes, struct ebb_batch *batch,
                                      struct ebb_error *error)
{
    if (bytes.length == 0)
        return EBB_OK;
    struct ebb_reader in = {bytes};
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, add_event, batch);
    enum ebb_status status = EBB_OK;
    while (status == EBB_OK && in.rest.length > 0)
        status = unpack_one(&in, decoder, batch, error);
    ebb_decoder_free(&decoder);
    return status;
}

struct ebb_text ebb_node_of_id(struct ebb_text id)
{
    for (int cut = 0; cut < 2; cut++) { /* The number, then what tells one start from another. */
        const char *dot = memrchr(id.bytes, '.', id.length);
        id.length = dot != NULL ? (size_t)(dot - id.bytes) : 0;
    }
    return id;
}

enum ebb_status ebb_forwarding_hold(struct ebb_db *db, struct ebb_text forward, int64_t position,
                                    struct ebb_error *error)
{
    return ebb_db_run(db, error, "REPLACE INTO forwarding VALUES (1, ?, ?)", "ti", forward,
                      position);
}

enum ebb_status ebb_forwarding_choose(struct ebb_db *db, struct ebb_text forward,
                                      bool from_the_start, struct ebb_error *error)
{
    int64_t position = 0;
    if (!from_the_start)
        EBB_TRY(ebb_db_integer(db, &position, error,
                               "SELECT position FROM forwarding WHERE one = 1", ""));
    return ebb_forwarding_hold(db, forward, position, error);
}

enum ebb_status ebb_forwarding_let_go(struct ebb_db *db, struct ebb_error *error)
{
    return ebb_db_run(db, error, "DELETE FROM forwarding WHERE one = 1", "");
}

enum ebb_status ebb_forwarding_hold_for_cluster(struct ebb_db *db, int64_t position,
                                                struct ebb_error *error)
{
    return ebb_db_run(db, error, "REPLACE INTO forwarding VALUES (2, ?, ?)", "si",
                      "#\n$node/#\n$call/#\n$flow/#", position);
}

enum ebb_status ebb_forwarding_cluster_hold(struct ebb_db *db, int64_t *position,
                                            struct ebb_error *error)
{
    return ebb_db_integer(db, position, error, "SELECT position FROM forwarding WHERE one = 2", "");
}

enum ebb_status ebb_forwarding_let_cluster_go(struct ebb_db *db, struct ebb_error *error)
{
    return ebb_db_run(db, error, "DELETE FROM forwarding WHERE one = 2", "");
}
