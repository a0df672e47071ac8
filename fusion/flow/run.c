#include "fusion/flow/run_state.h"

#include <stdlib.h>

#include "core/limits.h"
#include "core/memory.h"
#include "core/topic.h"
#include "fusion/flow/intent.h"
#include "fusion/language/parser.h"

/* The parts of an event in the making. */
struct draft {
    struct ebb_part *parts;
    size_t count, capacity;
};

static enum ebb_status parse(struct ebb_text definition, struct ebb_syntax *flow,
                             struct ebb_error *error)
{
    struct ebb_rule_source source = {"the flow", definition};
    struct ebb_negotiation none = {0};
    struct ebb_parser parser;
    EBB_TRY(ebb_parser_start(&parser, &source, error));
    enum ebb_status status = ebb_parse_statement(&parser, flow, &none);
    ebb_negotiation_free(&none);
    EBB_TRY(status);
    return flow->recipe != NULL ? EBB_OK : ebb_fail(error, EBB_INVALID, "the text is no flow");
}

static struct ebb_event copy_of_parts(struct ebb_flow_run *run, const struct ebb_event *event)
{
    struct ebb_event parts = {.parts = event->parts, .part_count = event->part_count};
    return ebb_event_copy(&run->arena, &parts);
}

enum ebb_status ebb_flow_run_new(struct ebb_text definition, const struct ebb_event *arguments,
                                 struct ebb_flow_run **run, struct ebb_error *error)
{
    struct ebb_flow_run *made = *run = ebb_alloc(sizeof *made);
    enum ebb_status status = parse(definition, &made->flow, error);
    if (status != EBB_OK) {
        ebb_flow_run_free(run);
        return status;
    }
    made->scope.not_numeric = &made->not_numeric;
    made->arguments = copy_of_parts(made, arguments);
    made->steps =
        ebb_arena_alloc(&made->arena, made->flow.recipe->step_count * sizeof *made->steps);
    return EBB_OK;
}

void ebb_flow_run_free(struct ebb_flow_run **run)
{
    if (*run == NULL)
        return;
    ebb_syntax_free(&(*run)->flow);
    ebb_scope_free(&(*run)->scope);
    ebb_arena_free(&(*run)->arena);
    free(*run);
    *run = NULL;
}

enum ebb_flow_state ebb_flow_run_state(const struct ebb_flow_run *run)
{
    return run->state;
}

size_t ebb_flow_run_step(const struct ebb_flow_run *run)
{
    return run->at + 1;
}

void ebb_flow_run_succeed(struct ebb_flow_run *run, const struct ebb_event *results)
{
    struct ebb_step_record *step = &run->steps[run->at];
    step->state = run->state == EBB_FLOW_RUNNING ? EBB_STEP_DONE : EBB_STEP_UNDONE;
    if (run->state == EBB_FLOW_RUNNING)
        step->results = copy_of_parts(run, results);
}

static void stop_at_step(struct ebb_flow_run *run, enum ebb_step_state state, struct ebb_text why)
{
    struct ebb_step_record *step = &run->steps[run->at];
    struct ebb_buffer error = {0};
    if (step->error.length > 0) /* It was in doubt. */
        ebb_buffer_printf(&error, "%.*s; its undo failed too: ", (int)step->error.length,
                          step->error.bytes);
    ebb_buffer_add_text(&error, why);
    step->state = state;
    step->error = ebb_arena_take(&run->arena, &error);
    if (run->state == EBB_FLOW_RUNNING)
        run->stopper = run->at;
    run->state = EBB_FLOW_UNDOING;
}

void ebb_flow_run_fail(struct ebb_flow_run *run, struct ebb_text why)
{
    stop_at_step(run, run->state == EBB_FLOW_RUNNING ? EBB_STEP_FAILED : EBB_STEP_UNDO_FAILED, why);
}

/* Whether `expr`, or any that follows it in its list, reads a result of `step`. */
static bool any_reads_result(const struct ebb_expr *expr, struct ebb_text step)
{
    for (; expr != NULL; expr = expr->next) {
        struct ebb_text key = expr->kind == EBB_EXPR_FIELD ? expr->name.field.key : EBB_TEXT("");
        struct ebb_text owner;
        if ((ebb_text_take_until(&key, '.', &owner) && ebb_text_equal(owner, step)) ||
            any_reads_result(expr->operands, step))
            return true;
    }
    return false;
}

static bool undo_needs_results(const struct ebb_flow_step *step)
{
    for (const struct ebb_assignment *part = step->undo->assignments; part; part = part->next) {
        if (part->value != NULL ? any_reads_result(part->value, step->name)
                                : ebb_text_equal(part->field.key, step->name))
            return true;
    }
    return any_reads_result(step->undo->topic, step->name);
}

