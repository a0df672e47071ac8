/* Events as a host sees them: the internal structure, with a NUL after each text. One that the host
 * owns has each text on the heap, so that setting a value again and again takes no more memory. */
#include <math.h>
#include <stdlib.h>

#include "core/event_decode.h"
#include "core/memory.h"
#include "fusion/language/value.h"
#include "lib/boundary.h"

static struct ebb_text own(struct ebb_text text)
{
    char *copy = ebb_alloc(text.length + 1);
    if (text.length > 0)
        memcpy(copy, text.bytes, text.length);
    return (struct ebb_text){copy, text.length};
}

static void release(struct ebb_text text)
{
    free((char *)text.bytes);
}

static void replace(struct ebb_text *owned, const char *text)
{
    struct ebb_text old = *owned; /* `text` may point into it. */
    *owned = own(ebb_text_of(text));
    release(old);
}

ebb_event *ebb_event_clone(const ebb_event *event)
{
    struct ebb_part *parts = ebb_resize(NULL, event->part_count, sizeof *parts);
    for (size_t i = 0; i < event->part_count; i++) {
        const struct ebb_part *part = &event->parts[i];
        parts[i] = (struct ebb_part){own(part->key), own(part->value), part->kind};
    }
    struct ebb_text *causes = ebb_resize(NULL, event->cause_count, sizeof *causes);
    for (size_t i = 0; i < event->cause_count; i++)
        causes[i] = own(event->causes[i]);

    ebb_event *clone = ebb_alloc(sizeof *clone);
    *clone = *event;
    clone->id = own(event->id);
    clone->topic = own(event->topic);
    clone->source = own(event->source);
    clone->device = own(event->device);
    clone->class_name = own(event->class_name);
    clone->rule = own(event->rule);
    clone->parts = parts;
    clone->causes = causes;
    return clone;
}

ebb_event *ebb_event_new(const char *topic)
{
    struct ebb_event event = EBB_EMPTY_EVENT;
    event.topic = ebb_text_of(topic);
    return ebb_event_clone(&event);
}

void ebb_event_free(ebb_event *event)
{
    if (event == NULL)
        return;
    const struct ebb_text fields[] = {event->id,     event->topic,      event->source,
                                      event->device, event->class_name, event->rule};
    for (size_t i = 0; i < EBB_COUNT(fields); i++)
        release(fields[i]);
    for (size_t i = 0; i < event->part_count; i++) {
        release(event->parts[i].key);
        release(event->parts[i].value);
    }
    for (size_t i = 0; i < event->cause_count; i++)
        release(event->causes[i]);
    free((void *)event->parts);
    free((void *)event->causes);
    free(event);
}

static enum ebb_status keep_one(void *context, struct ebb_event *event, struct ebb_error *error)
{
    ebb_event **kept = context;
    if (*kept != NULL)
        return ebb_fail(error, EBB_INVALID, "there is more than one event; parse one at a time");
    /* What a node adds may take an event past the limits, and listeners must still get it. */
    if (ebb_event_complete(event, error) == EBB_INVALID)
        return EBB_INVALID;
    *kept = ebb_event_clone(event);
    return EBB_OK;
}

ebb_result ebb_event_parse(const char *json, ebb_event **event, ebb_failure *failure)
{
    locale_t host = ebb_enter_c_locale();
    struct ebb_error error;
    *event = NULL;
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, keep_one, event);
    enum ebb_status status = ebb_decoder_feed(decoder, ebb_text_of(json), &error);
    if (status == EBB_OK)
        status = ebb_decoder_finish(decoder, &error);
    if (status == EBB_OK && *event == NULL)
        status = ebb_fail(&error, EBB_INVALID, "the text holds no event");
    if (status != EBB_OK) {
        ebb_event_free(*event);
        *event = NULL;
    }
    ebb_decoder_free(&decoder);
    uselocale(host);
    return ebb_result_of(status, &error, failure);
}

