#include "node/cluster/cluster.h"

#include <stdlib.h>

#include "core/memory.h"
#include "node/cluster/feeder.h"
#include "node/cluster/registrar.h"
#include "node/cluster/worker.h"

struct ebb_cluster {
    struct ebb_cluster_view *view;
    struct ebb_shift *shifts[EBB_DUTIES]; /* NULL for a duty that is not this node's. */
};

static enum ebb_status start(struct ebb_cluster *cluster, struct ebb_shift *shift,
                             struct ebb_error *error)
{
    return ebb_shift_start(cluster->shifts[shift->duty] = shift, error);
}

enum ebb_status ebb_cluster_check(const struct ebb_cluster_settings *settings,
                                  struct ebb_error *error)
{
    (void)settings, (void)error;
    return EBB_OK;
}

enum ebb_status ebb_cluster_start(struct ebb_shift_setup setup, struct ebb_db *db,
                                  struct ebb_cluster **cluster, struct ebb_error *error)
{
    enum ebb_cluster_part part = setup.settings->cluster.part;
    struct ebb_enrolment self;
    if (part == EBB_CLUSTER_NONE)
        return EBB_OK;
    EBB_TRY(ebb_enrolment_read(db, &self, error));
    EBB_TRY(ebb_bus_prepare(error));
    struct ebb_cluster *made = *cluster = ebb_alloc(sizeof *made);
    setup.view = made->view = ebb_cluster_view_new(self.feeder.name);
    if (part == EBB_CLUSTER_WORKER)
        return start(made, ebb_cluster_worker_new(&setup), error);
    if (part == EBB_CLUSTER_CENTRE) {
        ebb_cluster_view_set_partitions(made->view, self.partitions, self.kept);
        EBB_TRY(start(made, ebb_registrar_new(&setup, &self), error));
    }
    return start(made, ebb_feeder_new(&setup, &self), error);
}

void ebb_cluster_take_outlook(struct ebb_cluster *cluster, const struct ebb_outlook *outlook)
{
    if (cluster != NULL && cluster->shifts[EBB_DUTY_FEED] != NULL)
        ebb_feeder_take_outlook(cluster->shifts[EBB_DUTY_FEED], outlook);
}

void ebb_cluster_stop(struct ebb_cluster *cluster)
{
    for (size_t i = 0; cluster != NULL && i < EBB_DUTIES; i++) {
        if (cluster->shifts[i] != NULL)
            ebb_thread_stop(&cluster->shifts[i]->thread);
    }
}

bool ebb_cluster_free(struct ebb_cluster **cluster)
{
    struct ebb_cluster *ending = *cluster;
    if (ending == NULL)
        return true;
    for (size_t i = 0; i < EBB_DUTIES; i++) {
        if (ending->shifts[i] != NULL && !ebb_thread_join(&ending->shifts[i]->thread))
            return false;
        free(ending->shifts[i]);
    }
    ebb_cluster_view_free(&ending->view);
    free(ending);
    *cluster = NULL;
    return true;
}

struct ebb_cluster_view *ebb_cluster_view(struct ebb_cluster *cluster)
{
    return cluster->view;
}
