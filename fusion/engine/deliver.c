/* Takes an event to the statements that it concerns, and then what those emit. */
#include "fusion/engine/runtime.h"

#include "core/topic.h"
#include "fusion/engine/foresight.h"
#include "fusion/engine/gate.h"

/* Of the derived events that follow from one event or one deadline and feed other statements. */
enum { MAX_CASCADE_BYTES = 64 << 20 };

void ebb_feed_onward(struct ebb_statement *origin, const struct ebb_event *event)
{
    struct ebb_engine *engine = origin->engine;
    if (engine->derived_bytes > MAX_CASCADE_BYTES) {
        origin->counts[EBB_COUNT_NOT_FED]++;
        ebb_note_problem(origin, EBB_TEXT("one event led to more than 64 MiB of derived events; "
                                          "the rest were emitted but fed no rule"));
        return;
    }
    struct ebb_derived *derived = ebb_arena_alloc(&engine->derived, sizeof *derived);
    derived->event = *event;
    derived->event.cause_count = 0; /* No rule reads them. */
    derived->event.stored = EBB_NO_TIME;
    ebb_event_keep(&engine->derived, &derived->event);
    derived->origin = ebb_topic_is_reserved(event->topic) ? NULL : origin;
    engine->derived_bytes +=
        sizeof *derived + ebb_event_size(event) + event->part_count * sizeof *event->parts;
    *(engine->last_derived ? &engine->last_derived->next : &engine->first_derived) = derived;
    engine->last_derived = derived;
}

EBB_INLINE void offer(struct ebb_statement *statement, unsigned routed)
{
    const struct ebb_form *form = statement->form;
    const struct ebb_event *event = ebb_scope_for(statement)->event;
    if (statement->model->kind == EBB_STATEMENT_INGRESS) {
        ebb_ingress_emit(statement);
        return;
    }
    if (form->sees_misfits)
        routed = (1U << statement->syntax.pattern_count) - 1;
    unsigned fits = ebb_statement_fits(statement, routed);
    if (fits == 0 && !form->sees_misfits)
        return;
    if ((event->flags & EBB_FUTURE) != 0 && form != &ebb_join_form) {
        statement->counts[EBB_COUNT_FUTURE]++;
        return;
    }
    struct ebb_row *row = ebb_statement_capture(statement, fits);
    if (row != NULL)
        form->take(statement, row);
    ebb_row_release(&statement->account, row);
}

static bool is_repeat(struct ebb_statement *dedupe, struct ebb_table *kept)
{
    const struct ebb_event *event = ebb_scope_for(dedupe)->event;
    struct ebb_row *row = ebb_statement_capture(dedupe, 1);
    bool repeat = row != NULL && !ebb_is_spaced(kept, row, row->end, dedupe->syntax.duration + 1,
                                                (event->flags & EBB_FUTURE) == 0);
    ebb_row_release(&dedupe->account, row);
    return repeat;
}

EBB_APART bool is_hidden(struct ebb_engine *engine, struct ebb_router *router)
{
    const struct ebb_hit *hits;
    size_t count = ebb_router_find(router, engine->scope.event, &hits);
    for (size_t i = 0; i < count; i++) {
        struct ebb_statement *dedupe = hits[i].statement;
        if (dedupe->stopped)
            continue;
        bool rehearses = engine->warm_up != NULL && !dedupe->fresh;
        bool repeat = is_repeat(dedupe, rehearses ? &engine->warm_up->repeats[dedupe->rank]
                                                  : &dedupe->tables[EBB_TABLE_KEPT]);
        if (!rehearses) {
            dedupe->counts[ebb_fitted_at(0)]++;
            dedupe->counts[EBB_COUNT_MATCHES] += repeat ? 1 : 0;
            ebb_check_limits(dedupe);
        }
        if (repeat)
            return true;
    }
    return false;
}

/* A load rules out cycles, but a value with a slash can still make a topic that it did not
 * foresee. An event never goes back in the order of ranks, so every cascade ends. */
EBB_APART bool goes_back(struct ebb_statement *origin, const struct ebb_statement *statement)
{
    if (statement->syntax.kind == EBB_STATEMENT_INGRESS)
        return true;
    if (statement->rank > origin->rank)
        return false;
    origin->counts[EBB_COUNT_NOT_FED]++;
    ebb_note_problem(origin, EBB_TEXT("a slash in a value made a topic that could lead back to "
                                      "this rule; the event was emitted but not fed there"));
    return true;
}

