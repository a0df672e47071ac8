/* All of a node's producers. Each has threads of its own, so their number is bounded, and each is
 * freed on a further one, as that waits for them. It belongs to the event loop's thread. */
#ifndef EBB_NODE_SINKS_KAFKA_PRODUCERS_H
#define EBB_NODE_SINKS_KAFKA_PRODUCERS_H

#include <pthread.h>

#include "node/sinks/kafka/producer.h"

enum { EBB_MAX_PRODUCERS = 64 };

/* A zeroed one is empty and ready. */
struct ebb_kafka_producers {
    size_t open;
    pthread_t closers[EBB_MAX_PRODUCERS];
    size_t closing;
};

enum ebb_status ebb_kafka_producers_open(struct ebb_kafka_producers *producers,
                                         const struct ebb_kafka_producer_setup *setup,
                                         struct ebb_kafka_producer **producer,
                                         struct ebb_error *error);
void ebb_kafka_producers_close(struct ebb_kafka_producers *producers,
                               struct ebb_kafka_producer **producer);

/* After the last is closed. False if one is stuck in the system's wait for a name. */
bool ebb_kafka_producers_finish(struct ebb_kafka_producers *producers);

#endif
