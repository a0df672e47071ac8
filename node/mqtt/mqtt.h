/* All of a node's dealings with MQTT brokers. It belongs to the loop's thread. */
#ifndef EBB_NODE_MQTT_MQTT_H
#define EBB_NODE_MQTT_MQTT_H

#include "eventmgr/feed.h"
#include "eventmgr/subscriptions.h"
#include "node/mqtt/intake.h"

struct ebb_mqtt;

/* All of it is borrowed. */
struct ebb_mqtt_setup {
    const struct ebb_settings *settings;
    struct ebb_writer *writer;
    struct ebb_timekeeper *timekeeper;
    struct ebb_queue *finished;
    const struct ebb_outbound *outbound;
};

/* It needs no broker to be up. Stop and free it whatever the result. */
enum ebb_status ebb_mqtt_start(const struct ebb_mqtt_setup *setup, struct ebb_mqtt **mqtt,
                               struct ebb_error *error);

/* Call before the writer stops. Free it after the finished jobs have run and delivery has ended.
 * If that fails, a thread is stuck and still uses the settings: end the process without it. */
void ebb_mqtt_stop(struct ebb_mqtt *mqtt);
bool ebb_mqtt_free(struct ebb_mqtt **mqtt);

/* Its target has passed ebb_broker_url_check_target. Unless it `may_borrow`, its broker is like any
 * other even if it is configured. */
struct ebb_transport *ebb_mqtt_transport(struct ebb_mqtt *mqtt,
                                         const struct ebb_subscription *subscription,
                                         bool may_borrow);

/* The brokers that the node reads from, counting from 0. NULL past the last. */
const struct ebb_broker *ebb_mqtt_source(struct ebb_mqtt *mqtt, size_t index,
                                         struct ebb_mqtt_intake_status *status);

#endif
