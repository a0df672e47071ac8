#include "node/store/aftermath.h"

#include <inttypes.h>

#include "core/memory.h"
#include "core/report.h"
#include "eventmgr/arrivals.h"
#include "eventmgr/blocks.h"
#include "netmgr/overlay/card.h"

#define IS_BLANK "substr(CAST(parts AS BLOB), -1) IS NOT CAST('}' AS BLOB)"

bool ebb_aftermath_has_blank_events(struct ebb_db *db)
{
    struct ebb_error error;
    int64_t found = 0;
    return ebb_db_integer(db, &found, &error, "SELECT 1 FROM log WHERE " IS_BLANK, "") != EBB_OK ||
           found != 0;
}

/* Without its tokens a node would be open to all, and without its ties it would let go of what its
 * parent is owed. */
enum ebb_status ebb_aftermath_judge(struct ebb_db *db, struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(
        db,
        "SELECT damaged_table FROM salvage WHERE damaged_table IN"
        " ('schema_versions', 'sqlite_sequence', 'log_state', 'overlay_self')"
        " OR damaged_table = 'tokens' AND 'tokens' IN (SELECT name FROM sqlite_sequence)"
        " OR damaged_table = 'overlay_ties' AND EXISTS (SELECT 1 FROM overlay_self)",
        "");
    enum ebb_status status = EBB_OK;
    if (ebb_rows_next(&rows))
        status = ebb_fail(error, EBB_IO, "the table %s is lost", ebb_rows_text(&rows, 0).bytes);
    return ebb_rows_finish(&rows, status, error);
}

/* No position that is still referred to may be used again, or a cursor would skip its event. */
static enum ebb_status find_head(struct ebb_db *db, int64_t *head, struct ebb_error *error)
{
    return ebb_db_integer(
        db, head, error,
        "SELECT max(position) FROM (SELECT max(position) AS position FROM log"
        " UNION ALL SELECT sealed FROM log_state UNION ALL SELECT after FROM origins"
        " UNION ALL SELECT position FROM subscriptions UNION ALL SELECT position FROM forwarding"
        " UNION ALL SELECT position FROM publisher_ids UNION ALL SELECT through FROM arrivals"
        " UNION ALL SELECT position FROM rule_checkpoint UNION ALL SELECT position FROM "
        "rule_journal"
        " UNION ALL SELECT position FROM horizon_marks UNION ALL SELECT effect FROM effects"
        " UNION ALL SELECT position FROM calls UNION ALL SELECT position FROM flows"
        " UNION ALL SELECT position FROM tokens UNION ALL SELECT after FROM ale_progress"
        " UNION ALL SELECT position FROM overlay_ties WHERE standing = ?)",
        "i", (int64_t)EBB_PARENT);
}

static enum ebb_status seal_afresh(struct ebb_db *db, int64_t head, struct ebb_error *error)
{
    for (int64_t last = 0;;) {
        int64_t first = 0;
        EBB_TRY(ebb_db_integer(db, &first, error, "SELECT position FROM log WHERE position > ?",
                               "i", last));
        if (first == 0)
            return ebb_db_run(db, error, "UPDATE log_state SET sealed = ?", "i", head);
        last = head - first < EBB_BLOCK_ROWS ? head : first + EBB_BLOCK_ROWS - 1;
        EBB_TRY(ebb_blocks_refresh(db, first, last, error));
    }
}

/* Children then send all that they still have, and what is not new is dropped as ever. */
static enum ebb_status recount_arrivals(struct ebb_db *db, struct ebb_error *error)
{
    struct ebb_arrivals arrivals = {0};
    enum ebb_status status = EBB_OK;
    EBB_TRY(ebb_db_run(db, error,
                       "UPDATE overlay_ties SET stream = 0, position = 0"
                       " WHERE standing = ?",
                       "i", (int64_t)EBB_CHILD));
    struct ebb_rows rows = ebb_db_query(db, "SELECT id, position FROM log WHERE flags & ?", "i",
                                        (int64_t)EBB_FORWARDED);
    for (bool is_new; status == EBB_OK && ebb_rows_next(&rows);)
        status = ebb_arrivals_claim(&arrivals, db, ebb_rows_text(&rows, 0),
                                    ebb_rows_integer(&rows, 1), &is_new, error);
    status = ebb_rows_finish(&rows, status, error);
    if (status == EBB_OK)
        status = ebb_arrivals_save(&arrivals, db, error);
    ebb_arrivals_free(&arrivals);
    return status;
}

static enum ebb_status report_loss(struct ebb_db *db, struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(
        db,
        "SELECT coalesce((SELECT group_concat(DISTINCT damaged_table) FROM salvage), 'none'),"
        " (SELECT count(*) FROM log), coalesce((SELECT ', the last stored at ' || stored FROM "
        "events"
        " WHERE id = (SELECT id FROM log ORDER BY position DESC LIMIT 1)), '')",
        "");
    if (ebb_rows_next(&rows))
        ebb_report(EBB_WARNING,
                   "the database was damaged, and is set aside as " EBB_DAMAGED "; %" PRId64
                   " events are kept%s; tables that lost rows: %s",
                   ebb_rows_integer(&rows, 1), ebb_rows_text(&rows, 2).bytes,
                   ebb_rows_text(&rows, 0).bytes);
    return ebb_rows_close(&rows, error);
}

static enum ebb_status settle(struct ebb_db *db, struct ebb_error *error)
{
    static const char *const steps[] = {
        ("INSERT INTO salvage SELECT 'log' FROM log WHERE " IS_BLANK " LIMIT 1"),
        ("DELETE FROM log WHERE " IS_BLANK),
        "DELETE FROM blocks",

        /* So that a lost event is taken when it is published again, and no other is. */
        "DELETE FROM publisher_ids",
        ("REPLACE INTO publisher_ids SELECT publisher_id, digest, position, stored FROM log"
         " WHERE publisher_id IS NOT NULL ORDER BY position"),
        "UPDATE log_state SET ids_forgotten = 0",
        ("DELETE FROM arrivals WHERE through > (SELECT removed_through FROM log_state)"
         " AND through NOT IN (SELECT position FROM log)"),

        /* The rules then warm up from the history, and do not fire for the past. */
        ("DELETE FROM rule_checkpoint WHERE EXISTS (SELECT 1 FROM salvage"
         " WHERE damaged_table IN ('log', 'rule_checkpoint', 'rule_journal'))"),

        "DELETE FROM call_queues",
        "INSERT INTO call_queues SELECT service, count(*) FROM calls GROUP BY service",
    };
    int64_t head = 0;
    EBB_TRY(ebb_db_begin(db, true, error));
    EBB_TRY(find_head(db, &head, error));
    for (size_t i = 0; i < EBB_COUNT(steps); i++)
        EBB_TRY(ebb_db_run(db, error, steps[i], ""));
    EBB_TRY(seal_afresh(db, head, error));
    EBB_TRY(recount_arrivals(db, error));
    EBB_TRY(report_loss(db, error));
    EBB_TRY(ebb_db_run(db, error, "DROP TABLE salvage", ""));
    return ebb_db_commit(db, error);
}

enum ebb_status ebb_aftermath_settle(struct ebb_db *db, struct ebb_error *error)
{
    int64_t is_salvage = 0;
    EBB_TRY(ebb_db_integer(db, &is_salvage, error,
                           "SELECT 1 FROM sqlite_schema WHERE name = 'salvage'", ""));
    enum ebb_status status = is_salvage != 0 ? settle(db, error) : EBB_OK;
    ebb_db_rollback(db);
    return status;
}
