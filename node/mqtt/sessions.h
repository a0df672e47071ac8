/* What a node remembers of each broker. The caller owns the transaction. */
#ifndef EBB_NODE_MQTT_SESSIONS_H
#define EBB_NODE_MQTT_SESSIONS_H

#include "core/db.h"
#include "core/map.h"
#include "node/mqtt/broker.h"
#include "node/store/pipeline.h"

enum { EBB_MAX_RETAINED_TOPICS = 100000 };

extern const struct ebb_schema ebb_mqtt_schema;

/* A zeroed one is empty and ready. */
struct ebb_mqtt_session {
    struct ebb_buffer client_id;
    struct ebb_buffer filters; /* Those that the broker has accepted, as a list. */

    /* For each topic that has had a retained message: a digest of the last payload on it. */
    struct ebb_map retained;
};

/* Makes one if there is none. Its client id is random, so that no two nodes share a session. */
enum ebb_status ebb_mqtt_session_load(struct ebb_db *db, const struct ebb_broker *broker,
                                      struct ebb_mqtt_session *session, struct ebb_error *error);
void ebb_mqtt_session_free(struct ebb_mqtt_session *session); /* Leaves it empty and ready. */

enum ebb_status ebb_mqtt_session_save_filters(struct ebb_db *db, const char *broker,
                                              struct ebb_text filters, struct ebb_error *error);
enum ebb_status ebb_mqtt_session_save_retained(struct ebb_db *db, const char *broker,
                                               const struct ebb_map *changed,
                                               struct ebb_error *error);

/* So that no rule waits for a broker that the node no longer reads from. */
enum ebb_status ebb_mqtt_sessions_release_others(struct ebb_db *db, struct ebb_pipeline *pipeline,
                                                 const struct ebb_brokers *brokers,
                                                 struct ebb_error *error);

/* For a copy of a node, which would otherwise take its original's messages from the brokers. */
enum ebb_status ebb_mqtt_sessions_renew(struct ebb_db *db, struct ebb_error *error);

#endif
