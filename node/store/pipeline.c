#include "node/store/pipeline_state.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/report.h"
#include "core/topic.h"

/* A checkpoint follows this many inputs, so restart time does not grow with the history. A large
 * state waits for more, which keeps its cost for each event level. */
enum { INPUTS_PER_CHECKPOINT = 50000, STATE_BYTES_PER_INPUT = 64 };

static void append(struct ebb_pipeline *pipeline, struct ebb_event *event,
                   struct ebb_fingerprint fingerprint, struct ebb_buffer *id)
{
    event->stored = pipeline->now;
    if (ebb_pipeline_is_healthy(pipeline))
        ebb_log_append(pipeline->log, event, fingerprint, id, &pipeline->failure);
    else
        event->id = EBB_TEXT("unstored");
}

void ebb_pipeline_store_derived(struct ebb_pipeline *pipeline, struct ebb_event *event)
{
    append(pipeline, event, (struct ebb_fingerprint){{0}, 0}, &pipeline->derived_id);
    pipeline->intake.derived++;
    if (ebb_topic_is_reserved(event->topic))
        ebb_ledger_note(pipeline->ledger, event->topic, ebb_log_head(pipeline->log));
}

static void on_derived(void *context, struct ebb_event *event)
{
    struct ebb_pipeline *pipeline = context;
    if (pipeline->recovery != NULL) {
        ebb_recovery_name(pipeline->recovery, event);
        return;
    }
    struct ebb_event stored = *event; /* The engine gets the id alone, as it does in recovery. */
    if (pipeline->has_stamped && event->end >= pipeline->started && event->end <= pipeline->now)
        stored.flags |= pipeline->stamp_flags;
    ebb_pipeline_store_derived(pipeline, &stored);
    event->id = stored.id;
}

static void store_and_feed(struct ebb_pipeline *pipeline, struct ebb_event *event,
                           struct ebb_fingerprint fingerprint)
{
    append(pipeline, event, fingerprint, &pipeline->published_id);
    pipeline->engine_changed = true;
    ebb_engine_feed(pipeline->engine, event);
}

static int64_t store_for_ledger(void *context, struct ebb_event *event)
{
    struct ebb_pipeline *pipeline = context;
    int64_t position = ebb_log_head(pipeline->log) + 1;
    event->time = event->end = pipeline->now;
    event->flags |= EBB_ACTED | pipeline->stamp_flags;
    if (!ebb_topic_is_reserved(event->topic))
        ebb_engine_enrich(pipeline->engine, event);
    pipeline->has_stamped |= pipeline->stamp_flags != 0;
    store_and_feed(pipeline, event, (struct ebb_fingerprint){{0}, 0});
    return position;
}

static const struct ebb_flows *flows_for_ledger(void *pipeline)
{
    return ebb_engine_flows(ebb_pipeline_engine(pipeline));
}

static void replace_engine(struct ebb_pipeline *pipeline)
{
    ebb_engine_free(&pipeline->engine);
    pipeline->engine = ebb_engine_new(on_derived, pipeline);
    pipeline->clock = EBB_NO_TIME;
}

static struct ebb_text find_class(const void *ontology, struct ebb_text name)
{
    const struct ebb_class *found = ebb_ontology_class(ontology, name);
    return found != NULL ? found->iri : EBB_TEXT("");
}

static struct ebb_text find_device(const void *ontology, struct ebb_text name)
{
    return ebb_ontology_device(ontology, name);
}

/* Lets the log number the IRIs of the engine's ontology. */
static void share_vocabulary(struct ebb_pipeline *pipeline)
{
    const struct ebb_ontology *loaded = ebb_engine_ontology(pipeline->engine);
    ebb_ontology_release(&pipeline->vocabulary);
    if (loaded != NULL && !ebb_ontology_is_bare(loaded))
        pipeline->vocabulary = ebb_ontology_hold(loaded);
    ebb_log_use_vocabulary(pipeline->log,
                           (struct ebb_vocabulary){pipeline->vocabulary, find_class, find_device});
}

