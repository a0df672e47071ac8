/* Events as CloudEvents 1.0 in JSON, and back.
 *
 * `type` is the topic and `data` the parts. What CloudEvents has no attribute for travels in
 * extensions that start with "ebbtide". Other attributes become parts that start with "ce.". */
#ifndef EBB_CORE_CLOUDEVENTS_H
#define EBB_CORE_CLOUDEVENTS_H

#include "core/event_decode.h"

#define EBB_CLOUDEVENT_TYPE "application/cloudevents+json"
#define EBB_CLOUDEVENT_BATCH_TYPE "application/cloudevents-batch+json"

void ebb_cloudevent_encode(struct ebb_buffer *out, const struct ebb_record *record);

/* Passes on one CloudEvent, or each of an array. */
enum ebb_status ebb_cloudevents_decode(struct ebb_text json, ebb_event_fn *take, void *context,
                                       struct ebb_error *error);

/* The same for one whose attributes, which are clean text, came apart from its data. */
enum ebb_status ebb_cloudevent_assemble(const struct ebb_part *attributes, size_t count,
                                        struct ebb_text data, bool is_json, ebb_event_fn *take,
                                        void *context, struct ebb_error *error);

#endif
