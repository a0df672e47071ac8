#include "node/store/marks.h"

static enum ebb_status write_mark(struct ebb_db *db, int64_t number, const struct ebb_mark *mark,
                                  struct ebb_error *error)
{
    struct ebb_buffer horizons = {0};
    ebb_put_horizons(&horizons, &mark->horizons);
    enum ebb_status status =
        ebb_db_run(db, error, "REPLACE INTO horizon_marks VALUES (nullif(?, 0), ?, ?, ?)", "iibi",
                   number, mark->position, ebb_buffer_text(&horizons), mark->clock);
    ebb_buffer_free(&horizons);
    return status;
}

enum ebb_status ebb_marks_add(struct ebb_db *db, const struct ebb_mark *mark,
                              struct ebb_error *error)
{
    return write_mark(db, 0, mark, error);
}

#define MARKS "SELECT number, position, horizons, clock FROM horizon_marks"

static enum ebb_status read_first(struct ebb_rows rows, struct ebb_mark *mark,
                                  struct ebb_error *error)
{
    mark->number = 0;
    if (ebb_rows_next(&rows)) {
        struct ebb_reader in = {ebb_rows_blob(&rows, 2)};
        mark->number = ebb_rows_integer(&rows, 0);
        mark->position = ebb_rows_integer(&rows, 1);
        mark->clock = ebb_rows_integer(&rows, 3);
        ebb_get_horizons(&in, &mark->horizons);
        if (in.failed) /* Promising nothing is always safe. */
            mark->horizons.count = 0;
    }
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_marks_next(struct ebb_db *db, int64_t after, int64_t position,
                               struct ebb_mark *mark, struct ebb_error *error)
{
    return read_first(ebb_db_query(db, MARKS " WHERE number > ? AND +position >= ? ORDER BY number",
                                   "ii", after, position),
                      mark, error);
}

enum ebb_status ebb_marks_after(struct ebb_db *db, int64_t position, int64_t clock,
                                struct ebb_mark *mark, struct ebb_error *error)
{
    return read_first(
        ebb_db_query(db, MARKS " WHERE position >= ? AND clock > ? ORDER BY position, number", "ii",
                     position, clock),
        mark, error);
}

enum ebb_status ebb_marks_forget(struct ebb_db *db, int64_t position, struct ebb_error *error)
{
    return ebb_db_run(db, error,
                      "DELETE FROM horizon_marks WHERE number < coalesce((SELECT number FROM"
                      " horizon_marks WHERE position >= max(min(?1, coalesce((SELECT min(position)"
                      " FROM forwarding), ?1)), coalesce((SELECT min(position) FROM log), 0) - 1)"
                      " ORDER BY position, number LIMIT 1), 1 << 62)",
                      "i", position);
}

enum ebb_status ebb_marks_last(struct ebb_db *db, int64_t *number, struct ebb_error *error)
{
    *number = 0;
    return ebb_db_integer(db, number, error, "SELECT max(number) FROM horizon_marks", "");
}

enum ebb_status ebb_marks_correct(struct ebb_db *db, int64_t after, int64_t since, int64_t step,
                                  struct ebb_error *error)
{
    for (struct ebb_mark mark = {after};;) {
        EBB_TRY(ebb_marks_next(db, mark.number, 0, &mark, error));
        if (mark.number == 0)
            return EBB_OK;
        if (mark.horizons.count == 0)
            continue;
        struct ebb_promise *own = &mark.horizons.promises[0];
        mark.clock += step;
        own->horizon += step;
        own->deaf_from += own->deaf_from >= since ? step : 0;
        own->deaf_to += own->deaf_to >= since ? step : 0;
        if (own->deaf_to <= own->deaf_from)
            own->deaf_from = own->deaf_to = 0;
        EBB_TRY(write_mark(db, mark.number, &mark, error));
    }
}

enum ebb_status ebb_marks_discard(struct ebb_db *db, int64_t after, struct ebb_error *error)
{
    return ebb_db_run(db, error, "DELETE FROM horizon_marks WHERE number > ?", "i", after);
}
