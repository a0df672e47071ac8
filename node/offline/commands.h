/* The commands that work with rules and files, and need no node. */
#ifndef EBB_NODE_OFFLINE_COMMANDS_H
#define EBB_NODE_OFFLINE_COMMANDS_H

#include <yajl/yajl_tree.h>

#include "node/cli.h"
#include "node/offline/replay.h"
#include "node/offline/rule_files.h"

extern const struct ebb_command ebb_command_replay;
extern const struct ebb_command ebb_command_rules_check;
extern const struct ebb_command ebb_command_rules_test;

extern const struct ebb_option ebb_ontology_option[];

/* Adds what --ontology names. */
enum ebb_status ebb_ontologies_from_args(const struct ebb_args *args, struct ebb_rule_files *files,
                                         struct ebb_error *error);

/* Adds what --rules and --ontology name, and with `operands` those too. */
enum ebb_status ebb_rule_files_from_args(const struct ebb_args *args, bool operands,
                                         struct ebb_rule_files *files, struct ebb_error *error);

void ebb_replay_print_counts(const struct ebb_replay *replay, bool with_tracks);

/* Appends what ebb_engine_explain gave, as lines for people. */
void ebb_explain_print(struct ebb_buffer *out, yajl_val rule);

#endif
