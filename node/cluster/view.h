/* What a node knows of its cluster, for status and metrics. Any thread may use it. */
#ifndef EBB_NODE_CLUSTER_VIEW_H
#define EBB_NODE_CLUSTER_VIEW_H

#include "fusion/cluster/word.h"

struct ebb_cluster_view;

enum ebb_cluster_duty { EBB_DUTY_REGISTER, EBB_DUTY_FEED, EBB_DUTY_WORK, EBB_DUTIES };

enum ebb_cluster_counter {
    EBB_CLUSTER_FED, /* Events, once for each partition and each time that they were sent. */
    EBB_CLUSTER_REFILLS,
    EBB_CLUSTER_TAKEN, /* Events, by this worker. */
    EBB_CLUSTER_CLAIMS,
    EBB_CLUSTER_RESULTS,
    EBB_CLUSTER_REPEATED_RESULTS,
    EBB_CLUSTER_REFUSED_REPORTS,
    EBB_CLUSTER_UNREADABLE,
    EBB_CLUSTER_COUNTERS,
};

/* `feeder` is this node's name as one, or empty. */
struct ebb_cluster_view *ebb_cluster_view_new(const char *feeder);
void ebb_cluster_view_free(struct ebb_cluster_view **view);

/* After each turn of a duty; `failure` is NULL if it went well. Changes are logged. */
void ebb_cluster_view_note(struct ebb_cluster_view *view, enum ebb_cluster_duty duty,
                           const struct ebb_error *failure);
bool ebb_cluster_view_is_well(struct ebb_cluster_view *view, enum ebb_cluster_duty duty);

void ebb_cluster_view_count(struct ebb_cluster_view *view, enum ebb_cluster_counter counter,
                            int64_t more);
void ebb_cluster_view_set_partitions(struct ebb_cluster_view *view, unsigned count,
                                     int64_t position);
void ebb_cluster_view_hear(struct ebb_cluster_view *view, struct ebb_text word);

struct ebb_cluster_totals {
    bool connected;
    int64_t workers, partitions, running_partitions;
    int64_t backlog; /* Positions of this node's log that the slowest partition has yet to take. */
    int64_t lag;     /* How far the least horizon of the results is behind the clock. */
    int64_t counts[EBB_CLUSTER_COUNTERS];
    struct ebb_error failure; /* EBB_OK if it is connected. */
};

/* `head` is that of the log, and `now` the network time. */
struct ebb_cluster_totals ebb_cluster_view_totals(struct ebb_cluster_view *view, int64_t head,
                                                  int64_t now);

/* Appends the members `workers`, `partitions` and `feeders` to an open JSON object. */
void ebb_cluster_view_write(struct ebb_cluster_view *view, int64_t head, int64_t now,
                            struct ebb_buffer *out);

#endif
