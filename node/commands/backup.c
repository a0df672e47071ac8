#include <signal.h>
#include <stdio.h>

#include "core/db_copy.h"
#include "core/horizon.h"
#include "core/json.h"
#include "core/size.h"
#include "node/client/request.h"
#include "node/commands/commands.h"
#include "node/store/backup.h"
#include "node/store/data_folder.h"

enum { MOST_HEADING_BYTES = 64 * 1024 };

struct backup {
    struct ebb_backup_folder *folder;
    struct ebb_buffer name, key;
    int64_t bytes;

    struct ebb_buffer heading; /* The reply's first line. */
    int64_t received;          /* After it. */
};

static enum ebb_status not_a_backup(struct ebb_error *error)
{
    return ebb_fail(error, EBB_INVALID, "the reply is not a node's backup");
}

static enum ebb_status read_heading(struct backup *backup, struct ebb_error *error)
{
    yajl_val heading = yajl_tree_parse(backup->heading.bytes, NULL, 0);
    ebb_buffer_add_text(&backup->name, ebb_text_of(ebb_member_text(heading, "name")));
    ebb_buffer_add_text(&backup->key, ebb_text_of(ebb_member_text(heading, "key")));
    backup->bytes = ebb_member_integer(heading, "bytes");
    yajl_tree_free(heading);
    return backup->bytes > 0 && ebb_is_node_name(ebb_buffer_text(&backup->name))
               ? EBB_OK
               : not_a_backup(error);
}

static enum ebb_status receive(void *context, struct ebb_text bytes, struct ebb_error *error)
{
    struct backup *backup = context;
    if (backup->bytes == 0) {
        const char *end = memchr(bytes.bytes, '\n', bytes.length);
        size_t length = end != NULL ? (size_t)(end - bytes.bytes) + 1 : bytes.length;
        ebb_buffer_add(&backup->heading, bytes.bytes, length);
        if (end == NULL)
            return backup->heading.length <= MOST_HEADING_BYTES ? EBB_OK : not_a_backup(error);
        EBB_TRY(read_heading(backup, error));
        bytes = ebb_text_after(bytes, length);
    }
    backup->received += (int64_t)bytes.length;
    return backup->received <= backup->bytes
               ? ebb_backup_folder_append(backup->folder, bytes, error)
               : not_a_backup(error);
}

static enum ebb_status fetch(struct backup *backup, const struct ebb_args *args,
                             struct ebb_error *error)
{
    struct ebb_client *client = ebb_client_from_args(args);
    struct ebb_call call = {.path = "/api/v1/backup", .on_bytes = receive, .context = backup};
    enum ebb_status status = ebb_client_call(client, &call, error);
    ebb_client_free(&client);
    if (backup->received < backup->bytes && (status == EBB_OK || status == EBB_IO))
        return status == EBB_OK ? ebb_fail(error, EBB_IO, "the copy was cut short")
                                : ebb_wrap(error, "the copy was cut short");
    return status == EBB_OK && backup->bytes == 0 ? not_a_backup(error) : status;
}

/* The name that it last ran under. */
static enum ebb_status read_name(const char *database, struct ebb_buffer *name,
                                 struct ebb_error *error)
{
    struct ebb_db *db;
    EBB_TRY(ebb_db_open(database, EBB_DB_READ, &db, error));
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT name FROM origins ORDER BY number DESC LIMIT 1", "");
    const char *origin = ebb_rows_next(&rows) ? ebb_rows_text(&rows, 0).bytes : "",
               *dot = strrchr(origin, '.');
    ebb_buffer_add(name, origin, dot != NULL ? (size_t)(dot - origin) : 0);
    enum ebb_status status = ebb_rows_close(&rows, error);
    ebb_db_close(&db);
    return status;
}

static enum ebb_status copy_database(struct backup *backup, const char *database,
                                     struct ebb_error *error)
{
    struct ebb_db_copy *copy;
    int descriptor;
    const char *draft = ebb_backup_folder_draft(backup->folder, &descriptor);
    enum ebb_status status = ebb_db_copy_open(database, &copy, &backup->bytes, error);
    if (status == EBB_OK)
        status = ebb_db_copy_aim(copy, draft, descriptor, error);
    for (bool is_done = false; status == EBB_OK && !is_done;)
        status = ebb_db_copy_step(copy, &is_done, error);
    ebb_db_copy_free(&copy);
    return status == EBB_OK ? read_name(database, &backup->name, error) : status;
}

static enum ebb_status copy_folder(struct backup *backup, const char *data, struct ebb_error *error)
{
    char bytes[EBB_MAX_KEY_FILE_BYTES];
    struct ebb_text key;
    struct ebb_buffer database = {0};
    EBB_TRY(ebb_backup_read_key(data, bytes, &key, error));
    ebb_buffer_add_text(&backup->key, key);
    ebb_data_file_path(&database, data, EBB_DATABASE);
    enum ebb_status status = copy_database(backup, database.bytes, error);
    ebb_buffer_free(&database);
    return status;
}

static void show(const struct backup *backup, const char *path, bool as_json)
{
    struct ebb_buffer line = {0};
    char size[EBB_SIZE_TEXT];
    if (!as_json) {
        fprintf(stderr, "Copied the node %s (%s) to %s.\n", ebb_buffer_text(&backup->name).bytes,
                ebb_size_format(backup->bytes, size), path);
        return;
    }
    ebb_json_open(&line, NULL, '{');
    ebb_json_text(&line, "name", ebb_buffer_text(&backup->name));
    ebb_json_integer(&line, "bytes", backup->bytes);
    ebb_buffer_add_string(&line, "}\n");
    ebb_cli_print(&line);
    ebb_buffer_free(&line);
}

static int run(const struct ebb_args *args)
{
    const char *path = ebb_args_operand(args, 0), *data = ebb_args_value(args, "data");
    struct backup backup = {0};
    struct ebb_error error;
    if (data != NULL && (data[0] == '\0' || ebb_args_value(args, "url") != NULL))
        return ebb_cli_misuse(args, "give either a folder with --data or a node with --url");
    signal(SIGXFSZ, SIG_IGN); /* A limit on file size is then an error like a full disk. */
    enum ebb_status status = ebb_backup_folder_create(path, &backup.folder, &error);
    if (status == EBB_OK)
        status = data != NULL ? copy_folder(&backup, data, &error) : fetch(&backup, args, &error);
    struct ebb_backup_label label = {ebb_buffer_text(&backup.name), ebb_buffer_text(&backup.key)};
    if (status == EBB_OK)
        status = ebb_backup_folder_finish(backup.folder, &label, &error);
    if (status == EBB_OK)
        show(&backup, path, ebb_args_value(args, "json") != NULL);
    else
        ebb_wrap(&error, "no backup was made");
    ebb_backup_folder_close(&backup.folder);
    ebb_buffer_free(&backup.name);
    ebb_buffer_free(&backup.key);
    ebb_buffer_free(&backup.heading);
    return ebb_cli_exit(status, &error);
}

static const struct ebb_option options[] = {
    {"data", "FOLDER", "Copy straight from a data folder, whether or not its node runs"},
    {NULL},
};

const struct ebb_command ebb_command_backup = {
    .name = "backup",
    .operands = "DIR",
    .summary = "Copy a running node into a new folder that \"run --data DIR\" opens",
    .least_operands = 1,
    .most_operands = 1,
    .options = {options, ebb_client_options},
    .run = run,
};
