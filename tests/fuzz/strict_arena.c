/* Takes the place of core/arena.c. Each allocation is a block of its own, so that ASan sees a step
 * past its end, and a use after a reset. It must define every function of arena.h. */
#include "core/arena.h"

#include <stdlib.h>

#include "core/memory.h"

struct ebb_arena_chunk {
    struct ebb_arena_chunk *older;
    char bytes[];
};

void *ebb_arena_alloc(struct ebb_arena *arena, size_t size)
{
    struct ebb_arena_chunk *chunk = ebb_alloc(sizeof *chunk + size);
    chunk->older = arena->chunk;
    arena->chunk = chunk;
    arena->held += size;
    return chunk->bytes;
}

void ebb_arena_expect(struct ebb_arena *arena, size_t size)
{
    (void)arena, (void)size;
}

void *ebb_arena_reserve(struct ebb_arena *arena, size_t size)
{
    return ebb_arena_alloc(arena, size);
}

void *ebb_arena_copy(struct ebb_arena *arena, const void *bytes, size_t size)
{
    return size > 0 ? memcpy(ebb_arena_alloc(arena, size), bytes, size) : NULL;
}

struct ebb_text ebb_arena_text(struct ebb_arena *arena, struct ebb_text text)
{
    if (text.length == 0)
        return EBB_TEXT("");
    return (struct ebb_text){
        memcpy(ebb_arena_alloc(arena, text.length + 1), text.bytes, text.length), text.length};
}

struct ebb_text ebb_arena_take(struct ebb_arena *arena, struct ebb_buffer *buffer)
{
    struct ebb_text text = ebb_arena_text(arena, ebb_buffer_text(buffer));
    ebb_buffer_free(buffer);
    return text;
}

void ebb_arena_reset(struct ebb_arena *arena)
{
    ebb_arena_free(arena);
}

void ebb_arena_free(struct ebb_arena *arena)
{
    for (struct ebb_arena_chunk *chunk = arena->chunk, *older; chunk != NULL; chunk = older) {
        older = chunk->older;
        free(chunk);
    }
    *arena = (struct ebb_arena){0};
}
