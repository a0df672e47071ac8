#include "eventmgr/retention.h"

#include <stdlib.h>

#include "core/memory.h"
#include "eventmgr/arrivals.h"
#include "eventmgr/blocks.h"
#include "eventmgr/effects.h"
#include "eventmgr/history.h"
#include "eventmgr/holds.h"
#include "eventmgr/iris.h"

enum {
    BLOCKS_PER_RUN = 8,
    MOST_SLACK_BYTES = 1024 * 1024, /* Freed beyond the limit, so that runs are not constant. */
    ROW_OVERHEAD_BYTES = 40,
    SPARED_SHARE = 20,
    UNMEASURED_PAGES = 32,
};

struct ebb_retention {
    struct ebb_db *db;
    struct ebb_retention_limits limits;
    struct ebb_holds holds;
    int64_t passed;     /* The blocks up to here held nothing that could go. */
    int64_t root_pages; /* One for each table and index, however empty. 0 until counted. */
    int64_t page_bytes;
    int64_t unmeasured; /* Pages that were written since, and so may have come into use. */
};

struct run {
    struct ebb_retention *retention;
    int64_t stored_before; /* Older events are past their age. */
    int64_t needed_after;
    int64_t spared_after; /* See (3). */
    int64_t excess_bytes;
    int64_t latest_gone; /* The latest end among the rows that were chosen. */
    bool thorough;
    struct ebb_space *space;
};

struct ebb_retention *ebb_retention_new(struct ebb_db *db, struct ebb_retention_limits limits)
{
    struct ebb_retention *retention = ebb_alloc(sizeof *retention);
    retention->db = db;
    retention->limits = limits;
    return retention;
}

void ebb_retention_limit(struct ebb_retention *retention, struct ebb_retention_limits limits)
{
    retention->limits = limits;
}

void ebb_retention_free(struct ebb_retention **retention)
{
    if (*retention != NULL)
        ebb_holds_free(&(*retention)->holds);
    free(*retention);
    *retention = NULL;
}

static enum ebb_status forget_ids(struct ebb_db *db, struct ebb_span span, bool even_lasting,
                                  struct ebb_error *error)
{
    /* An id that came again after its window points to the newer event, and stays. */
    return ebb_db_run(db, error,
                      "DELETE FROM publisher_ids WHERE (publisher_id, digest, position) IN"
                      " (SELECT publisher_id, digest, position FROM log"
                      " WHERE position > ? AND position <= ? AND publisher_id IS NOT NULL"
                      " AND (? OR publisher_id NOT GLOB '" EBB_LASTING_ID "*'))",
                      "iii", span.after, span.through, (int64_t)even_lasting);
}

/* Forgets the ids of the next block if all of them are past their window. */
static enum ebb_status forget_old_ids(struct run *run, int64_t now, struct ebb_error *error)
{
    struct ebb_db *db = run->retention->db;
    struct ebb_span span = {0, 0};
    EBB_TRY(ebb_db_integer(db, &span.after, error, "SELECT ids_forgotten FROM log_state", ""));
    EBB_TRY(ebb_db_integer(db, &span.through, error,
                           "SELECT last FROM (SELECT last FROM blocks WHERE last > ?1 LIMIT 1)"
                           " WHERE coalesce((SELECT stored FROM log WHERE position <= last"
                           " ORDER BY position DESC LIMIT 1), 0) < ?2",
                           "ii", span.after, now - run->retention->limits.id_window));
    if (ebb_span_is_empty(span))
        return EBB_OK;
    run->space->has_more_to_do = true;
    EBB_TRY(forget_ids(db, span, false, error));
    return ebb_db_run(db, error, "UPDATE log_state SET ids_forgotten = ?", "i", span.through);
}

static enum ebb_status measure(struct run *run, struct ebb_error *error)
{
    struct ebb_db *db = run->retention->db;
    int64_t pages = 0, free_pages = 0, limit = run->retention->limits.bytes;
    EBB_TRY(ebb_db_integer(db, &pages, error, "PRAGMA page_count", ""));
    EBB_TRY(ebb_db_integer(db, &free_pages, error, "PRAGMA freelist_count", ""));
    if (run->retention->page_bytes == 0)
        EBB_TRY(ebb_db_integer(db, &run->retention->page_bytes, error, "PRAGMA page_size", ""));
    run->retention->unmeasured = 0;
    /* Or each new table of an upgrade would take from a small quota, and in the end all of it. */
    int64_t *root_pages = &run->retention->root_pages;
    if (*root_pages == 0)
        EBB_TRY(ebb_db_integer(db, root_pages, error,
                               "SELECT count(*) FROM sqlite_master WHERE rootpage > 0", ""));
    int64_t used = run->space->used_bytes =
        (pages - free_pages - *root_pages) * run->retention->page_bytes;
    int64_t slack = limit / 16 < MOST_SLACK_BYTES ? limit / 16 : MOST_SLACK_BYTES;
    run->excess_bytes = used > limit ? used - limit + slack : 0;
    if (run->excess_bytes == 0 && !run->thorough)
        return EBB_OK;
    EBB_TRY(ebb_db_integer(db, &run->space->removed_events, error, "SELECT removed FROM log_state",
                           ""));
    EBB_TRY(ebb_history_head(db, &run->spared_after, error));
    if (used < run->retention->limits.quota)
        run->spared_after -= (run->spared_after - run->space->removed_events) / SPARED_SHARE;
    return EBB_OK;
}

