/* Takes a run of a flow as far as it can go in this transaction: to its next call, or its end. */
#include "node/actions/ledger_state.h"

#include "core/limits.h"
#include "node/actions/runs.h"

static int64_t store_for(struct ebb_ledger *ledger, const struct ebb_run_row *row,
                         struct ebb_event *event)
{
    event->source = row->source;
    event->rule = row->name;
    event->flags = (unsigned)row->flags;
    return ebb_ledger_store(ledger, event, row->id);
}

static void save(struct ebb_ledger *ledger, const struct ebb_run_row *row)
{
    struct ebb_action_counts *counts = ledger->setup.counts;
    counts->succeeded_flows += row->state == EBB_FLOW_SUCCEEDED ? 1 : 0;
    counts->failed_flows += row->state == EBB_FLOW_FAILED ? 1 : 0;
    counts->cancelled_flows += row->state == EBB_FLOW_CANCELLED ? 1 : 0;
    if (ebb_ledger_is_healthy(ledger))
        ebb_runs_put(ledger->setup.db, row, ledger->setup.failure);
}

/* Not the id of the step's event: a node that is restored from a backup takes the run's later steps
 * again, and gives their events new ids. */
static struct ebb_text key_of_step(const struct ebb_run_row *row, size_t step,
                                   struct ebb_arena *arena)
{
    struct ebb_buffer key = {0};
    ebb_buffer_add_text(&key, row->id);
    ebb_buffer_printf(&key, ".%s-%zu", row->state == EBB_FLOW_RUNNING ? "step" : "undo", step);
    return ebb_arena_take(arena, &key);
}

/* Returns whether the run must now wait, or has ended. */
static bool take_step(struct ebb_ledger *ledger, struct ebb_run_row *row, struct ebb_flow_run *run)
{
    struct ebb_event event;
    struct ebb_text why;
    enum ebb_flow_move move = ebb_flow_run_next(run, &event);
    int64_t position = store_for(ledger, row, &event);
    row->state = ebb_flow_run_state(run);
    row->call = move == EBB_FLOW_CALLS ? position : 0;
    if (move == EBB_FLOW_ENDS)
        row->ended = event.stored;
    if (move != EBB_FLOW_CALLS)
        return move == EBB_FLOW_ENDS;
    struct ebb_pending_call call = {
        position, .key = key_of_step(row, ebb_flow_run_step(run), &ledger->arena),
        .flow = row->position, .is_step = row->state == EBB_FLOW_RUNNING};
    if (ebb_ledger_admit(ledger, &event, call, row->since, &why))
        return true;
    ebb_flow_run_fail(run, why);
    return false;
}

/* Frees the run. */
static void advance(struct ebb_ledger *ledger, struct ebb_run_row *row, struct ebb_flow_run **run)
{
    struct ebb_buffer progress = {0};
    for (bool rests = false; !rests;)
        rests = take_step(ledger, row, *run);
    ebb_flow_run_save(*run, &progress);
    row->progress = ebb_buffer_text(&progress);
    save(ledger, row);
    ebb_buffer_free(&progress);
    ebb_flow_run_free(run);
}

/* For a run that can take no step, not even back. */
static void abandon(struct ebb_ledger *ledger, struct ebb_run_row *row, const char *why)
{
    struct ebb_buffer topic = {0};
    const struct ebb_part parts[] = {{EBB_TEXT("flow"), row->name},
                                     {EBB_TEXT("error"), ebb_text_of(why)}};
    ebb_intent_topic(&topic, &(struct ebb_intent){row->name}, EBB_STAGE_FAILED);
    struct ebb_event event = {.topic = ebb_buffer_text(&topic), .parts = parts, .part_count = 2};
    store_for(ledger, row, &event);
    ebb_buffer_free(&topic);
    row->state = EBB_FLOW_FAILED;
    row->call = 0;
    row->ended = event.stored;
    save(ledger, row);
}

void ebb_ledger_begin_run(struct ebb_ledger *ledger, const struct ebb_event *intent,
                          int64_t position, const char *refusal)
{
    struct ebb_text name = ebb_intent_of(intent).name;
    const struct ebb_flows *flows = ledger->setup.flows(ledger->setup.context);
    struct ebb_event arguments = ebb_intent_arguments(intent, &ledger->arena);
    struct ebb_run_row row = {.position = position,
                              .id = intent->id,
                              .name = name,
                              .source = intent->source,
                              .rule = intent->rule,
                              .definition = ebb_flows_text_of(flows, name),
                              .progress = EBB_TEXT(""),
                              .flags = intent->flags & EBB_INCOMPLETE,
                              .since = ebb_ledger_cause_time(intent),
                              .started = intent->stored,
                              .ended = EBB_NO_TIME};
    struct ebb_flow_run *run;
    struct ebb_error error;
    ledger->setup.counts->started_flows++;
    if (refusal == NULL && ebb_flow_run_new(row.definition, &arguments, &run, &error) == EBB_OK)
        advance(ledger, &row, &run);
    else
        abandon(ledger, &row, refusal != NULL ? refusal : error.message);
}

