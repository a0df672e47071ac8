/* One SQLite connection, used by one thread at a time.
 *
 * Statements are prepared once and found again by the address of their SQL, which must therefore
 * be a string literal. `types` has a letter for each parameter that follows it:
 *   i  int64_t      s  const char * (NULL binds NULL)      b  struct ebb_text, as a blob
 *   t  struct ebb_text      n  struct ebb_text, with empty bound as NULL
 * Bound text is not copied: it must outlive the statement's use. */
#ifndef EBB_CORE_DB_H
#define EBB_CORE_DB_H

#include <sqlite3.h>

#include "core/text.h"

struct ebb_db;

enum ebb_db_mode { EBB_DB_READ, EBB_DB_WRITE };

/* A connection that meets damage leaves an empty file with this after the database's name. */
#define EBB_DB_SUSPECT "-suspect"

/* A writer creates the file if need be, in WAL mode. */
enum ebb_status ebb_db_open(const char *path, enum ebb_db_mode mode, struct ebb_db **db,
                            struct ebb_error *error);
void ebb_db_close(struct ebb_db **db);
sqlite3 *ebb_db_handle(struct ebb_db *db);

/* A component's tables. steps[N] is the SQL that takes them from version N to N + 1; a released
 * step is never edited. */
struct ebb_schema {
    const char *component;
    const char *const *steps;
    int64_t version;
};

/* Brings the component up to date in one transaction. Refuses a newer or a foreign database. */
enum ebb_status ebb_db_migrate(struct ebb_db *db, const struct ebb_schema *schema,
                               struct ebb_error *error);

/* With `durable`, a commit returns only once it is synced. Without, it survives the death of the
 * process, and power loss from the next durable commit that changes something. */
enum ebb_status ebb_db_begin(struct ebb_db *db, bool durable, struct ebb_error *error);
enum ebb_status ebb_db_commit(struct ebb_db *db, struct ebb_error *error);
void ebb_db_rollback(struct ebb_db *db); /* Harmless with no transaction. */

/* Between transactions: does ahead of time what a begin of that kind would have to. */
enum ebb_status ebb_db_expect(struct ebb_db *db, bool durable, struct ebb_error *error);

/* Whether the last transaction failed in such a way that the disk may have it all the same. A crash
 * before the next commit would then bring it back. */
bool ebb_db_is_in_doubt(const struct ebb_db *db);

/* Folds as much of the write-ahead log into the database as readers allow. `*folded`, unless that
 * is NULL, is how many of its pages now are. A commit never does this, so the writer must, between
 * transactions. Another connection may only while the log is sure to have unfolded pages: before
 * SQLite 3.51.3, a checkpoint that races with the commit that starts the log over can corrupt the
 * database. */
enum ebb_status ebb_db_checkpoint(struct ebb_db *db, int *folded, struct ebb_error *error);

/* The same, and truncates it, unless a reader is in the way. */
enum ebb_status ebb_db_empty_log(struct ebb_db *db, struct ebb_error *error);

/* The pages in the write-ahead log after the last commit that changed something, or 0 if this
 * connection has tried a checkpoint since. */
int ebb_db_log_pages(const struct ebb_db *db);

/* The commit that starts the log over cuts its file back to 8 MiB, and waits for that. After this
 * call it cuts off no more than 8 MiB. `*is_long` says that the file has some to lose. */
enum ebb_status ebb_db_cut_log_slowly(struct ebb_db *db, bool *is_long, struct ebb_error *error);

/* How many pages this connection has written since the last call. */
int64_t ebb_db_take_pages_written(struct ebb_db *db);

/* Another connection's sync of these files has failed, so what it wrote must be written again. */
void ebb_db_note_failed_sync(struct ebb_db *db);

/* Puts off `write` until just before the next statement, the commit included, so that many small
 * writes can become one. It returns SQLite's code, and a failure is that of every statement until
 * the rollback. NULL withdraws it, as does a rollback. */
void ebb_db_defer(struct ebb_db *db, int (*write)(void *context), void *context);

/* Does now what was put off. */
enum ebb_status ebb_db_catch_up(struct ebb_db *db, struct ebb_error *error);

/* Runs a statement and ignores its rows. */
enum ebb_status ebb_db_run(struct ebb_db *db, struct ebb_error *error, const char *sql,
                           const char *types, ...);
int64_t ebb_db_changes(struct ebb_db *db);

/* Sets `*value` from the first row. With no row, or NULL in it, `*value` stays as it was. */
enum ebb_status ebb_db_integer(struct ebb_db *db, int64_t *value, struct ebb_error *error,
                               const char *sql, const char *types, ...);

/* The rows of a query. A failure ends them, and ebb_rows_close reports it:
 *     struct ebb_rows rows = ebb_db_query(db, "SELECT ...", "i", id);
 *     while (ebb_rows_next(&rows)) ...
 *     return ebb_rows_close(&rows, error); */
struct ebb_rows {
    struct ebb_db *db;
    sqlite3_stmt *statement;
    int code;
};

struct ebb_rows ebb_db_query(struct ebb_db *db, const char *sql, const char *types, ...);
bool ebb_rows_next(struct ebb_rows *rows);
int64_t ebb_rows_integer(struct ebb_rows *rows, int column);

/* Valid until the next row. Text is followed by a NUL; SQL's NULL gives NULL bytes. */
struct ebb_text ebb_rows_text(struct ebb_rows *rows, int column);
struct ebb_text ebb_rows_blob(struct ebb_rows *rows, int column);

enum ebb_status ebb_rows_close(struct ebb_rows *rows, struct ebb_error *error);

/* Closes the rows, and returns `status` if the loop over them had failed by itself. */
enum ebb_status ebb_rows_finish(struct ebb_rows *rows, enum ebb_status status,
                                struct ebb_error *error);

#endif
