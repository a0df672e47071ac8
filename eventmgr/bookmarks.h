/* A small file beside the database, where a feed notes its position while the writer is too busy to
 * put that in the table. Like the table's, the note has no sync and outlasts the process.
 *
 *   (1) A bookmark counts only for the run that wrote it, and only within the log. So a torn one,
 *       or one beside a restored database, passes over nothing.
 *   (2) Without the file, subscribers only get more events again. */
#ifndef EBB_EVENTMGR_BOOKMARKS_H
#define EBB_EVENTMGR_BOOKMARKS_H

#include "core/db.h"

struct ebb_bookmark {
    int64_t subscription;
    int64_t position;
    int64_t delivered; /* Since it was made. */
};

struct ebb_bookmarks;

/* Borrows `db`, which it only reads. The file is made when it is first needed. */
struct ebb_bookmarks *ebb_bookmarks_new(struct ebb_db *db);
void ebb_bookmarks_free(struct ebb_bookmarks **bookmarks);

/* `*place` is the subscription's own, and starts as 0. False if the file cannot be written. */
bool ebb_bookmarks_write(struct ebb_bookmarks *bookmarks, size_t *place, struct ebb_bookmark mark);
void ebb_bookmarks_give_up(struct ebb_bookmarks *bookmarks, size_t place);

/* At a start, before the log is opened: brings the table up to the last run's bookmarks, in a
 * transaction of its own, and removes them. */
enum ebb_status ebb_bookmarks_apply(struct ebb_db *db, struct ebb_error *error);

#endif
