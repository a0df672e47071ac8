#include "eventmgr/log.h"

#include <sodium.h>
#include <stdlib.h>

#include "core/event_encode.h"
#include "core/memory.h"
#include "eventmgr/blocks.h"
#include "eventmgr/folding.h"
#include "eventmgr/history.h"
#include "eventmgr/inserter.h"

enum { CLOCK_LETTERS = 7, RANDOM_LETTERS = 5, PROBE_BYTES = 512 * 1024 };

enum { MOST_PACKED_BYTES = 2 * 1024 * 1024 };

struct ebb_log {
    struct ebb_db *db;
    struct ebb_buffer origin;
    int64_t opened_after;
    int64_t committed_head;
    int64_t inserted; /* The later rows are only in `appended`. */
    struct ebb_inserter *inserter;
    struct ebb_sealer *sealer;
    struct ebb_iris *iris;
    struct ebb_folding *folding;
    struct ebb_notice appended;
    struct ebb_buffer parts;
    struct ebb_buffer causes;
};

/* Chains `bytes` onto `state`. Digests are stored, so this must never change. */
static uint64_t absorb(uint64_t state, struct ebb_text bytes)
{
    unsigned char key[crypto_shorthash_KEYBYTES] = {0}, hash[crypto_shorthash_BYTES];
    for (unsigned i = 0; i < sizeof state; i++)
        key[i] = (unsigned char)(state >> (8 * i));
    crypto_shorthash(hash, (const unsigned char *)(bytes.length > 0 ? bytes.bytes : ""),
                     bytes.length, key);
    for (unsigned i = 0; i < sizeof hash; i++)
        state = state << 8 | hash[i];
    return state;
}

struct ebb_fingerprint ebb_fingerprint_of(const struct ebb_event *event)
{
    if (event->id.length == 0)
        return (struct ebb_fingerprint){{0}, 0};
    uint64_t digest = absorb(absorb((uint64_t)event->time, event->topic), event->source);
    digest = absorb(absorb(digest ^ (uint64_t)event->end, event->device), event->class_name);
    for (size_t i = 0; i < event->part_count; i++) {
        const struct ebb_part *part = &event->parts[i];
        digest += absorb(absorb(part->kind, part->key), part->value);
    }
    return (struct ebb_fingerprint){event->id, (int64_t)digest};
}

/* The second of the start, so that ids sort by age, then chance, for a clock that repeats. */
static void make_origin(struct ebb_buffer *origin, const char *node_name, int64_t now)
{
    char letters[CLOCK_LETTERS + RANDOM_LETTERS + 1] = "";
    uint64_t seconds = (uint64_t)now / 1000;
    for (int i = CLOCK_LETTERS - 1; i >= 0; i--, seconds /= 26)
        letters[i] = (char)('a' + seconds % 26);
    for (int i = 0; i < RANDOM_LETTERS; i++)
        letters[CLOCK_LETTERS + i] = (char)('a' + randombytes_uniform(26));
    ebb_buffer_printf(origin, "%s.%s", node_name, letters);
}

enum ebb_status ebb_log_open(struct ebb_db *db, const char *node_name, int64_t now,
                             struct ebb_log **log, struct ebb_error *error)
{
    int64_t head;
    EBB_TRY(ebb_history_head(db, &head, error));
    struct ebb_log *made = ebb_alloc(sizeof *made);
    made->db = db;
    made->opened_after = made->committed_head = made->inserted = head;
    made->inserter = ebb_inserter_new(db);
    made->sealer = ebb_sealer_new(db);
    made->iris = ebb_iris_new(db, (struct ebb_vocabulary){0});
    made->folding = ebb_folding_new(db);
    make_origin(&made->origin, node_name, now);
    enum ebb_status status =
        ebb_db_run(db, error, "INSERT INTO origins (name, after) VALUES (?, ?)", "si",
                   made->origin.bytes, head);
    if (status != EBB_OK)
        ebb_log_close(&made);
    *log = made;
    return status;
}

