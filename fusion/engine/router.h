/* Finds the patterns that an event concerns, at a cost that does not grow with their number.
 *
 * A topic leads to the filters that match it, and from each of those a tree of equality tests,
 * shared by all rules, leads to patterns. Each node counts its visits, from which explain works
 * out what each condition turned away without any rule having been touched. */
#ifndef EBB_FUSION_ENGINE_ROUTER_H
#define EBB_FUSION_ENGINE_ROUTER_H

#include "fusion/language/syntax.h"

struct ebb_router;
struct ebb_route;

struct ebb_hit {
    struct ebb_statement *statement;
    uint32_t order; /* The statement's rank times EBB_MAX_PATTERNS, plus the pattern's index. */
};

/* Makes the router if `*router` is NULL. With `indexed`, events must also pass the pattern's
 * equality and range clauses. `pattern` is borrowed while the router lives. */
const struct ebb_route *ebb_router_add(struct ebb_router **router,
                                       const struct ebb_pattern *pattern, bool indexed,
                                       struct ebb_hit hit);
void ebb_router_free(struct ebb_router **router);

/* The hits are in order, and valid until the next call. */
size_t ebb_router_find(struct ebb_router *router, const struct ebb_event *event,
                       const struct ebb_hit **hits);

/* Adds to the counters; `turned_away` is by clause number, or NULL unless the route is indexed.
 * Returns how many events matched the pattern's filter. */
uint64_t ebb_route_tally(const struct ebb_route *route, const struct ebb_pattern *pattern,
                         uint64_t *turned_away, uint64_t *not_numeric);

#endif
