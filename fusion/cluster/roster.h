/* Which worker holds which partition. The roster is one value that all workers change in turn, each
 * about once a second, and only if nobody else has meanwhile.
 *
 * It compares no clocks: a worker is struck off by another that has seen it miss several turns. Nor
 * does safety rest on it, since the centre takes results only from a partition's latest holder. */
#ifndef EBB_FUSION_CLUSTER_ROSTER_H
#define EBB_FUSION_CLUSTER_ROSTER_H

#include "core/wire.h"
#include "fusion/spread.h"

enum { EBB_MAX_WORKERS = 128, EBB_TURNS_TO_MISS = 6 };

struct ebb_roster_entry {
    uint64_t worker; /* Random, and new for each start. */
    uint64_t turns;
    uint64_t partitions; /* A bit for each. */
};

struct ebb_roster {
    size_t count;
    struct ebb_roster_entry entries[EBB_MAX_WORKERS]; /* In the order in which they came. */
};

/* What one worker has seen of the others. Only `self` needs setting. */
struct ebb_roster_view {
    uint64_t self;
    struct ebb_roster seen;
    unsigned missed[EBB_MAX_WORKERS];
};

/* A damaged or empty value gives an empty roster. */
void ebb_get_roster(struct ebb_text bytes, struct ebb_roster *roster);
void ebb_put_roster(struct ebb_buffer *out, const struct ebb_roster *roster);

/* Call it once a turn, with the roster as it was read. */
void ebb_roster_watch(struct ebb_roster_view *view, const struct ebb_roster *roster);

/* Strikes off the missing, and gives up or takes partitions until this worker has its even share.
 * Returns those that it then holds. */
uint64_t ebb_roster_take_turn(struct ebb_roster *roster, const struct ebb_roster_view *view,
                              unsigned partition_count);

void ebb_roster_leave(struct ebb_roster *roster, uint64_t worker);

#endif
