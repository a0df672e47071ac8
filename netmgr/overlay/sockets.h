/* The overlay's wires over ZeroMQ, on a libevent loop. Every connection uses CURVE, and a caller
 * gets one only if the listener admits its key. */
#ifndef EBB_NETMGR_OVERLAY_SOCKETS_H
#define EBB_NETMGR_OVERLAY_SOCKETS_H

#include <event2/event.h>

#include "netmgr/overlay/wires.h"

struct ebb_sockets;

/* Borrows the keys. It loads libzmq, which a node in no network is thus spared. */
enum ebb_status ebb_sockets_new(struct event_base *base, const struct ebb_key_pair *keys,
                                struct ebb_wire_listener listener, struct ebb_sockets **sockets,
                                struct ebb_error *error);
void ebb_sockets_free(struct ebb_sockets **sockets); /* Hang up what was dialled first. */

/* Port 0 takes any that is free. `*port` is the one that it got. */
enum ebb_status ebb_sockets_listen(struct ebb_sockets *sockets, const char *address, int64_t *port,
                                   struct ebb_error *error);

struct ebb_wires ebb_sockets_wires(struct ebb_sockets *sockets);

int64_t ebb_sockets_turned_away(const struct ebb_sockets *sockets); /* Callers, since the start. */

#endif
