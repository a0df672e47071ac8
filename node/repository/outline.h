/* Where each statement of a rule file lies. It goes by tokens alone, so it needs none of the other
 * documents that the statements refer to. */
#ifndef EBB_NODE_REPOSITORY_OUTLINE_H
#define EBB_NODE_REPOSITORY_OUTLINE_H

#include "core/buffer.h"

/* Start with {.text = ...}, which is borrowed. */
struct ebb_outline {
    struct ebb_text text;
    size_t start, stop;     /* Of the present statement. */
    struct ebb_text kind;   /* Its first word. */
    struct ebb_buffer name; /* As `rules list` shows it. A negotiation has none. */
};

/* Goes to the next statement. False past the last. */
bool ebb_outline_next(struct ebb_outline *outline);
void ebb_outline_free(struct ebb_outline *outline);

#endif
