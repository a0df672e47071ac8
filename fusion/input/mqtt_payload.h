/* Turns an MQTT message into events, whatever its payload is. It does no I/O. */
#ifndef EBB_FUSION_INPUT_MQTT_PAYLOAD_H
#define EBB_FUSION_INPUT_MQTT_PAYLOAD_H

#include "core/batch.h"
#include "core/binary.h"
#include "fusion/language/zone.h"

/* The part that holds the id under which an event was first stored, by whichever node. */
#define EBB_FIRST_ID_PART "ebbtide.id"

/* Where in a message something is. A zeroed one says nothing. */
struct ebb_mqtt_place {
    struct ebb_text field; /* Dotted, for one that is nested. */
    int64_t level;         /* Of the topic, from 1; or from -1, for the last. */
};

/* Reads "level:N" or the name of a field, which it borrows. */
enum ebb_status ebb_mqtt_place_parse(struct ebb_text text, struct ebb_mqtt_place *place,
                                     struct ebb_error *error);

struct ebb_mqtt_mapping {
    struct ebb_mqtt_place time, source, id;
    bool has_zone; /* Or else times that name none are not read. */
    const struct ebb_zone *zone;
};

struct ebb_mqtt_message {
    struct ebb_text topic;
    struct ebb_text payload;
    int64_t received;
};

/* Adds all of the message's events to `batch`, or none. `*untimed` counts those that lack a
 * readable time where the mapping says that it is. */
enum ebb_status ebb_mqtt_read(const struct ebb_mqtt_mapping *mapping,
                              const struct ebb_mqtt_message *message, struct ebb_batch *batch,
                              int64_t *untimed, struct ebb_error *error);

#endif
