#include "netmgr/overlay/atlas_state.h"

#include <stdlib.h>

#include "core/memory.h"
#include "netmgr/overlay/frames.h"

#define PAGE_PURPOSE "page"

#define NEVER_NAMED INT64_MAX /* The `seen` of a node that has had no readable card. */

enum { MOST_BYTES = EBB_MAX_ATLAS_MIB * 1024 * 1024 };

struct unsealed {
    struct ebb_key author;
    unsigned number;
    int64_t version;
    struct ebb_text body;
};

void ebb_peer_list_add(struct ebb_peer_list *list, struct ebb_peer *peer)
{
    list->peers = ebb_grow(list->peers, &list->capacity, list->count + 1, sizeof(void *));
    list->peers[list->count++] = peer;
}

/* Each change of the network has every node look up every other, and a key needs no hashing. */
static size_t slot_of(const struct ebb_atlas *atlas, const struct ebb_key *key)
{
    size_t slot = (size_t)(key->bytes[1] << 8 | key->bytes[0]) % EBB_KEY_SLOTS;
    while (atlas->by_key[slot] != 0 &&
           !ebb_key_equal(&atlas->known.peers[atlas->by_key[slot] - 1]->key, key))
        slot = (slot + 1) % EBB_KEY_SLOTS;
    return slot;
}

static void index_peer(struct ebb_atlas *atlas, size_t index)
{
    atlas->by_key[slot_of(atlas, &atlas->known.peers[index]->key)] = (uint16_t)(index + 1);
}

struct ebb_peer *ebb_atlas_find_any(const struct ebb_atlas *atlas, const struct ebb_key *key)
{
    size_t place = atlas->by_key[slot_of(atlas, key)];
    return place != 0 ? atlas->known.peers[place - 1] : NULL;
}

struct ebb_peer *ebb_atlas_know(struct ebb_atlas *atlas, const struct ebb_key *key)
{
    struct ebb_peer *peer = ebb_atlas_find_any(atlas, key);
    struct ebb_key link_key;
    if (peer != NULL || atlas->known.count == EBB_MOST_KNOWN || !ebb_link_key_of(key, &link_key))
        return peer;
    peer = ebb_alloc(sizeof *peer);
    *peer = (struct ebb_peer){.key = *key, .link_key = link_key, .seen = NEVER_NAMED};
    ebb_peer_list_add(&atlas->known, peer);
    index_peer(atlas, atlas->known.count - 1);
    return peer;
}

/* The start of its signature, which is as good as a hash of it. */
static uint64_t fingerprint_of(const struct ebb_page *page)
{
    const char *signature = page->sealed.bytes + page->sealed.length - EBB_SIGNATURE_BYTES;
    uint64_t start = 0;
    for (size_t at = 0; at < sizeof start; at++)
        start = start << 8 | (unsigned char)signature[at];
    return start;
}

static void drop_page(struct ebb_atlas *atlas, struct ebb_peer *peer, unsigned number)
{
    struct ebb_page *page = peer->pages[number];
    if (page == NULL)
        return;
    atlas->bytes -= page->sealed.length;
    peer->fingerprint ^= fingerprint_of(page);
    ebb_buffer_free(&page->sealed);
    free(page);
    peer->pages[number] = NULL;
    if (number == EBB_PAGE_CARD)
        ebb_card_free(&peer->card);
    if (number == EBB_PAGE_LINKS) {
        free(peer->neighbours);
        peer->neighbours = NULL;
        peer->neighbour_count = 0;
    }
}

void ebb_atlas_drop_pages(struct ebb_atlas *atlas, struct ebb_peer *peer, unsigned first)
{
    for (unsigned number = first; number < EBB_PAGES; number++)
        drop_page(atlas, peer, number);
}

