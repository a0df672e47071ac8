/* The network clock: the root's system clock, as a node can best tell it. It reads no clock itself.
 * Times are microseconds, and `now` is always the host's monotonic clock.
 *
 *   (1) Once it is set, it never runs backwards. It loses time by running at half speed.
 *   (2) Until it is set it runs from the system clock's reading at the start. Setting it is one
 *       step, either way, which the host is told of so that it can correct what it has stamped.
 *   (3) A step of the system clock is ignored by a node with a parent. The root follows one only
 *       after it has lasted. */
#ifndef EBB_NETMGR_OVERLAY_NETWORK_CLOCK_H
#define EBB_NETMGR_OVERLAY_NETWORK_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

struct ebb_network_clock;

struct ebb_clock_setup {
    bool has_parent;
    int64_t patience; /* See (3). */
    int64_t skew;     /* How far the system clock was ahead when that was last known. */
};

struct ebb_network_clock *ebb_network_clock_new(const struct ebb_clock_setup *setup, int64_t now,
                                                int64_t system_time);
void ebb_network_clock_free(struct ebb_network_clock **clock);

/* At the start: the latest time that the node has used. The clock goes on from there if it is
 * only a little behind, or if the system clock is plainly wrong. */
void ebb_network_clock_recall(struct ebb_network_clock *clock, int64_t now, int64_t latest);

int64_t ebb_network_clock_read(struct ebb_network_clock *clock, int64_t now);

/* One exchange with the parent. */
struct ebb_clock_sample {
    int64_t asked, answered;   /* By this host's monotonic clock. */
    int64_t received, replied; /* By the parent's network clock, */
    int64_t bound;             /* which is right within this. */
};

void ebb_network_clock_sample(struct ebb_network_clock *clock,
                              const struct ebb_clock_sample *sample);

struct ebb_clock_step {
    int64_t since; /* What the clock read at the start. */
    int64_t size;  /* 0 if it was nearly right. */
};

/* Call about once a second, and soon after a sample. True if that has set the clock. */
bool ebb_network_clock_tend(struct ebb_network_clock *clock, int64_t now, int64_t system_time,
                            struct ebb_clock_step *step);

enum ebb_clock_state {
    EBB_CLOCK_UNSET,       /* The system clock is plainly wrong, and no other has been heard. */
    EBB_CLOCK_PROVISIONAL, /* The parent has not been heard. */
    EBB_CLOCK_SET,
};

struct ebb_clock_status {
    enum ebb_clock_state state;
    int64_t skew;  /* How far the system clock is ahead of this one. */
    int64_t bound; /* Once set, it is within this of the root's. */
    double drift;  /* How much faster than the monotonic clock it runs. */
};

struct ebb_clock_status ebb_network_clock_status(struct ebb_network_clock *clock, int64_t now,
                                                 int64_t system_time);

#endif
