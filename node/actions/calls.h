/* The table of unfinished calls. A row holds all that its call needs, so retention may remove the
 * events behind it. The caller owns the transaction. */
#ifndef EBB_NODE_ACTIONS_CALLS_H
#define EBB_NODE_ACTIONS_CALLS_H

#include "core/db.h"
#include "core/event_encode.h"
#include "fusion/flow/intent.h"

/* It also has the table of flows. */
extern const struct ebb_schema ebb_actions_schema;

struct ebb_pending_call {
    int64_t position;    /* Of its intent in the log, which gives calls their order. */
    struct ebb_text id;  /* Of its intent. */
    struct ebb_text key; /* For idempotency. */
    struct ebb_text source;
    struct ebb_text rule;
    struct ebb_intent intent;
    struct ebb_event arguments;
    int64_t requested;
    int64_t deadline; /* EBB_FOREVER if it does not expire. */
    int64_t flow;     /* The position of the run that waits for it, or 0. */
    bool is_step;     /* Its flow can deal with a failure, unlike a rule or an undo. */

    int64_t attempts; /* Those that have failed, */
    int64_t reached;  /* and how many of them got through to the service. */
    bool is_in_doubt; /* One of them may have been carried out. */
    struct ebb_text last_error;
};

enum ebb_status ebb_calls_insert(struct ebb_db *db, const struct ebb_pending_call *call,
                                 struct ebb_error *error);
enum ebb_status ebb_calls_note_attempts(struct ebb_db *db, const struct ebb_pending_call *call,
                                        struct ebb_error *error);
enum ebb_status ebb_calls_remove(struct ebb_db *db, int64_t position, struct ebb_error *error);

/* What `call` points to lives in `arena`. EBB_NOT_FOUND if it has ended. */
enum ebb_status ebb_calls_get(struct ebb_db *db, int64_t position, struct ebb_arena *arena,
                              struct ebb_pending_call *call, struct ebb_error *error);

/* Of the unfinished call with that id, or EBB_NOT_FOUND. */
enum ebb_status ebb_calls_locate(struct ebb_db *db, struct ebb_text id, int64_t *position,
                                 struct ebb_error *error);

/* Of one service, or with an empty name of all. */
enum ebb_status ebb_calls_count(struct ebb_db *db, struct ebb_text service, int64_t *count,
                                struct ebb_error *error);

/* The event that a record of the log stands for, in `arena`. */
enum ebb_status ebb_event_of_record(const struct ebb_record *record, struct ebb_arena *arena,
                                    struct ebb_event *event, struct ebb_error *error);

#endif
