/* Events as JSON, in the one shape that every output has. */
#ifndef EBB_CORE_EVENT_ENCODE_H
#define EBB_CORE_EVENT_ENCODE_H

#include "core/event.h"

/* An event as the log holds it: `head` has no parts and no causes, which are JSON text. */
struct ebb_record {
    int64_t position; /* In this node's log. */
    struct ebb_event head;
    struct ebb_text parts;  /* An object. */
    struct ebb_text causes; /* An array, or empty. */
};

void ebb_encode_parts(struct ebb_buffer *out, const struct ebb_event *event);
void ebb_encode_causes(struct ebb_buffer *out, const struct ebb_event *event);

/* Each appends one object and a line feed. */
void ebb_encode_event(struct ebb_buffer *out, const struct ebb_event *event);
void ebb_encode_record(struct ebb_buffer *out, const struct ebb_record *record);

#endif
