#include "eventmgr/effects.h"

#include "core/memory.h"

enum {
    MOST_LINKS = 256,  /* That one action adds. Its nearest causes come first. */
    MOST_SIBLINGS = 64 /* On each side. */
};

static const char *const steps[] = {
    "CREATE TABLE effects (cause INTEGER NOT NULL, effect INTEGER NOT NULL,"
    " PRIMARY KEY (cause, effect)) WITHOUT ROWID;",
};

const struct ebb_schema ebb_effects_schema = {"effects", steps, EBB_COUNT(steps)};

/* The events whose causes are to be linked. */
struct trail {
    int64_t positions[1 + MOST_LINKS];
    size_t count;
};

/* A cause that had the link already has its own too. */
static enum ebb_status link_cause(struct ebb_db *db, struct ebb_text id, int64_t effect,
                                  struct trail *trail, struct ebb_error *error)
{
    struct ebb_error failure;
    int64_t cause;
    enum ebb_status status = ebb_history_locate(db, id, &cause, &failure);
    if (status == EBB_NOT_FOUND)
        return EBB_OK;
    if (status != EBB_OK) {
        *error = failure;
        return status;
    }
    EBB_TRY(ebb_db_run(db, error,
                       "INSERT OR IGNORE INTO effects SELECT position, ? FROM log"
                       " WHERE position = ? AND id = ?",
                       "iit", effect, cause, id));
    if (ebb_db_changes(db) > 0)
        trail->positions[trail->count++] = cause;
    return EBB_OK;
}

enum ebb_status ebb_effects_record(struct ebb_db *db, int64_t position, struct ebb_error *error)
{
    struct trail trail = {{position}, 1};
    for (size_t i = 0; i < trail.count; i++) {
        enum ebb_status status = EBB_OK;
        struct ebb_rows causes =
            ebb_db_query(db, "SELECT value FROM log, json_each(causes) WHERE position = ?", "i",
                         trail.positions[i]);
        while (status == EBB_OK && trail.count <= MOST_LINKS && ebb_rows_next(&causes))
            status = link_cause(db, ebb_rows_text(&causes, 0), trail.positions[i], &trail, error);
        EBB_TRY(ebb_rows_finish(&causes, status, error));
    }
    return EBB_OK;
}

enum ebb_status ebb_effects_forget(struct ebb_db *db, struct ebb_span causes,
                                   struct ebb_error *error)
{
    return ebb_db_run(db, error, "DELETE FROM effects WHERE cause > ? AND cause <= ?", "ii",
                      causes.after, causes.through);
}

enum ebb_status ebb_effects_next(struct ebb_db *db, int64_t cause, int64_t *effect,
                                 struct ebb_error *error)
{
    int64_t after = *effect;
    *effect = 0;
    return ebb_db_integer(db, effect, error,
                          "SELECT effect FROM effects JOIN log ON position = effect"
                          " WHERE cause = ? AND effect > ? ORDER BY effect LIMIT 1",
                          "ii", cause, after);
}

/* Moves `*edge` by `direction` for as long as the event there is of the same match. */
static enum ebb_status widen(struct ebb_db *db, int64_t *edge, int64_t direction,
                             struct ebb_error *error)
{
    for (int i = 0; i < MOST_SIBLINGS; i++) {
        int64_t before = *edge;
        EBB_TRY(ebb_db_integer(db, edge, error,
                               "SELECT b.position FROM log a, log b WHERE a.position = ?1"
                               " AND b.position = ?1 + ?2 AND b.rule = a.rule AND b.time = a.time"
                               " AND b.duration = a.duration AND b.causes IS a.causes"
                               " AND b.source IS a.source AND (a.flags | b.flags) & ?3 = 0",
                               "iii", before, direction, (int64_t)EBB_ACTED));
        if (*edge == before)
            break;
    }
    return EBB_OK;
}

enum ebb_status ebb_effects_match_of(struct ebb_db *db, int64_t position, struct ebb_span *match,
                                     struct ebb_error *error)
{
    *match = (struct ebb_span){position, position};
    EBB_TRY(widen(db, &match->after, -1, error));
    match->after--;
    return widen(db, &match->through, 1, error);
}
