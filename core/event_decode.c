#include "core/event_decode.h"

#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "core/event_line.h"
#include "core/json.h"
#include "core/limits.h"
#include "core/memory.h"

/* yajl keeps a token whole in memory. Escapes make text at most six times longer. */
enum { MAX_TOKEN_BYTES = 6 * EBB_MAX_EVENT_BYTES + 2, SLICE_BYTES = 256 * 1024 };

enum { QUOTED_BYTES = 32, QUOTED_AFTER = 10 }; /* Of the text around a mistake. */

enum escape { PLAIN, AFTER_BACKSLASH, IN_CODE };

struct ebb_decoder {
    yajl_handle parser;
    ebb_event_fn *take;
    void *context;
    struct ebb_error *error;
    bool failed;
    bool started;     /* Past any byte order mark, */
    size_t bom_bytes; /* of which so much has come. */
    bool mid_line;
    const struct ebb_record *record;

    size_t line;
    size_t events;
    size_t bytes_without_token;

    enum escape escape; /* See pair_surrogates. */
    unsigned code, code_digits;
    bool wants_low_surrogate;

    size_t depth;
    size_t event_depth; /* 1, or 2 inside a list of events. */
    size_t array_depth; /* Where the array being copied to `array` opened, or 0. */
    struct ebb_buffer array;
    bool in_parts;
    bool object_is_empty;
    struct ebb_buffer path; /* The dotted key of the next value. */
    size_t prefix[EBB_MAX_NESTING + 2];
    struct ebb_fields fields;
};

static int proceed(struct ebb_decoder *decoder, enum ebb_status status)
{
    decoder->failed = status != EBB_OK;
    return !decoder->failed;
}

static int not_an_event(struct ebb_decoder *decoder)
{
    return proceed(decoder, ebb_fail(decoder->error, EBB_INVALID,
                                     "an event must be a JSON object, such as {\"topic\":\"a\"}"));
}

static int check_growth(struct ebb_decoder *decoder, const struct ebb_buffer *buffer)
{
    decoder->bytes_without_token = 0;
    if (buffer->length <= EBB_MAX_EVENT_BYTES)
        return 1;
    return proceed(decoder, ebb_fields_too_large(decoder->error));
}

static int on_value(struct ebb_decoder *decoder, enum ebb_kind kind, struct ebb_text value)
{
    decoder->bytes_without_token = 0;
    if (decoder->depth < decoder->event_depth)
        return not_an_event(decoder);
    if (decoder->array_depth > 0) {
        if (kind == EBB_STRING)
            ebb_json_text(&decoder->array, NULL, value);
        else
            ebb_json_raw(&decoder->array, NULL, value);
        return check_growth(decoder, &decoder->array);
    }
    struct ebb_part member = {ebb_buffer_text(&decoder->path), value, kind};
    bool top = decoder->depth == decoder->event_depth;
    return proceed(decoder, ebb_fields_add(&decoder->fields, &member, top, decoder->error));
}

static int on_null(void *decoder)
{
    return on_value(decoder, EBB_JSON, EBB_TEXT("null"));
}

static int on_boolean(void *decoder, int value)
{
    return on_value(decoder, EBB_JSON, value ? EBB_TEXT("true") : EBB_TEXT("false"));
}

static int on_number(void *decoder, const char *bytes, size_t length)
{
    return on_value(decoder, EBB_NUMBER, (struct ebb_text){bytes, length});
}

static int on_string(void *context, const unsigned char *bytes, size_t length)
{
    struct ebb_decoder *decoder = context;
    struct ebb_text text = {(const char *)bytes, length};
    if (ebb_text_check(text, decoder->error) != EBB_OK)
        return proceed(decoder, ebb_wrap(decoder->error, "\"%.*s\"",
                                         EBB_QUOTE(ebb_buffer_text(&decoder->path))));
    return on_value(decoder, EBB_STRING, text);
}

