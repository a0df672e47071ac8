#include "fusion/engine/emit.h"

#include "core/limits.h"
#include "core/memory.h"
#include "core/topic.h"
#include "fusion/engine/runtime.h"
#include "fusion/flow/intent.h"

/* An emit with its constants at hand, so that a match need not go to the syntax for them. */
struct ebb_emit {
    const struct ebb_emit *next;
    const struct ebb_action *action;
    struct ebb_text rule;
    struct ebb_text topic; /* Empty unless it is constant, and that of a plain emit. */
    struct ebb_text class_name;
    size_t count;
    struct piece {
        const struct ebb_assignment *assignment; /* NULL if `part` is constant. */
        struct ebb_part part;
    } pieces[];
};

static size_t size_of(const struct ebb_action *action)
{
    size_t size = sizeof(struct ebb_emit);
    for (const struct ebb_assignment *part = action->assignments; part; part = part->next)
        size += sizeof(struct piece);
    return size;
}

size_t ebb_emits_size(const struct ebb_syntax *syntax)
{
    size_t size = 0;
    for (const struct ebb_action *action = syntax->actions; action; action = action->next)
        size += action->kind == EBB_ACTION_EMIT ? size_of(action) : 0;
    return size;
}

static bool is_constant(const struct ebb_expr *expr)
{
    return expr != NULL && expr->kind == EBB_EXPR_LITERAL &&
           ebb_value_has_text(expr->literal.value);
}

/* Returns the slots that it reads. */
static uint32_t prepare(struct ebb_emit *emit)
{
    const struct ebb_action *action = emit->action;
    uint32_t slots = 0;
    if (is_constant(action->topic) && action->topic->next == NULL && action->intent == NULL)
        emit->topic = action->topic->literal.value.text;
    for (const struct ebb_expr *piece = action->topic; piece != NULL; piece = piece->next)
        slots |= piece->slots;
    for (const struct ebb_assignment *part = action->assignments; part; part = part->next) {
        struct piece *piece = &emit->pieces[emit->count++];
        if (is_constant(part->value))
            piece->part = (struct ebb_part){part->field.key, part->value->literal.value.text,
                                            (enum ebb_kind)part->value->literal.value.type};
        else
            piece->assignment = part;
        slots |= part->value != NULL ? part->value->slots : 1U << part->slot;
    }
    return slots;
}

void ebb_emits_prepare(struct ebb_statement *statement, void *room)
{
    const struct ebb_syntax *syntax = &statement->syntax;
    const struct ebb_emit **link = &statement->emits;
    for (const struct ebb_action *action = syntax->actions; action; action = action->next) {
        if (action->kind != EBB_ACTION_EMIT)
            continue;
        struct ebb_emit *emit = room;
        *emit = (struct ebb_emit){
            .action = action, .rule = syntax->name, .class_name = action->class_name};
        statement->emitted_slots |= prepare(emit);
        *link = emit;
        link = &emit->next;
        room = (char *)room + size_of(action);
    }
    /* Only one event is kept as a draft, and a cooldown must judge each match. */
    const struct ebb_action *first = syntax->actions;
    if (first == NULL || first->kind != EBB_ACTION_EMIT || first->next != NULL ||
        first->intent != NULL || syntax->cooldown > 0)
        statement->emitted_slots = UINT32_MAX;
}

EBB_INLINE struct ebb_part *next_part(struct ebb_engine *engine, size_t *count)
{
    if (*count == engine->part_capacity)
        engine->parts =
            ebb_grow(engine->parts, &engine->part_capacity, *count + 1, sizeof *engine->parts);
    return &engine->parts[(*count)++];
}

void ebb_draft_part(struct ebb_engine *engine, size_t *count, struct ebb_text key,
                    struct ebb_value value)
{
    if (ebb_value_has_text(value))
        *next_part(engine, count) = (struct ebb_part){key, value.text, (enum ebb_kind)value.type};
}

/* It takes the place of a copied part with that key. */
static void name_the_cut_off(struct ebb_statement *statement, size_t *count)
{
    struct ebb_engine *engine = statement->engine;
    struct ebb_part part = {EBB_TEXT("cut_off"), ebb_text_of(statement->restraint.doubted)};
    for (size_t i = 0; i < *count; i++) {
        if (ebb_text_equal(engine->parts[i].key, part.key)) {
            engine->parts[i] = part;
            return;
        }
    }
    ebb_draft_part(engine, count, part.key, ebb_string_value(part.value));
}

