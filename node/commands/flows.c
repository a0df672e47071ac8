#include <stdio.h>

#include "core/json.h"
#include "core/memory.h"
#include "node/client/request.h"
#include "node/client/table.h"
#include "node/commands/commands.h"

#define FLOWS "/api/v1/flows"

static int list(const struct ebb_args *args)
{
    static const struct ebb_column columns[] = {
        {"ID", {"id"}},
        {"FLOW", {"flow"}},
        {"STATE", {"state"}},
        {"STARTED", {"started"}},
        {"ARGUMENTS", {"arguments"}},
        {"STEP", {"step"}},
        {"ERROR", {"last_error", "error"}},
        {NULL},
    };
    struct ebb_request request = {
        .path = FLOWS,
        .parameters = {{"flow", ebb_args_value(args, "flow")},
                       {"state", ebb_args_value(args, "state")},
                       {"limit", ebb_args_value(args, "limit")}},
        .columns = columns,
        .none = "There are no such runs; \"ebbtide flows definitions\" shows what can be started."};
    return ebb_request_run(args, &request);
}

static void add_cell(struct ebb_table *table, yajl_val object, const char *key)
{
    struct ebb_buffer text = {0};
    yajl_val value = yajl_tree_get(object, (const char *[]){key, NULL}, yajl_t_any);
    if (value != NULL)
        ebb_value_show(&text, value);
    ebb_table_cell(table, ebb_buffer_text(&text));
    ebb_buffer_free(&text);
}

static void show_steps(yajl_val steps)
{
    static const char *const titles[] = {"STEP", "ACTION", "UNDO", "STATE", "RESULTS", "ERROR"};
    static const char *const keys[] = {"name", "action", "undo", "state", "results", "error"};
    struct ebb_table *table = ebb_table_new(false);
    for (size_t i = 0; i < EBB_COUNT(titles); i++)
        ebb_table_cell(table, ebb_text_of(titles[i]));
    ebb_table_end_row(table);
    for (size_t step = 0; step < steps->u.array.len; step++) {
        for (size_t i = 0; i < EBB_COUNT(keys); i++)
            add_cell(table, steps->u.array.values[step], keys[i]);
        ebb_table_end_row(table);
    }
    ebb_table_finish(&table);
}

static void show_run(yajl_val run)
{
    static const char *const keys[] = {"id",    "flow",      "state", "rule",     "started",
                                       "ended", "arguments", "error", "attempts", "last_error"};
    struct ebb_table *table = ebb_table_new(false);
    for (size_t i = 0; i < EBB_COUNT(keys); i++) {
        if (yajl_tree_get(run, (const char *[]){keys[i], NULL}, yajl_t_any) == NULL)
            continue;
        ebb_table_cell(table, ebb_text_of(keys[i]));
        add_cell(table, run, keys[i]);
        ebb_table_end_row(table);
    }
    ebb_table_finish(&table);
    yajl_val steps = yajl_tree_get(run, (const char *[]){"steps", NULL}, yajl_t_array);
    if (steps != NULL) {
        putchar('\n');
        show_steps(steps);
    }
}

static int show(const struct ebb_args *args)
{
    struct ebb_request request = {"GET", FLOWS, ebb_args_operand(args, 0), .show = show_run};
    return ebb_request_run(args, &request);
}

static int start(const struct ebb_args *args)
{
    struct ebb_buffer body = {0};
    struct ebb_error error;
    ebb_json_open(&body, NULL, '{');
    enum ebb_status status = ebb_add_operand_pairs(&body, args, 1, &error);
    ebb_json_close(&body, '}');
    struct ebb_request request = {"POST",  FLOWS,          ebb_args_operand(args, 0),
                                  "start", .member = "id", .body = ebb_buffer_text(&body)};
    int exit_status = status == EBB_OK ? ebb_request_run(args, &request)
                                       : ebb_cli_misuse(args, "%s", error.message);
    ebb_buffer_free(&body);
    return exit_status;
}

static int cancel(const struct ebb_args *args)
{
    struct ebb_request request = {"POST", FLOWS, ebb_args_operand(args, 0), "cancel",
                                  .member = "state"};
    return ebb_request_run(args, &request);
}

static void show_definition(yajl_val flow)
{
    const char *text = ebb_member_text(flow, "definition"); /* The parser has found it clean. */
    printf("%s\n\n", text != NULL ? text : "");
}

static int definitions(const struct ebb_args *args)
{
    struct ebb_request request = {.path = "/api/v1/flow-definitions",
                                  .show = show_definition,
                                  .none = "The node's rules define no flow."};
    return ebb_request_run(args, &request);
}

static const struct ebb_option list_options[] = {
    {"flow", "NAME", "Only the runs of this flow"},
    {"state", "STATE", "Only running, undoing, succeeded, failed or cancelled ones"},
    {"limit", "N", "At most this many (100)"},
    {NULL},
};

static const struct ebb_command list_command = {
    .name = "list",
    .summary = "List runs: the unfinished ones, then the newest (the default)",
    .options = {list_options, ebb_client_options},
    .run = list,
};

static const struct ebb_command *const subcommands[] = {
    &list_command,
    EBB_REMOTE_COMMAND("show", "ID", 1, 1, show, "Show a run's steps and their results"),
    EBB_REMOTE_COMMAND("start", "NAME [KEY=VALUE]...", 1, EBB_ANY_NUMBER, start,
                       "Start a flow, and print the run's id"),
    EBB_REMOTE_COMMAND("cancel", "ID", 1, 1, cancel, "Stop a run, and undo its steps"),
    EBB_REMOTE_COMMAND("definitions", NULL, 0, 0, definitions, "Print the flows that are loaded"),
    NULL,
};

const struct ebb_command ebb_command_flows = {
    .name = "flows",
    .operands = "[COMMAND]",
    .summary = "List, show, start and cancel runs of flows",
    .options = {list_options, ebb_client_options},
    .run = list,
    .subcommands = subcommands,
};