void ebb_flow_run_fail_in_doubt(struct ebb_flow_run *run, struct ebb_text why)
{
    const struct ebb_flow_step *step = &run->flow.recipe->steps[run->at];
    if (run->state != EBB_FLOW_RUNNING || step->undo == NULL) {
        ebb_flow_run_fail(run, why);
        return;
    }
    stop_at_step(run, EBB_STEP_DONE, why);
    /* Without the argument that says what to undo, a service might undo anything. */
    if (undo_needs_results(step))
        ebb_flow_run_fail(run, EBB_TEXT("it needs the step's results, which never came"));
}

void ebb_flow_run_cancel(struct ebb_flow_run *run)
{
    stop_at_step(run, EBB_STEP_CANCELLED, EBB_TEXT("the flow was cancelled"));
}

static void add(struct draft *draft, struct ebb_part part)
{
    draft->parts = ebb_grow(draft->parts, &draft->capacity, draft->count + 1 + EBB_INTENT_OWN_PARTS,
                            sizeof part);
    draft->parts[draft->count++] = part;
}

/* Empties `draft`. */
static void move_parts(struct ebb_flow_run *run, struct draft *draft, struct ebb_event *event)
{
    event->parts = ebb_arena_copy(&run->arena, draft->parts, draft->count * sizeof *draft->parts);
    event->part_count = draft->count;
    free(draft->parts);
    *draft = (struct draft){0};
}

/* What expressions read: the arguments, and each result as STEP.KEY. */
static struct ebb_event known_values(struct ebb_flow_run *run)
{
    struct draft draft = {0};
    struct ebb_event values = EBB_EMPTY_EVENT;
    for (size_t i = 0; i < run->arguments.part_count; i++)
        add(&draft, run->arguments.parts[i]);
    for (size_t i = 0; i < run->flow.recipe->step_count; i++) {
        struct ebb_text name = run->flow.recipe->steps[i].name;
        struct ebb_text prefix =
            ebb_part_prefixed(name, (struct ebb_part){EBB_TEXT(".")}, &run->arena).key;
        for (size_t j = 0; name.length > 0 && j < run->steps[i].results.part_count; j++)
            add(&draft, ebb_part_prefixed(prefix, run->steps[i].results.parts[j], &run->arena));
    }
    move_parts(run, &draft, &values);
    return values;
}

static bool is_taken(const struct ebb_action *action, const struct draft *draft,
                     struct ebb_text key)
{
    for (const struct ebb_assignment *named = action->assignments; named; named = named->next) {
        if (named->value != NULL && ebb_text_equal(named->field.key, key))
            return true;
    }
    struct ebb_event so_far = {.parts = draft->parts, .part_count = draft->count};
    return ebb_event_part(&so_far, key) != NULL;
}

static void copy_results(const struct ebb_flow_run *run, const struct ebb_action *action,
                         struct ebb_text step_name, struct draft *draft)
{
    size_t step = 0;
    while (!ebb_text_equal(run->flow.recipe->steps[step].name, step_name))
        step++;
    const struct ebb_event *results = &run->steps[step].results;
    for (size_t i = 0; i < results->part_count; i++) {
        if (!is_taken(action, draft, results->parts[i].key))
            add(draft, results->parts[i]);
    }
}

static void draft_parts(struct ebb_flow_run *run, const struct ebb_action *action,
                        struct ebb_event *event)
{
    struct draft draft = {ebb_resize(NULL, EBB_INTENT_OWN_PARTS, sizeof *draft.parts), 0,
                          EBB_INTENT_OWN_PARTS};
    for (const struct ebb_assignment *part = action->assignments; part; part = part->next) {
        struct ebb_value value =
            part->value != NULL ? ebb_evaluate_text(part->value, &run->scope) : EBB_MISSING;
        if (ebb_value_has_text(value))
            add(&draft, (struct ebb_part){part->field.key, value.text, (enum ebb_kind)value.type});
        else if (part->value == NULL)
            copy_results(run, action, part->field.key, &draft);
    }
    if (action->intent != NULL)
        ebb_intent_complete(action->intent, draft.parts, &draft.count, &run->arena);
    move_parts(run, &draft, event);
}

static enum ebb_status draft_topic(struct ebb_flow_run *run, const struct ebb_action *action,
                                   struct ebb_event *event, struct ebb_error *error)
{
    struct ebb_buffer topic = {0};
    bool whole = true;
    for (const struct ebb_expr *piece = action->topic; whole && piece; piece = piece->next) {
        struct ebb_value value = ebb_evaluate_text(piece, &run->scope);
        whole = ebb_value_has_text(value);
        if (whole && topic.length <= EBB_MAX_TOPIC_BYTES)
            ebb_buffer_add_text(&topic, value.text);
    }
    event->topic = ebb_arena_take(&run->arena, &topic);
    if (!whole)
        return ebb_fail(error, EBB_INVALID, "a value in its topic is missing");
    return action->intent != NULL ? EBB_OK : ebb_topic_check(event->topic, error);
}

