/* Tells feeds about new events. Patterns are matched once for each topic, not for each event, so
 * the cost of a commit follows the feeds that it concerns. It belongs to the loop's thread. */
#ifndef EBB_EVENTMGR_ROUTER_H
#define EBB_EVENTMGR_ROUTER_H

#include "eventmgr/feed.h"
#include "eventmgr/notice.h"

struct ebb_router;

struct ebb_router *ebb_router_new(int64_t head);
void ebb_router_free(struct ebb_router **router);

/* Borrows the feed, and offers it the log so far. A higher priority is told first. */
void ebb_router_add(struct ebb_router *router, struct ebb_feed *feed, int64_t priority);
void ebb_router_set_priority(struct ebb_router *router, struct ebb_feed *feed, int64_t priority);
void ebb_router_remove(struct ebb_router *router, struct ebb_feed *feed);

void ebb_router_announce(struct ebb_router *router, const struct ebb_notice *notice);

#endif
