/* Appends to the log. The caller owns the transaction.
 *
 *   (1) Positions rise by one, and a committed one is never used again, even after retention.
 *   (2) An event's id is ORIGIN.POSITION. Each start takes a new origin, so a node that was wiped
 *       or restored from a backup repeats no id.
 *   (3) Rows wait in memory until the connection's next statement, so a failure to write one may
 *       show only then, at the commit at the latest.
 *
 * A log belongs to the writer's thread. */
#ifndef EBB_EVENTMGR_LOG_H
#define EBB_EVENTMGR_LOG_H

#include "core/db.h"
#include "core/event.h"
#include "eventmgr/iris.h"
#include "eventmgr/notice.h"

struct ebb_log;

/* Of the event as it was published, before it is stamped. The order of parts does not count. */
struct ebb_fingerprint ebb_fingerprint_of(const struct ebb_event *event);

/* Records a new origin, so it needs a transaction, which must commit for the log to be used. */
enum ebb_status ebb_log_open(struct ebb_db *db, const char *node_name, int64_t now,
                             struct ebb_log **log, struct ebb_error *error);
void ebb_log_close(struct ebb_log **log);

/* From now on, these classes and devices are stored as numbers. It is in use until the next
 * such call, or the last append. */
void ebb_log_use_vocabulary(struct ebb_log *log, struct ebb_vocabulary vocabulary);

const char *ebb_log_origin(const struct ebb_log *log);
int64_t ebb_log_head(const struct ebb_log *log);

/* Sets `*repeated` if such an event was stored within `window` before `now`. Otherwise claims the
 * fingerprint for the next position: append the event there, or else release the claim. */
enum ebb_status ebb_log_claim(struct ebb_log *log, struct ebb_fingerprint fingerprint, int64_t now,
                              int64_t window, bool *repeated, struct ebb_error *error);
enum ebb_status ebb_log_release(struct ebb_log *log, struct ebb_fingerprint fingerprint,
                                struct ebb_error *error);

/* Writes the event at the next position, and puts its id, in `id`'s memory, into `event->id`
 * (also on failure). */
enum ebb_status ebb_log_append(struct ebb_log *log, struct ebb_event *event,
                               struct ebb_fingerprint fingerprint, struct ebb_buffer *id,
                               struct ebb_error *error);

/* Writes another node's event at the next position, under the id that it has. */
enum ebb_status ebb_log_append_foreign(struct ebb_log *log, const struct ebb_event *event,
                                       struct ebb_error *error);

/* The clock has been wrong by `step` since the log was opened. Moves the times that came from it,
 * and clears the flags that it caused: `future` up to `max_ahead`, and `late` within `lateness`. */
enum ebb_status ebb_log_correct(struct ebb_log *log, int64_t step, int64_t lateness,
                                int64_t max_ahead, struct ebb_error *error);

/* Call between transactions, once publishers have had their answers. It folds the write-ahead log
 * into the database when that is long enough, and sooner if the writer `is_quiet`. */
enum ebb_status ebb_log_tidy(struct ebb_log *log, bool is_quiet, struct ebb_error *error);

/* Call one of these after each transaction. The first moves what was appended into `notice`. */
void ebb_log_committed(struct ebb_log *log, struct ebb_notice *notice);
void ebb_log_rolled_back(struct ebb_log *log);

/* Finds out whether the disk takes writes, in transactions of its own. */
enum ebb_status ebb_log_probe(struct ebb_log *log, struct ebb_error *error);

struct ebb_text ebb_format_id(struct ebb_buffer *id, const char *origin, int64_t position);

#endif
