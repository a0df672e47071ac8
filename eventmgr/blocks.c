#include "eventmgr/blocks.h"

#include <stdlib.h>
#include <sys/param.h>

#include "core/map.h"
#include "core/memory.h"
#include "eventmgr/iris.h"

/* Ten bits a source and four probes make about one false "maybe" in eighty. */
enum { BLOOM_BITS_PER_SOURCE = 10, BLOOM_PROBES = 4 };

enum { BEFORE_CLASS = 0x1F };

/* The rows of one topic with one class. Most topics have only one. */
struct line {
    struct ebb_text topic, class_name;
    int64_t count, first;
};

struct summary {
    int64_t earliest;
    int64_t latest;
    int64_t first_stored;
    struct ebb_map sources;
    struct ebb_map topics; /* To a line. A topic's further classes are keyed with the class. */
    struct ebb_buffer key;
    struct ebb_arena lines;
};

#define EMPTY_SUMMARY                                                                              \
    ((struct summary){.earliest = INT64_MAX, .latest = INT64_MIN, .first_stored = INT64_MAX})

struct ebb_sealer {
    struct ebb_db *db;
    struct summary summary;
    int64_t first;  /* Of the rows in the summary, or 0. */
    int64_t filled; /* No block is full before this position. */
};

static size_t bloom_bit(uint64_t hash, unsigned probe, size_t bytes)
{
    return (size_t)(((hash & UINT32_MAX) + probe * (hash >> 32 | 1)) % (bytes * 8));
}

bool ebb_block_may_have_source(struct ebb_text sources, struct ebb_text source)
{
    uint64_t hash = ebb_text_hash(source);
    for (unsigned probe = 0; probe < BLOOM_PROBES && sources.length > 0; probe++) {
        size_t bit = bloom_bit(hash, probe, sources.length);
        if (((unsigned char)sources.bytes[bit / 8] & 1U << bit % 8) == 0)
            return false;
    }
    return true;
}

static unsigned char *make_bloom(const struct ebb_map *sources, size_t bytes)
{
    unsigned char *bloom = ebb_alloc(bytes);
    for (size_t i = 0; i < sources->count; i++) {
        for (unsigned probe = 0; probe < BLOOM_PROBES; probe++) {
            size_t bit = bloom_bit(sources->entries[i].hash, probe, bytes);
            bloom[bit / 8] |= (unsigned char)(1U << bit % 8);
        }
    }
    return bloom;
}

bool ebb_block_next_topic(struct ebb_text *topics, struct ebb_block_topic *topic)
{
    struct ebb_text count, first;
    ebb_text_take_until(topics, '\n', &topic->class_name);
    if (!ebb_text_take_until(&topic->class_name, BEFORE_CLASS, &topic->topic))
        topic->class_name = EBB_UNKNOWN_CLASS;
    ebb_text_take_until(&topic->topic, ' ', &count);
    ebb_text_take_until(&topic->topic, ' ', &first);
    return ebb_text_to_integer(count, &topic->count) && ebb_text_to_integer(first, &topic->first);
}

struct ebb_text ebb_topic_with_class(struct ebb_buffer *room, struct ebb_text topic,
                                     struct ebb_text class_name)
{
    ebb_buffer_truncate(room, 0);
    ebb_buffer_add_text(room, topic);
    ebb_buffer_add_char(room, BEFORE_CLASS);
    ebb_buffer_add_text(room, class_name);
    return ebb_buffer_text(room);
}

static struct line *line_for(struct summary *summary, struct ebb_text key, struct line wanted)
{
    struct ebb_map_entry *entry = ebb_map_put(&summary->topics, key);
    if (entry->pointer == NULL) {
        wanted.topic = (struct ebb_text){entry->key.bytes, wanted.topic.length};
        wanted.class_name = ebb_arena_text(&summary->lines, wanted.class_name);
        entry->pointer = ebb_arena_copy(&summary->lines, &wanted, sizeof wanted);
    }
    return entry->pointer;
}

/* A publisher's class may be any text, and one with a line break is left unsaid. */
static void write_line(struct ebb_buffer *out, const struct line *line)
{
    ebb_buffer_add_integer(out, line->count);
    ebb_buffer_add_char(out, ' ');
    ebb_buffer_add_integer(out, line->first);
    ebb_buffer_add_char(out, ' ');
    ebb_buffer_add_text(out, line->topic);
    if (strchr(line->class_name.bytes, '\n') == NULL) {
        ebb_buffer_add_char(out, BEFORE_CLASS);
        ebb_buffer_add_text(out, line->class_name);
    }
    ebb_buffer_add_char(out, '\n');
}

static void add_row(struct summary *summary, int64_t position, const struct ebb_event *event)
{
    struct line own = {event->topic, event->class_name};
    struct line *line = line_for(summary, own.topic, own);
    if (!ebb_text_equal(line->class_name, own.class_name))
        line =
            line_for(summary, ebb_topic_with_class(&summary->key, own.topic, own.class_name), own);
    if (line->count++ == 0)
        line->first = position;
    summary->earliest = MIN(summary->earliest, event->time);
    summary->latest = MAX(summary->latest, event->end);
    summary->first_stored = MIN(summary->first_stored, event->stored);
    ebb_map_put(&summary->sources, event->source);
}

static void empty(struct summary *summary)
{
    ebb_buffer_free(&summary->key);
    ebb_map_free(&summary->sources);
    ebb_map_free(&summary->topics);
    ebb_arena_free(&summary->lines);
    *summary = EMPTY_SUMMARY;
}

