/* Sets of topics, to tell whether what one statement emits could reach another.
 *
 * A shape is text in which bytes that no topic holds stand for wildcards. */
#ifndef EBB_FUSION_ENGINE_TOPIC_SHAPE_H
#define EBB_FUSION_ENGINE_TOPIC_SHAPE_H

#include "fusion/language/syntax.h"

/* What an emit's topic can be. A placeholder is taken to stay within its level, unless it is an
 * event's topic. */
void ebb_shape_of_topic(struct ebb_buffer *shape, const struct ebb_syntax *syntax,
                        const struct ebb_expr *pieces);
void ebb_shape_of_filter(struct ebb_buffer *shape, struct ebb_text filter);

bool ebb_shape_is_literal(struct ebb_text shape);
bool ebb_shapes_overlap(struct ebb_text a, struct ebb_text b);

#endif
