/* A node's counters and gauges. One list, so that the status and the metrics cannot disagree. */
#ifndef EBB_NODE_HTTP_FIGURES_H
#define EBB_NODE_HTTP_FIGURES_H

#include "node/http/routes.h"

struct ebb_figure {
    const char *name;
    bool is_counter;
    int64_t value;
    const char *help;
};

typedef void ebb_figure_fn(struct ebb_buffer *out, const struct ebb_figure *figure);

/* Has `write` add each of them to the reply. */
void ebb_write_figures(struct ebb_exchange *exchange, const struct ebb_writer_state *writer,
                       ebb_figure_fn *write);

#endif
