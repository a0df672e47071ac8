/* What follows from the rules as a whole: their lags, their ranks and the routes to them. */
#include "fusion/engine/runtime.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/topic.h"
#include "fusion/engine/foresight.h"
#include "fusion/engine/likeness.h"
#include "fusion/engine/topic_shape.h"
#include "ontology/ontology.h"

static bool ends_with_rest(struct ebb_text filter)
{
    return filter.bytes[filter.length - 1] == '#';
}

/* The greatest of any topic under `filter`. */
static int64_t lateness_of(const struct ebb_engine_settings *settings, struct ebb_text filter)
{
    struct ebb_buffer own = {0}, other = {0};
    int64_t lateness = 0;
    bool covered = false;
    for (size_t i = 0; i < settings->topic_lateness_count && !covered; i++) {
        struct ebb_text setting = settings->topic_lateness[i].filter;
        if (i == 0)
            ebb_shape_of_filter(&own, filter);
        ebb_buffer_truncate(&other, 0);
        ebb_shape_of_filter(&other, setting);
        if (ebb_shapes_overlap(ebb_buffer_text(&own), ebb_buffer_text(&other)))
            lateness = ebb_max(lateness, settings->topic_lateness[i].lateness);
        covered = ebb_filter_matches(setting, filter) &&
                  (!ends_with_rest(filter) || ends_with_rest(setting));
    }
    ebb_buffer_free(&own);
    ebb_buffer_free(&other);
    return covered ? lateness : ebb_max(lateness, settings->lateness);
}

/* A class is given that of its own topics, so that one slow topic does not delay every class. */
static int64_t lateness_for(const struct ebb_rule_set *rules, const struct ebb_pattern *pattern)
{
    if (pattern->class_name.length == 0 || rules->settings.topic_lateness_count == 0)
        return lateness_of(&rules->settings, pattern->filter);
    struct ebb_classes members = ebb_ontology_class(rules->ontology, pattern->class_name)->members;
    int64_t lateness = rules->settings.lateness;
    for (size_t i = 0; i < members.count; i++) {
        for (struct ebb_text rest = members.all[i]->topics, own; ebb_filters_take(&rest, &own);)
            lateness = ebb_max(lateness, lateness_of(&rules->settings, own));
    }
    return lateness;
}

void ebb_link(struct ebb_rule_set *rules)
{
    size_t count = rules->count;
    int64_t *lags = ebb_alloc((6 * count + 1) * sizeof *lags), *delays = lags + count;
    int64_t *held = delays + count, *depths = held + count, *ones = depths + count;
    int64_t *next_rank = ones + count;
    for (size_t i = 0; i < count; i++) {
        const struct ebb_syntax *syntax = &rules->statements[i]->syntax;
        for (size_t j = 0; j < syntax->pattern_count; j++)
            lags[i] = ebb_max(lags[i], lateness_for(rules, &syntax->patterns[j]));
        delays[i] = rules->statements[i]->delay;
        held[i] = rules->statements[i]->held;
        ones[i] = 1;
    }
    ebb_graph_spread(rules->graph, lags, delays);
    ebb_graph_spread(rules->graph, held, NULL);

    /* Ranks go by the longest chain that feeds each, then by the order of the files. */
    ebb_graph_spread(rules->graph, depths, ones);
    for (size_t i = 0; i < count; i++)
        next_rank[depths[i] + 1]++;
    for (size_t depth = 1; depth < count; depth++)
        next_rank[depth] += next_rank[depth - 1];

    for (size_t i = 0; i < count; i++) {
        struct ebb_statement *statement = rules->statements[i];
        statement->lag = lags[i];
        statement->held = held[i] != 0;
        statement->rank = (uint32_t)next_rank[depths[i]]++;
        statement->feeds = !statement->spread && ebb_graph_feeds(rules->graph, i);
        statement->makes_collections =
            statement->syntax.kind == EBB_STATEMENT_TRACK &&
            (statement->syntax.collects || rules->settings.all_collections ||
             ebb_graph_uses(rules->graph, statement->track_topics[EBB_TRACK_COLLECTION]));
        rules->keeps_state = rules->keeps_state || ebb_statement_keeps_state(statement);
    }
    free(lags);
    ebb_share_plans(rules->statements, count);
}

static bool emits(const struct ebb_syntax *syntax)
{
    const struct ebb_action *action = syntax->actions;
    while (action != NULL && action->kind != EBB_ACTION_EMIT)
        action = action->next;
    return action != NULL;
}

static void add_routes(struct ebb_statement *statement, struct ebb_router **routers, bool counted)
{
    const struct ebb_syntax *syntax = &statement->syntax;
    struct ebb_hit hit = {statement, statement->rank * EBB_MAX_PATTERNS};
    enum ebb_gate gate = syntax->kind == EBB_STATEMENT_INGRESS  ? EBB_GATE_INGRESS
                         : syntax->kind == EBB_STATEMENT_DEDUPE ? EBB_GATE_DEDUPE
                                                                : EBB_GATE_RULES;
    if (gate == EBB_GATE_INGRESS && counted && emits(syntax))
        ebb_router_add(&routers[EBB_GATE_RULES], &syntax->patterns[0], true, hit);
    size_t count = statement->form->sees_misfits ? 1 : syntax->pattern_count;
    for (size_t i = 0; i < count; i++, hit.order++) {
        hit.busy_bytes = ebb_busy_bytes(statement, i);
        const struct ebb_route *route = ebb_router_add(&routers[gate], &syntax->patterns[i],
                                                       ebb_statement_is_indexed(statement), hit);
        if (counted)
            statement->routes[i] = route;
    }
}

void ebb_build_routers(struct ebb_engine *engine, struct ebb_router **routers, bool warming)
{
    for (size_t i = 0; i < engine->rules.count; i++) {
        struct ebb_statement *statement = engine->rules.statements[i];
        bool wanted =
            !warming || statement->fresh || statement->syntax.kind == EBB_STATEMENT_DEDUPE;
        /* A spread one is shown its events anywhere, to count them or to sort them. */
        if (wanted && !statement->paused && (statement->spread || !statement->elsewhere))
            add_routes(statement, routers, !warming);
    }
    for (size_t gate = 0; gate < EBB_GATES; gate++) {
        if (routers[gate] != NULL)
            ebb_router_compile(routers[gate], engine->rules.ontology);
    }
}

void ebb_free_routers(struct ebb_engine *engine)
{
    for (size_t i = 0; i < engine->rules.count; i++)
        ebb_statement_forget_routes(engine->rules.statements[i]);
    for (size_t gate = 0; gate < EBB_GATES; gate++)
        ebb_router_free(&engine->routers[gate]);
}
