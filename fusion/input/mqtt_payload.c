#include "fusion/input/mqtt_payload.h"

#include <stdlib.h>

#include "core/event_decode.h"
#include "core/json.h"
#include "core/limits.h"
#include "core/memory.h"
#include "core/topic.h"
#include "fusion/input/senml.h"

/* A device that counts from its start often calls that its time. 2001. */
#define LEAST_UNASKED_TIME INT64_C(1000000000000)

enum { MOST_PAYLOAD_BYTES = EBB_MAX_REQUEST_BYTES };

struct reading {
    const struct ebb_mqtt_mapping *mapping;
    const struct ebb_mqtt_message *message;
    struct ebb_batch *batch;
    int64_t untimed;
};

enum ebb_status ebb_mqtt_place_parse(struct ebb_text text, struct ebb_mqtt_place *place,
                                     struct ebb_error *error)
{
    *place = (struct ebb_mqtt_place){0};
    if (!ebb_text_starts_with(text, "level:"))
        place->field = text;
    else if (!ebb_text_to_integer(ebb_text_after(text, strlen("level:")), &place->level))
        place->level = 0;
    if (place->field.length == 0 && place->level == 0)
        return ebb_fail(error, EBB_INVALID,
                        "give a field, or a topic level such as level:2 (from 1; -1 is the last)");
    return EBB_OK;
}

static bool is_given(struct ebb_mqtt_place place)
{
    return place.field.length > 0 || place.level != 0;
}

static struct ebb_text level_of(struct ebb_text topic, int64_t wanted)
{
    struct ebb_text level;
    int64_t count = 1;
    for (struct ebb_text rest = topic; ebb_topic_take_level(&rest, &level);)
        count++;
    wanted += wanted < 0 ? count + 1 : 0;
    for (int64_t at = 1; at <= wanted && wanted <= count; at++)
        ebb_topic_take_level(&topic, &level);
    return wanted >= 1 && wanted <= count ? level : EBB_TEXT("");
}

/* Empty if it is not there. */
static struct ebb_text value_at(struct ebb_mqtt_place place, const struct ebb_event *event)
{
    if (place.level != 0)
        return level_of(event->topic, place.level);
    const struct ebb_part *part = is_given(place) ? ebb_event_part(event, place.field) : NULL;
    return part != NULL && part->kind != EBB_JSON ? part->value : EBB_TEXT("");
}

/* Of an hour that the clock repeats, the one nearer to the message's arrival is meant. */
static bool read_time(const struct reading *reading, struct ebb_text text, int64_t *time)
{
    const struct ebb_mqtt_mapping *mapping = reading->mapping;
    struct ebb_error error;
    int64_t wall;
    if (ebb_time_parse(text, EBB_ZONE_REQUIRED, time, &error) == EBB_OK)
        return true;
    if (!mapping->has_zone || ebb_time_parse(text, EBB_ZONELESS_IS_UTC, &wall, &error) != EBB_OK)
        return false;
    struct ebb_showings shown = ebb_zone_showings(mapping->zone, wall);
    *time = reading->message->received < (shown.first + shown.last) / 2 ? shown.first : shown.last;
    return true;
}

/* As in any flat event, but one that cannot be read stays a part: a device cannot be told. */
static bool take_envelope(const struct reading *reading, const struct ebb_part *part,
                          struct ebb_event *event)
{
    const struct ebb_mqtt_mapping *mapping = reading->mapping;
    int64_t time;
    if (part->kind == EBB_JSON)
        return false;
    if (ebb_text_is(part->key, "source") && !is_given(mapping->source) &&
        event->source.length == 0) {
        event->source = part->value;
        return true;
    }
    int64_t *field = ebb_text_is(part->key, "time") && !is_given(mapping->time) ? &event->time
                     : ebb_text_is(part->key, "end")                            ? &event->end
                                                                                : NULL;
    if (field == NULL || *field != EBB_NO_TIME || !read_time(reading, part->value, &time) ||
        time < LEAST_UNASKED_TIME || (field == &event->end && time < event->time) ||
        (field == &event->time && event->end != EBB_NO_TIME && time > event->end))
        return false;
    *field = time;
    return true;
}

static enum ebb_status add_mapped(struct reading *reading, struct ebb_event *event,
                                  struct ebb_error *error)
{
    const struct ebb_mqtt_mapping *mapping = reading->mapping;
    event->topic = reading->message->topic;
    struct ebb_text source = value_at(mapping->source, event);
    event->source = source.length > 0 ? source : event->source;
    event->id = is_given(mapping->id) ? value_at(mapping->id, event) : event->id;
    return ebb_batch_add(reading->batch, event, error);
}

static enum ebb_status add_plain(void *context, struct ebb_event *event, struct ebb_error *error)
{
    struct reading *reading = context;
    const struct ebb_mqtt_mapping *mapping = reading->mapping;
    struct ebb_part *parts = ebb_resize(NULL, event->part_count + 1, sizeof *parts);
    size_t kept = 0;
    int64_t time;
    event->topic = reading->message->topic;
    if (is_given(mapping->time) && read_time(reading, value_at(mapping->time, event), &time))
        event->time = time;
    else if (is_given(mapping->time))
        reading->untimed++;
    for (size_t i = 0; i < event->part_count; i++) {
        if (!take_envelope(reading, &event->parts[i], event))
            parts[kept++] = event->parts[i];
    }
    event->parts = parts;
    event->part_count = kept;
    enum ebb_status status = add_mapped(reading, event, error);
    free(parts);
    return status;
}

