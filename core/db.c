#include "core/db.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "core/buffer.h"
#include "core/db_files.h"
#include "core/memory.h"

#define APPLICATION_ID 1164075636 /* "Ebbt" */
#define AS_SQL(value) #value
#define SQL_NUMBER(macro) AS_SQL(macro)

#define USUAL_LOG_BYTES 8388608

enum { BUSY_TIMEOUT_MS = 2000 };

struct prepared {
    const char *sql;
    sqlite3_stmt *statement;
};

struct ebb_db {
    sqlite3 *handle;
    bool durable;
    bool is_in_doubt;
    bool may_be_unwritten; /* A sync has failed: in this process, or perhaps in the one before. */
    int wal_pages;
    int (*deferred)(void *context);
    void *deferred_context;
    int deferred_code;
    struct prepared *prepared;
    size_t prepared_count;
    size_t prepared_capacity;
};

static enum ebb_status suspect(struct ebb_db *db, struct ebb_error *error)
{
    struct ebb_buffer path = {0};
    const char *name = sqlite3_db_filename(db->handle, "main");
    ebb_buffer_printf(&path, "%s" EBB_DB_SUSPECT, name != NULL ? name : "");
    int mark = path.bytes[0] == '/' ? open(path.bytes, O_WRONLY | O_CREAT | O_CLOEXEC, 0640) : -1;
    ebb_buffer_free(&path);
    if (mark < 0)
        return ebb_fail(error, EBB_IO, "the database is damaged");
    close(mark);
    return ebb_fail(error, EBB_IO,
                    "the database is damaged; the node's next start saves what can be read");
}

static enum ebb_status describe(struct ebb_db *db, int code, struct ebb_error *error)
{
    int cause = errno; /* sqlite3_system_errno misses the failures of a commit. */
    bool from_system = code == SQLITE_IOERR || code == SQLITE_CANTOPEN;
    db->may_be_unwritten |= sqlite3_extended_errcode(db->handle) == SQLITE_IOERR_FSYNC;
    if (code == SQLITE_CORRUPT)
        return suspect(db, error);
    if (code == SQLITE_FULL ||
        (from_system && (cause == ENOSPC || cause == EDQUOT || cause == EFBIG)))
        return ebb_fail(error, EBB_FULL, "the disk is full");
    if (code == SQLITE_BUSY)
        return ebb_fail(error, EBB_BUSY, "another program holds the database's write lock");
    if (from_system && cause != 0)
        return ebb_fail(error, EBB_IO, "database: %s (%s)", sqlite3_errstr(code), strerror(cause));
    return ebb_fail(error, EBB_IO, "database: %s", sqlite3_errmsg(db->handle));
}

static enum ebb_status run_script(struct ebb_db *db, const char *sql, struct ebb_error *error)
{
    int code = sqlite3_exec(db->handle, sql, NULL, NULL, NULL);
    return code == SQLITE_OK ? EBB_OK : describe(db, code, error);
}

/* Or later commits would be acknowledged behind a hole in the log, and a power cut lose them. */
static enum ebb_status rewrite_if_need_be(struct ebb_db *db, struct ebb_error *error)
{
    if (!db->may_be_unwritten)
        return EBB_OK;
    EBB_TRY(run_script(db, "BEGIN IMMEDIATE", error));
    int code = ebb_db_files_rewrite(db->handle);
    db->may_be_unwritten = code != SQLITE_OK;
    enum ebb_status status = code == SQLITE_OK ? EBB_OK : describe(db, code & 0xFF, error);
    ebb_db_rollback(db);
    return status;
}

static enum ebb_status check_ownership(struct ebb_db *db, struct ebb_error *error)
{
    int64_t application = 0, tables = 0;
    EBB_TRY(ebb_db_integer(db, &application, error, "PRAGMA application_id", ""));
    EBB_TRY(ebb_db_integer(db, &tables, error,
                           "SELECT count(*) FROM sqlite_schema WHERE NOT EXISTS"
                           " (SELECT 1 FROM sqlite_schema WHERE name = 'schema_versions')",
                           ""));
    /* A database restored from an SQL dump has lost its application id, but has its versions. */
    if (application != APPLICATION_ID && tables > 0)
        return ebb_fail(error, EBB_INVALID, "this is not an Ebbtide database");
    return EBB_OK;
}

