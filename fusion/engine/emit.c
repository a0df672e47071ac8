/* From a match to the derived events that it makes. */
#include "fusion/engine/runtime.h"

#include "core/limits.h"
#include "core/memory.h"
#include "core/topic.h"

void ebb_draft_part(struct ebb_engine *engine, size_t *count, struct ebb_text key,
                    struct ebb_value value)
{
    if (!ebb_value_has_text(value))
        return;
    if (*count == engine->part_capacity)
        engine->parts =
            ebb_grow(engine->parts, &engine->part_capacity, *count + 1, sizeof *engine->parts);
    engine->parts[(*count)++] = (struct ebb_part){key, value.text, (enum ebb_kind)value.type};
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

void ebb_emit_draft(struct ebb_statement *statement, const struct ebb_match *match,
                    struct ebb_text topic, size_t count)
{
    struct ebb_engine *engine = statement->engine;
    const struct ebb_row *first = engine->scope.rows[EBB_FIRST_SLOT];
    unsigned flags = match->flags;
    if (statement->restraint.doubted != NULL && ebb_is_doubtful(statement, match)) {
        flags |= EBB_INCOMPLETE;
        name_the_cut_off(statement, &count);
    }
    struct ebb_event event = {
        .id = EBB_TEXT(""),
        .topic = topic,
        .source = first != NULL ? ebb_row_text(first, EBB_COLUMN_SOURCE) : EBB_TEXT(""),
        .device = EBB_TEXT(""),
        .class_name = EBB_TEXT(""),
        .rule = statement->syntax.name,
        .time = ebb_max(EBB_MIN_TIME, ebb_min(match->time, EBB_MAX_TIME)),
        .end = ebb_max(EBB_MIN_TIME, ebb_min(match->end, EBB_MAX_TIME)),
        .stored = EBB_NO_TIME,
        .flags = flags,
        .parts = engine->parts,
        .part_count = count,
        .causes = match->causes,
        .cause_count = match->cause_count,
        .causes_omitted = match->causes_omitted,
    };
    if (count > EBB_MAX_PARTS) {
        ebb_note_refusal(statement, "an emit", "the event is past the limit of 1,024 parts");
    } else if (ebb_event_size(&event) > EBB_MAX_EVENT_BYTES) {
        ebb_note_refusal(statement, "an emit", "the event is past the size limit of 1 MiB");
    } else {
        statement->counts[EBB_COUNT_EMITTED]++;
        ebb_publish(statement, &event);
    }
}

static bool make_topic(struct ebb_statement *statement, const struct ebb_expr *pieces,
                       struct ebb_text *topic)
{
    struct ebb_engine *engine = statement->engine;
    struct ebb_error error;
    if (pieces->next == NULL && pieces->kind == EBB_EXPR_LITERAL) {
        *topic = pieces->literal.value.text;
        return true;
    }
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
static void copy_parts(struct ebb_statement *statement, const struct ebb_action *action,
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

static void run_emit(struct ebb_statement *statement, const struct ebb_action *action,
                     const struct ebb_match *match)
{
    struct ebb_scope *scope = &statement->engine->scope;
    struct ebb_text topic;
    size_t count = 0;
    ebb_scope_forget(scope);
    if (!make_topic(statement, action->topic, &topic))
        return;
    for (const struct ebb_assignment *part = action->assignments; part; part = part->next) {
        if (part->value != NULL)
            ebb_draft_part(statement->engine, &count, part->field.key,
                           ebb_evaluate_text(part->value, scope));
        else
            copy_parts(statement, action, scope->rows[part->slot], &count);
    }
    ebb_emit_draft(statement, match, topic, count);
}

void ebb_conclude(struct ebb_statement *statement, const struct ebb_match *match)
{
    const struct ebb_syntax *syntax = &statement->syntax;
    if (syntax->cooldown > 0 &&
        !ebb_is_spaced(&statement->tables[EBB_TABLE_KEPT],
                       statement->engine->scope.rows[EBB_FIRST_SLOT], match->end, syntax->cooldown,
                       (match->flags & EBB_FUTURE) == 0)) {
        statement->counts[EBB_COUNT_COOLED]++;
        return;
    }
    if (syntax->kind != EBB_STATEMENT_INGRESS) /* That was counted before the event was stored. */
        statement->counts[EBB_COUNT_MATCHES]++;
    for (const struct ebb_action *action = syntax->actions; action; action = action->next) {
        if (action->kind == EBB_ACTION_EMIT)
            run_emit(statement, action, match);
    }
}
