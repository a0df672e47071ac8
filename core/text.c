#include "core/text.h"

#include <strings.h>

bool ebb_text_starts_with(struct ebb_text text, const char *prefix)
{
    size_t length = strlen(prefix);
    return text.length >= length && ebb_text_is((struct ebb_text){text.bytes, length}, prefix);
}

bool ebb_text_equal_any_case(struct ebb_text a, struct ebb_text b)
{
    return a.length == b.length && (a.length == 0 || strncasecmp(a.bytes, b.bytes, a.length) == 0);
}

bool ebb_text_holds_any(struct ebb_text text, const char *characters)
{
    for (; text.length > 0 && *characters != '\0'; characters++) {
        if (memchr(text.bytes, *characters, text.length) != NULL)
            return true;
    }
    return false;
}

struct ebb_text ebb_text_after(struct ebb_text text, size_t skipped)
{
    return skipped == 0 ? text : (struct ebb_text){text.bytes + skipped, text.length - skipped};
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

struct ebb_text ebb_text_trim(struct ebb_text text)
{
    while (text.length > 0 && is_space(text.bytes[0]))
        text = ebb_text_after(text, 1);
    while (text.length > 0 && is_space(text.bytes[text.length - 1]))
        text.length--;
    return text;
}

struct ebb_text ebb_text_without_bom(struct ebb_text text)
{
    return ebb_text_starts_with(text, "\xEF\xBB\xBF") ? ebb_text_after(text, 3) : text;
}

bool ebb_text_to_integer(struct ebb_text text, int64_t *value)
{
    bool negative = text.length > 0 && text.bytes[0] == '-';
    size_t first = negative ? 1 : 0;
    int64_t total = 0;
    for (size_t i = first; i < text.length; i++) {
        int digit = text.bytes[i] - '0';
        if (!ebb_is_digit(text.bytes[i]) || __builtin_mul_overflow(total, 10, &total) ||
            __builtin_add_overflow(total, negative ? -digit : digit, &total))
            return false;
    }
    if (text.length == first)
        return false;
    *value = total;
    return true;
}

uint64_t ebb_text_hash(struct ebb_text text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a, folded so that low bits mix. */
    for (size_t i = 0; i < text.length; i++)
        hash = (hash ^ (unsigned char)text.bytes[i]) * UINT64_C(0x100000001b3);
    return hash ^ (hash >> 32);
}

/* The length of the clean multi-byte character at `at`, or 0. */
static size_t clean_sequence(const unsigned char *at, size_t available)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = at[0] >= 0xF0 ? 4 : at[0] >= 0xE0 ? 3 : 2;
    if (at[0] < 0xC2 || at[0] > 0xF4 || length > available)
        return 0;
    uint32_t code = at[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3FU);
    }
    bool excluded = (code >= 0xD800 && code <= 0xDFFF) || code == 0xFFFE || code == 0xFFFF;
    return code < smallest[length] || code > 0x10FFFF || excluded ? 0 : length;
}

static bool eight_are_printable_ascii(const unsigned char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return ((word | (word - UINT64_C(0x2020202020202020))) & UINT64_C(0x8080808080808080)) == 0;
}

size_t ebb_text_clean_length(struct ebb_text text)
{
    const unsigned char *bytes = (const unsigned char *)text.bytes;
    size_t at = 0;
    while (at < text.length) {
        size_t step;
        if (text.length - at >= 8 && eight_are_printable_ascii(bytes + at))
            step = 8;
        else if (bytes[at] >= 0x80)
            step = clean_sequence(bytes + at, text.length - at);
        else
            step = bytes[at] >= ' ' || is_space((char)bytes[at]) ? 1 : 0;
        if (step == 0)
            break;
        at += step;
    }
    return at;
}

enum ebb_status ebb_text_check(struct ebb_text text, struct ebb_error *error)
{
    size_t at = ebb_text_clean_length(text);
    if (at == text.length)
        return EBB_OK;
    unsigned byte = (unsigned char)text.bytes[at];
    if (byte < ' ')
        return ebb_fail(error, EBB_INVALID,
                        "control character U+%04X at byte %zu; text must be UTF-8, and binary data "
                        "base64",
                        byte, at + 1);
    return ebb_fail(error, EBB_INVALID, "invalid UTF-8 (0x%02X at byte %zu)", byte, at + 1);
}

void ebb_text_scrub(char *string)
{
    size_t length = strlen(string);
    size_t at = 0;
    while ((at += ebb_text_clean_length((struct ebb_text){string + at, length - at})) < length)
        string[at] = '?';
}

void ebb_text_scrub_line(char *string)
{
    ebb_text_scrub(string);
    for (char *at = string; (at = strpbrk(at, "\r\n")) != NULL;)
        *at = ' ';
}
