/* The node's clocks, for any thread. Everything that is stamped or stored takes its time from here,
 * and so does every timeout of the writer and the overlay. */
#ifndef EBB_NODE_TIMEKEEPER_H
#define EBB_NODE_TIMEKEEPER_H

#include "netmgr/overlay/network_clock.h"

struct ebb_timekeeper;

/* The host's clocks, in microseconds. */
struct ebb_host_clocks {
    int64_t (*monotonic)(void *context);
    int64_t (*system)(void *context);
    void *context;
};

extern const struct ebb_host_clocks ebb_real_clocks;

struct ebb_timekeeper *ebb_timekeeper_new(struct ebb_host_clocks host,
                                          const struct ebb_clock_setup *setup);
void ebb_timekeeper_free(struct ebb_timekeeper **keeper);

/* In milliseconds. */
int64_t ebb_timekeeper_now(struct ebb_timekeeper *keeper);
int64_t ebb_timekeeper_elapsed(const struct ebb_timekeeper *keeper); /* The monotonic clock. */

/* In microseconds. */
int64_t ebb_timekeeper_monotonic(const struct ebb_timekeeper *keeper);
int64_t ebb_timekeeper_read(struct ebb_timekeeper *keeper, struct ebb_clock_status *status);
void ebb_timekeeper_sample(struct ebb_timekeeper *keeper, const struct ebb_clock_sample *sample);

/* For the writer, so that the clock is set between two of its transactions. These are as in
 * network_clock.h, but in milliseconds. */
void ebb_timekeeper_recall(struct ebb_timekeeper *keeper, int64_t latest);
bool ebb_timekeeper_tend(struct ebb_timekeeper *keeper, struct ebb_clock_step *step);
void ebb_timekeeper_corrected(struct ebb_timekeeper *keeper); /* The store is, for that step. */

/* The time to judge the age of stored events by. It makes none of them older than it is, whether
 * or not the store has been corrected. */
int64_t ebb_timekeeper_for_ages(struct ebb_timekeeper *keeper);

#endif
