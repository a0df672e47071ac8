/* GET /api/v1/backup: a line of JSON, then the database.
 *
 * The database is first copied to a nameless file beside it. Reading it straight to a slow client
 * would keep the write-ahead log growing for as long as that took. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/db_copy.h"
#include "core/json.h"
#include "core/memory.h"
#include "core/size.h"
#include "node/http/routes.h"
#include "node/store/backup.h"

enum { PIECE_BYTES = 512 * 1024, SPARE_BYTES = 32 * 1024 * 1024 /* For the node's own writes. */ };

struct backup {
    struct ebb_db_copy *copy; /* NULL once it is whole. */
    int scratch;
    int64_t bytes, sent;
    struct ebb_buffer piece;
};

static void release(struct ebb_exchange *exchange)
{
    struct backup *backup = exchange->state;
    ebb_db_copy_free(&backup->copy);
    if (backup->scratch >= 0)
        close(backup->scratch);
    ebb_buffer_free(&backup->piece);
    exchange->node->is_backing_up = false;
}

static enum ebb_status require_room(const char *folder, int64_t bytes, struct ebb_error *error)
{
    struct statvfs disk;
    char needed[EBB_SIZE_TEXT];
    if (statvfs(folder, &disk) != 0)
        return ebb_fail(error, EBB_IO, "%s: %s", folder, strerror(errno));
    if ((int64_t)(disk.f_bavail * disk.f_frsize) < bytes + SPARE_BYTES)
        return ebb_fail(error, EBB_FULL,
                        "the node needs %s of free disk to send a backup; on its host, \"ebbtide "
                        "backup DIR --data FOLDER\" needs none",
                        ebb_size_format(bytes + SPARE_BYTES, needed));
    return EBB_OK;
}

static enum ebb_status open_scratch(struct backup *backup, const char *folder,
                                    struct ebb_error *error)
{
    struct ebb_buffer path = {0};
    ebb_data_file_path(&path, folder, "scratch-XXXXXX");
    backup->scratch = mkostemp(path.bytes, O_CLOEXEC);
    enum ebb_status status = backup->scratch >= 0
                                 ? ebb_db_copy_aim(backup->copy, path.bytes, backup->scratch, error)
                                 : ebb_fail(error, EBB_IO, "%s: %s", folder, strerror(errno));
    if (backup->scratch >= 0)
        unlink(path.bytes);
    ebb_buffer_free(&path);
    return status;
}

static enum ebb_status begin(struct ebb_exchange *exchange, struct ebb_db *db,
                             struct ebb_error *error)
{
    (void)db;
    struct backup *backup = exchange->state;
    const struct ebb_settings *settings = exchange->node->settings;
    char bytes[EBB_MAX_KEY_FILE_BYTES];
    struct ebb_text key;
    EBB_TRY(ebb_backup_read_key(settings->data, bytes, &key, error));
    EBB_TRY(ebb_db_copy_open(ebb_data_folder_database(exchange->node->folder), &backup->copy,
                             &backup->bytes, error));
    EBB_TRY(require_room(settings->data, backup->bytes, error));
    ebb_json_open(&backup->piece, NULL, '{');
    ebb_json_string(&backup->piece, "name", settings->name);
    ebb_json_optional(&backup->piece, "key", key);
    ebb_json_integer(&backup->piece, "bytes", backup->bytes);
    ebb_buffer_add_string(&backup->piece, "}\n");
    return open_scratch(backup, settings->data, error);
}

/* Leaves the piece empty while it is still copying. */
static enum ebb_status take_step(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    (void)db;
    struct backup *backup = exchange->state;
    ebb_buffer_truncate(&backup->piece, 0);
    if (backup->copy != NULL) {
        bool is_done;
        EBB_TRY(ebb_db_copy_step(backup->copy, &is_done, error));
        if (is_done)
            ebb_db_copy_free(&backup->copy);
        return EBB_OK;
    }
    int64_t left = backup->bytes - backup->sent;
    size_t length = left < PIECE_BYTES ? (size_t)left : PIECE_BYTES;
    if (pread(backup->scratch, ebb_buffer_extend(&backup->piece, length), length, backup->sent) !=
        (ssize_t)length)
        return ebb_fail(error, EBB_IO, "cannot read the copy of the database back");
    backup->sent += (int64_t)length;
    if (backup->sent == backup->bytes) { /* Freeing its space is slow too. */
        close(backup->scratch);
        backup->scratch = -1;
    }
    return EBB_OK;
}

static ebb_step_fn send_piece;

static enum ebb_status go_on(struct ebb_exchange *exchange, struct ebb_db *db,
                             struct ebb_error *error)
{
    (void)db, (void)error;
    if (((struct backup *)exchange->state)->scratch >= 0)
        ebb_exchange_hand_to(exchange, EBB_ON_READER, take_step, send_piece);
    return EBB_OK;
}

static enum ebb_status send_piece(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    const struct backup *backup = exchange->state;
    if (backup->piece.length == 0)
        return go_on(exchange, db, error);
    ebb_exchange_send_piece(exchange, ebb_buffer_text(&backup->piece), go_on);
    ebb_exchange_hold(exchange);
    return EBB_OK;
}

static enum ebb_status audit(struct ebb_exchange *exchange, struct ebb_db *db,
                             struct ebb_error *error)
{
    (void)db, (void)error;
    ebb_exchange_audit(exchange, "backup", EBB_TEXT(""), EBB_TEXT(""));
    return EBB_OK;
}

static enum ebb_status start(struct ebb_exchange *exchange, struct ebb_db *db,
                             struct ebb_error *error)
{
    (void)db, (void)error;
    exchange->content_type = "application/octet-stream";
    ebb_exchange_add_header(exchange, "Cache-Control", "no-store");
    ebb_exchange_hand_to(exchange, EBB_ON_READER, begin, send_piece);
    return EBB_OK;
}

enum ebb_status ebb_route_backup(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    (void)db;
    if (evhttp_request_get_command(exchange->request) == EVHTTP_REQ_HEAD)
        return EBB_OK;
    if (exchange->node->is_backing_up)
        return ebb_fail(error, EBB_BUSY, "another backup is under way; try again after it");
    exchange->node->is_backing_up = true;
    struct backup *backup = ebb_exchange_state(exchange, sizeof *backup, release);
    backup->scratch = -1;
    ebb_exchange_hand_to(exchange, EBB_ON_WRITER_RULES, audit, start);
    return EBB_OK;
}
