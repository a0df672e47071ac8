#include "node/sinks/postgres/copy.h"

#include <endian.h>

#include "core/bounds.h"
#include "core/json.h"
#include "core/map.h"
#include "core/topic.h"
#include "eventmgr/arrivals.h"
#include "node/sinks/postgres/jsonb.h"
#include "node/sinks/postgres/schema.h"

#define DAY INT64_C(86400000)

enum { FULL_BYTES = 8 * 1024 * 1024, COLUMNS = 18, JSONB_VERSION = 1 };

// clang-format off
static const char copy_events[] =
    "COPY ebbtide.events (origin, position, time, \"end\", stored, causes_omitted, by_action, node,"
    " id, topic, source, device, class, rule, flags, causes, parts, parts_text)"
    " FROM STDIN (FORMAT binary)";

#define IS_ACTION "(e.by_action OR e.topic LIKE '$call/%' OR e.topic LIKE '$flow/%')"

/* Links each action to its causes, and those to theirs, as far back as an earlier action. */
static const char link_effects[] =
    "WITH RECURSIVE trail AS (SELECT origin, position, causes, node FROM ebbtide.events AS e"
    " WHERE origin = $1 AND position > $2 AND position <= $3 AND " IS_ACTION
    " UNION SELECT e.* FROM trail, jsonb_array_elements_text(trail.causes) AS cause, LATERAL"
    " (SELECT origin, position, causes, node FROM ebbtide.events AS e WHERE id = cause"
    " AND node = trail.node AND causes != '[]' AND NOT " IS_ACTION " OFFSET 0) AS e)"
    " INSERT INTO ebbtide.effects SELECT cause, position, origin"
    " FROM trail, jsonb_array_elements_text(causes) AS cause ON CONFLICT DO NOTHING";
// clang-format on

static const char binary_header[19] = "PGCOPY\n\377\r\n";

struct batch {
    const struct ebb_pg_origin *origin;
    struct ebb_text node;
    struct ebb_span span;
    struct ebb_buffer rows, scratch;
    int64_t events;
    int64_t earliest, latest;
    struct ebb_map months; /* Those that it has events in, as YYYY-MM. */
    int64_t last_day;
    bool may_have_actions;
};

static void add_short(struct ebb_buffer *out, int value)
{
    ebb_buffer_add(out, &(uint16_t){htobe16((uint16_t)value)}, sizeof(uint16_t));
}

static void add_length(struct ebb_buffer *out, size_t length)
{
    ebb_buffer_add(out, &(uint32_t){htobe32((uint32_t)length)}, sizeof(uint32_t));
}

static void add_integer(struct ebb_buffer *out, int64_t value)
{
    add_length(out, sizeof value);
    ebb_buffer_add(out, &(uint64_t){htobe64((uint64_t)value)}, sizeof value);
}

static void add_boolean(struct ebb_buffer *out, bool value)
{
    add_length(out, 1);
    ebb_buffer_add_char(out, (char)value);
}

static void add_text(struct ebb_buffer *out, struct ebb_text text)
{
    add_length(out, text.length > 0 ? text.length : UINT32_MAX); /* That is NULL. */
    ebb_buffer_add_text(out, text);
}

static void add_jsonb(struct ebb_buffer *out, struct ebb_text json)
{
    add_length(out, json.length + 1);
    ebb_buffer_add_char(out, JSONB_VERSION);
    ebb_buffer_add_text(out, json);
}

/* As every output shows it. */
static int64_t clamped(int64_t time)
{
    return ebb_clamp(time, EBB_MIN_TIME, EBB_MAX_TIME);
}

static void add_time(struct ebb_buffer *out, int64_t time)
{
    add_integer(out, (clamped(time) - EBB_PG_EPOCH) * 1000);
}

