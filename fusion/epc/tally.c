#include "fusion/epc/tally.h"

#include <stdlib.h>

#include "core/memory.h"

/* Groups have a table of their own because core/map.h hashes a byte at a time and keeps its keys
 * apart, which would cost more than all the rest of a read. */

enum { FIRST_CAPACITY = 64 };

static size_t hash_of(const struct ebb_epc_group *group)
{
    const uint64_t *value = group->value;
    uint64_t small = (uint64_t)group->pattern << 6 | group->partition << 3 | value[EBB_EPC_FILTER];
    uint64_t hash = small * UINT64_C(0x9E3779B97F4A7C15) +
                    value[EBB_EPC_COMPANY] * UINT64_C(0xC2B2AE3D27D4EB4F) +
                    value[EBB_EPC_REFERENCE] * UINT64_C(0x165667B19E3779F9) +
                    value[EBB_EPC_SERIAL] * UINT64_C(0xD6E8FEB86659FD93);
    return (size_t)((hash ^ hash >> 32) * UINT64_C(0x9E3779B97F4A7C15) >> 32);
}

static int compare_groups(const void *left, const void *right)
{
    const struct ebb_epc_group *a = left, *b = right;
    if (a->pattern != b->pattern)
        return a->pattern < b->pattern ? -1 : 1;
    for (unsigned field = 0; field < EBB_EPC_FIELD_COUNT; field++)
        if (a->value[field] != b->value[field])
            return a->value[field] < b->value[field] ? -1 : 1;
    return (int)a->partition - (int)b->partition;
}

static bool is_same(const struct ebb_epc_group *a, const struct ebb_epc_group *b)
{
    return a->pattern == b->pattern && a->partition == b->partition &&
           memcmp(a->value, b->value, sizeof a->value) == 0;
}

/* The slot that holds the group, or the free one where it belongs. */
static struct ebb_epc_group *slot_for(const struct ebb_epc_tally *tally,
                                      const struct ebb_epc_group *group)
{
    for (size_t at = hash_of(group);; at++) {
        struct ebb_epc_group *slot = &tally->groups[at & (tally->capacity - 1)];
        if (slot->reads == 0 || is_same(slot, group))
            return slot;
    }
}

static void double_capacity(struct ebb_epc_tally *tally)
{
    struct ebb_epc_group *old = tally->groups;
    size_t old_capacity = tally->capacity;
    tally->capacity = old_capacity > 0 ? old_capacity * 2 : FIRST_CAPACITY;
    tally->groups = ebb_must(calloc(tally->capacity, sizeof *old));
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].reads > 0)
            *slot_for(tally, &old[i]) = old[i];
    free(old);
}

static void add_group(struct ebb_epc_tally *tally, const struct ebb_epc_group *group)
{
    if (tally->group_count >= tally->capacity / 4 * 3)
        double_capacity(tally);
    struct ebb_epc_group *slot = slot_for(tally, group);
    if (slot->reads > 0) {
        slot->reads += group->reads;
    } else {
        *slot = *group;
        tally->group_count++;
    }
}

static const struct ebb_epc_pattern *find(struct ebb_epc_pattern_list list,
                                          const struct ebb_epc_fields *tag)
{
    return list.count > 0 ? ebb_epc_patterns_find(list.items, list.count, tag) : NULL;
}

void ebb_epc_tally_add(struct ebb_epc_tally *tally, const struct ebb_epc_fields *tag)
{
    const struct ebb_epc_query *query = tally->query;
    tally->reads++;
    tally->raw += tag->scheme == EBB_EPC_RAW;
    if ((query->include.count > 0 && find(query->include, tag) == NULL) ||
        find(query->exclude, tag) != NULL) {
        tally->filtered_out++;
        return;
    }
    const struct ebb_epc_pattern *pattern = find(query->groups, tag);
    if (pattern == NULL) {
        tally->ungrouped++;
        return;
    }
    struct ebb_epc_fields reduced = *tag;
    ebb_epc_pattern_reduce(pattern, &reduced);
    struct ebb_epc_group group = {.reads = 1,
                                  .partition = reduced.partition,
                                  .pattern = (uint32_t)(pattern - query->groups.items)};
    memcpy(group.value, reduced.value, sizeof group.value);
    add_group(tally, &group);
}

void ebb_epc_tally_merge(struct ebb_epc_tally *tally, struct ebb_epc_tally *other)
{
    if (other->group_count > tally->group_count) {
        struct ebb_epc_tally larger = *other;
        *other = *tally;
        *tally = larger;
    }
    tally->reads += other->reads;
    tally->raw += other->raw;
    tally->filtered_out += other->filtered_out;
    tally->ungrouped += other->ungrouped;
    /* Slots taken in order would pile up in one part of a table that had yet to grow. */
    while (tally->capacity / 4 * 3 < tally->group_count + other->group_count)
        double_capacity(tally);
    for (size_t i = 0; i < other->capacity; i++)
        if (other->groups[i].reads > 0)
            add_group(tally, &other->groups[i]);
    ebb_epc_tally_free(other);
}

void ebb_epc_tally_sort(struct ebb_epc_tally *tally)
{
    size_t count = 0;
    for (size_t i = 0; i < tally->capacity; i++)
        if (tally->groups[i].reads > 0)
            tally->groups[count++] = tally->groups[i];
    if (count > 0)
        qsort(tally->groups, count, sizeof *tally->groups, compare_groups);
}

void ebb_epc_tally_write_name(struct ebb_buffer *out, const struct ebb_epc_tally *tally,
                              const struct ebb_epc_group *group)
{
    const struct ebb_epc_pattern *pattern = &tally->query->groups.items[group->pattern];
    struct ebb_epc_fields tag = {.scheme = pattern->scheme, .partition = group->partition};
    memcpy(tag.value, group->value, sizeof tag.value);
    ebb_epc_pattern_write_group(out, pattern, &tag);
}

void ebb_epc_tally_free(struct ebb_epc_tally *tally)
{
    free(tally->groups);
    *tally = (struct ebb_epc_tally){.query = tally->query};
}
