#include "eventmgr/inserter.h"

#include <stdlib.h>

#include "core/memory.h"
#include "eventmgr/iris.h"

#define TABLE "packed_rows"

/* As in the table `log`. */
enum column {
    POSITION,
    TOPIC,
    TIME,
    DURATION,
    STORED,
    SOURCE,
    CLASS,
    ID,
    DEVICE,
    RULE,
    FLAGS,
    PUBLISHER_ID,
    DIGEST,
    CAUSES_OMITTED,
    CAUSES,
    PARTS,
    IRIS,
};

/* It has one cursor, since only one statement reads it. SQLite may end it after the inserter. */
struct table {
    sqlite3_vtab base;
    sqlite3_vtab_cursor cursor;
    struct ebb_inserter *inserter;
};

struct ebb_inserter {
    sqlite3 *handle;
    sqlite3_stmt *statement;

    const struct ebb_packed *rows;
    struct ebb_span span;
    struct ebb_record record;
    struct ebb_row_extras extras;
};

static struct ebb_inserter *inserter_of(const sqlite3_vtab_cursor *cursor)
{
    return ((struct table *)cursor->pVtab)->inserter;
}

static int connect_table(sqlite3 *handle, void *inserter, int count, const char *const *arguments,
                         sqlite3_vtab **table, char **message)
{
    (void)count, (void)arguments, (void)message;
    int code = sqlite3_declare_vtab(handle, "CREATE TABLE x (a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q)");
    if (code != SQLITE_OK)
        return code;
    struct table *made = ebb_alloc(sizeof *made);
    made->inserter = inserter;
    *table = &made->base;
    return SQLITE_OK;
}

static int plan_scan(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    (void)table, (void)plan;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    *cursor = &((struct table *)table)->cursor;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    (void)cursor;
    return SQLITE_OK;
}

static int is_past_end(sqlite3_vtab_cursor *cursor)
{
    return inserter_of(cursor)->record.position > inserter_of(cursor)->span.through;
}

static int next_row(sqlite3_vtab_cursor *cursor)
{
    struct ebb_inserter *inserter = inserter_of(cursor);
    int64_t position = ++inserter->record.position;
    if (!is_past_end(cursor))
        ebb_packed_get(inserter->rows, position, &inserter->record, &inserter->extras);
    return SQLITE_OK;
}

static int first_row(sqlite3_vtab_cursor *cursor, int plan, const char *plan_name, int count,
                     sqlite3_value **arguments)
{
    (void)plan, (void)plan_name, (void)count, (void)arguments;
    inserter_of(cursor)->record.position = inserter_of(cursor)->span.after;
    return next_row(cursor);
}

/* A column that is given nothing is NULL. */
static int give_text(sqlite3_context *result, struct ebb_text text)
{
    if (text.length > 0)
        sqlite3_result_text(result, text.bytes, (int)text.length, SQLITE_STATIC);
    return SQLITE_OK;
}

static int give_integer(sqlite3_context *result, int64_t value)
{
    sqlite3_result_int64(result, value);
    return SQLITE_OK;
}

static int give_column(sqlite3_vtab_cursor *cursor, sqlite3_context *result, int column)
{
    const struct ebb_inserter *inserter = inserter_of(cursor);
    const struct ebb_record *record = &inserter->record;
    const struct ebb_event *event = &record->head;
    switch ((enum column)column) {
    case POSITION: /* NULL means the one after the highest, and saves a search for its place. */
        return record->position == inserter->span.after + 1 ? give_integer(result, record->position)
                                                            : SQLITE_OK;
    case TOPIC:
        return give_text(result, event->topic);
    case TIME:
        return give_integer(result, event->time);
    case DURATION:
        return give_integer(result, event->end - event->time);
    case STORED:
        return give_integer(result, event->stored);
    case SOURCE:
        return give_text(result, event->source);
    case CLASS:
        return ebb_iris_class(inserter->extras.iris) == 0 ? give_text(result, event->class_name)
                                                          : SQLITE_OK;
    case ID:
        return give_text(result, event->id);
    case DEVICE:
        return ebb_iris_device(inserter->extras.iris) == 0 ? give_text(result, event->device)
                                                           : SQLITE_OK;
    case RULE:
        return give_text(result, event->rule);
    case FLAGS:
        return give_integer(result, event->flags);
    case PUBLISHER_ID:
        return give_text(result, inserter->extras.fingerprint.publisher_id);
    case DIGEST:
        return give_integer(result, inserter->extras.fingerprint.digest);
    case CAUSES_OMITTED:
        return give_integer(result, (int64_t)event->causes_omitted);
    case CAUSES:
        return give_text(result, record->causes);
    case PARTS:
        return give_text(result, record->parts);
    case IRIS:
        return inserter->extras.iris != 0 ? give_integer(result, inserter->extras.iris) : SQLITE_OK;
    }
    return SQLITE_RANGE;
}

struct ebb_inserter *ebb_inserter_new(struct ebb_db *db)
{
    static const sqlite3_module module = {.xConnect = connect_table,
                                          .xBestIndex = plan_scan,
                                          .xDisconnect = disconnect_table,
                                          .xOpen = open_cursor,
                                          .xClose = close_cursor,
                                          .xFilter = first_row,
                                          .xNext = next_row,
                                          .xEof = is_past_end,
                                          .xColumn = give_column};
    struct ebb_inserter *inserter = ebb_alloc(sizeof *inserter);
    inserter->handle = ebb_db_handle(db);
    int code = sqlite3_create_module(inserter->handle, TABLE, &module, inserter);
    return ebb_must(code == SQLITE_OK ? inserter : NULL); /* Only memory can fail it. */
}

void ebb_inserter_free(struct ebb_inserter **inserter)
{
    if (*inserter == NULL)
        return;
    sqlite3_finalize((*inserter)->statement);
    sqlite3_create_module((*inserter)->handle, TABLE, NULL, NULL);
    free(*inserter);
    *inserter = NULL;
}

int ebb_inserter_run(struct ebb_inserter *inserter, const struct ebb_packed *rows, int64_t after)
{
    inserter->rows = rows;
    inserter->span = (struct ebb_span){after, ebb_packed_span(rows).through};
    /* With OR FAIL, SQLite keeps no journal to undo this statement alone. */
    int code =
        inserter->statement != NULL
            ? SQLITE_OK
            : sqlite3_prepare_v3(inserter->handle, "INSERT OR FAIL INTO log SELECT * FROM " TABLE,
                                 -1, SQLITE_PREPARE_PERSISTENT, &inserter->statement, NULL);
    if (code != SQLITE_OK)
        return code;
    sqlite3_step(inserter->statement);
    return sqlite3_reset(inserter->statement);
}