void ebb_log_close(struct ebb_log **log)
{
    if (*log == NULL)
        return;
    ebb_db_defer((*log)->db, NULL, NULL);
    ebb_folding_free(&(*log)->folding);
    ebb_inserter_free(&(*log)->inserter);
    ebb_sealer_free(&(*log)->sealer);
    ebb_iris_free(&(*log)->iris);
    ebb_buffer_free(&(*log)->origin);
    ebb_notice_free(&(*log)->appended);
    ebb_buffer_free(&(*log)->parts);
    ebb_buffer_free(&(*log)->causes);
    free(*log);
    *log = NULL;
}

void ebb_log_use_vocabulary(struct ebb_log *log, struct ebb_vocabulary vocabulary)
{
    ebb_iris_free(&log->iris);
    log->iris = ebb_iris_new(log->db, vocabulary);
}

const char *ebb_log_origin(const struct ebb_log *log)
{
    return log->origin.bytes;
}

int64_t ebb_log_head(const struct ebb_log *log)
{
    return log->committed_head + (int64_t)log->appended.count;
}

struct ebb_text ebb_format_id(struct ebb_buffer *id, const char *origin, int64_t position)
{
    ebb_buffer_truncate(id, 0);
    ebb_buffer_add_string(id, origin);
    ebb_buffer_add_char(id, '.');
    ebb_buffer_add_integer(id, position);
    return ebb_buffer_text(id);
}

static int insert_waiting_rows(void *context)
{
    struct ebb_log *log = context;
    int64_t after = log->inserted;
    log->inserted = ebb_log_head(log);
    return after < log->inserted ? ebb_inserter_run(log->inserter, log->appended.rows, after)
                                 : SQLITE_OK;
}

enum ebb_status ebb_log_claim(struct ebb_log *log, struct ebb_fingerprint fingerprint, int64_t now,
                              int64_t window, bool *repeated, struct ebb_error *error)
{
    *repeated = false;
    if (fingerprint.publisher_id.length == 0)
        return EBB_OK;
    ebb_db_defer(log->db, NULL, NULL); /* This statement does not need the rows. */
    enum ebb_status status =
        ebb_db_run(log->db, error,
                   "INSERT INTO publisher_ids VALUES (?1, ?2, ?3, ?4) ON CONFLICT"
                   " DO UPDATE SET position = ?3, stored = ?4 WHERE stored < ?5"
                   " AND publisher_id NOT GLOB '" EBB_LASTING_ID "*'",
                   "tiiii", fingerprint.publisher_id, fingerprint.digest, ebb_log_head(log) + 1,
                   now, now - window);
    ebb_db_defer(log->db, insert_waiting_rows, log);
    *repeated = status == EBB_OK && ebb_db_changes(log->db) == 0;
    return status;
}

enum ebb_status ebb_log_release(struct ebb_log *log, struct ebb_fingerprint fingerprint,
                                struct ebb_error *error)
{
    if (fingerprint.publisher_id.length == 0)
        return EBB_OK;
    return ebb_db_run(log->db, error,
                      "DELETE FROM publisher_ids WHERE publisher_id = ? AND digest = ?", "ti",
                      fingerprint.publisher_id, fingerprint.digest);
}

static enum ebb_status insert(struct ebb_log *log, const struct ebb_event *event,
                              struct ebb_fingerprint fingerprint, struct ebb_error *error)
{
    struct ebb_packed **rows = &log->appended.rows;
    struct ebb_row_extras extras = {fingerprint};
    ebb_iris_prefetch(log->iris, event);
    if (*rows != NULL && ebb_packed_bytes(*rows) >= MOST_PACKED_BYTES) {
        EBB_TRY(ebb_db_catch_up(log->db, error));
        ebb_packed_release(rows);
    }
    if (*rows == NULL)
        *rows = ebb_packed_new(ebb_log_head(log));
    ebb_buffer_truncate(&log->parts, 0);
    ebb_buffer_truncate(&log->causes, 0);
    ebb_encode_parts(&log->parts, event);
    if (event->cause_count > 0)
        ebb_encode_causes(&log->causes, event);
    EBB_TRY(ebb_iris_number(log->iris, event, &extras.iris, error));
    struct ebb_record record = {ebb_log_head(log) + 1, *event, ebb_buffer_text(&log->parts),
                                ebb_buffer_text(&log->causes)};
    ebb_packed_add(*rows, &record, &extras);
    ebb_notice_add(&log->appended, event->topic);
    ebb_db_defer(log->db, insert_waiting_rows, log);
    return ebb_sealer_add(log->sealer, &record, error);
}

