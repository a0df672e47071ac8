#include "eventmgr/sql.h"

#include <strings.h>

#include "core/clock.h"
#include "core/json.h"
#include "core/memory.h"

#define HINT " (a query is read-only, and sees the view \"events\")"

enum {
    MOST_SECONDS = 30, /* While a query runs, the write-ahead log only grows. */
    MOST_RESULT_MIB = 64,
    MOST_VALUE_BYTES = 8 * 1024 * 1024,
    MOST_COLUMNS = 256,
    STEPS_BETWEEN_CHECKS = 1000,
};

struct limits {
    int64_t deadline;
    const atomic_bool *cancelled;
};

static int must_stop(void *context)
{
    const struct limits *limits = context;
    return atomic_load(limits->cancelled) || ebb_monotonic_time() > limits->deadline;
}

static bool is_open(const char *table)
{
    static const char *const open_tables[] = {
        "events", "log", "iris", "json_each", "json_tree", "sqlite_master", "subclasses", NULL};
    for (const char *const *open = open_tables; *open != NULL; open++) {
        if (strcasecmp(table, *open) == 0)
            return true;
    }
    return false;
}

static int authorize(void *unused, int action, const char *first, const char *second,
                     const char *schema, const char *view)
{
    (void)unused, (void)schema, (void)view;
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_RECURSIVE:
        return SQLITE_OK;
    case SQLITE_FUNCTION:
        return strcasecmp(second, "fts3_tokenizer") == 0 ? SQLITE_DENY : SQLITE_OK;
    case SQLITE_READ: /* With no column it is count(*), as a WITH table is reported too. */
        return is_open(first) || second[0] == '\0' ? SQLITE_OK : SQLITE_DENY;
    case SQLITE_UPDATE: /* SQLite asks this, and writes nothing, when it first sets up json_each. */
        return strcasecmp(first, "sqlite_master") == 0 ? SQLITE_OK : SQLITE_DENY;
    default:
        return SQLITE_DENY;
    }
}