void ebb_atlas_keep_marked(struct ebb_atlas *atlas, uint64_t mark)
{
    size_t kept = 0;
    for (size_t i = 0; i < atlas->known.count; i++) {
        struct ebb_peer *peer = atlas->known.peers[i];
        if (peer->mark == mark) {
            atlas->known.peers[kept++] = peer;
            continue;
        }
        ebb_atlas_drop_pages(atlas, peer, 0);
        free(peer);
    }
    if (kept == atlas->known.count)
        return;
    atlas->known.count = kept;
    memset(atlas->by_key, 0, sizeof atlas->by_key);
    for (size_t i = 0; i < kept; i++)
        index_peer(atlas, i);
}

struct ebb_atlas *ebb_atlas_new(const struct ebb_key_pair *keys)
{
    struct ebb_atlas *atlas = ebb_alloc(sizeof *atlas);
    atlas->keys = keys;
    atlas->self = ebb_must(ebb_atlas_know(atlas, &keys->key));
    atlas->self->seen = 0;
    atlas->cards_changed = true;
    return atlas;
}

void ebb_atlas_free(struct ebb_atlas **atlas)
{
    struct ebb_atlas *ending = *atlas;
    if (ending == NULL)
        return;
    ebb_atlas_keep_marked(ending, ++ending->last_mark);
    free(ending->known.peers);
    free(ending->members.peers);
    ebb_map_free(&ending->by_link_key);
    ebb_map_free(&ending->by_name);
    free(ending);
    *atlas = NULL;
}

static bool unseal(struct ebb_text sealed, struct unsealed *page)
{
    struct ebb_reader in = {sealed};
    ebb_require(&in, ebb_text_is(ebb_get_bytes(&in), PAGE_PURPOSE));
    page->author = ebb_get_key(&in);
    page->number = (unsigned)ebb_get_count(&in, UINT16_MAX);
    page->version = ebb_get_number(&in);
    page->body = ebb_get_bytes(&in);
    return ebb_require(&in, in.rest.length == EBB_SIGNATURE_BYTES);
}

static void read_links(struct ebb_peer *peer, struct ebb_text body)
{
    struct ebb_reader in = {body};
    peer->run = ebb_get_number(&in);
    size_t count = ebb_get_count(&in, EBB_MAX_NODES);
    peer->neighbours = ebb_resize(NULL, count + 1, sizeof *peer->neighbours);
    for (size_t i = 0; i < count; i++)
        peer->neighbours[i] = ebb_get_key(&in);
    peer->neighbour_count = in.failed ? 0 : count;
    peer->rules_stamp = ebb_get_number(&in); /* An older node has none. */
}

/* A card that cannot be read says nothing, but is still the latest. */
static void read_card(struct ebb_atlas *atlas, struct ebb_peer *peer, struct ebb_text body,
                      const char *old_name)
{
    if (!ebb_get_card(&(struct ebb_reader){body}, &peer->card))
        ebb_card_free(&peer->card);
    if (peer != atlas->self && strcmp(old_name, peer->card.name) != 0)
        peer->seen = ++atlas->last_seen;
    atlas->cards_changed = true;
}

static struct ebb_page *keep(struct ebb_atlas *atlas, struct ebb_peer *peer, struct ebb_text sealed,
                             const struct unsealed *read)
{
    char old_name[EBB_NODE_NAME_SIZE];
    struct ebb_page *page = ebb_alloc(sizeof *page);
    ebb_buffer_add_text(&page->sealed, sealed);
    page->version = read->version;
    page->body = (struct ebb_text){page->sealed.bytes + (read->body.bytes - sealed.bytes),
                                   read->body.length};
    memcpy(old_name, peer->card.name, sizeof old_name);
    drop_page(atlas, peer, read->number);
    peer->pages[read->number] = page;
    peer->fingerprint ^= fingerprint_of(page);
    atlas->bytes += sealed.length;
    atlas->pages_changed = true;
    if (read->number == EBB_PAGE_CARD)
        read_card(atlas, peer, page->body, old_name);
    if (read->number == EBB_PAGE_LINKS) {
        read_links(peer, page->body);
        atlas->links_changed = true;
    }
    return page;
}