static enum ebb_status recover(struct ebb_pipeline *pipeline, struct ebb_error *error)
{
    struct ebb_recovery recovery = {0};
    replace_engine(pipeline);
    pipeline->recovery = &recovery;
    enum ebb_status status = ebb_rule_state_recover(pipeline->db, pipeline->engine, &recovery,
                                                    &pipeline->checkpoint, error);
    if (status == EBB_OK && pipeline->checkpoint.bytes > 0 &&
        recovery.position != ebb_log_head(pipeline->log))
        ebb_report(EBB_WARNING, "the rules now give other results for the last stored events");
    pipeline->recovery = NULL;
    share_vocabulary(pipeline);
    pipeline->engine_stale = status != EBB_OK;
    ebb_recovery_free(&recovery);
    return status;
}

static void note_clock_state(struct ebb_pipeline *pipeline)
{
    struct ebb_clock_status clock;
    ebb_timekeeper_read(pipeline->timekeeper, &clock);
    pipeline->stamp_flags = (clock.state != EBB_CLOCK_SET ? EBB_PROVISIONAL : 0) |
                            (clock.state == EBB_CLOCK_UNSET ? EBB_UNSYNCED : 0);
}

static enum ebb_status start_clock(struct ebb_pipeline *pipeline, struct ebb_error *error)
{
    int64_t latest = ebb_engine_clock(pipeline->engine);
    pipeline->has_past = latest != EBB_NO_TIME;
    EBB_TRY(ebb_db_integer(pipeline->db, &latest, error,
                           "SELECT max(stored, ?) FROM log ORDER BY position DESC LIMIT 1", "i",
                           latest));
    if (latest != EBB_NO_TIME)
        ebb_timekeeper_recall(pipeline->timekeeper, latest);
    note_clock_state(pipeline);
    pipeline->started = pipeline->now = ebb_timekeeper_now(pipeline->timekeeper);
    pipeline->downtime =
        latest != EBB_NO_TIME && latest < pipeline->now ? pipeline->now - latest : 0;
    ebb_pipeline_advance(pipeline, pipeline->now, true); /* The old rules own the time up to now. */
    return ebb_pipeline_note_start(pipeline, latest, error);
}

enum ebb_status ebb_pipeline_open(const struct ebb_pipeline_setup *setup,
                                  const struct ebb_rule_files *rules,
                                  struct ebb_pipeline **pipeline, struct ebb_error *error)
{
    struct ebb_pipeline *made = *pipeline = ebb_alloc(sizeof *made);
    *made = (struct ebb_pipeline){.db = setup->db,
                                  .log = setup->log,
                                  .settings = setup->settings,
                                  .timekeeper = setup->timekeeper,
                                  .forwards = setup->forwards,
                                  .promised_clock = EBB_NO_TIME,
                                  .promised_horizon = EBB_NO_TIME,
                                  .marked.position = ebb_log_head(setup->log)};
    made->ledger = ebb_ledger_new(
        &(struct ebb_ledger_setup){made->db, &made->settings->services, &made->intake.actions,
                                   &made->failure, store_for_ledger, flows_for_ledger, made});
    enum ebb_status status = recover(made, error);
    if (status == EBB_INVALID) {
        ebb_report(EBB_WARNING,
                   "the rules' saved state is unusable (%s); rebuilding it from history",
                   error->message);
        replace_engine(made);
        made->engine_stale = false;
    } else {
        EBB_TRY(status);
    }
    EBB_TRY(start_clock(made, error));
    EBB_TRY(ebb_pipeline_enrol(made, error));
    EBB_TRY(ebb_pipeline_load(made, rules, error));
    return ebb_pipeline_status(made, error);
}

void ebb_pipeline_close(struct ebb_pipeline **pipeline)
{
    if (*pipeline == NULL)
        return;
    ebb_engine_free(&(*pipeline)->engine);
    ebb_ontology_release(&(*pipeline)->vocabulary);
    ebb_ledger_free(&(*pipeline)->ledger);
    ebb_buffer_free(&(*pipeline)->published_id);
    ebb_buffer_free(&(*pipeline)->derived_id);
    ebb_arena_free(&(*pipeline)->scratch);
    free(*pipeline);
    *pipeline = NULL;
}

enum ebb_status ebb_pipeline_begin(struct ebb_pipeline *pipeline, int64_t now,
                                   struct ebb_error *error)
{
    pipeline->now = now;
    if (pipeline->stamp_flags != 0)
        note_clock_state(pipeline);
    return pipeline->engine_stale ? recover(pipeline, error) : EBB_OK;
}

