#include "tests/fuzz/story.h"

#include "fusion/flow/catalog.h"
#include "fusion/flow/intent.h"
#include "fusion/flow/run.h"
#include "tests/fuzz/checks.h"

#define LONGEST_STEP (INT64_C(400) * 86400000)

enum { MOST_STEPS = 48, STATE_BYTES = 64 * 1024, MOST_TOLD_BYTES = 32 * 1024 };

/* Every other call fails, and the run is restored from its record after each step. */
static void run_flow(struct story *story, const struct ebb_event *intent)
{
    struct ebb_arena arena = {0};
    struct ebb_buffer progress = {0};
    struct ebb_error error;
    struct ebb_flow_run *run;
    struct ebb_event arguments = ebb_intent_arguments(intent, &arena);
    struct ebb_text text = ebb_flows_text_of(story->flows, ebb_intent_of(intent).name);
    REQUIRE_OK(ebb_flow_run_new(text, &arguments, &run, &error), &error);
    enum ebb_flow_move move = EBB_FLOW_EMITS;
    for (int64_t luck = story->ids; move != EBB_FLOW_ENDS; luck++) {
        struct ebb_event event = EBB_EMPTY_EVENT;
        move = ebb_flow_run_next(run, &event);
        require_sound_event(&event);
        if (move == EBB_FLOW_CALLS && luck % 3 == 0)
            (luck % 2 == 0 ? ebb_flow_run_fail : ebb_flow_run_fail_in_doubt)(run, EBB_TEXT("no"));
        else if (move == EBB_FLOW_CALLS)
            ebb_flow_run_succeed(run, &arguments);
        ebb_buffer_truncate(&progress, 0);
        ebb_flow_run_save(run, &progress);
        ebb_flow_run_free(&run);
        REQUIRE_OK(ebb_flow_run_restore(text, ebb_buffer_text(&progress), &run, &error), &error);
    }
    ebb_flow_run_free(&run);
    ebb_buffer_free(&progress);
    ebb_arena_free(&arena);
}

static struct ebb_text next_id(struct story *story, struct ebb_buffer *id)
{
    ebb_buffer_truncate(id, 0);
    ebb_buffer_add_integer(id, ++story->ids);
    return ebb_buffer_text(id);
}

static void take_derived(void *context, struct ebb_event *event)
{
    struct story *story = context;
    event->id = next_id(story, &story->derived_id);
    if (story->told.length > MOST_TOLD_BYTES || story->is_forged)
        return;
    ebb_encode_event(&story->told, event);
    if (story->restarts) /* Its twin has checked the same event. */
        return;
    require_sound_event(event);
    if (ebb_text_starts_with(event->topic, EBB_FLOW_TOPICS) &&
        ebb_stage_of(event->topic) == EBB_STAGE_ASKED)
        run_flow(story, event);
}

static enum ebb_status load(struct story *story, struct ebb_error *error)
{
    struct ebb_engine_settings settings = EBB_ENGINE_DEFAULTS;
    settings.max_state_bytes = STATE_BYTES;
    EBB_TRY(ebb_engine_load(story->engine, story->sources, story->source_count, &settings, error));
    story->flows = ebb_engine_flows(story->engine);
    return EBB_OK;
}

bool story_begin(struct story *story)
{
    struct ebb_error error;
    story->engine = ebb_engine_new(take_derived, story);
    if (!accepted(load(story, &error), &error))
        return false;
    ebb_engine_advance(story->engine, story->clock = NOW);
    return true;
}

bool story_restore(struct story *story, struct ebb_text checkpoint)
{
    struct ebb_error error;
    ebb_engine_free(&story->engine);
    story->engine = ebb_engine_new(take_derived, story);
    if (!accepted(ebb_engine_restore(story->engine, checkpoint, &error), &error))
        return false;
    story->flows = ebb_engine_flows(story->engine);
    return true;
}