static enum ebb_status add_record(void *reading, struct ebb_event *event, struct ebb_error *error)
{
    return add_mapped(reading, event, error);
}

/* Its first id makes it known again, however many brokers and nodes it has been through. */
static enum ebb_status add_exported(void *context, struct ebb_event *event, struct ebb_error *error)
{
    struct reading *reading = context;
    const struct ebb_part *first = ebb_event_part(event, EBB_TEXT(EBB_FIRST_ID_PART));
    struct ebb_part *parts = ebb_resize(NULL, event->part_count + 1, sizeof *parts);
    for (size_t i = 0; i < event->part_count; i++)
        parts[i] = event->parts[i];
    if (first == NULL)
        parts[event->part_count++] = (struct ebb_part){EBB_TEXT(EBB_FIRST_ID_PART), event->id};
    else
        event->id = first->value;
    event->parts = parts;
    event->topic = reading->message->topic;
    enum ebb_status status = ebb_batch_add(reading->batch, event, error);
    free(parts);
    return status;
}

static enum ebb_status decode(struct reading *reading, struct ebb_text json, ebb_event_fn *take,
                              struct ebb_error *error)
{
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, take, reading);
    if (take == add_plain)
        ebb_decoder_take_all_as_parts(decoder);
    return ebb_decoder_read_once(decoder, json, error);
}

static bool holds(struct ebb_text text, const char *piece)
{
    return memmem(text.bytes, text.length, piece, strlen(piece)) != NULL;
}

/* What a node sends to a broker. */
static bool is_exported(struct ebb_text json)
{
    return ebb_text_starts_with(json, "{\"id\":\"") && holds(json, "\",\"topic\":\"") &&
           holds(json, "\",\"stored\":\"");
}

static enum ebb_status add_value(struct reading *reading, struct ebb_text value, enum ebb_kind kind,
                                 bool is_base64, struct ebb_error *error)
{
    const struct ebb_part parts[] = {{EBB_TEXT("value"), value, kind},
                                     {EBB_TEXT("encoding"), EBB_TEXT("base64"), EBB_STRING}};
    struct ebb_event event = EBB_EMPTY_EVENT;
    event.parts = parts;
    event.part_count = value.length == 0 ? 0 : is_base64 ? 2 : 1;
    return add_plain(reading, &event, error);
}

static bool starts_as_objects(struct ebb_text text)
{
    struct ebb_text inner = ebb_text_trim(ebb_text_after(text, text.length > 0 ? 1 : 0));
    return ebb_text_starts_with(text, "{") ||
           (ebb_text_starts_with(text, "[") && ebb_text_starts_with(inner, "{"));
}

/* A JSON string, array or literal is read as the one member of an object. */
static bool add_json_value(struct reading *reading, struct ebb_text text)
{
    struct ebb_buffer object = {0};
    struct ebb_error error;
    struct ebb_batch *batch = reading->batch;
    size_t count = batch->count;
    if (!ebb_text_starts_with(text, "\"") && !ebb_text_starts_with(text, "[") &&
        !ebb_text_is(text, "true") && !ebb_text_is(text, "false") && !ebb_text_is(text, "null"))
        return false;
    ebb_json_open(&object, NULL, '{');
    ebb_json_raw(&object, "value", text);
    ebb_json_close(&object, '}');
    bool added = decode(reading, ebb_buffer_text(&object), add_plain, &error) == EBB_OK &&
                 batch->count == count + 1 && batch->events[count].part_count == 1;
    batch->count = added ? batch->count : count;
    ebb_buffer_free(&object);
    return added;
}

static enum ebb_status read_payload(struct reading *reading, struct ebb_error *error)
{
    struct ebb_text payload = reading->message->payload;
    struct ebb_text whole = ebb_text_without_bom(payload);
    if (whole.length > 1 && whole.bytes[whole.length - 1] == '\0' &&
        ebb_text_clean_length(whole) == whole.length - 1 && starts_as_objects(whole) &&
        strchr("}]", whole.bytes[whole.length - 2]) != NULL)
        whole.length--; /* Firmware in C often sends the end of its string. */
    if (ebb_text_clean_length(whole) != whole.length) {
        struct ebb_buffer encoded = {0};
        ebb_add_base64(&encoded, payload);
        enum ebb_status status =
            add_value(reading, ebb_buffer_text(&encoded), EBB_STRING, true, error);
        ebb_buffer_free(&encoded);
        return status;
    }
    struct ebb_text text = ebb_text_trim(whole);
    if (ebb_senml_recognise(text))
        return ebb_senml_decode(text, reading->message->received, add_record, reading, error);
    if (starts_as_objects(text))
        return decode(reading, text, is_exported(text) ? add_exported : add_plain, error);
    if (ebb_json_is_number(text))
        return add_value(reading, text, EBB_NUMBER, false, error);
    return add_json_value(reading, text) ? EBB_OK
                                         : add_value(reading, whole, EBB_STRING, false, error);
}

enum ebb_status ebb_mqtt_read(const struct ebb_mqtt_mapping *mapping,
                              const struct ebb_mqtt_message *message, struct ebb_batch *batch,
                              int64_t *untimed, struct ebb_error *error)
{
    struct reading reading = {mapping, message, batch};
    size_t count = batch->count;
    if (message->payload.length > MOST_PAYLOAD_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "the payload is past the limit of 16 MiB");
    EBB_TRY(ebb_topic_check(message->topic, error));
    enum ebb_status status = read_payload(&reading, error);
    if (status == EBB_OK)
        *untimed += reading.untimed;
    else
        batch->count = count;
    return status;
}
