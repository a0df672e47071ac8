/* All that a rule's relations imply about the distances between the starts and ends of its events:
 * a simple temporal network, closed by shortest paths. */
#ifndef EBB_FUSION_ENGINE_NETWORK_H
#define EBB_FUSION_ENGINE_NETWORK_H

#include "fusion/engine/join.h"

struct ebb_network {
    int64_t most[2 * EBB_MAX_PATTERNS][2 * EBB_MAX_PATTERNS];
};

/* Over the `patterns` of one branch. With `points`, no event has a duration. False if the
 * relations contradict one another. */
bool ebb_network_build(struct ebb_network *network, const struct ebb_syntax *syntax,
                       unsigned patterns, bool points);

/* The most that a - b can be, or EBB_UNBOUNDED. */
static inline int64_t ebb_network_most(const struct ebb_network *network, struct ebb_instant a,
                                       struct ebb_instant b)
{
    return network->most[2 * a.slot + a.is_end][2 * b.slot + b.is_end];
}

/* The slots of `patterns`. */
unsigned ebb_slots_of(const struct ebb_syntax *syntax, unsigned patterns);

/* Those of `patterns` that have `role`. */
unsigned ebb_patterns_in_role(const struct ebb_syntax *syntax, unsigned patterns,
                              enum ebb_role role);

/* The gaps of a clause that is a relation in time, among its other operands; else NULL. */
const struct ebb_expr *ebb_clause_gaps(const struct ebb_clause *clause);

/* Whether it is a `latest` that says nothing of time, and so looks back from the first pattern. */
bool ebb_looks_back(const struct ebb_pattern *pattern);

#endif
