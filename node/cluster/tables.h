/* What a node stores about its cluster. The caller owns the transaction. */
#ifndef EBB_NODE_CLUSTER_TABLES_H
#define EBB_NODE_CLUSTER_TABLES_H

#include "core/db.h"
#include "fusion/cluster/milestone.h"
#include "node/cluster/settings.h"

extern const struct ebb_schema ebb_cluster_schema;

/* A node that feeds. */
struct ebb_enrolment {
    struct ebb_feeder_id feeder; /* With the name that the node had when it began. */
    enum ebb_cluster_part part;  /* EBB_CLUSTER_NONE if it does not. */
    unsigned partitions;         /* The centre's. */
    int64_t kept;                /* Retention keeps what lies above this position. */

    /* Up to this one, what it forwards reaches the cluster by way of its parent. That is
     * EBB_FOREVER until every partition waits for the node. */
    int64_t fed_after;
};

enum ebb_status ebb_enrolment_read(struct ebb_db *db, struct ebb_enrolment *enrolment,
                                   struct ebb_error *error);

/* At each start, with the log's `head`. A node whose part has changed forgets its past one. */
enum ebb_status ebb_enrolment_renew(struct ebb_db *db, const struct ebb_cluster_settings *settings,
                                    const char *name, int64_t head, int64_t now,
                                    struct ebb_error *error);

/* Sets `fed_after` to the end of the log. */
enum ebb_status ebb_enrolment_begin_feeding(struct ebb_db *db, struct ebb_error *error);

/* Lets go of the events up to `position`, and of the plans that no partition can need. */
enum ebb_status ebb_enrolment_keep(struct ebb_db *db, int64_t position, struct ebb_error *error);

/* The centre's rules, from a point in its log on. */
struct ebb_plan_head {
    int64_t version; /* Greater for each, even after a restore from a backup. */
    int64_t position, clock;
    bool spreads;
};

/* Sets the version. */
enum ebb_status ebb_plans_add(struct ebb_db *db, struct ebb_plan_head *head, struct ebb_text plan,
                              struct ebb_error *error);

/* The first above the version `after`. Its version is 0 if there is none. */
enum ebb_status ebb_plans_next(struct ebb_db *db, int64_t after, struct ebb_plan_head *head,
                               struct ebb_error *error);

/* Appends it, or gives EBB_NOT_FOUND. */
enum ebb_status ebb_plans_read(struct ebb_db *db, int64_t version, struct ebb_buffer *plan,
                               struct ebb_error *error);

enum ebb_status ebb_plans_any_spreads(struct ebb_db *db, bool *spreads, struct ebb_error *error);

/* The centre's record of one partition. Free its milestone. */
struct ebb_book_page {
    unsigned partition;
    int64_t tenure;  /* Rises with each claim. Only its holder is heard. */
    int64_t step;    /* How many milestones have been stored since the beginning. */
    int64_t results; /* How many are in the log. Some may lie beyond the milestone. */
    int64_t heard;
    struct ebb_milestone milestone;
};

/* A page that has never been written is left as it is. */
enum ebb_status ebb_book_read(struct ebb_db *db, struct ebb_book_page *page,
                              struct ebb_error *error);
enum ebb_status ebb_book_write(struct ebb_db *db, const struct ebb_book_page *page,
                               struct ebb_error *error);

/* The least of all partitions. */
enum ebb_status ebb_book_least(struct ebb_db *db, int64_t *horizon, int64_t *heard,
                               struct ebb_error *error);

/* Whether no worker has reported since the beginning. */
enum ebb_status ebb_book_is_unused(struct ebb_db *db, bool *is_unused, struct ebb_error *error);

/* Makes every partition begin anew, under `plan` and with the centre at `foothold`. */
enum ebb_status ebb_book_begin(struct ebb_db *db, unsigned partitions, int64_t plan,
                               const struct ebb_foothold *foothold, struct ebb_error *error);

/* No partition waits for this feeder any more, unless it speaks after `now`. */
enum ebb_status ebb_book_forget_feeder(struct ebb_db *db, const char *name, int64_t now,
                                       struct ebb_error *error);

#endif
