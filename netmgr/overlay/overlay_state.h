/* The inside of an overlay, for overlay.c, links.c, pings.c, gossip.c and calls.c. Times are
 * microseconds on the monotonic clock. */
#ifndef EBB_NETMGR_OVERLAY_OVERLAY_STATE_H
#define EBB_NETMGR_OVERLAY_OVERLAY_STATE_H

#include <sys/queue.h>

#include "netmgr/overlay/overlay.h"

#define EBB_MS(count) ((int64_t)(count)*1000)

enum ebb_link_origin {
    EBB_LINK_TO_PARENT = EBB_PARENT,
    EBB_LINK_TO_FALLBACK = EBB_FALLBACK,
    EBB_LINK_DIRECT, /* Dialled for calls, or while the tree is broken. */
    EBB_LINK_ACCEPTED,
};

/* A link is up from the first answer to its pings until it has been silent for the timeout, or
 * refuses a message. One that has ended is freed at the next tick. */
struct ebb_link {
    enum ebb_link_origin origin;
    uint64_t channel;
    struct ebb_key key, link_key;
    char name[EBB_NODE_NAME_SIZE];
    char address[EBB_ADDRESS_SIZE];

    bool up, ended;
    int64_t heard, next_ping, up_since, used;
    struct ebb_link_status status;

    struct ebb_buffer pieces;
    size_t whole_bytes;

    struct ebb_buffer pages; /* A frame of them, yet to be sent. */
    unsigned page_frames;    /* Sent since the last tick. */
    int64_t next_digest, digest_pause;
    LIST_ENTRY(ebb_link) entry;
};

/* Changes of links are told to the host and the network once the present work is done. */
struct ebb_neighbour {
    struct ebb_key key;
    char name[EBB_NODE_NAME_SIZE];
};

struct ebb_overlay {
    struct ebb_overlay_setup setup;
    struct ebb_atlas *atlas;
    uint64_t membership; /* That which the links were last checked against. */
    int64_t now, last_tick;
    int64_t run, rules_stamp;
    struct ebb_overlay_counts counts;
    bool warned_of_version;

    LIST_HEAD(, ebb_link) links; /* Newest first. */
    size_t piece_bytes;
    struct ebb_neighbour *neighbours;
    size_t neighbour_count;
    bool links_changed;
    int64_t last_parented; /* When it last had a link to a parent, or no parent. */

    struct ebb_buffer own_pages[EBB_PAGE_DIRECTORY]; /* The bodies of its card and its links. */
    bool unflooded[EBB_PAGES];

    LIST_HEAD(, ebb_overlay_call) calls;
    size_t call_count;
    uint64_t last_call;
    bool stopping;
    struct ebb_call_server {
        ebb_serve_fn *serve;
        void *context;
    } rules_server, server;
};

/* links.c */
void ebb_links_keep_parent(struct ebb_overlay *overlay, enum ebb_standing rank,
                           const struct ebb_peer *parent, const char *address);
void ebb_links_want_direct(struct ebb_overlay *overlay, struct ebb_peer *peer);
void ebb_links_end_strangers(struct ebb_overlay *overlay);
void ebb_links_tick(struct ebb_overlay *overlay);
void ebb_links_free(struct ebb_overlay *overlay);

/* NULL for a channel that is not a member's. */
struct ebb_link *ebb_link_heard(struct ebb_overlay *overlay, uint64_t channel,
                                const struct ebb_key *caller);
struct ebb_link *ebb_link_to(const struct ebb_overlay *overlay, const struct ebb_key *key);
bool ebb_link_send(struct ebb_overlay *overlay, struct ebb_link *link, struct ebb_text frame);

/* True if the piece is the last. The frame is then in `whole`, which the caller frees. */
bool ebb_link_take_piece(struct ebb_overlay *overlay, struct ebb_link *link, struct ebb_reader *in,
                         struct ebb_buffer *whole);

/* pings.c */
void ebb_link_ping(struct ebb_overlay *overlay, struct ebb_link *link);
void ebb_link_take_ping(struct ebb_overlay *overlay, struct ebb_link *link, struct ebb_reader *in);
void ebb_link_take_pong(struct ebb_overlay *overlay, struct ebb_link *link, struct ebb_reader *in);

/* gossip.c */
void ebb_gossip_flood_own(struct ebb_overlay *overlay); /* At each tick, with what has waited. */
void ebb_gossip_greet(struct ebb_overlay *overlay, struct ebb_link *link);
void ebb_gossip_compare(struct ebb_overlay *overlay, struct ebb_link *link, uint64_t fingerprint);
void ebb_gossip_take_digest(struct ebb_overlay *overlay, struct ebb_link *link,
                            struct ebb_reader *in);
void ebb_gossip_take_pages(struct ebb_overlay *overlay, const struct ebb_link *from,
                           struct ebb_reader *in);

/* calls.c */
void ebb_calls_tick(struct ebb_overlay *overlay);
void ebb_calls_take(struct ebb_overlay *overlay, struct ebb_link *link, struct ebb_reader *in);

static inline void ebb_overlay_note_time(struct ebb_overlay *overlay)
{
    overlay->now = overlay->setup.host.monotonic(overlay->setup.host.context);
}

#endif
