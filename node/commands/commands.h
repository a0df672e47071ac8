/* The commands that run a node or talk to one. */
#ifndef EBB_NODE_COMMANDS_COMMANDS_H
#define EBB_NODE_COMMANDS_COMMANDS_H

#include "node/cli.h"

extern const struct ebb_command ebb_command_run;
extern const struct ebb_command ebb_command_demo;
extern const struct ebb_command ebb_command_pub;
extern const struct ebb_command ebb_command_sub;
extern const struct ebb_command ebb_command_history;
extern const struct ebb_command ebb_command_why;
extern const struct ebb_command ebb_command_flows;
extern const struct ebb_command ebb_command_calls;
extern const struct ebb_command ebb_command_rules;
extern const struct ebb_command ebb_command_rules_backtest;
extern const struct ebb_command ebb_command_ontology;
extern const struct ebb_command ebb_command_hid;
extern const struct ebb_command ebb_command_subscriptions;
extern const struct ebb_command ebb_command_status;
extern const struct ebb_command ebb_command_reload;
extern const struct ebb_command ebb_command_backup;
extern const struct ebb_command ebb_command_peers;
extern const struct ebb_command ebb_command_cluster;
extern const struct ebb_command ebb_command_invite;
extern const struct ebb_command ebb_command_token;
extern const struct ebb_command ebb_command_epc;

/* Adds --since and --until to a history path. Each is a time, or a duration before now.
 * `*until` stays as it is if that option is absent. */
enum ebb_status ebb_path_add_period(struct ebb_buffer *path, const struct ebb_args *args,
                                    int64_t *until, struct ebb_error *error);

#endif
