#include "node/client/request.h"
#include "node/commands/commands.h"

#define CALLS "/api/v1/calls"

static int list(const struct ebb_args *args)
{
    static const struct ebb_column columns[] = {
        {"ID", {"id"}},
        {"SERVICE", {"service"}},
        {"OPERATION", {"operation"}},
        {"ARGUMENTS", {"arguments"}},
        {"REQUESTED", {"requested"}},
        {"EXPIRES", {"expires"}},
        {"ATTEMPTS", {"attempts"}},
        {"LAST ERROR", {"last_error"}},
        {NULL},
    };
    struct ebb_request request = {
        .path = CALLS,
        .parameters = {{"service", ebb_args_value(args, "service")},
                       {"limit", ebb_args_value(args, "limit")}},
        .columns = columns,
        .none = "No call is waiting; \"ebbtide history '$call/#'\" has the past ones."};
    return ebb_request_run(args, &request);
}

static int cancel(const struct ebb_args *args)
{
    struct ebb_request request = {"POST", CALLS, ebb_args_operand(args, 0), "cancel"};
    return ebb_request_run(args, &request);
}

static const struct ebb_option list_options[] = {
    {"service", "NAME", "Only the calls to this service"},
    {"limit", "N", "At most this many (100)"},
    {NULL},
};

static const struct ebb_command list_command = {
    .name = "list",
    .summary = "List them, oldest first (the default)",
    .options = {list_options, ebb_client_options},
    .run = list,
};

static const struct ebb_command *const subcommands[] = {
    &list_command,
    EBB_REMOTE_COMMAND("cancel", "ID", 1, 1, cancel, "Give one up, so that it fails"),
    NULL,
};

const struct ebb_command ebb_command_calls = {
    .name = "calls",
    .operands = "[COMMAND]",
    .summary = "List and cancel unfinished calls to services",
    .options = {list_options, ebb_client_options},
    .run = list,
    .subcommands = subcommands,
};
