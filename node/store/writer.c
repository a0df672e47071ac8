#include "node/store/writer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/report.h"
#include "node/repository/files.h"
#include "node/store/quota.h"

enum {
    MOST_QUEUED_BYTES = 64 * 1024 * 1024,
    MOST_GROUP_BYTES = 4 * 1024 * 1024,
    ROUTINE_MS = 1000,
    OUTLOOK_MS = 200,
    PROBE_MS = 200,
    QUIET_US = 2000,           /* A writer that has waited so long for a job has time to spare. */
    STALL_MS = 3 * ROUTINE_MS, /* So long a gap means that the process or its host was held. */
};

struct ebb_writer {
    struct ebb_writer_setup setup;
    struct ebb_queue *queue;
    pthread_t thread;
    bool running;
    struct ebb_log *log;
    struct ebb_pipeline *pipeline;
    struct ebb_quota *quota;

    struct ebb_error disk_fault; /* EBB_OK while the disk takes writes. */
    struct ebb_error job_fault;  /* See ebb_writer_abandon. */
    bool was_deaf;               /* Since the clock last moved. */
    struct ebb_clock_step step;
    bool is_uncorrected; /* The clock has been set by `step`, and the store has yet to follow. */
    int64_t last_clock;
    bool was_idle;
    int64_t next_routine;
    int64_t next_outlook;
    int64_t next_probe;
    struct ebb_writer_state state;

    pthread_mutex_t lock; /* Guards `shown`, and changes of `ontology`. */
    struct ebb_ontology *ontology;
    struct ebb_writer_state shown;
    atomic_int_fast64_t turned_away; /* By a full queue. */
};

struct group {
    struct ebb_job *jobs;
    int64_t now;
    int64_t clock; /* Everything received before it is in this group or an earlier one. */
    bool has_events;
    int64_t oldest_events; /* When they were submitted, by the monotonic clock. */
    bool routine;
    bool moves_clock;
    bool durable;
    struct ebb_horizons horizons;
};

struct commit_report {
    struct ebb_job job;
    struct ebb_notice notice;
    struct ebb_outlook outlook;
    struct ebb_writer_setup setup;
};

static int64_t elapsed(const struct ebb_writer *writer)
{
    return ebb_timekeeper_elapsed(writer->setup.timekeeper);
}

static bool forwards(const struct ebb_writer *writer)
{
    return writer->setup.on_outlook != NULL;
}

static void deliver_report(struct ebb_job *job)
{
    struct commit_report *report = (struct commit_report *)job;
    if (report->setup.on_outlook != NULL)
        report->setup.on_outlook(report->setup.context, &report->outlook);
    if (report->notice.count > 0)
        report->setup.on_commit(report->setup.context, &report->notice);
    ebb_notice_free(&report->notice);
    free(report);
}

static bool is_refusing(const struct ebb_writer *writer)
{
    return writer->state.refusal.status != EBB_OK;
}

static void set_refusal(struct ebb_writer *writer, const struct ebb_error *refusal)
{
    writer->was_deaf |= refusal->status != EBB_OK;
    writer->state.refusal = *refusal;
}

/* SQLite may then have ended the whole transaction. */
static bool is_store_failure(const struct ebb_job *job, struct ebb_error *error)
{
    bool failed = job->status == EBB_FULL || job->status == EBB_IO;
    if (failed)
        *error = job->error;
    return failed;
}

static enum ebb_status run_in_savepoint(struct ebb_db *db, struct ebb_job *job,
                                        struct ebb_error *error)
{
    EBB_TRY(ebb_db_run(db, error, "SAVEPOINT job", ""));
    job->status = job->run(job, db, &job->error);
    if (is_store_failure(job, error))
        return job->status;
    if (job->status != EBB_OK)
        EBB_TRY(ebb_db_run(db, error, "ROLLBACK TO job", ""));
    return ebb_db_run(db, error, "RELEASE job", "");
}

static enum ebb_status run_job(struct ebb_writer *writer, struct ebb_job *job,
                               struct ebb_error *error)
{
    if (job->kind == EBB_WRITE_TABLES || job->kind == EBB_WRITE_PROGRESS)
        return run_in_savepoint(writer->setup.db, job, error);
    if (job->kind == EBB_WRITE_EVENTS && is_refusing(writer)) {
        job->error = writer->state.refusal;
        job->status = job->error.status;
    } else {
        writer->job_fault.status = EBB_OK;
        job->status = job->run(job, writer->setup.db, &job->error);
        if (writer->job_fault.status != EBB_OK) {
            *error = writer->job_fault;
            return error->status;
        }
        if (job->kind == EBB_WRITE_EVENTS && is_store_failure(job, error))
            return job->status;
    }
    return ebb_pipeline_status(writer->pipeline, error);
}

