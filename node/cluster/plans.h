/* Plans on their way through the state stream, from the centre to all others. */
#ifndef EBB_NODE_CLUSTER_PLANS_H
#define EBB_NODE_CLUSTER_PLANS_H

#include "node/cluster/bus.h"

/* The newest takes the place of all others. One that is still needed is then asked for again. */
enum ebb_status ebb_plan_publish(struct ebb_bus *bus, int64_t version, struct ebb_text plan,
                                 bool is_newest, struct ebb_error *error);

/* Appends it. If the stream lacks it, this asks the centre for it and gives EBB_NOT_FOUND. */
enum ebb_status ebb_plan_fetch(struct ebb_bus *bus, int64_t version, struct ebb_buffer *plan,
                               struct ebb_error *error);

#endif
