#include "eventmgr/pace.h"

#include <sys/param.h>

enum { LARGE_COMMIT = 256, EVENTS_PER_TURN = 128, MOST_SAVED_TURNS = 64 };

/* Pressure lasts for a few of the gaps between large commits, which a slow machine makes longer. */
enum { GAPS_OF_PRESSURE = 3, LEAST_PRESSURE_MS = 20, LONGEST_GAP_MS = 200 };

static void earn(struct ebb_pace *pace, int64_t events)
{
    pace->credit = MIN(pace->credit + events, (int64_t)MOST_SAVED_TURNS * EVENTS_PER_TURN);
}

void ebb_pace_note_commit(struct ebb_pace *pace, int64_t events, int64_t now)
{
    earn(pace, events);
    if (events < LARGE_COMMIT)
        return;
    int64_t gap = now - pace->pressed_at <= LONGEST_GAP_MS ? now - pace->pressed_at : 0;
    pace->pressed_until =
        MAX(pace->pressed_until, now + MAX(GAPS_OF_PRESSURE * gap, LEAST_PRESSURE_MS));
    pace->pressed_at = now;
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
