#include "node/client/request.h"
#include "node/commands/commands.h"
#include "node/offline/commands.h"

#define RULES "/api/v1/rules"
#define CHANNELS "/api/v1/channels"

static int list(const struct ebb_args *args)
{
    static const struct ebb_column columns[] = {
        {"NAME", {"name"}},         {"KIND", {"kind"}},
        {"CHANNEL", {"channel"}},   {"STATE", {"state"}},
        {"EVENTS", {"events"}},     {"MATCHES", {"matches"}},
        {"LATE", {"late"}},         {"NOT NUMERIC", {"not_numeric"}},
        {"BYTES", {"state_bytes"}}, {NULL},
    };
    struct ebb_request request = {
        .path = RULES, .columns = columns, .none = "The node has no rules; see \"run --rules\"."};
    return ebb_request_run(args, &request);
}

static void show_explanation(yajl_val explanation)
{
    struct ebb_buffer text = {0};
    ebb_explain_print(&text, explanation);
    ebb_cli_print(&text);
    ebb_buffer_free(&text);
}

static int explain(const struct ebb_args *args)
{
    struct ebb_request request = {"GET", RULES, ebb_args_operand(args, 0), "explain",
                                  .show = show_explanation};
    return ebb_request_run(args, &request);
}

static int reload(const struct ebb_args *args)
{
    return ebb_command_reload.run(args);
}

static int pause_channel(const struct ebb_args *args)
{
    struct ebb_request request = {"POST", CHANNELS, ebb_args_operand(args, 0), "pause"};
    return ebb_request_run(args, &request);
}

static int resume_channel(const struct ebb_args *args)
{
    struct ebb_request request = {"POST", CHANNELS, ebb_args_operand(args, 0), "resume"};
    return ebb_request_run(args, &request);
}

static const struct ebb_command *const subcommands[] = {
    &ebb_command_rules_check,
    &ebb_command_rules_test,
    &ebb_command_rules_backtest,
    EBB_REMOTE_COMMAND("list", NULL, 0, 0, list, "List a node's rules and channels, with counters"),
    EBB_REMOTE_COMMAND("explain", "NAME", 1, 1, explain, "Say why a node's rule did not fire"),
    EBB_REMOTE_COMMAND("reload", NULL, 0, 0, reload, "Make a node read its rule files again"),
    EBB_REMOTE_COMMAND("pause", "CHANNEL", 1, 1, pause_channel, "Pause a channel of rules"),
    EBB_REMOTE_COMMAND("resume", "CHANNEL", 1, 1, resume_channel, "Resume a paused channel"),
    NULL,
};

const struct ebb_command ebb_command_rules = {
    .name = "rules",
    .operands = "COMMAND",
    .summary = "Check, test and inspect rules",
    .subcommands = subcommands,
};