static bool may_go(struct run *run, struct ebb_text topic, struct ebb_text class_name,
                   int64_t position, int64_t stored)
{
    if (stored >= run->stored_before && (run->excess_bytes <= 0 || position > run->spared_after ||
                                         ebb_text_is(topic, "$node/quota")))
        return false;
    const struct ebb_hold *hold = ebb_holds_find(&run->retention->holds, topic, class_name);
    if (hold != NULL && position > hold->position)
        return false;
    run->space->wants_checkpoint |= position > run->needed_after;
    return position <= run->needed_after;
}

/* Whether anything in the block may go. If not, its events count against their holders. */
static bool has_loose_events(struct run *run, struct ebb_text topics, int64_t first_stored)
{
    struct ebb_block_topic entry;
    for (struct ebb_text rest = topics; ebb_block_next_topic(&rest, &entry);) {
        if (may_go(run, entry.topic, entry.class_name, entry.first, first_stored))
            return true;
    }
    for (struct ebb_text rest = topics; ebb_block_next_topic(&rest, &entry);) {
        struct ebb_hold *hold =
            ebb_holds_find(&run->retention->holds, entry.topic, entry.class_name);
        if (hold != NULL && entry.first > hold->position)
            hold->held_events += entry.count;
    }
    return false;
}

/* Leaves `*block` empty if no sealed block is both due and loose. */
static enum ebb_status find_sealed_block(struct run *run, struct ebb_span *block,
                                         struct ebb_error *error)
{
    struct ebb_retention *retention = run->retention;
    *block = (struct ebb_span){0, 0};
    struct ebb_rows rows = ebb_db_query(
        retention->db, "SELECT first, last, first_stored, topics FROM blocks WHERE last > ?", "i",
        retention->passed);
    while (ebb_rows_next(&rows) &&
           (run->excess_bytes > 0 || ebb_rows_integer(&rows, 2) < run->stored_before)) {
        if (has_loose_events(run, ebb_rows_text(&rows, 3), ebb_rows_integer(&rows, 2))) {
            *block = (struct ebb_span){ebb_rows_integer(&rows, 0) - 1, ebb_rows_integer(&rows, 1)};
            break;
        }
        if (run->space->wants_checkpoint)
            break;
        retention->passed = ebb_rows_integer(&rows, 1);
    }
    return ebb_rows_close(&rows, error);
}

/* Rows leave only from blocks, so the tail becomes one early if it is due. */
static enum ebb_status seal_tail_if_due(struct run *run, bool *sealed_now, struct ebb_error *error)
{
    struct ebb_db *db = run->retention->db;
    int64_t sealed, head, oldest = INT64_MAX;
    EBB_TRY(ebb_blocks_sealed(db, &sealed, error));
    EBB_TRY(ebb_history_head(db, &head, error));
    EBB_TRY(ebb_db_integer(db, &oldest, error, "SELECT stored FROM log WHERE position > ? LIMIT 1",
                           "i", sealed));
    *sealed_now =
        (run->excess_bytes > 0 && sealed < run->spared_after) || oldest < run->stored_before;
    if (!*sealed_now)
        return EBB_OK;
    return ebb_blocks_seal(db, sealed + 1,
                           head - sealed < EBB_BLOCK_ROWS ? head : sealed + EBB_BLOCK_ROWS, error);
}

/* Lists the runs of neighbouring rows of `block` that go. */
static enum ebb_status choose_rows(struct run *run, struct ebb_span block, struct ebb_span *gone,
                                   size_t *count, struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(
        run->retention->db,
        "SELECT position, topic, stored, length(id) + length(topic) + length(CAST(parts AS BLOB)) +"
        " coalesce(length(source), 0) + coalesce(length(causes), 0) +"
        " 2 * coalesce(length(publisher_id), 0) + coalesce(length(class), 0) +"
        " coalesce(length(device), 0), class, time + duration, iris FROM log"
        " WHERE position > ? AND position <= ?",
        "ii", block.after, block.through);
    struct ebb_iri_texts iris = {0};
    for (bool in_run = false; *count < EBB_BLOCK_ROWS && ebb_rows_next(&rows);) {
        int64_t position = ebb_rows_integer(&rows, 0);
        struct ebb_text class_name =
            ebb_iri_texts_read(&iris, &rows, 4, ebb_iris_class(ebb_rows_integer(&rows, 6)));
        bool goes =
            may_go(run, ebb_rows_text(&rows, 1), class_name, position, ebb_rows_integer(&rows, 2));
        if (goes && !in_run)
            gone[(*count)++].after = position - 1;
        if (goes) {
            gone[*count - 1].through = position;
            run->excess_bytes -= ebb_rows_integer(&rows, 3) + ROW_OVERHEAD_BYTES;
            if (ebb_rows_integer(&rows, 5) > run->latest_gone)
                run->latest_gone = ebb_rows_integer(&rows, 5);
        }
        in_run = goes;
    }
    ebb_iri_texts_free(&iris);
    return ebb_rows_close(&rows, error);
}

