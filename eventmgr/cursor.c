#include "eventmgr/cursor.h"

#include <stdlib.h>

#include "core/memory.h"

enum { JOIN_GAP = 16 }; /* Reading so few unwanted rows is cheaper than another query. */

struct ebb_cursor {
    int64_t position;
    struct ebb_span *spans;
    size_t span_count;
    size_t span_capacity;
    size_t batch_size;
    size_t largest_batch;
    int64_t failures;
    int64_t longest_backoff;
};

struct ebb_cursor *ebb_cursor_new(int64_t position, size_t largest_batch, int64_t longest_backoff)
{
    struct ebb_cursor *cursor = ebb_alloc(sizeof *cursor);
    cursor->position = position;
    cursor->batch_size = cursor->largest_batch = largest_batch;
    cursor->longest_backoff = longest_backoff;
    return cursor;
}

void ebb_cursor_free(struct ebb_cursor **cursor)
{
    if (*cursor != NULL)
        free((*cursor)->spans);
    free(*cursor);
    *cursor = NULL;
}

int64_t ebb_cursor_position(const struct ebb_cursor *cursor)
{
    return cursor->position;
}

void ebb_cursor_offer(struct ebb_cursor *cursor, struct ebb_span span)
{
    if (span.after < cursor->position)
        span.after = cursor->position;
    if (ebb_span_is_empty(span))
        return;
    struct ebb_span *last = cursor->span_count > 0 ? &cursor->spans[cursor->span_count - 1] : NULL;
    if (last != NULL &&
        (span.after - last->through <= JOIN_GAP || cursor->span_count == EBB_CURSOR_SPANS)) {
        last->through = span.through;
        return;
    }
    cursor->spans =
        ebb_grow(cursor->spans, &cursor->span_capacity, cursor->span_count + 1, sizeof span);
    cursor->spans[cursor->span_count++] = span;
}

bool ebb_cursor_has_spans(const struct ebb_cursor *cursor)
{
    return cursor->span_count > 0;
}

struct ebb_span ebb_cursor_span(const struct ebb_cursor *cursor, size_t index)
{
    return index < cursor->span_count ? cursor->spans[index] : (struct ebb_span){0, 0};
}

const struct ebb_span *ebb_cursor_next_spans(const struct ebb_cursor *cursor, size_t *count)
{
    *count = cursor->span_count < cursor->batch_size ? cursor->span_count : cursor->batch_size;
    return cursor->spans;
}

void ebb_cursor_prefetch(const struct ebb_cursor *cursor)
{
    if (cursor->spans != NULL)
        __builtin_prefetch(cursor->spans + cursor->span_count - (cursor->span_count > 0), 1);
}

void ebb_cursor_advance(struct ebb_cursor *cursor, int64_t position)
{
    if (position <= cursor->position)
        return;
    cursor->position = position;
    size_t done = 0;
    while (done < cursor->span_count && cursor->spans[done].through <= position)
        done++;
    cursor->span_count -= done;
    if (cursor->span_count == 0)
        return;
    memmove(cursor->spans, cursor->spans + done, cursor->span_count * sizeof *cursor->spans);
    if (cursor->spans[0].after < position)
        cursor->spans[0].after = position;
}

void ebb_cursor_rewind(struct ebb_cursor *cursor, int64_t position)
{
    int64_t last =
        cursor->span_count > 0 ? cursor->spans[cursor->span_count - 1].through : cursor->position;
    cursor->position = position;
    cursor->span_count = 0;
    ebb_cursor_offer(cursor, (struct ebb_span){position, last});
}

size_t ebb_cursor_batch_size(const struct ebb_cursor *cursor)
{
    return cursor->batch_size;
}

void ebb_cursor_succeeded(struct ebb_cursor *cursor)
{
    cursor->failures = 0;
    cursor->batch_size *= 2;
    if (cursor->batch_size > cursor->largest_batch)
        cursor->batch_size = cursor->largest_batch;
}

int64_t ebb_cursor_failed(struct ebb_cursor *cursor, uint32_t chance)
{
    int64_t doublings = cursor->failures < 30 ? cursor->failures : 30;
    int64_t delay = (int64_t)EBB_FIRST_BACKOFF_MS << doublings;
    if (delay > cursor->longest_backoff)
        delay = cursor->longest_backoff;
    cursor->failures++;
    cursor->batch_size = 1;
    return delay - chance % (delay / 2 + 1);
}

void ebb_cursor_limit_backoff(struct ebb_cursor *cursor, int64_t longest_backoff)
{
    cursor->longest_backoff = longest_backoff;
}

int64_t ebb_cursor_failures(const struct ebb_cursor *cursor)
{
    return cursor->failures;
}
