/* What this node can promise its parent: its own horizon, and those of the nodes below. */
#include "fusion/engine/runtime.h"

#include <stdio.h>

static int64_t settled(const struct ebb_statement *statement, int64_t clock)
{
    return ebb_min(statement->held ? statement->floor : clock - statement->lag,
                   statement->restraint.stall);
}

static int64_t own_horizon(const struct ebb_engine *engine, int64_t clock)
{
    const struct ebb_rule_set *rules = &engine->rules;
    int64_t horizon = clock - rules->settings.lateness;
    for (size_t i = 0; i < rules->settings.topic_lateness_count; i++)
        horizon = ebb_min(horizon, clock - rules->settings.topic_lateness[i].lateness);
    for (size_t i = 0; i < rules->count; i++)
        horizon =
            ebb_min(horizon, settled(rules->statements[i], clock) - rules->statements[i]->delay);
    return horizon;
}

/* A centre promises its partitions. They have the same rules, and themselves allow for delays. */
static int64_t horizon_for_partitions(const struct ebb_engine *engine, int64_t clock)
{
    const struct ebb_rule_set *rules = &engine->rules;
    int64_t horizon = clock - rules->settings.lateness;
    for (size_t i = 0; i < rules->count; i++) {
        if (rules->statements[i]->spread)
            horizon = ebb_min(horizon,
                              settled(rules->statements[i], clock) + engine->children.offsets[i]);
    }
    return horizon;
}

static bool reaches_spread(const struct ebb_engine *engine, const struct ebb_child_state *child)
{
    const int64_t *waits = engine->children.covers[child->cover].waits;
    for (size_t i = 0; i < engine->rules.count; i++) {
        if (engine->rules.statements[i]->spread && waits[i] >= 0)
            return true;
    }
    return false;
}

void ebb_engine_promise(const struct ebb_engine *engine, const char *node, int64_t clock,
                        int64_t promised, struct ebb_horizons *horizons)
{
    const struct ebb_children *children = &engine->children;
    struct ebb_promise *own = &horizons->promises[0];
    bool is_centre = engine->rules.settings.share.kind == EBB_SHARE_CENTRE;
    int64_t reach = is_centre ? 0 : children->reach;
    *horizons = (struct ebb_horizons){1};
    own->horizon = is_centre ? horizon_for_partitions(engine, clock) : own_horizon(engine, clock);
    snprintf(own->node, sizeof own->node, "%s", node);
    if (engine->unheard_to != EBB_NEVER) {
        own->deaf_from = engine->unheard_from;
        own->deaf_to = engine->unheard_to;
    }
    for (size_t i = 0; i < children->count; i++) {
        const struct ebb_child_state *child = &children->all[i];
        if (is_centre && !reaches_spread(engine, child))
            continue;
        for (size_t j = 0; j < child->horizons.count; j++) {
            struct ebb_promise below = child->horizons.promises[j];
            bool is_recent =
                below.deaf_to != 0 && below.deaf_to + engine->rules.settings.grace >= promised;
            below.horizon = ebb_max(below.horizon - reach, EBB_MIN_TIME);
            if (below.cut_at == 0 && clock > child->heard + EBB_CHILD_SILENCE)
                below.cut_at = child->heard;
            if (below.cut_at == 0)
                own->horizon = ebb_min(own->horizon, below.horizon);
            if (below.cut_at != 0 || is_recent)
                ebb_horizons_add(horizons, &below);
        }
    }
    own->horizon = ebb_max(own->horizon, EBB_MIN_TIME);
}
