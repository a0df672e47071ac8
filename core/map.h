/* A hash table from text to one word, which only grows or is cleared. A zeroed map is ready. */
#ifndef EBB_CORE_MAP_H
#define EBB_CORE_MAP_H

#include "core/arena.h"

struct ebb_map_entry {
    struct ebb_text key; /* The map's own copy, followed by a NUL. */
    uint64_t hash;
    union {
        void *pointer;
        int64_t number;
    };
};

struct ebb_map {
    struct ebb_map_entry *entries; /* In order of insertion. */
    size_t count;
    size_t capacity;
    uint32_t *slots; /* One more than an index into entries; 0 is free. */
    size_t slot_count;
    struct ebb_arena keys;
};

/* An entry is valid until the next put. A put of a new key gives an entry whose word is zero. */
struct ebb_map_entry *ebb_map_find(const struct ebb_map *map, struct ebb_text key);
struct ebb_map_entry *ebb_map_put(struct ebb_map *map, struct ebb_text key);

void ebb_map_free(struct ebb_map *map); /* Leaves it empty and ready. */

#endif
