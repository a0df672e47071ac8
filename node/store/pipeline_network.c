/* The pipeline's dealings with other nodes: their events and horizons, its own promises, and a
 * clock that is set after the start. */
#include "node/store/pipeline_state.h"

#include "eventmgr/arrivals.h"
#include "node/store/marks.h"

enum { EVENTS_PER_MARK = 4096, PROGRESS_SPACING = 200 };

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
    pipeline->intake.received++;
    pipeline->intake.future += is_future ? 1 : 0;
    pipeline->engine_changed = true;
    if (ebb_log_append_foreign(pipeline->log, event, &pipeline->failure) == EBB_OK)
        ebb_engine_feed(pipeline->engine, event);
}

void ebb_pipeline_receive(struct ebb_pipeline *pipeline, struct ebb_batch *batch)
{
    struct ebb_arrivals arrivals = {0};
    for (size_t i = 0; i < batch->count && ebb_pipeline_is_healthy(pipeline); i++)
        receive_event(pipeline, &arrivals, &batch->events[i]);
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
    if (!may_mark)
        return;
    struct ebb_mark mark = {.position = ebb_log_head(pipeline->log), .horizons = *horizons};
    pipeline->promised_horizon = ebb_horizons_least(horizons);
    if (mark.position - pipeline->marked_position < EVENTS_PER_MARK &&
        ebb_horizons_supersede(&pipeline->marked, horizons))
        return;
    pipeline->marked_position = mark.position;
    pipeline->marked = *horizons;
    ebb_marks_add(pipeline->db, &mark, &pipeline->failure);
}

static enum ebb_status correct_store(struct ebb_pipeline *pipeline,
                                     const struct ebb_clock_step *step, struct ebb_error *error)
{
    const struct ebb_settings *settings = pipeline->settings;
    EBB_TRY(ebb_log_correct(pipeline->log, step->size, settings->engine.lateness,
                            settings->max_ahead, error));
    return ebb_engine_has_children(pipeline->engine)
               ? ebb_marks_discard(pipeline->db, pipeline->marks_before, error)
               : ebb_marks_correct(pipeline->db, pipeline->marks_before, step->since, step->size,
                                   error);
}

/* Where the clock was merely behind and stamped nothing, the node has only been deaf for longer
 * than it knew. Otherwise the rules hold wrong times, and would take the step for silence. */
void ebb_pipeline_correct(struct ebb_pipeline *pipeline, const struct ebb_clock_step *step,
                          int64_t clock)
{
    if (!ebb_pipeline_is_healthy(pipeline) ||
        correct_store(pipeline, step, &pipeline->failure) != EBB_OK)
        return;
    pipeline->promised_clock = pipeline->promised_horizon = EBB_NO_TIME;
    pipeline->marked.count = 0;
    if (step->size > 0 && pipeline->has_past && !pipeline->has_stamped) {
        ebb_pipeline_advance(pipeline, clock, true);
    } else {
        pipeline->clock = clock;
        pipeline->engine_changed = true;
        ebb_engine_start_over(pipeline->engine, step->since, step->size, clock);
        ebb_rule_state_warm(pipeline->db, pipeline->engine, &pipeline->failure);
    }
    ebb_pipeline_checkpoint(pipeline); /* The journal must not replay events with new times. */
}
