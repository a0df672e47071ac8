/* What the overlay needs of a transport: connections whose other end has proved its link key, and
 * which carry messages in order or lose them. sockets.h is the real one. */
#ifndef EBB_NETMGR_OVERLAY_WIRES_H
#define EBB_NETMGR_OVERLAY_WIRES_H

#include "netmgr/overlay/keys.h"

/* A channel is a number above 0 that stands for one connection, dialled or accepted. */
struct ebb_wires {
    /* It connects, and connects again, in the background. Gives 0 if it cannot try. */
    uint64_t (*dial)(void *context, const char *address, const struct ebb_key *link_key,
                     const struct ebb_key_pair *as);
    void (*hang_up)(void *context, uint64_t channel); /* Of one that was dialled. */

    /* False if the channel is not connected, or has too much waiting. It never blocks. */
    bool (*send)(void *context, uint64_t channel, struct ebb_text message);
    void *context;
};

/* What a transport calls. */
struct ebb_wire_listener {
    bool (*admits)(void *context, const struct ebb_key *link_key);

    /* `caller` is the link key of who dialled, or NULL on a channel that this node dialled. */
    void (*receive)(void *context, uint64_t channel, const struct ebb_key *caller,
                    struct ebb_text message);
    bool (*may_dial)(const char *address);
    void *context;
};

#endif