static void note_times(struct batch *batch, int64_t time, int64_t end)
{
    char text[EBB_TIME_SIZE];
    batch->earliest = ebb_min(batch->earliest, time);
    batch->latest = ebb_max(batch->latest, end);
    if (time >= EBB_PG_EPOCH && time / DAY != batch->last_day)
        ebb_map_put(&batch->months,
                    (struct ebb_text){ebb_time_format(time, text).bytes, strlen("YYYY-MM")});
    batch->last_day = time / DAY;
}

static void add_documents(struct batch *batch, const struct ebb_record *record)
{
    struct ebb_buffer *out = &batch->rows, *scratch = &batch->scratch;
    ebb_buffer_truncate(scratch, 0);
    ebb_json_open(scratch, NULL, '[');
    for (unsigned rest = record->head.flags & EBB_SHOWN_FLAGS; rest != 0;)
        ebb_json_string(scratch, NULL, ebb_flags_take(&rest));
    ebb_json_close(scratch, ']');
    add_jsonb(out, ebb_buffer_text(scratch));
    add_jsonb(out, record->causes.length > 0 ? record->causes : EBB_TEXT("[]"));
    ebb_buffer_truncate(scratch, 0);
    ebb_jsonb_add_parts(scratch, record->parts);
    add_jsonb(out, ebb_buffer_text(scratch));
    add_text(out, record->parts);
}

static bool add_row(void *context, const struct ebb_record *record)
{
    struct batch *batch = context;
    struct ebb_buffer *out = &batch->rows;
    const struct ebb_event *event = &record->head;
    add_short(out, COLUMNS);
    add_integer(out, batch->origin->number);
    add_integer(out, record->position);
    add_time(out, event->time);
    add_time(out, event->end);
    add_time(out, event->stored);
    add_integer(out, (int64_t)event->causes_omitted);
    add_boolean(out, (event->flags & EBB_ACTED) != 0);
    add_text(out, batch->node);
    add_text(out, event->id);
    add_text(out, event->topic);
    add_text(out, event->source);
    add_text(out, event->device);
    add_text(out, event->class_name);
    add_text(out, event->rule);
    add_documents(batch, record);
    note_times(batch, clamped(event->time), clamped(event->end));
    batch->may_have_actions |=
        (event->flags & EBB_ACTED) != 0 || ebb_topic_is_reserved(event->topic);
    batch->events++;
    return out->length < FULL_BYTES;
}

static enum ebb_status find_next_row(struct ebb_db *db, struct ebb_span span, int64_t *position,
                                     struct ebb_error *error)
{
    *position = span.through;
    return ebb_db_integer(db, position, error,
                          "SELECT position FROM log WHERE position > ? AND position <= ? LIMIT 1",
                          "ii", span.after, span.through);
}

/* Shortens the batch's span to what it takes, whose events lie in one block. */
static enum ebb_status read_batch(struct batch *batch, struct ebb_db *db, struct ebb_error *error)
{
    int64_t first;
    EBB_TRY(find_next_row(db, batch->span, &first, error));
    int64_t block_end = (first / EBB_PG_BLOCK_ROWS + 1) * EBB_PG_BLOCK_ROWS - 1;
    struct ebb_span rest = {first - 1, ebb_min(batch->span.through, block_end)};
    ebb_buffer_add(&batch->rows, binary_header, sizeof binary_header);
    while (!ebb_span_is_empty(rest) && batch->rows.length < FULL_BYTES)
        EBB_TRY(ebb_history_scan(db, &EBB_QUERY_ALL, &rest, add_row, batch, error));
    add_short(&batch->rows, -1);
    batch->span.through = rest.after;
    return EBB_OK;
}

/* In a transaction of its own, since making one locks the table. */
static enum ebb_status make_partitions(struct batch *batch, struct ebb_pg *pg,
                                       struct ebb_error *error)
{
    struct ebb_buffer *list = &batch->scratch;
    ebb_buffer_truncate(list, 0);
    for (size_t i = 0; i < batch->months.count; i++)
        ebb_buffer_printf(list, "%s%.*s-01Z", i > 0 ? "," : "",
                          EBB_QUOTE(batch->months.entries[i].key));
    return ebb_pg_query(pg, error,
                        "SELECT count(ebbtide.make_partition(month::timestamptz))"
                        " FROM unnest(string_to_array($1, ',')) AS month",
                        "n", ebb_buffer_text(list));
}

