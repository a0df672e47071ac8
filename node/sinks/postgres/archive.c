#include "node/sinks/postgres/archive.h"

#include "core/bounds.h"
#include "core/json.h"
#include "core/map.h"
#include "node/sinks/postgres/schema.h"

// clang-format off
#define COLUMNS                                                                                    \
    "origin, position, time, \"end\", stored, causes_omitted, id, topic, source, device, class,"   \
    " rule, flags::text, nullif(replace(causes::text, '\", \"', '\",\"'), '[]'), parts_text"

#define SELECT_BLOCK(order)                                                                        \
    "SELECT number, earliest, latest FROM ebbtide.blocks WHERE origin = $1"                        \
    " AND number BETWEEN $2 AND $3 AND latest >= $4 AND earliest <= $5"                            \
    " ORDER BY number " order " LIMIT 1"

/* Up to 1,000 rows, and no more once they come to 1 MiB. */
#define SELECT_EVENTS(order)                                                                       \
    "SELECT " COLUMNS " FROM (SELECT *, sum(octet_length(parts_text) +"                            \
    " coalesce(octet_length(source), 0) + coalesce(octet_length(device), 0)) OVER (ORDER BY"       \
    " position " order " ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before"        \
    " FROM (SELECT * FROM ebbtide.events WHERE origin = $1 AND position > $2 AND position <= $3"   \
    " AND time BETWEEN $4 AND $5 AND \"end\" >= $6 AND ($7 IS NULL OR starts_with(topic, $7))"     \
    " AND ($8 IS NULL OR source = $8)"                                                             \
    " AND ($9 IS NULL OR class IN (SELECT json_array_elements_text($9::json)))"                    \
    " ORDER BY position " order " LIMIT 1000) AS found) AS measured"                               \
    " WHERE coalesce(bytes_before, 0) < 1048576 ORDER BY position " order
// clang-format on

enum { ORIGIN, POSITION, TIME, END, STORED, OMITTED, ID, TOPIC, SOURCE, DEVICE, CLASS, RULE };
enum { FLAGS = RULE + 1, CAUSES, PARTS };

static unsigned read_flags(const char *list)
{
    unsigned flags = 0;
    for (size_t length; *(list += strspn(list, "[\", ]")) != '\0'; list += length) {
        length = strcspn(list, "\"");
        flags |= ebb_flag_named((struct ebb_text){list, length});
    }
    return flags;
}

static struct ebb_record read_record(const struct ebb_pg *pg, int row)
{
    return (struct ebb_record){
        .position = ebb_pg_integer(pg, row, POSITION),
        .head = {.id = ebb_pg_text(pg, row, ID),
                 .topic = ebb_pg_text(pg, row, TOPIC),
                 .source = ebb_pg_text(pg, row, SOURCE),
                 .device = ebb_pg_text(pg, row, DEVICE),
                 .class_name = ebb_pg_text(pg, row, CLASS),
                 .rule = ebb_pg_text(pg, row, RULE),
                 .time = ebb_pg_time(pg, row, TIME),
                 .end = ebb_pg_time(pg, row, END),
                 .stored = ebb_pg_time(pg, row, STORED),
                 .flags = read_flags(ebb_pg_text(pg, row, FLAGS).bytes),
                 .causes_omitted = (uint64_t)ebb_pg_integer(pg, row, OMITTED)},
        .parts = ebb_pg_text(pg, row, PARTS),
        .causes = ebb_pg_text(pg, row, CAUSES)};
}

static enum ebb_status reach(struct ebb_archive *base, struct ebb_db *db, int64_t *copied,
                             struct ebb_error *error)
{
    struct ebb_pg_archive *archive = (struct ebb_pg_archive *)base;
    if (archive->refusal.status != EBB_OK) {
        *error = archive->refusal;
        return error->status;
    }
    EBB_TRY(ebb_pg_prepare(archive->pg, archive->timeout, error));
    EBB_TRY(ebb_pg_origins_read(&archive->origins, db, archive->pg, error));
    *copied = archive->origins.copied;
    return EBB_OK;
}

static struct ebb_span overlap(struct ebb_span a, struct ebb_span b)
{
    return (struct ebb_span){ebb_max(a.after, b.after), ebb_min(a.through, b.through)};
}

static void list_classes(struct ebb_buffer *out, const struct ebb_map *classes)
{
    if (classes == NULL)
        return;
    ebb_json_open(out, NULL, '[');
    for (size_t i = 0; i < classes->count; i++)
        ebb_json_text(out, NULL, classes->entries[i].key);
    ebb_json_close(out, ']');
}

