/* Ties the overlay to the node's store: joining, events up and down the tree, and the directory.
 * It belongs to the loop's thread, reads through the loop's connection and writes through jobs. It
 * has no sockets or timers of its own, so a simulation can run many. */
#ifndef EBB_NODE_NETWORK_NETWORK_H
#define EBB_NODE_NETWORK_NETWORK_H

#include "netmgr/directory.h"
#include "netmgr/overlay/overlay.h"
#include "netmgr/overlay/ties.h"
#include "node/store/writer.h"

struct ebb_network;

/* All of it is borrowed. */
struct ebb_network_setup {
    const struct ebb_settings *settings;
    const struct ebb_key_pair *keys;
    struct ebb_timekeeper *timekeeper;
    struct ebb_db *db;
    struct ebb_writer *writer;
    struct ebb_wires wires;
    const char *http_address;
    const char *address; /* For other nodes to dial. Empty if it does not listen. */

    /* On the writer's thread. */
    struct ebb_directory (*directory)(void *context, struct ebb_db *db);

    void (*on_directory_changed)(void *context);                    /* By other nodes' pages. */
    void (*on_refused)(void *context, const struct ebb_error *why); /* It has no parent then. */
    void *context;
};

/* Free the network whatever the result. */
enum ebb_status ebb_network_start(const struct ebb_network_setup *setup,
                                  struct ebb_network **network, struct ebb_error *error);

/* It submits no more jobs. Free it once those that it has submitted have come back. */
void ebb_network_stop(struct ebb_network *network);
void ebb_network_free(struct ebb_network **network);

void ebb_network_tick(struct ebb_network *network); /* Every EBB_OVERLAY_TICK_MS. */
void ebb_network_take_outlook(struct ebb_network *network, const struct ebb_outlook *outlook);

bool ebb_network_admits(struct ebb_network *network, const struct ebb_key *link_key);
struct ebb_overlay *ebb_network_overlay(struct ebb_network *network);

/* For an EBB_WRITE_TABLES job. Appends the invitation. */
enum ebb_status ebb_network_invite(const struct ebb_network *network, struct ebb_db *db,
                                   int64_t expires, struct ebb_buffer *out,
                                   struct ebb_error *error);

/* Revoking takes three steps: find the node; record it in an EBB_WRITE_TABLES job; reread. */
enum ebb_status ebb_network_find_revocable(struct ebb_network *network, struct ebb_text name,
                                           struct ebb_tie *tie, struct ebb_error *error);
enum ebb_status ebb_network_dismiss(const struct ebb_network *network, struct ebb_db *db,
                                    const struct ebb_tie *tie, struct ebb_error *error);
void ebb_network_reread_ties(struct ebb_network *network);

/* Appends a JSON array with an object for each node. A `survey` adds each one's links to its
 * parents and what it last said of itself, and asks them all again. */
enum ebb_status ebb_network_write_peers(struct ebb_network *network, bool survey,
                                        struct ebb_buffer *out, struct ebb_error *error);

/* Checks that `to` is a role or a node below, or was once pushed to. `role` gets that of a node, or
 * else the empty string. */
enum ebb_status ebb_network_check_target(struct ebb_network *network, const char *to,
                                         char role[EBB_NODE_NAME_SIZE], struct ebb_error *error);

/* Appends a JSON object for each node below and each document that it runs or is to run. Unless
 * `to` is empty, only for the nodes of that name or role. */
enum ebb_status ebb_network_write_rollout(struct ebb_network *network, const char *to,
                                          struct ebb_buffer *out, struct ebb_error *error);

/* How far the events that the node `name` took have been stored here, and announced. The horizon is
 * EBB_FOREVER unless that node is below this one, and EBB_NO_TIME while nothing is heard of it. */
struct ebb_promise ebb_network_promise_of(struct ebb_network *network, struct ebb_text name);

struct ebb_network_totals {
    int64_t nodes, unreachable_nodes;
    int64_t
        backlog;  /* Stored events that the parent has yet to pass, whether or not it gets them. */
    int64_t sent; /* Events, counting each attempt. The rest are since the start as well. */
    int64_t declined; /* Batches from children. */
    struct ebb_overlay_counts frames;
};

struct ebb_network_totals ebb_network_totals(struct ebb_network *network);

#endif
