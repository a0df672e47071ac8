/* The cluster's HTTP routes. */
#ifndef EBB_NODE_CLUSTER_ROUTES_H
#define EBB_NODE_CLUSTER_ROUTES_H

#include "node/http/exchange.h"

ebb_step_fn ebb_route_cluster, ebb_route_forget_feeder;

/* Adds the member `cluster` to an open object: "connected", or what holds the node up. */
void ebb_write_cluster_state(const struct ebb_node *node, struct ebb_buffer *out);

#endif
