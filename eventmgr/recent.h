/* The rows of the last commits, kept for a moment so that subscribers which keep up cost no reading
 * of the database. It holds 18 MiB at most, may have gaps, and belongs to the loop's thread. */
#ifndef EBB_EVENTMGR_RECENT_H
#define EBB_EVENTMGR_RECENT_H

#include "eventmgr/packed.h"

struct ebb_recent;

struct ebb_recent *ebb_recent_new(void);
void ebb_recent_free(struct ebb_recent **recent);

/* Holds the rows, which are committed, will not change, and lie above those that it has. */
void ebb_recent_add(struct ebb_recent *recent, struct ebb_packed *rows);

/* Lets go of the commits that end at `position` or before. */
void ebb_recent_drop_through(struct ebb_recent *recent, int64_t position);

/* Lets go of what it had at the last call. Returns whether it still holds anything. */
bool ebb_recent_age(struct ebb_recent *recent);

/* A hint that these spans will be read. Their scattered rows are then loaded side by side. */
void ebb_recent_prefetch(const struct ebb_recent *recent, const struct ebb_span *spans,
                         size_t count);

/* As ebb_history_scan, with the selector refreshed by the caller. Returns false, having done
 * nothing, if it lacks the span's first row. */
bool ebb_recent_scan(const struct ebb_recent *recent, const struct ebb_query *query,
                     struct ebb_span *span, ebb_record_fn *visit, void *context);

#endif
