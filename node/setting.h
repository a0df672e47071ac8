/* For the readers of settings. A reader checks one value and stores it; its caller adds the place
 * to a failure. A reader starts nothing and writes no file, as `run --check` calls it too. */
#ifndef EBB_NODE_SETTING_H
#define EBB_NODE_SETTING_H

#include "node/config_file.h"

struct ebb_given {
    void *field;      /* Where the value goes. */
    const char *text; /* The value, or the section's title. It lives as long as the settings. */
    const struct ebb_config_entry *section; /* NULL for a plain value. */
    struct ebb_arena *arena;                /* The settings'. */
    struct ebb_text folder; /* Of the configuration file, with its slash; paths start there. */
    int *line;              /* That a failure is blamed on. */
};

typedef enum ebb_status ebb_setting_reader(const struct ebb_given *given, struct ebb_error *error);

struct ebb_strings {
    const char **all;
    size_t count;
};

ebb_setting_reader ebb_read_string;   /* const char *, which may be empty */
ebb_setting_reader ebb_read_text;     /* const char *, which may not */
ebb_setting_reader ebb_read_path;     /* const char * */
ebb_setting_reader ebb_read_file;     /* const char *, the path of a file that can be read */
ebb_setting_reader ebb_read_secret;   /* const char *, the first line of that file */
ebb_setting_reader ebb_read_switch;   /* bool */
ebb_setting_reader ebb_read_size;     /* int64_t, bytes */
ebb_setting_reader ebb_read_duration; /* int64_t, milliseconds */
ebb_setting_reader ebb_read_span;     /* Likewise, but not forever */
ebb_setting_reader ebb_read_wait;     /* Likewise, and above 0 */
ebb_setting_reader ebb_add_text;      /* struct ebb_strings */
ebb_setting_reader ebb_add_path;      /* struct ebb_strings */

/* Reads each value that the section has for `key` into `field`; with none, leaves it as it is. */
enum ebb_status ebb_read_key(const struct ebb_given *section, const char *key,
                             ebb_setting_reader *read, void *field, struct ebb_error *error);

/* A copy of a short list with a further, zeroed element. */
void *ebb_list_grown(struct ebb_arena *arena, const void *list, size_t count, size_t size);

#endif
