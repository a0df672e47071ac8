/* Tells feeds about new events. Patterns are matched once for each topic, not for each event, so
 * the cost of a commit follows the feeds that it concerns. It belongs to the loop's thread. */
#ifndef EBB_EVENTMGR_FANOUT_H
#define EBB_EVENTMGR_FANOUT_H

#include "eventmgr/feed.h"
#include "eventmgr/notice.h"

struct ebb_fanout;

struct ebb_fanout *ebb_fanout_new(int64_t head);
void ebb_fanout_free(struct ebb_fanout **fanout);

/* Borrows the feed, and offers it the log so far. */
void ebb_fanout_add(struct ebb_fanout *fanout, struct ebb_feed *feed);
void ebb_fanout_remove(struct ebb_fanout *fanout, struct ebb_feed *feed);

/* Returns whether it concerned any feed. */
bool ebb_fanout_announce(struct ebb_fanout *fanout, const struct ebb_notice *notice);

#endif
