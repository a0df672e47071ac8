/* The documents that a node's files, or a node above it, offer as a whole.
 *
 *   (1) Only what has changed since that holder's last offer is taken. So the latest change to a
 *       document wins, whoever made it, and offering the same again undoes nobody's work.
 *   (2) A document that its holder no longer offers passes to another that does, or is removed. */
#ifndef EBB_NODE_REPOSITORY_OFFERS_H
#define EBB_NODE_REPOSITORY_OFFERS_H

#include "node/repository/change.h"

struct ebb_offered {
    const char *name;
    const char *giver; /* The file's path, or the node's name. */
    struct ebb_text text;

    /* What the node above knows it as. A new touch makes even the same text a change. */
    const char *to;
    int64_t version, touch;
};

struct ebb_offer {
    const char *holder;
    struct ebb_offered *documents; /* No name is in it twice. */
    size_t count;
    const char *ancestors; /* The holders that are still above this node, or NULL if unknown. */
};

ebb_edits_fn ebb_offer_take; /* Its context is an offer. */

#endif
