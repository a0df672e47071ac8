/* Memory for statements, which keeps them side by side. From malloc each would lie between its
 * rule's syntax and the next one's, and among thousands each event would then wait for the
 * processor to look up a page. A zeroed shelf is ready. */
#ifndef EBB_FUSION_ENGINE_SHELF_H
#define EBB_FUSION_ENGINE_SHELF_H

#include <stddef.h>

struct ebb_shelf {
    struct ebb_board *board; /* The one that is being filled. */
};

/* Zeroed, and aligned to a line of the cache. */
void *ebb_shelf_take(struct ebb_shelf *shelf, size_t size) __attribute__((returns_nonnull));
void ebb_shelf_give(void *block); /* May be NULL. */
void ebb_shelf_free(struct ebb_shelf *shelf);

#endif
