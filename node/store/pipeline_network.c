/* The pipeline's dealings with other nodes: their events and horizons, its own promises, and a
 * clock that is set after the start. */
#include "node/store/pipeline_state.h"

#include "eventmgr/arrivals.h"

enum { EVENTS_PER_MARK = 4096, MARK_SPACING = 250, PROGRESS_SPACING = 200 };

enum {
    RECALL_MARGIN = 10, /* A clock that is behind goes on from just after the last time used. */
    EVER = 1,           /* As the start of a deaf time, for which 0 means none. */
};

static void receive_event(struct ebb_pipeline *pipeline, struct ebb_arrivals *arrivals,
                          struct ebb_event *event)
{
    bool is_new = false;
    if (ebb_arrivals_claim(arrivals, pipeline->db, event->id, ebb_log_head(pipeline->log) + 1,
                           &is_new, &pipeline->failure) != EBB_OK ||
        !is_new) {
        pipeline->intake.received_again++;
        return;
    }
    /* The clock that called it `future` may have been the wrong one. */
    bool is_future = event->end > pipeline->now + pipeline->settings->max_ahead;
    bool was_future = (event->flags & EBB_FUTURE) != 0 && pipeline->stamp_flags != 0;
    event->flags &= ~(unsigned)EBB_FUTURE;
    event->flags |= EBB_FORWARDED | (is_future || was_future ? EBB_FUTURE : 0);
    event->stored = pipeline->now;
    ebb_engine_enrich(pipeline->engine, event);
    pipeline->intake.received++;
    pipeline->intake.future += is_future ? 1 : 0;
    pipeline->engine_changed = true;
    if (ebb_log_append_foreign(pipeline->log, event, &pipeline->failure) == EBB_OK)
        ebb_engine_feed(pipeline->engine, event);
}

void ebb_pipeline_receive(struct ebb_pipeline *pipeline, struct ebb_batch *batch)
{
    struct ebb_arrivals arrivals = {0};
    for (size_t i = 0; i < batch->count && ebb_pipeline_is_healthy(pipeline); i++) {
        ebb_engine_foresee(pipeline->engine, &batch->events[i], batch->count - i);
        receive_event(pipeline, &arrivals, &batch->events[i]);
    }
    if (ebb_pipeline_is_healthy(pipeline))
        ebb_arrivals_save(&arrivals, pipeline->db, &pipeline->failure);
    ebb_arrivals_free(&arrivals);
}

void ebb_pipeline_hear(struct ebb_pipeline *pipeline, const char *child, struct ebb_text forward,
                       const struct ebb_horizons *horizons)
{
    struct ebb_child_report report = {child, forward, *horizons, pipeline->now};
    if (!ebb_pipeline_is_healthy(pipeline))
        return;
    pipeline->journalled++;
    pipeline->engine_changed = true;
    ebb_rule_state_journal_report(pipeline->db, ebb_log_head(pipeline->log), &report,
                                  &pipeline->failure);
    ebb_engine_hear(pipeline->engine, &report);
}

void ebb_pipeline_hear_of_progress(struct ebb_pipeline *pipeline, const char *child)
{
    struct ebb_child_report last;
    if (ebb_engine_last_heard(pipeline->engine, child, &last) &&
        pipeline->now - last.at > PROGRESS_SPACING)
        ebb_pipeline_hear(pipeline, child, last.forward, &last.horizons);
}

void ebb_pipeline_mark_last_promise(struct ebb_pipeline *pipeline)
{
    if (pipeline->last_promise.horizons.count == 0)
        return;
    pipeline->marked = pipeline->last_promise;
    pipeline->last_promise.horizons.count = 0;
    ebb_marks_add(pipeline->db, &pipeline->marked, &pipeline->failure);
}

/* A cluster is to find an event late if this node did, so it needs the promise that came before. */
static bool needs_last_promise(const struct ebb_pipeline *pipeline)
{
    return ebb_cluster_is_fed(&pipeline->settings->cluster) &&
           pipeline->last_promise.position < ebb_log_head(pipeline->log) &&
           pipeline->last_promise.clock - pipeline->marked.clock >= MARK_SPACING;
}

void ebb_pipeline_promise(struct ebb_pipeline *pipeline, int64_t clock, bool may_mark,
                          struct ebb_horizons *horizons)
{
    horizons->count = 0;
    if (!ebb_pipeline_is_healthy(pipeline) || pipeline->engine_stale ||
        ebb_engine_next_due(pipeline->engine) <= clock)
        return;
    ebb_engine_promise(pipeline->engine, pipeline->settings->name, clock,
                       pipeline->promised_horizon, horizons);
    pipeline->promised_clock = clock > pipeline->promised_clock ? clock : pipeline->promised_clock;
    if (may_mark && needs_last_promise(pipeline))
        ebb_pipeline_mark_last_promise(pipeline);
    pipeline->last_promise = (struct ebb_mark){0, ebb_log_head(pipeline->log), clock, *horizons};
    if (!may_mark || !ebb_pipeline_is_healthy(pipeline))
        return;
    pipeline->promised_horizon = ebb_horizons_least(horizons);
    if (pipeline->last_promise.position - pipeline->marked.position >= EVENTS_PER_MARK ||
        !ebb_horizons_supersede(&pipeline->marked.horizons, horizons))
        ebb_pipeline_mark_last_promise(pipeline);
}

