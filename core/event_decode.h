/* Reads events from JSON as it streams in: one object, objects one after another (JSON Lines), or
 * an array of objects. An object has the output shape, known by a `parts` object, or is flat.
 * Memory stays flat, and steady use allocates nothing. */
#ifndef EBB_CORE_EVENT_DECODE_H
#define EBB_CORE_EVENT_DECODE_H

#include "core/event_encode.h"

struct ebb_decoder;

/* `event` has clean text but has not been through ebb_event_complete. The callee may change it;
 * it is valid during the call only. Anything but EBB_OK stops the decoder. */
typedef enum ebb_status ebb_event_fn(void *context, struct ebb_event *event,
                                     struct ebb_error *error);

struct ebb_decoder *ebb_decoder_new(enum ebb_zoneless zoneless, ebb_event_fn *take, void *context);
void ebb_decoder_free(struct ebb_decoder **decoder);

/* For objects that are not written for a node: no member is taken for the envelope. */
void ebb_decoder_take_all_as_parts(struct ebb_decoder *decoder);

/* Pieces may be cut anywhere. A failure names the line, and ends the decoder's use. */
enum ebb_status ebb_decoder_feed(struct ebb_decoder *decoder, struct ebb_text piece,
                                 struct ebb_error *error);
enum ebb_status ebb_decoder_finish(struct ebb_decoder *decoder, struct ebb_error *error);

/* Feeds, finishes and frees it. */
enum ebb_status ebb_decoder_read_once(struct ebb_decoder *decoder, struct ebb_text whole,
                                      struct ebb_error *error);

/* Passes the event that `record` holds to the decoder's callback. Use a decoder either for
 * records or for a stream. */
enum ebb_status ebb_decoder_feed_record(struct ebb_decoder *decoder,
                                        const struct ebb_record *record, struct ebb_error *error);

#endif
