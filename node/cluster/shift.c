#include "node/cluster/shift.h"

#include <sodium.h>

enum { REST_MS = 250 };

bool ebb_shift_is_stopping(struct ebb_shift *shift)
{
    pthread_mutex_lock(&shift->thread.lock);
    bool stopping = shift->thread.stopping;
    pthread_mutex_unlock(&shift->thread.lock);
    return stopping;
}

static enum ebb_status work(struct ebb_shift *shift, bool *has_begun, struct ebb_error *error)
{
    if (shift->bus == NULL) {
        *has_begun = false;
        EBB_TRY(
            ebb_bus_open(&shift->setup.settings->cluster, shift->attempts++, &shift->bus, error));
    }
    if (!*has_begun)
        EBB_TRY(shift->begin(shift, error));
    *has_begun = true;
    return shift->turn(shift, error);
}

static void *serve(void *context)
{
    struct ebb_shift *shift = context;
    bool has_begun = false;
    shift->attempts = randombytes_random(); /* So that nodes spread over the servers. */
    while (!ebb_shift_is_stopping(shift)) {
        struct ebb_error error;
        enum ebb_status status = work(shift, &has_begun, &error);
        if (!ebb_shift_is_stopping(shift))
            ebb_cluster_view_note(shift->setup.view, shift->duty, status == EBB_OK ? NULL : &error);
        if (status == EBB_IO)
            ebb_bus_close(&shift->bus);
        if (status != EBB_OK)
            ebb_thread_rest(&shift->thread, REST_MS);
    }
    shift->end(shift);
    ebb_bus_close(&shift->bus);
    return NULL;
}

enum ebb_status ebb_shift_start(struct ebb_shift *shift, struct ebb_error *error)
{
    return ebb_thread_start(&shift->thread, serve, shift, error);
}

static void job_done(struct ebb_job *job)
{
    struct ebb_shift *shift = (struct ebb_shift *)job;
    pthread_mutex_lock(&shift->thread.lock);
    shift->job_is_back = true;
    pthread_cond_broadcast(&shift->thread.changed);
    pthread_mutex_unlock(&shift->thread.lock);
}

enum ebb_status ebb_shift_write(struct ebb_shift *shift,
                                enum ebb_status (*run)(struct ebb_job *job, struct ebb_db *db,
                                                       struct ebb_error *error),
                                enum ebb_write kind, struct ebb_error *error)
{
    shift->job = (struct ebb_job){run, job_done};
    pthread_mutex_lock(&shift->thread.lock);
    shift->job_is_back = shift->thread.stopping;
    if (shift->thread.stopping)
        shift->job.status = ebb_fail(&shift->job.error, EBB_BUSY, "it is stopping");
    else
        ebb_writer_submit(shift->setup.writer, &shift->job, kind);
    while (!shift->job_is_back)
        pthread_cond_wait(&shift->thread.changed, &shift->thread.lock);
    pthread_mutex_unlock(&shift->thread.lock);
    if (shift->job.status == EBB_OK)
        return EBB_OK;
    *error = shift->job.error;
    return error->status = shift->job.status == EBB_IO ? EBB_BUSY : shift->job.status;
}