static int count_wal_pages(void *db, sqlite3 *handle, const char *schema, int pages)
{
    (void)handle, (void)schema;
    ((struct ebb_db *)db)->wal_pages = pages;
    return SQLITE_OK;
}

static enum ebb_status configure(struct ebb_db *db, enum ebb_db_mode mode, struct ebb_error *error)
{
    sqlite3_busy_timeout(db->handle, BUSY_TIMEOUT_MS);
    if (mode == EBB_DB_READ)
        return run_script(db, "PRAGMA cache_size = -512", error);
    EBB_TRY(check_ownership(db, error));
    db->durable = db->may_be_unwritten = true;
    sqlite3_wal_hook(db->handle, count_wal_pages, db);
    /* Debian's SQLite overwrites what it deletes, which would double retention's writes. */
    return run_script(db,
                      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                      "PRAGMA cache_size = -4096; PRAGMA secure_delete = OFF;"
                      "PRAGMA temp_store = MEMORY;"
                      "PRAGMA journal_size_limit = " SQL_NUMBER(USUAL_LOG_BYTES),
                      error);
}

enum ebb_status ebb_db_open(const char *path, enum ebb_db_mode mode, struct ebb_db **db,
                            struct ebb_error *error)
{
    struct ebb_db *made = ebb_alloc(sizeof *made);
    int flags =
        mode == EBB_DB_READ ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    int code = sqlite3_open_v2(path, &made->handle, flags | SQLITE_OPEN_NOMUTEX, NULL);
    enum ebb_status status =
        code == SQLITE_OK ? configure(made, mode, error) : describe(made, code, error);
    if (status != EBB_OK) {
        ebb_db_close(&made);
        ebb_wrap(error, "%s", path);
    }
    *db = made;
    return status;
}

