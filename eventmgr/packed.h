/* Neighbouring rows of the log, packed in memory. The writer fills them and stores them together.
 * After the commit it hands them to the loop, which delivers them without reading the database.
 * They belong to one thread at a time. */
#ifndef EBB_EVENTMGR_PACKED_H
#define EBB_EVENTMGR_PACKED_H

#include "eventmgr/history.h"

struct ebb_packed;

/* What makes a publisher's retry the same event. */
struct ebb_fingerprint {
    struct ebb_text publisher_id; /* Empty: the event cannot be recognised again. */
    int64_t digest;
};

/* The columns of the log that no subscriber sees. */
struct ebb_row_extras {
    struct ebb_fingerprint fingerprint;
    int64_t iris;
};

/* Its first row will follow the position `after`. The last release frees it. */
struct ebb_packed *ebb_packed_new(int64_t after);
struct ebb_packed *ebb_packed_hold(struct ebb_packed *packed);
void ebb_packed_release(struct ebb_packed **packed);

/* Copies the record to the next position. The rows must stay below 4 GiB. */
void ebb_packed_add(struct ebb_packed *packed, const struct ebb_record *record,
                    const struct ebb_row_extras *extras);
void ebb_packed_trim(struct ebb_packed *packed); /* Gives back the room for more. */

struct ebb_span ebb_packed_span(const struct ebb_packed *packed);
size_t ebb_packed_bytes(const struct ebb_packed *packed);

/* Gives what the database would, for a position in the span. The text lasts until the next add,
 * trim or release. */
void ebb_packed_get(const struct ebb_packed *packed, int64_t position, struct ebb_record *record,
                    struct ebb_row_extras *extras);

/* These ask the processor to start loading where that row starts, and then the row. */
void ebb_packed_prefetch_start(const struct ebb_packed *packed, int64_t position);
void ebb_packed_prefetch(const struct ebb_packed *packed, int64_t position);

#endif
