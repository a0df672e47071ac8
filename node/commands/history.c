#include <stdio.h>

#include "core/clock.h"
#include "core/json.h"
#include "node/client/client.h"
#include "node/client/document.h"
#include "node/client/printer.h"
#include "node/commands/commands.h"

struct listing {
    struct ebb_client *client;
    enum ebb_format format;
    struct ebb_printer *printer; /* For events. */
    struct ebb_table *table;     /* For the rows of SQL. */
    int64_t limit;
    int64_t shown;
};

static enum ebb_status add_moment(struct ebb_buffer *path, const struct ebb_args *args,
                                  const char *name, int64_t *time, struct ebb_error *error)
{
    const char *text = ebb_args_value(args, name);
    char formatted[EBB_TIME_SIZE];
    int64_t ago;
    if (text == NULL)
        return EBB_OK;
    if (ebb_args_time(args, name, time, error) != EBB_OK) {
        if (ebb_duration_parse(ebb_text_of(text), &ago, &(struct ebb_error){EBB_OK}) != EBB_OK)
            return error->status;
        *time = ebb_wall_time() - ago;
    }
    ebb_path_add_parameter(path, name, ebb_time_format(*time, formatted).bytes);
    return EBB_OK;
}

enum ebb_status ebb_path_add_period(struct ebb_buffer *path, const struct ebb_args *args,
                                    int64_t *until, struct ebb_error *error)
{
    int64_t since = 0;
    EBB_TRY(add_moment(path, args, "since", &since, error));
    return add_moment(path, args, "until", until, error);
}

static void count_shown(struct listing *listing)
{
    if (++listing->shown == listing->limit)
        ebb_client_hang_up(listing->client);
}

static enum ebb_status show_event(void *context, struct ebb_text line, struct ebb_error *error)
{
    struct listing *listing = context;
    count_shown(listing);
    return ebb_printer_add(listing->printer, line, error);
}

/* An empty line ends each observation. */
static enum ebb_status show_turtle(void *listing, struct ebb_text line, struct ebb_error *error)
{
    (void)error;
    puts(line.bytes);
    if (line.length == 0)
        count_shown(listing);
    return EBB_OK;
}

static enum ebb_status show_row(void *context, struct ebb_text line, struct ebb_error *error)
{
    struct listing *listing = context;
    yajl_val row;
    count_shown(listing);
    if (listing->format == EBB_FORMAT_JSONL) {
        puts(line.bytes);
        return EBB_OK;
    }
    EBB_TRY(ebb_document_parse(line, &row, error));
    size_t columns = YAJL_IS_OBJECT(row) ? row->u.object.len : 0;
    if (listing->shown == 1) {
        for (size_t i = 0; i < columns; i++)
            ebb_table_cell(listing->table, ebb_text_of(row->u.object.keys[i]));
        ebb_table_end_row(listing->table);
    }
    for (size_t i = 0; i < columns; i++)
        ebb_table_cell(listing->table, ebb_text_of(ebb_value_text(row->u.object.values[i])));
    ebb_table_end_row(listing->table);
    yajl_tree_free(row);
    return EBB_OK;
}

static enum ebb_status run_sql(struct listing *listing, const char *query, struct ebb_error *error)
{
    struct ebb_buffer body = {0};
    ebb_json_open(&body, NULL, '{');
    ebb_json_string(&body, "query", query);
    ebb_json_close(&body, '}');
    struct ebb_call call = {.method = "POST",
                            .path = "/api/v1/sql",
                            .body = ebb_buffer_text(&body),
                            .on_line = show_row,
                            .context = listing};
    listing->table = ebb_table_new(listing->format == EBB_FORMAT_CSV);
    enum ebb_status status = ebb_client_call(listing->client, &call, error);
    ebb_table_finish(&listing->table);
    ebb_buffer_free(&body);
    return status;
}

static enum ebb_status list_events(struct listing *listing, const char *path,
                                   struct ebb_error *error)
{
    struct ebb_call call = {.path = path, .on_line = show_event, .context = listing};
    if (listing->format == EBB_FORMAT_TURTLE) {
        call.on_line = show_turtle;
        return ebb_client_call(listing->client, &call, error);
    }
    listing->printer = ebb_printer_new(listing->format, true);
    return ebb_printer_finish(&listing->printer, ebb_client_call(listing->client, &call, error),
                              error);
}

