/* Filters reads, groups them and counts each group: the map and the reduce of `epc count`. Memory
 * grows with the groups only. A tally belongs to one thread; several are merged at the end. */
#ifndef EBB_FUSION_EPC_TALLY_H
#define EBB_FUSION_EPC_TALLY_H

#include "fusion/epc/pattern.h"

struct ebb_epc_query {
    struct ebb_epc_pattern_list include; /* If it is empty, every tag is included. */
    struct ebb_epc_pattern_list exclude;
    struct ebb_epc_pattern_list groups; /* Pairwise disjoint. */
};

struct ebb_epc_group {
    uint64_t reads;
    uint64_t value[EBB_EPC_FIELD_COUNT]; /* With `partition`, a reduced tag: see pattern.h. */
    uint32_t partition;
    uint32_t pattern; /* An index into the query's groups. */
};

/* Start with {.query = ...}, which must outlive it. */
struct ebb_epc_tally {
    const struct ebb_epc_query *query;
    uint64_t reads;
    uint64_t raw; /* Reads of raw tags, whether filtered out or not. */
    uint64_t filtered_out;
    uint64_t ungrouped; /* ALE's default group. */

    struct ebb_epc_group *groups; /* Until it is sorted, a hash table where no reads means free. */
    size_t group_count;
    size_t capacity;
};

void ebb_epc_tally_add(struct ebb_epc_tally *tally, const struct ebb_epc_fields *tag);

/* Adds `other`, which has the same query, and frees it. */
void ebb_epc_tally_merge(struct ebb_epc_tally *tally, struct ebb_epc_tally *other);

/* Puts the groups first in `groups`, by pattern and then by value. Nothing can be added after. */
void ebb_epc_tally_sort(struct ebb_epc_tally *tally);

void ebb_epc_tally_write_name(struct ebb_buffer *out, const struct ebb_epc_tally *tally,
                              const struct ebb_epc_group *group);

void ebb_epc_tally_free(struct ebb_epc_tally *tally); /* Leaves it empty and ready. */

#endif
