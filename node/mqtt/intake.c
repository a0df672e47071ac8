/* How far the broker's messages have come is found with barriers: requests that change nothing, and
 * whose answers follow all that the broker had to send. While a backlog drains the broker sends a
 * windowful for each round of acknowledgements, so it is over when a round brings much less. */
#include "node/mqtt/intake.h"

#include <stdlib.h>

#include "core/bounds.h"
#include "core/memory.h"
#include "core/report.h"
#include "core/topic.h"
#include "node/mqtt/connection.h"
#include "node/thread.h"

#define BARRIER_FILTER "ebbtide/barrier"

enum {
    BARRIER_SPACING_MS = 400,
    LONGEST_HUSH_MS = 5000, /* Within any keep-alive that a broker may impose. */
    FEW_MESSAGES = 10,      /* Fewer than any broker's window. */
    SAMPLE_SPACING_MS = 10000,
    FIRST_BACKOFF_MS = 100,
    LONGEST_BACKOFF_MS = 3000,
};

struct barrier {
    int request; /* 0 if none is awaited. */
    int64_t sent;
    int64_t messages, most_messages; /* In this round, and in any of this connection. */
    bool passed;                     /* And the rules have yet to be told. */
};

struct ebb_mqtt_intake {
    struct ebb_thread worker;
    struct ebb_mqtt_intake_setup setup;
    struct ebb_mqtt_intake_status status; /* Guarded by the worker's lock. */

    /* The thread's, and the writer's during a job. */
    struct ebb_mqtt_session session;
    bool is_loaded; /* The session is as it is stored. */
    struct ebb_mqtt_connection *connection;
    struct ebb_harvest harvest;
    struct ebb_buffer topics; /* The filters, as the rules must see them. */
    struct barrier barrier;
    int64_t heard; /* When bytes last came, or a request was made. */
    int64_t spoke; /* When the last request was made. */
    int subscribing;
    const char *refusal;
    bool drained;
    struct ebb_promise promise; /* The last that the rules were told. */
    int64_t deaf_to;            /* 0 until this connection has drained. */
    int64_t received, submitted;
    int64_t unreadable_total, next_sample;
};

static int64_t elapsed(const struct ebb_mqtt_intake *intake)
{
    return ebb_timekeeper_elapsed(intake->setup.timekeeper);
}

static enum ebb_status run_job(struct ebb_mqtt_intake *intake, enum ebb_write kind,
                               enum ebb_status (*run)(struct ebb_job *, struct ebb_db *,
                                                      struct ebb_error *),
                               struct ebb_error *error)
{
    struct ebb_job job = {run, .bytes = ebb_batch_bytes(&intake->harvest.batch)};
    intake->submitted = elapsed(intake);
    return ebb_thread_write(&intake->worker, intake->setup.writer, &job, kind, error);
}

static enum ebb_status load_session(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    struct ebb_mqtt_intake *intake = (struct ebb_mqtt_intake *)job;
    return ebb_mqtt_session_load(db, intake->setup.broker, &intake->session, error);
}

static enum ebb_status save_filters(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    const struct ebb_mqtt_intake *intake = (struct ebb_mqtt_intake *)job;
    return ebb_mqtt_session_save_filters(db, intake->setup.broker->name,
                                         ebb_buffer_text(&intake->session.filters), error);
}

/* The engine dates the start of the deaf time by the last promise that it heard. */
static void promise(struct ebb_mqtt_intake *intake, struct ebb_pipeline *pipeline, int64_t now)
{
    const char *name = intake->setup.broker->name;
    int64_t time = now - (intake->submitted - intake->barrier.sent);
    if (intake->deaf_to == 0 || intake->deaf_to > now)
        intake->deaf_to = time;
    struct ebb_horizons horizons = {1,
                                    {{.horizon = time - intake->setup.settings->engine.lateness,
                                      .deaf_from = 1,
                                      .deaf_to = intake->deaf_to}}};
    memcpy(horizons.promises[0].node, name, sizeof intake->setup.broker->name);
    intake->promise = horizons.promises[0];
    ebb_pipeline_hear(pipeline, name, ebb_buffer_text(&intake->topics), &horizons);
}

