/* The commands that manage a network: peers and invite. */
#include "node/client/request.h"
#include "node/commands/commands.h"

#define PEERS "/api/v1/peers"

static int list(const struct ebb_args *args)
{
    static const struct ebb_column columns[] = {
        {"NODE", {"name"}},
        {"ROLE", {"role"}},
        {"RELATION", {"relation"}},
        {"PARENT", {"parent"}},
        {"STATE", {"state"}},
        {"LINK", {"link"}},
        {"VIA", {"via"}},
        {"RTT MS", {"round_trip_ms"}},
        {"OFFSET MS", {"clock_offset_ms", "clock"}},
        {"ERROR MS", {"clock_error_ms"}},
        {"BACKLOG", {"backlog"}},
        {NULL},
    };
    struct ebb_request request = {
        .path = PEERS,
        .columns = columns,
        .none =
            "This node is in no network. Run it with --overlay to invite others, or with --join."};
    return ebb_request_run(args, &request);
}

static int revoke_node(const struct ebb_args *args)
{
    return ebb_request_run(args, &(struct ebb_request){"DELETE", PEERS, ebb_args_operand(args, 0)});
}

static const struct ebb_command *const subcommands[] = {
    EBB_REMOTE_COMMAND("list", NULL, 0, 0, list,
                       "List them, with links, clocks and backlogs (the default)"),
    EBB_REMOTE_COMMAND("revoke", "NAME", 1, 1, revoke_node,
                       "Put a node out of the network, with those that hang from it"),
    NULL,
};

const struct ebb_command ebb_command_peers = {
    .name = "peers",
    .operands = "[COMMAND]",
    .summary = "List the network's nodes, or revoke one",
    .options = {ebb_client_options},
    .run = list,
    .subcommands = subcommands,
};

static int invite(const struct ebb_args *args)
{
    struct ebb_request request = {.method = "POST",
                                  .path = "/api/v1/invitations",
                                  .parameters = {{"expires", ebb_args_value(args, "expires")}},
                                  .member = "invitation"};
    return ebb_request_run(args, &request);
}

static const struct ebb_option invite_options[] = {
    {"expires", "D", "How long it can be used (1h)"},
    {NULL},
};

const struct ebb_command ebb_command_invite = {
    .name = "invite",
    .summary = "Print an invitation, with which one node can run --join",
    .options = {invite_options, ebb_client_options},
    .run = invite,
};
