/* Writes a node's log to the feed, and holds it back from retention until checkpoints cover it. */
#ifndef EBB_NODE_CLUSTER_FEEDER_H
#define EBB_NODE_CLUSTER_FEEDER_H

#include "node/cluster/shift.h"
#include "node/cluster/tables.h"

/* The result is not started yet. Free it with free() once it is joined. */
struct ebb_shift *ebb_feeder_new(const struct ebb_shift_setup *setup,
                                 const struct ebb_enrolment *self);

/* From any thread. */
void ebb_feeder_take_outlook(struct ebb_shift *feeder, const struct ebb_outlook *outlook);

#endif
