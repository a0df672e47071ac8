#include "node/client/request.h"

#include <stdio.h>

#include "core/json.h"
#include "core/memory.h"
#include "node/client/table.h"

struct display {
    const struct ebb_request *request;
    bool json;
    struct ebb_table *table;
    size_t objects;
};

static void add_row(struct display *display, yajl_val object)
{
    const struct ebb_column *columns = display->request->columns;
    if (display->objects == 0) {
        if (display->request->follows)
            puts("");
        for (const struct ebb_column *column = columns; column->title != NULL; column++)
            ebb_table_cell(display->table, ebb_text_of(column->title));
        ebb_table_end_row(display->table);
    }
    for (const struct ebb_column *column = columns; column->title != NULL; column++) {
        yajl_val value = NULL;
        for (size_t i = 0; i < EBB_COUNT(column->keys) && column->keys[i] && !value; i++)
            value = yajl_tree_get(object, (const char *[]){column->keys[i], NULL}, yajl_t_any);
        struct ebb_buffer text = {0};
        if (YAJL_IS_OBJECT(value))
            ebb_document_write(&text, value);
        else
            ebb_buffer_add_text(&text, ebb_text_of(ebb_value_text(value)));
        ebb_table_cell(display->table, ebb_buffer_text(&text));
        ebb_buffer_free(&text);
    }
    ebb_table_end_row(display->table);
}

void ebb_show_list(yajl_val object, const char *key, const struct ebb_column *columns)
{
    yajl_val list = yajl_tree_get(object, (const char *[]){key, NULL}, yajl_t_array);
    struct ebb_request request = {.columns = columns, .follows = true};
    struct display display = {.request = &request, .table = ebb_table_new(false)};
    for (; list != NULL && display.objects < list->u.array.len; display.objects++)
        add_row(&display, list->u.array.values[display.objects]);
    ebb_table_finish(&display.table);
}

static void show_object(struct display *display, yajl_val object)
{
    if (display->request->is_shown != NULL && !display->request->is_shown(object))
        return;
    if (display->json) {
        struct ebb_buffer line = {0};
        ebb_document_write(&line, object);
        puts(line.bytes);
        ebb_buffer_free(&line);
    } else if (display->request->columns != NULL) {
        add_row(display, object);
    } else if (display->request->member != NULL) {
        const char *value = ebb_member_text(object, display->request->member);
        puts(value != NULL ? value : "");
    } else if (display->request->show != NULL) {
        display->request->show(object);
    }
    display->objects++;
}

static enum ebb_status show_line(void *display, struct ebb_text line, struct ebb_error *error)
{
    yajl_val tree;
    EBB_TRY(ebb_document_parse(line, &tree, error));
    if (!YAJL_IS_ARRAY(tree))
        show_object(display, tree);
    for (size_t i = 0; YAJL_IS_ARRAY(tree) && i < tree->u.array.len; i++)
        show_object(display, tree->u.array.values[i]);
    yajl_tree_free(tree);
    return EBB_OK;
}

static void build_path(struct ebb_buffer *path, const struct ebb_request *request)
{
    ebb_buffer_add_string(path, request->path);
    if (request->operand != NULL)
        ebb_path_add_segment(path, request->operand);
    if (request->action != NULL)
        ebb_path_add_segment(path, request->action);
    for (size_t i = 0; i < EBB_COUNT(request->parameters); i++)
        ebb_path_add_parameter(path, request->parameters[i][0], request->parameters[i][1]);
}

static enum ebb_status finish(struct display *display, enum ebb_status status, struct ebb_text rest,
                              struct ebb_error *error)
{
    if (status == EBB_OK && ebb_text_trim(rest).length > 0)
        status = show_line(display, ebb_text_trim(rest), error);
    ebb_table_finish(&display->table);
    if (status == EBB_OK && display->objects == 0 && display->request->none != NULL)
        fprintf(stderr, "%s\n", display->request->none);
    return status;
}

int ebb_request_show(const struct ebb_args *args, const struct ebb_request *request,
                     struct ebb_text reply)
{
    struct display display = {request, ebb_args_value(args, "json") != NULL, ebb_table_new(false)};
    struct ebb_error error;
    return ebb_cli_exit(finish(&display, EBB_OK, reply, &error), &error);
}

int ebb_request_run(const struct ebb_args *args, const struct ebb_request *request)
{
    if (request->operand != NULL && request->operand[0] == '\0') /* That is the route of a list. */
        return ebb_cli_misuse(args, "the name or id is empty");
    struct ebb_client *client = ebb_client_from_args(args);
    struct display display = {request, ebb_args_value(args, "json") != NULL, ebb_table_new(false)};
    struct ebb_buffer path = {0};
    struct ebb_error error;
    build_path(&path, request);
    struct ebb_call call = {.method = request->method,
                            .path = path.bytes,
                            .body = request->body,
                            .on_line = show_line,
                            .context = &display};
    enum ebb_status status = ebb_client_call(client, &call, &error);
    status = finish(&display, status, ebb_client_reply(client), &error);
    if (status == EBB_NOT_FOUND && request->is_extra)
        status = EBB_OK;
    ebb_buffer_free(&path);
    ebb_client_free(&client);
    return ebb_cli_exit(status, &error);
}

enum ebb_status ebb_add_operand_pairs(struct ebb_buffer *object, const struct ebb_args *args,
                                      size_t first, struct ebb_error *error)
{
    for (size_t i = first; i < ebb_args_count(args); i++) {
        const char *pair = ebb_args_operand(args, i), *equals = strchr(pair, '=');
        if (equals == NULL || equals == pair)
            return ebb_fail(error, EBB_INVALID, "\"%.80s\" is not KEY=VALUE", pair);
        struct ebb_text value = ebb_text_of(equals + 1);
        ebb_json_key(object, (struct ebb_text){pair, (size_t)(equals - pair)});
        if (ebb_json_is_number(value))
            ebb_json_raw(object, NULL, value);
        else
            ebb_json_text(object, NULL, value);
    }
    return EBB_OK;
}
