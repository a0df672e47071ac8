#include "node/ale/outbox.h"

#include <stdlib.h>

#include "core/timer.h"

enum { MOST_BYTES = 48 * 1024 * 1024, RETRY_MS = 200 };

struct announcement {
    struct announcement *next;
    const char *topic;
    size_t part_count;
    struct ebb_part parts[];
};

struct listener {
    struct listener *next;
    void (*call)(void *context);
    void *context;
};

struct ebb_ale_parcel {
    struct ebb_ale_parcel *next;
    struct ebb_arena arena;
    struct announcement *events;
    struct announcement **events_end;
    struct listener *listeners;
    int64_t spec; /* 0 if there is no progress to save. */
    struct ebb_ale_progress progress;
};

struct ebb_ale_outbox {
    struct ebb_job job;
    struct ebb_writer *writer;
    const atomic_bool *stopping;
    struct event *retry;
    struct ebb_ale_parcel *first;
    struct ebb_ale_parcel *last;
    size_t bytes;
    size_t away; /* So many from the first are with the writer, which follows no link past them. */
};

struct ebb_ale_parcel *ebb_ale_parcel_new(void)
{
    struct ebb_ale_parcel *parcel = ebb_alloc(sizeof *parcel);
    parcel->events_end = &parcel->events;
    return parcel;
}

void ebb_ale_parcel_add_event(struct ebb_ale_parcel *parcel, struct ebb_text topic,
                              const struct ebb_part *parts, size_t part_count)
{
    struct ebb_arena *arena = &parcel->arena;
    struct announcement *event = ebb_arena_alloc(arena, sizeof *event + part_count * sizeof *parts);
    event->topic = ebb_arena_text(arena, topic).bytes;
    event->part_count = part_count;
    for (size_t i = 0; i < part_count; i++)
        event->parts[i] = (struct ebb_part){ebb_arena_text(arena, parts[i].key),
                                            ebb_arena_text(arena, parts[i].value), parts[i].kind};
    *parcel->events_end = event;
    parcel->events_end = &event->next;
}

void ebb_ale_parcel_set_progress(struct ebb_ale_parcel *parcel, int64_t spec,
                                 const struct ebb_ale_progress *progress)
{
    parcel->spec = spec;
    parcel->progress = *progress;
    if (progress->known.bytes != NULL)
        parcel->progress.known = ebb_arena_text(&parcel->arena, progress->known);
}

void ebb_ale_parcel_notify(struct ebb_ale_parcel *parcel, void (*call)(void *context),
                           void *context)
{
    struct listener listener = {parcel->listeners, call, context};
    parcel->listeners = ebb_arena_copy(&parcel->arena, &listener, sizeof listener);
}

static void notify(struct ebb_ale_parcel *parcel)
{
    for (; parcel->listeners != NULL; parcel->listeners = parcel->listeners->next)
        parcel->listeners->call(parcel->listeners->context);
}

static size_t weight(const struct ebb_ale_parcel *parcel)
{
    return sizeof *parcel + parcel->arena.held;
}

static void end_parcel(struct ebb_ale_parcel *parcel)
{
    notify(parcel);
    ebb_arena_free(&parcel->arena);
    free(parcel);
}

static void end_first(struct ebb_ale_outbox *outbox)
{
    struct ebb_ale_parcel *parcel = outbox->first;
    outbox->first = parcel->next;
    outbox->bytes -= weight(parcel);
    end_parcel(parcel);
}

static enum ebb_status store(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    const struct ebb_ale_outbox *outbox = (struct ebb_ale_outbox *)job;
    struct ebb_pipeline *pipeline = ebb_writer_pipeline(outbox->writer);
    const struct ebb_ale_parcel *parcel = NULL;
    for (size_t i = 0; i < outbox->away; i++) {
        parcel = parcel != NULL ? parcel->next : outbox->first;
        for (const struct announcement *event = parcel->events; event; event = event->next)
            ebb_pipeline_announce(pipeline, event->topic, event->parts, event->part_count);
        EBB_TRY(ebb_pipeline_status(pipeline, error));
        /* Only a failure of storage makes the writer undo the events, which a retry repeats. */
        if (parcel->spec != 0 &&
            ebb_ale_save_progress(db, parcel->spec, &parcel->progress, error) != EBB_OK)
            return error->status = error->status == EBB_FULL ? EBB_FULL : EBB_IO;
    }
    return EBB_OK;
}

static void submit(struct ebb_ale_outbox *outbox)
{
    if (outbox->first == NULL || outbox->away > 0 || atomic_load(outbox->stopping) ||
        evtimer_pending(outbox->retry, NULL))
        return;
    bool has_events = false;
    for (const struct ebb_ale_parcel *parcel = outbox->first; parcel; parcel = parcel->next) {
        has_events |= parcel->events != NULL;
        outbox->away++;
    }
    outbox->job.bytes = outbox->bytes;
    ebb_writer_submit(outbox->writer, &outbox->job,
                      has_events ? EBB_WRITE_EVENTS : EBB_WRITE_PROGRESS);
}

static void come_back(struct ebb_job *job)
{
    struct ebb_ale_outbox *outbox = (struct ebb_ale_outbox *)job;
    if (job->status != EBB_OK) {
        outbox->away = 0;
        ebb_timer_start(outbox->retry, RETRY_MS);
        for (struct ebb_ale_parcel *parcel = outbox->first; parcel; parcel = parcel->next)
            notify(parcel);
        return;
    }
    for (; outbox->away > 0; outbox->away--)
        end_first(outbox);
    submit(outbox);
}

static void retry(evutil_socket_t unused, short what, void *outbox)
{
    (void)unused, (void)what;
    submit(outbox);
}

struct ebb_ale_outbox *ebb_ale_outbox_new(struct event_base *base, struct ebb_writer *writer,
                                          const atomic_bool *stopping)
{
    struct ebb_ale_outbox *outbox = ebb_alloc(sizeof *outbox);
    *outbox = (struct ebb_ale_outbox){.job = {.run = store, .done = come_back},
                                      .writer = writer,
                                      .stopping = stopping,
                                      .retry = ebb_must(evtimer_new(base, retry, outbox))};
    return outbox;
}

void ebb_ale_outbox_free(struct ebb_ale_outbox **outbox)
{
    if (*outbox == NULL)
        return;
    while ((*outbox)->first != NULL)
        end_first(*outbox);
    event_free((*outbox)->retry);
    free(*outbox);
    *outbox = NULL;
}

bool ebb_ale_outbox_put(struct ebb_ale_outbox *outbox, struct ebb_ale_parcel *parcel)
{
    bool is_empty = parcel->events == NULL && parcel->spec == 0;
    if (is_empty || (outbox->first != NULL && outbox->bytes + weight(parcel) > MOST_BYTES)) {
        end_parcel(parcel);
        return is_empty;
    }
    *(outbox->first == NULL ? &outbox->first : &outbox->last->next) = parcel;
    outbox->last = parcel;
    outbox->bytes += weight(parcel);
    submit(outbox);
    return true;
}