/* NULL if it cannot be read any more, which ends it. */
static struct ebb_flow_run *revive(struct ebb_ledger *ledger, struct ebb_run_row *row)
{
    struct ebb_flow_run *run;
    struct ebb_error error;
    if (ebb_flow_run_restore(row->definition, row->progress, &run, &error) != EBB_OK)
        abandon(ledger, row, error.message);
    return run;
}

void ebb_ledger_resume_run(struct ebb_ledger *ledger, const struct ebb_pending_call *call,
                           const struct ebb_call_outcome *outcome)
{
    struct ebb_run_row row;
    if (!ebb_ledger_is_healthy(ledger) || ebb_runs_get(ledger->setup.db, call->flow, &ledger->arena,
                                                       &row, ledger->setup.failure) != EBB_OK)
        return;
    struct ebb_flow_run *run = revive(ledger, &row);
    if (run == NULL)
        return;
    if (outcome->ending == EBB_CALL_SUCCEEDED)
        ebb_flow_run_succeed(run, &outcome->results);
    else if (outcome->ending != EBB_CALL_CANCELLED && (call->is_in_doubt || outcome->is_in_doubt))
        ebb_flow_run_fail_in_doubt(run, outcome->error);
    else
        ebb_flow_run_fail(run, outcome->error);
    advance(ledger, &row, &run);
}

enum ebb_status ebb_ledger_start_flow(struct ebb_ledger *ledger, struct ebb_text name,
                                      const struct ebb_event *arguments, struct ebb_buffer *id,
                                      struct ebb_error *error)
{
    EBB_TRY(ebb_flows_check_run(ledger->setup.flows(ledger->setup.context), name, arguments->parts,
                                arguments->part_count, error));
    ebb_arena_reset(&ledger->arena);
    struct ebb_intent intent = {name};
    struct ebb_buffer topic = {0};
    size_t count = arguments->part_count;
    struct ebb_part *parts =
        ebb_arena_alloc(&ledger->arena, (count + EBB_INTENT_OWN_PARTS) * sizeof *parts);
    for (size_t i = 0; i < count; i++)
        parts[i] = arguments->parts[i];
    ebb_intent_complete(&intent, parts, &count, &ledger->arena);
    ebb_intent_topic(&topic, &intent, EBB_STAGE_ASKED);
    struct ebb_event event = {
        .topic = ebb_buffer_text(&topic), .parts = parts, .part_count = count};
    bool fits = ebb_event_size(&event) <= EBB_MAX_EVENT_BYTES;
    if (fits) {
        int64_t position = ebb_ledger_store(ledger, &event, EBB_TEXT(""));
        ebb_buffer_add_text(id, event.id);
        ebb_ledger_begin_run(ledger, &event, position, NULL);
    }
    ebb_buffer_free(&topic);
    return fits ? EBB_OK
                : ebb_fail(error, EBB_TOO_LARGE, "the arguments are past the limit of 1 MiB");
}

enum ebb_status ebb_ledger_cancel_flow(struct ebb_ledger *ledger, struct ebb_text id,
                                       struct ebb_error *error)
{
    struct ebb_run_row row;
    struct ebb_pending_call call;
    ebb_arena_reset(&ledger->arena);
    EBB_TRY(ebb_runs_find(ledger->setup.db, id, &ledger->arena, &row, error));
    if (row.state == EBB_FLOW_UNDOING)
        return ebb_fail(error, EBB_CONFLICT,
                        "the flow is undoing its steps already; \"ebbtide calls cancel\" gives up "
                        "an undo that is stuck");
    if (row.state != EBB_FLOW_RUNNING)
        return ebb_fail(error, EBB_CONFLICT, "the flow has ended already: it %s%s",
                        row.state == EBB_FLOW_CANCELLED ? "was " : "",
                        ebb_flow_state_name(row.state));
    struct ebb_call_outcome outcome = {EBB_CALL_CANCELLED,
                                       .error = EBB_TEXT("the flow was cancelled")};
    ebb_ledger_close_call(ledger, row.call, &outcome, &call);
    struct ebb_flow_run *run = revive(ledger, &row);
    if (run != NULL) {
        ebb_flow_run_cancel(run);
        advance(ledger, &row, &run);
    }
    return EBB_OK;
}
