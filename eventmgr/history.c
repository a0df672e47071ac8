#include "eventmgr/history.h"

#include "eventmgr/arrivals.h"
#include "eventmgr/blocks.h"
#include "eventmgr/iris.h"

enum {
    SHORT_SPAN = 256, /* Quicker to read than to look up. */
    BLOCKS_PER_CALL = 256,
};

enum direction { FORWARD, BACK };

#define SELECT_COLUMNS(more)                                                                       \
    "SELECT position, topic, time, duration, parts, source, class, iris" more                      \
    " FROM log WHERE position > ? AND position <= ?"                                               \
    " AND (?3 IS NULL OR topic = ?3) AND (?4 IS NULL OR source = ?4) ORDER BY position"

#define SELECT_ROWS SELECT_COLUMNS(", id, device, rule, flags, causes_omitted, causes, stored")

#define SELECT_BLOCKS "SELECT first, last, earliest, latest, sources, topics FROM blocks"

/* The column `iris` follows that of the class. */
static bool takes_row(struct ebb_selector *selector, struct ebb_text topic, struct ebb_rows *rows,
                      int class_column, struct ebb_iri_texts *iris)
{
    if (!ebb_selector_has_class(selector))
        return ebb_selector_matches(selector, topic);
    int64_t number = ebb_iris_class(ebb_rows_integer(rows, class_column + 1));
    return ebb_selector_takes(selector, topic,
                              ebb_iri_texts_read(iris, rows, class_column, number));
}

/* Fills `record` if the row matches and can be read. The cheap tests come first. */
static bool read_row(struct ebb_rows *rows, const struct ebb_query *query,
                     struct ebb_iri_texts *iris, struct ebb_record *record)
{
    struct ebb_event *event = &record->head;
    event->topic = ebb_rows_text(rows, 1);
    if (query->topics != NULL && !takes_row(query->topics, event->topic, rows, 6, iris))
        return false;
    event->time = ebb_rows_integer(rows, 2);
    event->end = event->time + ebb_rows_integer(rows, 3);
    if (event->end < query->since || event->time > query->until)
        return false;
    record->position = ebb_rows_integer(rows, 0);
    record->parts = ebb_rows_text(rows, 4);
    event->source = ebb_rows_text(rows, 5);
    if (query->brief)
        return true;
    int64_t numbers = ebb_rows_integer(rows, 7);
    event->class_name = ebb_iri_texts_read(iris, rows, 6, ebb_iris_class(numbers));
    event->id = ebb_rows_text(rows, 8);
    event->device = ebb_iri_texts_read(iris, rows, 9, ebb_iris_device(numbers));
    event->rule = ebb_rows_text(rows, 10);
    event->flags = (unsigned)ebb_rows_integer(rows, 11);
    event->causes_omitted = (uint64_t)ebb_rows_integer(rows, 12);
    record->causes = ebb_rows_text(rows, 13);
    event->stored = ebb_rows_integer(rows, 14);
    return rows->code == SQLITE_ROW;
}

static int64_t clamp(int64_t position, struct ebb_span span)
{
    return position < span.after ? span.after : position > span.through ? span.through : position;
}

/* The lines of a summary, from the first that holds `text`. */
static struct ebb_text skip_lines_without(struct ebb_text lines, struct ebb_text text)
{
    const char *found = memmem(lines.bytes, lines.length, text.bytes, text.length);
    if (found == NULL)
        return EBB_TEXT("");
    const char *before = memrchr(lines.bytes, '\n', (size_t)(found - lines.bytes));
    return before != NULL ? ebb_text_after(lines, (size_t)(before - lines.bytes) + 1) : lines;
}

/* The part of a block that may hold a match. Its lines are in the order of their first rows. */
static struct ebb_span worth_reading(struct ebb_rows *block, const struct ebb_query *query)
{
    struct ebb_span whole = {ebb_rows_integer(block, 0) - 1, ebb_rows_integer(block, 1)};
    struct ebb_span part = {0, 0};
    if (ebb_rows_integer(block, 3) < query->since || ebb_rows_integer(block, 2) > query->until ||
        (query->source.length > 0 &&
         !ebb_block_may_have_source(ebb_rows_blob(block, 4), query->source)))
        return part;
    if (query->topics == NULL)
        return whole;
    struct ebb_text lines =
        skip_lines_without(ebb_rows_text(block, 5), ebb_selector_prefix(query->topics));
    for (struct ebb_block_topic line;
         part.through < whole.through && ebb_block_next_topic(&lines, &line);) {
        if (!ebb_selector_takes(query->topics, line.topic, line.class_name))
            continue;
        part.after = ebb_span_is_empty(part) ? line.first - 1 : part.after;
        part.through = line.count == 1 ? line.first : whole.through;
    }
    return part;
}

