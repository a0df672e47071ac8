#include "core/cloudevents.h"

#include <ctype.h>
#include <stdlib.h>

#include "core/binary.h"
#include "core/json.h"
#include "core/memory.h"

enum attribute {
    SPEC_VERSION,
    ID,
    SOURCE,
    TYPE,
    TIME, /* From here on, optional. */
    CONTENT_TYPE,
    END,
    EXACT_SOURCE,
    DEVICE,
    CLASS,
    RULE, /* As with any publisher, a node does not take over these three. */
    FLAGS,
    CAUSES,
    OTHER,
};

static const char *const names[OTHER] = {
    "specversion",     "id",           "source",        "type",          "time",
    "datacontenttype", "ebbtideend",   "ebbtidesource", "ebbtidedevice", "ebbtideclass",
    "ebbtiderule",     "ebbtideflags", "ebbtidecauses"};

/* A colon is safe only after what can be a scheme, as in "urn:". */
static void add_uri_reference(struct ebb_buffer *out, struct ebb_text text)
{
    size_t scheme = 0;
    while (scheme < text.length && isalpha((unsigned char)text.bytes[scheme]))
        scheme++;
    bool has_scheme = scheme > 0 && scheme < text.length && text.bytes[scheme] == ':';
    for (size_t i = 0; i < text.length; i++) {
        unsigned char c = (unsigned char)text.bytes[i];
        if (isalnum(c) || strchr("-._~/!$&'()*+,;=@?", c) != NULL || (c == ':' && has_scheme))
            ebb_buffer_add_char(out, (char)c);
        else
            ebb_buffer_printf(out, "%%%02X", c);
    }
}

/* CloudEvents requires a URI reference, and a source is any text or none. */
static void add_source(struct ebb_buffer *out, struct ebb_text source)
{
    struct ebb_buffer uri = {0};
    add_uri_reference(&uri, source.length > 0 ? source : EBB_TEXT("ebbtide"));
    ebb_json_text(out, names[SOURCE], ebb_buffer_text(&uri));
    if (!ebb_text_equal(ebb_buffer_text(&uri), source))
        ebb_json_text(out, names[EXACT_SOURCE], source);
    ebb_buffer_free(&uri);
}

void ebb_cloudevent_encode(struct ebb_buffer *out, const struct ebb_record *record)
{
    const struct ebb_event *event = &record->head;
    struct ebb_buffer flags = {0};
    ebb_flags_join(&flags, event->flags, " ");
    ebb_json_open(out, NULL, '{');
    ebb_json_string(out, names[SPEC_VERSION], "1.0");
    ebb_json_text(out, names[ID], event->id);
    add_source(out, event->source);
    ebb_json_text(out, names[TYPE], event->topic);
    ebb_json_time(out, names[TIME], event->time);
    if (event->end != event->time)
        ebb_json_time(out, names[END], event->end);
    ebb_json_optional(out, names[DEVICE], event->device);
    ebb_json_optional(out, names[CLASS], event->class_name);
    ebb_json_optional(out, names[RULE], event->rule);
    ebb_json_optional(out, names[FLAGS], ebb_buffer_text(&flags));
    ebb_json_optional(out, names[CAUSES], record->causes);
    ebb_json_string(out, names[CONTENT_TYPE], "application/json");
    ebb_json_raw(out, "data", record->parts);
    ebb_json_close(out, '}');
    ebb_buffer_free(&flags);
}

struct reading {
    ebb_event_fn *take;
    void *context;

    /* Of the event in hand. Everything is copied to `arena`. */
    struct ebb_text attributes[OTHER]; /* NULL bytes where absent. */
    struct ebb_part *parts;
    size_t part_count, capacity;
    struct ebb_arena arena;
    size_t values; /* In data that came apart. */
};

static void add_part(struct reading *reading, const char *prefix, struct ebb_part part)
{
    size_t length = strlen(prefix);
    char *key = ebb_arena_alloc(&reading->arena, length + part.key.length + 1);
    memcpy(stpcpy(key, prefix), part.key.bytes, part.key.length);
    reading->parts =
        ebb_grow(reading->parts, &reading->capacity, reading->part_count + 1, sizeof part);
    reading->parts[reading->part_count++] = (struct ebb_part){
        {key, length + part.key.length}, ebb_arena_text(&reading->arena, part.value), part.kind};
}

/* Data that is no object takes the shape that an MQTT payload does. */
static void add_value(struct reading *reading, struct ebb_text value, enum ebb_kind kind,
                      bool is_base64)
{
    add_part(reading, "", (struct ebb_part){EBB_TEXT("value"), value, kind});
    if (is_base64)
        add_part(reading, "",
                 (struct ebb_part){EBB_TEXT("encoding"), EBB_TEXT("base64"), EBB_STRING});
}

static enum ebb_status add_attribute(struct reading *reading, const struct ebb_part *member,
                                     struct ebb_error *error)
{
    enum attribute which = SPEC_VERSION;
    while (which < OTHER && !ebb_text_is(member->key, names[which]))
        which++;
    if (which == OTHER)
        add_part(reading, "ce.", *member);
    else if (reading->attributes[which].bytes != NULL)
        return ebb_fail(error, EBB_INVALID, "\"%s\" is given twice", names[which]);
    else if (member->kind == EBB_JSON)
        return ebb_fail(error, EBB_INVALID, "\"%s\" must be text", names[which]);
    else
        reading->attributes[which] = ebb_arena_text(&reading->arena, member->value);
    return EBB_OK;
}

