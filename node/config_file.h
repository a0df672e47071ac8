/* Reads a configuration file into entries that remember their lines. It knows the names of the
 * keys, and nothing of what they mean. For one thread at a time, as libconfuse is. */
#ifndef EBB_NODE_CONFIG_FILE_H
#define EBB_NODE_CONFIG_FILE_H

#include "core/arena.h"

struct ebb_config_key {
    const char *name; /* NULL ends a list. */
    bool repeats;
    const struct ebb_config_key *keys; /* Makes it a section: name TITLE { key = value ... } */
};

/* One value, or one section. Each value of a list is an entry of its own. */
struct ebb_config_entry {
    const struct ebb_config_key *key;
    const char *text; /* The value, or the section's title. */
    int line;
    struct ebb_config_entry *entries; /* The section's. */
    struct ebb_config_entry *next;
};

/* `*entries` are in the file's order and live in `arena`. A failure starts with "PATH:LINE: ". */
enum ebb_status ebb_config_read(const char *path, const struct ebb_config_key *keys,
                                struct ebb_arena *arena, struct ebb_config_entry **entries,
                                struct ebb_error *error);

#endif
