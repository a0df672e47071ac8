#include "fusion/input/file_ids.h"

#include <inttypes.h>
#include <stdio.h>

/* SplitMix64's finaliser. The node compares the content too, so this need not resist an attack. */
static uint64_t mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) + UINT64_C(0x9e3779b97f4a7c15);
    state = (state ^ (state >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    state = (state ^ (state >> 27)) * UINT64_C(0x94d049bb133111eb);
    return state ^ (state >> 31);
}

void ebb_file_ids_add(struct ebb_file_ids *ids, const struct ebb_event *event)
{
    uint64_t parts = 0; /* A sum, so that the order of the columns does not matter. */
    for (size_t i = 0; i < event->part_count; i++)
        parts +=
            mix(mix(0, ebb_text_hash(event->parts[i].key)), ebb_text_hash(event->parts[i].value));
    const uint64_t words[] = {(uint64_t)event->time, (uint64_t)event->end,
                              ebb_text_hash(event->topic), ebb_text_hash(event->source), parts};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        ids->chain = mix(ids->chain, words[i]);
    if (ids->count++ == 0)
        ids->first = ids->chain;
}

struct ebb_text ebb_file_ids_last(struct ebb_file_ids *ids, uint64_t salt)
{
    int length = snprintf(ids->id, sizeof ids->id, "%s%08" PRIx32 "%08" PRIx64 "%08" PRIx32,
                          salt == 0 ? EBB_LASTING_ID : "rows:", (uint32_t)(ids->first ^ salt),
                          ids->count, (uint32_t)(ids->chain ^ (salt >> 32)));
    return (struct ebb_text){ids->id, (size_t)length};
}
