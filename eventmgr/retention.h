/* Removes the oldest events, by size and by age since storage. The caller owns the transaction.
 *
 *   (1) An event that a subscription or the parent still needs is never removed. Such an event
 *       keeps only itself: those around it still go.
 *   (2) A publisher's id is forgotten when its window ends or its event is removed.
 *   (3) When held events crowd out the rest, the newest twentieth of the log stays until the quota
 *       itself is reached, so that streams and recent history go on working. The warnings
 *       about the quota go by age only.
 *
 * It belongs to the writer's thread. */
#ifndef EBB_EVENTMGR_RETENTION_H
#define EBB_EVENTMGR_RETENTION_H

#include "core/db.h"

struct ebb_retention;

struct ebb_retention_limits {
    int64_t bytes;
    int64_t age;
    int64_t id_window;
    int64_t quota;
};

struct ebb_space {
    int64_t used_bytes;
    int64_t removed_events; /* Since the database was made. */
    bool has_more_to_do;    /* The run stopped for the sake of waiting publishers. */
    bool wants_checkpoint;  /* Events above `needed_after` would otherwise have gone. */
    int64_t holder;         /* Who holds back the most events, as in holds.h, or 0. */
    int64_t held_events;
};

struct ebb_retention *ebb_retention_new(struct ebb_db *db, struct ebb_retention_limits limits);
void ebb_retention_limit(struct ebb_retention *retention, struct ebb_retention_limits limits);
void ebb_retention_free(struct ebb_retention **retention);

/* Does a bounded amount of work, and keeps every event above `needed_after`. Unless `thorough`, it
 * minds only the size, passes over blocks that it has just found to be held, and does not
 * measure again if little has been written and no limit is near. */
enum ebb_status ebb_retention_run(struct ebb_retention *retention, int64_t now,
                                  int64_t needed_after, bool thorough, struct ebb_space *space,
                                  struct ebb_error *error);

#endif
