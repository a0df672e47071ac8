#include "core/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *ebb_must(void *memory)
{
    if (memory == NULL) {
        fputs("ebbtide: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *ebb_alloc(size_t size)
{
    return ebb_must(calloc(1, size > 0 ? size : 1));
}

void *ebb_resize(void *memory, size_t count, size_t size)
{
    return ebb_must(reallocarray(memory, count > 0 ? count : 1, size));
}

char *ebb_strdup(const char *string)
{
    return ebb_must(strdup(string));
}

void *ebb_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (needed <= *capacity)
        return items;
    size_t doubled = *capacity < 4 ? 8 : *capacity * 2;
    *capacity = needed > doubled ? needed : doubled;
    return ebb_resize(items, *capacity, size);
}