EBB_INLINE void set_times(struct ebb_event *event, const struct ebb_match *match)
{
    event->time = ebb_max(EBB_MIN_TIME, ebb_min(match->time, EBB_MAX_TIME));
    event->end = ebb_max(EBB_MIN_TIME, ebb_min(match->end, EBB_MAX_TIME));
}

/* The caller has set the class of the draft. */
EBB_INLINE void emit_draft(struct ebb_statement *statement, const struct ebb_match *match,
                           struct ebb_text rule, struct ebb_text topic, size_t count)
{
    struct ebb_engine *engine = statement->engine;
    struct ebb_event *event = &engine->draft;
    const struct ebb_row *first = engine->scope.rows[EBB_FIRST_SLOT];
    event->flags = match->flags;
    if (statement->restraint.doubted != NULL && ebb_is_doubtful(statement, match)) {
        event->flags |= EBB_INCOMPLETE;
        name_the_cut_off(statement, &count);
    }
    set_times(event, match);
    event->id = event->device = EBB_TEXT("");
    event->topic = topic;
    event->source = first != NULL ? ebb_row_text(first, EBB_COLUMN_SOURCE) : EBB_TEXT("");
    event->rule = rule;
    event->stored = EBB_NO_TIME;
    event->parts = engine->parts;
    event->part_count = count;
    event->causes = match->causes;
    event->cause_count = match->cause_count;
    event->causes_omitted = match->causes_omitted;
    if (count > EBB_MAX_PARTS) {
        ebb_note_refusal(statement, "an emit", "the event is past the limit of 1,024 parts");
    } else if (ebb_event_size(event) > EBB_MAX_EVENT_BYTES) {
        ebb_note_refusal(statement, "an emit", "the event is past the size limit of 1 MiB");
    } else {
        statement->counts[EBB_COUNT_EMITTED]++;
        if (engine->enricher != NULL)
            ebb_engine_enrich(engine, event);
        ebb_publish(statement, event, statement->feeds);
    }
}

void ebb_emit_draft(struct ebb_statement *statement, const struct ebb_match *match,
                    struct ebb_text topic, size_t count)
{
    statement->engine->draft.class_name = EBB_TEXT("");
    emit_draft(statement, match, statement->syntax.name, topic, count);
}

EBB_APART bool make_topic(struct ebb_statement *statement, const struct ebb_expr *pieces,
                          struct ebb_text *topic)
{
    struct ebb_engine *engine = statement->engine;
    struct ebb_error error;
    ebb_buffer_truncate(&engine->topic, 0);
    for (; pieces != NULL && engine->topic.length <= EBB_MAX_TOPIC_BYTES; pieces = pieces->next) {
        struct ebb_value value = ebb_evaluate_text(pieces, &engine->scope);
        if (!ebb_value_has_text(value)) {
            ebb_note_refusal(statement, "an emit", "a value in its topic is missing");
            return false;
        }
        ebb_buffer_add_text(&engine->topic, value.text);
    }
    *topic = ebb_buffer_text(&engine->topic);
    if (ebb_topic_check(*topic, &error) == EBB_OK)
        return true;
    ebb_note_refusal(statement, "an emit", error.message);
    return false;
}

/* A part that the action names wins over a copied one, and so does one copied earlier. */
EBB_APART void copy_parts(struct ebb_statement *statement, const struct ebb_action *action,
                          const struct ebb_row *row, size_t *count)
{
    struct ebb_engine *engine = statement->engine;
    size_t earlier = *count;
    for (size_t at = statement->syntax.column_count; row != NULL && at < row->count; at += 2) {
        struct ebb_text key = ebb_row_text(row, at);
        bool taken = false;
        for (const struct ebb_assignment *named = action->assignments; named; named = named->next)
            taken = taken || (named->value != NULL && ebb_name_equal(named->field.key, key));
        for (size_t i = 0; i < earlier; i++)
            taken = taken || ebb_name_equal(engine->parts[i].key, key);
        if (!taken)
            ebb_draft_part(engine, count, key, ebb_row_value(row, at + 1));
    }
}

