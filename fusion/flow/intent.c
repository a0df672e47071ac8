#include "fusion/flow/intent.h"

#include "fusion/language/syntax.h"

static const char *stage_name(enum ebb_stage stage, bool of_flow)
{
    static const char *const names[] = {"requested", "withheld", "succeeded", "failed",
                                        "cancelled"};
    return stage == EBB_STAGE_ASKED && of_flow ? "started" : names[stage];
}

void ebb_intent_topic(struct ebb_buffer *topic, const struct ebb_intent *intent,
                      enum ebb_stage stage)
{
    bool runs = ebb_intent_is_run(intent);
    ebb_buffer_add_string(topic, runs ? EBB_FLOW_TOPICS : EBB_CALL_TOPICS);
    ebb_buffer_add_text(topic, intent->name);
    ebb_buffer_add_string(topic, runs ? "" : "/");
    ebb_buffer_add_text(topic, intent->operation);
    ebb_buffer_add_char(topic, '/');
    ebb_buffer_add_string(topic, stage_name(stage, runs));
}

enum ebb_stage ebb_stage_of(struct ebb_text topic)
{
    bool of_flow = ebb_text_starts_with(topic, EBB_FLOW_TOPICS);
    if (!of_flow && !ebb_text_starts_with(topic, EBB_CALL_TOPICS))
        return EBB_STAGES;
    const char *slash = memrchr(topic.bytes, '/', topic.length);
    struct ebb_text last = ebb_text_after(topic, (size_t)(slash + 1 - topic.bytes));
    int stage = 0;
    while (stage < EBB_STAGES && !ebb_text_is(last, stage_name((enum ebb_stage)stage, of_flow)))
        stage++;
    return (enum ebb_stage)stage;
}

struct ebb_part ebb_part_prefixed(struct ebb_text prefix, struct ebb_part part,
                                  struct ebb_arena *arena)
{
    char *key = ebb_arena_alloc(arena, prefix.length + part.key.length + 1);
    memcpy(key, prefix.bytes, prefix.length);
    if (part.key.length > 0)
        memcpy(key + prefix.length, part.key.bytes, part.key.length);
    part.key = (struct ebb_text){key, prefix.length + part.key.length};
    return part;
}

static void add_term(struct ebb_part *parts, size_t *count, const char *key, int64_t value,
                     enum ebb_kind kind, struct ebb_arena *arena)
{
    struct ebb_buffer text = {0};
    if (value == EBB_UNSTATED || (kind == EBB_STRING && value >= EBB_UNBOUNDED))
        return;
    if (kind == EBB_NUMBER)
        ebb_buffer_add_integer(&text, value);
    else
        ebb_duration_format(&text, value);
    parts[(*count)++] = (struct ebb_part){ebb_text_of(key), ebb_arena_take(arena, &text), kind};
}

void ebb_intent_complete(const struct ebb_intent *intent, struct ebb_part *parts, size_t *count,
                         struct ebb_arena *arena)
{
    for (size_t i = 0; i < *count; i++)
        parts[i] = ebb_part_prefixed(EBB_TEXT(EBB_ARGUMENT_PREFIX), parts[i], arena);
    if (ebb_intent_is_run(intent)) {
        parts[(*count)++] = (struct ebb_part){EBB_TEXT("flow"), intent->name};
        return;
    }
    parts[(*count)++] = (struct ebb_part){EBB_TEXT("service"), intent->name};
    parts[(*count)++] = (struct ebb_part){EBB_TEXT("operation"), intent->operation};
    add_term(parts, count, "retry", intent->terms.retry, EBB_NUMBER, arena);
    add_term(parts, count, "timeout", intent->terms.timeout, EBB_STRING, arena);
    add_term(parts, count, "expires", intent->terms.expires, EBB_STRING, arena);
}

static struct ebb_text value_of(const struct ebb_event *event, const char *key)
{
    const struct ebb_part *part = ebb_event_part(event, ebb_text_of(key));
    return part != NULL ? part->value : EBB_TEXT("");
}

static int64_t duration_of(const struct ebb_event *event, const char *key)
{
    struct ebb_text text = value_of(event, key);
    struct ebb_error unused;
    int64_t duration;
    return text.length > 0 && ebb_duration_parse(text, &duration, &unused) == EBB_OK ? duration
                                                                                     : EBB_UNSTATED;
}

struct ebb_intent ebb_intent_of(const struct ebb_event *event)
{
    struct ebb_intent intent = {.operation = value_of(event, "operation")};
    intent.name = value_of(event, ebb_intent_is_run(&intent) ? "flow" : "service");
    if (!ebb_text_to_integer(value_of(event, "retry"), &intent.terms.retry))
        intent.terms.retry = EBB_UNSTATED;
    intent.terms.timeout = duration_of(event, "timeout");
    intent.terms.expires = duration_of(event, "expires");
    return intent;
}

struct ebb_event ebb_intent_arguments(const struct ebb_event *event, struct ebb_arena *arena)
{
    struct ebb_part *parts = ebb_arena_alloc(arena, event->part_count * sizeof *parts);
    struct ebb_event arguments = {.parts = parts};
    for (size_t i = 0; i < event->part_count; i++) {
        struct ebb_part part = event->parts[i];
        if (!ebb_text_starts_with(part.key, EBB_ARGUMENT_PREFIX))
            continue;
        part.key = ebb_text_after(part.key, strlen(EBB_ARGUMENT_PREFIX));
        parts[arguments.part_count++] = part;
    }
    return arguments;
}
