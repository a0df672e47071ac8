/* connection.h for a program that was configured --without-mqtt. Nothing can connect. */
#include "node/mqtt/connection.h"

enum ebb_status ebb_mqtt_prepare(struct ebb_error *error)
{
    return ebb_fail(error, EBB_INVALID, "this program was built without MQTT");
}

enum ebb_status ebb_mqtt_connect(const struct ebb_mqtt_client *client,
                                 struct ebb_mqtt_connection **connection, bool *session_present,
                                 struct ebb_error *error)
{
    (void)client;
    *connection = NULL;
    *session_present = false;
    return ebb_mqtt_prepare(error);
}

void ebb_mqtt_close(struct ebb_mqtt_connection **connection, bool polite)
{
    (void)connection, (void)polite;
}

enum ebb_status ebb_mqtt_read_packet(struct ebb_mqtt_connection *connection, int64_t wait,
                                     bool *idle, struct ebb_error *error)
{
    (void)connection, (void)wait;
    *idle = true;
    return ebb_mqtt_prepare(error);
}

enum ebb_status ebb_mqtt_keep_alive(struct ebb_mqtt_connection *connection, struct ebb_error *error)
{
    return ebb_mqtt_write(connection, error);
}

enum ebb_status ebb_mqtt_write(struct ebb_mqtt_connection *connection, struct ebb_error *error)
{
    (void)connection;
    return ebb_mqtt_prepare(error);
}

enum ebb_status ebb_mqtt_subscribe(struct ebb_mqtt_connection *connection, const char *filter,
                                   bool wanted, int *request, struct ebb_error *error)
{
    (void)connection, (void)filter, (void)wanted;
    *request = 0;
    return ebb_mqtt_prepare(error);
}

enum ebb_status ebb_mqtt_publish(struct ebb_mqtt_connection *connection, const char *topic,
                                 struct ebb_text payload, int *request, struct ebb_error *error)
{
    (void)connection, (void)topic, (void)payload;
    *request = 0;
    return ebb_mqtt_prepare(error);
}

enum ebb_status ebb_mqtt_check(const struct ebb_broker *broker, struct ebb_error *error)
{
    (void)broker;
    return ebb_mqtt_prepare(error);
}