static enum ebb_status remove_rows(struct run *run, struct ebb_span span, struct ebb_error *error)
{
    struct ebb_db *db = run->retention->db;
    EBB_TRY(forget_ids(db, span, true, error));
    EBB_TRY(ebb_effects_forget(db, span, error));
    EBB_TRY(ebb_db_run(db, error, "DELETE FROM log WHERE position > ? AND position <= ?", "ii",
                       span.after, span.through));
    return ebb_db_run(db, error,
                      "UPDATE log_state SET removed = removed + ?1,"
                      " removed_through = max(removed_through, ?2),"
                      " removed_latest = max(coalesce(removed_latest, ?3), ?3)",
                      "iii", ebb_db_changes(db), span.through, run->latest_gone);
}

static enum ebb_status thin_block(struct run *run, struct ebb_span block, struct ebb_error *error)
{
    struct ebb_db *db = run->retention->db;
    struct ebb_span *gone = ebb_resize(NULL, EBB_BLOCK_ROWS, sizeof *gone);
    size_t count = 0;
    enum ebb_status status = choose_rows(run, block, gone, &count, error);
    for (size_t i = 0; i < count && status == EBB_OK; i++)
        status = remove_rows(run, gone[i], error);
    free(gone);
    EBB_TRY(status);
    if (count == 0) { /* What is old enough is held, and what is loose is young. */
        run->retention->passed = block.through;
        return EBB_OK;
    }
    EBB_TRY(ebb_blocks_refresh(db, block.after + 1, block.through, error));
    EBB_TRY(ebb_arrivals_prune(db, block, error));
    return measure(run, error);
}

static enum ebb_status sweep(struct run *run, struct ebb_error *error)
{
    for (int thinned = 0; thinned < BLOCKS_PER_RUN;) {
        struct ebb_span block;
        EBB_TRY(find_sealed_block(run, &block, error));
        if (!ebb_span_is_empty(block)) {
            EBB_TRY(thin_block(run, block, error));
            thinned++;
            continue;
        }
        bool sealed_now = false;
        if (run->thorough && !run->space->wants_checkpoint)
            EBB_TRY(seal_tail_if_due(run, &sealed_now, error));
        if (!sealed_now)
            return EBB_OK;
    }
    run->space->has_more_to_do = true;
    return EBB_OK;
}

static void name_holder(const struct ebb_holds *holds, struct ebb_space *space)
{
    for (size_t i = 0; i < holds->count; i++) {
        if (holds->holds[i].held_events > space->held_events) {
            space->holder = holds->holds[i].subscription;
            space->held_events = holds->holds[i].held_events;
        }
    }
}

/* SQLite compiles a measurement anew each time, which a single event would have to wait for. */
static bool is_far_from_limits(struct ebb_retention *retention, const struct ebb_space *space)
{
    retention->unmeasured += ebb_db_take_pages_written(retention->db);
    int64_t most = space->used_bytes + retention->unmeasured * retention->page_bytes;
    return space->used_bytes > 0 && retention->unmeasured < UNMEASURED_PAGES &&
           most < retention->limits.bytes && most < retention->limits.quota / 2;
}

enum ebb_status ebb_retention_run(struct ebb_retention *retention, int64_t now,
                                  int64_t needed_after, bool thorough, struct ebb_space *space,
                                  struct ebb_error *error)
{
    struct run run = {.retention = retention,
                      .stored_before = INT64_MIN,
                      .latest_gone = INT64_MIN,
                      .needed_after = needed_after,
                      .thorough = thorough,
                      .space = space};
    *space = (struct ebb_space){space->used_bytes, space->removed_events};
    if (is_far_from_limits(retention, space) && !thorough)
        return EBB_OK;
    if (thorough) {
        EBB_TRY(forget_old_ids(&run, now, error));
        retention->passed = 0;
        for (size_t i = 0; i < retention->holds.count; i++)
            retention->holds.holds[i].held_events = 0;
        if (retention->limits.age != EBB_FOREVER)
            run.stored_before = now - retention->limits.age;
    }
    EBB_TRY(measure(&run, error));
    if (run.excess_bytes == 0 && run.stored_before == INT64_MIN)
        return EBB_OK;
    EBB_TRY(ebb_holds_refresh(&retention->holds, retention->db, error));
    EBB_TRY(sweep(&run, error));
    name_holder(&retention->holds, space);
    return EBB_OK;
}
