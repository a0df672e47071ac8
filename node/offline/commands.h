/* The commands that work with rules and files, and need no node. */
#ifndef EBB_NODE_OFFLINE_COMMANDS_H
#define EBB_NODE_OFFLINE_COMMANDS_H

#include "node/cli.h"

extern const struct ebb_command ebb_command_replay;
extern const struct ebb_command ebb_command_rules_check;
extern const struct ebb_command ebb_command_rules_test;

/* Appends what ebb_engine_explain gave, as lines for people. */
void ebb_explain_print(struct ebb_buffer *out, struct ebb_text json);

#endif
