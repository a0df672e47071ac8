#include "node/ale/feeders.h"

#include "core/topic.h"

static const struct ebb_broker *broker_at(const struct ebb_ale_feeders *feeders, size_t index,
                                          struct ebb_mqtt_intake_status *status)
{
    return feeders->mqtt != NULL ? ebb_mqtt_source(feeders->mqtt, index, status) : NULL;
}

struct ebb_text ebb_ale_way_of_topic(const struct ebb_ale_feeders *feeders, struct ebb_text topic,
                                     struct ebb_arena *arena)
{
    struct ebb_buffer names = {0};
    struct ebb_mqtt_intake_status status;
    const struct ebb_broker *broker;
    for (size_t i = 0; (broker = broker_at(feeders, i, &status)) != NULL; i++) {
        if (ebb_filters_match(status.topics, topic))
            ebb_buffer_printf(&names, "\n%s", broker->name);
    }
    return ebb_arena_take(arena, &names);
}

/* A node that has left the network, or a broker that is no longer read, holds nothing up. */
static struct ebb_promise promise_of(void *context, struct ebb_text way)
{
    const struct ebb_ale_feeders *feeders = context;
    struct ebb_promise promise = {.horizon = EBB_FOREVER};
    struct ebb_mqtt_intake_status status;
    const struct ebb_broker *broker;
    if (!ebb_text_starts_with(way, "\n"))
        return feeders->network != NULL ? ebb_network_promise_of(feeders->network, way) : promise;
    for (size_t i = 0; (broker = broker_at(feeders, i, &status)) != NULL; i++) {
        if (ebb_filters_include(way, ebb_text_of(broker->name)))
            ebb_promise_weaken(&promise, &status.promise);
    }
    return promise;
}

struct ebb_ale_ways ebb_ale_feeders_ways(struct ebb_ale_feeders *feeders)
{
    return (struct ebb_ale_ways){promise_of, feeders};
}