static bool can_promise(const struct ebb_writer *writer)
{
    return forwards(writer) && !is_refusing(writer) && !writer->was_deaf;
}

/* What the group's jobs have made due is settled with them, or a busy node could never promise. */
static void promise(struct ebb_writer *writer, struct group *group)
{
    if (group->durable &&
        ebb_engine_next_due(ebb_pipeline_engine(writer->pipeline)) <= group->clock)
        ebb_pipeline_advance(writer->pipeline, group->clock, false);
    ebb_pipeline_promise(writer->pipeline, group->clock, true, &group->horizons);
}

static enum ebb_status transact(struct ebb_writer *writer, struct group *group,
                                struct ebb_error *error)
{
    EBB_TRY(ebb_db_begin(writer->setup.db, group->durable, error));
    EBB_TRY(ebb_pipeline_begin(writer->pipeline, group->now, error));
    if (writer->is_uncorrected)
        ebb_pipeline_correct(writer->pipeline, &writer->step, group->clock);
    if (group->durable && writer->disk_fault.status == EBB_OK) {
        struct ebb_error refusal = {EBB_OK};
        EBB_TRY(ebb_quota_make_room(writer->quota, group->now, group->routine, error));
        ebb_quota_check(writer->quota, &refusal);
        set_refusal(writer, &refusal);
    }
    if (group->durable && !is_refusing(writer) && (group->moves_clock || writer->was_deaf)) {
        ebb_pipeline_advance(writer->pipeline, group->clock, writer->was_deaf);
        writer->was_deaf = false;
    }
    EBB_TRY(ebb_pipeline_status(writer->pipeline, error));
    for (struct ebb_job *job = group->jobs; job != NULL; job = job->next)
        EBB_TRY(run_job(writer, job, error));
    if (can_promise(writer))
        promise(writer, group);
    EBB_TRY(ebb_pipeline_flush(writer->pipeline, error));
    return ebb_db_commit(writer->setup.db, error);
}

static void note_disk_fault(struct ebb_writer *writer, const struct ebb_error *cause)
{
    writer->disk_fault = *cause;
    ebb_wrap(&writer->disk_fault, "nothing was stored");
    set_refusal(writer, &writer->disk_fault);
    writer->next_probe = elapsed(writer) + PROBE_MS;
    writer->state.failed_commits++;
}

static void fail_group(struct ebb_writer *writer, const struct group *group,
                       const struct ebb_error *cause)
{
    ebb_db_rollback(writer->setup.db);
    ebb_pipeline_rolled_back(writer->pipeline);
    note_disk_fault(writer, cause);
    struct ebb_error doubt = *cause;
    ebb_wrap(&doubt, "it may or may not have been stored");
    for (struct ebb_job *job = group->jobs; job != NULL; job = job->next) {
        job->error = ebb_db_is_in_doubt(writer->setup.db) ? doubt : writer->disk_fault;
        job->status = cause->status;
    }
}

/* Takes over `notice`. */
static void report(struct ebb_writer *writer, struct group *group, struct ebb_notice notice)
{
    struct ebb_clock_status clock;
    if (notice.count == 0 && (!forwards(writer) || elapsed(writer) < writer->next_outlook))
        return;
    ebb_timekeeper_read(writer->setup.timekeeper, &clock);
    bool is_final = clock.state == EBB_CLOCK_SET && !writer->is_uncorrected;
    if (!is_final) /* A correction may yet change them. */
        ebb_packed_release(&notice.rows);
    struct commit_report *made = ebb_alloc(sizeof *made);
    *made =
        (struct commit_report){{.done = deliver_report, .next = group->jobs},
                               notice,
                               {ebb_log_head(writer->log), is_final, group->horizons, group->clock},
                               writer->setup};
    group->jobs = &made->job;
    writer->next_outlook = elapsed(writer) + OUTLOOK_MS;
}

static void show_ontology(struct ebb_writer *writer)
{
    const struct ebb_ontology *loaded = ebb_engine_ontology(ebb_pipeline_engine(writer->pipeline));
    struct ebb_ontology *earlier = writer->ontology;
    if (loaded == earlier)
        return;
    pthread_mutex_lock(&writer->lock);
    writer->ontology = ebb_ontology_hold(loaded);
    pthread_mutex_unlock(&writer->lock);
    ebb_ontology_release(&earlier);
}

