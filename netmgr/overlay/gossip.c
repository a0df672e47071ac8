/* A new page is passed to every neighbour. Whatever that misses is found by comparing digests, when
 * a link comes up and whenever two neighbours' fingerprints stay different. */
#include "netmgr/overlay/overlay_state.h"

#include <stdlib.h>

#include "core/map.h"
#include "core/memory.h"
#include "core/report.h"

#define FIRST_DIGEST_PAUSE EBB_MS(900)
#define LONGEST_DIGEST_PAUSE EBB_MS(30000)

enum {
    FRAME_BYTES = 256 * 1024,
    PROMPT_FRAMES = 2, /* For each link and tick. In a storm of news, the rest goes as one. */
    MOST_BYTES_FOR_A_DIGEST = 16 * 1024 * 1024, /* The next digest brings the rest. */
};

static void dispatch(struct ebb_overlay *overlay, struct ebb_link *link)
{
    if (link->pages.length == 0)
        return;
    link->page_frames++;
    ebb_link_send(overlay, link, ebb_buffer_text(&link->pages));
    ebb_buffer_free(&link->pages);
}

static void pack(struct ebb_overlay *overlay, struct ebb_link *link, struct ebb_text sealed)
{
    if (link->pages.length + sealed.length > FRAME_BYTES)
        dispatch(overlay, link);
    if (link->pages.length == 0)
        ebb_frame_start(&link->pages, EBB_FRAME_PAGES);
    ebb_put_text(&link->pages, sealed);
}

static void pack_for_all(struct ebb_overlay *overlay, const struct ebb_link *except,
                         struct ebb_text sealed)
{
    struct ebb_link *link;
    LIST_FOREACH(link, &overlay->links, entry)
    {
        if (link->up && link != except)
            pack(overlay, link, sealed);
    }
}

void ebb_overlay_publish(struct ebb_overlay *overlay, unsigned number, struct ebb_text body)
{
    const struct ebb_overlay_host *host = &overlay->setup.host;
    struct ebb_clock_status clock;
    ebb_atlas_publish(overlay->atlas, number, body,
                      host->network_time(host->context, &clock) / 1000);
    overlay->unflooded[number] = true;
}

static void pack_own(struct ebb_overlay *overlay)
{
    const struct ebb_peer *self = ebb_atlas_find_any(overlay->atlas, &overlay->setup.keys->key);
    for (unsigned number = 0; number < EBB_PAGES; number++) {
        if (overlay->unflooded[number])
            pack_for_all(overlay, NULL, ebb_buffer_text(&self->pages[number]->sealed));
        overlay->unflooded[number] = false;
    }
}

void ebb_gossip_flood_own(struct ebb_overlay *overlay)
{
    struct ebb_link *link;
    pack_own(overlay);
    LIST_FOREACH(link, &overlay->links, entry)
    {
        link->page_frames = 0;
        dispatch(overlay, link);
    }
}

static void send_digest(struct ebb_overlay *overlay, struct ebb_link *link)
{
    struct ebb_atlas *atlas = ebb_overlay_atlas(overlay);
    struct ebb_buffer frame = {0};
    ebb_frame_start(&frame, EBB_FRAME_DIGEST);
    for (size_t i = 0; i < ebb_atlas_count(atlas); i++) {
        const struct ebb_peer *member = ebb_atlas_member(atlas, i);
        ebb_put_key(&frame, &member->key);
        for (unsigned number = 0; number < EBB_PAGES; number++) {
            if (member->pages[number] == NULL)
                continue;
            ebb_put_count(&frame, (uint64_t)member->pages[number]->version);
            ebb_put_count(&frame, number);
        }
        ebb_put_count(&frame, 0);
    }
    ebb_link_send(overlay, link, ebb_buffer_text(&frame));
    ebb_buffer_free(&frame);
}

void ebb_gossip_greet(struct ebb_overlay *overlay, struct ebb_link *link)
{
    link->digest_pause = FIRST_DIGEST_PAUSE;
    link->next_digest = overlay->now + link->digest_pause;
    send_digest(overlay, link);
}

void ebb_gossip_compare(struct ebb_overlay *overlay, struct ebb_link *link, uint64_t fingerprint)
{
    if (fingerprint == ebb_atlas_fingerprint(ebb_overlay_atlas(overlay)))
        link->digest_pause = FIRST_DIGEST_PAUSE;
    else if (overlay->now < link->next_digest)
        return;
    else {
        send_digest(overlay, link);
        link->digest_pause +=
            link->digest_pause < LONGEST_DIGEST_PAUSE ? link->digest_pause / 2 : 0;
    }
    link->next_digest = overlay->now + link->digest_pause;
}

