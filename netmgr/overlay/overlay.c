#include "netmgr/overlay/overlay_state.h"

#include <sodium.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/report.h"

struct ebb_overlay *ebb_overlay_new(const struct ebb_overlay_setup *setup)
{
    struct ebb_overlay *overlay = ebb_alloc(sizeof *overlay);
    overlay->setup = *setup;
    overlay->atlas = ebb_atlas_new(setup->keys);
    randombytes_buf(&overlay->last_call, sizeof overlay->last_call);
    overlay->last_call >>= 8;
    overlay->run = (int64_t)overlay->last_call + 1;
    overlay->links_changed = true;
    ebb_overlay_note_time(overlay);
    overlay->last_parented = overlay->last_tick = overlay->now;
    return overlay;
}

void ebb_overlay_free(struct ebb_overlay **overlay)
{
    struct ebb_overlay *ending = *overlay;
    if (ending == NULL)
        return;
    ebb_links_free(ending);
    ebb_atlas_free(&ending->atlas);
    for (size_t i = 0; i < EBB_COUNT(ending->own_pages); i++)
        ebb_buffer_free(&ending->own_pages[i]);
    free(ending->neighbours);
    free(ending);
    *overlay = NULL;
}

struct ebb_atlas *ebb_overlay_atlas(struct ebb_overlay *overlay)
{
    uint64_t membership = ebb_atlas_settle(overlay->atlas);
    if (membership != overlay->membership) {
        overlay->membership = membership;
        ebb_links_end_strangers(overlay);
    }
    ebb_atlas_route(overlay->atlas);
    return overlay->atlas;
}

void ebb_overlay_restore(struct ebb_overlay *overlay, struct ebb_text sealed, int64_t seen)
{
    ebb_atlas_restore(overlay->atlas, sealed, seen);
}

/* Takes over `body`. */
static void publish_if_changed(struct ebb_overlay *overlay, unsigned number, struct ebb_buffer body)
{
    struct ebb_buffer *kept = &overlay->own_pages[number];
    if (!ebb_text_equal(ebb_buffer_text(kept), ebb_buffer_text(&body)))
        ebb_overlay_publish(overlay, number, ebb_buffer_text(&body));
    ebb_buffer_free(kept);
    *kept = body;
}

static bool lists(const struct ebb_neighbour *neighbours, size_t count, const struct ebb_key *key)
{
    for (size_t i = 0; i < count; i++) {
        if (ebb_key_equal(&neighbours[i].key, key))
            return true;
    }
    return false;
}

static void list_neighbours(struct ebb_overlay *overlay)
{
    struct ebb_buffer body = {0};
    const struct ebb_link *link;
    size_t capacity = 0, count = 0;
    struct ebb_neighbour *neighbours = NULL;
    LIST_FOREACH(link, &overlay->links, entry)
    {
        if (!link->up || lists(neighbours, count, &link->key))
            continue;
        neighbours = ebb_grow(neighbours, &capacity, count + 1, sizeof *neighbours);
        neighbours[count].key = link->key;
        memcpy(neighbours[count++].name, link->name, sizeof link->name);
    }
    overlay->neighbours = neighbours;
    overlay->neighbour_count = count;
    ebb_put_count(&body, (uint64_t)overlay->run);
    ebb_put_count(&body, count);
    for (size_t i = 0; i < count; i++)
        ebb_put_key(&body, &neighbours[i].key);
    ebb_put_count(&body, (uint64_t)overlay->rules_stamp);
    publish_if_changed(overlay, EBB_PAGE_LINKS, body);
}

static void announce_links(struct ebb_overlay *overlay)
{
    const struct ebb_overlay_host *host = &overlay->setup.host;
    if (!overlay->links_changed)
        return;
    ebb_overlay_atlas(overlay);
    struct ebb_neighbour *old = overlay->neighbours;
    size_t old_count = overlay->neighbour_count;
    overlay->links_changed = false;
    list_neighbours(overlay);
    for (size_t i = 0; i < old_count; i++) {
        if (!lists(overlay->neighbours, overlay->neighbour_count, &old[i].key))
            host->on_link(host->context, &old[i].key, old[i].name, false);
    }
    for (size_t i = 0; i < overlay->neighbour_count; i++) {
        const struct ebb_neighbour *new = &overlay->neighbours[i];
        if (!lists(old, old_count, &new->key))
            host->on_link(host->context, &new->key, new->name, true);
    }
    free(old);
}

