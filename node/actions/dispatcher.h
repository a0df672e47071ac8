/* Makes the calls that the ledger has committed. It belongs to the event loop's thread.
 *
 *   (1) Each service has a lane, which takes its oldest calls: one at a time, unless its
 *       concurrency is higher. No lane waits for another.
 *   (2) A call keeps its place in the lane until its outcome is on disk. So a crash repeats only
 *       the calls in hand, and never one behind a later one.
 *   (3) No attempt starts after a call's deadline, or lasts beyond it.
 *
 * The table says what is to be done, and the dispatcher keeps nothing that a restart would miss. */
#ifndef EBB_NODE_ACTIONS_DISPATCHER_H
#define EBB_NODE_ACTIONS_DISPATCHER_H

#include "node/store/writer.h"
#include "node/tunnel/tunnel.h"

struct ebb_dispatcher;

/* All of it is borrowed. */
struct ebb_dispatcher_setup {
    struct event_base *base;
    struct ebb_db *db; /* Only read. */
    struct ebb_writer *writer;
    struct ebb_timekeeper *timekeeper;
    struct ebb_tunnel *tunnel;
    struct ebb_soap_parser *parser;
    const struct ebb_outbound *outbound;
    const struct ebb_settings *settings;
    int64_t head; /* Of the log before this start. */
};

/* Takes up the calls that were left unfinished. Free the dispatcher whatever the result. */
enum ebb_status ebb_dispatcher_start(const struct ebb_dispatcher_setup *setup,
                                     struct ebb_dispatcher **dispatcher, struct ebb_error *error);

/* Starts no more attempts. Free it once the writer has handed back its jobs. Both take NULL. */
void ebb_dispatcher_stop(struct ebb_dispatcher *dispatcher);
void ebb_dispatcher_free(struct ebb_dispatcher **dispatcher);

void ebb_dispatcher_announce(struct ebb_dispatcher *dispatcher, const struct ebb_notice *notice);

/* Copies them, for the attempts from now on. */
void ebb_dispatcher_set_services(struct ebb_dispatcher *dispatcher,
                                 const struct ebb_services *services);

struct ebb_dispatcher_totals {
    int64_t in_flight; /* Attempts, and outcomes on their way to the disk. */
    int64_t failed_attempts;
};

struct ebb_dispatcher_totals ebb_dispatcher_totals(const struct ebb_dispatcher *dispatcher);

struct ebb_unfinished {
    int64_t calls, flows;
};

/* As of the last commit. What cannot be read counts as none. */
struct ebb_unfinished ebb_dispatcher_unfinished(const struct ebb_dispatcher *dispatcher);

#endif
