/* Thins any number of readings down to a few for a plot, in one pass and in fixed memory.
 *
 *   (1) Every point that is kept is a real reading.
 *   (2) Time is cut into equal buckets, and each line keeps its lowest and highest reading in each.
 *       So no peak is lost, in whatever order readings come.
 *
 * Each pair of a topic and a source has a line, and those that come too late for one share the
 * last. It does no I/O. */
#ifndef EBB_EVENTMGR_SERIES_H
#define EBB_EVENTMGR_SERIES_H

#include "core/event.h"

enum { EBB_FEWEST_POINTS = 4, EBB_MOST_POINTS = 20000 };

struct ebb_series;

struct ebb_series *ebb_series_new(size_t most_points); /* Of each line. */
void ebb_series_free(struct ebb_series **series);

void ebb_series_add(struct ebb_series *series, const struct ebb_event *event, double value);

/* Appends the members `count`, `bucket_ms` and `series` to an open object. */
void ebb_series_write(const struct ebb_series *series, struct ebb_buffer *out);

#endif
