/* Who a node is, from its settings and its data folder. */
#ifndef EBB_NODE_NETWORK_IDENTITY_H
#define EBB_NODE_NETWORK_IDENTITY_H

#include "netmgr/overlay/ties.h"
#include "node/settings.h"

struct ebb_identity {
    char name[EBB_NODE_NAME_SIZE];
    bool is_networked; /* It is in a network, has been, or is asked to be. */
    bool has_parent;   /* Or is about to join one. */
    struct ebb_key_pair keys;
    int64_t skew; /* See network_clock.h. */
};

/* Before the writer starts. It gives the settings a name and a role if they have none, and they
 * then borrow from `identity`. A node in a network gets its key from `get_keys`, and retention is
 * told to keep what a parent is owed. */
typedef enum ebb_status ebb_keys_fn(const char *folder, struct ebb_key_pair *keys,
                                    struct ebb_error *error);

enum ebb_status ebb_identity_open(struct ebb_identity *identity, struct ebb_settings *settings,
                                  struct ebb_db *db, ebb_keys_fn *get_keys,
                                  struct ebb_error *error);

#endif
