#include "eventmgr/recall.h"

#include "eventmgr/effects.h"

/* What retention has removed so far. */
struct removals {
    int64_t count;
    int64_t through; /* The highest position. */
    int64_t latest;  /* The latest end. */
};

/* Until these rows are closed, `db` shows the log as it was when they were read. */
static struct ebb_rows read_removals(struct ebb_db *db, struct removals *removals)
{
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT removed, removed_through, removed_latest FROM log_state", "");
    *removals = (struct removals){0};
    if (ebb_rows_next(&rows))
        *removals = (struct removals){ebb_rows_integer(&rows, 0), ebb_rows_integer(&rows, 1),
                                      ebb_rows_integer(&rows, 2)};
    return rows;
}

static enum ebb_status blame_archive(enum ebb_status status, struct ebb_error *error)
{
    if (status == EBB_OK)
        return EBB_OK;
    return ebb_wrap(error, "the answer needs events that are now only in PostgreSQL, which cannot"
                           " be read");
}

static enum ebb_status reach(struct ebb_recall *recall, struct ebb_db *db, int64_t *copied,
                             struct ebb_error *error)
{
    recall->wants_archive = recall->archive == NULL;
    return blame_archive(recall->wants_archive
                             ? ebb_fail(error, EBB_BUSY, "the node is stopping")
                             : recall->archive->reach(recall->archive, db, copied, error),
                         error);
}

static bool starts_above(const struct ebb_scan *scan, struct ebb_span span, int64_t position)
{
    return scan->back ? span.through > position : span.after >= position;
}

static void take_off(const struct ebb_scan *scan, struct ebb_span *span, struct ebb_span part)
{
    if (scan->back)
        span->through = part.through;
    else
        span->after = part.after;
}

static enum ebb_status scan_log_above(int64_t floor, struct ebb_db *db, const struct ebb_scan *scan,
                                      struct ebb_span *span, struct ebb_error *error)
{
    struct ebb_span part = {span->after > floor ? span->after : floor, span->through};
    EBB_TRY((scan->back ? ebb_history_scan_back : ebb_history_scan)(
        db, scan->query, &part, scan->visit, scan->context, error));
    take_off(scan, span, part);
    return EBB_OK;
}

/* An archive that is new, or was restored, may lack what the log still has among its removals. */
static enum ebb_status scan_removed(struct ebb_recall *recall, struct ebb_db *db,
                                    const struct removals *removals, const struct ebb_scan *scan,
                                    struct ebb_span *span, struct ebb_error *error)
{
    int64_t copied = 0;
    EBB_TRY(reach(recall, db, &copied, error));
    int64_t seam = copied < removals->through ? copied : removals->through;
    if (starts_above(scan, *span, seam)) {
        struct removals now;
        struct ebb_rows snapshot = read_removals(db, &now);
        bool is_stale = now.count != removals->count; /* Then the next call decides afresh. */
        return ebb_rows_finish(
            &snapshot, is_stale ? EBB_OK : scan_log_above(seam, db, scan, span, error), error);
    }
    struct ebb_span part = {span->after, span->through < seam ? span->through : seam};
    if (scan->query->topics != NULL)
        EBB_TRY(ebb_selector_refresh(scan->query->topics, db, error));
    EBB_TRY(blame_archive(recall->archive->scan(recall->archive, scan, &part, error), error));
    take_off(scan, span, part);
    return EBB_OK;
}

enum ebb_status ebb_recall_scan(struct ebb_recall *recall, struct ebb_db *db,
                                const struct ebb_scan *scan, struct ebb_span *span,
                                struct ebb_error *error)
{
    if (!recall->has_archive)
        return scan_log_above(0, db, scan, span, error);
    struct removals removals;
    struct ebb_rows snapshot = read_removals(db, &removals);
    int64_t seam = scan->query->since > removals.latest ? 0 : removals.through;
    if (starts_above(scan, *span, seam))
        return ebb_rows_finish(&snapshot, scan_log_above(seam, db, scan, span, error), error);
    EBB_TRY(ebb_rows_close(&snapshot, error));
    return scan_removed(recall, db, &removals, scan, span, error);
}

