/* Waiting cells, soonest first. Their order is total and follows from what a checkpoint holds, so
 * it does not depend on how the heap came to be laid out. A zeroed agenda is empty and ready. */
#ifndef EBB_FUSION_ENGINE_AGENDA_H
#define EBB_FUSION_ENGINE_AGENDA_H

#include "fusion/engine/table.h"

struct ebb_appointment {
    int64_t due; /* It fires when the clock has passed this. */
    struct ebb_cell *cell;
};

struct ebb_agenda {
    struct ebb_appointment *heap;
    size_t count, capacity;
    bool any_order; /* Among cells that are due together. */
};

static inline int64_t ebb_agenda_due(const struct ebb_agenda *agenda)
{
    return agenda->count > 0 ? agenda->heap[0].due : EBB_FOREVER;
}

/* Moves `cell` here, from whichever agenda it is in. */
void ebb_agenda_set(struct ebb_agenda *agenda, struct ebb_cell *cell, int64_t due);
void ebb_agenda_cancel(struct ebb_cell *cell); /* Harmless if it is in none. */
void ebb_agenda_free(struct ebb_agenda *agenda);

#endif