void ebb_pipeline_advance(struct ebb_pipeline *pipeline, int64_t clock, bool was_deaf)
{
    clock = clock > pipeline->promised_clock ? clock : pipeline->promised_clock;
    bool matters =
        clock > pipeline->clock || was_deaf || ebb_engine_next_due(pipeline->engine) <= clock;
    if (!ebb_pipeline_is_healthy(pipeline) || !matters)
        return;
    enum ebb_clock_move move = was_deaf ? EBB_MOVE_RESUME : EBB_MOVE_ADVANCE;
    pipeline->engine_changed = true;
    if (pipeline->forwards || ebb_engine_keeps_state(pipeline->engine)) {
        pipeline->journalled++;
        ebb_rule_state_journal(pipeline->db, ebb_log_head(pipeline->log), move, clock,
                               &pipeline->failure);
    }
    pipeline->clock = clock > pipeline->clock ? clock : pipeline->clock;
    ebb_move_clock(pipeline->engine, move, clock);
}

static void publish_event(struct ebb_pipeline *pipeline, struct ebb_event *event, int64_t received,
                          int64_t held_at, struct ebb_receipt *receipt)
{
    struct ebb_fingerprint fingerprint = ebb_fingerprint_of(event);
    int64_t window = pipeline->settings->id_window;
    window += window < EBB_FOREVER / 2 ? ebb_pipeline_unproven_time(pipeline) : 0;
    bool repeated = false;
    if (ebb_log_claim(pipeline->log, fingerprint, pipeline->now, window, &repeated,
                      &pipeline->failure) != EBB_OK ||
        repeated) {
        receipt->duplicates++;
        return;
    }
    receipt->accepted++;
    bool is_stamped = event->time == EBB_NO_TIME;
    if (is_stamped)
        event->time = event->end = received;
    ebb_arena_reset(&pipeline->scratch);
    if (ebb_engine_ingress(pipeline->engine, event, &pipeline->scratch) == EBB_INGRESS_DROP) {
        receipt->dropped++;
        ebb_log_release(pipeline->log, fingerprint, &pipeline->failure);
        return;
    }
    if (is_stamped && event->end == received && pipeline->stamp_flags != 0) {
        event->flags |= pipeline->stamp_flags;
        pipeline->has_stamped = true;
    }
    if (event->end > received + pipeline->settings->max_ahead) {
        event->flags |= EBB_FUTURE;
        pipeline->intake.future++;
    } else if (event->end < held_at &&
               event->end < ebb_engine_horizon(pipeline->engine, event->topic)) {
        event->flags |= EBB_LATE;
        receipt->late++;
    }
    store_and_feed(pipeline, event, fingerprint);
}

void ebb_pipeline_publish(struct ebb_pipeline *pipeline, struct ebb_batch *batch, int64_t received,
                          struct ebb_receipt *receipt)
{
    ebb_pipeline_publish_through(pipeline, "", batch, received, receipt);
}

void ebb_pipeline_publish_through(struct ebb_pipeline *pipeline, const char *broker,
                                  struct ebb_batch *batch, int64_t received,
                                  struct ebb_receipt *receipt)
{
    struct ebb_child_report last;
    int64_t held_at = ebb_engine_last_heard(pipeline->engine, broker, &last)
                          ? ebb_horizons_least(&last.horizons)
                          : EBB_FOREVER;
    /* A deadline may have moved the clock just as the batch was queued. */
    if (received < pipeline->clock && pipeline->clock <= pipeline->now)
        received = pipeline->clock;
    *receipt = (struct ebb_receipt){0};
    for (size_t i = 0; i < batch->count && ebb_pipeline_is_healthy(pipeline); i++) {
        ebb_engine_foresee(pipeline->engine, &batch->events[i], batch->count - i);
        publish_event(pipeline, &batch->events[i], received, held_at, receipt);
    }
    struct ebb_receipt *total = &pipeline->intake.published;
    total->accepted += receipt->accepted;
    total->duplicates += receipt->duplicates;
    total->late += receipt->late;
    total->dropped += receipt->dropped;
}

void ebb_pipeline_announce(struct ebb_pipeline *pipeline, const char *topic,
                           const struct ebb_part *parts, size_t part_count)
{
    struct ebb_event event = {.topic = ebb_text_of(topic),
                              .source = ebb_text_of(pipeline->settings->name),
                              .time = pipeline->now,
                              .end = pipeline->now,
                              .flags = pipeline->stamp_flags,
                              .parts = parts,
                              .part_count = part_count};
    store_and_feed(pipeline, &event, (struct ebb_fingerprint){{0}, 0});
}

