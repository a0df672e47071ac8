#include "eventmgr/folding.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/memory.h"

enum {
    BUSY_PAGES = 1000,
    /* A sync within a file is quicker than one that lengthens it. So a node with time to spare
     * starts its log over early, rather than lengthen it for its first thousand commits. */
    QUIET_PAGES = 300,
    LONG_PAGES = 2 * BUSY_PAGES,
    RETRY_MS = 20,
    MOST_UNSYNCED_BYTES = 4 * 1024 * 1024,
};

struct ebb_folding {
    struct ebb_db *db;
    bool is_long;   /* The file is still to be cut back. */
    bool is_behind; /* The last checkpoint left pages, or was the thread's. */
    int folded;     /* Of the log's pages, as of that checkpoint. The thread's while it runs. */
    int folded_before, last_round; /* What the thread started from, and how many it then folded. */
    int pages_seen;                /* When it had ended. Any other count is of a later commit. */

    pthread_t thread;
    bool is_running;
    const char *path;
    bool has_failed; /* The thread's too. */
    atomic_bool has_ended, must_stop;
};

struct ebb_folding *ebb_folding_new(struct ebb_db *db)
{
    struct ebb_folding *folding = ebb_alloc(sizeof *folding);
    folding->db = db;
    folding->path = sqlite3_db_filename(ebb_db_handle(db), "main");
    return folding;
}

void ebb_folding_free(struct ebb_folding **folding)
{
    if (*folding != NULL)
        ebb_folding_stop(*folding);
    free(*folding);
    *folding = NULL;
}

/* The database's file, but for its writes, which are synced as they go. A commit's sync would have
 * to wait for one large sync at the end. */
struct steady_file {
    sqlite3_io_methods methods; /* First, so that the file leads here. */
    const sqlite3_io_methods *plain;
    int unsynced;
};

static int write_steadily(sqlite3_file *file, const void *bytes, int length, sqlite3_int64 offset)
{
    struct steady_file *steady = (struct steady_file *)file->pMethods;
    int code = steady->plain->xWrite(file, bytes, length, offset);
    if (code != SQLITE_OK || (steady->unsynced += length) < MOST_UNSYNCED_BYTES)
        return code;
    steady->unsynced = 0;
    return steady->plain->xSync(file, SQLITE_SYNC_NORMAL | SQLITE_SYNC_DATAONLY);
}

static int outwait_readers(struct ebb_folding *folding, sqlite3 *handle)
{
    for (int pages, folded; !atomic_load(&folding->must_stop); sqlite3_sleep(RETRY_MS)) {
        int code =
            sqlite3_wal_checkpoint_v2(handle, NULL, SQLITE_CHECKPOINT_PASSIVE, &pages, &folded);
        if (code != SQLITE_OK)
            return code;
        folding->folded = folded;
        if (pages - folded < BUSY_PAGES)
            break;
    }
    return SQLITE_OK;
}

static int fold_and_sync(struct ebb_folding *folding, sqlite3 *handle)
{
    sqlite3_file *file = NULL;
    int code = sqlite3_file_control(handle, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    if (code != SQLITE_OK)
        return code;
    struct steady_file steady = {*file->pMethods, file->pMethods};
    steady.methods.xWrite = write_steadily;
    file->pMethods = &steady.methods;
    code = outwait_readers(folding, handle);
    file->pMethods = steady.plain;
    /* SQLite leaves this to the checkpoint that reaches the log's end, which is the writer's. */
    return code == SQLITE_OK ? file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) : code;
}

static void *fold_aside(void *context)
{
    struct ebb_folding *folding = context;
    sqlite3 *handle;
    int code = sqlite3_open_v2(folding->path, &handle, SQLITE_OPEN_READWRITE, NULL);
    if (code == SQLITE_OK) /* A connection knows of the log only once it has read. */
        code = sqlite3_exec(handle, "PRAGMA synchronous = FULL; PRAGMA schema_version", NULL, NULL,
                            NULL);
    if (code == SQLITE_OK) {
        code = fold_and_sync(folding, handle);
        folding->has_failed = code != SQLITE_OK && code != SQLITE_BUSY;
    }
    sqlite3_close(handle);
    atomic_store(&folding->has_ended, true);
    return NULL;
}

static bool start_thread(struct ebb_folding *folding)
{
    folding->folded_before = folding->folded;
    folding->has_failed = false;
    atomic_store(&folding->has_ended, false);
    atomic_store(&folding->must_stop, false);
    folding->is_running = pthread_create(&folding->thread, NULL, fold_aside, folding) == 0;
    return folding->is_running;
}

/* After a round that folded nothing, the writer's own checkpoint is next, and reports any fault. */
void ebb_folding_stop(struct ebb_folding *folding)
{
    if (!folding->is_running)
        return;
    atomic_store(&folding->must_stop, true);
    pthread_join(folding->thread, NULL);
    folding->is_running = false;
    folding->last_round = folding->folded - folding->folded_before;
    folding->pages_seen = ebb_db_log_pages(folding->db);
    if (folding->has_failed)
        ebb_db_note_failed_sync(folding->db);
}

enum ebb_status ebb_folding_tend(struct ebb_folding *folding, bool is_quiet,
                                 struct ebb_error *error)
{
    if (folding->is_running && atomic_load(&folding->has_ended))
        ebb_folding_stop(folding);
    int pages = ebb_db_log_pages(folding->db);
    if (pages > LONG_PAGES || folding->is_long)
        EBB_TRY(ebb_db_cut_log_slowly(folding->db, &folding->is_long, error));
    int enough = !is_quiet || folding->is_behind ? BUSY_PAGES : folding->is_long ? 1 : QUIET_PAGES;
    if (folding->is_running || pages == folding->pages_seen || pages < enough)
        return EBB_OK;

    /* Publishers that outrun the thread must wait after all, or the log would grow without end. */
    int unfolded = pages - folding->folded;
    if (folding->is_behind && unfolded > LONG_PAGES && unfolded < folding->last_round &&
        start_thread(folding))
        return EBB_OK;
    enum ebb_status status = ebb_db_checkpoint(folding->db, &folding->folded, error);
    folding->is_behind = status == EBB_OK && folding->folded < pages;
    folding->last_round = INT_MAX;
    folding->pages_seen = 0;
    return status;
}
