#include "core/event.h"

#include "core/limits.h"
#include "core/topic.h"

const char *ebb_flags_take(unsigned *flags)
{
    static const char *const by_bit[] = {"late",         "future", "incomplete",
                                         "out-of-range", "",       "unsynced"};
    unsigned shown = *flags & EBB_SHOWN_FLAGS;
    *flags = shown & (shown - 1);
    return shown != 0 ? by_bit[__builtin_ctz(shown)] : NULL;
}

unsigned ebb_flag_named(struct ebb_text name)
{
    for (unsigned rest = EBB_SHOWN_FLAGS; rest != 0;) {
        unsigned before = rest;
        if (ebb_text_is(name, ebb_flags_take(&rest)))
            return before ^ rest;
    }
    return 0;
}

void ebb_flags_join(struct ebb_buffer *out, unsigned flags, const char *separator)
{
    size_t start = out->length;
    for (const char *name; (name = ebb_flags_take(&flags)) != NULL;)
        ebb_buffer_printf(out, "%s%s", out->length > start ? separator : "", name);
}

const struct ebb_part *ebb_event_part(const struct ebb_event *event, struct ebb_text key)
{
    for (size_t i = 0; i < event->part_count; i++) {
        if (ebb_text_equal(event->parts[i].key, key))
            return &event->parts[i];
    }
    return NULL;
}

size_t ebb_event_size(const struct ebb_event *event)
{
    size_t size = event->topic.length + event->source.length + event->device.length +
                  event->class_name.length;
    for (size_t i = 0; i < event->part_count; i++)
        size += event->parts[i].key.length + event->parts[i].value.length;
    return size;
}

static enum ebb_status check_limits(const struct ebb_event *event, struct ebb_error *error)
{
    if (event->id.length > EBB_MAX_ID_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "the id has %zu bytes; the limit is %d",
                        event->id.length, EBB_MAX_ID_BYTES);
    if (event->part_count > EBB_MAX_PARTS)
        return ebb_fail(error, EBB_TOO_LARGE, "the event has %zu parts; the limit is %d",
                        event->part_count, EBB_MAX_PARTS);
    size_t size = ebb_event_size(event);
    if (size > EBB_MAX_EVENT_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "the event has %zu bytes; the limit is 1 MiB", size);
    return EBB_OK;
}

enum ebb_status ebb_event_complete(struct ebb_event *event, struct ebb_error *error)
{
    if (event->source.length == 0) {
        const struct ebb_part *device = ebb_event_part(event, EBB_TEXT("DeviceID"));
        if (device != NULL && !ebb_part_is_null(device))
            event->source = device->value;
    }
    if (event->end == EBB_NO_TIME)
        event->end = event->time;
    if (event->time == EBB_NO_TIME)
        event->time = event->end;
    EBB_TRY(ebb_topic_check(event->topic, error));
    if (event->end < event->time)
        return ebb_fail(error, EBB_INVALID, "the event's end is before its time");
    return check_limits(event, error);
}

/* Moves `*room` past the copy and its NUL. */
static inline struct ebb_text put_text(char **room, struct ebb_text text)
{
    char *copy = *room;
    ebb_text_copy(copy, text);
    copy[text.length] = '\0';
    *room += text.length + 1;
    return (struct ebb_text){copy, text.length};
}

void ebb_event_keep(struct ebb_arena *arena, struct ebb_event *event)
{
    enum { ENVELOPE_TEXTS = 6 };
    const struct ebb_part *given = event->parts;
    size_t count = event->part_count;
    struct ebb_part *parts =
        ebb_arena_reserve(arena, count * (sizeof *parts + 2) + ebb_event_size(event) +
                                     event->id.length + event->rule.length + ENVELOPE_TEXTS);
    char *room = (char *)(parts + count);
    event->id = put_text(&room, event->id);
    event->topic = put_text(&room, event->topic);
    event->source = put_text(&room, event->source);
    event->device = put_text(&room, event->device);
    event->class_name = put_text(&room, event->class_name);
    event->rule = put_text(&room, event->rule);
    for (size_t i = 0; i < count; i++) {
        parts[i].key = put_text(&room, given[i].key);
        parts[i].value = put_text(&room, given[i].value);
        parts[i].kind = given[i].kind;
    }
    event->parts = parts;

    struct ebb_text *causes =
        ebb_arena_copy(arena, event->causes, event->cause_count * sizeof *causes);
    for (size_t i = 0; i < event->cause_count; i++)
        causes[i] = ebb_arena_text(arena, causes[i]);
    event->causes = causes;
}

struct ebb_event ebb_event_copy(struct ebb_arena *arena, const struct ebb_event *event)
{
    struct ebb_event copy = *event;
    ebb_event_keep(arena, &copy);
    return copy;
}

static size_t digits_at(struct ebb_text text, size_t at)
{
    size_t count = 0;
    while (at + count < text.length && ebb_is_digit(text.bytes[at + count]))
        count++;
    return count;
}

int ebb_id_compare(struct ebb_text a, struct ebb_text b)
{
    size_t at = 0;
    while (at < a.length && at < b.length && a.bytes[at] == b.bytes[at])
        at++;
    size_t a_digits = digits_at(a, at), b_digits = digits_at(b, at);
    bool in_number = (at > 0 && ebb_is_digit(a.bytes[at - 1])) || (a_digits > 0 && b_digits > 0);
    if (in_number && a_digits != b_digits)
        return a_digits < b_digits ? -1 : 1;
    if (at == a.length || at == b.length)
        return (a.length > b.length) - (a.length < b.length);
    return (unsigned char)a.bytes[at] - (unsigned char)b.bytes[at];
}
