/* Writes compact JSON straight into a buffer. Commas follow from the byte before, so there is no
 * writer state, and text that is already JSON (a stored event's parts) is spliced in unparsed.
 *
 * Each function takes the member's `key`, or NULL inside an array or at the top. */
#ifndef EBB_CORE_JSON_H
#define EBB_CORE_JSON_H

#include "core/buffer.h"

void ebb_json_open(struct ebb_buffer *out, const char *key, char bracket); /* '{' or '['. */
void ebb_json_close(struct ebb_buffer *out, char bracket);

void ebb_json_key(struct ebb_buffer *out, struct ebb_text key); /* The value then takes NULL. */
void ebb_json_text(struct ebb_buffer *out, const char *key, struct ebb_text value);
void ebb_json_string(struct ebb_buffer *out, const char *key, const char *value); /* NULL: null. */
void ebb_json_integer(struct ebb_buffer *out, const char *key, int64_t value);
void ebb_json_bool(struct ebb_buffer *out, const char *key, bool value);
void ebb_json_time(struct ebb_buffer *out, const char *key, int64_t time); /* EBB_NO_TIME: null. */
void ebb_json_raw(struct ebb_buffer *out, const char *key, struct ebb_text json);

/* Writes nothing if `value` is empty. */
void ebb_json_optional(struct ebb_buffer *out, const char *key, struct ebb_text value);

bool ebb_json_is_number(struct ebb_text text);
bool ebb_json_is_value(struct ebb_text text); /* Exactly one, so it may be written raw. */

#endif
