/* The events that tell of calls and flows, under $call/SERVICE/OPERATION/ and $flow/NAME/.
 *
 * The first of them is the intent. It holds all that is asked for, and nothing happens unless a
 * host acts on it. Arguments are the parts that start with "args.", so that no value of a
 * publisher's can pass for a term. */
#ifndef EBB_FUSION_FLOW_INTENT_H
#define EBB_FUSION_FLOW_INTENT_H

#include "core/event.h"

#define EBB_CALL_TOPICS "$call/"
#define EBB_FLOW_TOPICS "$flow/"
#define EBB_ARGUMENT_PREFIX "args."

enum { EBB_UNSTATED = -1, EBB_INTENT_OWN_PARTS = 5 };

/* How hard a call is tried. Each may be EBB_UNSTATED. */
struct ebb_terms {
    int64_t retry, timeout, expires;
};

struct ebb_intent {
    struct ebb_text name;      /* Of the service or the flow. */
    struct ebb_text operation; /* Empty for a flow. */
    struct ebb_terms terms;
    size_t name_at; /* For messages: an offset in its statement's text. */
};

/* The last level of the topic. */
enum ebb_stage {
    EBB_STAGE_ASKED,    /* A call is "requested", and a flow "started". */
    EBB_STAGE_WITHHELD, /* In its place, for an incomplete match. */
    EBB_STAGE_SUCCEEDED,
    EBB_STAGE_FAILED,
    EBB_STAGE_CANCELLED, /* Only a flow: a call that is cancelled has failed. */
    EBB_STAGES,
};

static inline bool ebb_intent_is_run(const struct ebb_intent *intent)
{
    return intent->operation.length == 0;
}

void ebb_intent_topic(struct ebb_buffer *topic, const struct ebb_intent *intent,
                      enum ebb_stage stage);

/* EBB_STAGES for a topic that is about no call or flow. */
enum ebb_stage ebb_stage_of(struct ebb_text topic);

/* Makes the parts of an intent out of its `*count` arguments, in place. `parts` has room for
 * EBB_INTENT_OWN_PARTS more, and new text goes in `arena`. */
void ebb_intent_complete(const struct ebb_intent *intent, struct ebb_part *parts, size_t *count,
                         struct ebb_arena *arena);

/* The reverse. Both results borrow from `event`; the arguments are listed in `arena`. */
struct ebb_intent ebb_intent_of(const struct ebb_event *event);
struct ebb_event ebb_intent_arguments(const struct ebb_event *event, struct ebb_arena *arena);

/* `part` as it stands among others: its key is `prefix` and then its own, in `arena`. */
struct ebb_part ebb_part_prefixed(struct ebb_text prefix, struct ebb_part part,
                                  struct ebb_arena *arena);

#endif
