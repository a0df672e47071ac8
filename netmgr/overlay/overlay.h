/* A node's part in the network: its links, the pages that it passes on, and calls between nodes.
 * It does no I/O of its own, and belongs to one thread. */
#ifndef EBB_NETMGR_OVERLAY_OVERLAY_H
#define EBB_NETMGR_OVERLAY_OVERLAY_H

#include "netmgr/overlay/atlas.h"
#include "netmgr/overlay/frames.h"
#include "netmgr/overlay/network_clock.h"
#include "netmgr/overlay/wires.h"

enum { EBB_OVERLAY_TICK_MS = 100, EBB_MAX_CALL_BYTES = 17 * 1024 * 1024 };

struct ebb_overlay;

/* None of these may free the overlay. Times are microseconds. */
struct ebb_overlay_host {
    int64_t (*monotonic)(void *context);
    int64_t (*network_time)(void *context, struct ebb_clock_status *status);

    /* From the parent that the node takes its time from. NULL if its clock is not set. */
    void (*on_sample)(void *context, const struct ebb_clock_sample *sample);

    /* The first link to a node has come up, or the last has gone down. */
    void (*on_link)(void *context, const struct ebb_key *key, const char *name, bool up);

    /* A frame of a type that the overlay leaves to its host, from a member. */
    void (*on_frame)(void *context, const struct ebb_key *sender, unsigned type,
                     struct ebb_reader *in);

    /* A frame from a caller that is no member, or on a channel that the host dialled itself. */
    void (*on_guest_frame)(void *context, uint64_t channel, const struct ebb_key *caller,
                           unsigned type, struct ebb_reader *in);

    int64_t (*backlog)(void *context); /* To tell the neighbours. */
    void *context;
};

struct ebb_overlay_setup {
    const struct ebb_key_pair *keys; /* Borrowed. */
    struct ebb_wires wires;
    struct ebb_overlay_host host;
    int64_t link_timeout; /* In milliseconds. */
};

/* Restore the saved pages into its atlas, and give it a card, before the first tick. */
struct ebb_overlay *ebb_overlay_new(const struct ebb_overlay_setup *setup);
void ebb_overlay_free(struct ebb_overlay **overlay); /* No call may be under way. */

/* With its members and routes up to date. */
struct ebb_atlas *ebb_overlay_atlas(struct ebb_overlay *overlay);
void ebb_overlay_restore(struct ebb_overlay *overlay, struct ebb_text sealed, int64_t seen);

/* `addresses` has that of each rank of parent that the card names. */
void ebb_overlay_set_card(struct ebb_overlay *overlay, const struct ebb_card *card,
                          char addresses[EBB_PARENT_RANKS][EBB_ADDRESS_SIZE]);

/* Replaces one of the node's own pages. The host gives only those of the directory. */
void ebb_overlay_publish(struct ebb_overlay *overlay, unsigned number, struct ebb_text body);

/* A number that changes with the node's rules, so that the nodes above know when to ask again. */
void ebb_overlay_set_rules_stamp(struct ebb_overlay *overlay, int64_t stamp);

void ebb_overlay_tick(struct ebb_overlay *overlay); /* Every EBB_OVERLAY_TICK_MS. */
void ebb_overlay_receive(struct ebb_overlay *overlay, uint64_t channel,
                         const struct ebb_key *caller, struct ebb_text message);

/* Sends a frame to a neighbour. It may still be lost. */
bool ebb_overlay_send(struct ebb_overlay *overlay, const struct ebb_key *neighbour,
                      struct ebb_text frame);

/* What a neighbour last said of itself, and how its link is doing. Times are microseconds. */
struct ebb_link_status {
    bool dialled;
    int64_t round_trip;
    int64_t up_for;
    struct ebb_clock_status clock;
    int64_t backlog;
};

/* False if no link to the node is up. `status` may be NULL. */
bool ebb_overlay_link(const struct ebb_overlay *overlay, const struct ebb_key *key,
                      struct ebb_link_status *status);

/* Since the start. */
struct ebb_overlay_counts {
    int64_t unsent;     /* Frames for which there was no link, no route or no room. */
    int64_t unreadable; /* Frames that were malformed, forged, or of another version. */
    int64_t relayed;
};

struct ebb_overlay_counts ebb_overlay_counts(const struct ebb_overlay *overlay);

/* Calls go by the shortest way, sealed from end to end. Each is made at most once. */

struct ebb_overlay_call;

/* `failure` is NULL on success. The reply is valid during the call. */
typedef void ebb_reply_fn(void *context, struct ebb_text reply, const struct ebb_error *failure);

/* Copies the request. `done` is called once, later, unless the call is cancelled first; the call
 * ends when it returns. `timeout` is in milliseconds. */
enum ebb_status ebb_overlay_call(struct ebb_overlay *overlay, struct ebb_text node_key,
                                 struct ebb_text request, int64_t timeout, ebb_reply_fn *done,
                                 void *context, struct ebb_overlay_call **call,
                                 struct ebb_error *error);
void ebb_overlay_cancel(struct ebb_overlay_call **call);
void ebb_overlay_fail_calls(struct ebb_overlay *overlay); /* For a stop. No more are made. */

/* A plain value, to be kept until the answer. */
struct ebb_overlay_caller {
    struct ebb_key key;
    uint64_t call;
};

/* The request is valid during the call. */
typedef void ebb_serve_fn(void *context, const struct ebb_overlay_caller *caller,
                          struct ebb_text request);

void ebb_overlay_serve(struct ebb_overlay *overlay, ebb_serve_fn *serve, void *context);

/* Requests that start with this byte go to a server of their own. They are rare, and so follow the
 * links that there are: no direct one is dialled for them. */
enum { EBB_RULES_CALL = 82 };

void ebb_overlay_serve_rules(struct ebb_overlay *overlay, ebb_serve_fn *serve, void *context);

void ebb_overlay_answer(struct ebb_overlay *overlay, const struct ebb_overlay_caller *caller,
                        struct ebb_text reply);

#endif
