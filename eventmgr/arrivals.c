#include "eventmgr/arrivals.h"

#include "eventmgr/blocks.h"

struct run {
    int64_t first_number, last_number;
    struct ebb_span span;
    bool changed;
};

bool ebb_id_split(struct ebb_text id, struct ebb_text *origin, int64_t *number)
{
    const char *dot = id.length > 0 ? memrchr(id.bytes, '.', id.length) : NULL;
    *origin = (struct ebb_text){id.bytes, dot != NULL ? (size_t)(dot - id.bytes) : 0};
    return dot != NULL && ebb_text_to_integer(ebb_text_after(id, origin->length + 1), number);
}

/* The last run that starts at or before `number`. It stays as it is if there is none. */
static enum ebb_status find_run(struct ebb_db *db, struct ebb_text origin, int64_t number,
                                struct run *run, struct ebb_error *error)
{
    struct ebb_rows rows =
        ebb_db_query(db,
                     "SELECT first_number, last_number, after, through FROM arrivals"
                     " WHERE origin = ? AND first_number <= ? ORDER BY first_number DESC LIMIT 1",
                     "ti", origin, number);
    if (ebb_rows_next(&rows))
        *run = (struct run){ebb_rows_integer(&rows, 0),
                            ebb_rows_integer(&rows, 1),
                            {ebb_rows_integer(&rows, 2), ebb_rows_integer(&rows, 3)}};
    return ebb_rows_close(&rows, error);
}

static enum ebb_status save_run(struct ebb_db *db, struct ebb_text origin, const struct run *run,
                                struct ebb_error *error)
{
    if (!run->changed)
        return EBB_OK;
    return ebb_db_run(db, error,
                      "INSERT INTO arrivals VALUES (?1, ?2, ?3, ?4, ?5)"
                      " ON CONFLICT DO UPDATE SET last_number = ?3, through = ?5",
                      "tiiii", origin, run->first_number, run->last_number, run->span.after,
                      run->span.through);
}

enum ebb_status ebb_arrivals_claim(struct ebb_arrivals *arrivals, struct ebb_db *db,
                                   struct ebb_text id, int64_t position, bool *is_new,
                                   struct ebb_error *error)
{
    struct ebb_text origin;
    int64_t number = 0;
    ebb_id_split(id, &origin, &number);
    struct ebb_map_entry *entry = ebb_map_put(&arrivals->runs, origin);
    if (entry->pointer == NULL) {
        entry->pointer = ebb_arena_alloc(&arrivals->arena, sizeof(struct run));
        EBB_TRY(find_run(db, origin, INT64_MAX, entry->pointer, error));
    }
    struct run *run = entry->pointer;
    *is_new = number > run->last_number;
    if (!*is_new)
        return EBB_OK;
    if (run->last_number == 0 || position - run->span.after > EBB_BLOCK_ROWS) {
        EBB_TRY(save_run(db, origin, run, error));
        *run = (struct run){number, .span.after = position - 1};
    }
    run->last_number = number;
    run->span.through = position;
    run->changed = true;
    return EBB_OK;
}

enum ebb_status ebb_arrivals_save(const struct ebb_arrivals *arrivals, struct ebb_db *db,
                                  struct ebb_error *error)
{
    for (size_t i = 0; i < arrivals->runs.count; i++)
        EBB_TRY(
            save_run(db, arrivals->runs.entries[i].key, arrivals->runs.entries[i].pointer, error));
    return EBB_OK;
}

void ebb_arrivals_free(struct ebb_arrivals *arrivals)
{
    ebb_map_free(&arrivals->runs);
    ebb_arena_free(&arrivals->arena);
}

enum ebb_status ebb_arrivals_locate(struct ebb_db *db, struct ebb_text id, int64_t *position,
                                    struct ebb_error *error)
{
    struct ebb_text origin;
    struct run run = {0};
    int64_t number;
    if (!ebb_id_split(id, &origin, &number))
        return EBB_OK;
    EBB_TRY(find_run(db, origin, number, &run, error));
    if (run.last_number == 0)
        return ebb_db_integer(db, position, error, "SELECT 0 FROM arrivals WHERE origin = ?", "t",
                              origin);
    *position = number >= run.last_number ? run.span.through : run.span.after;
    return ebb_db_integer(db, position, error,
                          "SELECT position FROM log WHERE position > ? AND position <= ?"
                          " AND id = ?",
                          "iit", run.span.after, run.span.through, id);
}

enum ebb_status ebb_arrivals_prune(struct ebb_db *db, struct ebb_span block,
                                   struct ebb_error *error)
{
    return ebb_db_run(db, error,
                      "DELETE FROM arrivals AS run WHERE after BETWEEN ? AND ? AND NOT EXISTS"
                      " (SELECT 1 FROM log WHERE position > after AND position <= through)"
                      " AND EXISTS (SELECT 1 FROM arrivals WHERE origin = run.origin"
                      " AND first_number > run.first_number)",
                      "ii", block.after - EBB_BLOCK_ROWS, block.through);
}
