/* Serves other nodes' calls to this node's HIDs. It belongs to the event loop's thread. */
#ifndef EBB_NODE_TUNNEL_HOST_H
#define EBB_NODE_TUNNEL_HOST_H

#include "node/timekeeper.h"
#include "node/tunnel/tunnel.h"

enum { EBB_MAX_HOSTED_CALLS = 1024, EBB_MAX_HOSTED_BYTES = 128 * 1024 * 1024 };

struct ebb_tunnel_host;

/* It borrows both, and takes the overlay's calls from now on. */
struct ebb_tunnel_host *ebb_tunnel_host_new(struct ebb_tunnel *tunnel, struct ebb_overlay *overlay,
                                            struct ebb_timekeeper *timekeeper, size_t max_body);

/* Calls under way are answered with a failure. */
void ebb_tunnel_host_free(struct ebb_tunnel_host **host);

/* How many calls found no room. */
int64_t ebb_tunnel_host_refusals(const struct ebb_tunnel_host *host);

#endif
