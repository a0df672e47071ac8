/* Times and durations as text. A time is milliseconds since 1970 in UTC. */
#ifndef EBB_CORE_TIMESTAMP_H
#define EBB_CORE_TIMESTAMP_H

#include "core/buffer.h"

#define EBB_NO_TIME INT64_MIN
#define EBB_FOREVER INT64_MAX
#define EBB_MIN_TIME INT64_C(-62167219200000) /* The year 0000. */
#define EBB_MAX_TIME INT64_C(253402300799999) /* The end of the year 9999. */

enum { EBB_TIME_SIZE = sizeof "2026-03-01T10:00:00.000Z" };

enum ebb_zoneless {
    EBB_ZONE_REQUIRED,
    EBB_ZONELESS_IS_UTC, /* A bare date is then its midnight. */
};

/* Reads RFC 3339 or an epoch number, whose magnitude gives its unit. */
enum ebb_status ebb_time_parse(struct ebb_text text, enum ebb_zoneless zoneless, int64_t *time,
                               struct ebb_error *error);

/* The start of a day of the years 0000 to 9999. False if there is no such date. */
bool ebb_date_midnight(int year, int month, int day, int64_t *midnight);

/* Takes +01:00, -0800, +01 or +1 off the start of `*rest`, as milliseconds east of UTC. */
bool ebb_offset_take(struct ebb_text *rest, int64_t *offset);

/* Writes RFC 3339 into `out` and returns it. A time outside the years 0000-9999 is clamped. */
struct ebb_text ebb_time_format(int64_t time, char out[EBB_TIME_SIZE]);

/* Reads 250ms, 30s, 10m, 2h, 1d, 1h30m, 1.5s, 0 or forever (EBB_FOREVER), as milliseconds. */
enum ebb_status ebb_duration_parse(struct ebb_text text, int64_t *duration,
                                   struct ebb_error *error);
void ebb_duration_format(struct ebb_buffer *out, int64_t duration);

#endif
