/* Rules are often written from one template, and differ only in what their routes ask and what
 * they emit. Such rules share one plan, which is made once and stays in the cache. */
#ifndef EBB_FUSION_ENGINE_LIKENESS_H
#define EBB_FUSION_ENGINE_LIKENESS_H

#include "fusion/engine/statement.h"

/* Text that two statements share only if they are alike, in the arena of `syntax`. Empty for one
 * that is like no other. `origin` is the offset of the statement in its source. */
struct ebb_text ebb_likeness_of(struct ebb_syntax *syntax, size_t origin);

/* The first statement with this likeness that `firsts` has been shown, which may be this one. */
struct ebb_statement *ebb_first_like(struct ebb_map *firsts, struct ebb_statement *statement);

/* Sets each statement's `model` and `join` to those of the first that is like it. */
void ebb_share_plans(struct ebb_statement *const *statements, size_t count);

#endif
