/* Finds the patterns that an event concerns, at a cost that does not grow with their number.
 * To a sieve a topic is one more condition; a filter with wildcards has its own inlet instead,
 * and so has a class. */
#ifndef EBB_FUSION_ENGINE_ROUTER_H
#define EBB_FUSION_ENGINE_ROUTER_H

#include "fusion/engine/sieve.h"

enum { EBB_SCOUTS = 16 };

/* How far foresight.c has followed an event that is still to come. */
struct ebb_scout {
    const struct ebb_sieve_choice *choice;
    uint32_t hash, step;
    const struct ebb_hit *hit;
};

struct ebb_router {
    struct ebb_inlet topics; /* For the filters without wildcards. */
    struct ebb_level *wildcards;
    bool has_inlets;      /* Beside `topics`. */
    struct ebb_hit *hits; /* With room for every route. */
    struct ebb_sieve sieve;
    struct ebb_map classes; /* Those after an `is`, each to its inlet. */
    struct ebb_map members; /* From each class under those to a list of their inlets. */
    struct ebb_arena nodes;
    struct ebb_scout scouts[EBB_SCOUTS];
    size_t turn;
    uint64_t sighted[8]; /* A bit for each hash that the last scouts have met. */
    uint32_t idle_turns; /* Until they set out again. */
};

/* Makes the router if `*router` is NULL. With `indexed`, events must also pass the pattern's
 * equality and range clauses. `pattern` is borrowed while the router lives. */
const struct ebb_route *ebb_router_add(struct ebb_router **router,
                                       const struct ebb_pattern *pattern, bool indexed,
                                       struct ebb_hit hit);

/* Once, after the last add. */
void ebb_router_compile(struct ebb_router *router, const struct ebb_ontology *ontology);
void ebb_router_free(struct ebb_router **router);

/* The longer way of ebb_router_finish. */
size_t ebb_router_add_and_sort(struct ebb_router *router, const struct ebb_event *event,
                               struct ebb_hit *end);

/* Puts the hits under plain topics in `hits`, and returns the end of them. */
static inline struct ebb_hit *ebb_router_start(struct ebb_router *router,
                                               const struct ebb_event *event)
{
    return ebb_sieve_run(&router->sieve, &router->topics, event, router->hits);
}

/* Adds those under wildcards and classes, sorts them all and counts them. */
static inline size_t ebb_router_finish(struct ebb_router *router, const struct ebb_event *event,
                                       struct ebb_hit *end)
{
    size_t count = (size_t)(end - router->hits);
    return router->has_inlets || count > 1 ? ebb_router_add_and_sort(router, event, end) : count;
}

/* Both at once. The hits are valid until the next call. */
static inline size_t ebb_router_find(struct ebb_router *router, const struct ebb_event *event,
                                     const struct ebb_hit **hits)
{
    *hits = router->hits;
    return ebb_router_finish(router, event, ebb_router_start(router, event));
}

#endif
