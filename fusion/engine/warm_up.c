/* Builds the state of new statements from history. The engine goes back to before that history and
 * runs through it with only those statements listening, and with the host told nothing. */
#include "fusion/engine/runtime.h"

#include <stdlib.h>

#include "core/memory.h"
#include "fusion/spread.h"

enum {
    /* For a rule whose bounds are not in time, or are forever. */
    USUAL_LOOKBACK = 24 * 3600 * 1000,

    /* History is put in order this many events at a time, however late they once were. */
    EVENTS_IN_A_ROUND = 1 << 16,
};

static bool needs_history(const struct ebb_statement *statement)
{
    return statement->fresh && !statement->paused && !statement->elsewhere &&
           ebb_statement_keeps_state(statement);
}

int64_t ebb_engine_warm_since(const struct ebb_engine *engine)
{
    const struct ebb_rule_set *rules = &engine->rules;
    if (!engine->has_fresh || engine->clock == EBB_NEVER)
        return EBB_FOREVER;
    /* A new statement that feeds another must be right from as far back as that one looks. */
    int64_t *spans = ebb_alloc(2 * rules->count * sizeof *spans), *own = spans + rules->count;
    for (size_t i = 0; i < rules->count; i++) {
        const struct ebb_statement *statement = rules->statements[i];
        if (needs_history(statement))
            own[i] = statement->lookback < EBB_UNBOUNDED / 2 ? statement->lookback : USUAL_LOOKBACK;
    }
    ebb_graph_spread(rules->graph, spans, own);
    int64_t since = EBB_FOREVER;
    for (size_t i = 0; i < rules->count; i++) {
        if (needs_history(rules->statements[i]))
            since = ebb_min(since, ebb_horizon(rules->statements[i]) - spans[i] - own[i]);
    }
    free(spans);
    return ebb_max(since, EBB_MIN_TIME);
}

static void begin(struct ebb_engine *engine)
{
    struct ebb_warm_up *warm_up = ebb_alloc(sizeof *warm_up);
    warm_up->repeats = ebb_alloc(engine->rules.count * sizeof *warm_up->repeats);
    warm_up->latest = warm_up->settled = engine->now = EBB_NEVER;
    for (size_t i = 0; i < engine->rules.count; i++) {
        struct ebb_statement *statement = engine->rules.statements[i];
        ebb_table_start(&warm_up->repeats[statement->rank], statement, &ebb_kept_type);
        if (statement->fresh)
            ebb_statement_clear(statement);
    }
    ebb_build_routers(engine, warm_up->routers, true);
    engine->warm_up = warm_up;
}

void ebb_engine_warm(struct ebb_engine *engine, const struct ebb_event *event)
{
    if (!engine->has_fresh || engine->clock == EBB_NEVER)
        return;
    if (engine->warm_up == NULL)
        begin(engine);
    /* What an earlier version of a new statement emitted is derived again by the new one. */
    const struct ebb_statement *origin = ebb_find_statement(&engine->rules, event->rule);
    if (origin != NULL && origin->fresh && !origin->elsewhere &&
        origin->syntax.kind != EBB_STATEMENT_INGRESS &&
        (event->flags & (EBB_FORWARDED | EBB_ACTED)) == 0)
        return;
    struct ebb_event enriched = *event; /* It may be older than the ontology. */
    ebb_engine_enrich(engine, &enriched);
    ebb_deliver(engine, &enriched);
    struct ebb_warm_up *warm_up = engine->warm_up;
    warm_up->latest = ebb_max(warm_up->latest, ebb_min(event->end, engine->clock));
    if (++warm_up->events % EVENTS_IN_A_ROUND == 0) {
        ebb_fire_due(engine, warm_up->settled);
        warm_up->settled = ebb_max(warm_up->settled, ebb_min(warm_up->latest, engine->warm_limit));
    }
}

void ebb_engine_warm_limit(struct ebb_engine *engine, int64_t time)
{
    engine->warm_limit = time;
}

static void finish(struct ebb_engine *engine)
{
    struct ebb_warm_up *warm_up = engine->warm_up;
    ebb_fire_due(engine, engine->clock);
    engine->warm_up = NULL;
    for (size_t i = 0; i < engine->rules.count; i++) {
        struct ebb_statement *statement = engine->rules.statements[i];
        ebb_table_clear(&warm_up->repeats[i]);
        if (statement->fresh) {
            ebb_statement_zero_counts(statement);
            ebb_statement_start(statement);
        }
    }
    for (size_t gate = 0; gate < EBB_GATES; gate++)
        ebb_router_free(&warm_up->routers[gate]);
    free(warm_up->repeats);
    free(warm_up);
    ebb_unpark(engine);
}

void ebb_engine_warm_end(struct ebb_engine *engine)
{
    if (engine->warm_up != NULL)
        finish(engine);
    for (size_t i = 0; i < engine->rules.count && engine->has_fresh; i++)
        engine->rules.statements[i]->fresh = false;
    engine->has_fresh = false;
}