static int on_key(void *context, const unsigned char *bytes, size_t length)
{
    struct ebb_decoder *decoder = context;
    struct ebb_text key = {(const char *)bytes, length};
    if (ebb_text_check(key, decoder->error) != EBB_OK)
        return proceed(decoder, ebb_wrap(decoder->error, "a key"));
    if (decoder->array_depth > 0) {
        ebb_json_key(&decoder->array, key);
        return check_growth(decoder, &decoder->array);
    }
    size_t level = decoder->depth - decoder->event_depth;
    ebb_buffer_truncate(&decoder->path, decoder->prefix[decoder->depth]);
    if (level > (decoder->in_parts ? 1 : 0))
        ebb_buffer_add_char(&decoder->path, '.');
    ebb_buffer_add_text(&decoder->path, key);
    decoder->object_is_empty = false;
    return check_growth(decoder, &decoder->path);
}

static bool descend(struct ebb_decoder *decoder)
{
    /* Output puts a flat event's parts one level deeper, and must be readable again. */
    if (++decoder->depth <= EBB_MAX_NESTING + (decoder->in_parts ? 1U : 0U))
        return true;
    return proceed(decoder, ebb_fail(decoder->error, EBB_TOO_LARGE,
                                     "JSON nesting is past the limit of %d", EBB_MAX_NESTING));
}

static int on_object(void *context)
{
    struct ebb_decoder *decoder = context;
    if (!descend(decoder))
        return 0;
    if (decoder->array_depth > 0) {
        ebb_json_open(&decoder->array, NULL, '{');
        return check_growth(decoder, &decoder->array);
    }
    if (decoder->depth == decoder->event_depth) {
        ebb_fields_begin(&decoder->fields);
        ebb_buffer_truncate(&decoder->path, 0);
    } else if (decoder->depth == decoder->event_depth + 1 && !decoder->fields.has_no_envelope &&
               ebb_text_is(ebb_buffer_text(&decoder->path), "parts")) {
        decoder->in_parts = decoder->fields.has_parts_object = true;
        ebb_buffer_truncate(&decoder->path, 0);
    }
    decoder->prefix[decoder->depth] = decoder->path.length;
    decoder->object_is_empty = true;
    return 1;
}

static int finish_event(struct ebb_decoder *decoder)
{
    struct ebb_event event = decoder->record != NULL ? decoder->record->head : EBB_EMPTY_EVENT;
    enum ebb_status status = ebb_fields_finish(&decoder->fields, &event, decoder->error);
    if (status == EBB_OK)
        status = decoder->take(decoder->context, &event, decoder->error);
    decoder->events += status == EBB_OK ? 1 : 0;
    return proceed(decoder, status);
}

static int on_object_end(void *context)
{
    struct ebb_decoder *decoder = context;
    size_t closed = decoder->depth--;
    if (decoder->array_depth > 0) {
        ebb_json_close(&decoder->array, '}');
        return 1;
    }
    bool empty = decoder->object_is_empty;
    decoder->object_is_empty = false;
    if (closed == decoder->event_depth)
        return finish_event(decoder);
    if (closed == decoder->event_depth + 1 && decoder->in_parts) {
        decoder->in_parts = false;
        return 1;
    }
    return empty ? on_value(decoder, EBB_JSON, EBB_TEXT("{}")) : 1;
}

static int on_array(void *context)
{
    struct ebb_decoder *decoder = context;
    if (!descend(decoder))
        return 0;
    if (decoder->depth == 1) {
        decoder->event_depth = 2;
        return 1;
    }
    if (decoder->depth == decoder->event_depth)
        return not_an_event(decoder);
    if (decoder->array_depth == 0) {
        decoder->array_depth = decoder->depth;
        ebb_buffer_truncate(&decoder->array, 0);
    }
    ebb_json_open(&decoder->array, NULL, '[');
    return check_growth(decoder, &decoder->array);
}

static int on_array_end(void *context)
{
    struct ebb_decoder *decoder = context;
    size_t closed = decoder->depth--;
    if (closed == 1) {
        decoder->event_depth = 1;
        return 1;
    }
    ebb_json_close(&decoder->array, ']');
    if (closed > decoder->array_depth)
        return 1;
    decoder->array_depth = 0;
    return on_value(decoder, EBB_JSON, ebb_buffer_text(&decoder->array));
}

