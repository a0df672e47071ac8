/* `rules backtest`: a replay whose input is a node's history, sorted by time. */
#include <inttypes.h>
#include <stdio.h>

#include "core/clock.h"
#include "node/client/client.h"
#include "node/client/document.h"
#include "node/client/printer.h"
#include "node/commands/commands.h"
#include "node/offline/commands.h"
#include "node/repository/backtest.h"

struct backtest {
    struct ebb_replay *replay;
    struct ebb_backtest *trial;
    struct ebb_decoder *sorter;
    struct ebb_text line; /* The one being decoded. */

    struct ebb_printer *printer;
    struct ebb_buffer derived;
    struct ebb_error print_failure;
};

static void print_event(void *context, const struct ebb_event *event, bool from_track)
{
    struct backtest *backtest = context;
    if (from_track || backtest->print_failure.status != EBB_OK)
        return;
    ebb_buffer_truncate(&backtest->derived, 0);
    ebb_encode_event(&backtest->derived, event);
    ebb_printer_add(backtest->printer, ebb_text_trim(ebb_buffer_text(&backtest->derived)),
                    &backtest->print_failure);
}

static enum ebb_status spool_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    struct backtest *backtest = context;
    return ebb_backtest_add(backtest->trial, event, backtest->line,
                            ebb_backtest_count(backtest->trial), error);
}

static enum ebb_status spool_line(void *context, struct ebb_text line, struct ebb_error *error)
{
    struct backtest *backtest = context;
    backtest->line = line;
    return ebb_decoder_feed(backtest->sorter, line, error);
}

static enum ebb_status fetch(struct backtest *backtest, const struct ebb_args *args,
                             const char *path, struct ebb_error *error)
{
    struct ebb_client *client = ebb_client_from_args(args);
    struct ebb_call call = {.path = path, .on_line = spool_line, .context = backtest};
    backtest->sorter = ebb_decoder_new(EBB_ZONE_REQUIRED, spool_event, backtest);
    enum ebb_status status = ebb_client_call(client, &call, error);
    ebb_decoder_free(&backtest->sorter);
    ebb_client_free(&client);
    return status;
}

static enum ebb_status add_file_of_node(void *files, struct ebb_text line, struct ebb_error *error)
{
    yajl_val file;
    EBB_TRY(ebb_document_parse(line, &file, error));
    ebb_rule_files_add_text(files, ebb_text_of(ebb_member_text(file, "name")),
                            ebb_text_of(ebb_member_text(file, "text")));
    yajl_tree_free(file);
    return EBB_OK;
}

/* Unless an ontology is on trial too. */
static enum ebb_status add_ontology_of_node(const struct ebb_args *args,
                                            struct ebb_rule_files *files, struct ebb_error *error)
{
    for (size_t i = 0; i < files->count; i++) {
        if (ebb_source_is_ontology(files->sources[i].name))
            return EBB_OK;
    }
    struct ebb_client *client = ebb_client_from_args(args);
    struct ebb_call call = {
        .path = "/api/v1/ontology/files", .on_line = add_file_of_node, .context = files};
    enum ebb_status status = ebb_client_call(client, &call, error);
    ebb_client_free(&client);
    return status;
}

static enum ebb_status load(struct backtest *backtest, const struct ebb_args *args,
                            struct ebb_error *error)
{
    struct ebb_replay_options options = {EBB_ENGINE_DEFAULTS, .stored = true, .context = backtest};
    options.take = ebb_args_value(args, "count") == NULL ? print_event : NULL;
    struct ebb_rule_files files = {0};
    enum ebb_status status = ebb_rule_files_from_args(args, true, &files, error);
    if (status == EBB_OK)
        status = add_ontology_of_node(args, &files, error);
    if (status == EBB_OK)
        status = ebb_replay_new(files.sources, files.count, &options, &backtest->replay, error);
    ebb_rule_files_free(&files);
    EBB_TRY(status);
    return ebb_backtest_new(backtest->replay, &backtest->trial, error);
}

static enum ebb_status conclude(struct backtest *backtest, const struct ebb_args *args,
                                struct ebb_error *error)
{
    if (ebb_args_value(args, "count") != NULL)
        ebb_replay_print_counts(backtest->replay, false);
    struct ebb_buffer warnings = {0};
    bool whole = ebb_replay_warnings(backtest->replay, &warnings);
    fprintf(stderr, "Read %" PRId64 " stored events.\n%s", ebb_backtest_count(backtest->trial),
            ebb_buffer_text(&warnings).bytes);
    ebb_buffer_free(&warnings);
    *error = backtest->print_failure;
    return whole ? error->status : ebb_fail(error, EBB_TOO_LARGE, "a rule stopped before the end");
}

static enum ebb_status run_backtest(struct backtest *backtest, const struct ebb_args *args,
                                    const char *path, int64_t until, struct ebb_error *error)
{
    EBB_TRY(load(backtest, args, error));
    EBB_TRY(fetch(backtest, args, path, error));
    EBB_TRY(ebb_backtest_play(backtest->trial, until, NULL, NULL, error));
    return conclude(backtest, args, error);
}

static int run(const struct ebb_args *args)
{
    if (ebb_args_count(args) == 0 && ebb_args_value(args, "rules") == NULL)
        return ebb_cli_misuse(args, "backtest needs a rule file or a folder of them");
    struct ebb_buffer path = {0};
    struct ebb_error error;
    int64_t until = ebb_wall_time();
    ebb_buffer_add_string(&path, "/api/v1/events?limit=0");
    if (ebb_path_add_period(&path, args, &until, &error) != EBB_OK) {
        ebb_buffer_free(&path);
        return ebb_cli_misuse(args, "%s", error.message);
    }
    struct backtest backtest = {
        .printer = ebb_printer_new(
            ebb_args_value(args, "json") != NULL ? EBB_FORMAT_JSONL : EBB_FORMAT_TABLE, true)};
    enum ebb_status status = run_backtest(&backtest, args, path.bytes, until, &error);
    status = ebb_printer_finish(&backtest.printer, status, &error);
    ebb_backtest_free(&backtest.trial);
    ebb_replay_free(&backtest.replay);
    ebb_buffer_free(&backtest.derived);
    ebb_buffer_free(&path);
    return ebb_cli_exit(status, &error);
}

static const struct ebb_option options[] = {
    {"rules", "PATH", "The same as a PATH"},
    {"ontology", "FILE", "Use this ontology instead of the node's; may be repeated"},
    {"since", "TIME|D", "Start at this time, or this long ago"},
    {"until", "TIME|D", "End there; deadlines fire up to it (now)"},
    {"count", NULL, "Print each rule's number of matches instead of events"},
    {NULL},
};

const struct ebb_command ebb_command_rules_backtest = {
    .name = "backtest",
    .operands = "PATH...",
    .summary = "Run rule files over a node's history, with no effects",
    .most_operands = EBB_ANY_NUMBER,
    .options = {options, ebb_client_options},
    .run = run,
};