static enum ebb_status store(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    struct ebb_mqtt_intake *intake = (struct ebb_mqtt_intake *)job;
    struct ebb_pipeline *pipeline = ebb_writer_pipeline(intake->setup.writer);
    struct ebb_harvest *harvest = &intake->harvest;
    bool samples = harvest->has_sample && intake->submitted >= intake->next_sample;
    if (samples)
        intake->next_sample = intake->submitted + SAMPLE_SPACING_MS;
    if (harvest->counts.messages > 0)
        EBB_TRY(ebb_harvest_store(
            harvest, db, pipeline, intake->setup.broker->name, job->submitted,
            samples ? intake->unreadable_total + harvest->counts.unreadable : 0, error));
    if (intake->barrier.passed)
        promise(intake, pipeline, job->submitted);
    else
        ebb_pipeline_hear_of_progress(pipeline, intake->setup.broker->name);
    return EBB_OK;
}

static void show(struct ebb_mqtt_intake *intake, const char *state,
                 const struct ebb_mqtt_counts *more)
{
    pthread_mutex_lock(&intake->worker.lock);
    intake->status.state = state;
    ebb_mqtt_counts_add(&intake->status.counts, more);
    pthread_mutex_unlock(&intake->worker.lock);
}

static void show_promise(struct ebb_mqtt_intake *intake)
{
    pthread_mutex_lock(&intake->worker.lock);
    intake->status.promise = intake->promise;
    pthread_mutex_unlock(&intake->worker.lock);
}

/* Only changes are reported, so that a broker which stays down does not flood the log. */
static void show_problem(struct ebb_mqtt_intake *intake, const struct ebb_error *problem)
{
    pthread_mutex_lock(&intake->worker.lock);
    bool is_news =
        !intake->worker.stopping && (problem->status != intake->status.problem.status ||
                                     strcmp(problem->message, intake->status.problem.message) != 0);
    intake->status.problem = *problem;
    pthread_mutex_unlock(&intake->worker.lock);
    if (is_news && problem->status != EBB_OK)
        ebb_report(EBB_WARNING, "%s: %s; still trying", intake->setup.broker->name,
                   problem->message);
}

static void on_message(void *context, struct ebb_text topic, struct ebb_text payload, bool retained)
{
    struct ebb_mqtt_intake *intake = context;
    if (intake->harvest.counts.messages == 0)
        intake->received = ebb_timekeeper_now(intake->setup.timekeeper);
    intake->barrier.messages++;
    ebb_harvest_add(&intake->harvest, intake->setup.broker, &intake->session,
                    &(struct ebb_mqtt_message){topic, payload, intake->received}, retained);
}

static void on_answer(void *context, int request, const char *refusal)
{
    struct ebb_mqtt_intake *intake = context;
    struct barrier *barrier = &intake->barrier;
    if (request == intake->subscribing) {
        intake->subscribing = 0;
        intake->refusal = refusal;
    }
    if (request != barrier->request)
        return;
    intake->drained |=
        barrier->messages < FEW_MESSAGES || barrier->messages < barrier->most_messages / 2;
    barrier->most_messages = ebb_max(barrier->most_messages, barrier->messages);
    barrier->messages = barrier->request = 0;
    barrier->passed = intake->drained;
}

/* Barriers take the place of MQTT's pings. While one waits behind a long message, the broker must
 * still hear from the node, or it hangs up. The answer to this is ignored. */
static enum ebb_status break_hush(struct ebb_mqtt_intake *intake, struct ebb_error *error)
{
    int request;
    if (elapsed(intake) - intake->spoke < LONGEST_HUSH_MS)
        return EBB_OK;
    intake->spoke = elapsed(intake);
    return ebb_mqtt_subscribe(intake->connection, BARRIER_FILTER, false, &request, error);
}

/* Reads what has come, waiting up to `wait` for the first of it; commits that; and only then
 * writes. Any part of a message is a sign of life, as an answer may be waiting behind it. */
