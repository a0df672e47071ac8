#include "core/event_encode.h"

#include "core/json.h"

void ebb_encode_parts(struct ebb_buffer *out, const struct ebb_event *event)
{
    ebb_json_open(out, NULL, '{');
    for (size_t i = 0; i < event->part_count; i++) {
        const struct ebb_part *part = &event->parts[i];
        ebb_json_key(out, part->key);
        if (part->kind == EBB_STRING)
            ebb_json_text(out, NULL, part->value);
        else
            ebb_json_raw(out, NULL, part->value);
    }
    ebb_json_close(out, '}');
}

void ebb_encode_causes(struct ebb_buffer *out, const struct ebb_event *event)
{
    ebb_json_open(out, NULL, '[');
    for (size_t i = 0; i < event->cause_count; i++)
        ebb_json_text(out, NULL, event->causes[i]);
    ebb_json_close(out, ']');
}

/* These run for each delivery, so names are written whole, with their punctuation. */
static inline void add_text(struct ebb_buffer *out, const char *name, struct ebb_text text)
{
    if (text.length == 0)
        return;
    ebb_buffer_add_string(out, name);
    ebb_json_text(out, NULL, text);
}

static inline void add_time(struct ebb_buffer *out, const char *name, int64_t time)
{
    if (time == EBB_NO_TIME)
        return;
    ebb_buffer_add_string(out, name);
    char *text = ebb_buffer_extend(out, EBB_TIME_SIZE);
    text[ebb_time_format(time, text).length] = '"';
}

/* That which was added last. */
static inline void repeat_time(struct ebb_buffer *out, const char *name)
{
    size_t last = out->length - EBB_TIME_SIZE;
    ebb_buffer_add_string(out, name);
    char *text = ebb_buffer_extend(out, EBB_TIME_SIZE);
    memcpy(text, out->bytes + last, EBB_TIME_SIZE);
}

static void open_event(struct ebb_buffer *out, const struct ebb_event *event)
{
    ebb_json_open(out, NULL, '{');
    add_text(out, "\"id\":", event->id);
    ebb_json_text(out, "topic", event->topic);
    add_time(out, ",\"time\":\"", event->time);
    if (event->end == event->time && event->end != EBB_NO_TIME)
        repeat_time(out, ",\"end\":\"");
    else
        add_time(out, ",\"end\":\"", event->end);
    add_time(out, ",\"stored\":\"", event->stored);
    add_text(out, ",\"source\":", event->source);
    add_text(out, ",\"device\":", event->device);
    add_text(out, ",\"class\":", event->class_name);
    add_text(out, ",\"rule\":", event->rule);
}

static void close_event(struct ebb_buffer *out, const struct ebb_event *event)
{
    if (event->causes_omitted > 0)
        ebb_json_integer(out, "causes_omitted", (int64_t)event->causes_omitted);
    if ((event->flags & EBB_SHOWN_FLAGS) != 0) {
        ebb_json_open(out, "flags", '[');
        for (unsigned rest = event->flags & EBB_SHOWN_FLAGS; rest != 0;)
            ebb_json_string(out, NULL, ebb_flags_take(&rest));
        ebb_json_close(out, ']');
    }
    ebb_buffer_add_string(out, "}\n");
}

void ebb_encode_event(struct ebb_buffer *out, const struct ebb_event *event)
{
    open_event(out, event);
    ebb_json_key(out, EBB_TEXT("parts"));
    ebb_encode_parts(out, event);
    if (event->cause_count > 0) {
        ebb_json_key(out, EBB_TEXT("causes"));
        ebb_encode_causes(out, event);
    }
    close_event(out, event);
}

void ebb_encode_record(struct ebb_buffer *out, const struct ebb_record *record)
{
    open_event(out, &record->head);
    ebb_json_raw(out, "parts", record->parts);
    if (record->causes.length > 0)
        ebb_json_raw(out, "causes", record->causes);
    close_event(out, &record->head);
}
