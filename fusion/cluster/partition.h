/* The spread rules for the keys of one partition. It does no I/O.
 *
 *   (1) It takes each feeder's events once and in order, whatever parcels it is shown.
 *   (2) It begins at a target, the milestone that the centre has stored, and emits only what lies
 *       beyond. It gets there from a checkpoint by a silent replay, or else by a warm-up.
 *   (3) The same parcels in the same order give the same results under the same numbers.
 *
 *     no checkpoint --> LOADING --> WARMING --> RUNNING --(the centre's plan changes)--> LOADING
 *     a checkpoint ---> REPLAYING ------------> RUNNING */
#ifndef EBB_FUSION_CLUSTER_PARTITION_H
#define EBB_FUSION_CLUSTER_PARTITION_H

#include "fusion/cluster/milestone.h"
#include "fusion/cluster/word.h"
#include "fusion/spread.h"

struct ebb_partition;

struct ebb_partition_setup {
    struct ebb_share share;
    const struct ebb_milestone *target;
    bool is_new;                /* The target is where the cluster began. */
    struct ebb_text checkpoint; /* May be empty, damaged or unfit for the target. */

    /* Results count from 1. The event is valid during the call. */
    void (*emit)(void *context, int64_t number, const struct ebb_event *event);
    void *context;
};

struct ebb_partition *ebb_partition_new(const struct ebb_partition_setup *setup); /* Copies. */
void ebb_partition_free(struct ebb_partition **partition);

enum ebb_partition_phase ebb_partition_phase(const struct ebb_partition *partition);

/* While LOADING. Store the milestone first, and save a checkpoint before storing a later one. */
int64_t ebb_partition_wanted_plan(const struct ebb_partition *partition);
enum ebb_status ebb_partition_load(struct ebb_partition *partition, struct ebb_text plan,
                                   struct ebb_error *error);

/* Returns false for a parcel whose time has not come. Show it again, and all that followed it,
 * when the phase is next RUNNING. `*events` counts those that were taken. */
bool ebb_partition_take(struct ebb_partition *partition, const struct ebb_parcel *parcel,
                        int64_t *events);

/* Ends a warm-up or a replay without the feeders that it still lacks, and flags the results that
 * reach back to before now. If the centre is one of them, it does nothing and returns false. */
bool ebb_partition_give_up(struct ebb_partition *partition);

/* Appends a line for each feeder. Only if it `may_ask` do they want anything. */
void ebb_partition_speak(const struct ebb_partition *partition, bool may_ask,
                         struct ebb_buffer *word);
bool ebb_partition_lacks(const struct ebb_partition *partition); /* Whether they would. */

const struct ebb_milestone *ebb_partition_milestone(struct ebb_partition *partition);
const struct ebb_engine *ebb_partition_engine(const struct ebb_partition *partition);

/* While RUNNING. Call the second once the checkpoint is stored, before taking anything more. */
void ebb_partition_save(const struct ebb_partition *partition, struct ebb_buffer *checkpoint);
void ebb_partition_saved(struct ebb_partition *partition);

#endif
