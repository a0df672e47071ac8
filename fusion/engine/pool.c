#include "fusion/engine/pool.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(block, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(block, size) ((void)0)
#endif

enum { STEP = 32, STEPPED_BINS = 32, MAX_SPARE_BYTES = 8 << 20 };

/* Rounds `*size` up to that of its bin: in steps while it is small, then by doubling. */
static size_t bin_of(size_t *size)
{
    size_t bin = (*size - 1) / STEP, rounded = (bin + 1) * STEP;
    if (bin >= STEPPED_BINS) {
        bin = STEPPED_BINS;
        for (rounded = 2 * STEPPED_BINS * STEP; rounded < *size; rounded *= 2)
            bin++;
    }
    *size = rounded;
    return bin;
}

void *ebb_pool_take(struct ebb_pool *pool, size_t size)
{
    size_t bin = bin_of(&size);
    void **block = bin < EBB_POOL_BINS ? pool->spare[bin] : NULL;
    if (block == NULL)
        return ebb_resize(NULL, 1, size);
    ASAN_UNPOISON_MEMORY_REGION(block, size);
    pool->spare[bin] = *block;
    pool->spare_bytes -= size;
    return block;
}

void ebb_pool_give(struct ebb_pool *pool, void *block, size_t size)
{
    size_t bin = bin_of(&size);
    if (pool->spare_bytes + size > MAX_SPARE_BYTES) {
        free(block);
        return;
    }
    *(void **)block = pool->spare[bin];
    pool->spare[bin] = block;
    pool->spare_bytes += size;
    ASAN_POISON_MEMORY_REGION(block, size);
}

void ebb_pool_free(struct ebb_pool *pool)
{
    for (size_t bin = 0; bin < EBB_POOL_BINS; bin++) {
        for (void **block; (block = pool->spare[bin]) != NULL; free(block)) {
            ASAN_UNPOISON_MEMORY_REGION(block, sizeof *block);
            pool->spare[bin] = *block;
        }
    }
    pool->spare_bytes = 0;
}

void *ebb_account_take(struct ebb_account *account, size_t size)
{
    account->bytes += size;
    return memset(ebb_pool_take(account->pool, size), 0, size);
}

void ebb_account_give(struct ebb_account *account, void *block, size_t size)
{
    account->bytes -= size;
    ebb_pool_give(account->pool, block, size);
}
