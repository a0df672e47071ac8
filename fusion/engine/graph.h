/* Which statements feed which. Statements are known by their index in the list given. */
#ifndef EBB_FUSION_ENGINE_GRAPH_H
#define EBB_FUSION_ENGINE_GRAPH_H

#include "fusion/engine/statement.h"
#include "fusion/flow/flows.h"

struct ebb_graph;

/* What comes of a statement's calls and flows counts as emitted by it. */
struct ebb_graph *ebb_graph_new(struct ebb_statement *const *statements, size_t count,
                                const struct ebb_flows *flows, const struct ebb_ontology *ontology);
void ebb_graph_free(struct ebb_graph **graph);

/* Writes the statements of some cycle, each feeding the next, and returns how many: 0 if there is
 * none. `cycle` has room for all. The calls below need a graph without one. */
size_t ebb_graph_cycle(const struct ebb_graph *graph, size_t *cycle);

/* Raises each statement's value to that of each feeder plus the feeder's step, which is at least
 * 0. NULL steps are 0. The graph is NULL before the first load. */
void ebb_graph_spread(const struct ebb_graph *graph, int64_t *values, const int64_t *steps);

/* Whether a statement listens to `topic`, which a track emits. */
bool ebb_graph_uses(const struct ebb_graph *graph, struct ebb_text topic);

/* Whether anything that a statement emits might reach another. */
bool ebb_graph_feeds(const struct ebb_graph *graph, size_t index);

#endif