/* Finds the first block of `sealed` in `direction` that is worth reading. Everything before
 * `*next` in that direction holds no match; `*next` may be empty. */
static enum ebb_status find_block(struct ebb_db *db, const struct ebb_query *query,
                                  enum direction direction, struct ebb_span sealed,
                                  struct ebb_span *next, struct ebb_error *error)
{
    struct ebb_rows blocks = ebb_db_query(
        db,
        direction == FORWARD ? SELECT_BLOCKS " WHERE last > ? AND last < ? ORDER BY last"
                             : SELECT_BLOCKS " WHERE last > ? AND last < ? ORDER BY last DESC",
        "ii", sealed.after, sealed.through + EBB_BLOCK_ROWS);
    int64_t end = direction == FORWARD ? sealed.through : sealed.after;
    *next = (struct ebb_span){end, end};
    for (int seen = 0; ebb_rows_next(&blocks); seen++) {
        struct ebb_span part = worth_reading(&blocks, query);
        part = (struct ebb_span){clamp(part.after, sealed), clamp(part.through, sealed)};
        if (!ebb_span_is_empty(part)) {
            *next = part;
            break;
        }
        if (seen == BLOCKS_PER_CALL) {
            end = clamp(ebb_rows_integer(&blocks, 1), sealed);
            *next = (struct ebb_span){end, end};
            break;
        }
    }
    return ebb_rows_close(&blocks, error);
}

static enum ebb_status plan(struct ebb_db *db, const struct ebb_query *query,
                            enum direction direction, struct ebb_span span, struct ebb_span *next,
                            struct ebb_error *error)
{
    *next = span;
    if (span.through - span.after <= SHORT_SPAN)
        return EBB_OK;
    int64_t sealed;
    EBB_TRY(ebb_blocks_sealed(db, &sealed, error));
    sealed = clamp(sealed, span);
    if (direction == FORWARD ? sealed > span.after : sealed == span.through)
        return find_block(db, query, direction, (struct ebb_span){span.after, sealed}, next, error);
    next->after = sealed; /* The tail, which is shorter than a block. */
    return EBB_OK;
}

static enum ebb_status scan(struct ebb_db *db, const struct ebb_query *query,
                            enum direction direction, struct ebb_span *span, ebb_record_fn *visit,
                            void *context, struct ebb_error *error)
{
    struct ebb_span next;
    struct ebb_text topic = {0};
    if (query->topics != NULL) {
        EBB_TRY(ebb_selector_refresh(query->topics, db, error));
        topic = ebb_selector_only_topic(query->topics);
    }
    EBB_TRY(plan(db, query, direction, *span, &next, error));
    struct ebb_rows rows = ebb_db_query(db,
                                        direction == BACK ? SELECT_ROWS " DESC"
                                        : query->brief    ? SELECT_COLUMNS("")
                                                          : SELECT_ROWS,
                                        "iinn", next.after, next.through, topic, query->source);
    struct ebb_record record = {0};
    struct ebb_iri_texts iris = {0};
    while (ebb_rows_next(&rows)) {
        if (read_row(&rows, query, &iris, &record) && !visit(context, &record)) {
            next = (struct ebb_span){record.position - 1, record.position};
            break;
        }
    }
    ebb_iri_texts_free(&iris);
    EBB_TRY(ebb_rows_close(&rows, error));
    if (direction == FORWARD)
        span->after = next.through;
    else
        span->through = next.after;
    return EBB_OK;
}

enum ebb_status ebb_history_scan(struct ebb_db *db, const struct ebb_query *query,
                                 struct ebb_span *span, ebb_record_fn *visit, void *context,
                                 struct ebb_error *error)
{
    return scan(db, query, FORWARD, span, visit, context, error);
}

enum ebb_status ebb_history_scan_back(struct ebb_db *db, const struct ebb_query *query,
                                      struct ebb_span *span, ebb_record_fn *visit, void *context,
                                      struct ebb_error *error)
{
    return scan(db, query, BACK, span, visit, context, error);
}

enum ebb_status ebb_history_head(struct ebb_db *db, int64_t *position, struct ebb_error *error)
{
    *position = 0; /* Retention removes only sealed rows, so one of the two remembers. */
    return ebb_db_integer(
        db, position, error,
        "SELECT max(sealed, coalesce((SELECT max(position) FROM log), 0)) FROM log_state", "");
}

enum ebb_status ebb_history_locate(struct ebb_db *db, struct ebb_text id, int64_t *position,
                                   struct ebb_error *error)
{
    struct ebb_text origin;
    int64_t claimed, head;
    *position = -1;
    EBB_TRY(ebb_history_head(db, &head, error));
    /* After a restore from a backup, a client may know ids from past the end of their origin. */
    if (ebb_id_split(id, &origin, &claimed))
        EBB_TRY(ebb_db_integer(db, position, error,
                               "SELECT min(?1, coalesce((SELECT after FROM origins"
                               " WHERE number = this.number + 1), ?2))"
                               " FROM origins AS this WHERE name = ?3",
                               "iit", claimed, head, origin));
    if (*position < 0)
        EBB_TRY(ebb_arrivals_locate(db, id, position, error));
    if (*position < 0)
        return ebb_fail(error, EBB_NOT_FOUND, "\"%.*s\" is not the id of an event of this node",
                        EBB_QUOTE(id));
    return EBB_OK;
}

