/* Dialling, accepting and ending links, and frames that go in pieces. */
#include "netmgr/overlay/overlay_state.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"

#define DIRECT_IDLE EBB_MS(10 * 60 * 1000)
#define DIAL_PAUSE EBB_MS(5000)   /* After a direct link has failed. */
#define ORPHAN_PAUSE EBB_MS(1000) /* Before a node without its parents looks for others. */

enum {
    MOST_DIRECT_LINKS = 64,
    MOST_ORPHAN_LINKS = 8,
    MOST_LINKS_FROM_ONE = 4,
    MOST_PIECE_BYTES = 128 * 1024 * 1024, /* Of all frames that are still arriving. */
};

static void drop_pieces(struct ebb_overlay *overlay, struct ebb_link *link)
{
    overlay->piece_bytes -= link->pieces.length;
    ebb_buffer_free(&link->pieces);
}

static void go_down(struct ebb_overlay *overlay, struct ebb_link *link)
{
    overlay->links_changed |= link->up;
    link->up = false;
}

static void hang_up(struct ebb_overlay *overlay, struct ebb_link *link)
{
    const struct ebb_wires *wires = &overlay->setup.wires;
    go_down(overlay, link);
    drop_pieces(overlay, link);
    ebb_buffer_free(&link->pages);
    if (link->origin != EBB_LINK_ACCEPTED && link->channel != 0)
        wires->hang_up(wires->context, link->channel);
    link->channel = 0;
}

static void end_link(struct ebb_overlay *overlay, struct ebb_link *link)
{
    hang_up(overlay, link);
    link->ended = true;
}

static void dial(struct ebb_overlay *overlay, struct ebb_link *link)
{
    const struct ebb_wires *wires = &overlay->setup.wires;
    link->channel =
        wires->dial(wires->context, link->address, &link->link_key, overlay->setup.keys);
    link->heard = link->next_ping = overlay->now;
}

static struct ebb_link *add_link(struct ebb_overlay *overlay, enum ebb_link_origin origin,
                                 const struct ebb_peer *peer, const char *address)
{
    struct ebb_link *link = ebb_alloc(sizeof *link);
    *link = (struct ebb_link){
        .origin = origin, .key = peer->key, .link_key = peer->link_key, .used = overlay->now};
    link->status.dialled = origin != EBB_LINK_ACCEPTED;
    memcpy(link->name, peer->name, sizeof link->name);
    snprintf(link->address, sizeof link->address, "%s", address);
    LIST_INSERT_HEAD(&overlay->links, link, entry);
    if (origin != EBB_LINK_ACCEPTED)
        dial(overlay, link);
    return link;
}

void ebb_links_keep_parent(struct ebb_overlay *overlay, enum ebb_standing rank,
                           const struct ebb_peer *parent, const char *address)
{
    struct ebb_link *link;
    bool kept = false;
    LIST_FOREACH(link, &overlay->links, entry)
    {
        if (link->ended || link->origin != (enum ebb_link_origin)rank)
            continue;
        kept = parent != NULL && ebb_key_equal(&link->key, &parent->key) &&
               strcmp(link->address, address) == 0;
        if (!kept)
            end_link(overlay, link);
    }
    if (!kept && parent != NULL)
        add_link(overlay, (enum ebb_link_origin)rank, parent, address);
}

static void dial_direct(struct ebb_overlay *overlay, const struct ebb_peer *peer, size_t most)
{
    struct ebb_link *link;
    size_t direct = 0;
    if (peer->card.address[0] == '\0')
        return;
    LIST_FOREACH(link, &overlay->links, entry)
    {
        if (!link->ended && ebb_key_equal(&link->key, &peer->key)) {
            link->used = overlay->now;
            return;
        }
        direct += !link->ended && link->origin == EBB_LINK_DIRECT ? 1 : 0;
    }
    if (direct < most && overlay->now >= peer->next_dial)
        add_link(overlay, EBB_LINK_DIRECT, peer, peer->card.address);
}

void ebb_links_want_direct(struct ebb_overlay *overlay, struct ebb_peer *peer)
{
    dial_direct(overlay, peer, MOST_DIRECT_LINKS);
}

void ebb_links_end_strangers(struct ebb_overlay *overlay)
{
    struct ebb_link *link;
    LIST_FOREACH(link, &overlay->links, entry)
    {
        if (ebb_atlas_find(overlay->atlas, &link->key) == NULL)
            end_link(overlay, link);
    }
}

static void time_out(struct ebb_overlay *overlay, struct ebb_link *link)
{
    if (link->origin < EBB_LINK_DIRECT) { /* A new connection may get through where this cannot. */
        hang_up(overlay, link);
        dial(overlay, link);
        return;
    }
    struct ebb_peer *peer = ebb_atlas_find(overlay->atlas, &link->key);
    if (link->origin == EBB_LINK_DIRECT && peer != NULL && !link->up)
        peer->next_dial = overlay->now + DIAL_PAUSE;
    end_link(overlay, link);
}

/* So that directories converge, and nodes behind NAT can be called, on this side of a break. */
static void look_for_others(struct ebb_overlay *overlay)
{
    struct ebb_atlas *atlas = ebb_overlay_atlas(overlay);
    for (size_t i = 1; i < ebb_atlas_count(atlas); i++) {
        const struct ebb_peer *peer = ebb_atlas_member(atlas, i);
        if (peer->next_hop == NULL)
            dial_direct(overlay, peer, MOST_ORPHAN_LINKS);
    }
}

/* Silence counts only up to the last tick. If this node has stalled since, what came meanwhile may
 * still be unread. */
