#include "node/sinks/postgres/readers.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/clock.h"
#include "core/memory.h"
#include "node/sinks/postgres/archive.h"
#include "node/store/readers.h"

struct slot {
    struct ebb_pg_archive archive;
    bool is_lent;
};

struct ebb_pg_readers {
    struct ebb_readers *threads;
    pthread_mutex_t lock;
    struct slot slots[EBB_READER_THREADS];
    int64_t gave_up; /* When one last waited in vain. */
};

enum ebb_status ebb_pg_readers_start(const struct ebb_pg_setup *setup, const char *database,
                                     struct ebb_queue *finished, struct ebb_pg_readers **readers,
                                     struct ebb_error *error)
{
    struct ebb_pg_readers *made = *readers = ebb_alloc(sizeof *made);
    *made = (struct ebb_pg_readers){.lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < EBB_READER_THREADS; i++)
        ebb_pg_archive_open(&made->slots[i].archive, setup);
    return ebb_readers_start(database, finished, &made->threads, error);
}

void ebb_pg_readers_stop(struct ebb_pg_readers **readers)
{
    if (*readers == NULL)
        return;
    ebb_readers_stop(&(*readers)->threads);
    for (size_t i = 0; i < EBB_READER_THREADS; i++)
        ebb_pg_archive_close(&(*readers)->slots[i].archive);
    free(*readers);
    *readers = NULL;
}

void ebb_pg_readers_submit(struct ebb_pg_readers *readers, struct ebb_job *job)
{
    job->submitted = ebb_monotonic_time();
    ebb_readers_submit(readers->threads, job);
}

/* Jobs that queued behind a timeout share it, or each would wait one out in its turn. */
struct ebb_archive *ebb_pg_readers_borrow(struct ebb_pg_readers *readers, const struct ebb_job *job)
{
    struct slot *slot = readers->slots;
    pthread_mutex_lock(&readers->lock);
    while (slot->is_lent)
        slot++;
    slot->is_lent = true;
    slot->archive.refusal.status = EBB_OK;
    if (job->submitted < readers->gave_up)
        ebb_error_set(&slot->archive.refusal, EBB_IO, EBB_PG_SILENCE);
    pthread_mutex_unlock(&readers->lock);
    return &slot->archive.archive;
}

void ebb_pg_readers_give_back(struct ebb_pg_readers *readers, struct ebb_archive *borrowed)
{
    struct slot *slot = (struct slot *)borrowed;
    pthread_mutex_lock(&readers->lock);
    slot->is_lent = false;
    if (ebb_pg_gave_up(slot->archive.pg) > readers->gave_up)
        readers->gave_up = ebb_pg_gave_up(slot->archive.pg);
    pthread_mutex_unlock(&readers->lock);
}