static int64_t version_of(const struct ebb_peer *peer, unsigned number)
{
    return peer->pages[number] != NULL ? peer->pages[number]->version : 0;
}

const struct ebb_page *ebb_atlas_publish(struct ebb_atlas *atlas, unsigned number,
                                         struct ebb_text body, int64_t version)
{
    struct ebb_buffer sealed = {0};
    struct unsealed read;
    int64_t held = version_of(atlas->self, number);
    held = held > atlas->outdone[number] ? held : atlas->outdone[number];
    atlas->outdone[number] = 0;
    ebb_put_text(&sealed, EBB_TEXT(PAGE_PURPOSE));
    ebb_put_key(&sealed, &atlas->keys->key);
    ebb_put_count(&sealed, number);
    ebb_put_count(&sealed, (uint64_t)(version > held ? version : held + 1));
    ebb_put_text(&sealed, body);
    ebb_sign(&sealed, 0, atlas->keys);
    unseal(ebb_buffer_text(&sealed), &read);
    const struct ebb_page *page = keep(atlas, atlas->self, ebb_buffer_text(&sealed), &read);
    ebb_buffer_free(&sealed);
    return page;
}

bool ebb_atlas_is_outdone(const struct ebb_atlas *atlas, unsigned number)
{
    return atlas->outdone[number] != 0;
}

static struct ebb_peer *find_author(const struct ebb_atlas *atlas, const struct unsealed *page)
{
    struct ebb_peer *peer = ebb_atlas_find_any(atlas, &page->author);
    return peer != NULL && (peer->is_member || page->number == EBB_PAGE_CARD) ? peer : NULL;
}

enum ebb_page_fate ebb_atlas_take(struct ebb_atlas *atlas, struct ebb_text sealed)
{
    struct unsealed read;
    if (!unseal(sealed, &read))
        return EBB_PAGE_FORGED;
    struct ebb_peer *peer = find_author(atlas, &read);
    if (peer == NULL)
        return EBB_PAGE_STRANGE;
    if (read.number >= EBB_PAGES || read.version <= version_of(peer, read.number))
        return EBB_PAGE_IGNORED;
    const struct ebb_page *old = peer->pages[read.number];
    if (read.number >= EBB_PAGE_DIRECTORY &&
        atlas->bytes + sealed.length > MOST_BYTES + (old != NULL ? old->sealed.length : 0))
        return EBB_PAGE_NO_ROOM;
    if (!ebb_is_signed(sealed, &read.author))
        return EBB_PAGE_FORGED;
    if (peer == atlas->self) {
        if (read.version > atlas->outdone[read.number])
            atlas->outdone[read.number] = read.version;
        return EBB_PAGE_IGNORED;
    }
    struct ebb_page *page = keep(atlas, peer, sealed, &read);
    page->unsaved = read.number != EBB_PAGE_LINKS;
    peer->has_unsaved |= page->unsaved;
    return EBB_PAGE_TAKEN;
}

void ebb_atlas_restore(struct ebb_atlas *atlas, struct ebb_text sealed, int64_t seen)
{
    struct unsealed read;
    struct ebb_peer *peer = unseal(sealed, &read) ? ebb_atlas_know(atlas, &read.author) : NULL;
    if (peer == NULL || peer == atlas->self || read.number >= EBB_PAGES)
        return;
    keep(atlas, peer, sealed, &read);
    if (read.number == EBB_PAGE_CARD && seen != NEVER_NAMED) {
        peer->seen = seen;
        atlas->last_seen = seen > atlas->last_seen ? seen : atlas->last_seen;
    }
}

uint64_t ebb_atlas_fingerprint(struct ebb_atlas *atlas)
{
    if (!atlas->pages_changed)
        return atlas->fingerprint;
    atlas->pages_changed = false;
    atlas->fingerprint = 0;
    for (size_t i = 0; i < atlas->members.count; i++)
        atlas->fingerprint ^= atlas->members.peers[i]->fingerprint;
    return atlas->fingerprint;
}
