/* What rollout.c and rollout_list.c share. */
#ifndef EBB_NODE_NETWORK_ROLLOUT_H
#define EBB_NODE_NETWORK_ROLLOUT_H

#include "node/network/network_state.h"
#include "node/network/rule_calls.h"
#include "node/repository/documents.h"

/* What a node below is to run. A zeroed one is ready. */
struct ebb_wanted {
    struct ebb_document_list documents;
    struct ebb_buffer assignments; /* As the node's holdings will have them. */
};

enum ebb_status ebb_wanted_read(struct ebb_db *db, const struct ebb_peer *node,
                                struct ebb_wanted *wanted, struct ebb_error *error);
void ebb_wanted_free(struct ebb_wanted *wanted);

/* The role on its card; until that comes, the default for a node with a parent. */
const char *ebb_rollout_role(const struct ebb_peer *node);

/* Why the last attempt to reach the node came to nothing, or the empty string. */
const char *ebb_rollout_trouble(const struct ebb_rollout *rollout, const struct ebb_key *key);

#endif