struct ebb_decoder *ebb_decoder_new(enum ebb_zoneless zoneless, ebb_event_fn *take, void *context)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_object_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_array_end,
    };
    struct ebb_decoder *decoder = ebb_alloc(sizeof *decoder);
    decoder->parser = ebb_must(yajl_alloc(&callbacks, NULL, decoder));
    yajl_config(decoder->parser, yajl_allow_multiple_values, 1);
    yajl_config(decoder->parser, yajl_dont_validate_strings, 1); /* ebb_text_check is stricter. */
    decoder->take = take;
    decoder->context = context;
    decoder->line = 1;
    decoder->event_depth = 1;
    decoder->fields.zoneless = zoneless;
    return decoder;
}

void ebb_decoder_take_all_as_parts(struct ebb_decoder *decoder)
{
    decoder->fields.has_no_envelope = true;
}

void ebb_decoder_free(struct ebb_decoder **decoder)
{
    if (*decoder == NULL)
        return;
    yajl_free((*decoder)->parser);
    ebb_buffer_free(&(*decoder)->array);
    ebb_buffer_free(&(*decoder)->path);
    ebb_fields_free(&(*decoder)->fields);
    free(*decoder);
    *decoder = NULL;
}

/* yajl silently turns half a surrogate pair into another character, so escapes are followed here
 * before it sees them. */
static bool pair_surrogates(struct ebb_decoder *decoder, struct ebb_text slice)
{
    if (decoder->escape == PLAIN && !decoder->wants_low_surrogate &&
        memchr(slice.bytes, '\\', slice.length) == NULL)
        return true;
    for (size_t i = 0; i < slice.length; i++) {
        unsigned c = (unsigned char)slice.bytes[i];
        if (decoder->escape == PLAIN && c == '\\') {
            decoder->escape = AFTER_BACKSLASH;
        } else if (decoder->escape == AFTER_BACKSLASH && c == 'u') {
            decoder->escape = IN_CODE;
            decoder->code = decoder->code_digits = 0;
        } else if (decoder->escape != IN_CODE) {
            decoder->escape = PLAIN;
            if (decoder->wants_low_surrogate)
                return false;
        } else {
            decoder->code = decoder->code << 4 | ((c & 0xF) + (c > '9' ? 9 : 0));
            if (++decoder->code_digits < 4)
                continue;
            if (((decoder->code & 0xFC00) == 0xDC00) != decoder->wants_low_surrogate)
                return false;
            decoder->wants_low_surrogate = (decoder->code & 0xFC00) == 0xD800;
            decoder->escape = PLAIN;
        }
    }
    return true;
}

static enum ebb_status syntax_error(struct ebb_decoder *decoder, struct ebb_text slice)
{
    EBB_TRY(ebb_text_check(slice, decoder->error)); /* Such as a file in UTF-16. */
    size_t end = yajl_get_bytes_consumed(decoder->parser) + QUOTED_AFTER;
    size_t start = end > QUOTED_BYTES ? end - QUOTED_BYTES : 0;
    slice.length = end < slice.length ? end : slice.length;
    slice = ebb_text_trim(ebb_text_after(slice, start < slice.length ? start : 0));
    unsigned char *reason = ebb_must(yajl_get_error(decoder->parser, 0, NULL, 0));
    ebb_error_set(decoder->error, EBB_INVALID, "malformed JSON near `%.*s`: %.*s", EBB_QUOTE(slice),
                  (int)strcspn((const char *)reason, "\n"), reason);
    yajl_free_error(decoder->parser, reason);
    return EBB_INVALID;
}

static enum ebb_status parse(struct ebb_decoder *decoder, struct ebb_text slice)
{
    decoder->bytes_without_token += slice.length;
    if (yajl_parse(decoder->parser, (const unsigned char *)slice.bytes, slice.length) !=
        yajl_status_ok)
        return decoder->failed ? decoder->error->status : syntax_error(decoder, slice);
    return EBB_OK;
}

