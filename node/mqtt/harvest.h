/* The messages that one commit stores: gathered on a broker's thread, then run by the writer. */
#ifndef EBB_NODE_MQTT_HARVEST_H
#define EBB_NODE_MQTT_HARVEST_H

#include "node/mqtt/sessions.h"

struct ebb_mqtt_counts {
    int64_t messages;
    int64_t unreadable;
    int64_t untimed;  /* Events without a readable time where the configuration says it is. */
    int64_t repeated; /* Retained messages that had been stored already. */
    int64_t echoes;   /* This node's own events, come back from the broker. */
};

void ebb_mqtt_counts_add(struct ebb_mqtt_counts *sum, const struct ebb_mqtt_counts *more);

/* A zeroed one is empty and ready. */
struct ebb_harvest {
    struct ebb_batch batch;
    struct ebb_map retained; /* The digests that it changes. */
    struct ebb_mqtt_counts counts;
    size_t bytes;

    bool has_sample; /* Of the unreadable. */
    struct ebb_buffer sample_topic, sample_payload;
    bool sample_is_base64;
    struct ebb_error sample_reason;
};

/* It also brings the session's digests up to date, so load it again unless this is committed. */
void ebb_harvest_add(struct ebb_harvest *harvest, const struct ebb_broker *broker,
                     struct ebb_mqtt_session *session, const struct ebb_mqtt_message *message,
                     bool retained);

bool ebb_harvest_is_full(const struct ebb_harvest *harvest);

/* For an EBB_WRITE_EVENTS job. If `unreadable_total` is above 0, it stores the sample too. */
enum ebb_status ebb_harvest_store(struct ebb_harvest *harvest, struct ebb_db *db,
                                  struct ebb_pipeline *pipeline, const char *broker,
                                  int64_t received, int64_t unreadable_total,
                                  struct ebb_error *error);

void ebb_harvest_free(struct ebb_harvest *harvest); /* Leaves it empty and ready. */

#endif
