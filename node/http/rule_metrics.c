#include "node/http/rule_metrics.h"

#include <stdlib.h>

#include "core/memory.h"
#include "node/http/exposition.h"

static bool is_running(const struct ebb_statement_summary *rule)
{
    return strcmp(rule->state, "running") == 0;
}

static bool has_horizon(const struct ebb_statement_summary *rule)
{
    return is_running(rule) && rule->horizon >= EBB_MIN_TIME && rule->horizon <= EBB_MAX_TIME;
}

void ebb_rule_metrics_copy(struct ebb_rule_metrics *copy, const struct ebb_engine *engine,
                           int64_t now)
{
    struct ebb_statement_summary rule;
    copy->now = now;
    copy->horizon = ebb_engine_horizon(engine, EBB_TEXT("$node"));
    while (ebb_engine_statement(engine, copy->count, &rule)) {
        rule.name = ebb_arena_text(&copy->names, rule.name);
        rule.channel = ebb_arena_text(&copy->names, rule.channel);
        rule.problem = "";
        if (has_horizon(&rule) && rule.horizon < copy->horizon)
            copy->horizon = rule.horizon;
        copy->rules = ebb_grow(copy->rules, &copy->capacity, copy->count + 1, sizeof rule);
        copy->rules[copy->count++] = rule;
    }
}

static struct ebb_text label(struct ebb_buffer *labels, const struct ebb_statement_summary *rule)
{
    ebb_buffer_truncate(labels, 0);
    ebb_label_add(labels, "rule", rule->name);
    return ebb_buffer_text(labels);
}

static void write_counts(const struct ebb_rule_metrics *copy, struct ebb_buffer *labels,
                         struct ebb_buffer *out)
{
#define COUNT(field) offsetof(struct ebb_statement_summary, field)
    static const struct {
        size_t offset;
        struct ebb_metric metric;
    } counts[] = {
        {COUNT(state_bytes), {"rule_state_bytes", false, "What a rule holds in memory"}},
        {COUNT(events), {"rule_events", true, "Events that reached a rule"}},
        {COUNT(matches), {"rule_matches", true, "A rule's matches"}},
        {COUNT(late), {"rule_late_events", true, "Events that came behind a rule's horizon"}},
        {COUNT(not_numeric),
         {"rule_not_numeric", true, "Values that were not the numbers that a rule needs"}},
        {COUNT(refused), {"rule_refused_actions", true, "A rule's actions that were refused"}},
    };
    for (size_t c = 0; c < EBB_COUNT(counts); c++) {
        ebb_metric_heading(out, &counts[c].metric);
        for (size_t i = 0; i < copy->count; i++) {
            uint64_t value;
            memcpy(&value, (const char *)&copy->rules[i] + counts[c].offset, sizeof value);
            ebb_metric_count(out, &counts[c].metric, label(labels, &copy->rules[i]),
                             (int64_t)value);
        }
    }
}

void ebb_rule_metrics_write(const struct ebb_rule_metrics *copy, struct ebb_buffer *out)
{
    static const struct ebb_metric
        lag = {"horizon_lag_seconds", false,
               "How far the slowest running rule is behind the clock"},
        rule_lag = {"rule_horizon_lag_seconds", false,
                    "How far a running rule is behind the clock"},
        state = {"rule_state", false,
                 "1 for the state that a rule is in: running, paused or stopped"};
    struct ebb_buffer labels = {0};
    ebb_metric_heading(out, &lag);
    if (copy->horizon != EBB_NO_TIME)
        ebb_metric_seconds(out, &lag, EBB_TEXT(""), (copy->now - copy->horizon) * 1000);
    if (copy->count == 0)
        return;
    ebb_metric_heading(out, &state);
    for (const struct ebb_statement_summary *rule = copy->rules; rule < copy->rules + copy->count;
         rule++) {
        label(&labels, rule);
        ebb_label_add(&labels, "channel", rule->channel);
        ebb_label_add(&labels, "state", ebb_text_of(rule->state));
        ebb_metric_count(out, &state, ebb_buffer_text(&labels), 1);
    }
    ebb_metric_heading(out, &rule_lag);
    for (const struct ebb_statement_summary *rule = copy->rules; rule < copy->rules + copy->count;
         rule++) {
        if (has_horizon(rule))
            ebb_metric_seconds(out, &rule_lag, label(&labels, rule),
                               (copy->now - rule->horizon) * 1000);
    }
    write_counts(copy, &labels, out);
    ebb_buffer_free(&labels);
}

void ebb_rule_metrics_free(struct ebb_rule_metrics *copy)
{
    free(copy->rules);
    ebb_arena_free(&copy->names);
}
