/* POST /api/v1/events */
#include "core/json.h"
#include "core/topic.h"
#include "node/http/cloudevents.h"
#include "node/http/routes.h"

static enum ebb_status store(struct ebb_exchange *exchange, struct ebb_db *db,
                             struct ebb_error *error)
{
    (void)db;
    struct ebb_publication *publication = exchange->state;
    struct ebb_pipeline *pipeline = ebb_writer_pipeline(exchange->node->writer);
    EBB_TRY(ebb_ontology_admit(ebb_engine_ontology(ebb_pipeline_engine(pipeline)),
                               publication->batch.events, publication->batch.count, error));
    ebb_pipeline_publish(pipeline, &publication->batch, exchange->job.submitted,
                         &publication->receipt);
    return EBB_OK; /* The pipeline keeps its own failures. */
}

enum ebb_status ebb_route_store_batch(struct ebb_exchange *exchange, ebb_step_fn *then)
{
    const struct ebb_publication *publication = exchange->state;
    EBB_TRY(ebb_exchange_require_publishing(exchange, &publication->batch));
    exchange->job.bytes += ebb_batch_bytes(&publication->batch);
    ebb_exchange_hand_to(exchange, EBB_ON_WRITER_EVENTS, store, then);
    return EBB_OK;
}

static enum ebb_status acknowledge(struct ebb_exchange *exchange, struct ebb_db *db,
                                   struct ebb_error *error)
{
    (void)db, (void)error;
    const struct ebb_receipt *receipt = &((struct ebb_publication *)exchange->state)->receipt;
    struct ebb_buffer *out = &exchange->reply;
    ebb_json_open(out, NULL, '{');
    ebb_json_integer(out, "accepted", receipt->accepted);
    ebb_json_integer(out, "duplicates", receipt->duplicates);
    ebb_json_integer(out, "late", receipt->late);
    if (receipt->dropped > 0)
        ebb_json_integer(out, "dropped", receipt->dropped);
    ebb_buffer_add_string(out, "}\n");
    if (receipt->late > 0)
        ebb_exchange_add_header(exchange, "Ebbtide-Hint", EBB_LATE_HINT);
    return EBB_OK;
}

static enum ebb_status add_event(void *batch, struct ebb_event *event, struct ebb_error *error)
{
    EBB_TRY(ebb_topic_check_literal(event->topic, error));
    return ebb_batch_add(batch, event, error);
}

void ebb_route_end_publication(struct ebb_exchange *exchange)
{
    struct ebb_batch *batch = &((struct ebb_publication *)exchange->state)->batch;
    if (exchange->code >= 400)
        exchange->node->refused_events += (int64_t)batch->count;
    ebb_batch_free(batch);
}

static enum ebb_status read_json(struct ebb_exchange *exchange, struct ebb_batch *batch,
                                 struct ebb_error *error)
{
    EBB_TRY(ebb_exchange_require_json(exchange, error));
    if (ebb_text_trim(exchange->body).length == 0)
        return ebb_fail(error, EBB_INVALID, "the body is empty; send an event as a JSON object");
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, add_event, batch);
    enum ebb_status status = ebb_decoder_feed(decoder, exchange->body, error);
    if (status == EBB_OK)
        status = ebb_decoder_finish(decoder, error);
    ebb_decoder_free(&decoder);
    return status;
}

enum ebb_status ebb_route_publish(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    (void)db;
    struct ebb_publication *publication =
        ebb_exchange_state(exchange, sizeof *publication, ebb_route_end_publication);
    enum ebb_status status =
        ebb_exchange_has_cloudevents(exchange)
            ? ebb_exchange_read_cloudevents(exchange, add_event, &publication->batch, error)
            : read_json(exchange, &publication->batch, error);
    if (status != EBB_OK) {
        exchange->node->refused_events++; /* The one at fault. Those after it were never read. */
        return ebb_wrap(error, "nothing was stored");
    }
    return ebb_route_store_batch(exchange, acknowledge);
}
