/* The commands that work with rules and files, and need no node. */
#ifndef EBB_NODE_OFFLINE_COMMANDS_H
#define EBB_NODE_OFFLINE_COMMANDS_H

#include <yajl/yajl_tree.h>

#include "node/cli.h"
#include "node/offline/replay.h"

extern const struct ebb_command ebb_command_replay;
extern const struct ebb_command ebb_command_rules_check;
extern const struct ebb_command ebb_command_rules_test;

/* Starts a replay of the rules that --rules names, and with `operands` those too. */
enum ebb_status ebb_replay_from_args(const struct ebb_args *args, bool operands,
                                     const struct ebb_replay_options *options,
                                     struct ebb_replay **replay, struct ebb_error *error);
void ebb_replay_print_counts(const struct ebb_replay *replay, bool with_tracks);

/* Appends what ebb_engine_explain gave, as lines for people. */
void ebb_explain_print(struct ebb_buffer *out, yajl_val rule);

#endif
