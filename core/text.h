/* Borrowed text with a length.
 *
 * Text is "clean" when it is UTF-8 that XML 1.0 can carry: no control characters but tab, line
 * feed and carriage return, and neither U+FFFE nor U+FFFF. Every ingress checks this, so that any
 * stored event can go out by any transport. */
#ifndef EBB_CORE_TEXT_H
#define EBB_CORE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "core/error.h"

struct ebb_text {
    const char *bytes; /* May be NULL when length is 0. */
    size_t length;
};

#define EBB_TEXT(literal) ((struct ebb_text){"" literal, sizeof(literal) - 1})

/* The two arguments for a "%.*s" in a message, cut to a length that people will read. */
#define EBB_QUOTE(text)                                                                            \
    (int)((text).length < 80 ? (text).length : 80), ((text).bytes != NULL ? (text).bytes : "")

static inline struct ebb_text ebb_text_of(const char *string)
{
    return (struct ebb_text){string, string != NULL ? strlen(string) : 0};
}

static inline bool ebb_text_equal(struct ebb_text a, struct ebb_text b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.bytes, b.bytes, a.length) == 0);
}

static inline bool ebb_text_is(struct ebb_text text, const char *string)
{
    return ebb_text_equal(text, ebb_text_of(string));
}

/* Most texts are short, and a call to the C library would cost more than copying them does. */
static inline __attribute__((always_inline)) void ebb_text_copy(char *to, struct ebb_text text)
{
    if (text.length >= 8 && text.length <= 16) {
        memcpy(to, text.bytes, 8);
        memcpy(to + text.length - 8, text.bytes + text.length - 8, 8);
    } else if (text.length >= 4 && text.length < 8) {
        memcpy(to, text.bytes, 4);
        memcpy(to + text.length - 4, text.bytes + text.length - 4, 4);
    } else if (text.length > 0) {
        memcpy(to, text.bytes, text.length);
    }
}

static inline bool ebb_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool ebb_text_starts_with(struct ebb_text text, const char *prefix);
bool ebb_text_holds_any(struct ebb_text text, const char *characters);
struct ebb_text ebb_text_after(struct ebb_text text, size_t skipped);
struct ebb_text ebb_text_trim(struct ebb_text text);
struct ebb_text ebb_text_without_bom(struct ebb_text text);

/* Reads an optional minus sign and digits, and nothing else. */
bool ebb_text_to_integer(struct ebb_text text, int64_t *value);

/* Stored summaries depend on these values: they must never change. */
uint64_t ebb_text_hash(struct ebb_text text);

/* How many bytes at the start of `text` are clean. */
size_t ebb_text_clean_length(struct ebb_text text);

/* EBB_INVALID, naming the byte, unless `text` is clean. */
enum ebb_status ebb_text_check(struct ebb_text text, struct ebb_error *error);

/* Makes `string` clean by putting '?' over each offending byte. */
void ebb_text_scrub(char *string);

/* Also puts a space over each line break: quoted text must not pass for an entry of its own. */
void ebb_text_scrub_line(char *string);

bool ebb_text_equal_any_case(struct ebb_text a, struct ebb_text b); /* Of ASCII letters. */

/* Moves what comes before the first `separator` to `*head`, and returns whether there is one. With
 * none, that is all of `*rest`. */
static inline bool ebb_text_take_until(struct ebb_text *rest, char separator, struct ebb_text *head)
{
    const char *end = rest->length > 0 ? memchr(rest->bytes, separator, rest->length) : NULL;
    *head = (struct ebb_text){rest->bytes, end ? (size_t)(end - rest->bytes) : rest->length};
    *rest = ebb_text_after(*rest, head->length + (end != NULL ? 1 : 0));
    return end != NULL;
}

#endif