void ebb_pipeline_checkpoint(struct ebb_pipeline *pipeline)
{
    ebb_ledger_settle(pipeline->ledger);
    if (!ebb_pipeline_is_healthy(pipeline))
        return;
    pipeline->engine_changed = true; /* So that a rollback rereads where the checkpoint stands. */
    pipeline->journalled = 0;
    ebb_rule_state_save(pipeline->db, pipeline->engine, ebb_log_origin(pipeline->log),
                        ebb_log_head(pipeline->log), &pipeline->checkpoint, &pipeline->failure);
}

enum ebb_status ebb_pipeline_load(struct ebb_pipeline *pipeline, const struct ebb_rule_files *rules,
                                  struct ebb_error *error)
{
    struct ebb_engine_settings settings = pipeline->settings->engine;
    settings.share = pipeline->share;
    ebb_ledger_settle(pipeline->ledger);
    EBB_TRY(ebb_engine_load(pipeline->engine, rules->sources, rules->count, &settings, error));
    share_vocabulary(pipeline);
    pipeline->engine_changed = true;
    if (ebb_pipeline_is_healthy(pipeline) &&
        ebb_rule_state_store_classes(pipeline->db, pipeline->engine, &pipeline->failure) == EBB_OK)
        ebb_rule_state_warm(pipeline->db, pipeline->engine, &pipeline->failure);
    ebb_pipeline_plan(pipeline);
    ebb_pipeline_checkpoint(pipeline);
    return EBB_OK;
}

enum ebb_status ebb_pipeline_pause(struct ebb_pipeline *pipeline, struct ebb_text channel,
                                   bool paused, struct ebb_error *error)
{
    EBB_TRY(ebb_engine_pause(pipeline->engine, channel, paused, error));
    pipeline->engine_changed = true;
    ebb_pipeline_plan(pipeline);
    ebb_pipeline_checkpoint(pipeline);
    return EBB_OK;
}

enum ebb_status ebb_pipeline_status(const struct ebb_pipeline *pipeline, struct ebb_error *error)
{
    if (!ebb_pipeline_is_healthy(pipeline))
        *error = pipeline->failure;
    return pipeline->failure.status;
}

enum ebb_status ebb_pipeline_flush(struct ebb_pipeline *pipeline, struct ebb_error *error)
{
    ebb_ledger_settle(pipeline->ledger);
    int64_t inputs =
        ebb_log_head(pipeline->log) - pipeline->checkpoint.position + pipeline->journalled;
    if (inputs >= INPUTS_PER_CHECKPOINT + pipeline->checkpoint.bytes / STATE_BYTES_PER_INPUT)
        ebb_pipeline_checkpoint(pipeline);
    return ebb_pipeline_status(pipeline, error);
}

void ebb_pipeline_committed(struct ebb_pipeline *pipeline, struct ebb_notice *notice)
{
    ebb_log_committed(pipeline->log, notice);
    pipeline->committed_intake = pipeline->intake;
    pipeline->engine_changed = false;
}

void ebb_pipeline_rolled_back(struct ebb_pipeline *pipeline)
{
    ebb_log_rolled_back(pipeline->log);
    ebb_ledger_rolled_back(pipeline->ledger);
    pipeline->intake = pipeline->committed_intake;
    pipeline->marked.horizons.count = pipeline->last_promise.horizons.count = 0;
    pipeline->engine_stale |= pipeline->engine_changed;
    pipeline->engine_changed = false;
    pipeline->failure.status = EBB_OK;
}

int64_t ebb_pipeline_needed_after(const struct ebb_pipeline *pipeline)
{
    return pipeline->checkpoint.position;
}

int64_t ebb_pipeline_unproven_time(const struct ebb_pipeline *pipeline)
{
    return pipeline->stamp_flags != 0 ? pipeline->downtime : 0;
}

int64_t ebb_pipeline_head(const struct ebb_pipeline *pipeline)
{
    return ebb_log_head(pipeline->log);
}

const struct ebb_engine *ebb_pipeline_engine(const struct ebb_pipeline *pipeline)
{
    return pipeline->engine;
}

struct ebb_ledger *ebb_pipeline_ledger(struct ebb_pipeline *pipeline)
{
    return pipeline->ledger;
}

struct ebb_intake ebb_pipeline_intake(const struct ebb_pipeline *pipeline)
{
    return pipeline->committed_intake;
}
