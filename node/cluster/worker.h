/* A worker: it takes its share of the partitions from the roster, and gives each a turn. */
#ifndef EBB_NODE_CLUSTER_WORKER_H
#define EBB_NODE_CLUSTER_WORKER_H

#include "node/cluster/shift.h"

/* The result is not started yet. Free it with free() once it is joined. */
struct ebb_shift *ebb_cluster_worker_new(const struct ebb_shift_setup *setup);

#endif
