/* What the node could promise its parent or its cluster when its log ended at a position. With
 * these, a backlog carries its horizons, and the parent's rules settle as it drains instead of
 * holding all of it. The caller owns the transaction. */
#ifndef EBB_NODE_STORE_MARKS_H
#define EBB_NODE_STORE_MARKS_H

#include "core/horizon.h"
#include "eventmgr/history.h"

struct ebb_mark {
    int64_t number; /* They count upwards from 1. */
    int64_t position;
    int64_t clock; /* When it was promised. */
    struct ebb_horizons horizons;
};

enum ebb_status ebb_marks_add(struct ebb_db *db, const struct ebb_mark *mark,
                              struct ebb_error *error); /* It gets the next number. */

/* The first mark above the number `after` whose position is at least `position`. Its number is 0
 * if there is none. */
enum ebb_status ebb_marks_next(struct ebb_db *db, int64_t after, int64_t position,
                               struct ebb_mark *mark, struct ebb_error *error);

/* The same, for the first that was promised after `clock`. */
enum ebb_status ebb_marks_after(struct ebb_db *db, int64_t position, int64_t clock,
                                struct ebb_mark *mark, struct ebb_error *error);

/* Removes those before `position` that no other hold needs, and those of events that retention has
 * removed. */
enum ebb_status ebb_marks_forget(struct ebb_db *db, int64_t position, struct ebb_error *error);

/* The marks above the number `after` were made by a clock that was wrong by `step` from `since` on.
 * Correct moves their times; discard is for marks whose times were not all from that clock. */
enum ebb_status ebb_marks_last(struct ebb_db *db, int64_t *number, struct ebb_error *error);
enum ebb_status ebb_marks_correct(struct ebb_db *db, int64_t after, int64_t since, int64_t step,
                                  struct ebb_error *error);
enum ebb_status ebb_marks_discard(struct ebb_db *db, int64_t after, struct ebb_error *error);

#endif
