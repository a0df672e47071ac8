/* A run written down: for the disk, and as JSON for people. */
#include "fusion/flow/run_state.h"

#include "core/event_encode.h"
#include "core/json.h"
#include "core/wire.h"

enum { FORMAT = 1 };

static void put_parts(struct ebb_buffer *out, const struct ebb_event *event)
{
    ebb_put_count(out, event->part_count);
    for (size_t i = 0; i < event->part_count; i++) {
        ebb_put_text(out, event->parts[i].key);
        ebb_put_text(out, event->parts[i].value);
        ebb_put_count(out, event->parts[i].kind);
    }
}

static struct ebb_event get_parts(struct ebb_reader *in, struct ebb_arena *arena)
{
    size_t count = ebb_get_length(in);
    struct ebb_part *parts = ebb_arena_alloc(arena, count * sizeof *parts);
    for (size_t i = 0; i < count; i++) {
        parts[i].key = ebb_get_text(in);
        parts[i].value = ebb_get_text(in);
        parts[i].kind = (enum ebb_kind)ebb_get_count(in, EBB_JSON);
    }
    return (struct ebb_event){.parts = parts, .part_count = count};
}

void ebb_flow_run_save(const struct ebb_flow_run *run, struct ebb_buffer *progress)
{
    ebb_put_count(progress, FORMAT);
    ebb_put_count(progress, run->state);
    ebb_put_count(progress, run->at);
    ebb_put_count(progress, run->stopper);
    put_parts(progress, &run->arguments);
    for (size_t i = 0; i < run->flow.recipe->step_count; i++) {
        ebb_put_count(progress, run->steps[i].state);
        ebb_put_text(progress, run->steps[i].error);
        put_parts(progress, &run->steps[i].results);
    }
}

enum ebb_status ebb_flow_run_restore(struct ebb_text definition, struct ebb_text progress,
                                     struct ebb_flow_run **run, struct ebb_error *error)
{
    EBB_TRY(ebb_flow_run_new(definition, &EBB_EMPTY_EVENT, run, error));
    struct ebb_flow_run *made = *run;
    struct ebb_reader in = {ebb_arena_text(&made->arena, progress)};
    size_t count = made->flow.recipe->step_count;
    ebb_require(&in, ebb_get_count(&in, FORMAT) == FORMAT);
    made->state = (enum ebb_flow_state)ebb_get_count(&in, EBB_FLOW_STATES - 1);
    made->at = ebb_get_count(&in, count - 1);
    made->stopper = ebb_get_count(&in, count - 1);
    made->arguments = get_parts(&in, &made->arena);
    for (size_t i = 0; i < count; i++) {
        made->steps[i].state = (enum ebb_step_state)ebb_get_count(&in, EBB_STEP_STATES - 1);
        made->steps[i].error = ebb_get_text(&in);
        made->steps[i].results = get_parts(&in, &made->arena);
    }
    if (ebb_require(&in, in.rest.length == 0))
        return EBB_OK;
    ebb_flow_run_free(run);
    return ebb_fail(error, EBB_INVALID, "the flow's saved progress is damaged");
}

const char *ebb_flow_state_name(enum ebb_flow_state state)
{
    static const char *const names[] = {"running", "undoing", "succeeded", "failed", "cancelled"};
    return names[state];
}

static void describe(const struct ebb_flow_run *run, const struct ebb_action *action,
                     struct ebb_buffer *out)
{
    if (action->intent != NULL) {
        ebb_buffer_printf(out, "call %s.%s", action->intent->name.bytes,
                          action->intent->operation.bytes);
        return;
    }
    ebb_buffer_add_string(out, "emit ");
    for (const struct ebb_expr *piece = action->topic; piece != NULL; piece = piece->next) {
        if (piece->kind == EBB_EXPR_LITERAL && ebb_value_has_text(piece->literal.value))
            ebb_buffer_add_text(out, piece->literal.value.text);
        else
            ebb_buffer_printf(out, "{%.*s}", (int)(piece->stop - piece->at),
                              run->flow.text.bytes + piece->at);
    }
}

void ebb_step_name(const struct ebb_flow_run *run, size_t step, struct ebb_buffer *out)
{
    const struct ebb_flow_step *written = &run->flow.recipe->steps[step];
    if (written->name.length > 0)
        ebb_buffer_add_text(out, written->name);
    else
        describe(run, written->action, out);
}

static void write_parts(struct ebb_buffer *out, const char *key, const struct ebb_event *event)
{
    ebb_json_key(out, ebb_text_of(key));
    ebb_encode_parts(out, event);
}

void ebb_flow_run_summarise(const struct ebb_flow_run *run, struct ebb_buffer *out)
{
    struct ebb_buffer name = {0};
    write_parts(out, "arguments", &run->arguments);
    if (run->state == EBB_FLOW_SUCCEEDED)
        return;
    ebb_step_name(run, run->state <= EBB_FLOW_UNDOING ? run->at : run->stopper, &name);
    ebb_json_text(out, "step", ebb_buffer_text(&name));
    ebb_json_optional(out, "error", run->steps[run->stopper].error);
    ebb_buffer_free(&name);
}

static void write_action(const struct ebb_flow_run *run, const char *key,
                         const struct ebb_action *action, struct ebb_buffer *out)
{
    struct ebb_buffer text = {0};
    if (action != NULL)
        describe(run, action, &text);
    ebb_json_optional(out, key, ebb_buffer_text(&text));
    ebb_buffer_free(&text);
}

void ebb_flow_run_list_steps(const struct ebb_flow_run *run, struct ebb_buffer *out)
{
    static const char *const states[] = {"pending",   "running", "done",   "failed",
                                         "cancelled", "undoing", "undone", "undo-failed"};
    ebb_json_open(out, "steps", '[');
    for (size_t i = 0; i < run->flow.recipe->step_count; i++) {
        const struct ebb_flow_step *step = &run->flow.recipe->steps[i];
        ebb_json_open(out, NULL, '{');
        ebb_json_optional(out, "name", step->name);
        write_action(run, "action", step->action, out);
        write_action(run, "undo", step->undo, out);
        ebb_json_string(out, "state", states[run->steps[i].state]);
        ebb_json_optional(out, "error", run->steps[i].error);
        if (run->steps[i].results.part_count > 0)
            write_parts(out, "results", &run->steps[i].results);
        ebb_json_close(out, '}');
    }
    ebb_json_close(out, ']');
}
