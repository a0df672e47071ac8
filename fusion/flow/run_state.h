/* The inside of a run, for run.c, which moves it, and run_record.c, which writes it down. */
#ifndef EBB_FUSION_FLOW_RUN_STATE_H
#define EBB_FUSION_FLOW_RUN_STATE_H

#include "fusion/flow/run.h"
#include "fusion/language/evaluate.h"

/* These values are stored. */
enum ebb_step_state {
    EBB_STEP_PENDING,
    EBB_STEP_RUNNING,
    EBB_STEP_DONE,
    EBB_STEP_FAILED,
    EBB_STEP_CANCELLED,
    EBB_STEP_UNDOING,
    EBB_STEP_UNDONE,
    EBB_STEP_UNDO_FAILED,
    EBB_STEP_STATES,
};

struct ebb_step_record {
    enum ebb_step_state state;
    struct ebb_text error;
    struct ebb_event results;
};

struct ebb_flow_run {
    struct ebb_syntax flow;
    enum ebb_flow_state state;
    size_t at;      /* The step at hand. */
    size_t stopper; /* The one that failed or was cancelled, once the run is no longer running. */
    struct ebb_event arguments;
    struct ebb_step_record *steps;

    struct ebb_arena arena;
    struct ebb_scope scope;
    uint64_t not_numeric;
};

/* Appends a step's name or, if it has none, what it does. */
void ebb_step_name(const struct ebb_flow_run *run, size_t step, struct ebb_buffer *out);

#endif