void ebb_event_set_id(ebb_event *event, const char *text)
{
    replace(&event->id, text);
}

void ebb_event_set_source(ebb_event *event, const char *text)
{
    replace(&event->source, text);
}

void ebb_event_set_class(ebb_event *event, const char *text)
{
    replace(&event->class_name, text);
}

void ebb_event_set_time(ebb_event *event, int64_t time, int64_t end)
{
    event->time = time;
    event->end = end;
}

/* The new part takes the place of the first with its key, and any repeats of that key go. */
static void set_part(ebb_event *event, const char *key, const char *text, enum ebb_kind kind)
{
    struct ebb_part added = {own(ebb_text_of(key)), own(ebb_text_of(text)), kind};
    struct ebb_part *parts = ebb_resize((void *)event->parts, event->part_count + 1, sizeof *parts);
    size_t kept = 0;
    bool to_place = text != NULL;
    for (size_t i = 0; i < event->part_count; i++) {
        if (!ebb_text_equal(parts[i].key, added.key)) {
            parts[kept++] = parts[i];
            continue;
        }
        release(parts[i].key);
        release(parts[i].value);
        if (to_place)
            parts[kept++] = added;
        to_place = false;
    }
    if (to_place)
        parts[kept++] = added;
    if (text == NULL) {
        release(added.key);
        release(added.value);
    }
    event->parts = parts;
    event->part_count = kept;
}

void ebb_event_set_text(ebb_event *event, const char *key, const char *text)
{
    set_part(event, key, text, EBB_STRING);
}

void ebb_event_set_number(ebb_event *event, const char *key, double number)
{
    if (!isfinite(number)) {
        set_part(event, key, "null", EBB_JSON);
        return;
    }
    locale_t host = ebb_enter_c_locale();
    struct ebb_arena arena = {0};
    struct ebb_text digits = ebb_value_written(ebb_number_value(number), &arena).text;
    set_part(event, key, ebb_arena_text(&arena, digits).bytes, EBB_NUMBER);
    ebb_arena_free(&arena);
    uselocale(host);
}

const char *ebb_event_id(const ebb_event *event)
{
    return event->id.bytes;
}

const char *ebb_event_topic(const ebb_event *event)
{
    return event->topic.bytes;
}

const char *ebb_event_source(const ebb_event *event)
{
    return event->source.bytes;
}

const char *ebb_event_class(const ebb_event *event)
{
    return event->class_name.bytes;
}

const char *ebb_event_rule(const ebb_event *event)
{
    return event->rule.bytes;
}

int64_t ebb_event_time(const ebb_event *event)
{
    return event->time;
}

int64_t ebb_event_end(const ebb_event *event)
{
    return event->end;
}

int ebb_event_flagged(const ebb_event *event, const char *flag)
{
    return (event->flags & ebb_flag_named(ebb_text_of(flag))) != 0;
}

const char *ebb_event_key(const ebb_event *event, size_t index)
{
    return index < event->part_count ? event->parts[index].key.bytes : NULL;
}

const char *ebb_event_text(const ebb_event *event, const char *key)
{
    const struct ebb_part *part = ebb_event_part(event, ebb_text_of(key));
    return part != NULL && !ebb_part_is_null(part) ? part->value.bytes : NULL;
}

double ebb_event_number(const ebb_event *event, const char *key)
{
    const char *text = ebb_event_text(event, key);
    locale_t host = ebb_enter_c_locale();
    double number;
    bool is_number = text != NULL && ebb_number_read(ebb_text_of(text), &number);
    uselocale(host);
    return is_number ? number : NAN;
}

char *ebb_event_json(const ebb_event *event)
{
    struct ebb_buffer json = {0};
    ebb_encode_event(&json, event);
    ebb_buffer_truncate(&json, json.length - 1); /* Its line feed. */
    return json.bytes;
}
