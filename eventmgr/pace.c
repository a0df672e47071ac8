#include "eventmgr/pace.h"

#include <sys/param.h>

/* With more events a turn, a round of a thousand feeds outlasts the recent rows, and reading the
 * database costs more than the larger batches save. */
enum { LARGE_COMMIT = 256, PRESSURE_MS = 20, EVENTS_PER_TURN = 200, MOST_SAVED_TURNS = 32 };

static void earn(struct ebb_pace *pace, int64_t events)
{
    pace->credit = MIN(pace->credit + events, (int64_t)MOST_SAVED_TURNS * EVENTS_PER_TURN);
}

void ebb_pace_note_commit(struct ebb_pace *pace, int64_t events, int64_t now)
{
    earn(pace, events);
    if (events >= LARGE_COMMIT)
        pace->pressed_until = now + PRESSURE_MS;
}

bool ebb_pace_is_pressed(const struct ebb_pace *pace, int64_t now)
{
    return now < pace->pressed_until;
}

bool ebb_pace_take_turn(struct ebb_pace *pace, int64_t now)
{
    earn(pace, (now - pace->credited_at) * EVENTS_PER_TURN);
    pace->credited_at = now;
    if (pace->credit < EVENTS_PER_TURN)
        return false;
    pace->credit -= EVENTS_PER_TURN;
    return true;
}
