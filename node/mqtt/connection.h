/* One connection to a broker, for a thread that may block.
 *
 *   (1) Nothing is written but by ebb_mqtt_write. A message that has been read is therefore not
 *       acknowledged until then, and never if the connection is closed first. libmosquitto does not
 *       promise this, so a test kills the node to check it. */
#ifndef EBB_NODE_MQTT_CONNECTION_H
#define EBB_NODE_MQTT_CONNECTION_H

#include "node/mqtt/broker.h"

enum { EBB_MQTT_WINDOW = 8192 }; /* Unacknowledged messages that a broker is asked to allow. */

struct ebb_mqtt_connection;

struct ebb_mqtt_client {
    const struct ebb_broker *broker;
    const char *session; /* The client id of a persistent session, or NULL for none. */
    int stop;            /* A descriptor that ends any wait once it is readable. */
    int64_t timeout;

    /* May be NULL. `retained` if it comes from the broker's store, for a new subscription. */
    void (*on_message)(void *context, struct ebb_text topic, struct ebb_text payload,
                       bool retained);

    /* The answer to a subscribe, an unsubscribe or a publish. `refusal` is NULL or says why. */
    void (*on_answer)(void *context, int request, const char *refusal);
    void *context;
};

/* Once, before any thread. It fails if the program was built without MQTT. */
enum ebb_status ebb_mqtt_prepare(struct ebb_error *error);

/* Whether its certificates and key can be used. It connects to nothing. */
enum ebb_status ebb_mqtt_check(const struct ebb_broker *broker, struct ebb_error *error);

/* It speaks MQTT 5, or 3.1.1 to a broker that will not. Close the connection whatever the result.
 * The operating system's own waits, for a name and for a TCP connection, cannot be ended early. */
enum ebb_status ebb_mqtt_connect(const struct ebb_mqtt_client *client,
                                 struct ebb_mqtt_connection **connection, bool *session_present,
                                 struct ebb_error *error);

/* With `polite`, it writes what is waiting and says goodbye. */
void ebb_mqtt_close(struct ebb_mqtt_connection **connection, bool polite);

/* Reads about one packet, waiting up to `wait` for it. `*idle` if there was nothing. */
enum ebb_status ebb_mqtt_read_packet(struct ebb_mqtt_connection *connection, int64_t wait,
                                     bool *idle, struct ebb_error *error);

/* For a connection that awaits no answer: it queues a ping when one is due, and fails if the last
 * is overdue. So would one that is merely waiting behind a long message. */
enum ebb_status ebb_mqtt_keep_alive(struct ebb_mqtt_connection *connection,
                                    struct ebb_error *error);

/* Writes as much of what is waiting as the socket takes. */
enum ebb_status ebb_mqtt_write(struct ebb_mqtt_connection *connection, struct ebb_error *error);

/* These only queue the request, at QoS 1, and give its number. Each text is followed by a NUL. */
enum ebb_status ebb_mqtt_subscribe(struct ebb_mqtt_connection *connection, const char *filter,
                                   bool wanted, int *request, struct ebb_error *error);
enum ebb_status ebb_mqtt_publish(struct ebb_mqtt_connection *connection, const char *topic,
                                 struct ebb_text payload, int *request, struct ebb_error *error);

#endif