enum ebb_status ebb_log_append(struct ebb_log *log, struct ebb_event *event,
                               struct ebb_fingerprint fingerprint, struct ebb_buffer *id,
                               struct ebb_error *error)
{
    event->id = ebb_format_id(id, log->origin.bytes, ebb_log_head(log) + 1);
    return insert(log, event, fingerprint, error);
}

enum ebb_status ebb_log_append_foreign(struct ebb_log *log, const struct ebb_event *event,
                                       struct ebb_error *error)
{
    return insert(log, event, (struct ebb_fingerprint){{0}, 0}, error);
}

enum ebb_status ebb_log_correct(struct ebb_log *log, int64_t step, int64_t lateness,
                                int64_t max_ahead, struct ebb_error *error)
{
    EBB_TRY(ebb_db_run(
        log->db, error,
        "UPDATE log SET stored = stored + ?1, time = time + iif(flags & ?2, ?1, 0),"
        " flags = flags & ~iif(flags & ?2, ?2 | ?3, iif(time + duration <= stored + ?1 + ?4, ?5, 0)"
        " | iif(time + duration >= stored + ?1 - ?6, ?7, 0)) WHERE position > ?8",
        "iiiiiiii", step, (int64_t)EBB_PROVISIONAL, (int64_t)EBB_UNSYNCED, max_ahead,
        (int64_t)EBB_FUTURE, lateness, (int64_t)EBB_LATE, log->opened_after));
    EBB_TRY(ebb_db_run(log->db, error,
                       "UPDATE publisher_ids SET stored = stored + ? WHERE position > ?", "ii",
                       step, log->opened_after));
    ebb_packed_release(&log->appended.rows);
    ebb_sealer_forget(log->sealer);
    return ebb_blocks_refresh_after(log->db, log->opened_after, error);
}

enum ebb_status ebb_log_tidy(struct ebb_log *log, bool is_quiet, struct ebb_error *error)
{
    return ebb_folding_tend(log->folding, is_quiet, error);
}

void ebb_log_committed(struct ebb_log *log, struct ebb_notice *notice)
{
    *notice = log->appended;
    if (notice->rows != NULL)
        ebb_packed_trim(notice->rows);
    notice->after = log->committed_head;
    log->committed_head = ebb_log_head(log);
    log->appended = (struct ebb_notice){0};
}

void ebb_log_rolled_back(struct ebb_log *log)
{
    ebb_notice_free(&log->appended);
    ebb_sealer_forget(log->sealer);
    ebb_folding_stop(log->folding);
    ebb_iris_rolled_back(log->iris);
    log->inserted = log->committed_head;
}

static enum ebb_status set_padding(struct ebb_db *db, int64_t bytes, struct ebb_error *error)
{
    EBB_TRY(ebb_db_begin(db, true, error));
    enum ebb_status status =
        ebb_db_run(db, error, "UPDATE log_state SET padding = randomblob(?)", "i", bytes);
    if (status == EBB_OK)
        status = ebb_db_commit(db, error);
    ebb_db_rollback(db);
    return status;
}

enum ebb_status ebb_log_probe(struct ebb_log *log, struct ebb_error *error)
{
    ebb_folding_stop(log->folding);
    /* A checkpoint lets the write-ahead log start over, in space that it already has. */
    EBB_TRY(ebb_db_checkpoint(log->db, NULL, error));
    EBB_TRY(set_padding(log->db, PROBE_BYTES, error));
    return set_padding(log->db, 0, error);
}
