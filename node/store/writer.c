#include "node/store/writer.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/report.h"
#include "node/store/quota.h"

enum {
    MOST_QUEUED_BYTES = 64 * 1024 * 1024,
    MOST_GROUP_BYTES = 4 * 1024 * 1024,
    ROUTINE_MS = 1000,
    PROBE_MS = 200,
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
    bool was_deaf;               /* Since the clock last moved. */
    int64_t next_routine;
    int64_t next_probe;
    struct ebb_writer_state state;

    pthread_mutex_t lock; /* Guards `shown`. */
    struct ebb_writer_state shown;
    int64_t turned_away; /* By a full queue. It belongs to the loop. */
};

struct group {
    struct ebb_job *jobs;
    int64_t now;
    int64_t clock; /* Everything received before it is in this group or an earlier one. */
    bool routine;
    bool moves_clock;
    bool durable;
};

struct commit_report {
    struct ebb_job job;
    struct ebb_notice notice;
    void (*on_commit)(void *context, const struct ebb_notice *notice);
    void *context;
};

static void deliver_report(struct ebb_job *job)
{
    struct commit_report *report = (struct commit_report *)job;
    report->on_commit(report->context, &report->notice);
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

static enum ebb_status run_in_savepoint(struct ebb_db *db, struct ebb_job *job,
                                        struct ebb_error *error)
{
    EBB_TRY(ebb_db_run(db, error, "SAVEPOINT job", ""));
    job->status = job->run(job, db, &job->error);
    if (job->status == EBB_FULL || job->status == EBB_IO) {
        *error = job->error; /* SQLite may have ended the whole transaction. */
        return job->status;
    }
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
        job->status = job->run(job, writer->setup.db, &job->error);
    }
    return ebb_pipeline_status(writer->pipeline, error);
}

static enum ebb_status transact(struct ebb_writer *writer, const struct group *group,
                                struct ebb_error *error)
{
    EBB_TRY(ebb_db_begin(writer->setup.db, group->durable, error));
    EBB_TRY(ebb_pipeline_begin(writer->pipeline, group->now, error));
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
    EBB_TRY(ebb_pipeline_flush(writer->pipeline, error));
    return ebb_db_commit(writer->setup.db, error);
}

static void note_disk_fault(struct ebb_writer *writer, const struct ebb_error *cause)
{
    writer->disk_fault = *cause;
    ebb_wrap(&writer->disk_fault, "nothing was stored");
    set_refusal(writer, &writer->disk_fault);
    writer->next_probe = ebb_monotonic_time() + PROBE_MS;
    writer->state.failed_commits++;
}

static void fail_group(struct ebb_writer *writer, const struct group *group,
                       const struct ebb_error *cause)
{
    ebb_db_rollback(writer->setup.db);
    ebb_pipeline_rolled_back(writer->pipeline);
    note_disk_fault(writer, cause);
    for (struct ebb_job *job = group->jobs; job != NULL; job = job->next) {
        job->error = writer->disk_fault;
        job->status = cause->status;
    }
}

static void report_commit(struct ebb_writer *writer, struct group *group)
{
    struct ebb_notice notice;
    ebb_pipeline_committed(writer->pipeline, &notice);
    if (notice.count == 0)
        return;
    struct commit_report *report = ebb_alloc(sizeof *report);
    *report = (struct commit_report){.job = {.done = deliver_report, .next = group->jobs},
                                     .notice = notice,
                                     .on_commit = writer->setup.on_commit,
                                     .context = writer->setup.context};
    group->jobs = &report->job;
    writer->state.commits++;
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
        writer->next_routine = ebb_monotonic_time() +
                               (ebb_quota_space(writer->quota)->has_more_to_do ? 0 : ROUTINE_MS);
    show_state(writer);
    ebb_queue_put(writer->setup.finished, group->jobs);
}

static int64_t next_due(const struct ebb_writer *writer)
{
    return is_refusing(writer) ? EBB_FOREVER
                               : ebb_engine_next_due(ebb_pipeline_engine(writer->pipeline));
}