static enum ebb_status parse_untrusted(struct ebb_decoder *decoder, struct ebb_text slice)
{
    bool starts_line = !decoder->mid_line;
    decoder->mid_line = slice.bytes[slice.length - 1] != '\n';
    if (starts_line && !decoder->mid_line && decoder->depth == 0 &&
        ebb_fields_read_line(&decoder->fields, slice))
        return finish_event(decoder) ? EBB_OK : decoder->error->status;
    if (!pair_surrogates(decoder, slice))
        return ebb_fail(decoder->error, EBB_INVALID,
                        "invalid Unicode: a \\u escape is half of a surrogate pair");
    EBB_TRY(parse(decoder, slice));
    /* No token spans lines, and blanks between events are no part of one. */
    if (!decoder->mid_line ||
        (decoder->depth < decoder->event_depth && ebb_text_trim(slice).length == 0))
        decoder->bytes_without_token = 0;
    return decoder->bytes_without_token > MAX_TOKEN_BYTES ? ebb_fields_too_large(decoder->error)
                                                          : EBB_OK;
}

static enum ebb_status locate(const struct ebb_decoder *decoder, struct ebb_error *error)
{
    if (decoder->event_depth == 2)
        return ebb_wrap(error, "line %zu, event %zu", decoder->line, decoder->events + 1);
    return ebb_wrap(error, "line %zu", decoder->line);
}

/* Bytes that only began like a byte order mark go to the parser, which refuses them. */
static enum ebb_status skip_bom(struct ebb_decoder *decoder, struct ebb_text *piece)
{
    static const char bom[] = "\xEF\xBB\xBF";
    while (!decoder->started && piece->length > 0) {
        decoder->started = true;
        if (piece->bytes[0] != bom[decoder->bom_bytes])
            return parse(decoder, (struct ebb_text){bom, decoder->bom_bytes});
        *piece = ebb_text_after(*piece, 1);
        decoder->started = ++decoder->bom_bytes == strlen(bom);
    }
    return EBB_OK;
}

enum ebb_status ebb_decoder_feed(struct ebb_decoder *decoder, struct ebb_text piece,
                                 struct ebb_error *error)
{
    decoder->error = error;
    if (skip_bom(decoder, &piece) != EBB_OK)
        return locate(decoder, error);
    while (piece.length > 0) {
        size_t most = piece.length < SLICE_BYTES ? piece.length : SLICE_BYTES;
        const char *line_feed = memchr(piece.bytes, '\n', most);
        size_t length = line_feed != NULL ? (size_t)(line_feed - piece.bytes) + 1 : most;
        if (parse_untrusted(decoder, (struct ebb_text){piece.bytes, length}) != EBB_OK)
            return locate(decoder, error);
        decoder->line += line_feed != NULL ? 1 : 0;
        piece = ebb_text_after(piece, length);
    }
    return EBB_OK;
}

enum ebb_status ebb_decoder_finish(struct ebb_decoder *decoder, struct ebb_error *error)
{
    decoder->error = error;
    if (skip_bom(decoder, &EBB_TEXT("\n")) != EBB_OK)
        return locate(decoder, error);
    /* yajl_complete_parse refuses empty input, and misses a cut token after a whole value. A last
     * empty list is harmless at the top and an error anywhere else. */
    if (decoder->depth == 0 && parse(decoder, EBB_TEXT("\n[]")) == EBB_OK)
        return EBB_OK;
    if (!decoder->failed)
        ebb_error_set(error, EBB_INVALID, "malformed JSON: the input ends inside a value");
    return locate(decoder, error);
}

enum ebb_status ebb_decoder_read_once(struct ebb_decoder *decoder, struct ebb_text whole,
                                      struct ebb_error *error)
{
    enum ebb_status status = ebb_decoder_feed(decoder, whole, error);
    if (status == EBB_OK)
        status = ebb_decoder_finish(decoder, error);
    ebb_decoder_free(&decoder);
    return status;
}

enum ebb_status ebb_decoder_feed_record(struct ebb_decoder *decoder,
                                        const struct ebb_record *record, struct ebb_error *error)
{
    decoder->error = error;
    decoder->record = record;
    decoder->fields.unlimited = true;
    EBB_TRY(parse(decoder, EBB_TEXT("{\"parts\":")));
    EBB_TRY(parse(decoder, record->parts));
    if (record->causes.length > 0) {
        EBB_TRY(parse(decoder, EBB_TEXT(",\"causes\":")));
        EBB_TRY(parse(decoder, record->causes));
    }
    return parse(decoder, EBB_TEXT("}"));
}
