#include "node/cluster/tables.h"

#include "core/memory.h"
#include "eventmgr/forwarding.h"

enum { USUAL_PARTITIONS = 16 };

static const char *const steps[] = {
    "CREATE TABLE cluster_self (one INTEGER PRIMARY KEY, part INTEGER NOT NULL, name TEXT NOT NULL,"
    " partitions INTEGER NOT NULL, fed_after INTEGER NOT NULL, epoch INTEGER NOT NULL,"
    " base INTEGER NOT NULL);"
    "CREATE TABLE cluster_plans (version INTEGER PRIMARY KEY, position INTEGER NOT NULL,"
    " clock INTEGER NOT NULL, spreads INTEGER NOT NULL, plan BLOB NOT NULL);"
    "CREATE TABLE cluster_book (number INTEGER PRIMARY KEY, tenure INTEGER NOT NULL,"
    " step INTEGER NOT NULL, results INTEGER NOT NULL, heard INTEGER NOT NULL,"
    " plan INTEGER NOT NULL, horizon INTEGER NOT NULL, milestone BLOB NOT NULL);",
};

const struct ebb_schema ebb_cluster_schema = {"cluster", steps, EBB_COUNT(steps)};

enum ebb_status ebb_enrolment_read(struct ebb_db *db, struct ebb_enrolment *enrolment,
                                   struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(
        db, "SELECT part, name, partitions, fed_after, epoch, base FROM cluster_self", "");
    *enrolment = (struct ebb_enrolment){0};
    if (ebb_rows_next(&rows)) {
        *enrolment = (struct ebb_enrolment){
            {.epoch = ebb_rows_integer(&rows, 4), .base = ebb_rows_integer(&rows, 5)},
            (enum ebb_cluster_part)ebb_rows_integer(&rows, 0),
            (unsigned)ebb_rows_integer(&rows, 2),
            .fed_after = ebb_rows_integer(&rows, 3)};
        strncpy(enrolment->feeder.name, ebb_rows_text(&rows, 1).bytes, EBB_NODE_NAME_SIZE - 1);
    }
    EBB_TRY(ebb_rows_close(&rows, error));
    return ebb_forwarding_cluster_hold(db, &enrolment->kept, error);
}

static enum ebb_status withdraw(struct ebb_db *db, struct ebb_error *error)
{
    EBB_TRY(ebb_db_run(db, error, "DELETE FROM cluster_self", ""));
    EBB_TRY(ebb_db_run(db, error, "DELETE FROM cluster_plans", ""));
    EBB_TRY(ebb_db_run(db, error, "DELETE FROM cluster_book", ""));
    return ebb_forwarding_let_cluster_go(db, error);
}

enum ebb_status ebb_enrolment_renew(struct ebb_db *db, const struct ebb_cluster_settings *settings,
                                    const char *name, int64_t head, int64_t now,
                                    struct ebb_error *error)
{
    struct ebb_enrolment past;
    EBB_TRY(ebb_enrolment_read(db, &past, error));
    if (past.part != EBB_CLUSTER_NONE && past.part != settings->part)
        EBB_TRY(withdraw(db, error));
    if (!ebb_cluster_is_fed(settings))
        return EBB_OK;
    if (past.part == EBB_CLUSTER_CENTRE && settings->part == past.part &&
        settings->partitions != 0 && settings->partitions != past.partitions)
        return ebb_fail(error, EBB_CONFLICT,
                        "the cluster has %u partitions; to change that, let its backlog drain, "
                        "and start this node once without --cluster",
                        past.partitions);
    if (past.part != settings->part)
        EBB_TRY(ebb_forwarding_hold_for_cluster(db, head, error));
    int64_t fed_after = settings->part == EBB_CLUSTER_CENTRE ? 0
                        : settings->has_parent               ? EBB_FOREVER
                                                             : head;
    return ebb_db_run(db, error,
                      "INSERT INTO cluster_self VALUES (1, ?1, ?2, ?3, ?6, ?5, ?4)"
                      " ON CONFLICT DO UPDATE SET epoch = max(?5, epoch + 1), base = ?4",
                      "isiiii", (int64_t)settings->part, name,
                      settings->partitions != 0 ? settings->partitions : USUAL_PARTITIONS, head,
                      now, fed_after);
}

