#include "core/map.h"

#include <stdlib.h>

#include "core/memory.h"

/* The slot that holds `key`, or the free one where it belongs. */
static uint32_t *slot_for(const struct ebb_map *map, struct ebb_text key, uint64_t hash)
{
    size_t mask = map->slot_count - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        uint32_t *slot = &map->slots[at];
        if (*slot == 0)
            return slot;
        const struct ebb_map_entry *entry = &map->entries[*slot - 1];
        if (entry->hash == hash && ebb_text_equal(entry->key, key))
            return slot;
    }
}

static void double_slots(struct ebb_map *map)
{
    free(map->slots);
    map->slot_count = map->slot_count > 0 ? map->slot_count * 2 : 16;
    map->slots = ebb_alloc(map->slot_count * sizeof *map->slots);
    for (size_t i = 0; i < map->count; i++)
        *slot_for(map, map->entries[i].key, map->entries[i].hash) = (uint32_t)i + 1;
}

struct ebb_map_entry *ebb_map_find(const struct ebb_map *map, struct ebb_text key)
{
    uint32_t slot = map->count > 0 ? *slot_for(map, key, ebb_text_hash(key)) : 0;
    return slot > 0 ? &map->entries[slot - 1] : NULL;
}

struct ebb_map_entry *ebb_map_put(struct ebb_map *map, struct ebb_text key)
{
    if (map->count * 2 >= map->slot_count)
        double_slots(map);
    uint64_t hash = ebb_text_hash(key);
    uint32_t *slot = slot_for(map, key, hash);
    if (*slot == 0) {
        map->entries = ebb_grow(map->entries, &map->capacity, map->count + 1, sizeof *map->entries);
        map->entries[map->count++] = (struct ebb_map_entry){
            .key = ebb_arena_text(&map->keys, key), .hash = hash, .number = 0};
        *slot = (uint32_t)map->count;
    }
    return &map->entries[*slot - 1];
}

void ebb_map_free(struct ebb_map *map)
{
    free(map->entries);
    free(map->slots);
    ebb_arena_free(&map->keys);
    *map = (struct ebb_map){0};
}
