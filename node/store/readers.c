#include "node/store/readers.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/memory.h"

enum { MOST_QUEUED_BYTES = 32 * 1024 * 1024, LONG_WAIT_MS = 3600 * 1000 };

struct reader {
    struct ebb_readers *pool;
    struct ebb_db *db;
    pthread_t thread;
    bool running;
};

struct ebb_readers {
    struct ebb_queue *queue;
    struct ebb_queue *finished;
    struct reader readers[EBB_READER_THREADS];
};

static void *serve(void *context)
{
    struct reader *reader = context;
    while (!ebb_queue_is_finished(reader->pool->queue)) {
        struct ebb_job *job = ebb_queue_take(reader->pool->queue, 0, LONG_WAIT_MS);
        if (job != NULL)
            job->status = job->run(job, reader->db, &job->error);
        ebb_queue_put(reader->pool->finished, job);
    }
    return NULL;
}

static enum ebb_status start_reader(struct reader *reader, const char *path,
                                    struct ebb_error *error)
{
    EBB_TRY(ebb_db_open(path, EBB_DB_READ, &reader->db, error));
    int cause = pthread_create(&reader->thread, NULL, serve, reader);
    if (cause != 0)
        return ebb_fail(error, EBB_IO, "cannot start a thread: %s", strerror(cause));
    reader->running = true;
    return EBB_OK;
}

enum ebb_status ebb_readers_start(const char *path, struct ebb_queue *finished,
                                  struct ebb_readers **readers, struct ebb_error *error)
{
    struct ebb_readers *pool = ebb_alloc(sizeof *pool);
    pool->queue = ebb_queue_new();
    pool->finished = finished;
    enum ebb_status status = EBB_OK;
    for (size_t i = 0; i < EBB_READER_THREADS && status == EBB_OK; i++) {
        pool->readers[i].pool = pool;
        status = start_reader(&pool->readers[i], path, error);
    }
    if (status != EBB_OK)
        ebb_readers_stop(&pool);
    *readers = pool;
    return status;
}

void ebb_readers_stop(struct ebb_readers **readers)
{
    struct ebb_readers *pool = *readers;
    if (pool == NULL)
        return;
    ebb_queue_close(pool->queue);
    for (size_t i = 0; i < EBB_READER_THREADS; i++) {
        if (pool->readers[i].running)
            pthread_join(pool->readers[i].thread, NULL);
        ebb_db_close(&pool->readers[i].db);
    }
    ebb_queue_free(&pool->queue);
    free(pool);
    *readers = NULL;
}

void ebb_readers_submit(struct ebb_readers *readers, struct ebb_job *job)
{
    bool full = ebb_queue_bytes(readers->queue) >= MOST_QUEUED_BYTES;
    job->next = NULL;
    if (full)
        job->status = ebb_fail(&job->error, EBB_BUSY, "too many queries are waiting; try again");
    ebb_queue_put(full ? readers->finished : readers->queue, job);
}
