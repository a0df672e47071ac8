#include "core/db_copy.h"

#include <fcntl.h>
#include <stdlib.h>

#include "core/memory.h"

enum { PAGES_PER_STEP = 512 };

struct ebb_db_copy {
    struct ebb_db *source;
    sqlite3 *target;
    sqlite3_backup *backup;
    int descriptor;
};

enum ebb_status ebb_db_copy_open(const char *source, struct ebb_db_copy **copy, int64_t *bytes,
                                 struct ebb_error *error)
{
    struct ebb_db_copy *made = *copy = ebb_alloc(sizeof *made);
    EBB_TRY(ebb_db_open(source, EBB_DB_READ, &made->source, error));
    /* Outside a transaction, each write to the source would start the copy over. */
    EBB_TRY(ebb_db_run(made->source, error, "BEGIN", ""));
    return ebb_db_integer(made->source, bytes, error,
                          "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
                          "");
}

void ebb_db_copy_free(struct ebb_db_copy **copy)
{
    if (*copy == NULL)
        return;
    sqlite3_backup_finish((*copy)->backup);
    sqlite3_close((*copy)->target);
    ebb_db_close(&(*copy)->source);
    free(*copy);
    *copy = NULL;
}

static enum ebb_status describe(int code, struct ebb_error *error)
{
    return ebb_fail(error, code == SQLITE_FULL ? EBB_FULL : EBB_IO, "cannot copy the database: %s",
                    code == SQLITE_FULL ? "the disk is full" : sqlite3_errstr(code));
}

enum ebb_status ebb_db_copy_aim(struct ebb_db_copy *copy, const char *target, int descriptor,
                                struct ebb_error *error)
{
    copy->descriptor = descriptor;
    if (sqlite3_open_v2(target, &copy->target, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) ==
            SQLITE_OK &&
        sqlite3_exec(copy->target, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", NULL,
                     NULL, NULL) == SQLITE_OK)
        copy->backup =
            sqlite3_backup_init(copy->target, "main", ebb_db_handle(copy->source), "main");
    return copy->backup != NULL ? EBB_OK : describe(sqlite3_errcode(copy->target), error);
}

enum ebb_status ebb_db_copy_step(struct ebb_db_copy *copy, bool *is_done, struct ebb_error *error)
{
    int code = sqlite3_backup_step(copy->backup, PAGES_PER_STEP);
    *is_done = code == SQLITE_DONE;
    /* Keeps to the disk's pace, or gigabytes would queue ahead of the next commit's sync. A failure
     * only loses the pacing. */
    sync_file_range(copy->descriptor, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
    return code == SQLITE_OK || *is_done ? EBB_OK : describe(code, error);
}
