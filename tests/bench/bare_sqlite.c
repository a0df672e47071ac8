/* The node's peer: inserts rows of an event's size with the node's own SQLite settings, and does
 * nothing else. Prints the rows stored and the seconds taken. */
#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <time.h>

#include "core/db.h"

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static enum ebb_status commit_rows(struct ebb_db *db, int64_t first, int64_t end,
                                   struct ebb_error *error)
{
    EBB_TRY(ebb_db_begin(db, true, error));
    for (int64_t row = first; row < end; row++)
        EBB_TRY(ebb_db_run(
            db, error, "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?)", "isisss", row,
            "plant/07/climate", INT64_C(1772359200000) + row, "sensor-0421", "node.abcdefghijkl.1",
            "{\"temperature\":21.4,\"humidity\":48.2,\"battery\":3.01,\"status\":\"ok\"}"));
    return ebb_db_commit(db, error);
}

static enum ebb_status measure(struct ebb_db *db, int64_t rows, int64_t per_commit,
                               struct ebb_error *error)
{
    EBB_TRY(ebb_db_run(db, error,
                       "CREATE TABLE log (position INTEGER PRIMARY KEY, topic TEXT, time INTEGER,"
                       " source TEXT, id TEXT, parts TEXT)",
                       ""));
    double started = seconds_now();
    for (int64_t row = 0; row < rows; row += per_commit)
        EBB_TRY(commit_rows(db, row, rows - row < per_commit ? rows : row + per_commit, error));
    double seconds = seconds_now() - started;
    int64_t stored = 0;
    EBB_TRY(ebb_db_integer(db, &stored, error, "SELECT count(*) FROM log", ""));
    printf("%" PRId64 " %f\n", stored, seconds);
    return EBB_OK;
}

int main(int argc, char **argv)
{
    int64_t rows, per_commit;
    if (argc != 4 || !ebb_text_to_integer(ebb_text_of(argv[2]), &rows) ||
        !ebb_text_to_integer(ebb_text_of(argv[3]), &per_commit) || per_commit < 1) {
        fputs("usage: bare_sqlite NEW_DATABASE ROWS ROWS_PER_COMMIT\n", stderr);
        return 2;
    }
    struct ebb_db *db;
    struct ebb_error error;
    enum ebb_status status = ebb_db_open(argv[1], EBB_DB_WRITE, &db, &error);
    if (status == EBB_OK)
        status = measure(db, rows, per_commit, &error);
    if (status != EBB_OK)
        fprintf(stderr, "bare_sqlite: %s\n", error.message);
    ebb_db_close(&db);
    return status != EBB_OK;
}
