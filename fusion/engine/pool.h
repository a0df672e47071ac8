/* Memory for rules' state. Freed blocks are kept for reuse, up to a bound, so that the steady
 * state never calls malloc and a burst is still given back. A zeroed pool is ready. */
#ifndef EBB_FUSION_ENGINE_POOL_H
#define EBB_FUSION_ENGINE_POOL_H

#include <stddef.h>

enum { EBB_POOL_BINS = 48 };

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

void *ebb_pool_take(struct ebb_pool *pool, size_t size); /* Not zeroed. */
void ebb_pool_give(struct ebb_pool *pool, void *block, size_t size);
void ebb_pool_free(struct ebb_pool *pool); /* Every block has been given back. */

/* As take and give, but zeroed and counted. */
void *ebb_account_take(struct ebb_account *account, size_t size);
void ebb_account_give(struct ebb_account *account, void *block, size_t size);

#endif
