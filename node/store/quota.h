/* Keeps the database within its quota: runs retention, warns, and says when to refuse publishers.
 * It works inside the writer's transaction. */
#ifndef EBB_NODE_STORE_QUOTA_H
#define EBB_NODE_STORE_QUOTA_H

#include "eventmgr/retention.h"
#include "node/store/pipeline.h"

struct ebb_quota;

struct ebb_quota *ebb_quota_new(struct ebb_db *db, struct ebb_pipeline *pipeline,
                                const struct ebb_settings *settings);
void ebb_quota_free(struct ebb_quota **quota);

/* Frees what it may. `routine` is for the once-a-second call, which also minds ages. */
enum ebb_status ebb_quota_make_room(struct ebb_quota *quota, int64_t now, bool routine,
                                    struct ebb_error *error);

/* Both go by the last measurement. The check gives EBB_FULL, naming who holds the space. */
size_t ebb_quota_room(const struct ebb_quota *quota);
enum ebb_status ebb_quota_check(const struct ebb_quota *quota, struct ebb_error *error);

const struct ebb_space *ebb_quota_space(const struct ebb_quota *quota);

#endif
