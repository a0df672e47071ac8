/* Who belongs, by the cards; and how to reach each, by the pages of links. */
#include "netmgr/overlay/atlas_state.h"

#include <stdlib.h>

static bool names_parent(const struct ebb_tie *tie)
{
    return tie != NULL && tie->standing <= EBB_FORMER_PARENT;
}

static bool is_live(const struct ebb_tie *tie)
{
    return tie->standing <= EBB_FALLBACK || tie->standing == EBB_CHILD;
}

static bool lists_below(const struct ebb_peer *parent, const struct ebb_peer *child)
{
    const struct ebb_tie *tie = ebb_card_find(&parent->card, &child->key);
    return tie != NULL && !names_parent(tie);
}

/* This node needs no word from its own children that it admitted them. */
static bool climbs_to(struct ebb_atlas *atlas, const struct ebb_peer *above, struct ebb_peer *below)
{
    if (below->mark == atlas->last_mark)
        return false;
    below->mark = atlas->last_mark;
    for (size_t i = 0; i < below->card.tie_count; i++) {
        const struct ebb_tie *tie = &below->card.ties[i];
        struct ebb_peer *parent = names_parent(tie) ? ebb_atlas_find_any(atlas, &tie->key) : NULL;
        if (parent != NULL && lists_below(parent, below) &&
            (parent == above || climbs_to(atlas, above, parent)))
            return true;
    }
    return lists_below(atlas->self, below) &&
           (atlas->self == above || climbs_to(atlas, above, atlas->self));
}

bool ebb_atlas_is_above(struct ebb_atlas *atlas, const struct ebb_peer *above,
                        struct ebb_peer *below)
{
    atlas->last_mark++;
    return climbs_to(atlas, above, below);
}

bool ebb_atlas_is_ancestor(const struct ebb_atlas *atlas, const struct ebb_peer *above,
                           const struct ebb_peer *below)
{
    for (size_t steps = 0; steps < atlas->members.count; steps++) {
        const struct ebb_tie *up = ebb_card_parent(&below->card, EBB_PARENT);
        const struct ebb_peer *parent = up != NULL ? ebb_atlas_find(atlas, &up->key) : NULL;
        const struct ebb_tie *down =
            parent != NULL ? ebb_card_find(&parent->card, &below->key) : NULL;
        if (down == NULL || down->standing != EBB_CHILD)
            return false;
        if (parent == above)
            return true;
        below = parent;
    }
    return false;
}

/* Whether `other` agrees to the tie that `member`'s card states. */
static bool is_mutual(const struct ebb_peer *member, const struct ebb_tie *tie,
                      const struct ebb_peer *other)
{
    const struct ebb_tie *back = ebb_card_find(&other->card, &member->key);
    if (back == NULL)
        return false;
    if (tie->standing == EBB_CHILD)
        return back->standing <= EBB_FALLBACK && strcmp(tie->name, other->card.name) == 0;
    return back->standing == EBB_CHILD;
}

static void enrol(struct ebb_atlas *atlas, struct ebb_peer *peer, const char *name)
{
    peer->is_member = true;
    memcpy(peer->name, name, sizeof peer->name);
    ebb_peer_list_add(&atlas->members, peer);
}

/* Lists the members, leaving out the revoked and those that have the mark `barred`. */
static void gather(struct ebb_atlas *atlas, uint64_t barred)
{
    for (size_t i = 0; i < atlas->known.count; i++)
        atlas->known.peers[i]->is_member = false;
    atlas->members.count = 0;
    enrol(atlas, atlas->self, atlas->self->card.name);
    for (size_t i = 0; i < atlas->members.count; i++) {
        const struct ebb_peer *member = atlas->members.peers[i];
        for (size_t j = 0; j < member->card.tie_count; j++) {
            const struct ebb_tie *tie = &member->card.ties[j];
            struct ebb_peer *other = is_live(tie) ? ebb_atlas_know(atlas, &tie->key) : NULL;
            if (other == NULL || other->is_member || other->is_revoked || other->mark == barred ||
                atlas->members.count == EBB_MAX_NODES)
                continue;
            if (member == atlas->self)
                enrol(atlas, other, tie->name);
            else if (is_mutual(member, tie, other))
                enrol(atlas, other, other->card.name);
        }
    }
}

static void find_revoked(struct ebb_atlas *atlas)
{
    for (size_t i = 0; i < atlas->members.count; i++) {
        const struct ebb_peer *member = atlas->members.peers[i];
        for (size_t j = 0; j < member->card.tie_count; j++) {
            const struct ebb_tie *tie = &member->card.ties[j];
            struct ebb_peer *other =
                tie->standing == EBB_REVOKED ? ebb_atlas_find_any(atlas, &tie->key) : NULL;
            if (other == NULL || other == atlas->self || !ebb_atlas_is_above(atlas, member, other))
                continue;
            other->is_revoked = true;
            other->is_revoked_elsewhere |= member != atlas->self;
        }
    }
}

