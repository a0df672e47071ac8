/* Reads the rule files that --rules names. A zeroed set is empty and ready. */
#ifndef EBB_NODE_OFFLINE_RULE_FILES_H
#define EBB_NODE_OFFLINE_RULE_FILES_H

#include "fusion/engine.h"

struct ebb_rule_files {
    struct ebb_rule_source *sources;
    size_t count;
    size_t capacity;
    struct ebb_arena arena;
};

/* Adds a file, or the .ebb files of a folder in order of name. */
enum ebb_status ebb_rule_files_add(struct ebb_rule_files *files, const char *path,
                                   struct ebb_error *error);
void ebb_rule_files_free(struct ebb_rule_files *files);

#endif
