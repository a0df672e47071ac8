/* The inside of a ledger, for ledger.c, which has the calls, and ledger_flows.c. */
#ifndef EBB_NODE_ACTIONS_LEDGER_STATE_H
#define EBB_NODE_ACTIONS_LEDGER_STATE_H

#include "node/actions/ledger.h"

struct ebb_ledger {
    struct ebb_ledger_setup setup;
    int64_t *intents; /* The positions of those that are not settled. */
    size_t intent_count, intent_capacity;
    struct ebb_arena arena; /* For one intent, outcome or order. */
};

static inline bool ebb_ledger_is_healthy(const struct ebb_ledger *ledger)
{
    return ledger->setup.failure->status == EBB_OK;
}

/* What `expires` counts from: when the match ended, however late its events came. A device whose
 * clock is ahead gains nothing by it. */
static inline int64_t ebb_ledger_cause_time(const struct ebb_event *intent)
{
    return intent->end < intent->stored ? intent->end : intent->stored;
}

/* Stores an event that follows from `cause`, which may be empty, and returns its position. Its id
 * lives in the arena. */
int64_t ebb_ledger_store(struct ebb_ledger *ledger, struct ebb_event *event, struct ebb_text cause);

/* Queues the call that `intent` asks for. `call` comes with its position and its flow, and
 * `expires` counts from `since`. If it fails at once, its event is stored, and `*why` says why. */
bool ebb_ledger_admit(struct ebb_ledger *ledger, const struct ebb_event *intent,
                      struct ebb_pending_call call, int64_t since, struct ebb_text *why);

/* Ends a call without telling its flow. False if it had ended. */
bool ebb_ledger_close_call(struct ebb_ledger *ledger, int64_t position,
                           const struct ebb_call_outcome *outcome, struct ebb_pending_call *call);

/* ledger_flows.c. With a `refusal`, the run fails before its first step. */
void ebb_ledger_begin_run(struct ebb_ledger *ledger, const struct ebb_event *intent,
                          int64_t position, const char *refusal);
void ebb_ledger_resume_run(struct ebb_ledger *ledger, const struct ebb_pending_call *call,
                           const struct ebb_call_outcome *outcome);

#endif
