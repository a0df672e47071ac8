#include "eventmgr/sightings.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "core/json.h"
#include "core/map.h"
#include "core/memory.h"
#include "core/topic.h"

enum {
    MOST_SOURCES = 100000,
    MOST_NAME_BYTES = 16 * 1024 * 1024,
    MOST_EVENT_BYTES = 4 * 1024 * 1024, /* In one reply. Later sources come without their event. */
    SCANS_PER_TURN = 16,
};

struct sighting {
    struct ebb_text source;
    int64_t time;
    int64_t position; /* Of the event of that time. */
    int64_t events;
};

struct ebb_sightings {
    pthread_mutex_t lock;
    int64_t position; /* The log has been read up to here. */
    struct ebb_map by_source;
    struct ebb_arena arena;
    int64_t uncounted; /* Events whose source found no room. */
};

struct ebb_sightings *ebb_sightings_new(void)
{
    struct ebb_sightings *sightings = ebb_alloc(sizeof *sightings);
    sightings->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return sightings;
}

void ebb_sightings_free(struct ebb_sightings **sightings)
{
    if (*sightings == NULL)
        return;
    ebb_map_free(&(*sightings)->by_source);
    ebb_arena_free(&(*sightings)->arena);
    free(*sightings);
    *sightings = NULL;
}

/* NULL if there is no room for another. */
static struct sighting *sighting_of(struct ebb_sightings *sightings, struct ebb_text source)
{
    struct ebb_map *sources = &sightings->by_source;
    struct ebb_map_entry *entry = ebb_map_find(sources, source);
    if (entry != NULL)
        return entry->pointer;
    if (sources->count == MOST_SOURCES || sources->keys.held > MOST_NAME_BYTES)
        return NULL;
    entry = ebb_map_put(sources, source);
    struct sighting first = {entry->key, EBB_NO_TIME};
    entry->pointer = ebb_arena_copy(&sightings->arena, &first, sizeof first);
    return entry->pointer;
}

static bool take_record(void *context, const struct ebb_record *record)
{
    struct ebb_sightings *sightings = context;
    const struct ebb_event *event = &record->head;
    sightings->position = record->position;
    if (event->source.length == 0 || event->rule.length > 0 || ebb_topic_is_reserved(event->topic))
        return true;
    struct sighting *sighting = sighting_of(sightings, event->source);
    if (sighting == NULL) {
        sightings->uncounted++;
        return true;
    }
    sighting->events++;
    if (MIN(event->end, event->stored) >= sighting->time) {
        sighting->time = MIN(event->end, event->stored);
        sighting->position = record->position;
    }
    return true;
}

enum ebb_status ebb_sightings_catch_up(struct ebb_sightings *sightings, struct ebb_db *db,
                                       int64_t head, bool *done, struct ebb_error *error)
{
    enum ebb_status status = EBB_OK;
    pthread_mutex_lock(&sightings->lock);
    for (int i = 0; i < SCANS_PER_TURN && status == EBB_OK && sightings->position < head; i++) {
        struct ebb_span unread = {sightings->position, head};
        status = ebb_history_scan(db, &EBB_QUERY_ALL, &unread, take_record, sightings, error);
        sightings->position = MAX(sightings->position, unread.after);
    }
    *done = sightings->position >= head;
    pthread_mutex_unlock(&sightings->lock);
    return status;
}

static int compare_times(const void *one, const void *other)
{
    const struct sighting *a = one, *b = other;
    return a->time != b->time ? (a->time < b->time ? -1 : 1) : ebb_id_compare(a->source, b->source);
}

static bool write_event(void *context, const struct ebb_record *record)
{
    struct ebb_buffer *out = context;
    ebb_json_key(out, EBB_TEXT("event"));
    ebb_encode_record(out, record);
    ebb_buffer_truncate(out, out->length - strlen("\n"));
    return true;
}

static enum ebb_status write_sighting(struct ebb_db *db, const struct sighting *sighting,
                                      struct ebb_buffer *out, struct ebb_error *error)
{
    struct ebb_span row = {sighting->position - 1, sighting->position};
    ebb_json_open(out, NULL, '{');
    ebb_json_text(out, "source", sighting->source);
    ebb_json_time(out, "last_seen", sighting->time);
    ebb_json_integer(out, "events", sighting->events);
    if (out->length < MOST_EVENT_BYTES)
        EBB_TRY(ebb_history_scan(db, &EBB_QUERY_ALL, &row, write_event, out, error));
    ebb_json_close(out, '}');
    return EBB_OK;
}

enum ebb_status ebb_sightings_write(struct ebb_sightings *sightings, struct ebb_db *db,
                                    struct ebb_text text, size_t limit, struct ebb_buffer *out,
                                    struct ebb_error *error)
{
    pthread_mutex_lock(&sightings->lock);
    const struct ebb_map *sources = &sightings->by_source;
    struct sighting *found = ebb_resize(NULL, sources->count + 1, sizeof *found);
    size_t count = 0;
    for (size_t i = 0; i < sources->count; i++) {
        if (text.length == 0 || strcasestr(sources->entries[i].key.bytes, text.bytes) != NULL)
            found[count++] = *(struct sighting *)sources->entries[i].pointer;
    }
    int64_t uncounted = sightings->uncounted;
    pthread_mutex_unlock(&sightings->lock);

    qsort(found, count, sizeof *found, compare_times);
    ebb_json_open(out, NULL, '{');
    ebb_json_integer(out, "total", (int64_t)count);
    ebb_json_integer(out, "uncounted_events", uncounted);
    ebb_json_open(out, "sources", '[');
    enum ebb_status status = EBB_OK;
    for (size_t i = 0; i < count && i < limit && status == EBB_OK; i++)
        status = write_sighting(db, &found[i], out, error);
    ebb_buffer_add_string(out, "]}\n");
    free(found);
    return status;
}