static enum ebb_status take_turn(struct ebb_mqtt_intake *intake, int64_t wait,
                                 struct ebb_error *error)
{
    struct ebb_harvest *harvest = &intake->harvest;
    int64_t silence = elapsed(intake) - intake->heard;
    bool is_silent = true;
    for (bool idle = false; !idle && !ebb_harvest_is_full(harvest); wait = 0) {
        EBB_TRY(ebb_mqtt_read_packet(intake->connection, wait, &idle, error));
        is_silent &= idle;
    }
    if (is_silent && (intake->subscribing != 0 || intake->barrier.request != 0) &&
        silence > intake->setup.settings->delivery_timeout)
        return ebb_fail(error, EBB_IO, "it has stopped answering");
    if (harvest->counts.messages > 0 || intake->barrier.passed) {
        EBB_TRY(run_job(intake,
                        harvest->counts.messages > 0 ? EBB_WRITE_EVENTS : EBB_WRITE_PROGRESS, store,
                        error));
        intake->unreadable_total += harvest->counts.unreadable;
        if (intake->barrier.passed)
            show_promise(intake);
        intake->barrier.passed = false;
        show(intake, intake->drained ? "connected" : "draining", &harvest->counts);
        ebb_harvest_free(harvest);
    }
    intake->heard = is_silent ? intake->heard : elapsed(intake);
    EBB_TRY(break_hush(intake, error));
    return ebb_mqtt_write(intake->connection, error);
}

/* The messages of a backlog may come before the answer, and are not kept waiting for it. */
static enum ebb_status subscribe(struct ebb_mqtt_intake *intake, struct ebb_text filter,
                                 bool wanted, struct ebb_error *error)
{
    struct ebb_buffer text = {0};
    intake->heard = intake->spoke = elapsed(intake);
    ebb_buffer_add_text(&text, filter);
    enum ebb_status status =
        ebb_mqtt_subscribe(intake->connection, text.bytes, wanted, &intake->subscribing, error);
    ebb_buffer_free(&text);
    while (status == EBB_OK && intake->subscribing != 0)
        status = take_turn(intake, BARRIER_SPACING_MS, error);
    return status;
}

/* A filter that the session has is left alone: subscribing again would bring the retained. */
static enum ebb_status match_filters(struct ebb_mqtt_intake *intake, struct ebb_buffer *accepted,
                                     struct ebb_error *refused, struct ebb_error *error)
{
    struct ebb_text wanted = intake->setup.broker->filters, filter;
    struct ebb_text held = ebb_buffer_text(&intake->session.filters);
    for (struct ebb_text rest = wanted; ebb_filters_take(&rest, &filter);) {
        intake->refusal = NULL;
        if (!ebb_filters_include(held, filter))
            EBB_TRY(subscribe(intake, filter, true, error));
        if (intake->refusal != NULL)
            ebb_error_set(refused, EBB_INVALID, "it refused the subscription to %.*s: %s",
                          EBB_QUOTE(filter), intake->refusal);
        else
            ebb_buffer_printf(accepted, "%.*s\n", (int)filter.length, filter.bytes);
    }
    for (struct ebb_text rest = held; ebb_filters_take(&rest, &filter);) {
        if (!ebb_filters_include(wanted, filter))
            EBB_TRY(subscribe(intake, filter, false, error));
    }
    return EBB_OK;
}

static enum ebb_status open_session(struct ebb_mqtt_intake *intake, struct ebb_error *error)
{
    struct ebb_buffer accepted = {0};
    struct ebb_error refused = {EBB_OK};
    bool present = false;
    struct ebb_mqtt_client client = {intake->setup.broker,
                                     intake->session.client_id.bytes,
                                     intake->worker.stop,
                                     intake->setup.settings->delivery_timeout,
                                     on_message,
                                     on_answer,
                                     intake};
    EBB_TRY(ebb_mqtt_connect(&client, &intake->connection, &present, error));
    intake->is_loaded = false;
    if (!present && intake->session.filters.length > 0) {
        ebb_report(EBB_WARNING, "%s has lost this node's session, with whatever it held for it",
                   intake->setup.broker->name);
        ebb_buffer_free(&intake->session.filters);
        EBB_TRY(run_job(intake, EBB_WRITE_TABLES, save_filters, error));
    }
    enum ebb_status status = match_filters(intake, &accepted, &refused, error);
    ebb_buffer_free(&intake->session.filters);
    intake->session.filters = accepted;
    EBB_TRY(status);
    EBB_TRY(run_job(intake, EBB_WRITE_TABLES, save_filters, error));
    ebb_report(EBB_INFO, "%s is connected", intake->setup.broker->name);
    show_problem(intake, &refused);
    return EBB_OK;
}

