/* A host's way to a node. */
#ifndef EBB_LIB_CONNECTION_H
#define EBB_LIB_CONNECTION_H

#include "lib/boundary.h"
#include "node/client/client.h"
#include "node/client/document.h"

struct ebb_connection {
    char *url;
    char *token;   /* May be NULL. */
    char *ca_file; /* Likewise. */
    int64_t timeout;
    struct ebb_client *client;
};

/* Another connection to the same node, with the same settings. */
ebb_connection *ebb_connection_twin(const ebb_connection *connection);

/* POSTs JSON Lines, or nothing, and gives the reply as a tree for yajl_tree_free. `reply` may be
 * NULL. */
enum ebb_status ebb_connection_post(ebb_connection *connection, const char *path,
                                    struct ebb_text lines, yajl_val *reply,
                                    struct ebb_error *error);

#endif
