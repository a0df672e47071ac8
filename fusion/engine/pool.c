#include "fusion/engine/pool.h"

#include <string.h>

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