static void add_value(struct ebb_buffer *out, sqlite3_stmt *row, int column)
{
    int type = sqlite3_column_type(row, column);
    struct ebb_text text = {(const char *)sqlite3_column_text(row, column), 0};
    text.length = (size_t)sqlite3_column_bytes(row, column);
    struct ebb_error unclean;
    if (type == SQLITE_NULL) {
        ebb_json_string(out, NULL, NULL);
    } else if ((type == SQLITE_INTEGER || type == SQLITE_FLOAT) && ebb_json_is_number(text)) {
        ebb_json_raw(out, NULL, text);
    } else if (type != SQLITE_BLOB && ebb_text_check(text, &unclean) == EBB_OK) {
        ebb_json_text(out, NULL, text);
    } else {
        ebb_json_raw(out, NULL, EBB_TEXT("\"x'"));
        for (size_t i = 0; i < text.length; i++) {
            unsigned char byte = (unsigned char)text.bytes[i];
            ebb_buffer_add(
                out, (char[]){"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]}, 2);
        }
        ebb_buffer_add_string(out, "'\"");
    }
}

static enum ebb_status describe(sqlite3 *handle, struct ebb_error *error)
{
    if (sqlite3_errcode(handle) == SQLITE_INTERRUPT)
        return ebb_fail(error, EBB_TOO_LARGE, "the query ran past the limit of %d seconds",
                        MOST_SECONDS);
    return ebb_fail(error, EBB_INVALID, "SQL: %s" HINT, sqlite3_errmsg(handle));
}

static enum ebb_status write_rows(sqlite3 *handle, sqlite3_stmt *statement, struct ebb_buffer *out,
                                  struct ebb_error *error)
{
    int code;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        ebb_json_open(out, NULL, '{');
        for (int i = 0; i < sqlite3_column_count(statement); i++) {
            ebb_json_key(out, ebb_text_of(sqlite3_column_name(statement, i)));
            add_value(out, statement, i);
            if (out->length >> 20 >= MOST_RESULT_MIB)
                return ebb_fail(error, EBB_TOO_LARGE,
                                "the result is past the limit of %d MiB; add a LIMIT, or open the "
                                "database with sqlite3",
                                MOST_RESULT_MIB);
        }
        ebb_buffer_add_string(out, "}\n");
    }
    return code == SQLITE_DONE ? EBB_OK : describe(handle, error);
}

static enum ebb_status check_tree(struct ebb_db *db, int64_t root_page, struct ebb_error *error)
{
    enum ebb_status status = EBB_OK;
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT tbl_name FROM sqlite_master WHERE rootpage = ?", "i", root_page);
    if (ebb_rows_next(&rows) && !is_open(ebb_rows_text(&rows, 0).bytes))
        status = ebb_fail(error, EBB_INVALID, "SQL: access to %s is prohibited" HINT,
                          ebb_rows_text(&rows, 0).bytes);
    return ebb_rows_finish(&rows, status, error);
}

/* The authorizer is not asked about the columns of a NATURAL or USING join, through which any table
 * could be read. The compiled program names every table and index that it opens. */
static enum ebb_status check_program(struct ebb_db *db, sqlite3_stmt *statement,
                                     struct ebb_error *error)
{
    enum { OPCODE = 1, ROOT_PAGE = 3 };
    sqlite3_stmt *program = NULL;
    char *explain = ebb_must(sqlite3_mprintf("EXPLAIN %s", sqlite3_sql(statement)));
    enum ebb_status status = EBB_OK;
    int code = sqlite3_prepare_v2(ebb_db_handle(db), explain, -1, &program, NULL);
    while (program != NULL && status == EBB_OK && (code = sqlite3_step(program)) == SQLITE_ROW) {
        const char *opcode = (const char *)sqlite3_column_text(program, OPCODE);
        if (strcmp(opcode, "OpenRead") == 0 || strcmp(opcode, "ReopenIdx") == 0)
            status = check_tree(db, sqlite3_column_int64(program, ROOT_PAGE), error);
    }
    if (status == EBB_OK && code != SQLITE_DONE)
        status = describe(ebb_db_handle(db), error);
    sqlite3_finalize(program);
    sqlite3_free(explain);
    return status;
}

static enum ebb_status prepare_one(sqlite3 *handle, const char *query, sqlite3_stmt **statement,
                                   struct ebb_error *error)
{
    sqlite3_stmt *second = NULL;
    if (sqlite3_prepare_v2(handle, query, -1, statement, &query) != SQLITE_OK)
        return describe(handle, error);
    bool alone = sqlite3_prepare_v2(handle, query, -1, &second, NULL) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    if (*statement == NULL || !alone || !sqlite3_stmt_readonly(*statement))
        return ebb_fail(error, EBB_INVALID, "SQL: give one read-only SELECT statement");
    return EBB_OK;
}

enum ebb_status ebb_sql_run(struct ebb_db *db, const char *query, const atomic_bool *cancelled,
                            struct ebb_buffer *out, struct ebb_error *error)
{
    sqlite3 *handle = ebb_db_handle(db);
    struct limits limits = {ebb_monotonic_time() + MOST_SECONDS * 1000, cancelled};
    sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, MOST_VALUE_BYTES);
    sqlite3_limit(handle, SQLITE_LIMIT_COLUMN, MOST_COLUMNS);
    sqlite3_drop_modules(handle, (const char *[]){"json_each", "json_tree", NULL});
    sqlite3_set_authorizer(handle, authorize, NULL);
    sqlite3_progress_handler(handle, STEPS_BETWEEN_CHECKS, must_stop, &limits);
    sqlite3_stmt *statement = NULL;
    enum ebb_status status = prepare_one(handle, query, &statement, error);
    if (status == EBB_OK && !sqlite3_stmt_isexplain(statement))
        status = check_program(db, statement, error);
    if (status == EBB_OK)
        status = write_rows(handle, statement, out, error);
    sqlite3_finalize(statement);
    sqlite3_progress_handler(handle, 0, NULL, NULL);
    if (status != EBB_OK && atomic_load(cancelled))
        return ebb_fail(error, EBB_BUSY, "the query was cancelled");
    return status;
}