struct lookup {
    struct ebb_text id;
    ebb_record_fn *visit;
    void *context;
    bool found;
};

static bool visit_if_same_id(void *context, const struct ebb_record *record)
{
    struct lookup *lookup = context;
    lookup->found = ebb_text_equal(record->head.id, lookup->id);
    return lookup->found && lookup->visit(lookup->context, record);
}

enum ebb_status ebb_history_get(struct ebb_db *db, struct ebb_text id, ebb_record_fn *visit,
                                void *context, struct ebb_error *error)
{
    int64_t position;
    EBB_TRY(ebb_history_locate(db, id, &position, error));
    struct lookup lookup = {id, visit, context, false};
    struct ebb_span span = {position - 1, position};
    EBB_TRY(scan(db, &EBB_QUERY_ALL, FORWARD, &span, visit_if_same_id, &lookup, error));
    if (!lookup.found)
        return ebb_fail(error, EBB_NOT_FOUND,
                        "event %.*s is not in the log; retention may have removed it",
                        EBB_QUOTE(id));
    return EBB_OK;
}

enum ebb_status ebb_history_has_had(struct ebb_db *db, struct ebb_text id, bool *had,
                                    struct ebb_error *error)
{
    struct ebb_text origin;
    int64_t number, position = 0, found = 0;
    *had = false;
    if (!ebb_id_split(id, &origin, &number))
        return EBB_OK;
    EBB_TRY(ebb_arrivals_locate(db, id, &position, error));
    EBB_TRY(ebb_db_integer(db, &found, error,
                           "SELECT 1 FROM origins WHERE name = ? UNION ALL"
                           " SELECT 1 FROM log WHERE position = ? AND id = ?",
                           "tit", origin, position, id));
    *had = found != 0;
    return EBB_OK;
}

static enum ebb_status count_rows(struct ebb_db *db, struct ebb_selector *topics,
                                  struct ebb_span span, int64_t *count, struct ebb_error *error)
{
    struct ebb_iri_texts iris = {0};
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT topic, class, iris FROM log WHERE position > ? AND position <= ?",
                     "ii", span.after, span.through);
    while (ebb_rows_next(&rows))
        *count += takes_row(topics, ebb_rows_text(&rows, 0), &rows, 1, &iris) ? 1 : 0;
    ebb_iri_texts_free(&iris);
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_history_count_within(struct ebb_db *db, struct ebb_selector *topics,
                                         struct ebb_span span, int64_t *count,
                                         struct ebb_error *error)
{
    *count = 0;
    int64_t after = span.after, counted = after;
    EBB_TRY(ebb_selector_refresh(topics, db, error));
    enum ebb_status status = EBB_OK;
    struct ebb_rows blocks = ebb_db_query(
        db, "SELECT first, last, topics FROM blocks WHERE last > ? AND last <= ? ORDER BY last",
        "ii", after, span.through);
    while (status == EBB_OK && ebb_rows_next(&blocks)) {
        counted = ebb_rows_integer(&blocks, 1);
        int64_t in_block = 0, first = ebb_rows_integer(&blocks, 0);
        struct ebb_block_topic entry;
        bool is_exact = first > after;
        for (struct ebb_text rest = ebb_rows_text(&blocks, 2);
             ebb_block_next_topic(&rest, &entry);) {
            in_block += ebb_selector_takes(topics, entry.topic, entry.class_name) ? entry.count : 0;
            if (ebb_selector_has_class(topics) &&
                ebb_text_equal(entry.class_name, EBB_UNKNOWN_CLASS))
                is_exact = false;
        }
        struct ebb_span part = {first > after ? first - 1 : after, counted};
        if (in_block == counted - first + 1 && !ebb_selector_has_class(topics))
            *count += part.through - part.after;
        else if (in_block > 0 && !is_exact)
            status = count_rows(db, topics, part, count, error);
        else
            *count += in_block;
    }
    EBB_TRY(ebb_rows_finish(&blocks, status, error));
    return count_rows(db, topics, (struct ebb_span){counted, span.through}, count, error);
}

enum ebb_status ebb_history_count(struct ebb_db *db, struct ebb_selector *topics, int64_t after,
                                  int64_t *count, struct ebb_error *error)
{
    return ebb_history_count_within(db, topics, (struct ebb_span){after, INT64_MAX}, count, error);
}
