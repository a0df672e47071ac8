/* `rules push`, `rollback` and `remove`. */
#include <stdio.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/json.h"
#include "fusion/language/lexer.h"
#include "node/commands/rule_lists.h"
#include "node/offline/rule_files.h"

enum { POLL_MICROSECONDS = 100000 };

static void print_outcomes(yajl_val reply)
{
    yajl_val documents = yajl_tree_get(reply, (const char *[]){"documents", NULL}, yajl_t_array);
    const char *to = ebb_member_text(reply, "to");
    bool is_dry = ebb_text_is(ebb_text_of(ebb_member_text(reply, "dry_run")), "true");
    for (size_t i = 0; documents != NULL && i < documents->u.array.len; i++) {
        yajl_val document = documents->u.array.values[i];
        const char *name = ebb_member_text(document, "name");
        const char *change = ebb_member_text(document, "change");
        printf("%s: %s%s, version %lld%s%s\n", name != NULL ? name : "", is_dry ? "would be " : "",
               change != NULL ? change : "", (long long)ebb_member_integer(document, "version"),
               to != NULL ? ", for " : "", to != NULL ? to : "");
    }
}

struct tally {
    size_t pending, failed;
};

static enum ebb_status count_states(struct ebb_client *client, const char *path,
                                    struct tally *tally, struct ebb_error *error)
{
    yajl_val rows;
    *tally = (struct tally){0};
    EBB_TRY(ebb_client_call(client, &(struct ebb_call){.path = path}, error));
    EBB_TRY(ebb_document_parse(ebb_client_reply(client), &rows, error));
    for (size_t i = 0; YAJL_IS_ARRAY(rows) && i < rows->u.array.len; i++) {
        struct ebb_text state = ebb_text_of(ebb_member_text(rows->u.array.values[i], "state"));
        tally->pending += ebb_text_is(state, "pending");
        tally->failed += ebb_text_is(state, "refused");
    }
    yajl_tree_free(rows);
    return EBB_OK;
}

static int await_nodes(const struct ebb_args *args, int64_t patience)
{
    struct ebb_client *client = ebb_client_from_args(args);
    struct ebb_buffer path = {0};
    struct ebb_error error;
    struct tally tally;
    enum ebb_status status;
    int64_t start = ebb_monotonic_time();
    ebb_buffer_add_string(&path, EBB_ROLLOUT_PATH);
    ebb_path_add_parameter(&path, "to", ebb_args_value(args, "to"));
    while ((status = count_states(client, path.bytes, &tally, &error)) == EBB_OK &&
           tally.pending > 0 && ebb_monotonic_time() - start < patience)
        usleep(POLL_MICROSECONDS);
    ebb_buffer_free(&path);
    ebb_client_free(&client);
    if (status == EBB_OK && ebb_rollout_print(args, true) != EBB_EXIT_OK)
        return EBB_EXIT_FAILURE;
    if (status == EBB_OK && tally.failed > 0)
        status = ebb_fail(&error, EBB_INVALID, "a node refused, and keeps the rules that it had");
    else if (status == EBB_OK && tally.pending > 0)
        status =
            ebb_fail(&error, EBB_BUSY, "a node is still pending; it gets the change when it can");
    return ebb_cli_exit(status, &error);
}

/* Adds what all changes share to `request`, and makes it. */
static int change(const struct ebb_args *args, struct ebb_request *request)
{
    const char *to = ebb_args_value(args, "to");
    bool is_dry = ebb_args_value(args, "dry-run") != NULL;
    struct ebb_error error;
    int64_t patience = -1;
    if (ebb_args_duration(args, "wait", &patience, &error) != EBB_OK)
        return ebb_cli_misuse(args, "%s", error.message);
    if (to == NULL && (patience >= 0 || ebb_args_value(args, "force") != NULL))
        return ebb_cli_misuse(args, "--wait and --force go with --to");
    size_t next = 0;
    if (to != NULL && ebb_args_next(args, "to", &next) != to)
        return ebb_cli_misuse(args, "--to takes one node or role; run the command for each");
    const char *shared[][2] = {
        {"to", to}, {"dry_run", is_dry ? "true" : NULL}, {"force", ebb_args_value(args, "force")}};
    memcpy(request->parameters, shared, sizeof shared);
    request->show = print_outcomes;
    int status = ebb_request_run(args, request);
    if (status != EBB_EXIT_OK || to == NULL || is_dry)
        return status;
    if (patience >= 0)
        return await_nodes(args, patience);
    fprintf(stderr, "\"ebbtide rules list --to %s\" shows which version each node runs.\n", to);
    return status;
}

/* `text` is NULL for a removal. `base` is left out if it is negative. */
static void add_edit(struct ebb_buffer *body, const char *name, const struct ebb_text *text,
                     int64_t base)
{
    if (body->length == 0)
        ebb_buffer_add_string(body, "{\"documents\":[");
    ebb_json_open(body, NULL, '{');
    ebb_json_string(body, "name", name);
    if (text != NULL)
        ebb_json_text(body, "text", *text);
    else
        ebb_json_bool(body, "remove", true);
    if (base >= 0)
        ebb_json_integer(body, "base", base);
    ebb_json_close(body, '}');
}

static int send_edits(const struct ebb_args *args, struct ebb_buffer *body)
{
    ebb_buffer_add_string(body, "]}");
    int status = change(
        args, &(struct ebb_request){"POST", EBB_DOCUMENTS_PATH, .body = ebb_buffer_text(body)});
    ebb_buffer_free(body);
    return status;
}

