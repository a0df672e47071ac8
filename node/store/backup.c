#include "node/store/backup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "core/report.h"
#include "node/mqtt/sessions.h"
#include "node/network/key_file.h"
#include "node/store/data_folder.h"

#define ORIGINAL "backup-of" /* Holds the node's name, until a node starts on the folder. */

struct ebb_backup_folder {
    const char *path;
    int descriptor; /* Locked, as a node's is. */
    struct ebb_buffer draft_path;
    int draft; /* -1 until the folder is known to be this backup's. */
    bool was_absent, is_finished;
};

static enum ebb_status describe(const char *path, struct ebb_error *error)
{
    return ebb_fail(error, EBB_IO, "%s: %s", path, strerror(errno));
}

static bool write_all(int file, struct ebb_text bytes)
{
    for (ssize_t written; bytes.length > 0; bytes = ebb_text_after(bytes, (size_t)written)) {
        if ((written = write(file, bytes.bytes, bytes.length)) < 0)
            return false;
    }
    return true;
}

/* `*text` has NULL bytes if there is no such file. */
static enum ebb_status read_small_file(const char *folder, const char *name,
                                       char bytes[EBB_MAX_KEY_FILE_BYTES], struct ebb_text *text,
                                       struct ebb_error *error)
{
    struct ebb_buffer path = {0};
    ebb_buffer_printf(&path, "%s/%s", folder, name);
    int file = open(path.bytes, O_RDONLY | O_CLOEXEC);
    ssize_t length = file >= 0 ? read(file, bytes, EBB_MAX_KEY_FILE_BYTES) : -1;
    enum ebb_status status = length < 0 && errno != ENOENT ? describe(path.bytes, error) : EBB_OK;
    *text = length >= 0 ? (struct ebb_text){bytes, (size_t)length} : (struct ebb_text){0};
    if (file >= 0)
        close(file);
    ebb_buffer_free(&path);
    return status;
}

enum ebb_status ebb_backup_read_key(const char *path, char bytes[EBB_MAX_KEY_FILE_BYTES],
                                    struct ebb_text *key, struct ebb_error *error)
{
    EBB_TRY(read_small_file(path, EBB_KEY_FILE, bytes, key, error));
    return ebb_text_check(*key, error) == EBB_OK ? EBB_OK : ebb_wrap(error, EBB_KEY_FILE);
}

static enum ebb_status require_empty(const char *path, struct ebb_error *error)
{
    DIR *listing = opendir(path);
    if (listing == NULL)
        return describe(path, error);
    const struct dirent *entry;
    while ((entry = readdir(listing)) != NULL &&
           (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
            strcmp(entry->d_name, "lost+found") == 0))
        continue;
    enum ebb_status status =
        entry == NULL
            ? EBB_OK
            : ebb_fail(
                  error, EBB_CONFLICT,
                  "%s is not empty (it has %s), and a backup overwrites nothing; name a new folder",
                  path, entry->d_name);
    closedir(listing);
    return status;
}

