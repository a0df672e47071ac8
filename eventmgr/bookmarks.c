#include "eventmgr/bookmarks.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "eventmgr/history.h"

/* The file is an array of these. */
struct record {
    struct ebb_bookmark mark;
    uint64_t seal;
};

struct ebb_bookmarks {
    struct ebb_db *db;
    int file;
    uint64_t run;
    size_t places;  /* That were ever given out. They count from 1. */
    size_t *vacant; /* Those that were given up since. */
    size_t vacant_count, vacant_capacity;
};

static const char *find_path(struct ebb_buffer *path, struct ebb_db *db)
{
    ebb_buffer_printf(path, "%s-positions", sqlite3_db_filename(ebb_db_handle(db), "main"));
    return path->bytes;
}

/* Stands for the last origin. */
static enum ebb_status read_run(struct ebb_db *db, uint64_t *run, struct ebb_error *error)
{
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT name FROM origins ORDER BY number DESC LIMIT 1", "");
    *run = ebb_text_hash(ebb_rows_next(&rows) ? ebb_rows_text(&rows, 0) : EBB_TEXT(""));
    return ebb_rows_close(&rows, error);
}

static uint64_t seal_of(const struct ebb_bookmark *mark, uint64_t run)
{
    return ebb_text_hash((struct ebb_text){(const char *)mark, sizeof *mark}) ^ run;
}

struct ebb_bookmarks *ebb_bookmarks_new(struct ebb_db *db)
{
    struct ebb_bookmarks *bookmarks = ebb_alloc(sizeof *bookmarks);
    *bookmarks = (struct ebb_bookmarks){db, .file = -1};
    return bookmarks;
}

void ebb_bookmarks_free(struct ebb_bookmarks **bookmarks)
{
    if (*bookmarks == NULL)
        return;
    if ((*bookmarks)->file >= 0)
        close((*bookmarks)->file);
    free((*bookmarks)->vacant);
    free(*bookmarks);
    *bookmarks = NULL;
}

static bool is_open(struct ebb_bookmarks *bookmarks)
{
    struct ebb_buffer path = {0};
    struct ebb_error error;
    if (bookmarks->file < 0 && read_run(bookmarks->db, &bookmarks->run, &error) == EBB_OK)
        bookmarks->file =
            open(find_path(&path, bookmarks->db), O_WRONLY | O_CREAT | O_CLOEXEC, 0640);
    ebb_buffer_free(&path);
    return bookmarks->file >= 0;
}

bool ebb_bookmarks_write(struct ebb_bookmarks *bookmarks, size_t *place, struct ebb_bookmark mark)
{
    if (!is_open(bookmarks))
        return false;
    if (*place == 0)
        *place = bookmarks->vacant_count > 0 ? bookmarks->vacant[--bookmarks->vacant_count]
                                             : ++bookmarks->places;
    struct record record = {mark, seal_of(&mark, bookmarks->run)};
    return pwrite(bookmarks->file, &record, sizeof record, (off_t)((*place - 1) * sizeof record)) ==
           sizeof record;
}

void ebb_bookmarks_give_up(struct ebb_bookmarks *bookmarks, size_t place)
{
    if (place == 0)
        return;
    bookmarks->vacant = ebb_grow(bookmarks->vacant, &bookmarks->vacant_capacity,
                                 bookmarks->vacant_count + 1, sizeof place);
    bookmarks->vacant[bookmarks->vacant_count++] = place;
}

static enum ebb_status apply(struct ebb_db *db, int file, struct ebb_error *error)
{
    uint64_t run;
    int64_t head;
    EBB_TRY(ebb_db_begin(db, true, error));
    EBB_TRY(read_run(db, &run, error));
    EBB_TRY(ebb_history_head(db, &head, error));
    for (struct record record; read(file, &record, sizeof record) == sizeof record;) {
        const struct ebb_bookmark *mark = &record.mark;
        if (record.seal == seal_of(mark, run) && mark->position <= head)
            EBB_TRY(ebb_db_run(db, error,
                               "UPDATE subscriptions SET position = ?2,"
                               " delivered = max(delivered, ?3) WHERE id = ?1 AND position < ?2",
                               "iii", mark->subscription, mark->position, mark->delivered));
    }
    return ebb_db_commit(db, error);
}

enum ebb_status ebb_bookmarks_apply(struct ebb_db *db, struct ebb_error *error)
{
    struct ebb_buffer path = {0};
    int file = open(find_path(&path, db), O_RDONLY | O_CLOEXEC);
    enum ebb_status status = file >= 0 ? apply(db, file, error) : EBB_OK;
    ebb_db_rollback(db);
    if (file >= 0)
        close(file);
    if (file >= 0 && status == EBB_OK)
        unlink(path.bytes); /* What a failure leaves is an earlier run's. */
    ebb_buffer_free(&path);
    return status;
}