static enum ebb_status read_first_start(struct ebb_pipeline *pipeline, struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(
        pipeline->db, "SELECT position, mark, deaf_from, went_back FROM unproven_starts", "");
    pipeline->has_unproven_past = ebb_rows_next(&rows);
    if (pipeline->has_unproven_past) {
        pipeline->first_start = (struct ebb_unproven){
            ebb_rows_integer(&rows, 0), ebb_rows_integer(&rows, 1), ebb_rows_integer(&rows, 2)};
        pipeline->went_back |= ebb_rows_integer(&rows, 3) != 0;
    }
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_pipeline_note_start(struct ebb_pipeline *pipeline, int64_t latest,
                                        struct ebb_error *error)
{
    struct ebb_unproven *start = &pipeline->this_start;
    if (pipeline->stamp_flags == 0)
        return ebb_db_run(pipeline->db, error, "DELETE FROM unproven_starts", "");
    pipeline->went_back = latest != EBB_NO_TIME && pipeline->started - latest <= RECALL_MARGIN;
    start->position = ebb_log_head(pipeline->log);
    start->deaf_from = pipeline->has_past ? ebb_engine_deaf_from(pipeline->engine) : EVER;
    EBB_TRY(ebb_marks_last(pipeline->db, &start->mark, error));
    EBB_TRY(read_first_start(pipeline, error));
    return ebb_db_run(pipeline->db, error,
                      "INSERT INTO unproven_starts VALUES (1, ?1, ?2, ?3, ?4)"
                      " ON CONFLICT DO UPDATE SET went_back = ?4",
                      "iiii", start->position, start->mark, start->deaf_from,
                      (int64_t)pipeline->went_back);
}

/* Nobody can tell any more by how much the clocks of earlier starts were wrong. */
static enum ebb_status disown_earlier_starts(struct ebb_pipeline *pipeline, struct ebb_error *error)
{
    EBB_TRY(ebb_db_run(pipeline->db, error,
                       "UPDATE log SET flags = flags | ? WHERE position > ? AND position <= ?"
                       " AND flags & ?",
                       "iiii", (int64_t)EBB_UNSYNCED, pipeline->first_start.position,
                       pipeline->this_start.position, (int64_t)EBB_PROVISIONAL));
    return ebb_marks_discard(pipeline->db, pipeline->first_start.mark, error);
}

static enum ebb_status correct_store(struct ebb_pipeline *pipeline,
                                     const struct ebb_clock_step *step, struct ebb_error *error)
{
    const struct ebb_settings *settings = pipeline->settings;
    if (pipeline->has_unproven_past)
        EBB_TRY(disown_earlier_starts(pipeline, error));
    if (step->size == 0)
        return EBB_OK;
    ebb_ledger_correct(pipeline->ledger, pipeline->this_start.position, step->size);
    EBB_TRY(ebb_log_correct(pipeline->log, step->size, settings->engine.lateness,
                            settings->max_ahead, error));
    return pipeline->has_past || ebb_engine_has_children(pipeline->engine)
               ? ebb_marks_discard(pipeline->db, pipeline->this_start.mark, error)
               : ebb_marks_correct(pipeline->db, pipeline->this_start.mark, step->since, step->size,
                                   error);
}

/* A clock that was merely behind, not for long, and that stamped nothing and called nothing
 * `future`, has only left the node deaf for longer than it knew. */
static bool was_only_deaf(const struct ebb_pipeline *pipeline, const struct ebb_clock_step *step,
                          int64_t clock)
{
    return step->size > 0 && clock - step->size - step->since < pipeline->settings->engine.grace &&
           pipeline->has_past && !pipeline->has_unproven_past && !pipeline->has_stamped &&
           pipeline->intake.future == 0;
}

/* The rules hold wrong times or lack events, and would take the step for silence. */
static void rebuild_rules(struct ebb_pipeline *pipeline, const struct ebb_clock_step *step,
                          int64_t clock)
{
    const struct ebb_unproven *start =
        pipeline->has_unproven_past ? &pipeline->first_start : &pipeline->this_start;
    pipeline->clock = clock;
    ebb_engine_start_over(pipeline->engine, step->since, step->size, clock);
    if (pipeline->has_past)
        ebb_engine_set_deaf_time(pipeline->engine, start->deaf_from, step->since + step->size);
    ebb_rule_state_warm(pipeline->db, pipeline->engine, &pipeline->failure);
}

void ebb_pipeline_correct(struct ebb_pipeline *pipeline, const struct ebb_clock_step *step,
                          int64_t clock)
{
    /* A clock that is right now, and has never gone back, vouches for those before it. */
    bool was_right = step->size == 0 && !(pipeline->has_unproven_past && pipeline->went_back);
    if (!ebb_pipeline_is_healthy(pipeline) ||
        ebb_db_run(pipeline->db, &pipeline->failure, "DELETE FROM unproven_starts", "") != EBB_OK ||
        was_right || correct_store(pipeline, step, &pipeline->failure) != EBB_OK)
        return;
    pipeline->promised_clock = pipeline->promised_horizon = EBB_NO_TIME;
    pipeline->marked.horizons.count = pipeline->last_promise.horizons.count = 0;
    pipeline->engine_changed = true;
    ebb_engine_correct_reports(pipeline->engine, step->since, step->size, clock);
    if (was_only_deaf(pipeline, step, clock))
        ebb_pipeline_advance(pipeline, clock, true);
    else
        rebuild_rules(pipeline, step, clock);
    ebb_pipeline_checkpoint(pipeline); /* The journal must not replay events with new times. */
}
