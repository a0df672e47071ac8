/* The link that the demo cuts: a TCP relay, slow enough for a backlog to be seen draining. */
#ifndef EBB_NODE_DEMO_CABLE_H
#define EBB_NODE_DEMO_CABLE_H

#include <event2/event.h>

#include "node/demo/port.h"

enum { EBB_CABLE_KILOBITS = 500 }; /* A second, each way. */

struct ebb_cable;

/* Carries bytes while `base` runs. Free it whatever the result. */
enum ebb_status ebb_cable_new(struct event_base *base, struct ebb_cable **cable,
                              struct ebb_error *error);
void ebb_cable_free(struct ebb_cable **cable);

/* What is sent to the near end comes out at the far end, where a node should listen. */
const char *ebb_cable_near_end(const struct ebb_cable *cable);
const char *ebb_cable_far_end(const struct ebb_cable *cable);

/* Ends its connections, with whatever was on its way, and any that are made until it is mended. */
void ebb_cable_cut(struct ebb_cable *cable);
void ebb_cable_mend(struct ebb_cable *cable);

#endif
