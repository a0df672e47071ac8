/* Waiting cells, soonest first. Their order is total and follows from what a checkpoint holds, so
 * it does not depend on how the heap came to be laid out. A zeroed agenda is empty and ready. */
#ifndef EBB_FUSION_ENGINE_AGENDA_H
#define EBB_FUSION_ENGINE_AGENDA_H

#include "fusion/engine/table.h"

struct ebb_appointment {
    int64_t due; /* It fires when the clock has passed this. */
    struct ebb_cell *cell;
};

/* Events mostly arrive in order, and by the thousand with one time. Such a run stands in a line,
 * whose first alone is in the heap, so that its ties are broken once and not at every level. */
struct ebb_line {
    struct ebb_appointment *places; /* One that was given up has no cell; the ends have one. */
    size_t first, end, capacity;
};

enum { EBB_LINES = 4 };

struct ebb_agenda {
    struct ebb_appointment *heap;
    size_t count, capacity; /* The heap's, which is empty only if the lines are. */
    struct ebb_line lines[EBB_LINES];
    bool any_order; /* Among cells that are due together. */
};

static inline int64_t ebb_agenda_due(const struct ebb_agenda *agenda)
{
    return agenda->count > 0 ? agenda->heap[0].due : EBB_FOREVER;
}

/* Moves `cell` here, from whichever agenda it is in. */
void ebb_agenda_set(struct ebb_agenda *agenda, struct ebb_cell *cell, int64_t due);
void ebb_agenda_cancel(struct ebb_cell *cell); /* Harmless if it is in none. */

/* Cancels any cell that is due before `clock`, without waiting for its memory. There must be one,
 * and no arrivals. */
struct ebb_cell *ebb_agenda_take_any(struct ebb_agenda *agenda, int64_t clock);
void ebb_agenda_free(struct ebb_agenda *agenda);

#endif
