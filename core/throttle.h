/* Keeps repeats from flooding a log. It does no I/O and reads no clock.
 *
 *   (1) One text passes EBB_SAME_TEXT_BURST times, and one kind of text EBB_SAME_KIND_BURST times.
 *       Each then earns one more turn a minute. A text that is held back costs its kind nothing.
 *   (2) Nothing vanishes uncounted: the last entry held back comes out later, with their number. */
#ifndef EBB_CORE_THROTTLE_H
#define EBB_CORE_THROTTLE_H

#include <stdint.h>

enum { EBB_SAME_TEXT_BURST = 5, EBB_SAME_KIND_BURST = 30, EBB_THROTTLE_TURN_MS = 60000 };

struct ebb_throttle;

struct ebb_log_entry {
    const void *kind;
    const char *text;
    int level;
    int64_t time;
    int64_t others; /* How many more it stands for. */
};

typedef void ebb_log_entry_fn(void *context, const struct ebb_log_entry *entry);

struct ebb_throttle *ebb_throttle_new(ebb_log_entry_fn *write, void *context);
void ebb_throttle_free(struct ebb_throttle **throttle); /* Writes all that it holds. */

void ebb_throttle_offer(struct ebb_throttle *throttle, const struct ebb_log_entry *entry,
                        int64_t now);

/* Writes the held entries whose turn has come, oldest first. */
void ebb_throttle_tick(struct ebb_throttle *throttle, int64_t now);

#endif
