/* Delivery to Kafka: a transport with a producer of its own, made when the first event is due.
 *
 *   (1) A batch is acknowledged when each of its events has a report of delivery.
 *   (2) A failed batch leaves its messages with the producer. When the feed sends those events
 *       again they are only awaited, so an outage repeats none.
 *   (3) If the feed passes over an event that the producer holds, the producer is given up.
 *
 * It belongs to the event loop's thread. */
#ifndef EBB_NODE_SINKS_KAFKA_KAFKA_H
#define EBB_NODE_SINKS_KAFKA_KAFKA_H

#include "eventmgr/feed.h"
#include "node/settings.h"
#include "node/sinks/kafka/producers.h"

/* What the transports share. Fill the first three, and zero the rest. */
struct ebb_kafka {
    struct event_base *base;
    const struct ebb_settings *settings;
    const struct ebb_outbound *outbound;
    struct ebb_kafka_producers producers;
};

/* Unless it `may_borrow`, its brokers are like any others even if a section lists them. */
struct ebb_transport *ebb_kafka_transport(struct ebb_kafka *kafka,
                                          const struct ebb_subscription *subscription,
                                          bool may_borrow);

#endif
