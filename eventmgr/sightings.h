/* When each source was last heard. It is worked out from the log when somebody asks, and kept in
 * memory for the next time, so publishers pay nothing for it. Any thread may use it.
 *
 * A source is heard at an event's end, or when that was stored if that is earlier. What rules
 * derive does not count: an alarm about a silent device carries that device's name. */
#ifndef EBB_EVENTMGR_SIGHTINGS_H
#define EBB_EVENTMGR_SIGHTINGS_H

#include "eventmgr/history.h"

struct ebb_sightings;

struct ebb_sightings *ebb_sightings_new(void);
void ebb_sightings_free(struct ebb_sightings **sightings);

/* Reads a bounded part of what is new in the log up to `head`. Call again until `*done`. */
enum ebb_status ebb_sightings_catch_up(struct ebb_sightings *sightings, struct ebb_db *db,
                                       int64_t head, bool *done, struct ebb_error *error);

/* Appends an object with up to `limit` of the sources whose name holds `text`, which is followed
 * by a NUL. The longest silent come first. */
enum ebb_status ebb_sightings_write(struct ebb_sightings *sightings, struct ebb_db *db,
                                    struct ebb_text text, size_t limit, struct ebb_buffer *out,
                                    struct ebb_error *error);

#endif