enum ebb_status ebb_enrolment_begin_feeding(struct ebb_db *db, struct ebb_error *error)
{
    int64_t head;
    EBB_TRY(ebb_history_head(db, &head, error));
    return ebb_db_run(db, error, "UPDATE cluster_self SET fed_after = min(fed_after, ?)", "i",
                      head);
}

enum ebb_status ebb_enrolment_keep(struct ebb_db *db, int64_t position, struct ebb_error *error)
{
    EBB_TRY(ebb_forwarding_hold_for_cluster(db, position, error));
    return ebb_db_run(
        db, error, "DELETE FROM cluster_plans WHERE version < (SELECT min(plan) FROM cluster_book)",
        "");
}

enum ebb_status ebb_plans_add(struct ebb_db *db, struct ebb_plan_head *head, struct ebb_text plan,
                              struct ebb_error *error)
{
    head->version = head->clock;
    EBB_TRY(ebb_db_integer(db, &head->version, error,
                           "SELECT max(max(version) + 1, ?) FROM cluster_plans", "i", head->clock));
    return ebb_db_run(db, error, "INSERT INTO cluster_plans VALUES (?, ?, ?, ?, ?)", "iiiib",
                      head->version, head->position, head->clock, (int64_t)head->spreads, plan);
}

enum ebb_status ebb_plans_next(struct ebb_db *db, int64_t after, struct ebb_plan_head *head,
                               struct ebb_error *error)
{
    struct ebb_rows rows =
        ebb_db_query(db,
                     "SELECT version, position, clock, spreads FROM cluster_plans"
                     " WHERE version > ? ORDER BY version",
                     "i", after);
    *head =
        ebb_rows_next(&rows)
            ? (struct ebb_plan_head){ebb_rows_integer(&rows, 0), ebb_rows_integer(&rows, 1),
                                     ebb_rows_integer(&rows, 2), ebb_rows_integer(&rows, 3) != 0}
            : (struct ebb_plan_head){0};
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_plans_read(struct ebb_db *db, int64_t version, struct ebb_buffer *plan,
                               struct ebb_error *error)
{
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT plan FROM cluster_plans WHERE version = ?", "i", version);
    bool found = ebb_rows_next(&rows);
    if (found)
        ebb_buffer_add_text(plan, ebb_rows_blob(&rows, 0));
    EBB_TRY(ebb_rows_close(&rows, error));
    return found ? EBB_OK : ebb_fail(error, EBB_NOT_FOUND, "those rules are no longer kept");
}

enum ebb_status ebb_plans_any_spreads(struct ebb_db *db, bool *spreads, struct ebb_error *error)
{
    int64_t any = 0;
    EBB_TRY(ebb_db_integer(db, &any, error, "SELECT 1 FROM cluster_plans WHERE spreads", ""));
    *spreads = any != 0;
    return EBB_OK;
}

enum ebb_status ebb_book_read(struct ebb_db *db, struct ebb_book_page *page,
                              struct ebb_error *error)
{
    struct ebb_reader in = {0};
    struct ebb_rows rows = ebb_db_query(
        db, "SELECT tenure, step, results, heard, milestone FROM cluster_book WHERE number = ?",
        "i", (int64_t)page->partition);
    if (ebb_rows_next(&rows)) {
        page->tenure = ebb_rows_integer(&rows, 0);
        page->step = ebb_rows_integer(&rows, 1);
        page->results = ebb_rows_integer(&rows, 2);
        page->heard = ebb_rows_integer(&rows, 3);
        in.rest = ebb_rows_blob(&rows, 4);
        ebb_get_milestone(&in, &page->milestone);
    }
    EBB_TRY(ebb_rows_close(&rows, error));
    return in.failed ? ebb_fail(error, EBB_INVALID, "the record of partition %u is damaged",
                                page->partition)
                     : EBB_OK;
}

enum ebb_status ebb_book_write(struct ebb_db *db, const struct ebb_book_page *page,
                               struct ebb_error *error)
{
    struct ebb_buffer bytes = {0};
    ebb_put_milestone(&bytes, &page->milestone);
    enum ebb_status status = ebb_db_run(
        db, error, "REPLACE INTO cluster_book VALUES (?, ?, ?, ?, ?, ?, ?, ?)", "iiiiiiib",
        (int64_t)page->partition, page->tenure, page->step, page->results, page->heard,
        page->milestone.plan, page->milestone.horizon, ebb_buffer_text(&bytes));
    ebb_buffer_free(&bytes);
    return status;
}

enum ebb_status ebb_book_least(struct ebb_db *db, int64_t *horizon, int64_t *heard,
                               struct ebb_error *error)
{
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT min(horizon), min(heard) FROM cluster_book", "");
    bool found = ebb_rows_next(&rows);
    *horizon = found ? ebb_rows_integer(&rows, 0) : 0;
    *heard = found ? ebb_rows_integer(&rows, 1) : 0;
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_book_is_unused(struct ebb_db *db, bool *is_unused, struct ebb_error *error)
{
    int64_t used = 0;
    EBB_TRY(ebb_db_integer(db, &used, error, "SELECT 1 FROM cluster_book WHERE step > 0", ""));
    *is_unused = used == 0;
    return EBB_OK;
}

/* The other feeders stay where they are, or their whole past would be taken for new. */
static enum ebb_status begin_page(struct ebb_db *db, struct ebb_book_page *page, int64_t plan,
                                  const struct ebb_foothold *foothold, struct ebb_error *error)
{
    struct ebb_milestone *milestone = &page->milestone;
    EBB_TRY(ebb_book_read(db, page, error));
    struct ebb_foothold *own = ebb_milestone_find(milestone, foothold->feeder.name);
    *(own != NULL ? own : ebb_milestone_add(milestone)) = *foothold;
    milestone->plan = plan;
    milestone->results = page->results;
    milestone->clock = page->heard = foothold->clock;
    milestone->horizon = ebb_horizons_least(&foothold->horizons);
    /* By the clock, so that no worker of an earlier central node has this tenure. */
    page->tenure = page->tenure < foothold->clock ? foothold->clock : page->tenure + 1;
    page->step = 0;
    return ebb_book_write(db, page, error);
}

enum ebb_status ebb_book_begin(struct ebb_db *db, unsigned partitions, int64_t plan,
                               const struct ebb_foothold *foothold, struct ebb_error *error)
{
    enum ebb_status status = EBB_OK;
    for (unsigned i = 0; i < partitions && status == EBB_OK; i++) {
        struct ebb_book_page page = {i};
        status = begin_page(db, &page, plan, foothold, error);
        ebb_milestone_free(&page.milestone);
    }
    return status == EBB_OK ? ebb_enrolment_keep(db, foothold->position, error) : status;
}

enum ebb_status ebb_book_forget_feeder(struct ebb_db *db, const char *name, int64_t now,
                                       struct ebb_error *error)
{
    struct ebb_enrolment self;
    enum ebb_status status = ebb_enrolment_read(db, &self, error);
    bool found = false;
    for (unsigned i = 0; i < self.partitions && status == EBB_OK; i++) {
        struct ebb_book_page page = {i};
        status = ebb_book_read(db, &page, error);
        struct ebb_foothold *foothold = ebb_milestone_find(&page.milestone, name);
        if (status == EBB_OK && foothold != NULL && !foothold->is_centre &&
            foothold->forgotten == 0) {
            foothold->forgotten = now;
            page.tenure++; /* Its holder then starts again from this page. */
            found = true;
            status = ebb_book_write(db, &page, error);
        }
        ebb_milestone_free(&page.milestone);
    }
    return status != EBB_OK || found
               ? status
               : ebb_fail(error, EBB_NOT_FOUND,
                          "no other node feeds the cluster as \"%.80s\"; \"ebbtide cluster\" lists "
                          "the feeders",
                          name);
}
