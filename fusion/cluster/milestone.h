/* How far a partition has come. The centre stores one together with the results up to it, so it is
 * the point from which any worker can go on. A zeroed one is empty and ready. */
#ifndef EBB_FUSION_CLUSTER_MILESTONE_H
#define EBB_FUSION_CLUSTER_MILESTONE_H

#include "fusion/cluster/parcel.h"

enum { EBB_MAX_FEEDERS = 256 };

/* What has been taken in from one feeder. */
struct ebb_foothold {
    struct ebb_feeder_id feeder;
    bool is_centre;
    int64_t position;
    int64_t clock;                /* Of its last promise, which is `horizons`, */
    int64_t heard;                /* and the partition's own clock when that came. */
    struct ebb_horizons horizons; /* None while it is not waited for. */
    int64_t forgotten; /* When the operator let it go, or 0. The partition does once it runs. */
};

static inline bool ebb_foothold_is_awaited(const struct ebb_foothold *foothold)
{
    return foothold->horizons.count > 0;
}

struct ebb_milestone {
    int64_t plan;
    int64_t results; /* How many there have been. */
    int64_t clock;
    int64_t horizon; /* Of the results. */
    struct ebb_foothold *footholds;
    size_t count, capacity;
};

struct ebb_foothold *ebb_milestone_find(const struct ebb_milestone *milestone, const char *feeder);

/* The new one is zeroed. NULL at EBB_MAX_FEEDERS. */
struct ebb_foothold *ebb_milestone_add(struct ebb_milestone *milestone);
void ebb_milestone_free(struct ebb_milestone *milestone); /* Leaves it empty and ready. */

void ebb_put_milestone(struct ebb_buffer *out, const struct ebb_milestone *milestone);
void ebb_get_milestone(struct ebb_reader *in, struct ebb_milestone *milestone); /* Replaces it. */

#endif
