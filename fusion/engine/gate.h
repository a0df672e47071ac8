/* Most events that are joined by time arrive with no partner yet. For one that is in time, that
 * shows in the lane of its pattern's gate, so it is stored without a search. */
#ifndef EBB_FUSION_ENGINE_GATE_H
#define EBB_FUSION_ENGINE_GATE_H

#include "fusion/engine/search.h"

/* It counts what the search would have. */
EBB_INLINE bool ebb_stops_at_gate(struct ebb_statement *statement, const struct ebb_step *gate,
                                  const struct ebb_event *event)
{
    const struct ebb_lane *lane = &statement->lanes[gate->index->pattern];
    if ((event->flags & EBB_FUTURE) != 0 || event->time != event->end ||
        event->end < ebb_horizon(statement) ||
        lane->last_end >= event->end + gate->lows.items[0].offset)
        return false;
    *ebb_out_of_range(statement, gate) += lane->rows.count > 0 ? 1 : 0;
    return true;
}

/* The whole way of an event that was routed to one `gated` pattern and comes last in its lane.
 * For any other it does nothing, and returns false. */
EBB_INLINE bool ebb_queue_at_gate(struct ebb_statement *statement, unsigned pattern,
                                  const struct ebb_event *event)
{
    struct ebb_lane *lane = &statement->lanes[pattern];
    if ((statement->gated >> pattern & 1) == 0 || !ebb_lane_has_place(lane, event->end) ||
        !ebb_stops_at_gate(statement, statement->join->stores[pattern].gate, event))
        return false;
    statement->counts[ebb_fitted_at(pattern)]++;
    ebb_lane_append(lane, &statement->account, ebb_capture_bare(statement, event, 1U << pattern));
    return true;
}

#endif
