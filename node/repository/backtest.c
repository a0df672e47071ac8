#include "node/repository/backtest.h"

#include <stdlib.h>

#include "core/db.h"
#include "core/map.h"
#include "core/memory.h"

struct ebb_backtest {
    struct ebb_replay *replay;
    struct ebb_map names; /* Of the rules on trial. */
    struct ebb_db *spool;
    int64_t count;
};

enum ebb_status ebb_backtest_new(struct ebb_replay *replay, struct ebb_backtest **backtest,
                                 struct ebb_error *error)
{
    struct ebb_backtest *made = *backtest = ebb_alloc(sizeof *made);
    struct ebb_statement_summary rule;
    made->replay = replay;
    for (size_t i = 0; ebb_engine_statement(ebb_replay_engine(replay), i, &rule); i++)
        ebb_map_put(&made->names, rule.name);
    EBB_TRY(ebb_db_open("", EBB_DB_WRITE, &made->spool, error)); /* A temporary file. */
    EBB_TRY(ebb_db_run(made->spool, error, "PRAGMA temp_store = FILE", ""));
    EBB_TRY(ebb_db_begin(made->spool, false, error));
    return ebb_db_run(made->spool, error, "CREATE TABLE spool (ended, place, line)", "");
}

void ebb_backtest_free(struct ebb_backtest **backtest)
{
    if (*backtest == NULL)
        return;
    ebb_map_free(&(*backtest)->names);
    ebb_db_close(&(*backtest)->spool);
    free(*backtest);
    *backtest = NULL;
}

enum ebb_status ebb_backtest_add(struct ebb_backtest *backtest, const struct ebb_event *event,
                                 struct ebb_text json, int64_t order, struct ebb_error *error)
{
    if (ebb_map_find(&backtest->names, event->rule) != NULL)
        return EBB_OK;
    backtest->count++;
    return ebb_db_run(backtest->spool, error, "INSERT INTO spool VALUES (?, ?, ?)", "iit",
                      event->end, order, json);
}

int64_t ebb_backtest_count(const struct ebb_backtest *backtest)
{
    return backtest->count;
}

enum ebb_status ebb_backtest_play(struct ebb_backtest *backtest, int64_t until,
                                  ebb_patience_fn *may_go_on, void *context,
                                  struct ebb_error *error)
{
    struct ebb_decoder *decoder =
        ebb_decoder_new(EBB_ZONE_REQUIRED, ebb_replay_feed, backtest->replay);
    enum ebb_status status = EBB_OK;
    struct ebb_rows rows =
        ebb_db_query(backtest->spool, "SELECT line FROM spool ORDER BY ended, place", "");
    while (status == EBB_OK && ebb_rows_next(&rows)) {
        if (may_go_on != NULL)
            status = may_go_on(context, error);
        if (status == EBB_OK)
            status = ebb_decoder_feed(decoder, ebb_rows_text(&rows, 0), error);
    }
    ebb_decoder_free(&decoder);
    EBB_TRY(ebb_rows_finish(&rows, status, error));
    ebb_replay_finish(backtest->replay, until);
    return EBB_OK;
}
