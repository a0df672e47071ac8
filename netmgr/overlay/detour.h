/* Whether events may go by way of the fallback. Nodes above drop whatever is not past an origin's
 * highest number. So an event that the fallback's way filters out would be taken for a repeat when
 * it later came by the parent's, and be lost. */
#ifndef EBB_NETMGR_OVERLAY_DETOUR_H
#define EBB_NETMGR_OVERLAY_DETOUR_H

#include "netmgr/overlay/atlas.h"

/* A node on the fallback's way, below where the two ways meet, that may hold back an event which
 * the parent's way would carry. NULL if there is none. */
const struct ebb_peer *ebb_detour_bottleneck(const struct ebb_atlas *atlas);

#endif
