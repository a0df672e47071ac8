/* Folds the write-ahead log into the database, and keeps that out of publishers' way.
 *
 *   (1) A short log is folded on the writer's thread, between two commits.
 *   (2) A long read keeps the log from being folded. What piles up behind it is folded on a thread
 *       that lasts only that long, while commits go on.
 *   (3) That thread starts a checkpoint only while the log is sure to have unfolded pages, so no
 *       commit can start the log over just then (see ebb_db_checkpoint).
 *   (4) A long file is cut back a piece each time that the log starts over. While there is time to
 *       spare, that is at every commit.
 *
 * It belongs to the writer's thread. */
#ifndef EBB_EVENTMGR_FOLDING_H
#define EBB_EVENTMGR_FOLDING_H

#include "core/db.h"

struct ebb_folding;

struct ebb_folding *ebb_folding_new(struct ebb_db *db);
void ebb_folding_free(struct ebb_folding **folding);

/* Call between transactions. `is_quiet`: the writer has time to spare. */
enum ebb_status ebb_folding_tend(struct ebb_folding *folding, bool is_quiet,
                                 struct ebb_error *error);

/* Waits for the thread. Call it after a failed transaction, as the next may write the files again
 * and must be alone in that. */
void ebb_folding_stop(struct ebb_folding *folding);

#endif
