/* Reads the rule files and ontologies that --rules and --ontology name. A zeroed set is empty and
 * ready. */
#ifndef EBB_NODE_OFFLINE_RULE_FILES_H
#define EBB_NODE_OFFLINE_RULE_FILES_H

#include "fusion/engine.h"

struct ebb_rule_files {
    struct ebb_rule_source *sources;
    size_t count;
    size_t capacity;
    struct ebb_arena arena;
};

/* Adds a file, or the .ebb and .ttl files of a folder in order of name. */
enum ebb_status ebb_rule_files_add(struct ebb_rule_files *files, const char *path,
                                   struct ebb_error *error);

/* Adds a .ttl file, or those of a folder, which must have some. */
enum ebb_status ebb_rule_files_add_ontology(struct ebb_rule_files *files, const char *path,
                                            struct ebb_error *error);

void ebb_rule_files_add_text(struct ebb_rule_files *files, struct ebb_text name,
                             struct ebb_text text);
void ebb_rule_files_free(struct ebb_rule_files *files);

#endif
