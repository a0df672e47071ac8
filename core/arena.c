#include "core/arena.h"

#include <stdlib.h>

#include "core/memory.h"

enum { ALIGNMENT = 8, FIRST_CHUNK = 1024, LARGEST_CHUNK = 64 * 1024 };

struct ebb_arena_chunk {
    struct ebb_arena_chunk *older;
    size_t size;
    char bytes[];
};

static void add_chunk(struct ebb_arena *arena, size_t needed)
{
    size_t size = arena->held + FIRST_CHUNK;
    if (size > LARGEST_CHUNK)
        size = LARGEST_CHUNK;
    if (size < needed)
        size = needed;
    struct ebb_arena_chunk *chunk = ebb_resize(NULL, 1, sizeof *chunk + size);
    chunk->older = arena->chunk;
    chunk->size = size;
    *arena = (struct ebb_arena){chunk, chunk->bytes, size, arena->held + size};
}

void ebb_arena_expect(struct ebb_arena *arena, size_t size)
{
    add_chunk(arena, size);
}

void *ebb_arena_reserve(struct ebb_arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (size > arena->room || arena->chunk == NULL)
        add_chunk(arena, size);
    char *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    return memory;
}

void *ebb_arena_alloc(struct ebb_arena *arena, size_t size)
{
    return memset(ebb_arena_reserve(arena, size), 0, size);
}

void *ebb_arena_copy(struct ebb_arena *arena, const void *bytes, size_t size)
{
    return size > 0 ? memcpy(ebb_arena_reserve(arena, size), bytes, size) : NULL;
}

struct ebb_text ebb_arena_text(struct ebb_arena *arena, struct ebb_text text)
{
    if (text.length == 0)
        return EBB_TEXT("");
    char *copy = ebb_arena_reserve(arena, text.length + 1);
    memcpy(copy, text.bytes, text.length);
    copy[text.length] = '\0';
    return (struct ebb_text){copy, text.length};
}

struct ebb_text ebb_arena_take(struct ebb_arena *arena, struct ebb_buffer *buffer)
{
    struct ebb_text text = ebb_arena_text(arena, ebb_buffer_text(buffer));
    ebb_buffer_free(buffer);
    return text;
}

static void free_chunks(struct ebb_arena_chunk *chunk)
{
    while (chunk != NULL) {
        struct ebb_arena_chunk *older = chunk->older;
        free(chunk);
        chunk = older;
    }
}

void ebb_arena_reset(struct ebb_arena *arena)
{
    struct ebb_arena_chunk *chunk = arena->chunk;
    if (chunk == NULL)
        return;
    free_chunks(chunk->older);
    chunk->older = NULL;
    *arena = (struct ebb_arena){chunk, chunk->bytes, chunk->size, chunk->size};
}

void ebb_arena_free(struct ebb_arena *arena)
{
    free_chunks(arena->chunk);
    *arena = (struct ebb_arena){0};
}
