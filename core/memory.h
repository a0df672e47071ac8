/* Heap allocation. Running out of memory ends the process: nothing is acknowledged before it is
 * on disk, so a restart loses nothing, and no caller needs an untested recovery path. */
#ifndef EBB_CORE_MEMORY_H
#define EBB_CORE_MEMORY_H

#include <stddef.h>

#define EBB_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Each result is the caller's, is never NULL, and is released with free(). */
void *ebb_alloc(size_t size) __attribute__((returns_nonnull)); /* Zeroed. */
void *ebb_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *ebb_strdup(const char *string) __attribute__((returns_nonnull));

/* Returns `items`, moved if need be so that it has room for `needed` items of `size` bytes. */
void *ebb_grow(void *items, size_t *capacity, size_t needed, size_t size);

/* Returns `memory`, the result of a library's constructor, or ends the process if it is NULL. */
void *ebb_must(void *memory) __attribute__((returns_nonnull));

#endif
