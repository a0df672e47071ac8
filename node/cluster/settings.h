/* Which cluster a node is in, and as what. */
#ifndef EBB_NODE_CLUSTER_SETTINGS_H
#define EBB_NODE_CLUSTER_SETTINGS_H

#include "node/setting.h"

enum ebb_cluster_part {
    EBB_CLUSTER_NONE,
    EBB_CLUSTER_CENTRE, /* It gives the rules, stores the results, and feeds. */
    EBB_CLUSTER_FEEDER,
    EBB_CLUSTER_WORKER,
};

struct ebb_cluster_settings {
    struct ebb_strings servers; /* Whole URLs, which may hold passwords. */
    const char *name;
    const char *ca_file; /* May be NULL. */
    int64_t partitions;  /* 0 unless it is given. */

    enum ebb_cluster_part part; /* These two are set with the node's role. */
    bool has_parent;
};

ebb_setting_reader ebb_add_cluster_servers, ebb_read_cluster_name, ebb_read_partitions;

static inline bool ebb_cluster_is_fed(const struct ebb_cluster_settings *cluster)
{
    return cluster->part == EBB_CLUSTER_CENTRE || cluster->part == EBB_CLUSTER_FEEDER;
}

/* Sets `part`. */
enum ebb_status ebb_cluster_take_role(struct ebb_cluster_settings *cluster, const char *role,
                                      bool has_parent, struct ebb_error *error);

#endif