static enum ebb_status draft_action(struct ebb_flow_run *run, const struct ebb_action *action,
                                    struct ebb_event *event, struct ebb_error *error)
{
    struct ebb_event values = known_values(run);
    run->scope.event = &values;
    event->class_name = action->class_name;
    draft_parts(run, action, event);
    enum ebb_status status = draft_topic(run, action, event, error);
    run->scope.event = NULL;
    EBB_TRY(status);
    if (event->part_count > EBB_MAX_PARTS || ebb_event_size(event) > EBB_MAX_EVENT_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "its event is past the limit of 1 MiB or 1,024 parts");
    return EBB_OK;
}

static void add_what_went_wrong(struct ebb_flow_run *run, struct draft *draft)
{
    struct ebb_buffer text = {0};
    ebb_step_name(run, run->stopper, &text);
    add(draft, (struct ebb_part){EBB_TEXT("step"), ebb_arena_take(&run->arena, &text)});
    add(draft, (struct ebb_part){EBB_TEXT("error"), run->steps[run->stopper].error});
    for (size_t i = 0; i <= run->stopper; i++) {
        if (run->steps[i].state != EBB_STEP_UNDO_FAILED)
            continue;
        ebb_buffer_add_string(&text, text.length > 0 ? ", " : "");
        ebb_step_name(run, i, &text);
    }
    if (text.length > 0)
        add(draft, (struct ebb_part){EBB_TEXT("undo_failed"), ebb_arena_take(&run->arena, &text)});
}

static void end(struct ebb_flow_run *run, struct ebb_event *event)
{
    struct ebb_intent intent = {run->flow.name};
    struct ebb_buffer topic = {0};
    struct draft draft = {0};
    bool succeeded = run->state == EBB_FLOW_RUNNING;
    bool cancelled = run->steps[run->stopper].state == EBB_STEP_CANCELLED;
    run->state = succeeded ? EBB_FLOW_SUCCEEDED : cancelled ? EBB_FLOW_CANCELLED : EBB_FLOW_FAILED;
    ebb_intent_topic(&topic, &intent,
                     succeeded   ? EBB_STAGE_SUCCEEDED
                     : cancelled ? EBB_STAGE_CANCELLED
                                 : EBB_STAGE_FAILED);
    event->topic = ebb_arena_take(&run->arena, &topic);
    add(&draft, (struct ebb_part){EBB_TEXT("flow"), run->flow.name});
    if (!succeeded)
        add_what_went_wrong(run, &draft);
    for (size_t i = 0; i < run->arguments.part_count; i++) {
        add(&draft,
            ebb_part_prefixed(EBB_TEXT(EBB_ARGUMENT_PREFIX), run->arguments.parts[i], &run->arena));
        struct ebb_event so_far = {
            .topic = event->topic, .parts = draft.parts, .part_count = draft.count};
        if (ebb_event_size(&so_far) > EBB_MAX_EVENT_BYTES)
            draft.count--; /* The event that started the run has it. */
    }
    move_parts(run, &draft, event);
}

/* Moves to the next step that has something to do, and gives that. NULL if there is none. */
static const struct ebb_action *take_action(struct ebb_flow_run *run)
{
    const struct ebb_recipe *recipe = run->flow.recipe;
    bool forward = run->state == EBB_FLOW_RUNNING;
    for (size_t i = 0; i < recipe->step_count; i++) {
        size_t at = forward ? i : recipe->step_count - 1 - i;
        const struct ebb_action *action =
            forward ? recipe->steps[at].action : recipe->steps[at].undo;
        if (action == NULL || run->steps[at].state != (forward ? EBB_STEP_PENDING : EBB_STEP_DONE))
            continue;
        run->at = at;
        run->steps[at].state = forward ? EBB_STEP_RUNNING : EBB_STEP_UNDOING;
        return action;
    }
    return NULL;
}

enum ebb_flow_move ebb_flow_run_next(struct ebb_flow_run *run, struct ebb_event *event)
{
    struct ebb_error error;
    for (const struct ebb_action *action; (action = take_action(run)) != NULL;) {
        *event = EBB_EMPTY_EVENT;
        if (draft_action(run, action, event, &error) != EBB_OK) {
            ebb_flow_run_fail(run, ebb_text_of(error.message));
            continue;
        }
        if (action->intent != NULL)
            return EBB_FLOW_CALLS;
        ebb_flow_run_succeed(run, event); /* Its parts are its results. */
        return EBB_FLOW_EMITS;
    }
    *event = EBB_EMPTY_EVENT;
    end(run, event);
    return EBB_FLOW_ENDS;
}
