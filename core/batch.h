/* Events that are published together, all or none. A zeroed batch is empty and ready. */
#ifndef EBB_CORE_BATCH_H
#define EBB_CORE_BATCH_H

#include "core/event.h"

enum { EBB_MAX_BATCH_EVENTS = 250000 };

struct ebb_batch {
    struct ebb_event *events;
    size_t count;
    size_t capacity;
    struct ebb_arena arena;
};

/* What became of a published batch. */
struct ebb_receipt {
    int64_t accepted; /* Newly stored, or dropped on purpose by an ingress rule. */
    int64_t duplicates;
    int64_t late;
    int64_t dropped;
};

#define EBB_LATE_HINT                                                                              \
    "Late events are stored, delivered and seen by filters, but rules that depend on time may "    \
    "have gone past them. Run such rules over them with ebbtide replay or ebbtide rules backtest."

/* Adds a copy of a publisher's event once ebb_event_complete accepts it. What only a node may
 * say (stored, rule, causes, flags) is left out. */
enum ebb_status ebb_batch_add(struct ebb_batch *batch, const struct ebb_event *event,
                              struct ebb_error *error);
size_t ebb_batch_bytes(const struct ebb_batch *batch);
void ebb_batch_free(struct ebb_batch *batch); /* Leaves it empty and ready. */

#endif