static enum ebb_status listen_to(struct ebb_mqtt_intake *intake, struct ebb_error *error)
{
    struct barrier *barrier = &intake->barrier;
    while (ebb_thread_rest(&intake->worker, 0)) {
        int64_t now = elapsed(intake);
        if (barrier->request == 0 &&
            (!intake->drained || now - barrier->sent >= BARRIER_SPACING_MS)) {
            barrier->sent = intake->heard = intake->spoke = now;
            EBB_TRY(ebb_mqtt_subscribe(intake->connection, BARRIER_FILTER, false, &barrier->request,
                                       error));
            EBB_TRY(ebb_mqtt_write(intake->connection, error));
        }
        EBB_TRY(take_turn(intake, BARRIER_SPACING_MS / 4, error));
    }
    return ebb_fail(error, EBB_BUSY, "the node is stopping");
}

/* Returns whether it got as far as listening. */
static bool try_connection(struct ebb_mqtt_intake *intake, struct ebb_error *error)
{
    bool opened = open_session(intake, error) == EBB_OK;
    if (opened)
        listen_to(intake, error);
    /* Saying goodbye would send the acknowledgements of whatever is not stored. */
    ebb_mqtt_close(&intake->connection, opened && intake->harvest.counts.messages == 0);
    return opened;
}

static void *run(void *context)
{
    struct ebb_mqtt_intake *intake = context;
    struct ebb_error error;
    for (int64_t backoff = 0; ebb_thread_rest(&intake->worker, backoff);) {
        intake->is_loaded =
            intake->is_loaded || run_job(intake, EBB_WRITE_TABLES, load_session, &error) == EBB_OK;
        if (intake->is_loaded && try_connection(intake, &error) && intake->drained)
            backoff = 0;
        backoff = ebb_clamp(2 * backoff, FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS);
        ebb_harvest_free(&intake->harvest);
        intake->barrier = (struct barrier){0};
        intake->drained = false;
        intake->deaf_to = intake->subscribing = 0;
        show(intake, "connecting", &intake->harvest.counts);
        show_problem(intake, &error);
    }
    return NULL;
}

/* A shared subscription's messages come under the filter that follows its group. */
static void list_topics(struct ebb_buffer *topics, struct ebb_text filters)
{
    for (struct ebb_text filter, level; ebb_filters_take(&filters, &filter);) {
        for (int skipped = ebb_topic_is_reserved(filter) ? 0 : 2; skipped < 2; skipped++)
            ebb_topic_take_level(&filter, &level);
        if (filter.length > 0)
            ebb_buffer_printf(topics, "%.*s\n", (int)filter.length, filter.bytes);
    }
}

enum ebb_status ebb_mqtt_intake_start(const struct ebb_mqtt_intake_setup *setup,
                                      struct ebb_mqtt_intake **intake, struct ebb_error *error)
{
    struct ebb_mqtt_intake *made = *intake = ebb_alloc(sizeof *made);
    made->setup = *setup;
    made->status.state = "connecting";
    list_topics(&made->topics, setup->broker->filters);
    made->status.topics = ebb_buffer_text(&made->topics);
    return ebb_thread_start(&made->worker, run, made, error);
}

void ebb_mqtt_intake_stop(struct ebb_mqtt_intake *intake)
{
    ebb_thread_stop(&intake->worker);
}

bool ebb_mqtt_intake_free(struct ebb_mqtt_intake **intake)
{
    if (!ebb_thread_join(&(*intake)->worker))
        return false;
    ebb_mqtt_session_free(&(*intake)->session);
    ebb_buffer_free(&(*intake)->topics);
    free(*intake);
    *intake = NULL;
    return true;
}

struct ebb_mqtt_intake_status ebb_mqtt_intake_status(struct ebb_mqtt_intake *intake)
{
    pthread_mutex_lock(&intake->worker.lock);
    struct ebb_mqtt_intake_status status = intake->status;
    pthread_mutex_unlock(&intake->worker.lock);
    return status;
}
