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
        ebb_cluster_view_count(shift->setup.view, EBB_CLUSTER_UNREADABLE,
                               ebb_bus_take_dropped(shift->bus));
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

enum ebb_status ebb_shift_write(struct ebb_shift *shift,
                                enum ebb_status (*run)(struct ebb_job *job, struct ebb_db *db,
                                                       struct ebb_error *error),
                                enum ebb_write kind, struct ebb_error *error)
{
    enum ebb_status status =
        ebb_thread_write(&shift->thread, shift->setup.writer, &(struct ebb_job){run}, kind, error);
    if (status == EBB_IO)
        status = error->status = EBB_BUSY;
    return status;
}
