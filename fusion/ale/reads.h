/* Finds the tags in an event, however its reader names and spells them. */
#ifndef EBB_FUSION_ALE_READS_H
#define EBB_FUSION_ALE_READS_H

#include "core/event.h"
#include "fusion/epc/epc.h"

/* The tag is valid during the call. */
typedef void ebb_ale_read_fn(void *context, const struct ebb_epc *epc);

/* Passes on each tag under the best of the known keys that has any. Returns how many there were.
 * A pure identity counts only if there is nothing else, as the tag with the filter value 0. */
size_t ebb_ale_find_reads(const struct ebb_event *event, ebb_ale_read_fn *take, void *context);

#endif
