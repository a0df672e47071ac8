/* The node's one port: accepts connections and hands each request to its route. */
#ifndef EBB_NODE_HTTP_SERVER_H
#define EBB_NODE_HTTP_SERVER_H

#include "node/http/tls.h"
#include "node/node.h"

struct ebb_server;
struct evhttp_request;

/* What can be checked without binding: the address, that there is a policy if it is beyond
 * loopback, and the certificate. */
enum ebb_status ebb_server_check(const struct ebb_settings *settings, struct ebb_error *error);

/* Binds, and sets the node's address and URLs. Requests are served once the loop runs. */
enum ebb_status ebb_server_start(struct ebb_node *node, struct ebb_server **server,
                                 struct ebb_error *error);

bool ebb_server_is_exposed(const struct ebb_server *server); /* It listens beyond loopback. */

/* Swaps `*tls` with what the connections to come would have used. It does nothing unless there are
 * both: the scheme changes only at a start. */
void ebb_server_renew_tls(struct ebb_server *server, struct ebb_tls **tls);

/* Sends the request's reply, or the head of one that follows in pieces. */
void ebb_server_reply(struct evhttp_request *request, int code, bool in_pieces);

/* No request may still be with another thread. */
void ebb_server_stop(struct ebb_server **server);

#endif
