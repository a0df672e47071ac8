/* Growing bytes, always followed by a NUL. A zeroed buffer is empty and ready. */
#ifndef EBB_CORE_BUFFER_H
#define EBB_CORE_BUFFER_H

#include <stdint.h>

#include "core/text.h"

struct ebb_buffer {
    char *bytes;
    size_t length;
    size_t capacity;
};

/* Makes room for a total of `length` bytes. */
void ebb_buffer_reserve(struct ebb_buffer *buffer, size_t length);

/* Lengthens the buffer and returns where the new bytes go. This and its kin are inline because
 * each event passes through them dozens of times. */
static inline char *ebb_buffer_extend(struct ebb_buffer *buffer, size_t length)
{
    size_t start = buffer->length, end = start + length;
    if (end >= buffer->capacity || buffer->bytes == NULL)
        ebb_buffer_reserve(buffer, end);
    buffer->length = end;
    buffer->bytes[end] = '\0';
    return buffer->bytes + start;
}

static inline void ebb_buffer_add(struct ebb_buffer *buffer, const void *bytes, size_t length)
{
    if (length > 0)
        memcpy(ebb_buffer_extend(buffer, length), bytes, length);
}

static inline void ebb_buffer_add_text(struct ebb_buffer *buffer, struct ebb_text text)
{
    ebb_buffer_add(buffer, text.bytes, text.length);
}

static inline void ebb_buffer_add_string(struct ebb_buffer *buffer, const char *string)
{
    ebb_buffer_add(buffer, string, strlen(string));
}

static inline void ebb_buffer_add_char(struct ebb_buffer *buffer, char c)
{
    *ebb_buffer_extend(buffer, 1) = c;
}

void ebb_buffer_add_integer(struct ebb_buffer *buffer, int64_t value);
void ebb_buffer_printf(struct ebb_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Keeps the first `length` bytes, and the memory. */
static inline void ebb_buffer_truncate(struct ebb_buffer *buffer, size_t length)
{
    if (length < buffer->length) {
        buffer->length = length;
        buffer->bytes[length] = '\0';
    }
}

/* Valid until the buffer changes. Its bytes are never NULL. */
static inline struct ebb_text ebb_buffer_text(const struct ebb_buffer *buffer)
{
    return (struct ebb_text){buffer->bytes != NULL ? buffer->bytes : "", buffer->length};
}

void ebb_buffer_free(struct ebb_buffer *buffer); /* Leaves it empty and ready. */

#endif
