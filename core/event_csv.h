/* Events as CSV, with a column for each part. The columns are known only once every event has been
 * seen, so note them all first, and then add the header and their rows. */
#ifndef EBB_CORE_EVENT_CSV_H
#define EBB_CORE_EVENT_CSV_H

#include "core/event.h"
#include "core/map.h"

/* A zeroed one is ready. */
struct ebb_event_csv {
    struct ebb_map keys;
    struct ebb_buffer *cells; /* By the index of the key. */
};

/* EBB_TOO_LARGE once there are too many columns. */
enum ebb_status ebb_event_csv_note(struct ebb_event_csv *csv, const struct ebb_event *event,
                                   struct ebb_error *error);
void ebb_event_csv_add_header(struct ebb_event_csv *csv, struct ebb_buffer *out);
void ebb_event_csv_add_row(struct ebb_event_csv *csv, const struct ebb_event *event,
                           struct ebb_buffer *out);
void ebb_event_csv_free(struct ebb_event_csv *csv);

/* Appends one cell, which a spreadsheet will not take for a formula. */
void ebb_csv_add_cell(struct ebb_buffer *out, struct ebb_text text);

#endif
