/* What a feeder sends to a partition: the events of a stretch of its log that the partition needs.
 *
 * A parcel says which stretch it covers, so its reader can tell a repeat from a gap. Nothing else
 * has to be trusted: a stream may lose, repeat or reorder parcels. */
#ifndef EBB_FUSION_CLUSTER_PARCEL_H
#define EBB_FUSION_CLUSTER_PARCEL_H

#include "core/event.h"
#include "core/horizon.h"

struct ebb_feeder_id {
    char name[EBB_NODE_NAME_SIZE];
    int64_t epoch; /* Greater for each start. */
    int64_t base;  /* Where its log ended at that start. A restored one has gone back to here. */
};

struct ebb_parcel {
    struct ebb_feeder_id feeder;
    bool is_from_centre;
    int64_t start; /* A partition that does not know the feeder begins after this position. */
    int64_t plan;  /* The version of the rules that chose the events. */
    int64_t since; /* For history: the earliest end that was asked for. Else EBB_NO_TIME. */
    int64_t after, through;
    int64_t clock;                /* When `horizons` were promised. */
    struct ebb_horizons horizons; /* They hold once all up to `through` is in. There may be none. */
    struct ebb_text events;       /* Each as ebb_put_carried_event writes it. */
};

void ebb_put_parcel(struct ebb_buffer *out, const struct ebb_parcel *parcel);
bool ebb_get_parcel(struct ebb_text bytes, struct ebb_parcel *parcel); /* It borrows the events. */

void ebb_put_feeder_id(struct ebb_buffer *out, const struct ebb_feeder_id *feeder);
void ebb_get_feeder_id(struct ebb_reader *in, struct ebb_feeder_id *feeder);

/* `number` is a position in a feeder's log, or a result's place among those of its partition. */
void ebb_put_carried_event(struct ebb_buffer *out, int64_t number, const struct ebb_event *event);

/* The event's text stays in the input, and its lists go in `arena`. False at the end of the input,
 * or if that is damaged, which `in` then says. */
bool ebb_get_carried_event(struct ebb_reader *in, struct ebb_arena *arena, int64_t *number,
                           struct ebb_event *event);

#endif
