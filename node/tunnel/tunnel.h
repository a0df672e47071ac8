/* Calls a HID, wherever it is registered. The SOAP tunnel, sendData and notify all go through here.
 * It belongs to the event loop's thread.
 *
 *     caller --> this node --(overlay)--> the HID's node --(HTTP)--> its registered endpoint
 *
 * The middle leg is left out for a HID of this node, and is never taken twice. */
#ifndef EBB_NODE_TUNNEL_TUNNEL_H
#define EBB_NODE_TUNNEL_TUNNEL_H

#include <event2/event.h>

#include "core/db.h"
#include "netmgr/overlay/overlay.h"
#include "node/tunnel/message.h"

enum {
    EBB_TUNNEL_TIMEOUT_MS = 60000,
    EBB_MAX_TUNNEL_CALLS =
        256, /* Of this node's clients. A subscription has one more of its own. */
};

struct ebb_tunnel;
struct ebb_tunnel_call;

struct ebb_tunnel_setup {
    struct event_base *base;
    struct ebb_db *db;           /* Borrowed; only read. */
    struct ebb_overlay *overlay; /* Borrowed; NULL for a node that is in none. */
    const struct ebb_outbound *outbound;
    const char *own_url; /* Borrowed. Where the node listens, up to the path. */
};

struct ebb_tunnel_totals {
    int64_t under_way;
    int64_t calls;   /* Those that were started. These three count from the node's start. */
    int64_t failed;  /* Started, and got no reply. */
    int64_t refused; /* Not started, for want of room. */
};

struct ebb_tunnel *ebb_tunnel_new(const struct ebb_tunnel_setup *setup);
void ebb_tunnel_free(struct ebb_tunnel **tunnel); /* Calls under way fail. */

/* One of `reply` and `failure` is NULL. The other is valid during the call. */
typedef void ebb_hid_reply_fn(void *context, const struct ebb_hid_reply *reply,
                              const struct ebb_error *failure);

/* EBB_NOT_FOUND for an unknown HID. On success `done` is called once, later, unless the call is
 * cancelled; the request's body is borrowed until then. `call` may be NULL, and `*call` is void
 * once `done` is called. */
enum ebb_status ebb_tunnel_call(struct ebb_tunnel *tunnel, const struct ebb_hid_request *request,
                                ebb_hid_reply_fn *done, void *context,
                                struct ebb_tunnel_call **call, struct ebb_error *error);

/* The same for another node's request: it reaches only this node's HIDs, and does not count
 * against EBB_MAX_TUNNEL_CALLS. */
enum ebb_status ebb_tunnel_call_here(struct ebb_tunnel *tunnel,
                                     const struct ebb_hid_request *request, ebb_hid_reply_fn *done,
                                     void *context, struct ebb_tunnel_call **call,
                                     struct ebb_error *error);

/* Whether `pass` is that of a call under way to one of the node's own HIDs, and whose that is. */
bool ebb_tunnel_vouches(const struct ebb_tunnel *tunnel, const char *pass,
                        const struct ebb_caller **caller);

void ebb_tunnel_cancel(struct ebb_tunnel_call **call);

struct ebb_tunnel_totals ebb_tunnel_totals(const struct ebb_tunnel *tunnel);

#endif