/* Marks the members whose name was another's first. Returns whether there are any. */
static bool index_names(struct ebb_atlas *atlas, uint64_t barred)
{
    bool any = false;
    ebb_map_free(&atlas->by_name);
    for (size_t i = 0; i < atlas->members.count; i++) {
        struct ebb_peer *member = atlas->members.peers[i];
        struct ebb_map_entry *entry = ebb_map_put(&atlas->by_name, ebb_text_of(member->name));
        struct ebb_peer *rival = entry->pointer;
        bool wins = rival == NULL || member->seen < rival->seen;
        if (rival != NULL)
            (wins ? rival : member)->mark = barred;
        entry->pointer = wins ? member : rival;
        any |= rival != NULL;
    }
    return any;
}

/* Those that have gone must not keep newcomers out. They are forgotten then, as at a restart. */
static void forget_strangers(struct ebb_atlas *atlas)
{
    bool is_crowded = atlas->known.count > EBB_MOST_KNOWN - EBB_MAX_NODES / 2;
    uint64_t named = ++atlas->last_mark;
    ebb_map_free(&atlas->by_link_key);
    for (size_t i = 0; i < atlas->members.count; i++) {
        struct ebb_peer *member = atlas->members.peers[i];
        member->mark = named;
        ebb_map_put(&atlas->by_link_key, ebb_key_text(&member->link_key))->pointer = member;
        for (size_t j = 0; j < member->card.tie_count; j++) {
            const struct ebb_tie *tie = &member->card.ties[j];
            struct ebb_peer *other = ebb_atlas_find_any(atlas, &tie->key);
            if (other != NULL && (!is_crowded || is_live(tie)))
                other->mark = named;
        }
    }
    ebb_atlas_keep_marked(atlas, named);
    for (size_t i = 0; i < atlas->known.count; i++) {
        struct ebb_peer *peer = atlas->known.peers[i];
        peer->next_hop = NULL;
        if (peer->is_member)
            continue;
        ebb_atlas_drop_pages(atlas, peer, EBB_PAGE_LINKS);
        if (peer->pages[EBB_PAGE_CARD] != NULL) /* Only members' pages stay saved. */
            peer->has_unsaved = peer->pages[EBB_PAGE_CARD]->unsaved = true;
    }
}

uint64_t ebb_atlas_settle(struct ebb_atlas *atlas)
{
    if (!atlas->cards_changed)
        return atlas->membership;
    for (size_t i = 0; i < atlas->known.count; i++)
        atlas->known.peers[i]->is_revoked = atlas->known.peers[i]->is_revoked_elsewhere = false;
    gather(atlas, ++atlas->last_mark);
    find_revoked(atlas);
    uint64_t barred = ++atlas->last_mark;
    do
        gather(atlas, barred);
    while (index_names(atlas, barred));
    forget_strangers(atlas);
    atlas->cards_changed = false;
    atlas->links_changed = atlas->pages_changed = true;
    return ++atlas->membership;
}

size_t ebb_atlas_count(const struct ebb_atlas *atlas)
{
    return atlas->members.count;
}

struct ebb_peer *ebb_atlas_member(const struct ebb_atlas *atlas, size_t index)
{
    return atlas->members.peers[index];
}

struct ebb_peer *ebb_atlas_find(const struct ebb_atlas *atlas, const struct ebb_key *key)
{
    struct ebb_peer *peer = ebb_atlas_find_any(atlas, key);
    return peer != NULL && peer->is_member ? peer : NULL;
}

struct ebb_peer *ebb_atlas_find_linked(const struct ebb_atlas *atlas,
                                       const struct ebb_key *link_key)
{
    const struct ebb_map_entry *entry = ebb_map_find(&atlas->by_link_key, ebb_key_text(link_key));
    return entry != NULL ? entry->pointer : NULL;
}

struct ebb_peer *ebb_atlas_find_named(const struct ebb_atlas *atlas, struct ebb_text name)
{
    const struct ebb_map_entry *entry = ebb_map_find(&atlas->by_name, name);
    return entry != NULL ? entry->pointer : NULL;
}

bool ebb_peer_claims_link(const struct ebb_peer *peer, const struct ebb_peer *other)
{
    for (size_t i = 0; i < peer->neighbour_count; i++) {
        if (ebb_key_equal(&peer->neighbours[i], &other->key))
            return true;
    }
    return false;
}

/* A link counts if both ends claim it, so a node that has died is cut off by its neighbours. */
uint64_t ebb_atlas_route(struct ebb_atlas *atlas)
{
    if (!atlas->links_changed)
        return atlas->routing;
    struct ebb_peer *self = atlas->self;
    struct ebb_peer_list reached = {0};
    for (size_t i = 0; i < atlas->members.count; i++)
        atlas->members.peers[i]->next_hop = NULL;
    self->next_hop = self;
    ebb_peer_list_add(&reached, self);
    for (size_t i = 0; i < reached.count; i++) {
        const struct ebb_peer *from = reached.peers[i];
        for (size_t j = 0; j < from->neighbour_count; j++) {
            struct ebb_peer *to = ebb_atlas_find(atlas, &from->neighbours[j]);
            if (to == NULL || to->next_hop != NULL ||
                (from != self && !ebb_peer_claims_link(to, from)))
                continue;
            to->next_hop = from == self ? to : from->next_hop;
            ebb_peer_list_add(&reached, to);
        }
    }
    free(reached.peers);
    atlas->links_changed = false;
    return ++atlas->routing;
}
