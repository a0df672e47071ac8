/* Most events that are joined by time arrive with no partner yet. For one that is in time, that
 * shows in the lane of its pattern's gate, so it is stored without a search. */
#ifndef EBB_FUSION_ENGINE_GATE_H
#define EBB_FUSION_ENGINE_GATE_H

#include "fusion/engine/search.h"

EBB_INLINE bool ebb_has_no_partner(const struct ebb_statement *statement,
                                   const struct ebb_lane *lane, const struct ebb_event *event)
{
    return (event->flags & EBB_FUTURE) == 0 && event->time == event->end &&
           event->end >= ebb_horizon(statement) &&
           statement->lanes[lane->gate].last_end < event->end + lane->gate_offset;
}

/* For a pattern with a gate. It counts what the search would have. */
EBB_INLINE bool ebb_stops_at_gate(struct ebb_statement *statement, unsigned pattern,
                                  const struct ebb_event *event)
{
    const struct ebb_lane *lane = &statement->lanes[pattern];
    if (!ebb_has_no_partner(statement, lane, event))
        return false;
    statement->counts[ebb_out_of_range_at(statement, statement->join->stores[pattern].gate)] +=
        statement->lanes[lane->gate].rows.count > 0 ? 1 : 0;
    return true;
}

/* The whole way of an event that was routed to one `gated` pattern and comes last in its lane.
 * For any other it does nothing, and returns false. */
EBB_INLINE bool ebb_queue_at_gate(struct ebb_statement *statement, unsigned pattern,
                                  const struct ebb_event *event)
{
    struct ebb_lane *lane = &statement->lanes[pattern];
    if ((statement->gated >> pattern & 1) == 0 || !ebb_lane_has_place(lane, event->end) ||
        !ebb_has_no_partner(statement, lane, event))
        return false;
    lane->queued++;
    lane->queued_behind_rows += statement->lanes[lane->gate].rows.count > 0 ? 1 : 0;
    ebb_lane_append(lane, &statement->account,
                    ebb_capture_bare(statement, event, 1U << pattern, lane->columns));
    return true;
}

/* Adds to `counts` what a search would have counted for the events that were queued so. */
static inline void ebb_gates_tally(const struct ebb_statement *statement, uint64_t *counts)
{
    for (unsigned rest = statement->gated; rest != 0; rest &= rest - 1) {
        unsigned pattern = (unsigned)__builtin_ctz(rest);
        const struct ebb_lane *lane = &statement->lanes[pattern];
        counts[ebb_fitted_at(pattern)] += lane->queued;
        counts[ebb_out_of_range_at(statement, statement->join->stores[pattern].gate)] +=
            lane->queued_behind_rows;
    }
}

#endif
