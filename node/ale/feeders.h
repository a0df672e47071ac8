/* The ways of fusion/ale/cycles.h on a node. A way is the name of the node below that took the
 * read, or else those of the brokers that carry its topic, each after a line break. */
#ifndef EBB_NODE_ALE_FEEDERS_H
#define EBB_NODE_ALE_FEEDERS_H

#include "fusion/ale/cycles.h"
#include "node/mqtt/mqtt.h"
#include "node/network/network.h"

/* Either may be NULL. */
struct ebb_ale_feeders {
    struct ebb_network *network;
    struct ebb_mqtt *mqtt;
};

struct ebb_ale_ways ebb_ale_feeders_ways(struct ebb_ale_feeders *feeders); /* Borrows them. */

/* For a read that this node took itself. */
struct ebb_text ebb_ale_way_of_topic(const struct ebb_ale_feeders *feeders, struct ebb_text topic,
                                     struct ebb_arena *arena);

#endif
