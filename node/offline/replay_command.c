/* `replay` and `rules check`. */
#include "node/offline/commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "node/input.h"
#include "node/offline/replay.h"

struct printer {
    struct ebb_buffer line;
    bool shows_tracks;
};

static void print_event(void *context, const struct ebb_event *event, bool from_track)
{
    struct printer *printer = context;
    if (from_track && !printer->shows_tracks)
        return;
    ebb_encode_event(&printer->line, event);
    ebb_cli_print(&printer->line);
}

static enum ebb_status flush(void *replay, struct ebb_error *error)
{
    ebb_replay_catch_up(replay);
    return fflush(stdout) == 0 ? EBB_OK : ebb_fail(error, EBB_IO, "cannot write the output");
}

static enum ebb_status add_rules(struct ebb_rule_files *files, const char *path,
                                 struct ebb_error *error)
{
    size_t before = files->count;
    EBB_TRY(ebb_rule_files_add(files, path, error));
    if (files->count == before && !ebb_source_is_ontology(path))
        return ebb_fail(error, EBB_NOT_FOUND, "%s: the folder has no .ebb file", path);
    return EBB_OK;
}

enum ebb_status ebb_ontologies_from_args(const struct ebb_args *args, struct ebb_rule_files *files,
                                         struct ebb_error *error)
{
    const char *path;
    for (size_t next = 0; (path = ebb_args_next(args, "ontology", &next)) != NULL;)
        EBB_TRY(ebb_rule_files_add_ontology(files, path, error));
    return EBB_OK;
}

enum ebb_status ebb_rule_files_from_args(const struct ebb_args *args, bool operands,
                                         struct ebb_rule_files *files, struct ebb_error *error)
{
    const char *path;
    for (size_t next = 0; (path = ebb_args_next(args, "rules", &next)) != NULL;)
        EBB_TRY(add_rules(files, path, error));
    for (size_t i = 0; operands && i < ebb_args_count(args); i++)
        EBB_TRY(add_rules(files, ebb_args_operand(args, i), error));
    return ebb_ontologies_from_args(args, files, error);
}

static enum ebb_status start_replay(const struct ebb_args *args, bool operands,
                                    const struct ebb_replay_options *options,
                                    struct ebb_replay **replay, struct ebb_error *error)
{
    struct ebb_rule_files files = {0};
    enum ebb_status status = ebb_rule_files_from_args(args, operands, &files, error);
    if (status == EBB_OK)
        status = ebb_replay_new(files.sources, files.count, options, replay, error);
    ebb_rule_files_free(&files);
    return status;
}

/* `json` is followed by a NUL. */
static void add_explanation(struct ebb_buffer *out, struct ebb_text json)
{
    yajl_val rule = yajl_tree_parse(json.bytes, NULL, 0);
    if (rule != NULL)
        ebb_explain_print(out, rule);
    else
        ebb_buffer_add_text(out, json);
    yajl_tree_free(rule);
}

static enum ebb_status explain(const struct ebb_args *args, struct ebb_replay *replay,
                               struct ebb_buffer *out, struct ebb_error *error)
{
    struct ebb_buffer json = {0};
    enum ebb_status status = EBB_OK;
    const char *name;
    for (size_t next = 0; status == EBB_OK && (name = ebb_args_next(args, "explain", &next));) {
        ebb_buffer_truncate(&json, 0);
        status = ebb_replay_explain(replay, ebb_text_of(name), &json, error);
        if (status == EBB_OK)
            add_explanation(out, ebb_buffer_text(&json));
    }
    ebb_buffer_free(&json);
    return status;
}

void ebb_replay_print_counts(const struct ebb_replay *replay, bool with_tracks)
{
    struct ebb_statement_summary rule;
    for (size_t i = 0; ebb_engine_statement(ebb_replay_engine(replay), i, &rule); i++) {
        if (strcmp(rule.kind, "dedupe") != 0 && (with_tracks || strcmp(rule.kind, "track") != 0))
            printf("%.*s\t%" PRIu64 "\n", (int)rule.name.length, rule.name.bytes, rule.matches);
    }
}

