/* Delivers to one broker, on a thread of its own, for all the subscriptions that name it. Each
 * event is published at QoS 1, and a batch counts as delivered when the broker has acknowledged all
 * of it. But for that thread, a sink belongs to the loop's. */
#ifndef EBB_NODE_MQTT_SINK_H
#define EBB_NODE_MQTT_SINK_H

#include "eventmgr/feed.h"
#include "node/mqtt/broker.h"
#include "node/store/job.h"

struct ebb_mqtt_sink;

/* Copies `broker`, and borrows its text and `timeout`. Outcomes come back through `finished`. Stop
 * and free the sink whatever the result. */
enum ebb_status ebb_mqtt_sink_start(const struct ebb_broker *broker, const _Atomic int64_t *timeout,
                                    struct ebb_queue *finished, struct ebb_mqtt_sink **sink,
                                    struct ebb_error *error);

/* Nothing more is put in `finished`. Free the sink after its transports. */
void ebb_mqtt_sink_stop(struct ebb_mqtt_sink *sink);
bool ebb_mqtt_sink_free(struct ebb_mqtt_sink **sink); /* As ebb_thread_join. */

const struct ebb_broker *ebb_mqtt_sink_broker(const struct ebb_mqtt_sink *sink);

/* `prefix` goes before each topic. With no sink, each attempt fails, saying `why`. */
struct ebb_transport *ebb_mqtt_transport_new(struct ebb_mqtt_sink *sink, struct ebb_text prefix,
                                             const char *why);

#endif