static void draft_arguments(struct ebb_statement *statement, const struct ebb_action *action,
                            size_t *count)
{
    struct ebb_engine *engine = statement->engine;
    const struct ebb_syntax *flow = ebb_flows_find(&engine->rules.flows, action->intent->name);
    size_t position = 0;
    for (const struct ebb_assignment *part = action->assignments; part; part = part->next) {
        bool named = part->field.key.length > 0 || !ebb_intent_is_run(action->intent);
        if (part->value != NULL)
            ebb_draft_part(engine, count,
                           named ? part->field.key : flow->recipe->parameters[position++],
                           ebb_evaluate_text(part->value, &engine->scope));
        else
            copy_parts(statement, action, engine->scope.rows[part->slot], count);
    }
}

/* A call or a run only says what it wants, in an event. So a replay, a warm-up and a recovery,
 * whose hosts store nothing, do nothing. */
EBB_APART void emit_intent(struct ebb_statement *statement, const struct ebb_action *action,
                           const struct ebb_match *match)
{
    struct ebb_engine *engine = statement->engine;
    bool incomplete = (match->flags & EBB_INCOMPLETE) != 0 ||
                      (statement->restraint.doubted != NULL && ebb_is_doubtful(statement, match));
    bool withheld = incomplete && !statement->syntax.even_if_incomplete;
    size_t count = 0;
    draft_arguments(statement, action, &count);
    engine->parts = ebb_grow(engine->parts, &engine->part_capacity, count + EBB_INTENT_OWN_PARTS,
                             sizeof *engine->parts);
    ebb_intent_complete(action->intent, engine->parts, &count, &engine->scope.texts);
    ebb_buffer_truncate(&engine->topic, 0);
    ebb_intent_topic(&engine->topic, action->intent,
                     withheld ? EBB_STAGE_WITHHELD : EBB_STAGE_ASKED);
    ebb_emit_draft(statement, match, ebb_buffer_text(&engine->topic), count);
}

static void run_emit(struct ebb_statement *statement, const struct ebb_emit *emit,
                     const struct ebb_match *match)
{
    struct ebb_engine *engine = statement->engine;
    struct ebb_text topic = emit->topic;
    size_t count = 0;
    ebb_scope_forget(&engine->scope);
    if (topic.length == 0 && emit->action->intent != NULL) {
        emit_intent(statement, emit->action, match);
        return;
    }
    if (topic.length == 0 && !make_topic(statement, emit->action->topic, &topic))
        return;
    for (const struct piece *piece = emit->pieces; piece < emit->pieces + emit->count; piece++) {
        const struct ebb_assignment *part = piece->assignment;
        if (part == NULL)
            *next_part(engine, &count) = piece->part;
        else if (part->value != NULL)
            ebb_draft_part(engine, &count, part->field.key,
                           ebb_evaluate_text(part->value, &engine->scope));
        else
            copy_parts(statement, emit->action, engine->scope.rows[part->slot], &count);
    }
    engine->draft.class_name = emit->class_name;
    emit_draft(statement, match, emit->rule, topic, count);
}

void ebb_conclude(struct ebb_statement *statement, const struct ebb_match *match)
{
    const struct ebb_syntax *syntax = statement->model;
    if (syntax->cooldown > 0 &&
        !ebb_is_spaced(&statement->tables[EBB_TABLE_KEPT],
                       statement->engine->scope.rows[EBB_FIRST_SLOT], match->end, syntax->cooldown,
                       (match->flags & EBB_FUTURE) == 0)) {
        statement->counts[EBB_COUNT_COOLED]++;
        return;
    }
    if (syntax->kind != EBB_STATEMENT_INGRESS) /* That was counted before the event was stored. */
        statement->counts[EBB_COUNT_MATCHES]++;
    for (const struct ebb_emit *emit = statement->emits; emit != NULL; emit = emit->next)
        run_emit(statement, emit, match);
}

bool ebb_conclude_first(struct ebb_statement *statement, const struct ebb_match *match)
{
    const uint64_t *counts = statement->counts;
    uint64_t emitted = counts[EBB_COUNT_EMITTED], not_numeric = counts[EBB_COUNT_NOT_NUMERIC];
    ebb_conclude(statement, match);
    return counts[EBB_COUNT_EMITTED] == emitted + 1 &&
           counts[EBB_COUNT_NOT_NUMERIC] == not_numeric && statement->restraint.doubted == NULL &&
           (statement->engine->draft.flags & EBB_OUT_OF_RANGE) == 0;
}
