/* The tags of a cycle and of the one before it, in the order in which they first came. */
#ifndef EBB_FUSION_ALE_TAGS_H
#define EBB_FUSION_ALE_TAGS_H

#include "core/map.h"
#include "fusion/epc/epc.h"

enum { EBB_ALE_MAX_TAGS = 200000, EBB_ALE_MAX_WAYS = 10000 };

struct ebb_ale_tag {
    struct ebb_epc epc;
    int64_t first_seen; /* The times of its reads in the last cycle that had any. */
    int64_t last_seen;
    int64_t heard; /* When its last read came, by the elapsed clock; or EBB_NO_TIME. */
    uint32_t way;  /* Of that read: one more than an index into `ways`, or 0 for none. */
    bool is_current;
    bool was_known; /* In the cycle before. */
    bool is_gone;   /* Set when a cycle ends. A tag that is only in doubt is not gone. */
};

/* Zeroed but for `room`, it is empty and ready. */
struct ebb_ale_tags {
    size_t *room; /* How many more tags there may be, in all sets that share it. */
    struct ebb_ale_tag *items;
    size_t count;
    size_t capacity;
    struct ebb_map index;
    struct ebb_map ways; /* By which reads have come; see cycles.h. */
};

/* Finds or adds. The tag is valid until the next change. NULL if there is no room. */
struct ebb_ale_tag *ebb_ale_tags_put(struct ebb_ale_tags *tags, const struct ebb_epc *epc);

/* Gives what a tag's `way` should be. That is 0 for empty text, and when there is no room. */
uint32_t ebb_ale_tags_put_way(struct ebb_ale_tags *tags, struct ebb_text way);
struct ebb_text ebb_ale_tags_way(const struct ebb_ale_tags *tags, uint32_t way);

/* Goes on to the next cycle: drops the tags that are gone, and makes the others known. */
void ebb_ale_tags_roll(struct ebb_ale_tags *tags);

/* Appends the tags that the next cycle will know, or with `of_next` false those that this one does.
 * The format is stored: two bytes of length in bits, big-endian, and the bits. With its top bit
 * set, the length is in bytes, of the way of the tags that follow. */
void ebb_ale_tags_save(const struct ebb_ale_tags *tags, bool of_next, struct ebb_buffer *out);

/* Adds saved tags as known. Returns how many found no room. */
int64_t ebb_ale_tags_restore(struct ebb_ale_tags *tags, struct ebb_text saved);

void ebb_ale_tags_free(struct ebb_ale_tags *tags); /* Leaves it empty and ready. */

#endif
