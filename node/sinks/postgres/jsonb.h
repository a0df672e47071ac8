/* An event's parts as text that PostgreSQL's jsonb takes, whatever they hold. It would refuse
 * \u0000 and half of a surrogate pair too, but those are not clean text, and are never stored. */
#ifndef EBB_NODE_SINKS_POSTGRES_JSONB_H
#define EBB_NODE_SINKS_POSTGRES_JSONB_H

#include "core/buffer.h"

/* Appends `parts`, a valid JSON object that is followed by a NUL, with these changes:
 *   - Its members are in reverse. Of a repeated key jsonb keeps the last, and rules read the first.
 *   - A number of over 1,000 characters, or with an exponent beyond 999, becomes a string. */
void ebb_jsonb_add_parts(struct ebb_buffer *out, struct ebb_text parts);

#endif
