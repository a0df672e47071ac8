#include "fusion/cluster/parcel.h"

#include "core/json.h"
#include "core/memory.h"

void ebb_put_feeder_id(struct ebb_buffer *out, const struct ebb_feeder_id *feeder)
{
    ebb_put_text(out, ebb_text_of(feeder->name));
    ebb_put_time(out, feeder->epoch);
    ebb_put_time(out, feeder->base);
}

void ebb_get_feeder_id(struct ebb_reader *in, struct ebb_feeder_id *feeder)
{
    ebb_get_node_name(in, feeder->name);
    feeder->epoch = ebb_get_time(in);
    feeder->base = ebb_get_time(in);
}

void ebb_put_parcel(struct ebb_buffer *out, const struct ebb_parcel *parcel)
{
    ebb_put_feeder_id(out, &parcel->feeder);
    ebb_put_count(out, parcel->is_from_centre);
    ebb_put_time(out, parcel->start);
    ebb_put_time(out, parcel->plan);
    ebb_put_count(out, parcel->since != EBB_NO_TIME);
    if (parcel->since != EBB_NO_TIME)
        ebb_put_time(out, parcel->since);
    ebb_put_time(out, parcel->after);
    ebb_put_time(out, parcel->through);
    ebb_put_time(out, parcel->clock);
    ebb_put_horizons(out, &parcel->horizons);
    ebb_buffer_add_text(out, parcel->events);
}

bool ebb_get_parcel(struct ebb_text bytes, struct ebb_parcel *parcel)
{
    struct ebb_reader in = {bytes};
    ebb_get_feeder_id(&in, &parcel->feeder);
    parcel->is_from_centre = ebb_get_flag(&in);
    parcel->start = ebb_get_time(&in);
    parcel->plan = ebb_get_time(&in);
    parcel->since = ebb_get_flag(&in) ? ebb_get_instant(&in) : EBB_NO_TIME;
    parcel->after = ebb_get_time(&in);
    parcel->through = ebb_get_time(&in);
    parcel->clock = ebb_get_instant(&in);
    ebb_get_horizons(&in, &parcel->horizons);
    parcel->events = in.rest;
    return ebb_require(&in, parcel->after <= parcel->through);
}

void ebb_put_carried_event(struct ebb_buffer *out, int64_t number, const struct ebb_event *event)
{
    const struct ebb_text texts[] = {event->id,     event->topic,      event->source,
                                     event->device, event->class_name, event->rule};
    ebb_put_time(out, number);
    for (size_t i = 0; i < EBB_COUNT(texts); i++)
        ebb_put_text(out, texts[i]);
    ebb_put_time(out, event->time);
    ebb_put_time(out, event->end - event->time);
    ebb_put_time(out, event->stored != EBB_NO_TIME ? event->stored - event->end : 0);
    ebb_put_count(out, event->flags & EBB_SHOWN_FLAGS);
    ebb_put_count(out, event->part_count);
    for (size_t i = 0; i < event->part_count; i++) {
        ebb_put_text(out, event->parts[i].key);
        ebb_put_text(out, event->parts[i].value);
        ebb_put_count(out, event->parts[i].kind);
    }
    ebb_put_count(out, event->cause_count);
    for (size_t i = 0; i < event->cause_count; i++)
        ebb_put_text(out, event->causes[i]);
    ebb_put_count(out, event->causes_omitted);
}

static size_t get_list_length(struct ebb_reader *in)
{
    return ebb_get_count(in, 2 * EBB_MAX_PARTS);
}

bool ebb_get_carried_event(struct ebb_reader *in, struct ebb_arena *arena, int64_t *number,
                           struct ebb_event *event)
{
    struct ebb_text *const texts[] = {&event->id,     &event->topic,      &event->source,
                                      &event->device, &event->class_name, &event->rule};
    if (in->rest.length == 0)
        return false;
    *number = ebb_get_time(in);
    for (size_t i = 0; i < EBB_COUNT(texts); i++)
        *texts[i] = ebb_get_text(in);
    event->time = ebb_get_instant(in);
    event->end = event->time + ebb_get_time(in);
    event->stored = event->end + ebb_get_time(in);
    event->flags = (unsigned)ebb_get_count(in, UINT32_MAX) & EBB_SHOWN_FLAGS;

    event->part_count = get_list_length(in);
    struct ebb_part *parts = ebb_arena_alloc(arena, event->part_count * sizeof *parts);
    for (struct ebb_part *part = parts; part < parts + event->part_count; part++) {
        part->key = ebb_get_text(in);
        part->value = ebb_get_text(in);
        part->kind = (enum ebb_kind)ebb_get_count(in, EBB_JSON);
        ebb_require(in, part->kind == EBB_STRING || ebb_json_is_value(part->value));
    }
    event->parts = parts;

    event->cause_count = get_list_length(in);
    struct ebb_text *causes = ebb_arena_alloc(arena, event->cause_count * sizeof *causes);
    for (size_t i = 0; i < event->cause_count; i++)
        causes[i] = ebb_get_text(in);
    event->causes = causes;
    event->causes_omitted = ebb_get_count(in, INT64_MAX);
    return ebb_require(in, event->topic.length > 0 && event->time <= event->end &&
                               event->end <= EBB_MAX_TIME);
}
