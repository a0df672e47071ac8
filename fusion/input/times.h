/* Reads the times of one column in order, and carries from each to the next what it shows: the
 * order of day and month, and which of two like hours it is when the clocks go back. */
#ifndef EBB_FUSION_INPUT_TIMES_H
#define EBB_FUSION_INPUT_TIMES_H

#include "fusion/input/spelling.h"
#include "fusion/language/zone.h"

/* A zeroed one lets the values speak. */
struct ebb_time_format {
    enum { EBB_TIME_SPELLED, EBB_TIME_EPOCH, EBB_TIME_SERIAL, EBB_TIME_PATTERN } kind;
    enum ebb_date_order order; /* 0 if it is open. */
    const char *pattern;       /* For strptime. Borrowed. */
};

/* Reads day-first, month-first, year-first, epoch, excel, or a pattern for strptime with %f. */
enum ebb_status ebb_time_format_parse(const char *text, struct ebb_time_format *format,
                                      struct ebb_error *error);

/* What a bare number means. Among dates it is a mistake, and must not pass for a time in 1970. */
enum ebb_epochs { EBB_NO_EPOCHS, EBB_RECENT_EPOCHS, EBB_ALL_EPOCHS };

/* Whether `text` is an epoch number from 1973 to 2100 with all its digits. */
bool ebb_is_recent_epoch(struct ebb_text text, int64_t *time);

struct ebb_times;

/* `zone` is NULL if nobody has named one. Then `doubt`, if set, has words that name it unclearly,
 * and a time that needs it is a failure. Both are borrowed. */
struct ebb_times *ebb_times_new(const struct ebb_time_format *format, enum ebb_epochs epochs,
                                const struct ebb_zone *zone, const char *doubt);
void ebb_times_free(struct ebb_times **times);

/* Looking ahead is optional: show it values while it is in doubt, then settle. The `heading`, such
 * as "Date (dd/mm/yyyy)", decides what the values have left open. */
void ebb_times_survey(struct ebb_times *times, struct ebb_text text);
bool ebb_times_in_doubt(const struct ebb_times *times);
void ebb_times_settle(struct ebb_times *times, struct ebb_text heading);

/* EBB_INVALID for what is no time. EBB_CONFLICT for what an option must settle. */
enum ebb_status ebb_times_read(struct ebb_times *times, struct ebb_text text, int64_t *time,
                               struct ebb_error *error);

/* "day-first" and the like, or NULL if no date has needed an order. */
const char *ebb_times_order(const struct ebb_times *times);

/* How many times so far lay in an hour that came twice. */
size_t ebb_times_repeated(const struct ebb_times *times);

#endif
