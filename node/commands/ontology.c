/* `ontology`: asks a node, or with --ontology the files themselves. */
#include <stdio.h>

#include "fusion/enrich/sources.h"
#include "node/client/client.h"
#include "node/client/document.h"
#include "node/client/table.h"
#include "node/commands/commands.h"
#include "node/offline/commands.h"
#include "ontology/query.h"

struct display {
    const char *const *columns; /* The members that people see. NULL ends them. */
    bool json;
    struct ebb_table *table;
    size_t rows;
};

/* People know a term by the last part of its IRI. */
static void add_value(struct ebb_buffer *cell, yajl_val value, bool is_term)
{
    struct ebb_text text = ebb_text_of(ebb_value_text(value));
    ebb_buffer_add_text(cell, is_term ? ebb_last_part(text) : text);
    for (size_t i = 0; YAJL_IS_ARRAY(value) && i < value->u.array.len; i++) {
        ebb_buffer_add_string(cell, i > 0 ? ", " : "");
        add_value(cell, value->u.array.values[i], is_term);
    }
    for (size_t i = 0; YAJL_IS_OBJECT(value) && i < value->u.object.len; i++) {
        ebb_buffer_printf(cell, "%s%s=", i > 0 ? ", " : "", value->u.object.keys[i]);
        add_value(cell, value->u.object.values[i], false);
    }
}

static void add_row(struct display *display, yajl_val row)
{
    struct ebb_buffer cell = {0};
    for (const char *const *column = display->columns; *column != NULL; column++) {
        bool is_term = strstr("parents equivalents property class observes executes", *column);
        ebb_buffer_truncate(&cell, 0);
        if (row != NULL)
            add_value(&cell, yajl_tree_get(row, (const char *[]){*column, NULL}, yajl_t_any),
                      is_term);
        for (const char *letter = *column; row == NULL && *letter != '\0'; letter++)
            ebb_buffer_add_char(&cell, (char)(*letter - 'a' + 'A'));
        ebb_table_cell(display->table, ebb_buffer_text(&cell));
    }
    ebb_table_end_row(display->table);
    ebb_buffer_free(&cell);
}

static enum ebb_status show_line(void *context, struct ebb_text line, struct ebb_error *error)
{
    struct display *display = context;
    yajl_val row;
    if (display->json) {
        puts(line.bytes);
        return EBB_OK;
    }
    EBB_TRY(ebb_document_parse(line, &row, error));
    if (display->rows++ == 0)
        add_row(display, NULL);
    add_row(display, row);
    yajl_tree_free(row);
    return EBB_OK;
}

static enum ebb_status load(const struct ebb_args *args, bool operands,
                            struct ebb_ontology **ontology, struct ebb_error *error)
{
    struct ebb_rule_files files = {0};
    enum ebb_status status = ebb_ontologies_from_args(args, &files, error);
    for (size_t i = 0; status == EBB_OK && operands && i < ebb_args_count(args); i++)
        status = ebb_rule_files_add_ontology(&files, ebb_args_operand(args, i), error);
    if (status == EBB_OK)
        status = ebb_ontology_of_sources(files.sources, files.count, NULL, ontology, error);
    ebb_rule_files_free(&files);
    return status;
}

static enum ebb_status ask_files(const struct ebb_args *args, const struct ebb_question *question,
                                 struct display *display, struct ebb_error *error)
{
    struct ebb_ontology *ontology;
    struct ebb_buffer lines = {0};
    EBB_TRY(load(args, false, &ontology, error));
    enum ebb_status status =
        ebb_ontology_ask(ontology, question, ebb_text_of(ebb_args_operand(args, 0)), &lines, error);
    for (char *rest = lines.bytes, *line;
         status == EBB_OK && (line = strsep(&rest, "\n")) != NULL && *line != '\0';)
        status = show_line(display, ebb_text_of(line), error);
    ebb_buffer_free(&lines);
    ebb_ontology_release(&ontology);
    return status;
}

static enum ebb_status ask_node(const struct ebb_args *args, const struct ebb_question *question,
                                struct display *display, struct ebb_error *error)
{
    struct ebb_client *client = ebb_client_from_args(args);
    struct ebb_buffer path = {0};
    ebb_buffer_printf(&path, "/api/v1/ontology/%s", question->name);
    ebb_path_add_parameter(&path, question->subject, ebb_args_operand(args, 0));
    struct ebb_call call = {.path = path.bytes, .on_line = show_line, .context = display};
    enum ebb_status status = ebb_client_call(client, &call, error);
    ebb_buffer_free(&path);
    ebb_client_free(&client);
    return status;
}

