/* A node's part in a cluster, which spreads rules over workers through NATS JetStream.
 *
 *     feeders' logs --parcels--> the feed --> a partition's worker --results--> the centre's log
 *                   <--------------- words: what it lacks ---------/
 *
 * JetStream is trusted with nothing. The feeders' logs are the record of the events, and the
 * centre's book that of the results. */
#ifndef EBB_NODE_CLUSTER_CLUSTER_H
#define EBB_NODE_CLUSTER_CLUSTER_H

#include "node/cluster/shift.h"

struct ebb_cluster;

/* Refuses a cluster in a build without libnats. */
enum ebb_status ebb_cluster_check(const struct ebb_cluster_settings *settings,
                                  struct ebb_error *error);

/* `*cluster` stays NULL for a node that is in none. It makes the view of `setup` itself. Stop and
 * free it whatever the result. */
enum ebb_status ebb_cluster_start(struct ebb_shift_setup setup, struct ebb_db *db,
                                  struct ebb_cluster **cluster, struct ebb_error *error);

/* All of these take NULL too. Stop before the writer does, and free after its last jobs are back.
 * Free returns false if a thread is stuck, as ebb_thread_join does. */
void ebb_cluster_take_outlook(struct ebb_cluster *cluster, const struct ebb_outlook *outlook);
void ebb_cluster_stop(struct ebb_cluster *cluster);
bool ebb_cluster_free(struct ebb_cluster **cluster);

struct ebb_cluster_view *ebb_cluster_view(struct ebb_cluster *cluster);

#endif
