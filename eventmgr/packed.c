#include "eventmgr/packed.h"

#include <stdlib.h>

#include "core/memory.h"

enum { PUBLISHER_ID, TOPIC, ID, SOURCE, DEVICE, CLASS, RULE, PARTS, CAUSES, TEXTS };

struct row {
    int64_t time, end, stored, digest, iris;
    uint64_t causes_omitted;
    uint32_t flags;
    uint32_t lengths[TEXTS];
    char texts[]; /* Those that are not empty, each with a NUL. */
};

struct ebb_packed {
    int64_t after;
    const struct row **rows;
    size_t count;
    size_t capacity;
    struct ebb_arena arena;
    int holders;
};

struct ebb_packed *ebb_packed_new(int64_t after)
{
    struct ebb_packed *packed = ebb_alloc(sizeof *packed);
    packed->after = after;
    return ebb_packed_hold(packed);
}

struct ebb_packed *ebb_packed_hold(struct ebb_packed *packed)
{
    packed->holders++;
    return packed;
}

void ebb_packed_release(struct ebb_packed **packed)
{
    if (*packed != NULL && --(*packed)->holders == 0) {
        ebb_arena_free(&(*packed)->arena);
        free((*packed)->rows);
        free(*packed);
    }
    *packed = NULL;
}

void ebb_packed_add(struct ebb_packed *packed, const struct ebb_record *record,
                    struct ebb_fingerprint fingerprint, int64_t iris)
{
    const struct ebb_event *event = &record->head;
    const struct ebb_text texts[TEXTS] = {
        fingerprint.publisher_id, event->topic, event->id,     event->source, event->device,
        event->class_name,        event->rule,  record->parts, record->causes};
    size_t bytes = sizeof(struct row);
    for (size_t i = 0; i < TEXTS; i++)
        bytes += texts[i].length + (texts[i].length > 0);
    struct row *row = ebb_arena_alloc(&packed->arena, bytes);
    *row = (struct row){event->time,           event->end,  event->stored, fingerprint.digest, iris,
                        event->causes_omitted, event->flags};
    char *at = row->texts;
    for (size_t i = 0; i < TEXTS; i++) {
        row->lengths[i] = (uint32_t)texts[i].length;
        if (texts[i].length > 0)
            at = (char *)mempcpy(at, texts[i].bytes, texts[i].length) + 1;
    }
    packed->rows = ebb_grow(packed->rows, &packed->capacity, packed->count + 1, sizeof(void *));
    packed->rows[packed->count++] = row;
}

struct ebb_span ebb_packed_span(const struct ebb_packed *packed)
{
    return (struct ebb_span){packed->after, packed->after + (int64_t)packed->count};
}

size_t ebb_packed_bytes(const struct ebb_packed *packed)
{
    return sizeof *packed + packed->capacity * sizeof(void *) + packed->arena.held;
}

static struct ebb_text take_text(const char **at, uint32_t length)
{
    struct ebb_text text = {length > 0 ? *at : NULL, length};
    *at += length + (length > 0);
    return text;
}

void ebb_packed_get(const struct ebb_packed *packed, int64_t position, struct ebb_record *record)
{
    const struct row *row = packed->rows[position - packed->after - 1];
    const char *at = row->texts;
    struct ebb_event *event = &record->head;
    take_text(&at, row->lengths[PUBLISHER_ID]);
    event->topic = take_text(&at, row->lengths[TOPIC]);
    event->id = take_text(&at, row->lengths[ID]);
    event->source = take_text(&at, row->lengths[SOURCE]);
    event->device = take_text(&at, row->lengths[DEVICE]);
    event->class_name = take_text(&at, row->lengths[CLASS]);
    event->rule = take_text(&at, row->lengths[RULE]);
    record->parts = take_text(&at, row->lengths[PARTS]);
    record->causes = take_text(&at, row->lengths[CAUSES]);
    record->position = position;
    event->time = row->time;
    event->end = row->end;
    event->stored = row->stored;
    event->flags = row->flags;
    event->causes_omitted = row->causes_omitted;
}

struct ebb_fingerprint ebb_packed_fingerprint(const struct ebb_packed *packed, int64_t position)
{
    const struct row *row = packed->rows[position - packed->after - 1];
    const char *at = row->texts;
    return (struct ebb_fingerprint){take_text(&at, row->lengths[PUBLISHER_ID]), row->digest};
}

int64_t ebb_packed_iris(const struct ebb_packed *packed, int64_t position)
{
    return packed->rows[position - packed->after - 1]->iris;
}

void ebb_packed_prefetch(const struct ebb_packed *packed, int64_t position)
{
    enum { CACHE_LINE = 64, USUAL_ROW = 256 };
    const char *row = (const char *)packed->rows[position - packed->after - 1];
    for (size_t offset = 0; offset < USUAL_ROW; offset += CACHE_LINE)
        __builtin_prefetch(row + offset);
}