void ebb_overlay_set_card(struct ebb_overlay *overlay, const struct ebb_card *card,
                          char addresses[EBB_PARENT_RANKS][EBB_ADDRESS_SIZE])
{
    struct ebb_buffer body = {0};
    ebb_overlay_note_time(overlay);
    ebb_put_card(&body, card);
    publish_if_changed(overlay, EBB_PAGE_CARD, body);
    struct ebb_atlas *atlas = ebb_overlay_atlas(overlay);
    for (int rank = 0; rank < EBB_PARENT_RANKS; rank++) {
        const struct ebb_tie *tie = ebb_card_parent(card, (enum ebb_standing)rank);
        ebb_links_keep_parent(overlay, (enum ebb_standing)rank,
                              tie != NULL ? ebb_atlas_find(atlas, &tie->key) : NULL,
                              addresses[rank]);
    }
}

void ebb_overlay_set_rules_stamp(struct ebb_overlay *overlay, int64_t stamp)
{
    overlay->rules_stamp = stamp;
    overlay->links_changed = true;
}

void ebb_overlay_tick(struct ebb_overlay *overlay)
{
    ebb_overlay_note_time(overlay);
    ebb_overlay_atlas(overlay);
    ebb_links_tick(overlay);
    announce_links(overlay);
    for (unsigned number = 0; number < EBB_COUNT(overlay->own_pages); number++) {
        if (ebb_atlas_is_outdone(overlay->atlas, number))
            ebb_overlay_publish(overlay, number, ebb_buffer_text(&overlay->own_pages[number]));
    }
    ebb_gossip_flood_own(overlay);
    ebb_calls_tick(overlay);
}

static unsigned open_frame(struct ebb_overlay *overlay, struct ebb_reader *in)
{
    unsigned version, type = ebb_frame_open(in, &version);
    if (!in->failed && version != EBB_PROTOCOL_VERSION && !overlay->warned_of_version) {
        overlay->warned_of_version = true;
        ebb_report(EBB_WARNING,
                   "a peer speaks version %u of the overlay's protocol, and this node "
                   "version %d; upgrade the older",
                   version, EBB_PROTOCOL_VERSION);
    }
    return ebb_require(in, type != 0) ? type : 0;
}

static void take_frame(struct ebb_overlay *overlay, struct ebb_link *link, unsigned type,
                       struct ebb_reader *in)
{
    const struct ebb_overlay_host *host = &overlay->setup.host;
    if (type == EBB_FRAME_PING)
        ebb_link_take_ping(overlay, link, in);
    else if (type == EBB_FRAME_PONG)
        ebb_link_take_pong(overlay, link, in);
    else if (type == EBB_FRAME_DIGEST)
        ebb_gossip_take_digest(overlay, link, in);
    else if (type == EBB_FRAME_PAGES)
        ebb_gossip_take_pages(overlay, link, in);
    else if (type == EBB_FRAME_ROUTED)
        ebb_calls_take(overlay, link, in);
    else if (type != 0)
        host->on_frame(host->context, &link->key, type, in);
}

void ebb_overlay_receive(struct ebb_overlay *overlay, uint64_t channel,
                         const struct ebb_key *caller, struct ebb_text message)
{
    const struct ebb_overlay_host *host = &overlay->setup.host;
    struct ebb_reader in = {message};
    struct ebb_buffer whole = {0};
    ebb_overlay_note_time(overlay);
    unsigned type = open_frame(overlay, &in);
    struct ebb_link *link = type != 0 ? ebb_link_heard(overlay, channel, caller) : NULL;
    if (link == NULL) {
        if (type != 0)
            host->on_guest_frame(host->context, channel, caller, type, &in);
    } else if (type != EBB_FRAME_PIECE) {
        take_frame(overlay, link, type, &in);
    } else if (ebb_link_take_piece(overlay, link, &in, &whole)) {
        in = (struct ebb_reader){ebb_buffer_text(&whole)};
        take_frame(overlay, link, open_frame(overlay, &in), &in);
    }
    ebb_buffer_free(&whole);
    overlay->counts.unreadable += in.failed ? 1 : 0;
    announce_links(overlay);
}

bool ebb_overlay_send(struct ebb_overlay *overlay, const struct ebb_key *neighbour,
                      struct ebb_text frame)
{
    struct ebb_link *link = ebb_link_to(overlay, neighbour);
    overlay->counts.unsent += link == NULL ? 1 : 0;
    return link != NULL && ebb_link_send(overlay, link, frame);
}

bool ebb_overlay_link(const struct ebb_overlay *overlay, const struct ebb_key *key,
                      struct ebb_link_status *status)
{
    const struct ebb_link *link = ebb_link_to(overlay, key);
    if (link != NULL && status != NULL) {
        *status = link->status;
        status->up_for = overlay->now - link->up_since;
    }
    return link != NULL;
}

struct ebb_overlay_counts ebb_overlay_counts(const struct ebb_overlay *overlay)
{
    return overlay->counts;
}
