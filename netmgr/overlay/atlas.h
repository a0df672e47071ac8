/* What a node knows of the network: every node's signed pages, and who belongs by them.
 *
 *   (1) Only its author can write a page, and a higher version replaces it whole. So copies
 *       converge in any order, and nothing that was removed comes back.
 *   (2) The members are this node, its own ties, and whoever is joined to a member by a tie that
 *       both of their cards state; but not a node that one of its ancestors has revoked.
 *   (3) A name belongs to the member that was first seen with it.
 *   (4) Pages are kept only for members, and cards also for the nodes that members name: those
 *       that have left or were revoked, while there is room.
 *
 * It does no I/O. Pointers into it are valid until it next changes. */
#ifndef EBB_NETMGR_OVERLAY_ATLAS_H
#define EBB_NETMGR_OVERLAY_ATLAS_H

#include "netmgr/overlay/card.h"

/* These values are stored and sent. */
enum { EBB_PAGE_CARD, EBB_PAGE_LINKS, EBB_PAGE_DIRECTORY, EBB_PAGES = EBB_PAGE_DIRECTORY + 64 };

enum { EBB_MAX_ATLAS_MIB = 256 }; /* Past it, no page of the directory is taken. */

struct ebb_page {
    int64_t version;
    struct ebb_buffer sealed; /* As it is sent: author, number, version, body and signature. */
    struct ebb_text body;
    bool unsaved;
};

struct ebb_peer {
    struct ebb_key key, link_key;
    char name[EBB_NODE_NAME_SIZE];
    int64_t seen; /* The order in which cards first came. */
    struct ebb_card card;
    uint64_t fingerprint; /* Of its pages. */
    bool has_unsaved;     /* Among them. */
    bool is_member;
    bool is_revoked_elsewhere; /* By an ancestor other than this node. */
    bool is_revoked;

    /* What its page of links says. */
    int64_t run;
    struct ebb_key *neighbours;
    size_t neighbour_count;
    int64_t rules_stamp;

    struct ebb_peer *next_hop; /* NULL if it cannot be reached. */
    uint64_t mark;

    struct ebb_page *pages[EBB_PAGES];

    /* For the atlas's users. */
    int64_t admitted_over; /* The version that its card had when this node last admitted it. */
    int64_t next_dial;
    bool was_reachable; /* When the directory was last told. */
    bool has_shared_key;
    struct ebb_key shared_key;
};

struct ebb_atlas;

struct ebb_atlas *ebb_atlas_new(const struct ebb_key_pair *keys); /* Borrows them. */
void ebb_atlas_free(struct ebb_atlas **atlas);

/* Signs one of this node's own pages, with a version of at least `version`. */
const struct ebb_page *ebb_atlas_publish(struct ebb_atlas *atlas, unsigned number,
                                         struct ebb_text body, int64_t version);

/* Whether the network holds a later version of an own page, from before a restart. The page must
 * then be published again. */
bool ebb_atlas_is_outdone(const struct ebb_atlas *atlas, unsigned number);

enum ebb_page_fate {
    EBB_PAGE_TAKEN,
    EBB_PAGE_IGNORED,
    EBB_PAGE_STRANGE, /* Its author was unknown when the members were last worked out. */
    EBB_PAGE_FORGED,
    EBB_PAGE_NO_ROOM,
};

/* Takes a page from a neighbour. */
enum ebb_page_fate ebb_atlas_take(struct ebb_atlas *atlas, struct ebb_text sealed);

/* Takes a page that this node saved. Give all of them before anything else is asked. */
void ebb_atlas_restore(struct ebb_atlas *atlas, struct ebb_text sealed, int64_t seen);

/* Works out the members again if cards have changed; call it before anything below. Returns a
 * number that changes when they do. */
uint64_t ebb_atlas_settle(struct ebb_atlas *atlas);

/* This node is the first. Each other member comes after the one that it is tied to. */
size_t ebb_atlas_count(const struct ebb_atlas *atlas);
struct ebb_peer *ebb_atlas_member(const struct ebb_atlas *atlas, size_t index);

/* Each gives a member, or NULL. */
struct ebb_peer *ebb_atlas_find(const struct ebb_atlas *atlas, const struct ebb_key *key);
struct ebb_peer *ebb_atlas_find_linked(const struct ebb_atlas *atlas,
                                       const struct ebb_key *link_key);
struct ebb_peer *ebb_atlas_find_named(const struct ebb_atlas *atlas, struct ebb_text name);

/* Also finds a node that a member names but that is no member. */
struct ebb_peer *ebb_atlas_find_any(const struct ebb_atlas *atlas, const struct ebb_key *key);

/* Whether events of `below` could have climbed to `above`, now or once. */
bool ebb_atlas_is_above(struct ebb_atlas *atlas, const struct ebb_peer *above,
                        struct ebb_peer *below);

/* Whether its page of links names the other. That of a node that is cut off may be old. */
bool ebb_peer_claims_link(const struct ebb_peer *peer, const struct ebb_peer *other);

/* Whether `above` is the present parent of `below`, or that one's, and so on, by ties that both
 * ends state. A fallback and a former parent are not. */
bool ebb_atlas_is_ancestor(const struct ebb_atlas *atlas, const struct ebb_peer *above,
                           const struct ebb_peer *below);

/* Sets each member's next hop, given this node's own page of links. Returns a number that changes
 * when it has done so anew. */
uint64_t ebb_atlas_route(struct ebb_atlas *atlas);

/* Equal on two nodes that hold the same pages. */
uint64_t ebb_atlas_fingerprint(struct ebb_atlas *atlas);

#endif
