#include <stdio.h>

#include "node/commands/commands.h"
#include "node/commands/rule_lists.h"
#include "node/offline/commands.h"

#define RULES "/api/v1/rules"
#define CHANNELS "/api/v1/channels"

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

static bool warn_of_overridden_file(yajl_val document)
{
    const char *path = ebb_member_text(document, "overrides");
    if (path != NULL)
        fprintf(stderr,
                "warning: %s does not run, as its document was changed later; edit or push it to "
                "run it\n",
                path);
    return false;
}

static int reload(const struct ebb_args *args)
{
    int status = ebb_command_reload.run(args);
    struct ebb_request warnings = {
        .path = EBB_DOCUMENTS_PATH, .is_shown = warn_of_overridden_file, .is_extra = true};
    return status == EBB_EXIT_OK ? ebb_request_run(args, &warnings) : status;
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
    &ebb_command_rules_push,
    &ebb_command_rules_list,
    &ebb_command_rules_show,
    &ebb_command_rules_versions,
    &ebb_command_rules_rollback,
    &ebb_command_rules_remove,
    EBB_REMOTE_COMMAND("explain", "NAME", 1, 1, explain, "Say why a node's rule did not fire"),
    EBB_REMOTE_COMMAND("reload", NULL, 0, 0, reload, "Make a node read its rule files again"),
    EBB_REMOTE_COMMAND("pause", "CHANNEL", 1, 1, pause_channel, "Pause a channel of rules"),
    EBB_REMOTE_COMMAND("resume", "CHANNEL", 1, 1, resume_channel, "Resume a paused channel"),
    NULL,
};

const struct ebb_command ebb_command_rules = {
    .name = "rules",
    .operands = "COMMAND",
    .summary = "Check, test, push and inspect rules",
    .subcommands = subcommands,
};
