/* Reads history from the log, and from an archive where retention has removed it.
 *
 *   (1) Both know an event by its position. Up to the last removal the archive is read, and above
 *       it the log, so no event comes twice or is passed over, even as retention goes on.
 *   (2) The archive is asked only if it can matter. If it then fails, so does the call.
 *
 * Without an archive, each function is its namesake in history.h or effects.h. */
#ifndef EBB_EVENTMGR_RECALL_H
#define EBB_EVENTMGR_RECALL_H

#include "eventmgr/history.h"

struct ebb_scan {
    const struct ebb_query *query;
    bool back; /* Newest first. */
    ebb_record_fn *visit;
    void *context;
};

/* An implementation embeds this as its first member. `reach` comes before any of the others. */
struct ebb_archive {
    /* Gives the position up to which it has the log. */
    enum ebb_status (*reach)(struct ebb_archive *archive, struct ebb_db *db, int64_t *copied,
                             struct ebb_error *error);
    enum ebb_status (*scan)(struct ebb_archive *archive, const struct ebb_scan *scan,
                            struct ebb_span *span, struct ebb_error *error);
    enum ebb_status (*get)(struct ebb_archive *archive, struct ebb_text id, ebb_record_fn *visit,
                           void *context, bool *found, struct ebb_error *error);
    enum ebb_status (*next_effect)(struct ebb_archive *archive, struct ebb_text cause,
                                   int64_t *effect, struct ebb_error *error);
    enum ebb_status (*match_of)(struct ebb_archive *archive, int64_t position,
                                struct ebb_span *match, struct ebb_error *error);
};

/* On a thread that must not wait, `archive` is NULL. A call that needs it then sets `wants_archive`
 * and fails, having done nothing, so that its work can move to a thread that may. */
struct ebb_recall {
    bool has_archive;
    struct ebb_archive *archive;
    bool wants_archive;
};

enum ebb_status ebb_recall_scan(struct ebb_recall *recall, struct ebb_db *db,
                                const struct ebb_scan *scan, struct ebb_span *span,
                                struct ebb_error *error);
enum ebb_status ebb_recall_locate(struct ebb_recall *recall, struct ebb_db *db, struct ebb_text id,
                                  int64_t *position, struct ebb_error *error);
enum ebb_status ebb_recall_get(struct ebb_recall *recall, struct ebb_db *db, struct ebb_text id,
                               ebb_record_fn *visit, void *context, struct ebb_error *error);

/* `id` is that of the event at `cause`. */
enum ebb_status ebb_recall_next_effect(struct ebb_recall *recall, struct ebb_db *db, int64_t cause,
                                       struct ebb_text id, int64_t *effect,
                                       struct ebb_error *error);
enum ebb_status ebb_recall_match_of(struct ebb_recall *recall, struct ebb_db *db, int64_t position,
                                    struct ebb_span *match, struct ebb_error *error);

#endif
