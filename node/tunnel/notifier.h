/* Lets delivery call its HID and description subscribers through the tunnel. */
#ifndef EBB_NODE_TUNNEL_NOTIFIER_H
#define EBB_NODE_TUNNEL_NOTIFIER_H

#include "eventmgr/callback.h"
#include "node/tunnel/tunnel.h"

/* It borrows the tunnel. */
struct ebb_hid_caller ebb_tunnel_notifier(struct ebb_tunnel *tunnel);

#endif