static int ask(const struct ebb_args *args, const char *name, const char *const *columns)
{
    const struct ebb_question *question;
    struct ebb_error error;
    struct display display = {columns, ebb_args_value(args, "json") != NULL, ebb_table_new(false)};
    enum ebb_status status = ebb_question_named(ebb_text_of(name), &question, &error);
    if (status == EBB_OK)
        status = (ebb_args_value(args, "ontology") != NULL ? ask_files : ask_node)(
            args, question, &display, &error);
    ebb_table_finish(&display.table);
    if (status == EBB_OK && !display.json && display.rows == 0)
        fputs("There are none.\n", stderr);
    return ebb_cli_exit(status, &error);
}

#define QUESTION(name, ...)                                                                        \
    static int ask_##name(const struct ebb_args *args)                                             \
    {                                                                                              \
        return ask(args, #name, (const char *const[]){__VA_ARGS__, NULL});                         \
    }

QUESTION(classes, "name", "parents", "topics", "iri")
QUESTION(show, "name", "parents", "equivalents", "topics", "iri", "comment")
QUESTION(ancestors, "name", "iri")
QUESTION(descendants, "name", "topics", "iri")
QUESTION(classify, "name", "topics", "iri")
QUESTION(properties, "name", "iri")
QUESTION(results, "key", "property", "unit", "minimum", "maximum", "class")
QUESTION(devices, "name", "observes", "iri", "description")
QUESTION(services, "name", "executes", "iri", "description")

static int check(const struct ebb_args *args)
{
    struct ebb_ontology *ontology;
    struct ebb_error error;
    if (ebb_args_count(args) == 0 && ebb_args_value(args, "ontology") == NULL)
        return ebb_cli_misuse(args, "check needs a Turtle file or a folder of them");
    if (load(args, true, &ontology, &error) != EBB_OK)
        return ebb_cli_failure(&error);
    printf("ok: %zu classes, with the core's\n", ebb_ontology_classes(ontology).count);
    ebb_ontology_release(&ontology);
    return EBB_EXIT_OK;
}

static int print_core(const struct ebb_args *args)
{
    (void)args;
    fputs(ebb_core_turtle, stdout);
    return EBB_EXIT_OK;
}

static const struct ebb_option offline_option[] = {
    {"ontology", "FILE", "Ask this file, or this folder's, instead of a node; may be repeated"},
    {NULL},
};

#define COMMAND(name, operands, least, most, summary)                                              \
    (&(const struct ebb_command){                                                                  \
        #name, operands, summary, least, most, {offline_option, ebb_client_options}, ask_##name})

static const struct ebb_command *const subcommands[] = {
    COMMAND(classes, NULL, 0, 0, "List every class (the default)"),
    COMMAND(show, "CLASS", 1, 1, "Show one class"),
    COMMAND(ancestors, "CLASS", 1, 1, "List the classes above it, the nearest first"),
    COMMAND(descendants, "CLASS", 1, 1, "List the classes below it"),
    COMMAND(properties, "[CLASS]", 0, 1, "List the properties that its events observe"),
    COMMAND(results, "CLASS", 1, 1, "List its results, with their units and limits"),
    COMMAND(devices, "[PROPERTY]", 0, 1, "List the devices that observe a property"),
    COMMAND(services, "[CLASS]", 0, 1, "List the services that execute an event"),
    COMMAND(classify, "TOPIC", 1, 1, "Show the class that events on a topic get"),
    &(const struct ebb_command){"check",
                                "FILE...",
                                "Check Turtle files as one ontology",
                                0,
                                EBB_ANY_NUMBER,
                                {ebb_ontology_option},
                                check},
    &(const struct ebb_command){"core", NULL, "Print the core ontology", .run = print_core},
    NULL,
};

const struct ebb_command ebb_command_ontology = {
    .name = "ontology",
    .operands = "[COMMAND]",
    .summary = "Query classes, results, devices and services",
    .options = {offline_option, ebb_client_options},
    .run = ask_classes,
    .subcommands = subcommands,
};
