#include "core/batch.h"

#include <stdlib.h>

#include "core/memory.h"

/* Dotted keys repeat their prefix, so a small request can decode to a huge batch. */
enum { MAX_DECODED_MIB = 128 };

enum ebb_status ebb_batch_add(struct ebb_batch *batch, const struct ebb_event *event,
                              struct ebb_error *error)
{
    if (batch->count == EBB_MAX_BATCH_EVENTS || ebb_batch_bytes(batch) >> 20 >= MAX_DECODED_MIB)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "the limit of one request is %d events and %d MiB once decoded; split it",
                        EBB_MAX_BATCH_EVENTS, MAX_DECODED_MIB);
    batch->events = ebb_grow(batch->events, &batch->capacity, batch->count + 1, sizeof *event);
    struct ebb_event *published = &batch->events[batch->count];
    *published = *event;
    published->stored = EBB_NO_TIME;
    published->rule = EBB_TEXT("");
    published->flags = 0;
    published->cause_count = 0;
    published->causes_omitted = 0;
    EBB_TRY(ebb_event_complete(published, error));
    ebb_event_keep(&batch->arena, published);
    batch->count++;
    return EBB_OK;
}

size_t ebb_batch_bytes(const struct ebb_batch *batch)
{
    return batch->arena.held + batch->count * sizeof *batch->events;
}

void ebb_batch_free(struct ebb_batch *batch)
{
    free(batch->events);
    ebb_arena_free(&batch->arena);
    *batch = (struct ebb_batch){0};
}