static enum ebb_status read_format(const struct ebb_args *args, enum ebb_format *format,
                                   struct ebb_error *error)
{
    static const char *const names[] = {[EBB_FORMAT_TABLE] = "table",
                                        [EBB_FORMAT_CSV] = "csv",
                                        [EBB_FORMAT_JSONL] = "jsonl",
                                        [EBB_FORMAT_TURTLE] = "turtle"};
    const char *name = ebb_args_value(args, "format");
    if (name == NULL)
        name = ebb_args_value(args, "json") != NULL ? "jsonl" : "table";
    else if (strcmp(name, "ttl") == 0 || strcmp(name, "sosa") == 0)
        name = "turtle";
    for (*format = EBB_FORMAT_TABLE; *format <= EBB_FORMAT_TURTLE; ++*format) {
        if (strcmp(name, names[*format]) == 0)
            return EBB_OK;
    }
    return ebb_fail(error, EBB_INVALID, "--format is table, jsonl, csv or turtle, not \"%.80s\"",
                    name);
}

static enum ebb_status read_options(const struct ebb_args *args, struct listing *listing,
                                    struct ebb_buffer *path, struct ebb_error *error)
{
    static const char *const passed_on[] = {"source", "class", "where", "last", NULL};
    int64_t last, until = 0;
    EBB_TRY(read_format(args, &listing->format, error));
    EBB_TRY(ebb_args_number(args, "limit", &listing->limit, error));
    EBB_TRY(ebb_args_number(args, "last", &last, error));
    ebb_buffer_add_string(path, "/api/v1/events?limit=0");
    size_t unfiltered = path->length;
    ebb_path_add_parameter(path, "topic", ebb_args_operand(args, 0));
    for (const char *const *name = passed_on; *name != NULL; name++)
        ebb_path_add_parameter(path, *name, ebb_args_value(args, *name));
    ebb_path_add_parameter(path, "local", ebb_args_value(args, "local") != NULL ? "true" : NULL);
    EBB_TRY(ebb_path_add_period(path, args, &until, error));
    if (ebb_args_value(args, "sql") != NULL && path->length > unfiltered)
        return ebb_fail(error, EBB_INVALID, "with --sql, the query alone selects the rows");
    if (ebb_args_value(args, "sql") != NULL && listing->format == EBB_FORMAT_TURTLE)
        return ebb_fail(error, EBB_INVALID, "--format turtle is for events, not the rows of --sql");
    ebb_path_add_parameter(path, "format", listing->format == EBB_FORMAT_TURTLE ? "turtle" : NULL);
    return EBB_OK;
}

static int run(const struct ebb_args *args)
{
    struct listing listing = {0};
    struct ebb_buffer path = {0};
    struct ebb_error error;
    if (read_options(args, &listing, &path, &error) != EBB_OK) {
        ebb_buffer_free(&path);
        return ebb_cli_misuse(args, "%s", error.message);
    }
    const char *query = ebb_args_value(args, "sql");
    ebb_warn_of_star(ebb_args_operand(args, 0));
    listing.client = ebb_client_from_args(args);
    enum ebb_status status = query != NULL ? run_sql(&listing, query, &error)
                                           : list_events(&listing, path.bytes, &error);
    if (status == EBB_OK && listing.shown == 0 && listing.format == EBB_FORMAT_TABLE)
        fputs("Nothing matches.\n", stderr);
    ebb_client_free(&listing.client);
    ebb_buffer_free(&path);
    return ebb_cli_exit(status, &error);
}

static const struct ebb_option options[] = {
    {"source", "SOURCE", "Only from this source"},
    {"class", "CLASS", "Only of this class, or one below it"},
    {"since", "TIME|D", "Only those that end at or after this time, or this long ago"},
    {"until", "TIME|D", "Only those that start at or before it"},
    {"where", "EXPR", "Only those for which this holds, such as 'T > 8'"},
    {"limit", "N", "Only the first N"},
    {"last", "N", "Only the last N"},
    {"local", NULL, "Leave out those that are now only in PostgreSQL"},
    {"format", "FORMAT", "table, jsonl, csv, or turtle for SOSA observations (table)"},
    {"sql", "QUERY", "Run a SELECT over the view \"events\" instead"},
    {NULL},
};

const struct ebb_command ebb_command_history = {
    .name = "history",
    .operands = "[FILTER]",
    .summary = "Query the stored events",
    .most_operands = 1,
    .options = {options, ebb_client_options},
    .run = run,
};
