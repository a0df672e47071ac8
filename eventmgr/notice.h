/* What one commit added to the log: enough to wake the cursors that it concerns.
 * A zeroed notice is empty and ready. */
#ifndef EBB_EVENTMGR_NOTICE_H
#define EBB_EVENTMGR_NOTICE_H

#include "core/map.h"
#include "eventmgr/packed.h"

struct ebb_notice {
    int64_t after;         /* The events are at the `count` positions above this one. */
    struct ebb_map topics; /* Each distinct topic once. */
    uint32_t *topic_of;    /* For each event, an index into topics.entries. */
    size_t count;
    size_t capacity;
    struct ebb_packed *rows; /* The last of the events, or all. May be NULL. */
};

void ebb_notice_add(struct ebb_notice *notice, struct ebb_text topic);
void ebb_notice_free(struct ebb_notice *notice); /* Leaves it empty and ready. */

#endif