static enum ebb_status store(struct ebb_db *db, int64_t first, int64_t last,
                             const struct summary *summary, struct ebb_error *error)
{
    if (summary->topics.count == 0)
        return ebb_db_run(db, error, "DELETE FROM blocks WHERE last = ?", "i", last);
    struct ebb_buffer topics = {0};
    for (size_t i = 0; i < summary->topics.count; i++)
        write_line(&topics, summary->topics.entries[i].pointer);
    size_t bloom_bytes = summary->sources.count * BLOOM_BITS_PER_SOURCE / 8 + 8;
    unsigned char *bloom = make_bloom(&summary->sources, bloom_bytes);
    enum ebb_status status = ebb_db_run(
        db, error, "INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?)", "iiiiibt", last,
        first, summary->earliest, summary->latest, summary->first_stored,
        (struct ebb_text){(const char *)bloom, bloom_bytes}, ebb_buffer_text(&topics));
    free(bloom);
    ebb_buffer_free(&topics);
    return status;
}

enum ebb_status ebb_blocks_refresh(struct ebb_db *db, int64_t first, int64_t last,
                                   struct ebb_error *error)
{
    struct summary summary = EMPTY_SUMMARY;
    struct ebb_iri_texts iris = {0};
    struct ebb_rows rows =
        ebb_db_query(db,
                     "SELECT position, topic, time, time + duration, stored,"
                     " source, class, iris FROM log WHERE position BETWEEN ? AND ?",
                     "ii", first, last);
    while (ebb_rows_next(&rows)) {
        int64_t number = ebb_iris_class(ebb_rows_integer(&rows, 7));
        add_row(&summary, ebb_rows_integer(&rows, 0),
                &(struct ebb_event){.topic = ebb_rows_text(&rows, 1),
                                    .time = ebb_rows_integer(&rows, 2),
                                    .end = ebb_rows_integer(&rows, 3),
                                    .stored = ebb_rows_integer(&rows, 4),
                                    .source = ebb_rows_text(&rows, 5),
                                    .class_name = ebb_iri_texts_read(&iris, &rows, 6, number)});
    }
    ebb_iri_texts_free(&iris);
    enum ebb_status status = ebb_rows_close(&rows, error);
    if (status == EBB_OK)
        status = store(db, first, last, &summary, error);
    empty(&summary);
    return status;
}

enum ebb_status ebb_blocks_refresh_after(struct ebb_db *db, int64_t position,
                                         struct ebb_error *error)
{
    for (;;) {
        struct ebb_rows rows = ebb_db_query(
            db, "SELECT first, last FROM blocks WHERE last > ? ORDER BY last", "i", position);
        int64_t first = ebb_rows_next(&rows) ? ebb_rows_integer(&rows, 0) : 0;
        position = first != 0 ? ebb_rows_integer(&rows, 1) : 0;
        EBB_TRY(ebb_rows_close(&rows, error));
        if (first == 0)
            return EBB_OK;
        EBB_TRY(ebb_blocks_refresh(db, first, position, error));
    }
}

static enum ebb_status set_sealed(struct ebb_db *db, int64_t sealed, struct ebb_error *error)
{
    return ebb_db_run(db, error, "UPDATE log_state SET sealed = ?", "i", sealed);
}

enum ebb_status ebb_blocks_seal(struct ebb_db *db, int64_t first, int64_t last,
                                struct ebb_error *error)
{
    EBB_TRY(ebb_blocks_refresh(db, first, last, error));
    return set_sealed(db, last, error);
}

enum ebb_status ebb_blocks_sealed(struct ebb_db *db, int64_t *sealed, struct ebb_error *error)
{
    *sealed = 0;
    return ebb_db_integer(db, sealed, error, "SELECT sealed FROM log_state", "");
}

struct ebb_sealer *ebb_sealer_new(struct ebb_db *db)
{
    struct ebb_sealer *sealer = ebb_alloc(sizeof *sealer);
    *sealer = (struct ebb_sealer){db, EMPTY_SUMMARY};
    return sealer;
}

void ebb_sealer_free(struct ebb_sealer **sealer)
{
    if (*sealer != NULL)
        empty(&(*sealer)->summary);
    free(*sealer);
    *sealer = NULL;
}

void ebb_sealer_forget(struct ebb_sealer *sealer)
{
    empty(&sealer->summary);
    sealer->first = sealer->filled = 0;
}

/* The summary does not fit the first block after a start, a rollback or retention's early seal. */
enum ebb_status ebb_sealer_add(struct ebb_sealer *sealer, const struct ebb_record *record,
                               struct ebb_error *error)
{
    int64_t head = record->position, sealed;
    sealer->first = sealer->first != 0 ? sealer->first : head;
    add_row(&sealer->summary, head, &record->head);
    if (head < sealer->filled)
        return EBB_OK;
    EBB_TRY(ebb_blocks_sealed(sealer->db, &sealed, error));
    if (sealer->first == sealed + 1 && head == sealed + EBB_BLOCK_ROWS) {
        EBB_TRY(store(sealer->db, sealer->first, head, &sealer->summary, error));
        EBB_TRY(set_sealed(sealer->db, sealed = head, error));
    }
    for (; head - sealed >= EBB_BLOCK_ROWS; sealed += EBB_BLOCK_ROWS)
        EBB_TRY(ebb_blocks_seal(sealer->db, sealed + 1, sealed + EBB_BLOCK_ROWS, error));
    if (sealer->first <= sealed)
        ebb_sealer_forget(sealer);
    sealer->filled = sealed + EBB_BLOCK_ROWS;
    return EBB_OK;
}