void ebb_links_tick(struct ebb_overlay *overlay)
{
    int64_t heard_by = overlay->last_tick - EBB_MS(overlay->setup.link_timeout);
    overlay->last_tick = overlay->now;
    bool has_parent = false, reaches_parent = false;
    bool is_orphan = overlay->now - overlay->last_parented > ORPHAN_PAUSE;
    for (struct ebb_link *link = LIST_FIRST(&overlay->links), *next; link != NULL; link = next) {
        next = LIST_NEXT(link, entry);
        if (!link->ended && link->heard < heard_by)
            time_out(overlay, link);
        if (link->origin == EBB_LINK_DIRECT && !is_orphan &&
            overlay->now - link->used > DIRECT_IDLE)
            end_link(overlay, link);
        if (link->ended) {
            LIST_REMOVE(link, entry);
            free(link);
            continue;
        }
        if (overlay->now >= link->next_ping)
            ebb_link_ping(overlay, link);
        has_parent |= link->origin < EBB_LINK_DIRECT;
        reaches_parent |= link->origin < EBB_LINK_DIRECT && link->up;
    }
    if (reaches_parent || !has_parent)
        overlay->last_parented = overlay->now;
    else if (is_orphan)
        look_for_others(overlay);
}

void ebb_links_free(struct ebb_overlay *overlay)
{
    for (struct ebb_link *link = LIST_FIRST(&overlay->links), *next; link != NULL; link = next) {
        next = LIST_NEXT(link, entry);
        hang_up(overlay, link);
        free(link);
    }
}

static struct ebb_link *accept_link(struct ebb_overlay *overlay, uint64_t channel,
                                    const struct ebb_key *caller)
{
    const struct ebb_peer *peer = ebb_atlas_find_linked(ebb_overlay_atlas(overlay), caller);
    struct ebb_link *link;
    size_t others = 0;
    if (peer == NULL || ebb_key_equal(&peer->key, &overlay->setup.keys->key))
        return NULL;
    LIST_FOREACH(link, &overlay->links, entry)
    {
        if (!link->ended && link->origin == EBB_LINK_ACCEPTED &&
            ebb_key_equal(&link->key, &peer->key) && ++others >= MOST_LINKS_FROM_ONE)
            end_link(overlay, link);
    }
    link = add_link(overlay, EBB_LINK_ACCEPTED, peer, "");
    link->channel = channel;
    ebb_link_ping(overlay, link); /* First, so that it is up here before the other end uses it. */
    return link;
}

struct ebb_link *ebb_link_heard(struct ebb_overlay *overlay, uint64_t channel,
                                const struct ebb_key *caller)
{
    struct ebb_link *link;
    LIST_FOREACH(link, &overlay->links, entry)
    {
        if (link->channel == channel)
            break;
    }
    if (link != NULL && caller != NULL && !ebb_key_equal(caller, &link->link_key)) {
        end_link(overlay, link); /* The key says who is speaking, never the channel. */
        link = NULL;
    }
    if (link == NULL && caller != NULL)
        link = accept_link(overlay, channel, caller);
    if (link != NULL)
        link->heard = overlay->now;
    return link;
}

struct ebb_link *ebb_link_to(const struct ebb_overlay *overlay, const struct ebb_key *key)
{
    struct ebb_link *link;
    LIST_FOREACH(link, &overlay->links, entry)
    {
        if (link->up && ebb_key_equal(&link->key, key))
            break;
    }
    return link;
}

static bool send_pieces(const struct ebb_wires *wires, uint64_t channel, struct ebb_text frame)
{
    struct ebb_buffer piece = {0};
    bool sent = true;
    for (size_t at = 0; at < frame.length && sent; at += EBB_PIECE_BYTES) {
        size_t left = frame.length - at;
        ebb_frame_start(&piece, EBB_FRAME_PIECE);
        ebb_put_count(&piece, frame.length);
        ebb_put_count(&piece, at);
        ebb_buffer_add(&piece, frame.bytes + at, left < EBB_PIECE_BYTES ? left : EBB_PIECE_BYTES);
        sent = wires->send(wires->context, channel, ebb_buffer_text(&piece));
    }
    ebb_buffer_free(&piece);
    return sent;
}

bool ebb_link_send(struct ebb_overlay *overlay, struct ebb_link *link, struct ebb_text frame)
{
    const struct ebb_wires *wires = &overlay->setup.wires;
    bool sent = link->channel != 0 && (frame.length > EBB_PIECE_BYTES
                                           ? send_pieces(wires, link->channel, frame)
                                           : wires->send(wires->context, link->channel, frame));
    if (!sent && link->up) {
        overlay->counts.unsent++;
        go_down(overlay, link);
    }
    return sent;
}

bool ebb_link_take_piece(struct ebb_overlay *overlay, struct ebb_link *link, struct ebb_reader *in,
                         struct ebb_buffer *whole)
{
    size_t whole_bytes = ebb_get_count(in, EBB_MAX_FRAME_BYTES);
    size_t at = ebb_get_count(in, whole_bytes);
    if (at == 0) {
        drop_pieces(overlay, link);
        link->whole_bytes = whole_bytes;
    }
    if (!ebb_require(in, whole_bytes == link->whole_bytes && at == link->pieces.length &&
                             in->rest.length <= whole_bytes - at &&
                             overlay->piece_bytes < MOST_PIECE_BYTES)) {
        drop_pieces(overlay, link);
        return false;
    }
    ebb_buffer_add_text(&link->pieces, in->rest);
    overlay->piece_bytes += in->rest.length;
    if (link->pieces.length < whole_bytes)
        return false;
    overlay->piece_bytes -= whole_bytes;
    *whole = link->pieces;
    link->pieces = (struct ebb_buffer){0};
    return true;
}
