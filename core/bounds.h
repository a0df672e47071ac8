/* The lesser and the greater of times, positions and counts. */
#ifndef EBB_CORE_BOUNDS_H
#define EBB_CORE_BOUNDS_H

#include <stdint.h>

static inline int64_t ebb_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t ebb_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t ebb_clamp(int64_t value, int64_t least, int64_t most)
{
    return ebb_min(ebb_max(value, least), most);
}

#endif
