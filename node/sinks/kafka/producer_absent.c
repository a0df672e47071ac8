/* In place of producer.c, for a build without librdkafka. No producer is ever made. */
#include "node/sinks/kafka/producer.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

// NOLINTBEGIN(misc-unused-parameters)
static enum ebb_status absent(struct ebb_error *error)
{
    return ebb_fail(error, EBB_IO, "this program was built --without-kafka");
}

// clang-format off
enum ebb_status ebb_kafka_property_check(struct ebb_kafka_property property,
                                         struct ebb_error *error) { return absent(error); }
enum ebb_status ebb_kafka_producer_new(const struct ebb_kafka_producer_setup *setup,
                                       struct ebb_kafka_producer **producer,
                                       struct ebb_error *error) { return absent(error); }
void ebb_kafka_producer_abandon(struct ebb_kafka_producer *producer) {}
void ebb_kafka_producer_free(struct ebb_kafka_producer *producer) {}
enum ebb_status ebb_kafka_produce(struct ebb_kafka_producer *producer, struct ebb_text key,
                                  struct ebb_text value, void *message,
                                  struct ebb_error *error) { return absent(error); }
void ebb_kafka_poll(struct ebb_kafka_producer *producer, struct ebb_kafka_news *news) {}
const char *ebb_kafka_trouble(const struct ebb_kafka_producer *producer) { return NULL; }
// clang-format on
// NOLINTEND(misc-unused-parameters)