/* For an event that is not in the log, and that is at `least` or above if it ever was. */
static enum ebb_status get_removed(struct ebb_recall *recall, struct ebb_db *db, struct ebb_text id,
                                   int64_t least, ebb_record_fn *visit, void *context, bool *found,
                                   struct ebb_error *error)
{
    struct removals removals;
    struct ebb_rows rows = read_removals(db, &removals);
    int64_t copied;
    *found = false;
    EBB_TRY(ebb_rows_close(&rows, error));
    if (removals.count == 0 || least > removals.through)
        return EBB_OK;
    EBB_TRY(reach(recall, db, &copied, error));
    return blame_archive(recall->archive->get(recall->archive, id, visit, context, found, error),
                         error);
}

static bool note_position(void *position, const struct ebb_record *record)
{
    *(int64_t *)position = record->position;
    return false;
}

/* The log knows only roughly where another node's event was. */
enum ebb_status ebb_recall_locate(struct ebb_recall *recall, struct ebb_db *db, struct ebb_text id,
                                  int64_t *position, struct ebb_error *error)
{
    bool is_exact = true, found;
    EBB_TRY(ebb_history_locate(db, id, position, error));
    if (recall->has_archive)
        EBB_TRY(ebb_history_has_had(db, id, &is_exact, error));
    return is_exact
               ? EBB_OK
               : get_removed(recall, db, id, *position, note_position, position, &found, error);
}

enum ebb_status ebb_recall_get(struct ebb_recall *recall, struct ebb_db *db, struct ebb_text id,
                               ebb_record_fn *visit, void *context, struct ebb_error *error)
{
    int64_t least;
    bool found;
    enum ebb_status status = ebb_history_get(db, id, visit, context, error);
    if (status != EBB_NOT_FOUND || !recall->has_archive)
        return status;
    EBB_TRY(ebb_history_locate(db, id, &least, error));
    EBB_TRY(get_removed(recall, db, id, least, visit, context, &found, error));
    return found ? EBB_OK
                 : ebb_fail(error, EBB_NOT_FOUND,
                            "event %.*s is neither in the log nor in PostgreSQL", EBB_QUOTE(id));
}

/* Asked after the log was read, so that it covers what retention did meanwhile. */
static enum ebb_status is_archived(struct ebb_recall *recall, struct ebb_db *db, int64_t position,
                                   bool *archived, struct ebb_error *error)
{
    struct removals removals;
    int64_t copied = 0;
    *archived = false;
    if (!recall->has_archive)
        return EBB_OK;
    struct ebb_rows rows = read_removals(db, &removals);
    EBB_TRY(ebb_rows_close(&rows, error));
    if (removals.count == 0 || position > removals.through)
        return EBB_OK;
    EBB_TRY(reach(recall, db, &copied, error));
    *archived = position <= copied;
    return EBB_OK;
}

enum ebb_status ebb_recall_next_effect(struct ebb_recall *recall, struct ebb_db *db, int64_t cause,
                                       struct ebb_text id, int64_t *effect, struct ebb_error *error)
{
    int64_t after = *effect;
    bool archived;
    EBB_TRY(ebb_effects_next(db, cause, effect, error));
    EBB_TRY(is_archived(recall, db, cause, &archived, error));
    if (!archived)
        return EBB_OK;
    *effect = after;
    return blame_archive(recall->archive->next_effect(recall->archive, id, effect, error), error);
}

enum ebb_status ebb_recall_match_of(struct ebb_recall *recall, struct ebb_db *db, int64_t position,
                                    struct ebb_span *match, struct ebb_error *error)
{
    bool archived;
    EBB_TRY(ebb_effects_match_of(db, position, match, error));
    EBB_TRY(is_archived(recall, db, match->after, &archived, error));
    if (!archived)
        return EBB_OK;
    return blame_archive(recall->archive->match_of(recall->archive, position, match, error), error);
}
