/* An idempotent producer for one topic. It keeps what it is given until a broker has taken or
 * refused it, however long that takes, so that librdkafka's own retries repeat nothing.
 *
 * It belongs to one thread, on which only ebb_kafka_producer_free may wait. */
#ifndef EBB_NODE_SINKS_KAFKA_PRODUCER_H
#define EBB_NODE_SINKS_KAFKA_PRODUCER_H

#include "eventmgr/outbound.h"
#include "node/sinks/settings.h"

struct ebb_kafka_producer;

struct ebb_kafka_producer_setup {
    const struct ebb_kafka_url *url;
    const struct ebb_kafka_cluster *cluster; /* May be NULL. */
    const struct ebb_outbound *outbound; /* May be NULL. Other threads read it, until the free. */
    const char *content_type;
    int64_t longest_backoff;
    int wake; /* An eventfd, which is written to when a poll is due. */

    /* `failure` is NULL if the message was delivered, and EBB_INVALID if it is itself at fault. */
    void (*on_report)(void *message, const struct ebb_error *failure);
};

/* What a poll has found out. */
struct ebb_kafka_news {
    bool is_cut_off;         /* It has just lost, or failed to reach, every broker. */
    bool is_broken;          /* For good: only a new producer can go on. */
    struct ebb_error denial; /* EBB_DENIED if it has been kept from an address. */
};

/* Accepts one that librdkafka knows, and that leaves the guarantees of delivery alone. */
enum ebb_status ebb_kafka_property_check(struct ebb_kafka_property property,
                                         struct ebb_error *error);

enum ebb_status ebb_kafka_producer_new(const struct ebb_kafka_producer_setup *setup,
                                       struct ebb_kafka_producer **producer,
                                       struct ebb_error *error);

/* Gives up its messages, unreported, and lets go of `wake`. Any thread may then free it. */
void ebb_kafka_producer_abandon(struct ebb_kafka_producer *producer);
void ebb_kafka_producer_free(struct ebb_kafka_producer *producer);

/* Leads to one report of `message`, unless it fails, in the way of a report. It copies the text. */
enum ebb_status ebb_kafka_produce(struct ebb_kafka_producer *producer, struct ebb_text key,
                                  struct ebb_text value, void *message, struct ebb_error *error);

/* Makes the reports that are due. */
void ebb_kafka_poll(struct ebb_kafka_producer *producer, struct ebb_kafka_news *news);

/* The last thing that went wrong since a message was delivered, or NULL. */
const char *ebb_kafka_trouble(const struct ebb_kafka_producer *producer);

#endif
