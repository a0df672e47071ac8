#include "fusion/engine/agenda.h"

#include <stdlib.h>

#include "core/memory.h"
#include "fusion/engine/statement.h"

/* Such a position holds a line and a place behind its first. */
#define IN_LINE (UINT32_C(1) << 31)
#define LONGEST_LINE (IN_LINE / EBB_LINES / 4)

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

static void add_to_heap(struct ebb_agenda *agenda, struct ebb_appointment added)
{
    agenda->heap =
        ebb_grow(agenda->heap, &agenda->capacity, agenda->count + 1, sizeof *agenda->heap);
    sift(agenda, agenda->count++, added);
}

static void fill_hole(struct ebb_agenda *agenda, size_t position)
{
    if (position < --agenda->count)
        sift(agenda, position, agenda->heap[agenda->count]);
}

static uint32_t position_in_line(size_t number, size_t place)
{
    return IN_LINE | (uint32_t)(place * EBB_LINES + number);
}

static void move_up(struct ebb_line *line, size_t number)
{
    line->end -= line->first;
    memmove(line->places, line->places + line->first, line->end * sizeof *line->places);
    line->first = 0;
    for (size_t place = 1; place < line->end; place++) {
        if (line->places[place].cell != NULL)
            line->places[place].cell->position = position_in_line(number, place);
    }
}

static bool join_line(struct ebb_agenda *agenda, size_t number, struct ebb_appointment added)
{
    struct ebb_line *line = &agenda->lines[number];
    if (line->end - line->first >= LONGEST_LINE ||
        (line->end > 0 && precedes(agenda->any_order, added, line->places[line->end - 1])))
        return false;
    if (line->first > line->end / 2)
        move_up(line, number);
    line->places = ebb_grow(line->places, &line->capacity, line->end + 1, sizeof added);
    if (line->end == 0)
        add_to_heap(agenda, added);
    else
        added.cell->position = position_in_line(number, line->end);
    line->places[line->end++] = added;
    return true;
}

/* False if `cell` is in no line. */
static bool leave_line(struct ebb_agenda *agenda, const struct ebb_cell *cell)
{
    if ((cell->position & IN_LINE) != 0) {
        struct ebb_line *line = &agenda->lines[cell->position % EBB_LINES];
        line->places[(cell->position & ~IN_LINE) / EBB_LINES].cell = NULL;
        while (line->places[line->end - 1].cell == NULL)
            line->end--;
        return true;
    }
    for (struct ebb_line *line = agenda->lines; line < agenda->lines + EBB_LINES; line++) {
        if (line->end == 0 || line->places[line->first].cell != cell)
            continue;
        while (++line->first < line->end && line->places[line->first].cell == NULL)
            continue;
        if (line->first < line->end) {
            sift(agenda, cell->position, line->places[line->first]);
        } else {
            line->first = line->end = 0;
            fill_hole(agenda, cell->position);
        }
        return true;
    }
    return false;
}

void ebb_agenda_set(struct ebb_agenda *agenda, struct ebb_cell *cell, int64_t due)
{
    struct ebb_appointment appointment = {due, cell};
    bool is_arrival = cell->phase == EBB_PHASE_ARRIVAL;
    if (cell->agenda == agenda && !is_arrival) {
        sift(agenda, cell->position, appointment);
        return;
    }
    ebb_agenda_cancel(cell);
    cell->agenda = agenda;
    for (size_t number = 0; is_arrival && number < EBB_LINES; number++) {
        if (join_line(agenda, number, appointment))
            return;
    }
    add_to_heap(agenda, appointment);
}

void ebb_agenda_cancel(struct ebb_cell *cell)
{
    struct ebb_agenda *agenda = cell->agenda;
    if (agenda == NULL)
        return;
    cell->agenda = NULL;
    if (cell->phase != EBB_PHASE_ARRIVAL || !leave_line(agenda, cell))
        fill_hole(agenda, cell->position);
}

/* Thousands can be due together. One deep in the heap leaves a hole that few must move to fill. */
struct ebb_cell *ebb_agenda_take_any(struct ebb_agenda *agenda, int64_t clock)
{
    const struct ebb_appointment *heap = agenda->heap;
    size_t position = 0;
    for (size_t child; (child = 2 * position + 1) < agenda->count; position = child) {
        if (heap[child].due >= clock && (++child == agenda->count || heap[child].due >= clock))
            break;
    }
    struct ebb_cell *cell = heap[position].cell;
    cell->agenda = NULL;
    fill_hole(agenda, position);
    return cell;
}

void ebb_agenda_free(struct ebb_agenda *agenda)
{
    free(agenda->heap);
    for (size_t number = 0; number < EBB_LINES; number++)
        free(agenda->lines[number].places);
    *agenda = (struct ebb_agenda){.any_order = agenda->any_order};
}
