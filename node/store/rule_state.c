#include "node/store/rule_state.h"

#include "core/event_decode.h"
#include "core/memory.h"
#include "core/topic.h"
#include "eventmgr/history.h"
#include "eventmgr/log.h"
#include "eventmgr/subclasses.h"
#include "ontology/ontology.h"

/* SQLite limits a value to 1 GB, and copies it whole. */
enum { PIECE_BYTES = 4 * 1024 * 1024 };

static const char *const steps[] = {
    "CREATE TABLE rule_checkpoint (piece INTEGER PRIMARY KEY, position INTEGER NOT NULL,"
    " origin TEXT NOT NULL, state BLOB NOT NULL);"
    "CREATE TABLE rule_journal (number INTEGER PRIMARY KEY, position INTEGER NOT NULL,"
    " move INTEGER NOT NULL, clock INTEGER NOT NULL);",

    /* See marks.h. */
    "ALTER TABLE rule_journal ADD COLUMN report BLOB;"
    "CREATE TABLE horizon_marks (number INTEGER PRIMARY KEY AUTOINCREMENT,"
    " position INTEGER NOT NULL, horizons BLOB NOT NULL);",

    /* See pipeline_state.h. It has one row from a start until the clock is set. */
    "CREATE TABLE unproven_starts (one INTEGER PRIMARY KEY, position INTEGER NOT NULL,"
    " mark INTEGER NOT NULL, deaf_from INTEGER NOT NULL, went_back INTEGER NOT NULL);",

    "ALTER TABLE horizon_marks ADD COLUMN clock INTEGER NOT NULL DEFAULT 0;"
    "CREATE INDEX horizon_marks_by_position ON horizon_marks (position);",
};

const struct ebb_schema ebb_rules_schema = {"rules", steps, EBB_COUNT(steps)};

void ebb_move_clock(struct ebb_engine *engine, enum ebb_clock_move move, int64_t clock)
{
    if (move == EBB_MOVE_RESUME)
        ebb_engine_resume(engine, clock);
    else
        ebb_engine_advance(engine, clock);
}

enum ebb_status ebb_rule_state_journal(struct ebb_db *db, int64_t position,
                                       enum ebb_clock_move move, int64_t clock,
                                       struct ebb_error *error)
{
    return ebb_db_run(db, error, "INSERT INTO rule_journal VALUES (NULL, ?, ?, ?, NULL)", "iii",
                      position, (int64_t)move, clock);
}

enum ebb_status ebb_rule_state_journal_report(struct ebb_db *db, int64_t position,
                                              const struct ebb_child_report *report,
                                              struct ebb_error *error)
{
    struct ebb_buffer bytes = {0};
    ebb_put_text(&bytes, ebb_text_of(report->name));
    ebb_put_text(&bytes, report->forward);
    ebb_put_horizons(&bytes, &report->horizons);
    enum ebb_status status =
        ebb_db_run(db, error, "INSERT INTO rule_journal VALUES (NULL, ?, ?, ?, ?)", "iiib",
                   position, (int64_t)EBB_MOVE_HEAR, report->at, ebb_buffer_text(&bytes));
    ebb_buffer_free(&bytes);
    return status;
}

static enum ebb_status hear_again(struct ebb_engine *engine, struct ebb_text bytes, int64_t at,
                                  struct ebb_error *error)
{
    char name[EBB_NODE_NAME_SIZE];
    struct ebb_reader in = {bytes};
    struct ebb_child_report report = {name, .at = at};
    ebb_get_node_name(&in, name);
    report.forward = ebb_get_text(&in);
    ebb_get_horizons(&in, &report.horizons);
    if (in.failed || ebb_filters_check(report.forward, error) != EBB_OK)
        return ebb_fail(error, EBB_INVALID, "a child's horizon in the journal is damaged");
    ebb_engine_hear(engine, &report);
    return EBB_OK;
}

static enum ebb_status write_checkpoint(struct ebb_db *db, struct ebb_text state,
                                        const char *origin, int64_t position,
                                        struct ebb_error *error)
{
    EBB_TRY(ebb_db_run(db, error, "DELETE FROM rule_journal", ""));
    EBB_TRY(ebb_db_run(db, error, "DELETE FROM rule_checkpoint", ""));
    while (state.length > 0) {
        size_t length = state.length < PIECE_BYTES ? state.length : PIECE_BYTES;
        EBB_TRY(ebb_db_run(db, error, "INSERT INTO rule_checkpoint VALUES (NULL, ?, ?, ?)", "isb",
                           position, origin, (struct ebb_text){state.bytes, length}));
        state = ebb_text_after(state, length);
    }
    return EBB_OK;
}

enum ebb_status ebb_rule_state_save(struct ebb_db *db, const struct ebb_engine *engine,
                                    const char *origin, int64_t position,
                                    struct ebb_checkpoint *checkpoint, struct ebb_error *error)
{
    struct ebb_buffer state = {0};
    ebb_engine_save(engine, &state);
    *checkpoint = (struct ebb_checkpoint){position, (int64_t)state.length};
    enum ebb_status status = write_checkpoint(db, ebb_buffer_text(&state), origin, position, error);
    ebb_buffer_free(&state);
    return status;
}

void ebb_recovery_name(struct ebb_recovery *recovery, struct ebb_event *event)
{
    event->id = ebb_format_id(&recovery->id, ebb_buffer_text(&recovery->origin).bytes,
                              ++recovery->position);
}

void ebb_recovery_free(struct ebb_recovery *recovery)
{
    ebb_buffer_free(&recovery->origin);
    ebb_buffer_free(&recovery->id);
}