static void restart(struct story *story)
{
    struct ebb_buffer saved = {0};
    ebb_engine_save(story->engine, &saved);
    REQUIRE(story_restore(story, ebb_buffer_text(&saved)));
    ebb_buffer_free(&saved);
}

static enum ebb_status feed(void *context, struct ebb_event *given, struct ebb_error *error)
{
    struct story *story = context;
    struct ebb_arena changes = {0};
    if (given->time == EBB_NO_TIME && given->end == EBB_NO_TIME) {
        given->end = story->clock - story->delay;
        given->time = given->end - story->duration;
    }
    story->delay = story->duration = 0;
    EBB_TRY(ebb_event_complete(given, error));
    struct ebb_event event = *given;
    if (ebb_engine_ingress(story->engine, &event, &changes) == EBB_INGRESS_KEEP) {
        if (!story->restarts)
            require_sound_event(&event);
        event.id = next_id(story, &story->id);
        event.stored = story->clock;
        if (event.end < ebb_engine_horizon(story->engine, event.topic))
            event.flags |= EBB_LATE;
        ebb_engine_feed(story->engine, &event);
    }
    ebb_arena_free(&changes);
    return EBB_OK;
}

static void advance(struct story *story, int64_t by)
{
    int64_t due = ebb_engine_next_due(story->engine), ids = story->ids;
    ebb_engine_advance(story->engine, story->clock += by);
    REQUIRE(story->clock >= due || story->ids == ids || story->is_forged);
}

static void hear(struct story *story, int64_t behind, bool stays)
{
    struct ebb_child_report report = {
        "child", EBB_TEXT("#"), {stays, {{"child", story->clock - behind}}}, story->clock};
    ebb_engine_hear(story->engine, &report);
    ebb_engine_advance(story->engine, story->clock);
}

static bool take_step(struct story *story, struct ebb_text line)
{
    struct ebb_error error;
    if (ebb_text_starts_with(line, "{"))
        return accepted(decode_events(line, SIZE_MAX, feed, story, &error), &error);
    char step = take_letter(&line);
    if (step == 'p' || step == 'u')
        return accepted(ebb_engine_pause(story->engine, line, step == 'p', &error), &error);
    int64_t number = (int64_t)(take_number(&line) % LONGEST_STEP);
    if (step == '+')
        advance(story, number);
    else if (step == '!')
        ebb_engine_resume(story->engine, story->clock += number);
    else if (step == '<')
        story->delay = number;
    else if (step == '~')
        story->duration = number;
    else if (step == 'h' || step == 'H')
        hear(story, number, step == 'h');
    else if (step == 'l')
        REQUIRE_OK(load(story, &error), &error);
    else if (step == 's' && story->restarts)
        restart(story);
    return step != '\0' && strchr("+!<~hHls", step) != NULL;
}

bool story_tell(struct story *story, struct ebb_text lines)
{
    bool good = true;
    for (int step = 0; step < MOST_STEPS && lines.length > 0; step++)
        good = take_step(story, take_line(&lines)) && good;
    if (story->restarts)
        restart(story);
    return good;
}

void story_finish(struct story *story)
{
    struct ebb_buffer said = {0};
    struct ebb_error error;
    struct ebb_statement_summary summary;
    ebb_engine_list(story->engine, &said);
    ebb_buffer_add_text(&story->told, ebb_buffer_text(&said));
    for (size_t i = 0; ebb_engine_statement(story->engine, i, &summary); i++) {
        REQUIRE_OK(ebb_engine_explain(story->engine, summary.name, &said, &error), &error);
        ebb_buffer_add_char(&said, '\n');
    }
    require_json(ebb_buffer_text(&said));
    ebb_buffer_free(&said);
    ebb_engine_finish(story->engine, story->clock + LONGEST_STEP);
}

void story_end(struct story *story)
{
    ebb_engine_free(&story->engine);
    ebb_buffer_free(&story->told);
    ebb_buffer_free(&story->id);
    ebb_buffer_free(&story->derived_id);
}