/* Leaves rows in `pg`, of which none may match. `*done` is where those that came may lie. */
static enum ebb_status fetch(struct ebb_pg *pg, const struct ebb_scan *scan, int64_t origin,
                             struct ebb_span *done, struct ebb_error *error)
{
    const struct ebb_query *query = scan->query;
    EBB_TRY(ebb_pg_query(pg, error, scan->back ? SELECT_BLOCK("DESC") : SELECT_BLOCK(""), "iiimm",
                         origin, (done->after + 1) / EBB_PG_BLOCK_ROWS,
                         done->through / EBB_PG_BLOCK_ROWS, query->since, query->until));
    if (ebb_pg_rows(pg) == 0)
        return EBB_OK;
    int64_t after = ebb_pg_integer(pg, 0, 0) * EBB_PG_BLOCK_ROWS - 1;
    int64_t earliest = ebb_pg_time(pg, 0, 1), latest = ebb_pg_time(pg, 0, 2);
    struct ebb_buffer classes = {0};
    *done = overlap(*done, (struct ebb_span){after, after + EBB_PG_BLOCK_ROWS});
    list_classes(&classes, query->topics != NULL ? ebb_selector_classes(query->topics) : NULL);
    /* The block's times pick the partitions. */
    enum ebb_status status = ebb_pg_query(
        pg, error, scan->back ? SELECT_EVENTS("DESC") : SELECT_EVENTS(""), "iiimmmnnn", origin,
        done->after, done->through, earliest, ebb_min(latest, query->until), query->since,
        query->topics != NULL ? ebb_selector_prefix(query->topics) : EBB_TEXT(""), query->source,
        ebb_buffer_text(&classes));
    ebb_buffer_free(&classes);
    return status;
}

static enum ebb_status scan_some(struct ebb_archive *base, const struct ebb_scan *scan,
                                 struct ebb_span *span, struct ebb_error *error)
{
    struct ebb_pg_archive *archive = (struct ebb_pg_archive *)base;
    const struct ebb_pg_origin *origin =
        ebb_pg_origin_at(&archive->origins, scan->back ? span->through : span->after + 1);
    struct ebb_selector *topics = scan->query->topics;
    struct ebb_span done = overlap(*span, origin->span);
    EBB_TRY(fetch(archive->pg, scan, origin->number, &done, error));
    for (int row = 0; row < ebb_pg_rows(archive->pg); row++) {
        struct ebb_record record = read_record(archive->pg, row);
        done = (struct ebb_span){record.position - 1, record.position};
        if ((topics == NULL || ebb_selector_matches(topics, record.head.topic)) &&
            !scan->visit(scan->context, &record))
            break;
    }
    if (scan->back)
        span->through = done.after;
    else
        span->after = done.through;
    return EBB_OK;
}

/* The first that is of this node's log, or -1. */
static int find_own_row(const struct ebb_pg_archive *archive)
{
    const struct ebb_pg *pg = archive->pg;
    for (int row = 0; row < ebb_pg_rows(pg); row++) {
        if (ebb_pg_origin_at(&archive->origins, ebb_pg_integer(pg, row, POSITION))->number ==
            ebb_pg_integer(pg, row, ORIGIN))
            return row;
    }
    return -1;
}

static enum ebb_status get(struct ebb_archive *base, struct ebb_text id, ebb_record_fn *visit,
                           void *context, bool *found, struct ebb_error *error)
{
    struct ebb_pg_archive *archive = (struct ebb_pg_archive *)base;
    EBB_TRY(ebb_pg_query(archive->pg, error, "SELECT " COLUMNS " FROM ebbtide.events WHERE id = $1",
                         "n", id));
    int row = find_own_row(archive);
    *found = row >= 0;
    if (*found) {
        struct ebb_record record = read_record(archive->pg, row);
        visit(context, &record);
    }
    return EBB_OK;
}

static enum ebb_status next_effect(struct ebb_archive *base, struct ebb_text cause, int64_t *effect,
                                   struct ebb_error *error)
{
    struct ebb_pg_archive *archive = (struct ebb_pg_archive *)base;
    EBB_TRY(ebb_pg_query(archive->pg, error,
                         "SELECT origin, position FROM ebbtide.effects WHERE cause = $1"
                         " AND position > $2 ORDER BY position",
                         "ni", cause, *effect));
    int row = find_own_row(archive);
    *effect = row >= 0 ? ebb_pg_integer(archive->pg, row, POSITION) : 0;
    return EBB_OK;
}

static enum ebb_status match_of(struct ebb_archive *base, int64_t position, struct ebb_span *match,
                                struct ebb_error *error)
{
    struct ebb_pg_archive *archive = (struct ebb_pg_archive *)base;
    struct ebb_pg *pg = archive->pg;
    EBB_TRY(ebb_pg_query(
        pg, error,
        "SELECT least(min(b.position), $2) - 1, greatest(max(b.position), $2)"
        " FROM ebbtide.events a JOIN ebbtide.events b USING (origin, rule, time, \"end\", causes)"
        " WHERE origin = $1 AND a.position = $2 AND b.position BETWEEN $2 - 64 AND $2 + 64"
        " AND b.source IS NOT DISTINCT FROM a.source AND NOT (a.by_action OR b.by_action)",
        "ii", ebb_pg_origin_at(&archive->origins, position)->number, position));
    *match = (struct ebb_span){ebb_pg_integer(pg, 0, 0), ebb_pg_integer(pg, 0, 1)};
    return EBB_OK;
}

void ebb_pg_archive_open(struct ebb_pg_archive *archive, const struct ebb_pg_setup *setup)
{
    *archive = (struct ebb_pg_archive){
        {reach, scan_some, get, next_effect, match_of}, ebb_pg_new(setup), setup->timeout};
}

void ebb_pg_archive_close(struct ebb_pg_archive *archive)
{
    ebb_pg_free(&archive->pg);
    ebb_pg_origins_free(&archive->origins);
}