static struct group plan_group(const struct ebb_writer *writer, struct ebb_job *jobs)
{
    struct group group = {.jobs = jobs, .now = ebb_wall_time()};
    group.clock = jobs != NULL ? jobs->submitted : group.now;
    group.routine = ebb_monotonic_time() >= writer->next_routine;
    group.moves_clock = next_due(writer) <= group.clock;
    for (const struct ebb_job *job = jobs; job != NULL; job = job->next) {
        group.moves_clock |= job->kind == EBB_WRITE_EVENTS || job->kind == EBB_WRITE_RULES;
        group.durable |= job->kind != EBB_WRITE_PROGRESS;
    }
    group.durable |= group.routine || group.moves_clock;
    return group;
}

static struct ebb_job *wait_for_jobs(struct ebb_writer *writer)
{
    int64_t now = ebb_wall_time(), due = next_due(writer);
    int64_t wait = writer->disk_fault.status != EBB_OK
                       ? PROBE_MS
                       : writer->next_routine - ebb_monotonic_time();
    if (due < now + wait)
        wait = due > now ? due - now : 0;
    size_t room = ebb_quota_room(writer->quota); /* So that one request at most overshoots. */
    return ebb_queue_take(writer->queue, room < MOST_GROUP_BYTES ? room : MOST_GROUP_BYTES, wait);
}

static void probe_disk(struct ebb_writer *writer)
{
    struct ebb_error error;
    if (writer->disk_fault.status == EBB_OK || ebb_monotonic_time() < writer->next_probe)
        return;
    writer->next_probe = ebb_monotonic_time() + PROBE_MS;
    if (ebb_log_probe(writer->log, &error) == EBB_OK) {
        writer->disk_fault.status = EBB_OK;
        writer->next_routine = 0;
    }
}

static void tidy(struct ebb_writer *writer, bool idle)
{
    struct ebb_error error;
    if (writer->disk_fault.status == EBB_OK && ebb_log_tidy(writer->log, &error) != EBB_OK) {
        note_disk_fault(writer, &error);
        show_state(writer);
    }
    if (idle)
        sqlite3_db_release_memory(ebb_db_handle(writer->setup.db));
}

static void *serve(void *context)
{
    struct ebb_writer *writer = context;
    int64_t last_clock = ebb_wall_time();
    bool was_idle = false;
    while (!ebb_queue_is_finished(writer->queue)) {
        struct ebb_job *jobs = wait_for_jobs(writer);
        probe_disk(writer);
        struct group group = plan_group(writer, jobs);
        writer->was_deaf |= group.clock - last_clock > STALL_MS;
        last_clock = group.clock;
        if (jobs != NULL || group.durable)
            run_group(writer, &group);
        tidy(writer, jobs == NULL && was_idle);
        was_idle = jobs == NULL && group.routine;
    }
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
    int64_t now = ebb_wall_time();
    EBB_TRY(ebb_db_begin(setup->db, true, error));
    EBB_TRY(ebb_log_open(setup->db, setup->settings->name, now, &writer->log, error));
    EBB_TRY(ebb_pipeline_open(setup->db, writer->log, setup->settings, setup->rules, now,
                              &writer->pipeline, error));
    writer->quota = ebb_quota_new(setup->db, writer->pipeline, setup->settings);
    EBB_TRY(commit_pipeline(writer, error));
    writer->was_deaf = true; /* The start itself took time. */
    show_state(writer);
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
    EBB_TRY(ebb_pipeline_begin(writer->pipeline, ebb_wall_time(), error));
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
    ebb_db_rollback(ending->setup.db);
    ebb_quota_free(&ending->quota);
    ebb_pipeline_close(&ending->pipeline);
    ebb_log_close(&ending->log);
    ebb_queue_free(&ending->queue);
    free(ending);
    *writer = NULL;
}

void ebb_writer_submit(struct ebb_writer *writer, struct ebb_job *job, enum ebb_write kind)
{
    /* Progress is bounded already, at one job for each subscription. */
    bool full = kind != EBB_WRITE_PROGRESS && ebb_queue_bytes(writer->queue) >= MOST_QUEUED_BYTES;
    job->next = NULL;
    job->kind = (int)kind;
    job->submitted = ebb_wall_time();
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

struct ebb_writer_state ebb_writer_state(struct ebb_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    struct ebb_writer_state state = writer->shown;
    pthread_mutex_unlock(&writer->lock);
    state.refused_requests += writer->turned_away;
    return state;
}
