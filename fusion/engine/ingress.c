/* Ingress rules and enrichment, which change an event before it is stored. */
#include "fusion/engine/runtime.h"

#include "fusion/enrich/enrich.h"

static void set_part(struct ebb_event *event, struct ebb_part *parts, struct ebb_part part)
{
    size_t at = 0;
    while (at < event->part_count && !ebb_text_equal(parts[at].key, part.key))
        at++;
    parts[at] = part;
    event->part_count += at == event->part_count ? 1 : 0;
}

static enum ebb_status set_envelope(struct ebb_event *event, enum ebb_field_kind kind,
                                    struct ebb_text text, struct ebb_error *error)
{
    if (kind == EBB_FIELD_TOPIC || kind == EBB_FIELD_SOURCE) {
        *(kind == EBB_FIELD_TOPIC ? &event->topic : &event->source) = text;
        return EBB_OK;
    }
    int64_t time;
    EBB_TRY(ebb_time_parse(text, EBB_ZONELESS_IS_UTC, &time, error));
    if (kind == EBB_FIELD_END || event->end == event->time) /* A point stays a point. */
        event->end = time;
    if (kind == EBB_FIELD_TIME)
        event->time = time;
    return EBB_OK;
}

/* All of it or none: a reading that could not be converted must not get the new unit. */
static enum ebb_status run_set(struct ebb_scope *scope, const struct ebb_action *action,
                               struct ebb_event *event, struct ebb_arena *arena,
                               struct ebb_error *error)
{
    size_t room = event->part_count;
    for (const struct ebb_assignment *set = action->assignments; set != NULL; set = set->next)
        room++;
    struct ebb_event changed = *event;
    struct ebb_part *parts = ebb_arena_alloc(arena, room * sizeof *parts);
    for (size_t i = 0; i < event->part_count; i++)
        parts[i] = event->parts[i];
    changed.parts = parts;
    for (const struct ebb_assignment *set = action->assignments; set != NULL; set = set->next) {
        uint64_t not_numeric = *scope->not_numeric;
        struct ebb_value value = ebb_evaluate_text(set->value, scope);
        if (!ebb_value_has_text(value) && *scope->not_numeric != not_numeric)
            return ebb_fail(error, EBB_INVALID, "%.*s needs a number, and the text is none",
                            EBB_QUOTE(set->field.key));
        if (!ebb_value_has_text(value))
            continue;
        struct ebb_text text = ebb_arena_text(arena, value.text);
        if (set->field.kind != EBB_FIELD_PART)
            EBB_TRY(set_envelope(&changed, set->field.kind, text, error));
        else
            set_part(&changed, parts,
                     (struct ebb_part){ebb_arena_text(arena, set->field.key), text,
                                       (enum ebb_kind)value.type});
    }
    EBB_TRY(ebb_event_complete(&changed, error));
    *event = changed;
    return EBB_OK;
}

static enum ebb_ingress run_actions(struct ebb_statement *statement, struct ebb_event *event,
                                    struct ebb_arena *arena)
{
    struct ebb_error error;
    statement->counts[EBB_COUNT_MATCHES]++;
    for (const struct ebb_action *action = statement->syntax.actions; action != NULL;
         action = action->next) {
        if (action->kind == EBB_ACTION_DROP)
            return EBB_INGRESS_DROP;
        if (action->kind == EBB_ACTION_LOCAL)
            event->flags |= EBB_LOCAL;
        if (action->kind == EBB_ACTION_SET &&
            run_set(&statement->engine->scope, action, event, arena, &error) != EBB_OK)
            ebb_note_refusal(statement, "a set", error.message);
    }
    return EBB_INGRESS_KEEP;
}

static enum ebb_ingress apply(struct ebb_statement *statement, struct ebb_event *event,
                              struct ebb_arena *arena)
{
    uint64_t serial = statement->serial; /* This is no INPUT, so only counters may change. */
    ebb_scope_for(statement)->event = event;
    struct ebb_row *row =
        ebb_statement_fits(statement, 1) != 0 ? ebb_statement_capture(statement, 1) : NULL;
    statement->serial = serial;
    if (row == NULL)
        return EBB_INGRESS_KEEP;
    ebb_bind_only(statement, row);
    enum ebb_ingress verdict = ebb_joint_clauses_hold(statement, statement->syntax.having)
                                   ? run_actions(statement, event, arena)
                                   : EBB_INGRESS_KEEP;
    ebb_row_release(&statement->account, row);
    return verdict;
}

void ebb_engine_enrich(const struct ebb_engine *engine, struct ebb_event *event)
{
    if (engine->enricher != NULL)
        ebb_enrich(engine->enricher, event);
}

/* After a `set`, what enrichment gave the event may be wrong. */
static void enrich_again(const struct ebb_engine *engine, struct ebb_event *event,
                         const struct ebb_event *given)
{
    event->class_name = given->class_name;
    event->device = given->device;
    event->flags &= given->flags | ~(unsigned)EBB_OUT_OF_RANGE;
    ebb_engine_enrich(engine, event);
}

static enum ebb_ingress run_rules(struct ebb_engine *engine, struct ebb_event *event,
                                  struct ebb_arena *arena)
{
    struct ebb_router *router = engine->routers[EBB_GATE_INGRESS];
    const struct ebb_event given = *event;
    ebb_engine_enrich(engine, event);
    uint32_t next = 0;
    for (bool moved = true; moved;) { /* To another topic, which later rules see. */
        const struct ebb_hit *hits;
        struct ebb_text topic = event->topic;
        size_t count = ebb_router_find(router, event, &hits);
        moved = false;
        for (size_t i = 0; i < count && !moved; i++) {
            if (hits[i].order < next)
                continue;
            const struct ebb_part *parts = event->parts;
            if (apply(hits[i].statement, event, arena) == EBB_INGRESS_DROP)
                return EBB_INGRESS_DROP;
            if (event->parts != parts)
                enrich_again(engine, event, &given);
            next = hits[i].order + 1;
            moved = !ebb_text_equal(topic, event->topic);
        }
    }
    return EBB_INGRESS_KEEP;
}

enum ebb_ingress ebb_engine_ingress(struct ebb_engine *engine, struct ebb_event *event,
                                    struct ebb_arena *arena)
{
    if (engine->routers[EBB_GATE_INGRESS] != NULL)
        return run_rules(engine, event, arena);
    ebb_engine_enrich(engine, event);
    return EBB_INGRESS_KEEP;
}

void ebb_ingress_emit(struct ebb_statement *statement)
{
    struct ebb_scope *scope = &statement->engine->scope;
    if ((scope->event->flags & EBB_MADE_OUTSIDE) != 0)
        return;
    struct ebb_row *row = ebb_all_hold_quietly(statement->syntax.patterns[0].clauses, false, scope)
                              ? ebb_statement_capture(statement, 1)
                              : NULL;
    if (row != NULL &&
        ebb_all_hold_quietly(statement->syntax.having, true, ebb_bind_only(statement, row))) {
        struct ebb_match match;
        ebb_match_start(&match);
        ebb_match_add(&match, row);
        ebb_conclude(statement, &match);
    }
    ebb_row_release(&statement->account, row);
}
