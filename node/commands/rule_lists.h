/* What `rules list` shares with the commands that change the repository. */
#ifndef EBB_NODE_COMMANDS_RULE_LISTS_H
#define EBB_NODE_COMMANDS_RULE_LISTS_H

#include "node/client/request.h"

#define EBB_DOCUMENTS_PATH "/api/v1/documents"
#define EBB_ROLLOUT_PATH "/api/v1/rollout"

extern const struct ebb_command ebb_command_rules_list, ebb_command_rules_show,
    ebb_command_rules_versions;
extern const struct ebb_command ebb_command_rules_push, ebb_command_rules_rollback,
    ebb_command_rules_remove;

/* People name a document by the path that they pushed, too. An absent operand gives NULL. */
const char *ebb_document_name_of(const char *path);
const char *ebb_document_operand(const struct ebb_args *args, size_t index);

/* Prints which versions the nodes that --to names run. Returns the exit status. */
int ebb_rollout_print(const struct ebb_args *args, bool follows);

#endif
