/* Time zones, read once from the system's database, so that no result depends on the host's own
 * zone or on process-wide state. */
#ifndef EBB_FUSION_LANGUAGE_ZONE_H
#define EBB_FUSION_LANGUAGE_ZONE_H

#include "core/arena.h"

struct ebb_zone;

/* `name` is UTC, an offset such as +07:00, or a name such as Europe/Rome. The zone lives in
 * `arena`. */
enum ebb_status ebb_zone_load(struct ebb_text name, struct ebb_arena *arena,
                              const struct ebb_zone **zone, struct ebb_error *error);

/* The milliseconds to add to `time` for the wall clock. A NULL zone is UTC. */
int64_t ebb_zone_offset(const struct ebb_zone *zone, int64_t time);

/* When the wall clock shows a time, in UTC. The two differ in an hour that the clock repeats. */
struct ebb_showings {
    int64_t first, last;
    bool is_skipped; /* Both are then when it would have, had it not been put forward. */
};

struct ebb_showings ebb_zone_showings(const struct ebb_zone *zone, int64_t wall);

/* The period of `length` on the wall clock that holds `time`: [*start, *end) in UTC. */
void ebb_zone_period(const struct ebb_zone *zone, int64_t length, int64_t time, int64_t *start,
                     int64_t *end);

/* The greatest multiple of `step`, which is positive, that is not above `value`. */
static inline int64_t ebb_round_down(int64_t value, int64_t step)
{
    int64_t rest = value % step;
    return value - (rest < 0 ? rest + step : rest);
}

#endif
