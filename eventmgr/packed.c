/* A row is its numbers, seven bits to a byte, and then its texts. The smaller the rows, the more
 * of them can wait for a subscriber's turn. */
#include "eventmgr/packed.h"

#include <stdlib.h>

#include "core/memory.h"

enum { TIME, DURATION, STORED, DIGEST, IRIS, CAUSES_OMITTED, FLAGS, NUMBERS };
enum { PUBLISHER_ID, TOPIC, ID, SOURCE, DEVICE, CLASS, RULE, PARTS, CAUSES, TEXTS };
enum { LONGEST_NUMBER = 10, CACHE_LINE = 64, USUAL_ROW = 3 * CACHE_LINE };

struct ebb_packed {
    int64_t after;
    uint64_t origin;  /* Times are counted from this. */
    uint32_t *starts; /* Of each row in `bytes`. */
    size_t count;
    size_t capacity;
    struct ebb_buffer bytes;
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
        ebb_buffer_free(&(*packed)->bytes);
        free((*packed)->starts);
        free(*packed);
    }
    *packed = NULL;
}

/* A difference becomes a number that is small whichever its sign. */
static uint64_t distance(uint64_t from, int64_t to)
{
    uint64_t difference = (uint64_t)to - from;
    return difference << 1 ^ (0 - (difference >> 63));
}

static int64_t beyond(uint64_t from, uint64_t distance)
{
    return (int64_t)(from + (distance >> 1 ^ (0 - (distance & 1))));
}

static inline void put_number(char **at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *(*at)++ = (char)(number | 0x80);
    *(*at)++ = (char)number;
}

static inline uint64_t take_number(const char **at)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint64_t byte = (unsigned char)*(*at)++;
        if (byte < 0x80)
            return number | byte << shift;
        number |= (byte & 0x7F) << shift;
    }
}

static inline void put_text(char **at, struct ebb_text text)
{
    put_number(at, text.length);
    if (text.length == 0)
        return;
    ebb_text_copy(*at, text);
    *at += text.length;
    *(*at)++ = '\0';
}

static inline struct ebb_text take_text(const char **at)
{
    size_t length = take_number(at);
    if (length == 0)
        return (struct ebb_text){0};
    *at += length + 1;
    return (struct ebb_text){*at - length - 1, length};
}

void ebb_packed_add(struct ebb_packed *packed, const struct ebb_record *record,
                    const struct ebb_row_extras *extras)
{
    const struct ebb_event *event = &record->head;
    if (packed->count == 0)
        packed->origin = (uint64_t)event->stored;
    const uint64_t numbers[NUMBERS] = {distance(packed->origin, event->time),
                                       distance((uint64_t)event->time, event->end),
                                       distance(packed->origin, event->stored),
                                       (uint64_t)extras->fingerprint.digest,
                                       (uint64_t)extras->iris,
                                       event->causes_omitted,
                                       event->flags};
    const struct ebb_text texts[TEXTS] = {extras->fingerprint.publisher_id,
                                          event->topic,
                                          event->id,
                                          event->source,
                                          event->device,
                                          event->class_name,
                                          event->rule,
                                          record->parts,
                                          record->causes};
    size_t most = (size_t)(NUMBERS + TEXTS) * LONGEST_NUMBER;
    for (size_t i = 0; i < TEXTS; i++)
        most += texts[i].length;
    packed->starts =
        ebb_grow(packed->starts, &packed->capacity, packed->count + 1, sizeof *packed->starts);
    packed->starts[packed->count++] = (uint32_t)packed->bytes.length;
    char *at = ebb_buffer_extend(&packed->bytes, most);
    for (size_t i = 0; i < NUMBERS; i++)
        put_number(&at, numbers[i]);
    for (size_t i = 0; i < TEXTS; i++)
        put_text(&at, texts[i]);
    ebb_buffer_truncate(&packed->bytes, (size_t)(at - packed->bytes.bytes));
}

void ebb_packed_trim(struct ebb_packed *packed)
{
    packed->capacity = packed->count;
    packed->starts = ebb_resize(packed->starts, packed->capacity, sizeof *packed->starts);
    packed->bytes.capacity = packed->bytes.length + 1;
    packed->bytes.bytes = ebb_resize(packed->bytes.bytes, packed->bytes.capacity, 1);
}

struct ebb_span ebb_packed_span(const struct ebb_packed *packed)
{
    return (struct ebb_span){packed->after, packed->after + (int64_t)packed->count};
}

size_t ebb_packed_bytes(const struct ebb_packed *packed)
{
    return sizeof *packed + packed->count * sizeof *packed->starts + packed->bytes.length;
}

static const uint32_t *start_of(const struct ebb_packed *packed, int64_t position)
{
    return &packed->starts[position - packed->after - 1];
}

void ebb_packed_get(const struct ebb_packed *packed, int64_t position, struct ebb_record *record,
                    struct ebb_row_extras *extras)
{
    const char *at = packed->bytes.bytes + *start_of(packed, position);
    struct ebb_event *event = &record->head;
    record->position = position;
    event->time = beyond(packed->origin, take_number(&at));
    event->end = beyond((uint64_t)event->time, take_number(&at));
    event->stored = beyond(packed->origin, take_number(&at));
    extras->fingerprint.digest = (int64_t)take_number(&at);
    extras->iris = (int64_t)take_number(&at);
    event->causes_omitted = take_number(&at);
    event->flags = (unsigned)take_number(&at);
    extras->fingerprint.publisher_id = take_text(&at);
    event->topic = take_text(&at);
    event->id = take_text(&at);
    event->source = take_text(&at);
    event->device = take_text(&at);
    event->class_name = take_text(&at);
    event->rule = take_text(&at);
    record->parts = take_text(&at);
    record->causes = take_text(&at);
}

void ebb_packed_prefetch_start(const struct ebb_packed *packed, int64_t position)
{
    __builtin_prefetch(start_of(packed, position));
}

void ebb_packed_prefetch(const struct ebb_packed *packed, int64_t position)
{
    const char *row = packed->bytes.bytes + *start_of(packed, position);
    for (size_t offset = 0; offset < USUAL_ROW; offset += CACHE_LINE)
        __builtin_prefetch(row + offset);
}
