/* Writes Prometheus's text format. Names are given without the prefix "ebbtide_". */
#ifndef EBB_NODE_HTTP_EXPOSITION_H
#define EBB_NODE_HTTP_EXPOSITION_H

#include "core/buffer.h"
#include "core/histogram.h"

struct ebb_metric {
    const char *name; /* A counter's gets "_total". */
    bool is_counter;
    const char *help;
};

/* Adds one to a list of labels. */
void ebb_label_add(struct ebb_buffer *labels, const char *name, struct ebb_text value);

/* A metric's samples follow its heading, all together. `labels` may be empty. */
void ebb_metric_heading(struct ebb_buffer *out, const struct ebb_metric *metric);
void ebb_metric_count(struct ebb_buffer *out, const struct ebb_metric *metric,
                      struct ebb_text labels, int64_t value);
void ebb_metric_seconds(struct ebb_buffer *out, const struct ebb_metric *metric,
                        struct ebb_text labels, int64_t microseconds);

void ebb_metric_histogram(struct ebb_buffer *out, const char *name, const char *help,
                          const struct ebb_histogram *histogram);

#endif
