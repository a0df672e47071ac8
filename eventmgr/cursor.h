/* How far one subscriber has come, and when to try it next. It does no I/O and reads no clock.
 *
 *   (1) Every event that the subscriber may still need lies in one of the cursor's spans, which
 *       are in order and above its position. A span may also hold events that it does not need.
 *   (2) The position moves only forward, unless it is rewound.
 *   (3) Memory is bounded: past EBB_CURSOR_SPANS, the last span just grows. */
#ifndef EBB_EVENTMGR_CURSOR_H
#define EBB_EVENTMGR_CURSOR_H

#include "eventmgr/history.h"

enum { EBB_CURSOR_SPANS = 256, EBB_FIRST_BACKOFF_MS = 100 };

struct ebb_cursor;

struct ebb_cursor *ebb_cursor_new(int64_t position, size_t largest_batch, int64_t longest_backoff);
void ebb_cursor_free(struct ebb_cursor **cursor);

int64_t ebb_cursor_position(const struct ebb_cursor *cursor);

/* Adds positions that may matter. Offers come in the order of the log. */
void ebb_cursor_offer(struct ebb_cursor *cursor, struct ebb_span span);

bool ebb_cursor_has_spans(const struct ebb_cursor *cursor);

/* The span at `index`, or an empty one past the last. */
struct ebb_span ebb_cursor_span(const struct ebb_cursor *cursor, size_t index);

/* The first spans, and no more than a batch could need. They last until the cursor changes. */
const struct ebb_span *ebb_cursor_next_spans(const struct ebb_cursor *cursor, size_t *count);

/* Asks the processor to start loading what an offer needs. */
void ebb_cursor_prefetch(const struct ebb_cursor *cursor);

/* Nothing up to `position` is needed any more. */
void ebb_cursor_advance(struct ebb_cursor *cursor, int64_t position);

/* Everything above `position`, an earlier one, is needed again. */
void ebb_cursor_rewind(struct ebb_cursor *cursor, int64_t position);

/* How many events the next attempt may carry. After a failure it is one, which singles out an
 * event that the subscriber will not take, and it doubles with each success. */
size_t ebb_cursor_batch_size(const struct ebb_cursor *cursor);

void ebb_cursor_succeeded(struct ebb_cursor *cursor);

/* Returns the milliseconds to wait: a delay that doubles up to the longest, less up to half of
 * it by `chance`, so that subscribers which failed together do not return together. */
int64_t ebb_cursor_failed(struct ebb_cursor *cursor, uint32_t chance);

void ebb_cursor_limit_backoff(struct ebb_cursor *cursor, int64_t longest_backoff);
int64_t ebb_cursor_failures(const struct ebb_cursor *cursor); /* Since the last success. */

#endif
