/* Makes an event of a row, once the columns have their roles. */
#ifndef EBB_FUSION_INPUT_ROW_EVENTS_H
#define EBB_FUSION_INPUT_ROW_EVENTS_H

#include "fusion/input/columns.h"
#include "fusion/input/heading_zone.h"

struct ebb_row_events;

/* All three are borrowed. */
struct ebb_row_events *ebb_row_events_new(const struct ebb_columns *columns,
                                          const struct ebb_import *import,
                                          const struct ebb_heading_zone *zone);
void ebb_row_events_free(struct ebb_row_events **events);

/* Before any is made, show it rows for as long as dates or numbers are in doubt. Then settle. */
void ebb_row_events_survey(struct ebb_row_events *events, const struct ebb_cells *row);
bool ebb_row_events_doubt_dates(const struct ebb_row_events *events);
bool ebb_row_events_doubt_numbers(const struct ebb_row_events *events);
void ebb_row_events_settle(struct ebb_row_events *events, struct ebb_text time_heading);

/* Two steps, because a line without a time may be no row at all. `event` is valid as long as `row`
 * is, and until the next call. EBB_CONFLICT is a doubt that an option must settle. */
enum ebb_status ebb_row_events_time(struct ebb_row_events *events, const struct ebb_cells *row,
                                    struct ebb_event *event, struct ebb_error *error);
enum ebb_status ebb_row_events_fill(struct ebb_row_events *events, const struct ebb_cells *row,
                                    struct ebb_event *event, struct ebb_error *error);

const char *ebb_row_events_date_order(const struct ebb_row_events *events); /* May be NULL. */

/* Notes what was rewritten, and what was odd, in the rows so far. */
void ebb_row_events_report(const struct ebb_row_events *events);

#endif
