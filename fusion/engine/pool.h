/* Memory for rules' state. Freed blocks are kept for reuse, up to a bound, so that the steady
 * state never calls malloc and a burst is still given back. A zeroed pool is ready. */
#ifndef EBB_FUSION_ENGINE_POOL_H
#define EBB_FUSION_ENGINE_POOL_H

#include <stdlib.h>

#include "core/memory.h"
#include "fusion/language/hot.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(block, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(block, size) ((void)0)
#endif

enum {
    EBB_POOL_BINS = 48,
    EBB_POOL_STEP = 32,
    EBB_POOL_STEPPED_BINS = 32,
    EBB_POOL_MAX_SPARE_BYTES = 8 << 20,
};

struct ebb_pool {
    void *spare[EBB_POOL_BINS];
    size_t spare_bytes;
};

/* One statement's share. `bytes` counts what its state means rather than what was allocated, so
 * that it is the same after a restore and a rule stops at the same event. */
struct ebb_account {
    struct ebb_pool *pool;
    size_t bytes;
};

/* Rounds `*size` up to that of its bin: in steps while it is small, then by doubling. */
EBB_INLINE size_t ebb_pool_bin(size_t *size)
{
    size_t bin = (*size - 1) / EBB_POOL_STEP, rounded = (bin + 1) * EBB_POOL_STEP;
    if (EBB_SELDOM(bin >= EBB_POOL_STEPPED_BINS)) {
        bin = EBB_POOL_STEPPED_BINS;
        for (rounded = 2 * EBB_POOL_STEPPED_BINS * EBB_POOL_STEP; rounded < *size; rounded *= 2)
            bin++;
    }
    *size = rounded;
    return bin;
}

/* Not zeroed. */
EBB_INLINE void *ebb_pool_take(struct ebb_pool *pool, size_t size)
{
    size_t bin = ebb_pool_bin(&size);
    void **block = bin < EBB_POOL_BINS ? pool->spare[bin] : NULL;
    if (EBB_SELDOM(block == NULL))
        return ebb_resize(NULL, 1, size);
    ASAN_UNPOISON_MEMORY_REGION(block, size);
    pool->spare[bin] = *block;
    pool->spare_bytes -= size;
    if (*block != NULL) { /* The next to be taken may have been given back long ago. */
        __builtin_prefetch(*block, 1);
        __builtin_prefetch((char *)*block + size - 1, 1);
    }
    return block;
}

static inline void ebb_pool_give(struct ebb_pool *pool, void *block, size_t size)
{
    size_t bin = ebb_pool_bin(&size);
    if (pool->spare_bytes + size > EBB_POOL_MAX_SPARE_BYTES) {
        free(block);
        return;
    }
    *(void **)block = pool->spare[bin];
    pool->spare[bin] = block;
    pool->spare_bytes += size;
    ASAN_POISON_MEMORY_REGION(block, size);
}

void ebb_pool_free(struct ebb_pool *pool); /* Every block has been given back. */

/* As take and give, but zeroed and counted. */
void *ebb_account_take(struct ebb_account *account, size_t size);
void ebb_account_give(struct ebb_account *account, void *block, size_t size);

#endif