static void report_commit(struct ebb_writer *writer, struct group *group)
{
    struct ebb_notice notice;
    ebb_pipeline_committed(writer->pipeline, &notice);
    show_ontology(writer);
    if (writer->is_uncorrected) {
        writer->next_outlook = 0;
        writer->is_uncorrected = false;
        ebb_timekeeper_corrected(writer->setup.timekeeper);
    }
    writer->state.commits += notice.count > 0 ? 1 : 0;
    if (group->has_events && !is_refusing(writer))
        ebb_histogram_add(&writer->state.commit_delay,
                          ebb_timekeeper_monotonic(writer->setup.timekeeper) -
                              group->oldest_events);
    report(writer, group, notice);
}

static void show_state(struct ebb_writer *writer)
{
    bool was_refusing = writer->shown.refusal.status != EBB_OK;
    if (is_refusing(writer) && !was_refusing)
        ebb_report(EBB_WARNING, "refusing publishers: %s", writer->state.refusal.message);
    if (!is_refusing(writer) && was_refusing)
        ebb_report(EBB_INFO, "taking events again");
    writer->state.intake = ebb_pipeline_intake(writer->pipeline);
    writer->state.space = *ebb_quota_space(writer->quota);
    writer->state.head = ebb_log_head(writer->log);
    pthread_mutex_lock(&writer->lock);
    writer->shown = writer->state;
    pthread_mutex_unlock(&writer->lock);
}

static void run_group(struct ebb_writer *writer, struct group *group)
{
    struct ebb_error error;
    if (transact(writer, group, &error) != EBB_OK)
        fail_group(writer, group, &error);
    else
        report_commit(writer, group);
    for (const struct ebb_job *job = group->jobs; job != NULL; job = job->next)
        writer->state.refused_requests += job->kind == EBB_WRITE_EVENTS && job->status != EBB_OK;
    if (group->routine)
        writer->next_routine =
            elapsed(writer) + (ebb_quota_space(writer->quota)->has_more_to_do ? 0 : ROUTINE_MS);
    show_state(writer);
    ebb_queue_put(writer->setup.finished, group->jobs);
}

static int64_t next_due(const struct ebb_writer *writer)
{
    return is_refusing(writer) ? EBB_FOREVER
                               : ebb_engine_next_due(ebb_pipeline_engine(writer->pipeline));
}

/* A job is timed by the monotonic clock until now, since the other may have been set meanwhile. */
static struct group plan_group(const struct ebb_writer *writer, struct ebb_job *jobs)
{
    int64_t monotonic = ebb_timekeeper_monotonic(writer->setup.timekeeper);
    struct ebb_clock_status status;
    int64_t now = ebb_timekeeper_read(writer->setup.timekeeper, &status);
    struct group group = {.jobs = jobs, .now = now / 1000};
    for (struct ebb_job *job = jobs; job != NULL; job = job->next) {
        if (job->kind == EBB_WRITE_EVENTS && !group.has_events) {
            group.has_events = true;
            group.oldest_events = job->submitted;
        }
        job->submitted = (now - (monotonic - job->submitted)) / 1000;
        group.moves_clock |= job->kind == EBB_WRITE_EVENTS || job->kind == EBB_WRITE_RULES;
        group.durable |= job->kind != EBB_WRITE_PROGRESS;
    }
    group.clock = jobs != NULL ? jobs->submitted : group.now;
    group.routine = elapsed(writer) >= writer->next_routine;
    group.moves_clock |= next_due(writer) <= group.clock;
    group.durable |= group.routine || group.moves_clock || writer->is_uncorrected;
    return group;
}

static struct ebb_job *wait_for_jobs(struct ebb_writer *writer)
{
    int64_t now = ebb_timekeeper_now(writer->setup.timekeeper), due = next_due(writer);
    int64_t next = forwards(writer) && writer->next_outlook < writer->next_routine
                       ? writer->next_outlook
                       : writer->next_routine;
    int64_t wait = writer->disk_fault.status != EBB_OK ? PROBE_MS : next - elapsed(writer);
    if (due < now + wait)
        wait = due > now ? due - now : 0;
    size_t room = ebb_quota_room(writer->quota); /* So that one request at most overshoots. */
    return ebb_queue_take(writer->queue, room < MOST_GROUP_BYTES ? room : MOST_GROUP_BYTES,
                          writer->setup.has_no_thread ? 0 : wait);
}

