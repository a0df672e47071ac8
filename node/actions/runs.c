#include "node/actions/runs.h"

#include "core/memory.h"

enum ebb_status ebb_runs_put(struct ebb_db *db, const struct ebb_run_row *row,
                             struct ebb_error *error)
{
    int64_t finished = 0;
    if (row->ended != EBB_NO_TIME) {
        EBB_TRY(ebb_db_integer(db, &finished, error, "SELECT max(finished) FROM flows", ""));
        EBB_TRY(ebb_db_run(db, error, "DELETE FROM flows WHERE finished <= ?", "i",
                           ++finished - EBB_KEPT_RUNS));
    }
    return ebb_db_run(
        db, error,
        "INSERT INTO flows VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10,"
        " iif(?12, ?11, NULL), nullif(?12, 0), ?13, ?14) ON CONFLICT (position) DO UPDATE"
        " SET state = ?9, call = ?10, ended = excluded.ended,"
        " finished = excluded.finished, progress = ?14",
        "ittttiiiiiiitb", row->position, row->id, row->name, row->source, row->rule, row->flags,
        row->since, row->started, (int64_t)row->state, row->call, row->ended, finished,
        row->definition, row->progress);
}

enum ebb_status ebb_runs_get(struct ebb_db *db, int64_t position, struct ebb_arena *arena,
                             struct ebb_run_row *row, struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(db,
                                        "SELECT id, name, source, rule, definition, flags, since, "
                                        "started, coalesce(ended, ?), call,"
                                        " state, progress FROM flows WHERE position = ?",
                                        "ii", EBB_NO_TIME, position);
    if (!ebb_rows_next(&rows)) {
        EBB_TRY(ebb_rows_close(&rows, error));
        return ebb_fail(error, EBB_NOT_FOUND, "the run is no longer kept");
    }
    struct ebb_text *texts[] = {&row->id, &row->name, &row->source, &row->rule, &row->definition};
    int64_t *numbers[] = {&row->flags, &row->since, &row->started, &row->ended, &row->call};
    int column = 0;
    row->position = position;
    for (size_t i = 0; i < EBB_COUNT(texts); i++)
        *texts[i] = ebb_arena_text(arena, ebb_rows_text(&rows, column++));
    for (size_t i = 0; i < EBB_COUNT(numbers); i++)
        *numbers[i] = ebb_rows_integer(&rows, column++);
    row->state = (enum ebb_flow_state)ebb_rows_integer(&rows, column++);
    row->progress = ebb_arena_text(arena, ebb_rows_blob(&rows, column));
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_runs_find(struct ebb_db *db, struct ebb_text id, struct ebb_arena *arena,
                              struct ebb_run_row *row, struct ebb_error *error)
{
    int64_t position = 0;
    EBB_TRY(
        ebb_db_integer(db, &position, error, "SELECT position FROM flows WHERE id = ?", "t", id));
    if (position == 0)
        return ebb_fail(error, EBB_NOT_FOUND,
                        "no run of a flow has the id \"%.*s\"; \"ebbtide flows\" lists them, and "
                        "the last %d that have ended are kept",
                        EBB_QUOTE(id), EBB_KEPT_RUNS);
    return ebb_runs_get(db, position, arena, row, error);
}
