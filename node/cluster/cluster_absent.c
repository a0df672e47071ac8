/* cluster.h for a program that was configured --without-nats. No node is in a cluster. */
#include "node/cluster/cluster.h"

enum ebb_status ebb_cluster_check(const struct ebb_cluster_settings *settings,
                                  struct ebb_error *error)
{
    return settings->servers.count == 0
               ? EBB_OK
               : ebb_fail(error, EBB_INVALID, "this program was built without NATS");
}

enum ebb_status ebb_cluster_start(struct ebb_shift_setup setup, struct ebb_db *db,
                                  struct ebb_cluster **cluster, struct ebb_error *error)
{
    (void)db, (void)cluster;
    return ebb_cluster_check(&setup.settings->cluster, error);
}

void ebb_cluster_take_outlook(struct ebb_cluster *cluster, const struct ebb_outlook *outlook)
{
    (void)cluster, (void)outlook;
}

void ebb_cluster_stop(struct ebb_cluster *cluster)
{
    (void)cluster;
}

bool ebb_cluster_free(struct ebb_cluster **cluster)
{
    return *cluster == NULL;
}

struct ebb_cluster_view *ebb_cluster_view(struct ebb_cluster *cluster)
{
    (void)cluster;
    return NULL;
}
