#include "node/client/request.h"
#include "node/commands/commands.h"

#define HIDS "/api/v1/hids"

static const struct ebb_column columns[] = {
    {"HID", {"hid"}},
    {"DESCRIPTION", {"description"}},
    {"NODE", {"node"}},
    {"REACHABLE", {"reachable"}},
    {"ENDPOINT", {"endpoint"}},
    {"ATTRIBUTES", {"attributes"}},
    {NULL},
};

static int create(const struct ebb_args *args)
{
    struct ebb_request request = {.method = "POST",
                                  .path = HIDS,
                                  .parameters = {{"description", ebb_args_operand(args, 0)},
                                                 {"endpoint", ebb_args_operand(args, 1)}},
                                  .member = "hid"};
    return ebb_request_run(args, &request);
}

static int find(const struct ebb_args *args)
{
    const char *text = ebb_args_operand(args, 0);
    bool is_query = text != NULL && text[0] == '(' && strchr(text, '=') != NULL;
    struct ebb_request request = {.path = HIDS,
                                  .parameters = {{is_query ? "query" : "description", text}},
                                  .columns = columns,
                                  .none = "No HID matches."};
    return ebb_request_run(args, &request);
}

static int remove_hid(const struct ebb_args *args)
{
    return ebb_request_run(args, &(struct ebb_request){"DELETE", HIDS, ebb_args_operand(args, 0)});
}

static const struct ebb_command *const subcommands[] = {
    EBB_REMOTE_COMMAND("create", "DESCRIPTION [ENDPOINT]", 1, 2, create,
                       "Register an endpoint, and print its new HID"),
    EBB_REMOTE_COMMAND("find", "PATTERN", 1, 1, find,
                       "Find by description, with *, or by a query such as '(PID==x)'"),
    EBB_REMOTE_COMMAND("list", NULL, 0, 0, find, "List every HID in the network"),
    EBB_REMOTE_COMMAND("remove", "HID", 1, 1, remove_hid,
                       "Remove a HID of this node, and end its subscriptions"),
    NULL,
};

const struct ebb_command ebb_command_hid = {
    .name = "hid",
    .operands = "COMMAND",
    .summary = "Register, find and remove HIDs",
    .subcommands = subcommands,
};