static enum ebb_status read_time(const struct reading *reading, enum attribute which, int64_t *time,
                                 struct ebb_error *error)
{
    struct ebb_text text = reading->attributes[which];
    if (text.bytes != NULL && ebb_time_parse(text, EBB_ZONE_REQUIRED, time, error) != EBB_OK)
        return ebb_wrap(error, "\"%s\"", names[which]);
    return EBB_OK;
}

static enum ebb_status pass_on(struct reading *reading, struct ebb_error *error)
{
    const struct ebb_text *given = reading->attributes;
    for (enum attribute which = SPEC_VERSION; which < TIME; which++) {
        if (given[which].length == 0)
            return ebb_fail(error, EBB_INVALID, "a CloudEvent needs the attribute \"%s\"",
                            names[which]);
    }
    if (!ebb_text_is(given[SPEC_VERSION], "1.0"))
        return ebb_fail(error, EBB_INVALID, "\"specversion\" must be 1.0, not %.*s",
                        EBB_QUOTE(given[SPEC_VERSION]));
    struct ebb_event event = EBB_EMPTY_EVENT;
    event.id = given[ID];
    event.topic = given[TYPE];
    event.source = given[given[EXACT_SOURCE].bytes != NULL ? EXACT_SOURCE : SOURCE];
    event.device = given[DEVICE];
    event.class_name = given[CLASS];
    event.parts = reading->parts;
    event.part_count = reading->part_count;
    EBB_TRY(read_time(reading, TIME, &event.time, error));
    EBB_TRY(read_time(reading, END, &event.end, error));
    return reading->take(reading->context, &event, error);
}

/* `flat` has each member as a part, with those of `data` under dotted keys. */
static enum ebb_status take_structured(void *context, struct ebb_event *flat,
                                       struct ebb_error *error)
{
    struct reading *reading = context;
    ebb_arena_reset(&reading->arena);
    memset(reading->attributes, 0, sizeof reading->attributes);
    reading->part_count = 0;
    for (size_t i = 0; i < flat->part_count; i++) {
        struct ebb_part member = flat->parts[i];
        bool is_base64 = ebb_text_is(member.key, "data_base64");
        if (ebb_text_starts_with(member.key, "data.")) {
            member.key = ebb_text_after(member.key, strlen("data."));
            add_part(reading, "", member);
        } else if (ebb_part_is_null(&member)) {
            continue;
        } else if (!is_base64 && !ebb_text_is(member.key, "data")) {
            EBB_TRY(add_attribute(reading, &member, error));
        } else if (member.kind != EBB_JSON || !ebb_text_is(member.value, "{}")) {
            add_value(reading, member.value, member.kind, is_base64);
        }
    }
    return pass_on(reading, error);
}

static enum ebb_status flatten(struct ebb_text json, ebb_event_fn *take, struct reading *reading,
                               struct ebb_error *error)
{
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, take, reading);
    ebb_decoder_take_all_as_parts(decoder);
    return ebb_decoder_read_once(decoder, json, error);
}

static enum ebb_status finish(struct reading *reading, enum ebb_status status)
{
    free(reading->parts);
    ebb_arena_free(&reading->arena);
    return status;
}

enum ebb_status ebb_cloudevents_decode(struct ebb_text json, ebb_event_fn *take, void *context,
                                       struct ebb_error *error)
{
    struct reading reading = {take, context};
    return finish(&reading, flatten(json, take_structured, &reading, error));
}

static enum ebb_status take_data(void *context, struct ebb_event *flat, struct ebb_error *error)
{
    struct reading *reading = context;
    if (++reading->values > 1)
        return ebb_fail(error, EBB_INVALID, "the data must be one JSON value");
    for (size_t i = 0; i < flat->part_count; i++)
        add_part(reading, "", flat->parts[i]);
    return EBB_OK;
}

static enum ebb_status add_json(struct reading *reading, struct ebb_text json,
                                struct ebb_error *error)
{
    struct ebb_text value = ebb_text_trim(ebb_text_without_bom(json));
    if (value.length == 0 || value.bytes[0] == '{')
        return flatten(json, take_data, reading, error);
    size_t before = reading->part_count;
    struct ebb_buffer object = {0};
    ebb_json_open(&object, NULL, '{');
    ebb_json_raw(&object, "value", value);
    ebb_json_close(&object, '}');
    enum ebb_status status = flatten(ebb_buffer_text(&object), take_data, reading, error);
    ebb_buffer_free(&object);
    if (status == EBB_OK && reading->part_count != before + 1)
        return ebb_fail(error, EBB_INVALID, "the data must be one JSON value");
    return status;
}

static void add_bytes(struct reading *reading, struct ebb_text data)
{
    bool is_base64 = ebb_text_clean_length(data) < data.length;
    if (is_base64) {
        struct ebb_buffer encoded = {0};
        ebb_add_base64(&encoded, data);
        data = ebb_arena_take(&reading->arena, &encoded);
    }
    add_value(reading, data, EBB_STRING, is_base64);
}

enum ebb_status ebb_cloudevent_assemble(const struct ebb_part *attributes, size_t count,
                                        struct ebb_text data, bool is_json, ebb_event_fn *take,
                                        void *context, struct ebb_error *error)
{
    struct reading reading = {take, context};
    enum ebb_status status = EBB_OK;
    for (size_t i = 0; i < count && status == EBB_OK; i++)
        status = add_attribute(&reading, &attributes[i], error);
    if (status == EBB_OK && is_json)
        status = add_json(&reading, data, error);
    else if (status == EBB_OK && data.length > 0)
        add_bytes(&reading, data);
    return finish(&reading, status == EBB_OK ? pass_on(&reading, error) : status);
}