EBB_APART void reach(struct ebb_statement *statement, unsigned routed, struct ebb_statement *origin)
{
    if (statement->stopped || (origin != NULL && goes_back(origin, statement)))
        return;
    offer(statement, routed);
    ebb_check_limits(statement);
}

EBB_APART void reach_each(const struct ebb_hit *hits, size_t count, struct ebb_statement *origin)
{
    for (size_t i = 0; i < count;) {
        struct ebb_statement *statement = hits[i].statement;
        unsigned routed = 0;
        for (; i < count && hits[i].statement == statement; i++)
            routed |= 1U << hits[i].order % EBB_MAX_PATTERNS;
        reach(statement, routed, origin);
    }
}

EBB_INLINE void reach_one(const struct ebb_hit *hit, const struct ebb_event *event,
                          struct ebb_statement *origin)
{
    struct ebb_statement *statement = hit->statement;
    unsigned pattern = hit->order % EBB_MAX_PATTERNS;
    if (EBB_SELDOM(hit->busy_bytes > 0))
        ebb_fetch_statement(hit);
    if (origin == NULL && !statement->stopped && ebb_queue_at_gate(statement, pattern, event))
        ebb_check_limits(statement);
    else
        reach(statement, 1U << pattern, origin);
}

EBB_INLINE void reach_all(const struct ebb_hit *hits, size_t count, const struct ebb_event *event,
                          struct ebb_statement *origin)
{
    if (count == 1)
        reach_one(hits, event, origin);
    else if (count > 1)
        reach_each(hits, count, origin);
}

EBB_INLINE void route(struct ebb_engine *engine, const struct ebb_event *event,
                      struct ebb_statement *origin)
{
    struct ebb_router **routers = engine->warm_up ? engine->warm_up->routers : engine->routers;
    engine->scope.event = event;
    if ((routers[EBB_GATE_DEDUPE] != NULL && is_hidden(engine, routers[EBB_GATE_DEDUPE])) ||
        routers[EBB_GATE_RULES] == NULL)
        return;
    const struct ebb_hit *hits;
    size_t count = ebb_router_find(routers[EBB_GATE_RULES], event, &hits);
    reach_all(hits, count, event, origin);
}

void ebb_deliver_derived(struct ebb_engine *engine)
{
    if (engine->first_derived == NULL)
        return;
    for (const struct ebb_derived *next = engine->first_derived; next != NULL; next = next->next)
        route(engine, &next->event, next->origin);
    engine->first_derived = engine->last_derived = NULL;
    engine->derived_bytes = 0;
    ebb_arena_reset(&engine->derived);
}

void ebb_deliver(struct ebb_engine *engine, const struct ebb_event *event)
{
    route(engine, event, NULL);
    if (engine->first_derived != NULL)
        ebb_deliver_derived(engine);
}

EBB_APART void feed_in_full(struct ebb_engine *engine, const struct ebb_event *event)
{
    if (engine->has_fresh)
        ebb_engine_warm_end(engine);
    ebb_deliver(engine, event);
}

EBB_APART void follow_hits(struct ebb_engine *engine, struct ebb_router *router,
                           struct ebb_hit *end)
{
    const struct ebb_event *event = engine->scope.event;
    reach_all(router->hits, ebb_router_finish(router, event, end), event, NULL);
    if (engine->first_derived != NULL)
        ebb_deliver_derived(engine);
}

/* Mostly there is nothing to do before the sieve, and nothing after it. */
void ebb_engine_feed(struct ebb_engine *engine, const struct ebb_event *event)
{
    struct ebb_router *router = engine->routers[EBB_GATE_RULES];
    if (EBB_SELDOM(router == NULL || engine->routers[EBB_GATE_DEDUPE] != NULL ||
                   engine->has_fresh || engine->first_derived != NULL)) {
        feed_in_full(engine, event);
        return;
    }
    engine->scope.event = event;
    struct ebb_hit *end = ebb_router_start(router, event);
    if (end != router->hits || router->has_inlets)
        follow_hits(engine, router, end);
}
