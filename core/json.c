#include "core/json.h"

#include <yajl/yajl_parse.h>

#include "core/memory.h"

#include "core/json_word.h"
#include "core/timestamp.h"

static void add_escape(struct ebb_buffer *out, char c)
{
    if (c == '"' || c == '\\')
        ebb_buffer_add(out, (char[]){'\\', c}, 2);
    else if (c == '\n' || c == '\r' || c == '\t')
        ebb_buffer_add_string(out, c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t");
    else
        ebb_buffer_printf(out, "\\u%04x", (unsigned)c);
}

static void add_escaped(struct ebb_buffer *out, struct ebb_text text)
{
    ebb_buffer_add_char(out, '"');
    size_t written = 0;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.bytes[i];
        if ((unsigned char)c < ' ' || c == '"' || c == '\\') {
            ebb_buffer_add(out, text.bytes + written, i - written);
            add_escape(out, c);
            written = i + 1;
        }
    }
    ebb_buffer_add_text(out, ebb_text_after(text, written));
    ebb_buffer_add_char(out, '"');
}

static bool needs_escape(struct ebb_text text)
{
    uint64_t word = EBB_EACH_BYTE(' '), found = 0;
    if (text.length < sizeof word) {
        for (size_t i = 0; i < text.length; i++)
            word = word << 8 | (unsigned char)text.bytes[i];
        return ebb_json_specials(word) != 0;
    }
    for (size_t at = 0, last = text.length - sizeof word; at < text.length; at += sizeof word) {
        memcpy(&word, text.bytes + (at < last ? at : last), sizeof word);
        found |= ebb_json_specials(word);
    }
    return found != 0;
}

static void add_quoted(struct ebb_buffer *out, struct ebb_text text)
{
    if (text.length == 0 || needs_escape(text)) {
        add_escaped(out, text);
        return;
    }
    char *quoted = ebb_buffer_extend(out, text.length + 2);
    quoted[0] = quoted[text.length + 1] = '"';
    memcpy(quoted + 1, text.bytes, text.length);
}

static inline void separate(struct ebb_buffer *out)
{
    if (out->length == 0)
        return;
    char last = out->bytes[out->length - 1];
    if (last != '{' && last != '[' && last != ':' && last != '\n' && last != ' ')
        ebb_buffer_add_char(out, ',');
}

void ebb_json_key(struct ebb_buffer *out, struct ebb_text key)
{
    separate(out);
    add_quoted(out, key);
    ebb_buffer_add_char(out, ':');
}

static void begin_value(struct ebb_buffer *out, const char *key)
{
    if (key != NULL)
        ebb_json_key(out, ebb_text_of(key));
    else
        separate(out);
}

void ebb_json_open(struct ebb_buffer *out, const char *key, char bracket)
{
    begin_value(out, key);
    ebb_buffer_add_char(out, bracket);
}

void ebb_json_close(struct ebb_buffer *out, char bracket)
{
    ebb_buffer_add_char(out, bracket);
}

void ebb_json_raw(struct ebb_buffer *out, const char *key, struct ebb_text json)
{
    begin_value(out, key);
    ebb_buffer_add_text(out, json);
}

void ebb_json_text(struct ebb_buffer *out, const char *key, struct ebb_text value)
{
    begin_value(out, key);
    add_quoted(out, value);
}

void ebb_json_optional(struct ebb_buffer *out, const char *key, struct ebb_text value)
{
    if (value.length > 0)
        ebb_json_text(out, key, value);
}

void ebb_json_string(struct ebb_buffer *out, const char *key, const char *value)
{
    if (value != NULL)
        ebb_json_text(out, key, ebb_text_of(value));
    else
        ebb_json_raw(out, key, EBB_TEXT("null"));
}

void ebb_json_integer(struct ebb_buffer *out, const char *key, int64_t value)
{
    begin_value(out, key);
    ebb_buffer_add_integer(out, value);
}

void ebb_json_bool(struct ebb_buffer *out, const char *key, bool value)
{
    ebb_json_raw(out, key, value ? EBB_TEXT("true") : EBB_TEXT("false"));
}

void ebb_json_time(struct ebb_buffer *out, const char *key, int64_t time)
{
    char text[EBB_TIME_SIZE];
    ebb_json_string(out, key, time != EBB_NO_TIME ? ebb_time_format(time, text).bytes : NULL);
}

static bool skip_one_of(struct ebb_text text, size_t *at, char a, char b)
{
    bool found = *at < text.length && (text.bytes[*at] == a || text.bytes[*at] == b);
    *at += found ? 1 : 0;
    return found;
}

static bool skip_digits(struct ebb_text text, size_t *at)
{
    size_t start = *at;
    while (*at < text.length && ebb_is_digit(text.bytes[*at]))
        ++*at;
    return *at > start;
}

bool ebb_json_is_number(struct ebb_text text)
{
    size_t at = 0;
    skip_one_of(text, &at, '-', '-');
    if (!skip_one_of(text, &at, '0', '0') && !skip_digits(text, &at))
        return false;
    if (skip_one_of(text, &at, '.', '.') && !skip_digits(text, &at))
        return false;
    if (skip_one_of(text, &at, 'e', 'E')) {
        skip_one_of(text, &at, '+', '-');
        if (!skip_digits(text, &at))
            return false;
    }
    return at == text.length;
}

bool ebb_json_is_value(struct ebb_text text)
{
    if (ebb_json_is_number(text))
        return true;
    yajl_handle parser = ebb_must(yajl_alloc(NULL, NULL, NULL));
    bool is_value =
        text.length > 0 &&
        yajl_parse(parser, (const unsigned char *)text.bytes, text.length) == yajl_status_ok &&
        yajl_complete_parse(parser) == yajl_status_ok;
    yajl_free(parser);
    return is_value;
}
