/* What ALE keeps across restarts. A spec's subscribers are rows of the subscriptions table, on the
 * topic of its reports. The caller owns the transaction. */
#ifndef EBB_NODE_ALE_TABLES_H
#define EBB_NODE_ALE_TABLES_H

#include "core/arena.h"
#include "core/db.h"

#define EBB_ALE_TOPIC "$ale" /* That of immediate reports. A spec's is one level below. */

enum { EBB_ALE_MAX_SPECS = 1000, EBB_ALE_MAX_NAME_BYTES = 256, EBB_ALE_NO_CYCLE = -1 };

extern const struct ebb_schema ebb_ale_schema;

/* EBB_CONFLICT if the name is taken. */
enum ebb_status ebb_ale_define(struct ebb_db *db, struct ebb_text name, struct ebb_text document,
                               struct ebb_error *error);

/* This and the next three give EBB_NOT_FOUND for a name that is not defined. */
enum ebb_status ebb_ale_undefine(struct ebb_db *db, struct ebb_text name, struct ebb_error *error);

/* Each gives EBB_CONFLICT if there is nothing to change. */
enum ebb_status ebb_ale_subscribe(struct ebb_db *db, struct ebb_text name, struct ebb_text url,
                                  int64_t now, struct ebb_error *error);
enum ebb_status ebb_ale_unsubscribe(struct ebb_db *db, struct ebb_text name, struct ebb_text url,
                                    struct ebb_error *error);

/* The topic of a spec's reports. It lives in `arena`. */
enum ebb_status ebb_ale_topic_of(struct ebb_db *db, struct ebb_text name, struct ebb_arena *arena,
                                 struct ebb_text *topic, struct ebb_error *error);

/* The text is valid during the call. Names go from the oldest to the newest. */
typedef void ebb_ale_text_fn(void *context, struct ebb_text text);

enum ebb_status ebb_ale_each_name(struct ebb_db *db, ebb_ale_text_fn *visit, void *context,
                                  struct ebb_error *error);

/* An id is never used again, so a spec that is defined anew under its old name is another. */
typedef enum ebb_status ebb_ale_id_fn(void *context, int64_t id, bool is_subscribed,
                                      struct ebb_error *error);

enum ebb_status ebb_ale_each_id(struct ebb_db *db, ebb_ale_id_fn *visit, void *context,
                                struct ebb_error *error); /* In rising order. */

/* Where a subscribed spec stands. */
struct ebb_ale_progress {
    int64_t after; /* The reads above this position are in no report yet; or EBB_ALE_NO_CYCLE. */
    struct ebb_text known; /* From ebb_ale_tags_save. NULL bytes keep what is stored. */
};

struct ebb_ale_row {
    int64_t id;
    struct ebb_text name;
    struct ebb_text topic;
    struct ebb_text document;
    struct ebb_ale_progress progress;
};

/* The row lives in `arena`. */
enum ebb_status ebb_ale_load(struct ebb_db *db, int64_t id, struct ebb_arena *arena,
                             struct ebb_ale_row *row, struct ebb_error *error);

/* A spec that is gone is no failure. */
enum ebb_status ebb_ale_save_progress(struct ebb_db *db, int64_t id,
                                      const struct ebb_ale_progress *progress,
                                      struct ebb_error *error);

#endif
