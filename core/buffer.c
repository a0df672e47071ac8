#include "core/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"

void ebb_buffer_reserve(struct ebb_buffer *buffer, size_t length)
{
    buffer->bytes = ebb_grow(buffer->bytes, &buffer->capacity, length + 1, 1);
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
    vsnprintf(ebb_buffer_extend(buffer, (size_t)length), (size_t)length + 1, format, arguments);
    va_end(arguments);
}

void ebb_buffer_free(struct ebb_buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct ebb_buffer){0};
}
