/* Reads the log. Every call is one short read transaction, so that a long query, made of many
 * calls, never keeps the write-ahead log from being reused. */
#ifndef EBB_EVENTMGR_HISTORY_H
#define EBB_EVENTMGR_HISTORY_H

#include "core/db.h"
#include "core/event_encode.h"
#include "eventmgr/selector.h"

/* An empty field selects everything. Start from EBB_QUERY_ALL. */
struct ebb_query {
    struct ebb_selector *topics; /* NULL takes the node's own topics too. */
    struct ebb_text source;
    int64_t since; /* Both inclusive: an event is taken if time..end overlaps since..until. */
    int64_t until;
    bool brief; /* Quicker: a record has only its position, topic, time, end, source and parts. */
};

#define EBB_QUERY_ALL ((struct ebb_query){.since = INT64_MIN, .until = INT64_MAX})

/* The positions still to read: those above `after`, up to and including `through`. */
struct ebb_span {
    int64_t after;
    int64_t through;
};

static inline bool ebb_span_is_empty(struct ebb_span span)
{
    return span.after >= span.through;
}

/* The record is valid during the call. Returning false stops the scan after this record. */
typedef bool ebb_record_fn(void *context, const struct ebb_record *record);

/* Passes on the matching events of `*span` in log order, and takes what it has read off the span.
 * It returns after a bounded amount of work: call again until the span is empty. */
enum ebb_status ebb_history_scan(struct ebb_db *db, const struct ebb_query *query,
                                 struct ebb_span *span, ebb_record_fn *visit, void *context,
                                 struct ebb_error *error);

/* The same, newest first. */
enum ebb_status ebb_history_scan_back(struct ebb_db *db, const struct ebb_query *query,
                                      struct ebb_span *span, ebb_record_fn *visit, void *context,
                                      struct ebb_error *error);

/* The last position ever written, or 0. */
enum ebb_status ebb_history_head(struct ebb_db *db, int64_t *position, struct ebb_error *error);

/* Where the event `id` is, or was until retention removed it. EBB_NOT_FOUND if the node never
 * had an event of its origin. */
enum ebb_status ebb_history_locate(struct ebb_db *db, struct ebb_text id, int64_t *position,
                                   struct ebb_error *error);

/* Visits the event `id`, or returns EBB_NOT_FOUND. */
enum ebb_status ebb_history_get(struct ebb_db *db, struct ebb_text id, ebb_record_fn *visit,
                                void *context, struct ebb_error *error);

/* Whether the event is in the log, or was one of this node's own. */
enum ebb_status ebb_history_has_had(struct ebb_db *db, struct ebb_text id, bool *had,
                                    struct ebb_error *error);

/* How many events match, above `after` or in the span. */
enum ebb_status ebb_history_count(struct ebb_db *db, struct ebb_selector *topics, int64_t after,
                                  int64_t *count, struct ebb_error *error);
enum ebb_status ebb_history_count_within(struct ebb_db *db, struct ebb_selector *topics,
                                         struct ebb_span span, int64_t *count,
                                         struct ebb_error *error);

#endif
