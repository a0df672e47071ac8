/* The command that shows a cluster, and lets a feeder go. */
#include <stdio.h>

#include "node/client/request.h"
#include "node/commands/commands.h"

static void show(yajl_val cluster)
{
    static const struct ebb_column partitions[] = {
        {"PARTITION", {"partition"}}, {"WORKER", {"worker"}}, {"STATE", {"state"}},
        {"BACKLOG", {"backlog"}},     {"LAG MS", {"lag_ms"}}, {NULL},
    };
    static const struct ebb_column feeders[] = {
        {"FEEDER", {"name"}}, {"LAG MS", {"lag_ms"}}, {NULL}};
    if (ebb_member_text(cluster, "name") == NULL) {
        puts("This node is in no cluster. Run it with --cluster nats://HOST:PORT.");
        return;
    }
    printf("%s: %s\n", ebb_member_text(cluster, "name"), ebb_member_text(cluster, "cluster"));
    ebb_show_list(cluster, "partitions", partitions);
    ebb_show_list(cluster, "feeders", feeders);
}

static int list(const struct ebb_args *args)
{
    return ebb_request_run(args, &(struct ebb_request){.path = "/api/v1/cluster", .show = show});
}

static int forget(const struct ebb_args *args)
{
    return ebb_request_run(args, &(struct ebb_request){"DELETE", "/api/v1/cluster/feeders",
                                                       ebb_args_operand(args, 0)});
}

static const struct ebb_command *const subcommands[] = {
    EBB_REMOTE_COMMAND("show", NULL, 0, 0, list, "Show its partitions and feeders (the default)"),
    EBB_REMOTE_COMMAND("forget", "FEEDER", 1, 1, forget,
                       "Stop waiting for a feeder that is gone for good"),
    NULL,
};

const struct ebb_command ebb_command_cluster = {
    .name = "cluster",
    .operands = "[COMMAND]",
    .summary = "Show the workers' partitions and their lag",
    .options = {ebb_client_options},
    .run = list,
    .subcommands = subcommands,
};
