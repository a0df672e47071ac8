/* A node's cursor towards one parent: what it has sent, what is acknowledged, and how much more may
 * go. It does no I/O, and `now` is a monotonic clock in milliseconds.
 *
 *   (1) A stream is an unbroken run of batches. It starts at a position that is acknowledged, and
 *       any loss starts another, so the parent never sees a hole.
 *   (2) The bytes on their way stay within the parent's credit, and within what the link carries
 *       in a second or two, so that calls are not starved. One batch may always go. */
#ifndef EBB_NETMGR_OVERLAY_UPLINK_H
#define EBB_NETMGR_OVERLAY_UPLINK_H

#include "netmgr/overlay/frames.h"

struct ebb_uplink;

struct ebb_uplink *ebb_uplink_new(int64_t position);
void ebb_uplink_free(struct ebb_uplink **uplink);

/* Starts a stream after `position`. With `skips`, the parent need not have what lies before. */
void ebb_uplink_restart(struct ebb_uplink *uplink, int64_t position, bool skips);

int64_t ebb_uplink_acknowledged(const struct ebb_uplink *uplink);
int64_t ebb_uplink_sent(const struct ebb_uplink *uplink);
bool ebb_uplink_is_new(const struct ebb_uplink *uplink); /* Its stream has no batch yet. */

/* How many bytes of events the next batch should hold, or 0 if none may go now. */
size_t ebb_uplink_room(const struct ebb_uplink *uplink, int64_t now);

/* Numbers the batch that `head` describes, which has its `through`, and counts it as sent. */
void ebb_uplink_send(struct ebb_uplink *uplink, struct ebb_batch_head *head, size_t bytes,
                     int64_t now);

/* When receipts are overdue, fills `head` for an empty batch that finds out why, and returns true.
 * Nothing is sent twice merely because the link is slow. */
bool ebb_uplink_probe(struct ebb_uplink *uplink, struct ebb_batch_head *head, int64_t now);

/* False for a receipt that is not about the present stream. */
bool ebb_uplink_take(struct ebb_uplink *uplink, const struct ebb_batch_receipt *receipt,
                     int64_t now);

#endif