/* Passes stored events to an engine: to feed it again, or else to warm it. */
struct playback {
    struct ebb_engine *engine;
    struct ebb_recovery *recovery; /* NULL when warming. */
    struct ebb_decoder *decoder;
    enum ebb_status status;
    struct ebb_error *error;
};

static enum ebb_status play_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    (void)error;
    const struct playback *playback = context;
    if (playback->recovery != NULL)
        ebb_engine_feed(playback->engine, event);
    else
        ebb_engine_warm(playback->engine, event);
    return EBB_OK;
}

static bool play_record(void *context, const struct ebb_record *record)
{
    struct playback *playback = context;
    if (playback->recovery != NULL) {
        if (record->head.rule.length > 0 && (record->head.flags & EBB_MADE_OUTSIDE) == 0)
            return true; /* The engine derives it again. */
        playback->recovery->position = record->position;
    }
    playback->status = ebb_decoder_feed_record(playback->decoder, record, playback->error);
    return playback->status == EBB_OK;
}

static enum ebb_status play(struct ebb_db *db, struct playback *playback, int64_t since,
                            struct ebb_span span)
{
    struct ebb_query query = EBB_QUERY_ALL;
    query.since = since;
    while (!ebb_span_is_empty(span) && playback->status == EBB_OK)
        EBB_TRY(ebb_history_scan(db, &query, &span, play_record, playback, playback->error));
    return playback->status;
}

static enum ebb_status play_journal(struct ebb_db *db, struct playback *playback, int64_t played)
{
    int64_t head;
    EBB_TRY(ebb_history_head(db, &head, playback->error));
    enum ebb_status status = EBB_OK;
    struct ebb_rows moves = ebb_db_query(
        db, "SELECT position, move, clock, report FROM rule_journal ORDER BY number", "");
    while (status == EBB_OK && ebb_rows_next(&moves)) {
        int64_t position = ebb_rows_integer(&moves, 0);
        status = play(db, playback, INT64_MIN, (struct ebb_span){played, position});
        playback->recovery->position = played = position;
        enum ebb_clock_move move = (enum ebb_clock_move)ebb_rows_integer(&moves, 1);
        int64_t clock = ebb_rows_integer(&moves, 2);
        if (move != EBB_MOVE_HEAR)
            ebb_move_clock(playback->engine, move, clock);
        else if (status == EBB_OK)
            status = hear_again(playback->engine, ebb_rows_blob(&moves, 3), clock, playback->error);
    }
    EBB_TRY(ebb_rows_finish(&moves, status, playback->error));
    return play(db, playback, INT64_MIN, (struct ebb_span){played, head});
}

static enum ebb_status restore(struct ebb_db *db, struct ebb_engine *engine,
                               struct ebb_recovery *recovery, struct ebb_checkpoint *checkpoint,
                               struct ebb_error *error)
{
    struct ebb_buffer state = {0};
    *checkpoint = (struct ebb_checkpoint){0, 0};
    struct ebb_rows pieces =
        ebb_db_query(db, "SELECT position, origin, state FROM rule_checkpoint ORDER BY piece", "");
    while (ebb_rows_next(&pieces)) {
        recovery->position = checkpoint->position = ebb_rows_integer(&pieces, 0);
        ebb_buffer_truncate(&recovery->origin, 0);
        ebb_buffer_add_text(&recovery->origin, ebb_rows_text(&pieces, 1));
        ebb_buffer_add_text(&state, ebb_rows_blob(&pieces, 2));
    }
    checkpoint->bytes = (int64_t)state.length;
    enum ebb_status status = ebb_rows_close(&pieces, error);
    if (status == EBB_OK && state.length > 0)
        status = ebb_engine_restore(engine, ebb_buffer_text(&state), error);
    ebb_buffer_free(&state);
    return status;
}

enum ebb_status ebb_rule_state_recover(struct ebb_db *db, struct ebb_engine *engine,
                                       struct ebb_recovery *recovery,
                                       struct ebb_checkpoint *checkpoint, struct ebb_error *error)
{
    EBB_TRY(restore(db, engine, recovery, checkpoint, error));
    if (checkpoint->bytes == 0)
        return EBB_OK;
    struct playback playback = {.engine = engine, .recovery = recovery, .error = error};
    playback.decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, play_event, &playback);
    enum ebb_status status = play_journal(db, &playback, checkpoint->position);
    ebb_decoder_free(&playback.decoder);
    return status;
}

enum ebb_status ebb_rule_state_store_classes(struct ebb_db *db, const struct ebb_engine *engine,
                                             struct ebb_error *error)
{
    struct ebb_classes classes = ebb_ontology_classes(ebb_engine_ontology(engine));
    EBB_TRY(ebb_subclasses_clear(db, error));
    for (size_t i = 0; i < classes.count; i++) {
        const struct ebb_class *own = classes.all[i];
        for (size_t j = 0; j < own->members.count; j++)
            EBB_TRY(ebb_subclasses_add(db, own->iri, own->members.all[j]->iri, error));
    }
    return EBB_OK;
}

enum ebb_status ebb_rule_state_warm(struct ebb_db *db, struct ebb_engine *engine,
                                    struct ebb_error *error)
{
    struct ebb_span span = {0, 0};
    int64_t since = ebb_engine_warm_since(engine);
    if (since != EBB_FOREVER)
        EBB_TRY(ebb_history_head(db, &span.through, error));
    struct playback playback = {.engine = engine, .error = error};
    playback.decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, play_event, &playback);
    enum ebb_status status = play(db, &playback, since, span);
    ebb_decoder_free(&playback.decoder);
    ebb_engine_warm_end(engine);
    return status;
}