enum ebb_status ebb_backup_folder_create(const char *path, struct ebb_backup_folder **folder,
                                         struct ebb_error *error)
{
    struct ebb_backup_folder *made = *folder = ebb_alloc(sizeof *made);
    *made =
        (struct ebb_backup_folder){path, -1, .draft = -1, .was_absent = access(path, F_OK) != 0};
    EBB_TRY(ebb_make_folders(path, 0700, error));
    made->descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (made->descriptor < 0)
        return describe(path, error);
    if (flock(made->descriptor, LOCK_EX | LOCK_NB) != 0)
        return errno != EWOULDBLOCK
                   ? describe(path, error)
                   : ebb_fail(error, EBB_CONFLICT,
                              "%s is in use by a node or another backup; name a new folder", path);
    EBB_TRY(require_empty(path, error));
    ebb_data_file_path(&made->draft_path, path, EBB_DATABASE_DRAFT);
    made->draft = open(made->draft_path.bytes, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    /* The draft is what marks the folder as unfinished, so it is there first and goes last. */
    return made->draft >= 0 && fsync(made->descriptor) == 0 ? EBB_OK : describe(path, error);
}

void ebb_backup_folder_close(struct ebb_backup_folder **folder)
{
    static const char *const made[] = {EBB_DATABASE,
                                       EBB_KEY_FILE,
                                       ORIGINAL,
                                       EBB_DATABASE_DRAFT "-wal",
                                       EBB_DATABASE_DRAFT "-shm",
                                       EBB_DATABASE_DRAFT EBB_DB_SUSPECT};
    struct ebb_backup_folder *ending = *folder;
    if (ending->draft >= 0) {
        close(ending->draft);
        for (size_t i = 0; i < EBB_COUNT(made) && !ending->is_finished; i++)
            unlinkat(ending->descriptor, made[i], 0); /* Most are not there. */
        if (!ending->is_finished) {
            fsync(ending->descriptor); /* On a disk that fails even this, tidying up comes first. */
            unlinkat(ending->descriptor, EBB_DATABASE_DRAFT, 0);
        }
        if (!ending->is_finished && ending->was_absent)
            rmdir(ending->path);
    }
    if (ending->descriptor >= 0)
        close(ending->descriptor);
    ebb_buffer_free(&ending->draft_path);
    free(ending);
    *folder = NULL;
}

const char *ebb_backup_folder_draft(const struct ebb_backup_folder *folder, int *descriptor)
{
    *descriptor = folder->draft;
    return folder->draft_path.bytes;
}

enum ebb_status ebb_backup_folder_append(struct ebb_backup_folder *folder, struct ebb_text bytes,
                                         struct ebb_error *error)
{
    if (!write_all(folder->draft, bytes))
        return describe(folder->path, error);
    /* As in db_copy.c, for a node on the same disk. */
    sync_file_range(folder->draft, 0, 0, SYNC_FILE_RANGE_WRITE);
    return EBB_OK;
}

static enum ebb_status check_database(const char *path, struct ebb_error *error)
{
    struct ebb_db *db;
    EBB_TRY(ebb_db_open(path, EBB_DB_WRITE, &db, error)); /* A reader would leave files behind. */
    struct ebb_rows rows = ebb_db_query(db, "PRAGMA quick_check(1)", "");
    enum ebb_status status = EBB_OK;
    if (ebb_rows_next(&rows) && !ebb_text_is(ebb_rows_text(&rows, 0), "ok"))
        status =
            ebb_fail(error, EBB_IO, "the database is damaged: %s", ebb_rows_text(&rows, 0).bytes);
    status = ebb_rows_finish(&rows, status, error);
    ebb_db_close(&db);
    return status;
}

static bool add_file(int folder, const char *name, struct ebb_text text)
{
    int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool is_written = file >= 0 && write_all(file, text) && fsync(file) == 0;
    return file >= 0 && close(file) == 0 && is_written;
}

enum ebb_status ebb_backup_folder_finish(struct ebb_backup_folder *folder,
                                         const struct ebb_backup_label *label,
                                         struct ebb_error *error)
{
    int at = folder->descriptor;
    EBB_TRY(check_database(folder->draft_path.bytes, error));
    folder->is_finished = fsync(folder->draft) == 0 && add_file(at, ORIGINAL, label->name) &&
                          (label->key.length == 0 || add_file(at, EBB_KEY_FILE, label->key)) &&
                          fsync(at) == 0 &&
                          renameat(at, EBB_DATABASE_DRAFT, at, EBB_DATABASE) == 0 && fsync(at) == 0;
    return folder->is_finished ? EBB_OK : describe(folder->path, error);
}

enum ebb_status ebb_backup_adopt(const char *path, const char *name, struct ebb_db *db,
                                 struct ebb_error *error)
{
    char bytes[EBB_MAX_KEY_FILE_BYTES];
    struct ebb_text original;
    EBB_TRY(read_small_file(path, ORIGINAL, bytes, &original, error));
    if (original.bytes == NULL)
        return EBB_OK;
    original = ebb_text_trim(original);
    bool is_other = name != NULL && !ebb_text_is(original, name);
    if (is_other)
        EBB_TRY(ebb_mqtt_sessions_renew(db, error));
    int at = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_done = at >= 0 &&
                   (!is_other || renameat(at, EBB_KEY_FILE, at, EBB_KEY_FILE ".original") == 0 ||
                    errno == ENOENT) &&
                   fsync(at) == 0 && unlinkat(at, ORIGINAL, 0) == 0 && fsync(at) == 0;
    enum ebb_status status = is_done ? EBB_OK : describe(path, error);
    if (at >= 0)
        close(at);
    if (is_done)
        ebb_report(EBB_INFO, "starting from a backup of %.*s, %s", EBB_QUOTE(original),
                   is_other ? "as a new node with its history, rules and subscriptions"
                            : "in its place; it must not run elsewhere");
    return status;
}