static void probe_disk(struct ebb_writer *writer)
{
    struct ebb_error error;
    if (writer->disk_fault.status == EBB_OK || elapsed(writer) < writer->next_probe)
        return;
    writer->next_probe = elapsed(writer) + PROBE_MS;
    if (ebb_log_probe(writer->log, &error) == EBB_OK) {
        writer->disk_fault.status = EBB_OK;
        writer->next_routine = 0;
    }
}

static enum ebb_status prepare_for_next(struct ebb_writer *writer, bool is_quiet,
                                        struct ebb_error *error)
{
    EBB_TRY(ebb_log_tidy(writer->log, is_quiet, error));
    /* So that the next event does not wait for the change back after a position's commit. */
    return ebb_queue_bytes(writer->queue) == 0 ? ebb_db_expect(writer->setup.db, true, error)
                                               : EBB_OK;
}

static void tidy(struct ebb_writer *writer, bool is_quiet, bool idle)
{
    struct ebb_error error;
    if (writer->disk_fault.status == EBB_OK &&
        prepare_for_next(writer, is_quiet, &error) != EBB_OK) {
        note_disk_fault(writer, &error);
        show_state(writer);
    }
    if (idle)
        sqlite3_db_release_memory(ebb_db_handle(writer->setup.db));
}

static void tend_clock(struct ebb_writer *writer)
{
    struct ebb_buffer size = {0};
    if (!ebb_timekeeper_tend(writer->setup.timekeeper, &writer->step))
        return;
    writer->next_outlook = 0;
    writer->is_uncorrected = true;
    writer->last_clock += writer->step.size;
    if (writer->step.size == 0)
        return;
    ebb_duration_format(&size, llabs(writer->step.size));
    ebb_report(EBB_INFO, "the clock was %s %s; correcting what it has stamped", size.bytes,
               writer->step.size > 0 ? "behind" : "ahead");
    ebb_buffer_free(&size);
}

bool ebb_writer_turn(struct ebb_writer *writer)
{
    int64_t free_since = ebb_timekeeper_monotonic(writer->setup.timekeeper);
    struct ebb_job *jobs = wait_for_jobs(writer);
    bool is_quiet = jobs == NULL || jobs->submitted - free_since >= QUIET_US;
    probe_disk(writer);
    tend_clock(writer);
    struct group group = plan_group(writer, jobs);
    writer->was_deaf |= group.clock - writer->last_clock > STALL_MS;
    writer->last_clock = group.clock;
    if (jobs != NULL || group.durable) {
        run_group(writer, &group);
    } else if (forwards(writer) && elapsed(writer) >= writer->next_outlook) {
        if (can_promise(writer))
            ebb_pipeline_promise(writer->pipeline, group.clock, false, &group.horizons);
        report(writer, &group, (struct ebb_notice){0});
        ebb_queue_put(writer->setup.finished, group.jobs);
    }
    tidy(writer, is_quiet, jobs == NULL && group.routine && writer->was_idle);
    writer->was_idle = jobs == NULL && (group.routine || writer->was_idle);
    return jobs != NULL || group.durable;
}

static void *serve(void *context)
{
    struct ebb_writer *writer = context;
    while (!ebb_queue_is_finished(writer->queue))
        ebb_writer_turn(writer);
    return NULL;
}

static enum ebb_status commit_pipeline(struct ebb_writer *writer, struct ebb_error *error)
{
    struct group group = {0};
    EBB_TRY(ebb_pipeline_flush(writer->pipeline, error));
    EBB_TRY(ebb_db_commit(writer->setup.db, error));
    report_commit(writer, &group);
    ebb_queue_put(writer->setup.finished, group.jobs);
    return EBB_OK;
}

static enum ebb_status open_store(struct ebb_writer *writer, struct ebb_error *error)
{
    const struct ebb_writer_setup *setup = &writer->setup;
    int64_t now = ebb_timekeeper_now(setup->timekeeper);
    EBB_TRY(ebb_db_begin(setup->db, true, error));
    EBB_TRY(ebb_log_open(setup->db, setup->settings->name, now, &writer->log, error));
    struct ebb_pipeline_setup piping = {setup->db, writer->log, setup->settings, setup->timekeeper,
                                        forwards(writer)};
    EBB_TRY(ebb_repository_open(&piping, setup->rules, &writer->pipeline, error));
    writer->quota = ebb_quota_new(setup->db, writer->pipeline, setup->settings);
    EBB_TRY(commit_pipeline(writer, error));
    writer->was_deaf = true; /* The start itself took time. */
    writer->last_clock = ebb_timekeeper_now(setup->timekeeper);
    show_state(writer);
    if (setup->has_no_thread)
        return EBB_OK;
    int cause = pthread_create(&writer->thread, NULL, serve, writer);
    if (cause != 0)
        return ebb_fail(error, EBB_IO, "cannot start a thread: %s", strerror(cause));
    writer->running = true;
    return EBB_OK;
}

