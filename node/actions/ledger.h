/* Keeps the books of calls and flows, on the writer's thread and inside its transaction.
 *
 *   (1) An intent of this node's own rules becomes a row in the transaction that stores it. One
 *       that another node forwarded, or that a recovery derives again, is never shown to it.
 *   (2) A call's row leaves together with the event that says how it ended, and with whatever its
 *       flow does next. So an unfinished flow always waits for exactly one call. */
#ifndef EBB_NODE_ACTIONS_LEDGER_H
#define EBB_NODE_ACTIONS_LEDGER_H

#include "fusion/flow/catalog.h"
#include "node/actions/calls.h"
#include "node/actions/service.h"

struct ebb_ledger;

struct ebb_action_counts {
    int64_t succeeded_calls, failed_calls;
    int64_t expired_calls, overflowed_calls; /* Among the failed. */
    int64_t withheld;
    int64_t started_flows, succeeded_flows, failed_flows, cancelled_flows;
};

/* All of it is borrowed. */
struct ebb_ledger_setup {
    struct ebb_db *db;
    const struct ebb_services *services;
    struct ebb_action_counts *counts;

    /* The transaction's first failure of storage. Once it is set, the ledger does nothing. */
    struct ebb_error *failure;

    /* Gives the event its id and times, appends it, feeds it to the rules, and returns its
     * position. The id is valid until the next. */
    int64_t (*store)(void *context, struct ebb_event *event);
    const struct ebb_flows *(*flows)(void *context);
    void *context;
};

struct ebb_ledger *ebb_ledger_new(const struct ebb_ledger_setup *setup);
void ebb_ledger_free(struct ebb_ledger **ledger);

/* Takes note of a reserved event that the engine has emitted. Nothing may be appended while the
 * engine is at work, so intents wait for ebb_ledger_settle: call that before the commit, and before
 * the flows change. */
void ebb_ledger_note(struct ebb_ledger *ledger, struct ebb_text topic, int64_t position);
void ebb_ledger_settle(struct ebb_ledger *ledger);
void ebb_ledger_rolled_back(struct ebb_ledger *ledger);

/* As the part `reason` of a failure. */
enum ebb_ending {
    EBB_CALL_SUCCEEDED,
    EBB_CALL_REJECTED,
    EBB_CALL_TIMED_OUT,
    EBB_CALL_UNREACHABLE,
    EBB_CALL_INVALID, /* It cannot be written for its service. */
    EBB_CALL_EXPIRED,
    EBB_CALL_CANCELLED,
    EBB_CALL_OVERFLOWED,
};

struct ebb_call_outcome {
    enum ebb_ending ending;
    int64_t status;   /* Of HTTP, or 0. */
    int64_t attempts; /* Those that the row does not count yet. */
    struct ebb_text error;
    struct ebb_event results;
    bool is_in_doubt; /* A request went out, and no answer says what became of it. */
};

/* Each does nothing to a call that has ended already. The second ends some of a service's calls
 * that lie above the position `after` and whose deadline is before `now`. */
void ebb_ledger_end_call(struct ebb_ledger *ledger, int64_t position,
                         const struct ebb_call_outcome *outcome);
void ebb_ledger_expire(struct ebb_ledger *ledger, struct ebb_text service, int64_t after,
                       int64_t now);

/* The clock has been wrong by `step` for what lies above the position `after`. */
void ebb_ledger_correct(struct ebb_ledger *ledger, int64_t after, int64_t step);

/* An operator's orders. A refusal changes nothing. `id` gets that of the new run. */
enum ebb_status ebb_ledger_start_flow(struct ebb_ledger *ledger, struct ebb_text name,
                                      const struct ebb_event *arguments, struct ebb_buffer *id,
                                      struct ebb_error *error);
enum ebb_status ebb_ledger_cancel_flow(struct ebb_ledger *ledger, struct ebb_text id,
                                       struct ebb_error *error);
enum ebb_status ebb_ledger_cancel_call(struct ebb_ledger *ledger, struct ebb_text id,
                                       struct ebb_error *error);

#endif
