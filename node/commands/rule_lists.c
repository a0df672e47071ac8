/* `rules list`, `show` and `versions`. */
#include "node/commands/rule_lists.h"

#include <stdio.h>

static const struct ebb_column document_columns[] = {
    {"DOCUMENT", {"name"}}, {"KIND", {"kind"}},       {"VERSION", {"version"}},
    {"STATE", {"state"}},   {"STORED", {"stored"}},   {"FROM", {"from", "author"}},
    {"BYTES", {"bytes"}},   {"PROBLEM", {"problem"}}, {NULL},
};

int ebb_rollout_print(const struct ebb_args *args, bool follows)
{
    static const struct ebb_column columns[] = {
        {"NODE", {"node"}},     {"DOCUMENT", {"name"}},
        {"PUSHED TO", {"to"}},  {"VERSION", {"version"}},
        {"RUNS", {"running"}},  {"STATE", {"state"}},
        {"REASON", {"reason"}}, {NULL},
    };
    struct ebb_request request = {.path = EBB_ROLLOUT_PATH,
                                  .parameters = {{"to", ebb_args_value(args, "to")}},
                                  .columns = columns,
                                  .follows = follows,
                                  .is_extra = ebb_args_value(args, "to") == NULL,
                                  .none = ebb_args_value(args, "to") != NULL
                                              ? "No such node runs or awaits a document."
                                              : NULL};
    return ebb_request_run(args, &request);
}

static int list_statements(const struct ebb_args *args)
{
    static const struct ebb_column columns[] = {
        {"NAME", {"name"}},         {"KIND", {"kind"}},
        {"CHANNEL", {"channel"}},   {"STATE", {"state"}},
        {"EVENTS", {"events"}},     {"MATCHES", {"matches"}},
        {"LATE", {"late"}},         {"NOT NUMERIC", {"not_numeric"}},
        {"BYTES", {"state_bytes"}}, {"DOCUMENT", {"document"}},
        {"VERSION", {"version"}},   {NULL},
    };
    struct ebb_request request = {
        .path = "/api/v1/rules",
        .columns = columns,
        .none = "The node has no rules; see \"rules push\" and \"run --rules\"."};
    return ebb_request_run(args, &request);
}

/* Whether the list of rules says nothing of a document that is there. */
static bool has_no_running_rule(yajl_val document)
{
    struct ebb_text state = ebb_text_of(ebb_member_text(document, "state"));
    return ebb_text_is(state, "set aside") ||
           (ebb_text_is(state, "running") && ebb_member_integer(document, "rules") == 0);
}

static int list(const struct ebb_args *args)
{
    struct ebb_request documents = {.path = EBB_DOCUMENTS_PATH,
                                    .parameters = {{"to", ebb_args_value(args, "to")}},
                                    .columns = document_columns};
    if (ebb_args_value(args, "documents") != NULL) {
        documents.none = "There are no documents; see \"rules push\".";
        return ebb_request_run(args, &documents);
    }
    if (ebb_args_value(args, "to") != NULL)
        return ebb_rollout_print(args, false);
    documents.is_shown = has_no_running_rule;
    documents.follows = documents.is_extra = true;
    int status = list_statements(args);
    if (status == EBB_EXIT_OK)
        status = ebb_request_run(args, &documents);
    return status == EBB_EXIT_OK ? ebb_rollout_print(args, true) : status;
}

/* A whole document comes out as it went in, so that it can be edited and pushed again. */
static void print_text(yajl_val document)
{
    const char *text = ebb_member_text(document, "text");
    printf("%s%s", text != NULL ? text : "", ebb_member_text(document, "rule") != NULL ? "\n" : "");
}

static int show(const struct ebb_args *args)
{
    const char *version =
        ebb_args_count(args) > 1 ? ebb_args_operand(args, 1) : ebb_args_value(args, "version");
    struct ebb_request request = {
        "GET", EBB_DOCUMENTS_PATH, ebb_document_operand(args, 0),
        .parameters = {{"to", ebb_args_value(args, "to")}, {"version", version}},
        .show = print_text};
    return ebb_request_run(args, &request);
}

static int list_versions(const struct ebb_args *args)
{
    struct ebb_request request = {"GET",
                                  EBB_DOCUMENTS_PATH,
                                  ebb_document_operand(args, 0),
                                  "versions",
                                  {{"to", ebb_args_value(args, "to")}},
                                  document_columns};
    return ebb_request_run(args, &request);
}

const char *ebb_document_operand(const struct ebb_args *args, size_t index)
{
    const char *operand = ebb_args_operand(args, index);
    return operand != NULL ? ebb_document_name_of(operand) : NULL;
}

const char *ebb_document_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    bool is_dedupe = ebb_text_starts_with(ebb_text_of(path), "dedupe:"); /* It holds a topic. */
    return slash != NULL && slash[1] != '\0' && !is_dedupe ? slash + 1 : path;
}

static const struct ebb_option to_option[] = {
    {"to", "NODE|ROLE", "Of what was pushed to this node or role below"},
    {NULL},
};

const struct ebb_command ebb_command_rules_list = {
    .name = "list",
    .summary = "List a node's rules with their counters and versions, and what nodes below run",
    .options = {(const struct ebb_option[]){
                    {"documents", NULL, "List the rule files and ontologies instead"}, {NULL}},
                to_option, ebb_client_options},
    .run = list,
};

const struct ebb_command ebb_command_rules_show = {
    .name = "show",
    .operands = "NAME [VERSION]",
    .summary = "Print a stored document, or one rule",
    .least_operands = 1,
    .most_operands = 2,
    .options = {(const struct ebb_option[]){{"version", "N", "The same as VERSION"}, {NULL}},
                to_option, ebb_client_options},
    .run = show,
};

const struct ebb_command ebb_command_rules_versions = {
    .name = "versions",
    .operands = "NAME",
    .summary = "List the versions of a document",
    .least_operands = 1,
    .most_operands = 1,
    .options = {to_option, ebb_client_options},
    .run = list_versions,
};
