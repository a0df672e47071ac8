/* Picks the known name that a misspelt one most likely meant. */
#ifndef EBB_CORE_SUGGEST_H
#define EBB_CORE_SUGGEST_H

#include "core/text.h"

/* Start with {.typed = ...}, offer each known name, then read `best`. */
struct ebb_suggestion {
    struct ebb_text typed;
    struct ebb_text best; /* Borrowed; empty while nothing is close enough. */
    size_t distance;
    char phrase[96];
};

void ebb_suggestion_offer(struct ebb_suggestion *suggestion, struct ebb_text known);

/* ` (did you mean "best"?)` or the empty string, held in `suggestion`. */
const char *ebb_suggestion_phrase(struct ebb_suggestion *suggestion);

#endif
