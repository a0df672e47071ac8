/* Hints to the compiler, for the code that each event passes through. */
#ifndef EBB_FUSION_LANGUAGE_HOT_H
#define EBB_FUSION_LANGUAGE_HOT_H

#include <stddef.h>

/* Where a compiler that weighs the size would keep a call. */
#define EBB_INLINE static inline __attribute__((always_inline))

/* For a seldom needed part of a function, so that the usual way through it stays short. */
#define EBB_APART static __attribute__((noinline))

#define EBB_SELDOM(condition) __builtin_expect((condition), 0)

enum { EBB_CACHE_LINE = 64 };

/* For one of several blocks that lie end to end: the next one's fetch takes in its last line. */
EBB_INLINE void ebb_fetch_run(const void *start, size_t size)
{
#pragma GCC unroll 8
    for (size_t at = 0; at < size; at += EBB_CACHE_LINE)
        __builtin_prefetch((const char *)start + at);
}

/* Starts to bring memory into the cache, without waiting for it. Any address is harmless. */
EBB_INLINE void ebb_fetch(const void *start, size_t size)
{
    ebb_fetch_run(start, size);
    __builtin_prefetch((const char *)start + size - 1);
}

#endif
