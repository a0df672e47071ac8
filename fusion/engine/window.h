/* The events of a window or a run, as totals that are updated rather than recomputed.
 *
 * A window is a queue of panes, each the totals of the events that enter and leave together. It
 * is two stacks: older panes know the totals from themselves up to `split`, newer ones those from
 * `split` up to themselves. So nothing is ever subtracted, and no rounding error builds up. */
#ifndef EBB_FUSION_ENGINE_WINDOW_H
#define EBB_FUSION_ENGINE_WINDOW_H

#include "fusion/engine/runtime.h"

struct ebb_window {
    struct ebb_cell cell;
    struct ebb_timeline panes;
    uint32_t split;
};

struct ebb_pane {
    struct ebb_row *last;
    struct ebb_timeline rows; /* The first few, and any that an aggregate or a form still needs. */
};

extern const struct ebb_cell_type ebb_distinct_type; /* For the form's extras. */

static inline struct ebb_pane *ebb_window_pane(const struct ebb_window *window, size_t index)
{
    return ebb_timeline_at(&window->panes, index)->item;
}

/* Adds to the newest pane, or to a new one if `pane_at` is later than that. */
void ebb_window_add(struct ebb_window *window, struct ebb_row *row, int64_t pane_at);
void ebb_window_drop_before(struct ebb_window *window, int64_t pane_at);

/* Starts a match from a window that is not empty. */
void ebb_window_match(const struct ebb_window *window, struct ebb_match *match);

/* Tries `having` and concludes, with `row` as the pattern's event. */
void ebb_window_conclude(const struct ebb_window *window, struct ebb_row *row,
                         const struct ebb_match *match);

void ebb_window_empty(struct ebb_cell *cell);
void ebb_window_save(struct ebb_buffer *out, const struct ebb_cell *cell);
void ebb_window_restore(struct ebb_reader *in, struct ebb_cell *cell);

#endif