void ebb_db_close(struct ebb_db **db)
{
    if (*db == NULL)
        return;
    /* SQLite deletes the log as it closes, and the next start would then not know what to write. */
    if ((*db)->may_be_unwritten && (*db)->handle != NULL &&
        rewrite_if_need_be(*db, &(struct ebb_error){EBB_OK}) != EBB_OK)
        sqlite3_db_config((*db)->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    for (size_t i = 0; i < (*db)->prepared_count; i++)
        sqlite3_finalize((*db)->prepared[i].statement);
    sqlite3_close((*db)->handle);
    free((*db)->prepared);
    free(*db);
    *db = NULL;
}

sqlite3 *ebb_db_handle(struct ebb_db *db)
{
    return db->handle;
}

static enum ebb_status apply_steps(struct ebb_db *db, const struct ebb_schema *schema,
                                   struct ebb_error *error)
{
    EBB_TRY(run_script(db,
                       "CREATE TABLE IF NOT EXISTS schema_versions"
                       " (component TEXT PRIMARY KEY, version INTEGER NOT NULL) WITHOUT ROWID",
                       error));
    int64_t version = 0;
    EBB_TRY(ebb_db_integer(db, &version, error,
                           "SELECT version FROM schema_versions WHERE component = ?", "s",
                           schema->component));
    if (version > schema->version || version < 0)
        return ebb_fail(error, EBB_INVALID,
                        "the database has %s schema version %" PRId64 ", and this program knows up "
                        "to %" PRId64 "; use a newer Ebbtide",
                        schema->component, version, schema->version);
    if (version == schema->version)
        return EBB_OK;
    for (; version < schema->version; version++)
        EBB_TRY(run_script(db, schema->steps[version], error));
    EBB_TRY(run_script(db, "PRAGMA application_id = " SQL_NUMBER(APPLICATION_ID), error));
    return ebb_db_run(db, error, "INSERT OR REPLACE INTO schema_versions VALUES (?, ?)", "si",
                      schema->component, version);
}

enum ebb_status ebb_db_migrate(struct ebb_db *db, const struct ebb_schema *schema,
                               struct ebb_error *error)
{
    EBB_TRY(ebb_db_begin(db, true, error));
    enum ebb_status status = apply_steps(db, schema, error);
    if (status == EBB_OK)
        status = ebb_db_commit(db, error);
    if (status != EBB_OK)
        ebb_db_rollback(db);
    return status;
}

enum ebb_status ebb_db_expect(struct ebb_db *db, bool durable, struct ebb_error *error)
{
    if (durable == db->durable)
        return EBB_OK;
    /* This pragma acts when it is prepared, so it cannot be a cached statement. */
    EBB_TRY(run_script(db, durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL",
                       error));
    db->durable = durable;
    return EBB_OK;
}

enum ebb_status ebb_db_begin(struct ebb_db *db, bool durable, struct ebb_error *error)
{
    db->is_in_doubt = false;
    EBB_TRY(rewrite_if_need_be(db, error));
    EBB_TRY(ebb_db_expect(db, durable, error));
    return ebb_db_run(db, error, "BEGIN IMMEDIATE", "");
}

enum ebb_status ebb_db_commit(struct ebb_db *db, struct ebb_error *error)
{
    EBB_TRY(ebb_db_catch_up(db, error));
    enum ebb_status status = ebb_db_run(db, error, "COMMIT", "");
    db->is_in_doubt = status == EBB_IO || db->may_be_unwritten;
    return status;
}

bool ebb_db_is_in_doubt(const struct ebb_db *db)
{
    return db->is_in_doubt;
}

void ebb_db_rollback(struct ebb_db *db)
{
    db->deferred = NULL;
    db->deferred_code = SQLITE_OK;
    /* SQLite rolls back by itself after some errors. If this fails, so does the next begin. */
    if (!sqlite3_get_autocommit(db->handle))
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
}

static enum ebb_status checkpoint(struct ebb_db *db, int mode, int *folded, struct ebb_error *error)
{
    EBB_TRY(rewrite_if_need_be(db, error));
    db->wal_pages = 0;
    int code = sqlite3_wal_checkpoint_v2(db->handle, NULL, mode, NULL, folded);
    return code == SQLITE_OK || code == SQLITE_BUSY ? EBB_OK : describe(db, code, error);
}

enum ebb_status ebb_db_checkpoint(struct ebb_db *db, int *folded, struct ebb_error *error)
{
    return checkpoint(db, SQLITE_CHECKPOINT_PASSIVE, folded, error);
}

enum ebb_status ebb_db_empty_log(struct ebb_db *db, struct ebb_error *error)
{
    return checkpoint(db, SQLITE_CHECKPOINT_TRUNCATE, NULL, error);
}

int ebb_db_log_pages(const struct ebb_db *db)
{
    return db->wal_pages;
}

enum ebb_status ebb_db_cut_log_slowly(struct ebb_db *db, bool *is_long, struct ebb_error *error)
{
    char pragma[64];
    int64_t bytes = ebb_db_files_log_bytes(db->handle);
    *is_long = bytes > USUAL_LOG_BYTES;
    snprintf(pragma, sizeof pragma, "PRAGMA journal_size_limit = %" PRId64,
             MAX(bytes - USUAL_LOG_BYTES, USUAL_LOG_BYTES));
    return run_script(db, pragma, error);
}

int64_t ebb_db_take_pages_written(struct ebb_db *db)
{
    int pages = 0, highest;
    sqlite3_db_status(db->handle, SQLITE_DBSTATUS_CACHE_WRITE, &pages, &highest, true);
    return (unsigned)pages;
}

void ebb_db_note_failed_sync(struct ebb_db *db)
{
    db->may_be_unwritten = true;
}

void ebb_db_defer(struct ebb_db *db, int (*write)(void *context), void *context)
{
    db->deferred = write;
    db->deferred_context = context;
}

static int catch_up(struct ebb_db *db)
{
    if (db->deferred != NULL && db->deferred_code == SQLITE_OK)
        db->deferred_code = db->deferred(db->deferred_context);
    db->deferred = NULL;
    return db->deferred_code;
}

enum ebb_status ebb_db_catch_up(struct ebb_db *db, struct ebb_error *error)
{
    int code = catch_up(db);
    return code == SQLITE_OK ? EBB_OK : describe(db, code, error);
}

static int prepare(struct ebb_db *db, const char *sql, sqlite3_stmt **statement)
{
    for (size_t i = 0; i < db->prepared_count; i++) {
        if (db->prepared[i].sql == sql && !sqlite3_stmt_busy(db->prepared[i].statement)) {
            *statement = db->prepared[i].statement;
            return SQLITE_OK;
        }
    }
    int code = sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, statement, NULL);
    if (code == SQLITE_OK) {
        db->prepared = ebb_grow(db->prepared, &db->prepared_capacity, db->prepared_count + 1,
                                sizeof *db->prepared);
        db->prepared[db->prepared_count++] = (struct prepared){sql, *statement};
    }
    return code;
}

