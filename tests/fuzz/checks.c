#include "tests/fuzz/checks.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "core/cloudevents.h"
#include "eventmgr/soap/notify.h"
#include "wsdl/screen.h"

void violated(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("VIOLATED: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

bool accepted(enum ebb_status status, const struct ebb_error *error)
{
    if (status == EBB_OK)
        return true;
    REQUIRE(error->status == status && error->message[0] != '\0');
    require_clean(ebb_text_of(error->message));
    if (getenv("FUZZ_VERBOSE") != NULL)
        fprintf(stderr, "  %s\n", error->message);
    return false;
}

void require_same(const char *what, struct ebb_text first, struct ebb_text second)
{
    if (!ebb_text_equal(first, second))
        violated("%s:\n%.*s\nbut\n%.*s", what, (int)first.length, first.bytes, (int)second.length,
                 second.bytes);
}

void require_clean(struct ebb_text text)
{
    if (ebb_text_clean_length(text) != text.length)
        violated("not clean text: %.*s", (int)text.length, text.bytes);
}

void require_json(struct ebb_text values)
{
    require_clean(values);
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    yajl_config(parser, yajl_allow_multiple_values, 1);
    if (values.length > 0 &&
        (yajl_parse(parser, (const unsigned char *)values.bytes, values.length) != yajl_status_ok ||
         yajl_complete_parse(parser) != yajl_status_ok))
        violated("not JSON: %.*s", (int)values.length, values.bytes);
    yajl_free(parser);
}

void require_xml(struct ebb_text document)
{
    struct ebb_buffer root = {0};
    struct ebb_error error;
    enum ebb_status status = ebb_xml_screen(document, EBB_DOCTYPE_REFUSED, &root, &error);
    if (status != EBB_OK && status != EBB_TOO_LARGE) /* Limits are for what comes in. */
        violated("not XML: %s\n%.*s", error.message, (int)document.length, document.bytes);
    ebb_buffer_free(&root);
}

static enum ebb_status encode(void *out, struct ebb_event *event, struct ebb_error *error)
{
    (void)error;
    ebb_encode_event(out, event);
    return EBB_OK;
}

static void require_storable(const struct ebb_event *event, struct ebb_text json)
{
    struct ebb_buffer parts = {0}, causes = {0}, out = {0};
    struct ebb_error error;
    ebb_encode_parts(&parts, event);
    if (event->cause_count > 0)
        ebb_encode_causes(&causes, event);
    struct ebb_record record = {1, *event, ebb_buffer_text(&parts), ebb_buffer_text(&causes)};
    record.head.part_count = record.head.cause_count = 0;
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, encode, &out);
    REQUIRE_OK(ebb_decoder_feed_record(decoder, &record, &error), &error);
    require_same("an event changes in the store", json, ebb_buffer_text(&out));
    ebb_buffer_truncate(&out, 0);
    ebb_cloudevent_encode(&out, &record);
    require_json(ebb_buffer_text(&out));
    ebb_decoder_free(&decoder);
    ebb_buffer_free(&parts);
    ebb_buffer_free(&causes);
    ebb_buffer_free(&out);
}

static bool is_a_time(int64_t time)
{
    return time == EBB_NO_TIME || (time >= EBB_MIN_TIME && time <= EBB_MAX_TIME);
}

void require_sound_event(const struct ebb_event *event)
{
    struct ebb_buffer out = {0};
    REQUIRE(event->topic.length > 0 && event->time <= event->end);
    REQUIRE(is_a_time(event->time) && is_a_time(event->end));
    ebb_encode_event(&out, event);
    require_json(ebb_buffer_text(&out));
    require_storable(event, ebb_buffer_text(&out));
    ebb_buffer_truncate(&out, 0);
    ebb_notify_write(&out, (int)(event->topic.length % EBB_NOTIFY_FORMS), EBB_TEXT(""), event);
    require_xml(ebb_buffer_text(&out));
    ebb_buffer_free(&out);
}

enum ebb_status write_down_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    if (event->topic.length == 0)
        event->topic = EBB_TEXT("given");
    EBB_TRY(ebb_event_complete(event, error));
    require_sound_event(event);
    return encode(context, event, error);
}

enum ebb_status decode_events(struct ebb_text json, size_t piece_bytes, ebb_event_fn *take,
                              void *context, struct ebb_error *error)
{
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, take, context);
    enum ebb_status status = EBB_OK;
    while (json.length > 0 && status == EBB_OK)
        status = ebb_decoder_feed(decoder, take_bytes(&json, piece_bytes), error);
    if (status == EBB_OK)
        status = ebb_decoder_finish(decoder, error);
    ebb_decoder_free(&decoder);
    return status;
}

struct ebb_text take_bytes(struct ebb_text *rest, size_t most)
{
    struct ebb_text taken = {rest->bytes, rest->length < most ? rest->length : most};
    *rest = ebb_text_after(*rest, taken.length);
    return taken;
}

static struct ebb_text take_until(struct ebb_text *rest, const char *mark)
{
    const char *end = memmem(rest->bytes, rest->length, mark, strlen(mark));
    struct ebb_text taken = take_bytes(rest, end != NULL ? (size_t)(end - rest->bytes) : SIZE_MAX);
    take_bytes(rest, strlen(mark));
    return taken;
}

struct ebb_text take_line(struct ebb_text *rest)
{
    return take_until(rest, "\n");
}

struct ebb_text take_section(struct ebb_text *rest)
{
    return take_until(rest, "\n---\n");
}

uint64_t take_number(struct ebb_text *rest)
{
    uint64_t number = 0;
    while (rest->length > 0 && ebb_is_digit(rest->bytes[0]))
        number = number * 10 + (uint64_t)(take_letter(rest) - '0');
    return number;
}

char take_letter(struct ebb_text *rest)
{
    return *(rest->length > 0 ? take_bytes(rest, 1).bytes : "");
}
