/* One run of a flow. It does no I/O and reads no clock: it says what is next, and is told how that
 * went.
 *
 *     running --> succeeded
 *        | a step fails, or the run is cancelled
 *     undoing --> failed, or cancelled
 *
 *   (1) Steps are taken one at a time. Those that succeeded are undone, the last first, and an undo
 *       that fails stops none of the others. So is a step that may have had its effect.
 *   (2) A run goes by the text that it was started with, which its host keeps with its progress. */
#ifndef EBB_FUSION_FLOW_RUN_H
#define EBB_FUSION_FLOW_RUN_H

#include "core/event.h"

struct ebb_flow_run;

/* These values are stored. */
enum ebb_flow_state {
    EBB_FLOW_RUNNING,
    EBB_FLOW_UNDOING,
    EBB_FLOW_SUCCEEDED,
    EBB_FLOW_FAILED,
    EBB_FLOW_CANCELLED,
    EBB_FLOW_STATES,
};

const char *ebb_flow_state_name(enum ebb_flow_state state);

/* `definition` is the text of one flow. Both copy what they need, and leave `*run` NULL if they
 * fail. Only the parts of `arguments` count. */
enum ebb_status ebb_flow_run_new(struct ebb_text definition, const struct ebb_event *arguments,
                                 struct ebb_flow_run **run, struct ebb_error *error);
enum ebb_status ebb_flow_run_restore(struct ebb_text definition, struct ebb_text progress,
                                     struct ebb_flow_run **run, struct ebb_error *error);
void ebb_flow_run_save(const struct ebb_flow_run *run, struct ebb_buffer *progress);
void ebb_flow_run_free(struct ebb_flow_run **run);

enum ebb_flow_move {
    EBB_FLOW_CALLS, /* The event is an intent. Tell its outcome before asking again. */
    EBB_FLOW_EMITS,
    EBB_FLOW_ENDS, /* The event says how. */
};

/* Gives the next event to store: its topic, its parts, and its class as that was written. They are
 * valid until the run is freed. */
enum ebb_flow_move ebb_flow_run_next(struct ebb_flow_run *run, struct ebb_event *event);

/* The outcome of the call under way. */
void ebb_flow_run_succeed(struct ebb_flow_run *run, const struct ebb_event *results);
void ebb_flow_run_fail(struct ebb_flow_run *run, struct ebb_text why);
/* It has failed, but its service may have acted on a request that got no answer. */
void ebb_flow_run_fail_in_doubt(struct ebb_flow_run *run, struct ebb_text why);

/* In place of an outcome, while the run is EBB_FLOW_RUNNING. */
void ebb_flow_run_cancel(struct ebb_flow_run *run);

enum ebb_flow_state ebb_flow_run_state(const struct ebb_flow_run *run);

/* The step that is being taken or undone, counted from 1. */
size_t ebb_flow_run_step(const struct ebb_flow_run *run);

/* Each appends members to an open JSON object: `arguments`, `step` and `error`; and `steps`. */
void ebb_flow_run_summarise(const struct ebb_flow_run *run, struct ebb_buffer *out);
void ebb_flow_run_list_steps(const struct ebb_flow_run *run, struct ebb_buffer *out);

#endif
