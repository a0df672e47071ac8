/* SQLite's files as bytes, for what it does not do itself after a disk has failed. The layouts are
 * those of its "Database File Format". */
#ifndef EBB_CORE_DB_FILES_H
#define EBB_CORE_DB_FILES_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

struct ebb_db_survey {
    bool has_commits;    /* In the write-ahead log. */
    int64_t log_kept;    /* Its bytes up to the end of the last whole commit. */
    int64_t log_ignored; /* Those after them that were written, and that SQLite will pass over. */
    bool may_lack_pages; /* The database's end is cut off or blank, and the log does not have it. */
};

/* Reads the two files, of which either may be -1. No connection of this process may have them open,
 * as closing a descriptor would release its locks. */
struct ebb_db_survey ebb_db_files_survey(int database, int log);

/* Writes the log again, and the pages of the database that it names, and syncs both. After a failed
 * sync, Linux keeps in its cache what it could not write, and no later sync tries again. The caller
 * holds the write lock. Returns SQLite's code. */
int ebb_db_files_rewrite(sqlite3 *handle);

int64_t ebb_db_files_log_bytes(sqlite3 *handle); /* 0 if that cannot be told. */

#endif
