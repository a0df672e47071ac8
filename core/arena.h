/* Many small allocations with one lifetime. A zeroed arena is empty and ready. */
#ifndef EBB_CORE_ARENA_H
#define EBB_CORE_ARENA_H

#include "core/buffer.h"

struct ebb_arena {
    struct ebb_arena_chunk *chunk;
    char *next;
    size_t room;
    size_t held; /* Bytes taken from the heap. */
};

static inline size_t ebb_arena_used(const struct ebb_arena *arena)
{
    return arena->held - arena->room;
}

/* Gives an empty arena room for just so much, where growing in steps would leave more unused. */
void ebb_arena_expect(struct ebb_arena *arena, size_t size);

/* Zeroed, and aligned for pointers, doubles and 64-bit integers. */
void *ebb_arena_alloc(struct ebb_arena *arena, size_t size) __attribute__((returns_nonnull));
void *ebb_arena_reserve(struct ebb_arena *arena, size_t size)
    __attribute__((returns_nonnull)); /* Not zeroed. */
void *ebb_arena_copy(struct ebb_arena *arena, const void *bytes, size_t size);

/* The copy is followed by a NUL. */
struct ebb_text ebb_arena_text(struct ebb_arena *arena, struct ebb_text text);

/* The same for a buffer's text. It frees the buffer. */
struct ebb_text ebb_arena_take(struct ebb_arena *arena, struct ebb_buffer *buffer);

/* Ends every allocation but keeps the newest chunk, so steady use allocates nothing. */
void ebb_arena_reset(struct ebb_arena *arena);
void ebb_arena_free(struct ebb_arena *arena); /* Leaves it empty and ready. */

#endif