static int run_files(const struct ebb_args *args, struct ebb_input *input,
                     struct ebb_replay *replay, int64_t until)
{
    struct ebb_error error;
    struct ebb_buffer notes = {0};
    input->on_pause = flush;
    if (ebb_args_value(args, "count") != NULL ||
        !isatty(STDOUT_FILENO)) /* Events would tear a bar. */
        input->activity = "Replaying";
    /* A wrong name fails now, and a right one starts its survey. */
    enum ebb_status status = explain(args, replay, &notes, &error);
    ebb_buffer_truncate(&notes, 0);
    for (size_t i = 0; status == EBB_OK && i < ebb_args_count(args); i++)
        status = ebb_input_read(input, ebb_args_operand(args, i), ebb_replay_feed, replay, &error);
    ebb_replay_catch_up(replay); /* Also with what came before a mistake. */
    if (status == EBB_OK) {
        ebb_replay_finish(replay, until);
        if (ebb_args_value(args, "count") != NULL)
            ebb_replay_print_counts(replay, ebb_args_value(args, "tracks") != NULL);
        status = explain(args, replay, &notes, &error);
    }
    bool whole = ebb_replay_warnings(replay, &notes);
    fputs(ebb_buffer_text(&notes).bytes, stderr);
    ebb_buffer_free(&notes);
    return status == EBB_OK && !whole ? EBB_EXIT_FAILURE : ebb_cli_exit(status, &error);
}

static int run_replay(const struct ebb_args *args)
{
    struct ebb_error error;
    struct printer printer = {.shows_tracks = ebb_args_value(args, "tracks") != NULL};
    struct ebb_replay_options options = {EBB_ENGINE_DEFAULTS, .context = &printer};
    options.take = ebb_args_value(args, "count") == NULL ? print_event : NULL;
    options.with_intents = ebb_args_value(args, "actions") != NULL;
    options.settings.all_collections = printer.shows_tracks;
    int64_t until = EBB_NO_TIME;
    if (ebb_args_value(args, "rules") == NULL)
        return ebb_cli_misuse(args, "replay needs --rules PATH");
    if (ebb_args_duration(args, "lateness", &options.settings.lateness, &error) != EBB_OK ||
        ebb_args_time(args, "until", &until, &error) != EBB_OK)
        return ebb_cli_misuse(args, "%s", error.message);
    struct ebb_replay *replay = NULL;
    struct ebb_input input;
    int status;
    if (ebb_input_from_args(args, &input, &error) != EBB_OK)
        status = ebb_cli_misuse(args, "%s", error.message);
    else if (start_replay(args, false, &options, &replay, &error) != EBB_OK)
        status = ebb_cli_failure(&error);
    else
        status = run_files(args, &input, replay, until);
    ebb_input_free(&input);
    ebb_replay_free(&replay);
    ebb_buffer_free(&printer.line);
    return status;
}

static int run_check(const struct ebb_args *args)
{
    struct ebb_error error;
    struct ebb_replay *replay = NULL;
    if (ebb_args_count(args) == 0 && ebb_args_value(args, "rules") == NULL)
        return ebb_cli_misuse(args, "check needs a rule file or a folder of them");
    if (start_replay(args, true, &(struct ebb_replay_options){EBB_ENGINE_DEFAULTS}, &replay,
                     &error) != EBB_OK)
        return ebb_cli_failure(&error);
    struct ebb_statement_summary summary;
    size_t count = 0;
    while (ebb_engine_statement(ebb_replay_engine(replay), count, &summary))
        count++;
    printf("ok: %zu statement%s\n", count, count == 1 ? "" : "s");
    ebb_replay_free(&replay);
    return EBB_EXIT_OK;
}

static const struct ebb_option rules_option[] = {
    {"rules", "PATH", "A rule file, or a folder of .ebb files; may be repeated"},
    {NULL},
};

const struct ebb_option ebb_ontology_option[] = {
    {"ontology", "FILE", "A Turtle file, or a folder of .ttl files; may be repeated"},
    {NULL},
};

static const struct ebb_option replay_options[] = {
    {"lateness", "DURATION", "How far out of order events may be (default 1s)"},
    {"until", "TIME", "After the last event, let deadlines fire up to this time"},
    {"count", NULL, "Print each rule's number of matches instead of events"},
    {"tracks", NULL, "Also print the events of tracks"},
    {"actions", NULL, "Also print what the rules would call and run"},
    {"explain", "RULE", "At the end, say on stderr what this rule saw and turned away"},
    {NULL},
};

const struct ebb_command ebb_command_replay = {
    .name = "replay",
    .operands = "FILE...",
    .summary = "Run rules over files, on the files' own time and with no node",
    .least_operands = 1,
    .most_operands = EBB_ANY_NUMBER,
    .options = {rules_option, ebb_ontology_option, replay_options, ebb_input_options},
    .run = run_replay,
};

const struct ebb_command ebb_command_rules_check = {
    .name = "check",
    .operands = "PATH...",
    .summary = "Check rule files, or folders of them, as one set",
    .most_operands = EBB_ANY_NUMBER,
    .options = {rules_option, ebb_ontology_option},
    .run = run_check,
};
