#include "eventmgr/recent.h"

#include <stdlib.h>

#include "core/memory.h"

enum { MOST_BYTES = 18 * 1024 * 1024, MOST_COMMITS = 4096, MOST_PREFETCHED = 256 };

struct commit {
    struct ebb_span span;
    struct ebb_packed *rows;
};

/* Commits are numbered as they come, and those from `first` to before `end` are in the ring. */
struct ebb_recent {
    size_t first;
    size_t end;
    size_t aged; /* What `end` was at the last ageing. */
    size_t bytes;
    struct commit ring[MOST_COMMITS];
};

struct ebb_recent *ebb_recent_new(void)
{
    return ebb_alloc(sizeof(struct ebb_recent));
}

static void drop_oldest(struct ebb_recent *recent)
{
    struct commit *oldest = &recent->ring[recent->first++ % MOST_COMMITS];
    recent->bytes -= ebb_packed_bytes(oldest->rows);
    ebb_packed_release(&oldest->rows);
}

void ebb_recent_free(struct ebb_recent **recent)
{
    while (*recent != NULL && (*recent)->first != (*recent)->end)
        drop_oldest(*recent);
    free(*recent);
    *recent = NULL;
}

void ebb_recent_add(struct ebb_recent *recent, struct ebb_packed *rows)
{
    if (recent->end - recent->first == MOST_COMMITS)
        drop_oldest(recent);
    recent->ring[recent->end++ % MOST_COMMITS] =
        (struct commit){ebb_packed_span(rows), ebb_packed_hold(rows)};
    for (recent->bytes += ebb_packed_bytes(rows); recent->bytes > MOST_BYTES;)
        drop_oldest(recent);
}

void ebb_recent_drop_through(struct ebb_recent *recent, int64_t position)
{
    while (recent->first != recent->end &&
           recent->ring[recent->first % MOST_COMMITS].span.through <= position)
        drop_oldest(recent);
}

bool ebb_recent_age(struct ebb_recent *recent)
{
    while (recent->end - recent->first > recent->end - recent->aged)
        drop_oldest(recent);
    recent->aged = recent->end;
    return recent->first != recent->end;
}

/* The commit with the row that follows `after`, or NULL. No branch depends on a commit, since a
 * processor could not foresee it. */
static const struct commit *find(const struct ebb_recent *recent, int64_t after)
{
    size_t low = recent->first, count = recent->end - recent->first;
    for (size_t half; (half = count / 2) > 0; count -= half)
        low += recent->ring[(low + half) % MOST_COMMITS].span.after <= after ? half : 0;
    const struct commit *commit = &recent->ring[low % MOST_COMMITS];
    return count > 0 && commit->span.after <= after && after < commit->span.through ? commit : NULL;
}

void ebb_recent_prefetch(const struct ebb_recent *recent, const struct ebb_span *spans,
                         size_t count)
{
    const struct commit *commits[MOST_PREFETCHED];
    count = count < MOST_PREFETCHED ? count : MOST_PREFETCHED;
    for (size_t i = 0; i < count; i++) {
        if ((commits[i] = find(recent, spans[i].after)) != NULL)
            ebb_packed_prefetch_start(commits[i]->rows, spans[i].after + 1);
    }
    for (size_t i = 0; i < count; i++) {
        if (commits[i] != NULL)
            ebb_packed_prefetch(commits[i]->rows, spans[i].after + 1);
    }
}

static bool matches(const struct ebb_query *query, const struct ebb_event *event)
{
    return event->end >= query->since && event->time <= query->until &&
           (query->source.length == 0 || ebb_text_equal(query->source, event->source)) &&
           (query->topics == NULL ||
            ebb_selector_takes(query->topics, event->topic, event->class_name));
}

bool ebb_recent_scan(const struct ebb_recent *recent, const struct ebb_query *query,
                     struct ebb_span *span, ebb_record_fn *visit, void *context)
{
    const struct commit *commit = find(recent, span->after);
    if (commit == NULL)
        return false;
    struct ebb_record record = {0};
    struct ebb_row_extras extras;
    while (span->after < span->through && span->after < commit->span.through) {
        ebb_packed_get(commit->rows, ++span->after, &record, &extras);
        if (matches(query, &record.head) && !visit(context, &record))
            break;
    }
    return true;
}
