#include "fusion/cluster/milestone.h"

#include <stdlib.h>

#include "core/memory.h"

struct ebb_foothold *ebb_milestone_find(const struct ebb_milestone *milestone, const char *feeder)
{
    for (size_t i = 0; i < milestone->count; i++) {
        if (strcmp(milestone->footholds[i].feeder.name, feeder) == 0)
            return &milestone->footholds[i];
    }
    return NULL;
}

struct ebb_foothold *ebb_milestone_add(struct ebb_milestone *milestone)
{
    if (milestone->count == EBB_MAX_FEEDERS)
        return NULL;
    milestone->footholds = ebb_grow(milestone->footholds, &milestone->capacity,
                                    milestone->count + 1, sizeof *milestone->footholds);
    return memset(&milestone->footholds[milestone->count++], 0, sizeof *milestone->footholds);
}

void ebb_milestone_free(struct ebb_milestone *milestone)
{
    free(milestone->footholds);
    *milestone = (struct ebb_milestone){0};
}

void ebb_put_milestone(struct ebb_buffer *out, const struct ebb_milestone *milestone)
{
    ebb_put_time(out, milestone->plan);
    ebb_put_time(out, milestone->results);
    ebb_put_time(out, milestone->clock);
    ebb_put_time(out, milestone->horizon);
    ebb_put_count(out, milestone->count);
    for (size_t i = 0; i < milestone->count; i++) {
        const struct ebb_foothold *foothold = &milestone->footholds[i];
        ebb_put_feeder_id(out, &foothold->feeder);
        ebb_put_count(out, foothold->is_centre);
        ebb_put_time(out, foothold->position);
        ebb_put_time(out, foothold->clock);
        ebb_put_time(out, foothold->heard);
        ebb_put_time(out, foothold->forgotten);
        ebb_put_horizons(out, &foothold->horizons);
    }
}

void ebb_get_milestone(struct ebb_reader *in, struct ebb_milestone *milestone)
{
    milestone->plan = ebb_get_time(in);
    milestone->results = ebb_get_time(in);
    milestone->clock = ebb_get_instant(in);
    milestone->horizon = ebb_get_instant(in);
    milestone->count = 0;
    for (uint64_t left = ebb_get_count(in, EBB_MAX_FEEDERS); left > 0; left--) {
        struct ebb_foothold *foothold = ebb_milestone_add(milestone);
        ebb_get_feeder_id(in, &foothold->feeder);
        foothold->is_centre = ebb_get_flag(in);
        foothold->position = ebb_get_time(in);
        foothold->clock = ebb_get_instant(in);
        foothold->heard = ebb_get_instant(in);
        foothold->forgotten = ebb_get_instant(in);
        ebb_get_horizons(in, &foothold->horizons);
    }
}
