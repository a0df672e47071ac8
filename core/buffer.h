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

void ebb_buffer_add(struct ebb_buffer *buffer, const void *bytes, size_t length);
void ebb_buffer_add_text(struct ebb_buffer *buffer, struct ebb_text text);
void ebb_buffer_add_string(struct ebb_buffer *buffer, const char *string);
void ebb_buffer_add_char(struct ebb_buffer *buffer, char c);
void ebb_buffer_add_integer(struct ebb_buffer *buffer, int64_t value);
void ebb_buffer_printf(struct ebb_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Keeps the first `length` bytes, and the memory. */
void ebb_buffer_truncate(struct ebb_buffer *buffer, size_t length);

/* Valid until the buffer changes. Its bytes are never NULL. */
struct ebb_text ebb_buffer_text(const struct ebb_buffer *buffer);

void ebb_buffer_free(struct ebb_buffer *buffer); /* Leaves it empty and ready. */

#endif
