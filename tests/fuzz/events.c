/* Events as JSON, as CloudEvents, and as MQTT's payloads, among which is SenML. */
#include "core/cloudevents.h"
#include "fusion/input/mqtt_payload.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

/* Whole lines take the shortcut of event_line.c and pieces go through yajl, so each checks the
 * other. */
bool fuzz_events(struct ebb_text input)
{
    struct ebb_buffer whole = {0}, cut = {0}, again = {0};
    struct ebb_error error;
    bool good = accepted(decode_events(input, SIZE_MAX, write_down_event, &whole, &error), &error);
    size_t piece_bytes = 1 + input.length % 5;
    REQUIRE(accepted(decode_events(input, piece_bytes, write_down_event, &cut, &error), &error) ==
            good);
    if (good)
        require_same("pieces change the events", ebb_buffer_text(&whole), ebb_buffer_text(&cut));
    REQUIRE_OK(decode_events(ebb_buffer_text(&whole), SIZE_MAX, write_down_event, &again, &error),
               &error);
    require_same("output is read differently", ebb_buffer_text(&whole), ebb_buffer_text(&again));
    ebb_buffer_free(&whole);
    ebb_buffer_free(&cut);
    ebb_buffer_free(&again);
    return good;
}

static enum ebb_status require_same_head(void *sent, struct ebb_event *event,
                                         struct ebb_error *error)
{
    const struct ebb_event *original = sent;
    EBB_TRY(ebb_event_complete(event, error));
    require_same("a CloudEvent's type changes", original->topic, event->topic);
    REQUIRE(event->time == original->time && event->end == original->end);
    return EBB_OK;
}

/* What one node sends, the next must take. */
static enum ebb_status send_on(void *out, struct ebb_event *event, struct ebb_error *error)
{
    struct ebb_buffer parts = {0}, sent = {0};
    EBB_TRY(write_down_event(out, event, error));
    ebb_encode_parts(&parts, event);
    struct ebb_record record = {1, *event, ebb_buffer_text(&parts)};
    record.head.id = EBB_TEXT("node.start.1");
    record.head.stored = NOW;
    if (event->time == EBB_NO_TIME)
        record.head.time = record.head.end = NOW;
    ebb_cloudevent_encode(&sent, &record);
    REQUIRE_OK(
        ebb_cloudevents_decode(ebb_buffer_text(&sent), require_same_head, &record.head, error),
        error);
    ebb_buffer_free(&parts);
    ebb_buffer_free(&sent);
    return EBB_OK;
}

bool fuzz_cloudevents(struct ebb_text input)
{
    static const struct ebb_part headers[] = {{{"specversion", 11}, {"1.0", 3}},
                                              {{"id", 2}, {"1", 1}},
                                              {{"source", 6}, {"s", 1}},
                                              {{"type", 4}, {"t", 1}}};
    struct ebb_buffer out = {0};
    struct ebb_error error;
    bool good = accepted(ebb_cloudevents_decode(input, send_on, &out, &error), &error);
    for (int is_json = 0; is_json < 2; is_json++)
        accepted(ebb_cloudevent_assemble(headers, sizeof headers / sizeof *headers, input, is_json,
                                         write_down_event, &out, &error),
                 &error);
    ebb_buffer_free(&out);
    return good;
}

/* Three lines say where the time, the source and the id are. The payload follows. */
bool fuzz_payload(struct ebb_text input)
{
    struct ebb_mqtt_mapping mapping = {.has_zone = input.length % 2 == 0};
    struct ebb_mqtt_place *places[] = {&mapping.time, &mapping.source, &mapping.id};
    struct ebb_batch batch = {0};
    struct ebb_error error;
    int64_t untimed = 0;
    for (size_t i = 0; i < 3; i++) {
        struct ebb_text place = take_line(&input);
        if (place.length > 0 && !accepted(ebb_mqtt_place_parse(place, places[i], &error), &error))
            return false;
    }
    struct ebb_mqtt_message message = {EBB_TEXT("barn/7/1772359200"), input, NOW};
    bool good = accepted(ebb_mqtt_read(&mapping, &message, &batch, &untimed, &error), &error);
    REQUIRE(good || batch.count == 0);
    for (size_t i = 0; i < batch.count; i++) {
        require_same("the payload sets the topic", message.topic, batch.events[i].topic);
        require_sound_event(&batch.events[i]);
    }
    ebb_batch_free(&batch);
    return good;
}