/* A connection that was given up may still commit. The cursor's row lets only one of them in. */
static enum ebb_status move_cursor(const struct batch *batch, struct ebb_pg *pg,
                                   struct ebb_error *error)
{
    EBB_TRY(ebb_pg_query(pg, error,
                         "UPDATE ebbtide.origins SET copied = $3, missing = missing + $3 - $2 - $4"
                         " WHERE name = $1 AND copied = $2 RETURNING 1",
                         "niii", batch->origin->name, batch->span.after, batch->span.through,
                         batch->events));
    if (ebb_pg_rows(pg) == 1)
        return EBB_OK;
    ebb_pg_close(pg);
    return ebb_fail(error, EBB_IO, "another connection has moved this node's cursor");
}

static enum ebb_status write_batch(struct batch *batch, struct ebb_pg *pg, struct ebb_error *error)
{
    EBB_TRY(make_partitions(batch, pg, error));
    EBB_TRY(ebb_pg_script(pg, "BEGIN", error));
    EBB_TRY(move_cursor(batch, pg, error));
    if (batch->events > 0) {
        EBB_TRY(ebb_pg_query(pg, error,
                             "INSERT INTO ebbtide.blocks VALUES ($1, $2, $3, $4)"
                             " ON CONFLICT (origin, number) DO UPDATE SET earliest ="
                             " least(blocks.earliest, $3), latest = greatest(blocks.latest, $4)",
                             "iimm", batch->origin->number, batch->span.through / EBB_PG_BLOCK_ROWS,
                             batch->earliest, batch->latest));
        EBB_TRY(ebb_pg_copy(pg, copy_events, ebb_buffer_text(&batch->rows), error));
    }
    if (batch->may_have_actions)
        EBB_TRY(ebb_pg_query(pg, error, link_effects, "iii", batch->origin->number,
                             batch->span.after, batch->span.through));
    return ebb_pg_script(pg, "COMMIT", error);
}

static enum ebb_status add_origin(struct ebb_pg_origin *origin, struct ebb_pg *pg,
                                  struct ebb_error *error)
{
    EBB_TRY(ebb_pg_query(pg, error,
                         "INSERT INTO ebbtide.origins (name, copied) VALUES ($1, $2)"
                         " ON CONFLICT (name) DO UPDATE SET name = $1 RETURNING number",
                         "ni", origin->name, origin->span.after));
    origin->number = ebb_pg_integer(pg, 0, 0);
    return EBB_OK;
}

enum ebb_status ebb_pg_copy_log(struct ebb_pg *pg, struct ebb_db *db, int64_t through,
                                struct ebb_pg_origins *origins, int64_t *events,
                                struct ebb_error *error)
{
    *events = 0;
    EBB_TRY(ebb_pg_origins_read(origins, db, pg, error));
    if (origins->copied >= through)
        return EBB_OK;
    struct ebb_pg_origin *origin = ebb_pg_origin_at(origins, origins->copied + 1);
    if (origin->number == 0)
        EBB_TRY(add_origin(origin, pg, error));
    struct batch batch = {.origin = origin,
                          .span = {origins->copied, ebb_min(through, origin->span.through)},
                          .earliest = EBB_MAX_TIME,
                          .latest = EBB_MIN_TIME};
    ebb_id_split(origin->name, &batch.node, &(int64_t){0}); /* NODE.LETTERS */
    enum ebb_status status = read_batch(&batch, db, error);
    if (status == EBB_OK)
        status = write_batch(&batch, pg, error);
    if (status == EBB_OK) {
        *events = batch.events;
        origins->copied = batch.span.through;
        origins->missing += batch.span.through - batch.span.after - batch.events;
    }
    ebb_buffer_free(&batch.rows);
    ebb_buffer_free(&batch.scratch);
    ebb_map_free(&batch.months);
    return status;
}
