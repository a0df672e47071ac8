/* Publisher's ids for the events of a file, by which a node knows them when they come again.
 *
 *   (1) An id depends on its event, on those before it, and on nothing else. So a file that has
 *       grown or been saved in another form keeps its ids, and two like rows have different ones.
 *   (2) A file's ids count upwards after a common start, which makes them cheap to store.
 *
 * Nodes remember these ids, so the recipe must not change. */
#ifndef EBB_FUSION_INPUT_FILE_IDS_H
#define EBB_FUSION_INPUT_FILE_IDS_H

#include "core/event.h"

/* A zeroed one is at the start of a file. */
struct ebb_file_ids {
    uint64_t count;
    uint64_t first, chain; /* The digests of the first event, and of all so far. */
    char id[48];
};

/* Takes in the next event. */
void ebb_file_ids_add(struct ebb_file_ids *ids, const struct ebb_event *event);

/* The id of the last one, valid until the next call. Events without times start many a file alike,
 * so for them `salt` should be the `chain` of the whole file. Otherwise it is 0, and the id is a
 * lasting one. */
struct ebb_text ebb_file_ids_last(struct ebb_file_ids *ids, uint64_t salt);

#endif