static enum ebb_status read_files(const struct ebb_args *args, struct ebb_rule_files *files,
                                  struct ebb_error *error)
{
    for (size_t i = 0; i < ebb_args_count(args); i++) {
        const char *path = ebb_args_operand(args, i);
        size_t before = files->count;
        EBB_TRY(ebb_rule_files_add(files, strcmp(path, "-") == 0 ? "/dev/stdin" : path, error));
        if (files->count == before)
            return ebb_fail(error, EBB_NOT_FOUND, "%s: the folder has no .ebb or .ttl file", path);
    }
    for (size_t i = 0; i < files->count; i++) /* JSON could not carry what this refuses. */
        EBB_TRY(ebb_source_check(&files->sources[i], error));
    return EBB_OK;
}

static int push_files(const struct ebb_args *args, const struct ebb_rule_files *files, int64_t base)
{
    const char *name = ebb_args_value(args, "name"), *removed;
    struct ebb_buffer body = {0};
    if (files->count > 1 && (name != NULL || base >= 0))
        return ebb_cli_misuse(args, "--name and --base are for a push of one file");
    for (size_t next = 0; (removed = ebb_args_next(args, "remove", &next)) != NULL;)
        add_edit(&body, ebb_document_name_of(removed), NULL, -1);
    for (size_t i = 0; i < files->count; i++)
        add_edit(&body, name != NULL ? name : ebb_document_name_of(files->sources[i].name),
                 &files->sources[i].text, base);
    return send_edits(args, &body);
}

static int push(const struct ebb_args *args)
{
    struct ebb_rule_files files = {0};
    struct ebb_error error;
    int64_t base = -1;
    if (ebb_args_number(args, "base", &base, &error) != EBB_OK)
        return ebb_cli_misuse(args, "%s", error.message);
    for (size_t i = 0; i < ebb_args_count(args); i++) {
        if (strcmp(ebb_args_operand(args, i), "-") == 0 && ebb_args_value(args, "name") == NULL)
            return ebb_cli_misuse(args, "standard input needs a --name, such as fridge.ebb");
    }
    int status = read_files(args, &files, &error) == EBB_OK ? push_files(args, &files, base)
                                                            : ebb_cli_failure(&error);
    ebb_rule_files_free(&files);
    return status;
}

static int remove_named(const struct ebb_args *args)
{
    struct ebb_buffer body = {0};
    struct ebb_error error;
    int64_t base = -1;
    if (ebb_args_number(args, "base", &base, &error) != EBB_OK)
        return ebb_cli_misuse(args, "%s", error.message);
    for (size_t i = 0; i < ebb_args_count(args); i++)
        add_edit(&body, ebb_document_operand(args, i), NULL, base);
    return send_edits(args, &body);
}

static int roll_back(const struct ebb_args *args)
{
    const char *name = ebb_document_operand(args, 0);
    const char *version =
        ebb_args_count(args) > 1 ? ebb_args_operand(args, 1) : ebb_args_value(args, "version");
    if (name != NULL && name[0] == '\0')
        return ebb_cli_misuse(args, "the name is empty; leave it out to undo the last change");
    if (name != NULL && version == NULL && ebb_text_to_integer(ebb_text_of(name), &(int64_t){0})) {
        version = name;
        name = NULL;
    }
    struct ebb_request request = {
        "POST", name != NULL ? EBB_DOCUMENTS_PATH : "/api/v1", name, "rollback",
        .parameters = {[3] = {"version", version}, {"base", ebb_args_value(args, "base")}}};
    return change(args, &request);
}

static const struct ebb_option change_options[] = {
    {"to", "NODE|ROLE", "Change the rules of this node below, or of all below with this role"},
    {"wait", "DURATION", "With --to, wait so long for the nodes, and fail unless all accept"},
    {"force", NULL, "With --to, leave all checking to the nodes"},
    {"dry-run", NULL, "Check the change, and say what it would do"},
    {"base", "VERSION", "Refuse unless the document is still at this version (0: is new)"},
    {NULL},
};

static const struct ebb_option push_options[] = {
    {"name", "NAME", "Store the file under this name"},
    {"remove", "NAME", "Remove this document or rule in the same change; may be repeated"},
    {NULL},
};

const struct ebb_command ebb_command_rules_push = {
    .name = "push",
    .operands = "PATH...",
    .summary = "Store rule files, ontologies or folders on a node and run them, all or none",
    .least_operands = 1,
    .most_operands = EBB_ANY_NUMBER,
    .options = {change_options, push_options, ebb_client_options},
    .run = push,
};

const struct ebb_command ebb_command_rules_rollback = {
    .name = "rollback",
    .operands = "[NAME [VERSION]]",
    .summary = "Go back to a document's earlier version or, with no name, undo the last change",
    .most_operands = 2,
    .options = {(const struct ebb_option[]){{"version", "N", "The same as VERSION"}, {NULL}},
                change_options, ebb_client_options},
    .run = roll_back,
};

const struct ebb_command ebb_command_rules_remove = {
    .name = "remove",
    .operands = "NAME...",
    .summary = "Remove documents, or single rules; their versions are kept",
    .least_operands = 1,
    .most_operands = EBB_ANY_NUMBER,
    .options = {change_options, ebb_client_options},
    .run = remove_named,
};
