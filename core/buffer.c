#include "core/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"

/* Lengthens the buffer by `length` bytes and returns where they go. */
static char *extend(struct ebb_buffer *buffer, size_t length)
{
    size_t start = buffer->length;
    buffer->length += length;
    if (buffer->length >= buffer->capacity)
        buffer->bytes = ebb_grow(buffer->bytes, &buffer->capacity, buffer->length + 1, 1);
    buffer->bytes[buffer->length] = '\0';
    return buffer->bytes + start;
}

void ebb_buffer_add(struct ebb_buffer *buffer, const void *bytes, size_t length)
{
    if (length > 0)
        memcpy(extend(buffer, length), bytes, length);
}

void ebb_buffer_add_text(struct ebb_buffer *buffer, struct ebb_text text)
{
    ebb_buffer_add(buffer, text.bytes, text.length);
}

void ebb_buffer_add_string(struct ebb_buffer *buffer, const char *string)
{
    ebb_buffer_add(buffer, string, strlen(string));
}

void ebb_buffer_add_char(struct ebb_buffer *buffer, char c)
{
    *extend(buffer, 1) = c;
}

void ebb_buffer_add_integer(struct ebb_buffer *buffer, int64_t value)
{
    char digits[21]; /* By hand: this runs for each event's id, where printf shows in profiles. */
    size_t at = sizeof digits;
    uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    do {
        digits[--at] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (value < 0)
        digits[--at] = '-';
    ebb_buffer_add(buffer, digits + at, sizeof digits - at);
}

void ebb_buffer_printf(struct ebb_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length <= 0)
        return;
    va_start(arguments, format);
    vsnprintf(extend(buffer, (size_t)length), (size_t)length + 1, format, arguments);
    va_end(arguments);
}

void ebb_buffer_truncate(struct ebb_buffer *buffer, size_t length)
{
    if (length < buffer->length) {
        buffer->length = length;
        buffer->bytes[length] = '\0';
    }
}

struct ebb_text ebb_buffer_text(const struct ebb_buffer *buffer)
{
    return (struct ebb_text){buffer->bytes != NULL ? buffer->bytes : "", buffer->length};
}

void ebb_buffer_free(struct ebb_buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct ebb_buffer){0};
}
