/* Hands the events of the log to the runs that they concern, decoding each at most once. */
#ifndef EBB_NODE_ALE_INTAKE_H
#define EBB_NODE_ALE_INTAKE_H

#include "eventmgr/notice.h"
#include "node/ale/run.h"

/* All of it is borrowed. The runs have been advanced to `now`, or are about to resume. */
struct ebb_ale_intake {
    struct ebb_db *db;
    struct ebb_ale_site *site;
    struct ebb_ale_run *const *runs;
    size_t run_count;
    struct ebb_ale_time now;
};

/* Each reads on from the site's position, and leaves it at the end, also after a failure: the first
 * through a commit's events, and the second up to `head`, for the runs that resume. */
enum ebb_status ebb_ale_take_in(const struct ebb_ale_intake *intake,
                                const struct ebb_notice *notice, struct ebb_error *error);
enum ebb_status ebb_ale_recall(const struct ebb_ale_intake *intake, int64_t head,
                               struct ebb_error *error);

#endif
