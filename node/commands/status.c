#include "core/size.h"
#include "node/client/request.h"
#include "node/client/table.h"
#include "node/commands/commands.h"

static void show(yajl_val status)
{
    struct ebb_table *table = ebb_table_new(false);
    for (size_t i = 0; YAJL_IS_OBJECT(status) && i < status->u.object.len; i++) {
        const char *key = status->u.object.keys[i], *unit = strstr(key, "_bytes");
        char size[EBB_SIZE_TEXT];
        struct ebb_buffer label = {0};
        for (const char *at = key; *at != '\0' && at != unit; at++)
            ebb_buffer_add(&label, *at == '_' ? " " : at, 1);
        const char *value = unit != NULL ? ebb_size_format(ebb_member_integer(status, key), size)
                                         : ebb_member_text(status, key);
        ebb_table_cell(table, ebb_buffer_text(&label));
        ebb_table_cell(table, ebb_text_of(value));
        ebb_table_end_row(table);
        ebb_buffer_free(&label);
    }
    ebb_table_finish(&table);
}

static int run(const struct ebb_args *args)
{
    return ebb_request_run(args, &(struct ebb_request){.path = "/api/v1/status", .show = show});
}

const struct ebb_command ebb_command_status = {
    .name = "status",
    .summary = "Show how a node is doing",
    .options = {ebb_client_options},
    .run = run,
};
