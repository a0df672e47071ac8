/* The node's one port: accepts connections and hands each request to its route. */
#ifndef EBB_NODE_HTTP_SERVER_H
#define EBB_NODE_HTTP_SERVER_H

#include "node/node.h"

struct ebb_server;

/* Accepts HOST:PORT on loopback only: there is no access control. */
enum ebb_status ebb_server_check_address(const char *listen, struct ebb_error *error);

/* Binds, and sets node->address. Requests are served once the loop runs. */
enum ebb_status ebb_server_start(struct ebb_node *node, struct ebb_server **server,
                                 struct ebb_error *error);

/* No request may still be with another thread. */
void ebb_server_stop(struct ebb_server **server);

#endif
