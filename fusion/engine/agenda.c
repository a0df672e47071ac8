#include "fusion/engine/agenda.h"

#include <stdlib.h>

#include "core/memory.h"
#include "fusion/engine/statement.h"

/* A statement fires after those that feed it, so that it has all their events. */
static bool wins_tie(const struct ebb_cell *a, const struct ebb_cell *b)
{
    const struct ebb_statement *first = a->table->owner, *second = b->table->owner;
    if (first != second)
        return first->rank < second->rank;
    if (a->phase != b->phase)
        return a->phase < b->phase;
    if (a->phase == EBB_PHASE_ARRIVAL)
        return ebb_row_compare(((const struct ebb_held *)a)->row,
                               ((const struct ebb_held *)b)->row) < 0;
    return a->serial < b->serial;
}

EBB_INLINE bool precedes(bool any_order, struct ebb_appointment a, struct ebb_appointment b)
{
    return any_order || a.due != b.due ? a.due < b.due : wins_tie(a.cell, b.cell);
}

static void put(struct ebb_agenda *agenda, size_t position, struct ebb_appointment appointment)
{
    agenda->heap[position] = appointment;
    appointment.cell->position = (uint32_t)position;
}

EBB_INLINE void sift_by(struct ebb_agenda *agenda, bool any_order, size_t position,
                        struct ebb_appointment moved)
{
    const struct ebb_appointment *heap = agenda->heap;
    while (position > 0 && precedes(any_order, moved, heap[(position - 1) / 2])) {
        put(agenda, position, heap[(position - 1) / 2]);
        position = (position - 1) / 2;
    }
    for (size_t child; (child = 2 * position + 1) < agenda->count; position = child) {
        if (child + 1 < agenda->count)
            child += precedes(any_order, heap[child + 1], heap[child]) ? 1 : 0;
        if (!precedes(any_order, heap[child], moved))
            break;
        put(agenda, position, heap[child]);
    }
    put(agenda, position, moved);
}

/* Fills the hole at `position`. Without ties to break, it compiles to a loop with few branches. */
static void sift(struct ebb_agenda *agenda, size_t position, struct ebb_appointment moved)
{
    if (agenda->any_order)
        sift_by(agenda, true, position, moved);
    else
        sift_by(agenda, false, position, moved);
}

void ebb_agenda_set(struct ebb_agenda *agenda, struct ebb_cell *cell, int64_t due)
{
    if (cell->agenda != agenda) {
        ebb_agenda_cancel(cell);
        agenda->heap =
            ebb_grow(agenda->heap, &agenda->capacity, agenda->count + 1, sizeof *agenda->heap);
        cell->agenda = agenda;
        cell->position = (uint32_t)agenda->count++;
    }
    sift(agenda, cell->position, (struct ebb_appointment){due, cell});
}

void ebb_agenda_cancel(struct ebb_cell *cell)
{
    struct ebb_agenda *agenda = cell->agenda;
    if (agenda == NULL)
        return;
    cell->agenda = NULL;
    if (cell->position < --agenda->count)
        sift(agenda, cell->position, agenda->heap[agenda->count]);
}

void ebb_agenda_free(struct ebb_agenda *agenda)
{
    free(agenda->heap);
    *agenda = (struct ebb_agenda){.any_order = agenda->any_order};
}
