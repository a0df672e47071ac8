/* One attempt at a call, by URL or through the tunnel. It belongs to the event loop's thread. */
#ifndef EBB_NODE_ACTIONS_ATTEMPT_H
#define EBB_NODE_ACTIONS_ATTEMPT_H

#include "eventmgr/poster.h"
#include "node/actions/message.h"
#include "node/tunnel/tunnel.h"

struct ebb_attempt;

/* All of it is borrowed. */
struct ebb_ways_out {
    struct ebb_poster *poster;
    struct ebb_tunnel *tunnel;
    struct ebb_db *db; /* For the directory. */
    struct ebb_soap_parser *parser;
};

struct ebb_attempt_setup {
    const struct ebb_ways_out *ways;
    const struct ebb_service *service; /* Copied, since a reload may replace it. */
    int64_t timeout;
    struct ebb_arena *arena; /* For that, and for the outcome. */
    void (*done)(void *context, struct ebb_call_outcome outcome);
    void *context;
};

/* `done` is called once, from the loop, and the attempt has ended by then. If it cannot even start,
 * this gives NULL and `*failure` instead. */
struct ebb_attempt *ebb_attempt_start(const struct ebb_attempt_setup *setup,
                                      const struct ebb_pending_call *call,
                                      struct ebb_call_outcome *failure);
void ebb_attempt_cancel(struct ebb_attempt **attempt);

#endif
