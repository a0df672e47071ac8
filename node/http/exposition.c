#include "node/http/exposition.h"

#include <inttypes.h>

#define PREFIX "ebbtide_"

void ebb_label_add(struct ebb_buffer *labels, const char *name, struct ebb_text value)
{
    ebb_buffer_add_string(labels, labels->length > 0 ? "," : "");
    ebb_buffer_add_string(labels, name);
    ebb_buffer_add_string(labels, "=\"");
    for (size_t i = 0; i < value.length; i++) {
        char c = value.bytes[i];
        if (c == '\\' || c == '"' || c == '\n')
            ebb_buffer_add_char(labels, '\\');
        ebb_buffer_add(labels, c == '\n' ? "n" : &c, 1);
    }
    ebb_buffer_add_char(labels, '"');
}

static void add_heading(struct ebb_buffer *out, const char *name, const char *suffix,
                        const char *type, const char *help)
{
    ebb_buffer_printf(out, "# HELP " PREFIX "%s%s %s.\n# TYPE " PREFIX "%s%s %s\n", name, suffix,
                      help, name, suffix, type);
}

void ebb_metric_heading(struct ebb_buffer *out, const struct ebb_metric *metric)
{
    add_heading(out, metric->name, metric->is_counter ? "_total" : "",
                metric->is_counter ? "counter" : "gauge", metric->help);
}

static void open_sample(struct ebb_buffer *out, const struct ebb_metric *metric,
                        struct ebb_text labels)
{
    ebb_buffer_add_string(out, PREFIX);
    ebb_buffer_add_string(out, metric->name);
    ebb_buffer_add_string(out, metric->is_counter ? "_total" : "");
    ebb_buffer_add_string(out, labels.length > 0 ? "{" : "");
    ebb_buffer_add_text(out, labels);
    ebb_buffer_add_string(out, labels.length > 0 ? "} " : " ");
}

void ebb_metric_count(struct ebb_buffer *out, const struct ebb_metric *metric,
                      struct ebb_text labels, int64_t value)
{
    open_sample(out, metric, labels);
    ebb_buffer_add_integer(out, value);
    ebb_buffer_add_char(out, '\n');
}

void ebb_metric_seconds(struct ebb_buffer *out, const struct ebb_metric *metric,
                        struct ebb_text labels, int64_t microseconds)
{
    open_sample(out, metric, labels);
    ebb_buffer_printf(out, "%.15g\n", (double)microseconds / 1e6);
}

void ebb_metric_histogram(struct ebb_buffer *out, const char *name, const char *help,
                          const struct ebb_histogram *histogram)
{
    int64_t count = 0;
    add_heading(out, name, "", "histogram", help);
    for (size_t i = 0; i < EBB_HISTOGRAM_BOUNDS; i++) {
        count += histogram->counts[i];
        ebb_buffer_printf(out, PREFIX "%s_bucket{le=\"%g\"} %" PRId64 "\n", name,
                          (double)ebb_histogram_bound(i) / 1e6, count);
    }
    count += histogram->counts[EBB_HISTOGRAM_BOUNDS];
    ebb_buffer_printf(out, PREFIX "%s_bucket{le=\"+Inf\"} %" PRId64 "\n", name, count);
    ebb_buffer_printf(out, PREFIX "%s_sum %.6f\n", name, histogram->seconds);
    ebb_buffer_printf(out, PREFIX "%s_count %" PRId64 "\n", name, count);
}
