#include "core/db_salvage.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <sys/param.h>

#include "core/buffer.h"
#include "core/memory.h"

/* The search for rows past a hole tries each row id at first, and speeds up by this share. */
enum { SEARCH_GROWTH = 4096 };

struct salvage {
    sqlite3 *source, *target;
    int failure; /* Anything but damage, which is what it expects. */
};

static bool is_going(const struct salvage *salvage)
{
    return salvage->failure == SQLITE_OK;
}

static void note(struct salvage *salvage, int code)
{
    if (is_going(salvage) && code != SQLITE_ROW && code != SQLITE_DONE)
        salvage->failure = code;
}

/* Each of these two frees `sql`, which is from sqlite3_mprintf. */
static void execute(struct salvage *salvage, char *sql)
{
    if (is_going(salvage))
        note(salvage, sqlite3_exec(salvage->target, ebb_must(sql), NULL, NULL, NULL));
    sqlite3_free(sql);
}

static sqlite3_stmt *prepare(struct salvage *salvage, sqlite3 *db, char *sql)
{
    sqlite3_stmt *statement = NULL;
    if (is_going(salvage))
        note(salvage, sqlite3_prepare_v2(db, ebb_must(sql), -1, &statement, NULL));
    sqlite3_free(sql);
    return statement;
}

/* The first column of `rows` is the row id, which is not copied. */
static sqlite3_stmt *prepare_insert(struct salvage *salvage, const char *table, sqlite3_stmt *rows)
{
    struct ebb_buffer marks = {0};
    for (int i = 1; i < sqlite3_column_count(rows); i++)
        ebb_buffer_add_string(&marks, i > 1 ? ",?" : "?");
    char *sql = sqlite3_mprintf("INSERT INTO \"%w\" VALUES (%s)", table, marks.bytes);
    ebb_buffer_free(&marks);
    return prepare(salvage, salvage->target, sql);
}

/* Returns false for a row that cannot have been stored so. */
static bool copy_row(struct salvage *salvage, sqlite3_stmt *rows, sqlite3_stmt *insert)
{
    for (int i = 1; i < sqlite3_column_count(rows); i++)
        note(salvage, sqlite3_bind_value(insert, i, sqlite3_column_value(rows, i)));
    int code = sqlite3_step(insert);
    sqlite3_reset(insert);
    if (code == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH)
        return false;
    note(salvage, code);
    return true;
}

/* Copies the rows above `*last` up to the end or the next hole, and returns which it was. */
static int copy_run(struct salvage *salvage, sqlite3_stmt *rows, sqlite3_stmt *insert,
                    int64_t *last, bool *is_damaged)
{
    int code = SQLITE_DONE;
    bool has_ids = sqlite3_bind_parameter_count(rows) > 0;
    while (is_going(salvage) && (code = sqlite3_step(rows)) == SQLITE_ROW) {
        int64_t id = sqlite3_column_int64(rows, 0);
        if ((has_ids && id <= *last) || !copy_row(salvage, rows, insert))
            *is_damaged = true;
        else
            *last = id;
    }
    sqlite3_reset(rows);
    return code;
}

static void copy_table(struct salvage *salvage, const char *table, bool has_ids)
{
    sqlite3_stmt *rows = prepare(
        salvage, salvage->source,
        sqlite3_mprintf(has_ids ? "SELECT rowid, * FROM \"%w\" WHERE rowid > ? ORDER BY rowid"
                                : "SELECT 0, * FROM \"%w\" NOT INDEXED",
                        table));
    sqlite3_stmt *insert = prepare_insert(salvage, table, rows);
    bool is_damaged = false;
    for (int64_t last = -1, skipped = 0; is_going(salvage);) {
        int64_t before = last;
        if (has_ids)
            note(salvage, sqlite3_bind_int64(rows, 1, last + skipped));
        int code = copy_run(salvage, rows, insert, &last, &is_damaged);
        note(salvage, code == SQLITE_CORRUPT ? SQLITE_OK : code);
        is_damaged |= code == SQLITE_CORRUPT;
        if (code != SQLITE_CORRUPT || !has_ids || MAX(last, skipped) > INT64_MAX / 4)
            break;
        skipped = last != before ? 1 : skipped + 1 + skipped / SEARCH_GROWTH;
    }
    sqlite3_finalize(rows);
    sqlite3_finalize(insert);
    if (is_damaged)
        execute(salvage, sqlite3_mprintf("INSERT INTO salvage VALUES (%Q)", table));
}

/* Tables come first, so that no trigger fires, and SQLite's own counters after those they count. */
static void copy_schema(struct salvage *salvage)
{
    sqlite3_stmt *entries =
        prepare(salvage, salvage->source,
                sqlite3_mprintf("SELECT name, sql, type = 'table', sql NOT LIKE '%%WITHOUT ROWID',"
                                " name = 'sqlite_sequence' FROM sqlite_schema WHERE sql IS NOT NULL"
                                " AND name NOT LIKE 'sqlite_stat%%' AND name != 'salvage'"
                                " ORDER BY 3 DESC, 5, rowid"));
    int code = SQLITE_OK;
    while (is_going(salvage) && (code = sqlite3_step(entries)) == SQLITE_ROW) {
        execute(salvage, sqlite3_column_int(entries, 4) != 0
                             ? sqlite3_mprintf("DELETE FROM sqlite_sequence")
                             : sqlite3_mprintf("%s", sqlite3_column_text(entries, 1)));
        if (sqlite3_column_int(entries, 2) != 0)
            copy_table(salvage, (const char *)sqlite3_column_text(entries, 0),
                       sqlite3_column_int(entries, 3) != 0);
    }
    note(salvage, code);
    sqlite3_finalize(entries);
}

enum ebb_status ebb_db_salvage(const char *source, const char *target, struct ebb_error *error)
{
    struct salvage salvage = {0};
    note(&salvage, sqlite3_open_v2(source, &salvage.source, SQLITE_OPEN_READONLY, NULL));
    note(&salvage, sqlite3_open_v2(target, &salvage.target,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL));
    /* Only with this does SQLite read a file that is shorter than its header says. */
    if (is_going(&salvage))
        note(&salvage, sqlite3_db_config(salvage.source, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL));
    execute(&salvage, sqlite3_mprintf("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
                                      "CREATE TABLE salvage (damaged_table TEXT)"));
    copy_schema(&salvage);
    execute(&salvage, sqlite3_mprintf("COMMIT"));
    sqlite3_close(salvage.source);
    sqlite3_close(salvage.target);
    if (salvage.failure == SQLITE_FULL)
        return ebb_fail(error, EBB_FULL, "the disk has no room for a copy");
    return is_going(&salvage) ? EBB_OK
                              : ebb_fail(error, EBB_IO, "%s", sqlite3_errstr(salvage.failure));
}
