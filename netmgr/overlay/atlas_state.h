/* The inside of an atlas, for atlas.c (pages) and membership.c (what follows from them). */
#ifndef EBB_NETMGR_OVERLAY_ATLAS_STATE_H
#define EBB_NETMGR_OVERLAY_ATLAS_STATE_H

#include "core/map.h"
#include "netmgr/overlay/atlas.h"

enum { EBB_MOST_KNOWN = 2 * EBB_MAX_NODES, EBB_KEY_SLOTS = 2 * EBB_MOST_KNOWN };

struct ebb_peer_list {
    struct ebb_peer **peers;
    size_t count, capacity;
};

struct ebb_atlas {
    const struct ebb_key_pair *keys;
    struct ebb_peer *self;
    struct ebb_peer_list known, members;
    uint16_t by_key[EBB_KEY_SLOTS]; /* One more than an index into `known`; 0 is free. */
    struct ebb_map by_link_key, by_name;
    int64_t outdone[EBB_PAGES]; /* The version that the next own one must pass, or 0. */
    int64_t last_seen;
    size_t bytes;

    uint64_t last_mark;
    bool cards_changed, links_changed, pages_changed;
    uint64_t membership, routing, fingerprint;
};

void ebb_peer_list_add(struct ebb_peer_list *list, struct ebb_peer *peer);

/* Adds the node if it is new. NULL if its key is unusable, or too many are known. */
struct ebb_peer *ebb_atlas_know(struct ebb_atlas *atlas, const struct ebb_key *key);

/* Drops every page from `first` on. */
void ebb_atlas_drop_pages(struct ebb_atlas *atlas, struct ebb_peer *peer, unsigned first);

/* Forgets the nodes that do not have `mark`. */
void ebb_atlas_keep_marked(struct ebb_atlas *atlas, uint64_t mark);

#endif
