#include "node/actions/calls.h"

#include "core/event_decode.h"
#include "core/memory.h"

static const char *const steps[] = {
    "CREATE TABLE calls (position INTEGER PRIMARY KEY, id TEXT NOT NULL, source TEXT NOT NULL,"
    " rule TEXT NOT NULL, service TEXT NOT NULL, operation TEXT NOT NULL, retry INTEGER NOT NULL,"
    " timeout INTEGER NOT NULL, requested INTEGER NOT NULL, deadline INTEGER NOT NULL,"
    " flow INTEGER NOT NULL, is_step INTEGER NOT NULL, attempts INTEGER NOT NULL,"
    " reached INTEGER NOT NULL, last_error TEXT NOT NULL, arguments TEXT NOT NULL);"
    "CREATE INDEX calls_in_order ON calls (service, position);"
    "CREATE INDEX calls_by_deadline ON calls (service, deadline);"

    /* So that a limit is checked without counting. */
    "CREATE TABLE call_queues (service TEXT PRIMARY KEY, waiting INTEGER NOT NULL) WITHOUT ROWID;"
    "CREATE TRIGGER call_added AFTER INSERT ON calls BEGIN INSERT INTO call_queues"
    " VALUES (new.service, 1) ON CONFLICT DO UPDATE SET waiting = waiting + 1; END;"
    "CREATE TRIGGER call_removed AFTER DELETE ON calls BEGIN UPDATE call_queues"
    " SET waiting = waiting - 1 WHERE service = old.service; END;"

    /* See runs.h. `finished` numbers those that have ended, and is NULL until then. */
    "CREATE TABLE flows (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL,"
    " source TEXT NOT NULL, rule TEXT NOT NULL, flags INTEGER NOT NULL, since INTEGER NOT NULL,"
    " started INTEGER NOT NULL, state INTEGER NOT NULL, call INTEGER NOT NULL, ended INTEGER,"
    " finished INTEGER, definition TEXT NOT NULL, progress BLOB NOT NULL);"
    "CREATE INDEX flows_by_end ON flows (finished);",

    ("ALTER TABLE calls ADD COLUMN key TEXT NOT NULL DEFAULT '';"
     "UPDATE calls SET key = id;"),

    "ALTER TABLE calls ADD COLUMN in_doubt INTEGER NOT NULL DEFAULT 0;",
};

const struct ebb_schema ebb_actions_schema = {"actions", steps, EBB_COUNT(steps)};

enum ebb_status ebb_calls_insert(struct ebb_db *db, const struct ebb_pending_call *call,
                                 struct ebb_error *error)
{
    struct ebb_buffer arguments = {0};
    const struct ebb_intent *intent = &call->intent;
    ebb_encode_parts(&arguments, &call->arguments);
    enum ebb_status status = ebb_db_run(
        db, error,
        "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, '', ?, ?, 0)",
        "itttttiiiiiitt", call->position, call->id, call->source, call->rule, intent->name,
        intent->operation, intent->terms.retry, intent->terms.timeout, call->requested,
        call->deadline, call->flow, (int64_t)call->is_step, ebb_buffer_text(&arguments), call->key);
    ebb_buffer_free(&arguments);
    return status;
}

enum ebb_status ebb_calls_note_attempts(struct ebb_db *db, const struct ebb_pending_call *call,
                                        struct ebb_error *error)
{
    return ebb_db_run(db, error,
                      "UPDATE calls SET attempts = ?, reached = ?, in_doubt = ?, last_error = ? "
                      "WHERE position = ?",
                      "iiiti", call->attempts, call->reached, (int64_t)call->is_in_doubt,
                      call->last_error, call->position);
}

enum ebb_status ebb_calls_remove(struct ebb_db *db, int64_t position, struct ebb_error *error)
{
    return ebb_db_run(db, error, "DELETE FROM calls WHERE position = ?", "i", position);
}

struct keeper {
    struct ebb_arena *arena;
    struct ebb_event *event;
};

static enum ebb_status keep_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    (void)error;
    const struct keeper *keeper = context;
    *keeper->event = ebb_event_copy(keeper->arena, event);
    return EBB_OK;
}

enum ebb_status ebb_event_of_record(const struct ebb_record *record, struct ebb_arena *arena,
                                    struct ebb_event *event, struct ebb_error *error)
{
    struct keeper keeper = {arena, event};
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, keep_event, &keeper);
    enum ebb_status status = ebb_decoder_feed_record(decoder, record, error);
    ebb_decoder_free(&decoder);
    return status;
}

enum ebb_status ebb_calls_get(struct ebb_db *db, int64_t position, struct ebb_arena *arena,
                              struct ebb_pending_call *call, struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(
        db,
        "SELECT id, source, rule, service, operation, last_error, key, retry, timeout, requested,"
        " deadline, flow, is_step, attempts, reached, in_doubt, arguments FROM calls"
        " WHERE position = ?",
        "i", position);
    if (!ebb_rows_next(&rows)) {
        EBB_TRY(ebb_rows_close(&rows, error));
        return ebb_fail(error, EBB_NOT_FOUND, "the call has ended");
    }
    int64_t is_step = 0, is_in_doubt = 0;
    *call = (struct ebb_pending_call){position, .intent.terms.expires = EBB_UNSTATED};
    struct ebb_text *texts[] = {&call->id,          &call->source,           &call->rule,
                                &call->intent.name, &call->intent.operation, &call->last_error,
                                &call->key};
    int64_t *numbers[] = {&call->intent.terms.retry,
                          &call->intent.terms.timeout,
                          &call->requested,
                          &call->deadline,
                          &call->flow,
                          &is_step,
                          &call->attempts,
                          &call->reached,
                          &is_in_doubt};
    int column = 0;
    for (size_t i = 0; i < EBB_COUNT(texts); i++)
        *texts[i] = ebb_arena_text(arena, ebb_rows_text(&rows, column++));
    for (size_t i = 0; i < EBB_COUNT(numbers); i++)
        *numbers[i] = ebb_rows_integer(&rows, column++);
    call->is_step = is_step != 0;
    call->is_in_doubt = is_in_doubt != 0;
    struct ebb_record record = {.parts = ebb_rows_text(&rows, column)};
    return ebb_rows_finish(&rows, ebb_event_of_record(&record, arena, &call->arguments, error),
                           error);
}

enum ebb_status ebb_calls_locate(struct ebb_db *db, struct ebb_text id, int64_t *position,
                                 struct ebb_error *error)
{
    *position = 0;
    EBB_TRY(
        ebb_db_integer(db, position, error, "SELECT position FROM calls WHERE id = ?", "t", id));
    if (*position == 0)
        return ebb_fail(error, EBB_NOT_FOUND, "no unfinished call has the id \"%.*s\"",
                        EBB_QUOTE(id));
    return EBB_OK;
}

enum ebb_status ebb_calls_count(struct ebb_db *db, struct ebb_text service, int64_t *count,
                                struct ebb_error *error)
{
    *count = 0;
    return ebb_db_integer(db, count, error,
                          "SELECT sum(waiting) FROM call_queues WHERE ?1 IN ('', service)", "t",
                          service);
}
