/* Which events of other nodes the log has taken, and roughly where they lie.
 *
 *   (1) An origin's events arrive in the order of their numbers, so one that is not above the
 *       origin's highest has been stored already.
 *   (2) One row stands for a run of an origin's events, which lie within a block's length of one
 *       another. An event is found by reading that much.
 *
 * The caller owns the transaction. */
#ifndef EBB_EVENTMGR_ARRIVALS_H
#define EBB_EVENTMGR_ARRIVALS_H

#include "core/map.h"
#include "eventmgr/history.h"

/* The runs that are being added to. A zeroed one is empty and ready. */
struct ebb_arrivals {
    struct ebb_map runs;
    struct ebb_arena arena;
};

/* Splits ORIGIN.NUMBER. */
bool ebb_id_split(struct ebb_text id, struct ebb_text *origin, int64_t *number);

/* If the event is new, notes that it goes to `position`. `id` can be split. */
enum ebb_status ebb_arrivals_claim(struct ebb_arrivals *arrivals, struct ebb_db *db,
                                   struct ebb_text id, int64_t position, bool *is_new,
                                   struct ebb_error *error);
enum ebb_status ebb_arrivals_save(const struct ebb_arrivals *arrivals, struct ebb_db *db,
                                  struct ebb_error *error);
void ebb_arrivals_free(struct ebb_arrivals *arrivals); /* Leaves it empty and ready. */

/* Where the event is or, if it is not in the log, a position before any that followed it.
 * `*position` stays as it is for an unknown origin. */
enum ebb_status ebb_arrivals_locate(struct ebb_db *db, struct ebb_text id, int64_t *position,
                                    struct ebb_error *error);

/* After rows of `block` were removed: forgets the runs that are gone, except each origin's last. */
enum ebb_status ebb_arrivals_prune(struct ebb_db *db, struct ebb_span block,
                                   struct ebb_error *error);

#endif
