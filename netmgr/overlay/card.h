/* What a node says about itself and its place in the tree. */
#ifndef EBB_NETMGR_OVERLAY_CARD_H
#define EBB_NETMGR_OVERLAY_CARD_H

#include "core/limits.h"
#include "netmgr/overlay/invitation.h"

enum { EBB_MAX_NODES = 1024, EBB_MAX_TIES = 4 * EBB_MAX_NODES, EBB_PARENT_RANKS = 2 };

/* What another node is to this one. These values are stored and sent. The first two are ranks. */
enum ebb_standing {
    EBB_PARENT,
    EBB_FALLBACK,
    EBB_FORMER_PARENT,
    EBB_CHILD,
    EBB_FORMER_CHILD,
    EBB_REVOKED, /* A child, or any node below. */
};

struct ebb_tie {
    struct ebb_key key;
    char name[EBB_NODE_NAME_SIZE];
    enum ebb_standing standing;
};

/* A zeroed card is empty and ready. */
struct ebb_card {
    char name[EBB_NODE_NAME_SIZE];
    char role[EBB_NODE_NAME_SIZE];
    char http_address[EBB_ADDRESS_SIZE];
    char address[EBB_ADDRESS_SIZE]; /* Where it can be dialled, or empty. */
    struct ebb_buffer forward;
    struct ebb_tie *ties;
    size_t tie_count, tie_capacity;
};

void ebb_card_add(struct ebb_card *card, const struct ebb_tie *tie);
const struct ebb_tie *ebb_card_find(const struct ebb_card *card, const struct ebb_key *key);
const struct ebb_tie *ebb_card_parent(const struct ebb_card *card, enum ebb_standing rank);
void ebb_card_free(struct ebb_card *card); /* Leaves it empty and ready. */

void ebb_put_card(struct ebb_buffer *out, const struct ebb_card *card);
bool ebb_get_card(struct ebb_reader *in, struct ebb_card *card); /* Free it either way. */

#endif
