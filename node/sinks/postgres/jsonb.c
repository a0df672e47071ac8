#include "node/sinks/postgres/jsonb.h"

#include <stdlib.h>

enum { LONGEST_NUMBER = 1000, LARGEST_EXPONENT = 999 };

/* Each of these two copies one token, and returns what follows it. */

static const char *add_string(struct ebb_buffer *out, const char *at)
{
    const char *end = at + 1;
    while (*(end += strcspn(end, "\"\\")) == '\\')
        end += 2;
    ebb_buffer_add(out, at, (size_t)(++end - at));
    return end;
}

static const char *add_number(struct ebb_buffer *out, const char *at)
{
    size_t mantissa = strspn(at, "-0123456789.");
    size_t length = mantissa + strspn(at + mantissa, "eE+-0123456789");
    long exponent = length > mantissa ? strtol(at + mantissa + 1, NULL, 10) : 0;
    if (length > LONGEST_NUMBER || exponent > LARGEST_EXPONENT || exponent < -LARGEST_EXPONENT)
        ebb_buffer_printf(out, "\"%.*s\"", (int)length, at);
    else
        ebb_buffer_add(out, at, length);
    return at + length;
}

static void reverse(char *first, char *end)
{
    while (end - first > 1) {
        char kept = *first;
        *first++ = *--end;
        *end = kept;
    }
}

/* Reversing each member, and then the whole, leaves them readable and in the opposite order. */
void ebb_jsonb_add_parts(struct ebb_buffer *out, struct ebb_text parts)
{
    ebb_buffer_add_char(out, '{');
    size_t start = out->length, member = start;
    int depth = 0;
    for (const char *at = parts.bytes + 1, *end = parts.bytes + parts.length - 1; at < end;) {
        if (*at == '"') {
            at = add_string(out, at);
        } else if (*at == '-' || ebb_is_digit(*at)) {
            at = add_number(out, at);
        } else {
            depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
            if (*at == ',' && depth == 0) {
                reverse(out->bytes + member, out->bytes + out->length);
                member = out->length + 1;
            }
            ebb_buffer_add_char(out, *at++);
        }
    }
    reverse(out->bytes + member, out->bytes + out->length);
    reverse(out->bytes + start, out->bytes + out->length);
    ebb_buffer_add_char(out, '}');
}