/* Gives the versions that the sender holds, EBB_PAGES for each member, in the members' order. */
static int64_t *read_digest(struct ebb_atlas *atlas, struct ebb_reader *in)
{
    int64_t *held = ebb_alloc(ebb_atlas_count(atlas) * EBB_PAGES * sizeof *held);
    struct ebb_map order = {0};
    for (size_t i = 0; i < ebb_atlas_count(atlas); i++)
        ebb_map_put(&order, ebb_key_text(&ebb_atlas_member(atlas, i)->key))->number = (int64_t)i;
    while (in->rest.length > 0 && !in->failed) {
        struct ebb_key key = ebb_get_key(in);
        const struct ebb_map_entry *member = ebb_map_find(&order, ebb_key_text(&key));
        for (int64_t version; (version = ebb_get_number(in)) != 0;) {
            int64_t number = (int64_t)ebb_get_count(in, UINT16_MAX);
            if (member != NULL && number < EBB_PAGES)
                held[member->number * EBB_PAGES + number] = version;
        }
    }
    ebb_map_free(&order);
    return held;
}

static void pack_newer(struct ebb_overlay *overlay, struct ebb_link *link, const int64_t *held,
                       unsigned first, unsigned end, size_t *bytes)
{
    for (size_t i = 0; i < ebb_atlas_count(overlay->atlas); i++) {
        const struct ebb_peer *member = ebb_atlas_member(overlay->atlas, i);
        for (unsigned number = first; number < end && *bytes < MOST_BYTES_FOR_A_DIGEST; number++) {
            const struct ebb_page *page = member->pages[number];
            if (page == NULL || page->version <= held[i * EBB_PAGES + number])
                continue;
            pack(overlay, link, ebb_buffer_text(&page->sealed));
            *bytes += page->sealed.length;
        }
    }
}

/* Cards go first, as the other pages are taken from members only. */
void ebb_gossip_take_digest(struct ebb_overlay *overlay, struct ebb_link *link,
                            struct ebb_reader *in)
{
    int64_t *held = read_digest(ebb_overlay_atlas(overlay), in);
    size_t bytes = 0;
    if (!in->failed) {
        pack_newer(overlay, link, held, EBB_PAGE_CARD, EBB_PAGE_LINKS, &bytes);
        pack_newer(overlay, link, held, EBB_PAGE_LINKS, EBB_PAGES, &bytes);
        dispatch(overlay, link);
    }
    free(held);
}

/* Takes the pages whose authors are known, and puts the others in `strange`. Returns whether it has
 * taken any. */
static bool take_known(struct ebb_overlay *overlay, const struct ebb_link *from,
                       struct ebb_reader *in, struct ebb_buffer *strange)
{
    bool any = false;
    while (in->rest.length > 0 && !in->failed) {
        struct ebb_text sealed = ebb_get_bytes(in);
        enum ebb_page_fate fate = ebb_atlas_take(overlay->atlas, sealed);
        if (fate == EBB_PAGE_TAKEN)
            pack_for_all(overlay, from, sealed);
        if (fate == EBB_PAGE_STRANGE)
            ebb_put_text(strange, sealed);
        if (fate == EBB_PAGE_NO_ROOM)
            ebb_report(EBB_WARNING,
                       "some HIDs of other nodes cannot be found from here, as the "
                       "directory is at its limit of %d MiB",
                       EBB_MAX_ATLAS_MIB);
        any |= fate == EBB_PAGE_TAKEN;
        ebb_require(in, fate != EBB_PAGE_FORGED);
    }
    return any;
}

/* The cards of one round may name the authors of the next. So the members are worked out once for
 * each level of the tree, however many have joined. */
static void take_in_rounds(struct ebb_overlay *overlay, const struct ebb_link *from,
                           struct ebb_reader *in)
{
    struct ebb_buffer strange = {0};
    take_known(overlay, from, in, &strange);
    for (bool any = true; any && strange.length > 0 && !in->failed;) {
        struct ebb_buffer round = strange;
        struct ebb_reader again = {ebb_buffer_text(&round)};
        strange = (struct ebb_buffer){0};
        ebb_atlas_settle(overlay->atlas);
        any = take_known(overlay, from, &again, &strange);
        ebb_require(in, !again.failed);
        ebb_buffer_free(&round);
    }
    ebb_buffer_free(&strange);
}

void ebb_gossip_take_pages(struct ebb_overlay *overlay, const struct ebb_link *from,
                           struct ebb_reader *in)
{
    struct ebb_link *link;
    if (overlay->unflooded[EBB_PAGE_CARD]) /* It may be what admits the author of these. */
        pack_own(overlay);
    take_in_rounds(overlay, from, in);
    LIST_FOREACH(link, &overlay->links, entry)
    {
        if (link->page_frames < PROMPT_FRAMES)
            dispatch(overlay, link);
    }
}