enum ebb_status ebb_writer_start(const struct ebb_writer_setup *setup, struct ebb_writer **writer,
                                 struct ebb_error *error)
{
    struct ebb_writer *made = ebb_alloc(sizeof *made);
    *made = (struct ebb_writer){
        .setup = *setup, .queue = ebb_queue_new(), .lock = PTHREAD_MUTEX_INITIALIZER};
    enum ebb_status status = open_store(made, error);
    if (status != EBB_OK)
        ebb_writer_stop(&made);
    *writer = made;
    return status;
}

static enum ebb_status save_rules_state(struct ebb_writer *writer, struct ebb_error *error)
{
    EBB_TRY(ebb_db_begin(writer->setup.db, true, error));
    int64_t now = ebb_timekeeper_now(writer->setup.timekeeper);
    EBB_TRY(ebb_pipeline_begin(writer->pipeline, now, error));
    if (can_promise(writer)) /* So that the next start knows from when it could not hear. */
        ebb_pipeline_advance(writer->pipeline, now, false);
    ebb_pipeline_checkpoint(writer->pipeline);
    return commit_pipeline(writer, error);
}

void ebb_writer_stop(struct ebb_writer **writer)
{
    struct ebb_writer *ending = *writer;
    struct ebb_error error;
    if (ending == NULL)
        return;
    ebb_queue_close(ending->queue);
    if (ending->running) {
        pthread_join(ending->thread, NULL);
        if (save_rules_state(ending, &error) != EBB_OK)
            ebb_report(EBB_WARNING, "the next start rebuilds the rules' state from the log: %s",
                       error.message);
    }
    struct ebb_job *unrun = ebb_queue_take(ending->queue, SIZE_MAX, 0);
    for (struct ebb_job *job = unrun; job != NULL; job = job->next)
        job->status = ebb_fail(&job->error, EBB_BUSY, "the node is stopping");
    ebb_queue_put(ending->setup.finished, unrun);
    ebb_db_rollback(ending->setup.db);
    ebb_quota_free(&ending->quota);
    ebb_pipeline_close(&ending->pipeline);
    ebb_ontology_release(&ending->ontology);
    ebb_log_close(&ending->log);
    ebb_queue_free(&ending->queue);
    free(ending);
    *writer = NULL;
}

void ebb_writer_submit(struct ebb_writer *writer, struct ebb_job *job, enum ebb_write kind)
{
    /* Progress is bounded already, for each subscription and each link. */
    bool full = kind != EBB_WRITE_PROGRESS && ebb_queue_bytes(writer->queue) >= MOST_QUEUED_BYTES;
    job->next = NULL;
    job->kind = (int)kind;
    job->submitted = ebb_timekeeper_monotonic(writer->setup.timekeeper);
    if (full) {
        job->status = ebb_fail(&job->error, EBB_BUSY,
                               "nothing was stored: 64 MiB are waiting for the disk; try again");
        writer->turned_away++;
    }
    ebb_queue_put(full ? writer->setup.finished : writer->queue, job);
}

struct ebb_pipeline *ebb_writer_pipeline(struct ebb_writer *writer)
{
    return writer->pipeline;
}

struct ebb_ontology *ebb_writer_ontology(struct ebb_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    struct ebb_ontology *ontology = ebb_ontology_hold(writer->ontology);
    pthread_mutex_unlock(&writer->lock);
    return ontology;
}

const struct ebb_writer_setup *ebb_writer_setup_of(const struct ebb_writer *writer)
{
    return &writer->setup;
}

void ebb_writer_abandon(struct ebb_writer *writer, const struct ebb_error *cause)
{
    writer->job_fault = *cause;
}

struct ebb_writer_state ebb_writer_state(struct ebb_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    struct ebb_writer_state state = writer->shown;
    pthread_mutex_unlock(&writer->lock);
    state.refused_requests += writer->turned_away;
    return state;
}
