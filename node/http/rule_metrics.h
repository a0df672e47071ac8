/* The rules' figures. Copying them is all that the writer does for a scrape; any thread may then
 * write them out. A zeroed copy is empty and ready. */
#ifndef EBB_NODE_HTTP_RULE_METRICS_H
#define EBB_NODE_HTTP_RULE_METRICS_H

#include "fusion/engine.h"

struct ebb_rule_metrics {
    int64_t now;
    int64_t horizon; /* The earliest of the node's own and the running rules'. */
    struct ebb_statement_summary *rules;
    size_t count, capacity;
    struct ebb_arena names;
};

void ebb_rule_metrics_copy(struct ebb_rule_metrics *copy, const struct ebb_engine *engine,
                           int64_t now);
void ebb_rule_metrics_write(const struct ebb_rule_metrics *copy, struct ebb_buffer *out);
void ebb_rule_metrics_free(struct ebb_rule_metrics *copy);

#endif
