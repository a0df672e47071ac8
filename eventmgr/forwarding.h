/* Events on their way from one node's log to another's. */
#ifndef EBB_EVENTMGR_FORWARDING_H
#define EBB_EVENTMGR_FORWARDING_H

#include "core/batch.h"
#include "eventmgr/history.h"

/* Appends the events of `*span` that `topics` picks and that are not local, until `out` has
 * `enough_bytes` or a bounded amount has been read. Takes what it has read off the span. Those
 * above `fed_after` are flagged EBB_CLUSTERED. */
enum ebb_status ebb_forwarding_pack(struct ebb_db *db, struct ebb_selector *topics,
                                    int64_t fed_after, struct ebb_span *span, size_t enough_bytes,
                                    struct ebb_buffer *out, int64_t *count,
                                    struct ebb_error *error);

/* Checks the events as it would a publisher's, and adds them with their ids, rules, causes and
 * flags. */
enum ebb_status ebb_forwarding_unpack(struct ebb_text bytes, struct ebb_batch *batch,
                                      struct ebb_error *error);

/* The name of the node in an id that has passed ebb_forwarding_unpack. */
struct ebb_text ebb_node_of_id(struct ebb_text id);

/* Retention keeps the events above `position` that match one of the filters in `forward`. */
enum ebb_status ebb_forwarding_hold(struct ebb_db *db, struct ebb_text forward, int64_t position,
                                    struct ebb_error *error);

/* Changes the filters, and keeps the position unless it is to be `from_the_start`. */
enum ebb_status ebb_forwarding_choose(struct ebb_db *db, struct ebb_text forward,
                                      bool from_the_start, struct ebb_error *error);
enum ebb_status ebb_forwarding_let_go(struct ebb_db *db, struct ebb_error *error);

/* The same hold, on all that a cluster's rules can listen to. Without one, `*position` is left. */
enum ebb_status ebb_forwarding_hold_for_cluster(struct ebb_db *db, int64_t position,
                                                struct ebb_error *error);
enum ebb_status ebb_forwarding_cluster_hold(struct ebb_db *db, int64_t *position,
                                            struct ebb_error *error);
enum ebb_status ebb_forwarding_let_cluster_go(struct ebb_db *db, struct ebb_error *error);

#endif
