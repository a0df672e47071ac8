/* Puts a node's network on real sockets and on the event loop. */
#ifndef EBB_NODE_NETWORK_ATTACHMENT_H
#define EBB_NODE_NETWORK_ATTACHMENT_H

#include <event2/event.h>

#include "node/network/network.h"

struct ebb_attachment;

/* Listens, if the settings say so, and starts the network. It supplies the setup's wires and its
 * address. Free the attachment whatever the result. */
enum ebb_status ebb_attachment_start(struct event_base *base, const struct ebb_network_setup *setup,
                                     struct ebb_attachment **attachment, struct ebb_error *error);

/* As for the network, which it owns. */
void ebb_attachment_free(struct ebb_attachment **attachment);

struct ebb_network *ebb_attachment_network(const struct ebb_attachment *attachment); /* Or NULL. */
const char *ebb_attachment_address(const struct ebb_attachment *attachment);         /* Or empty. */
int64_t ebb_attachment_turned_away(const struct ebb_attachment *attachment);

#endif
