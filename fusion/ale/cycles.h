/* The event cycles of a spec, for as long as someone asks for its reports.
 *
 *              request, trigger or repeat period
 *     WAITING ----------------------------------> ACTIVE
 *             <----------------------------------
 *              duration, stable set, trigger or data
 *
 *   (1) A read belongs to the cycle that is active when it comes, whatever time it bears.
 *   (2) A tag is gone only if a whole cycle could have heard it and did not. One that was last read
 *       before an outage stays known, in doubt, until a cycle that starts EBB_ALE_GRACE_MS after.
 *   (3) A caller that is late gets no empty cycles for the time that it missed.
 *   (4) A read may have come by a way that can fail unnoticed, such as a link. Its tag is in doubt
 *       until that way has vouched for a cycle's length after it, and after its own grace.
 *
 * Before it gives a read or a signal, the caller advances to that time. */
#ifndef EBB_FUSION_ALE_CYCLES_H
#define EBB_FUSION_ALE_CYCLES_H

#include "core/horizon.h"
#include "fusion/ale/spec.h"
#include "fusion/ale/tags.h"

enum { EBB_ALE_GRACE_MS = 10000 }; /* For readers to connect again. */

/* In milliseconds. Lengths go by the first, which never jumps; dates and triggers by the second. */
struct ebb_ale_time {
    int64_t elapsed;
    int64_t wall;
};

enum ebb_ale_condition {
    EBB_ALE_REQUESTED,
    EBB_ALE_REPEAT_PERIOD,
    EBB_ALE_TRIGGER,
    EBB_ALE_DURATION,
    EBB_ALE_STABLE_SET,
    EBB_ALE_DATA_AVAILABLE,
    EBB_ALE_UNREQUEST,
    EBB_ALE_UNDEFINE,
};

const char *ebb_ale_condition_name(enum ebb_ale_condition condition);

struct ebb_ale_cause {
    enum ebb_ale_condition condition;
    const struct ebb_ale_trigger *trigger; /* For EBB_ALE_TRIGGER. */
};

/* A cycle that has ended. It is valid until the next advance. */
struct ebb_ale_cycle {
    struct ebb_ale_cause initiation;
    struct ebb_ale_cause termination;
    int64_t date; /* Of its end. */
    int64_t milliseconds;
    const struct ebb_ale_tags *tags;
    bool changed;     /* A tag is new or gone, or has come by another way. */
    bool interrupted; /* An outage touched it, or left a tag in doubt. */
    int64_t dropped;  /* Reads of new tags that found no room. */
};

struct ebb_ale_read {
    const struct ebb_epc *epc;
    int64_t time;        /* Its own. */
    struct ebb_text way; /* Any name. Empty if it came straight here. */
};

/* Says up to when all that a way carries has been given to the cycles, by the wall clock. */
struct ebb_ale_ways {
    struct ebb_promise (*promise_of)(void *context, struct ebb_text way);
    void *context;
};

struct ebb_ale_cycles;

/* Borrows the spec and `room` (see tags.h). Nothing starts before the first advance. */
struct ebb_ale_cycles *ebb_ale_cycles_new(const struct ebb_ale_spec *spec, size_t *room,
                                          struct ebb_ale_ways ways, struct ebb_ale_time now);
void ebb_ale_cycles_free(struct ebb_ale_cycles **cycles);

/* Starts and ends what is due. Returns a cycle that has ended, or NULL; call it until NULL. */
const struct ebb_ale_cycle *ebb_ale_cycles_advance(struct ebb_ale_cycles *cycles,
                                                   struct ebb_ale_time now);

/* When to advance next, by the elapsed clock; or EBB_FOREVER. */
int64_t ebb_ale_cycles_due(const struct ebb_ale_cycles *cycles);
bool ebb_ale_cycles_is_active(const struct ebb_ale_cycles *cycles);
const struct ebb_ale_tags *ebb_ale_cycles_tags(const struct ebb_ale_cycles *cycles);

void ebb_ale_cycles_read(struct ebb_ale_cycles *cycles, const struct ebb_ale_read *read);

/* Fires the triggers that hear an event on `topic`, with effect at the next advance. */
void ebb_ale_cycles_signal(struct ebb_ale_cycles *cycles, struct ebb_text topic);

/* Readers could not be heard until `now`. Say so before advancing to it. */
void ebb_ale_cycles_interrupt(struct ebb_ale_cycles *cycles, struct ebb_ale_time now);

/* After a restart, which is an outage, and before the first advance: takes over the known tags
 * (see ebb_ale_tags_save), and then each read that no report has had yet. */
void ebb_ale_cycles_restore(struct ebb_ale_cycles *cycles, struct ebb_text known);
void ebb_ale_cycles_recall(struct ebb_ale_cycles *cycles, const struct ebb_ale_read *read);

/* Ends the last cycle early, with no tag gone. If none is active, it is one of no length. */
const struct ebb_ale_cycle *ebb_ale_cycles_cut(struct ebb_ale_cycles *cycles,
                                               enum ebb_ale_condition why);

#endif