static int bind_text(sqlite3_stmt *statement, int index, char type, struct ebb_text text)
{
    const char *bytes = text.length > 0 ? text.bytes : type == 'n' ? NULL : "";
    if (type == 'b')
        return sqlite3_bind_blob64(statement, index, bytes, text.length, SQLITE_STATIC);
    return sqlite3_bind_text64(statement, index, bytes, text.length, SQLITE_STATIC, SQLITE_UTF8);
}

static struct ebb_rows start(struct ebb_db *db, const char *sql, const char *types, va_list values)
{
    struct ebb_rows rows = {.db = db, .code = catch_up(db)};
    if (rows.code == SQLITE_OK)
        rows.code = prepare(db, sql, &rows.statement);
    for (int i = 0; rows.code == SQLITE_OK && types[i] != '\0'; i++) {
        if (types[i] == 'i')
            rows.code = sqlite3_bind_int64(rows.statement, i + 1, va_arg(values, int64_t));
        else if (types[i] == 's')
            rows.code = sqlite3_bind_text(rows.statement, i + 1, va_arg(values, const char *), -1,
                                          SQLITE_STATIC);
        else
            rows.code = bind_text(rows.statement, i + 1, types[i], va_arg(values, struct ebb_text));
    }
    return rows;
}

struct ebb_rows ebb_db_query(struct ebb_db *db, const char *sql, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    struct ebb_rows rows = start(db, sql, types, values);
    va_end(values);
    return rows;
}

enum ebb_status ebb_db_run(struct ebb_db *db, struct ebb_error *error, const char *sql,
                           const char *types, ...)
{
    va_list values;
    va_start(values, types);
    struct ebb_rows rows = start(db, sql, types, values);
    va_end(values);
    while (ebb_rows_next(&rows))
        continue;
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_db_integer(struct ebb_db *db, int64_t *value, struct ebb_error *error,
                               const char *sql, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    struct ebb_rows rows = start(db, sql, types, values);
    va_end(values);
    if (ebb_rows_next(&rows) && sqlite3_column_type(rows.statement, 0) != SQLITE_NULL)
        *value = ebb_rows_integer(&rows, 0);
    return ebb_rows_close(&rows, error);
}

int64_t ebb_db_changes(struct ebb_db *db)
{
    return sqlite3_changes(db->handle);
}

bool ebb_rows_next(struct ebb_rows *rows)
{
    if (rows->code == SQLITE_OK || rows->code == SQLITE_ROW)
        rows->code = sqlite3_step(rows->statement);
    return rows->code == SQLITE_ROW;
}

int64_t ebb_rows_integer(struct ebb_rows *rows, int column)
{
    return sqlite3_column_int64(rows->statement, column);
}

struct ebb_text ebb_rows_text(struct ebb_rows *rows, int column)
{
    const char *bytes = (const char *)sqlite3_column_text(rows->statement, column);
    size_t length = bytes != NULL ? (size_t)sqlite3_column_bytes(rows->statement, column) : 0;
    return (struct ebb_text){bytes, length};
}

struct ebb_text ebb_rows_blob(struct ebb_rows *rows, int column)
{
    const char *bytes = sqlite3_column_blob(rows->statement, column);
    return (struct ebb_text){bytes, (size_t)sqlite3_column_bytes(rows->statement, column)};
}

enum ebb_status ebb_rows_close(struct ebb_rows *rows, struct ebb_error *error)
{
    return ebb_rows_finish(rows, EBB_OK, error);
}

enum ebb_status ebb_rows_finish(struct ebb_rows *rows, enum ebb_status status,
                                struct ebb_error *error)
{
    bool failed = rows->code != SQLITE_OK && rows->code != SQLITE_ROW && rows->code != SQLITE_DONE;
    if (status == EBB_OK && failed)
        status = describe(rows->db, rows->code, error);
    sqlite3_reset(rows->statement); /* It only repeats the step's result. */
    return status;
}
