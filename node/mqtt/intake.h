/* Reads from one broker, on a thread of its own.
 *
 *   (1) A message is acknowledged only after the commit that holds its events. If that fails, the
 *       connection is dropped, and the broker keeps the message.
 *   (2) To the rules a broker is like a child node: it holds their horizon until its backlog is
 *       drained, and the time in which it was not connected is not silence. */
#ifndef EBB_NODE_MQTT_INTAKE_H
#define EBB_NODE_MQTT_INTAKE_H

#include "node/mqtt/harvest.h"
#include "node/store/writer.h"

struct ebb_mqtt_intake;

/* All of it is borrowed. */
struct ebb_mqtt_intake_setup {
    const struct ebb_broker *broker;
    const struct ebb_settings *settings;
    struct ebb_writer *writer;
    struct ebb_timekeeper *timekeeper;
};

/* Stop and free the intake whatever the result. */
enum ebb_status ebb_mqtt_intake_start(const struct ebb_mqtt_intake_setup *setup,
                                      struct ebb_mqtt_intake **intake, struct ebb_error *error);

/* It submits no more jobs. Free it once the one that it may have submitted has come back. */
void ebb_mqtt_intake_stop(struct ebb_mqtt_intake *intake);
bool ebb_mqtt_intake_free(struct ebb_mqtt_intake **intake); /* As ebb_thread_join. */

struct ebb_mqtt_intake_status {
    const char *state; /* connecting, draining or connected. */
    struct ebb_mqtt_counts counts;
    struct ebb_error problem;   /* EBB_OK if there is none. */
    struct ebb_text topics;     /* The filters that its events come under. */
    struct ebb_promise promise; /* Of what the loop has been told of. Zeroed before the first. */
};

struct ebb_mqtt_intake_status ebb_mqtt_intake_status(struct ebb_mqtt_intake *intake);

#endif
