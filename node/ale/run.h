/* One spec at work: its cycles while anyone asks for them, and where their reports go.
 *
 *   (1) Reports are stored together with the spec's progress, so that after a restart each read
 *       of an active cycle is still reported, and by one cycle only.
 *
 * Runs belong to the event loop's thread. Advance to a time before any other call takes it. */
#ifndef EBB_NODE_ALE_RUN_H
#define EBB_NODE_ALE_RUN_H

#include "fusion/ale/reports.h"
#include "node/ale/feeders.h"
#include "node/ale/outbox.h"

struct ebb_ale_run;

/* The first three are as of now, the others since the start. */
struct ebb_ale_totals {
    int64_t specs;
    int64_t waiting_calls;
    int64_t tags;
    int64_t cycles;
    int64_t unreadable_events; /* On a reader's topic, with no tag in them. */
    int64_t dropped_reads;
    int64_t dropped_members;
    int64_t dropped_cycles; /* Their reports found no room while the writer refused them. */
};

/* What all runs of a node share. */
struct ebb_ale_site {
    struct ebb_ale_outbox *outbox;
    struct ebb_text ale_id;
    struct ebb_ale_feeders feeders;
    size_t tag_room;
    int64_t position; /* The runs have had the log up to here. */
    struct ebb_ale_totals totals;
};

/* A Poll or an Immediate, embedded in what its caller needs. It gets `take` and then `release`, or
 * `release` alone if the node stops. It may be withdrawn until the first of them. */
struct ebb_ale_waiter {
    void (*take)(struct ebb_ale_waiter *waiter, const struct ebb_ale_document *document);
    void (*release)(void *waiter); /* The reports are in the log, unless it refuses them. */

    /* Private. */
    struct ebb_ale_run *run;
    struct ebb_ale_waiter *next;
};

/* The spec passes to the run, and the texts are copied. A row with the id 0 is an Immediate's. */
struct ebb_ale_run *ebb_ale_run_new(struct ebb_ale_site *site, const struct ebb_ale_row *row,
                                    struct ebb_ale_spec *spec, struct ebb_text filters);
void ebb_ale_run_free(struct ebb_ale_run **run); /* Releases its waiters. */

int64_t ebb_ale_run_id(const struct ebb_ale_run *run);
struct ebb_text ebb_ale_run_name(const struct ebb_ale_run *run);
struct ebb_text ebb_ale_run_filters(const struct ebb_ale_run *run); /* Each ends a line. */
const struct ebb_ale_spec *ebb_ale_run_spec(const struct ebb_ale_run *run);
bool ebb_ale_run_is_requested(const struct ebb_ale_run *run);

/* Advance after each of these three. */
void ebb_ale_run_set_subscribed(struct ebb_ale_run *run, bool subscribed, struct ebb_ale_time now);
void ebb_ale_run_add_waiter(struct ebb_ale_run *run, struct ebb_ale_waiter *waiter,
                            struct ebb_ale_time now);
void ebb_ale_run_withdraw(struct ebb_ale_waiter *waiter);

void ebb_ale_run_undefine(struct ebb_ale_run *run); /* Free it afterwards. */

/* Returns when it is next due, by the elapsed clock. */
int64_t ebb_ale_run_advance(struct ebb_ale_run *run, struct ebb_ale_time now);
void ebb_ale_run_interrupt(struct ebb_ale_run *run, struct ebb_ale_time now);

/* Goes on with a spec that had subscribers when the node last ran. Until its first advance, it
 * takes the reads above `progress->after` as those of the cycle that was cut off. */
void ebb_ale_run_resume(struct ebb_ale_run *run, const struct ebb_ale_progress *progress,
                        struct ebb_ale_time now);

/* What an event on `topic` is to the run. */
bool ebb_ale_run_reads_from(const struct ebb_ale_run *run, struct ebb_text topic);
bool ebb_ale_run_has_trigger_on(const struct ebb_ale_run *run, struct ebb_text topic);

/* For the event at the site's position. */
void ebb_ale_run_read(struct ebb_ale_run *run, const struct ebb_ale_read *read);
void ebb_ale_run_signal(struct ebb_ale_run *run, struct ebb_text topic, struct ebb_ale_time now);

#endif
