/* Whether events may go by way of the fallback. A node drops whatever is not past an origin's
 * highest number, so one that is to have all of an origin's events must never be sent them with a
 * hole: what was left out would be taken for a repeat when it came the usual way. */
#ifndef EBB_NETMGR_OVERLAY_DETOUR_H
#define EBB_NETMGR_OVERLAY_DETOUR_H

#include "netmgr/overlay/atlas.h"

/* A node on the fallback's way, below where the two ways meet, that makes the detour unsafe; then
 * `*reason` says what it does. NULL if there is none. */
const struct ebb_peer *ebb_detour_obstacle(const struct ebb_atlas *atlas, const char **reason);

#endif
