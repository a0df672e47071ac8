/* The pipeline's dealings with a cluster: the plans that it gives, and the results that return. */
#include "node/store/pipeline_state.h"

#include "core/report.h"
#include "fusion/spread.h"
#include "node/cluster/tables.h"

#define WORKERS "cluster.workers" /* They hold the horizon as one child. */

enum {
    HEARING_SPACING = 500,
    WORKERS_SILENCE = 3000,
};

static void hear_workers_at(struct ebb_pipeline *pipeline, int64_t horizon)
{
    struct ebb_horizons horizons = {1, {{WORKERS, horizon}}};
    ebb_pipeline_hear(pipeline, WORKERS, EBB_TEXT(EBB_CLUSTER_TOPICS), &horizons);
}

enum ebb_status ebb_pipeline_enrol(struct ebb_pipeline *pipeline, struct ebb_error *error)
{
    const struct ebb_settings *settings = pipeline->settings;
    struct ebb_enrolment self;
    struct ebb_child_report workers;
    EBB_TRY(ebb_enrolment_renew(pipeline->db, &settings->cluster, settings->name,
                                ebb_log_head(pipeline->log), pipeline->now, error));
    EBB_TRY(ebb_enrolment_read(pipeline->db, &self, error));
    if (self.part == EBB_CLUSTER_CENTRE) {
        pipeline->share = (struct ebb_share){EBB_SHARE_CENTRE, self.partitions};
    } else if (ebb_engine_last_heard(pipeline->engine, WORKERS, &workers)) {
        ebb_report(EBB_WARNING, "this node has left its cluster and runs all rules itself; "
                                "results that the workers had yet to send are lost");
        ebb_pipeline_hear(pipeline, WORKERS, EBB_TEXT(EBB_CLUSTER_TOPICS),
                          &(struct ebb_horizons){0});
    }
    return EBB_OK;
}

/* While no rule has been spread, the partitions have nothing to finish and skip ahead. */
static enum ebb_status begin_partitions(struct ebb_pipeline *pipeline,
                                        const struct ebb_plan_head *plan, struct ebb_error *error)
{
    struct ebb_enrolment self;
    EBB_TRY(ebb_enrolment_read(pipeline->db, &self, error));
    struct ebb_foothold foothold = {self.feeder, true, plan->position, plan->clock, plan->clock};
    ebb_engine_promise(pipeline->engine, pipeline->settings->name, plan->clock, plan->clock,
                       &foothold.horizons);
    hear_workers_at(pipeline, ebb_horizons_least(&foothold.horizons));
    return ebb_book_begin(pipeline->db, self.partitions, plan->version, &foothold, error);
}

static enum ebb_status add_plan(struct ebb_pipeline *pipeline, struct ebb_error *error)
{
    struct ebb_plan_head head = {.position = ebb_log_head(pipeline->log),
                                 .clock = ebb_engine_clock(pipeline->engine),
                                 .spreads = ebb_engine_spreads(pipeline->engine)};
    struct ebb_buffer plan = {0};
    bool has_work;
    EBB_TRY(ebb_plans_any_spreads(pipeline->db, &has_work, error));
    ebb_engine_save_plan(pipeline->engine, &plan);
    enum ebb_status status = ebb_plans_add(pipeline->db, &head, ebb_buffer_text(&plan), error);
    ebb_buffer_free(&plan);
    return status != EBB_OK || has_work ? status : begin_partitions(pipeline, &head, error);
}

void ebb_pipeline_plan(struct ebb_pipeline *pipeline)
{
    if (pipeline->share.kind != EBB_SHARE_CENTRE || !ebb_pipeline_is_healthy(pipeline))
        return;
    ebb_pipeline_mark_last_promise(pipeline); /* So that the old rules settle what they can. */
    if (ebb_pipeline_is_healthy(pipeline))
        add_plan(pipeline, &pipeline->failure);
}

void ebb_pipeline_take_result(struct ebb_pipeline *pipeline, struct ebb_event *result)
{
    result->flags |= EBB_CLUSTERED;
    ebb_pipeline_store_derived(pipeline, result);
    /* The id's buffer is used again for what the rules derive from it. */
    ebb_buffer_truncate(&pipeline->published_id, 0);
    ebb_buffer_add_text(&pipeline->published_id, result->id);
    result->id = ebb_buffer_text(&pipeline->published_id);
    pipeline->engine_changed = true;
    ebb_engine_feed(pipeline->engine, result);
}

void ebb_pipeline_hear_workers(struct ebb_pipeline *pipeline)
{
    struct ebb_child_report last;
    int64_t horizon, heard;
    if (!ebb_pipeline_is_healthy(pipeline) ||
        ebb_book_least(pipeline->db, &horizon, &heard, &pipeline->failure) != EBB_OK)
        return;
    if (!ebb_engine_last_heard(pipeline->engine, WORKERS, &last) ||
        horizon != ebb_horizons_least(&last.horizons) ||
        (pipeline->now - last.at > HEARING_SPACING && pipeline->now - heard < WORKERS_SILENCE))
        hear_workers_at(pipeline, horizon);
}

void ebb_pipeline_show_tallies(struct ebb_pipeline *pipeline, const struct ebb_buffer *tallies,
                               size_t count)
{
    ebb_engine_show_tallies(pipeline->engine, tallies, count);
}
