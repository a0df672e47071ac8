/* When feeds may send batches that are not full. Each costs the loop about as much as taking a
 * hundred events, so a thousand feeds that each sent whatever they had would starve publishers.
 * While large commits show that those are pressing, feeds take turns that the commits earn, and so
 * send more at a time. It does no I/O and reads no clock. A zeroed pace is ready. */
#ifndef EBB_EVENTMGR_PACE_H
#define EBB_EVENTMGR_PACE_H

#include <stdbool.h>
#include <stdint.h>

struct ebb_pace {
    int64_t pressed_until;
    int64_t credited_at;
    int64_t credit; /* In events. */
};

void ebb_pace_note_commit(struct ebb_pace *pace, int64_t events, int64_t now);
bool ebb_pace_is_pressed(const struct ebb_pace *pace, int64_t now);

/* Takes a turn if one is earned. Each millisecond earns one too. */
bool ebb_pace_take_turn(struct ebb_pace *pace, int64_t now);

#endif
