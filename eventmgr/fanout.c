#include "eventmgr/fanout.h"

#include <stdlib.h>

#include "core/memory.h"

enum { MOST_ROUTE_BYTES = 2 * 1024 * 1024 };

struct route {
    size_t count;
    struct ebb_feed *feeds[];
};

struct ebb_fanout {
    int64_t head;
    struct ebb_feed **members;
    size_t member_count;
    size_t member_capacity;
    struct ebb_map routes; /* By topic. */
    struct ebb_arena route_memory;
};

struct ebb_fanout *ebb_fanout_new(int64_t head)
{
    struct ebb_fanout *fanout = ebb_alloc(sizeof *fanout);
    fanout->head = head;
    return fanout;
}

static void forget_routes(struct ebb_fanout *fanout)
{
    ebb_map_free(&fanout->routes);
    ebb_arena_free(&fanout->route_memory);
}

void ebb_fanout_free(struct ebb_fanout **fanout)
{
    if (*fanout == NULL)
        return;
    forget_routes(*fanout);
    free((*fanout)->members);
    free(*fanout);
    *fanout = NULL;
}

void ebb_fanout_add(struct ebb_fanout *fanout, struct ebb_feed *feed)
{
    fanout->members = ebb_grow(fanout->members, &fanout->member_capacity, fanout->member_count + 1,
                               sizeof(void *));
    fanout->members[fanout->member_count++] = feed;
    forget_routes(fanout);
    ebb_feed_offer(feed, (struct ebb_span){0, fanout->head});
}

void ebb_fanout_remove(struct ebb_fanout *fanout, struct ebb_feed *feed)
{
    size_t kept = 0;
    for (size_t i = 0; i < fanout->member_count; i++) {
        if (fanout->members[i] != feed)
            fanout->members[kept++] = fanout->members[i];
    }
    fanout->member_count = kept;
    forget_routes(fanout);
}

static const struct route *route_for(struct ebb_fanout *fanout, struct ebb_text topic,
                                     struct route *scratch)
{
    const struct ebb_map_entry *known = ebb_map_find(&fanout->routes, topic);
    if (known != NULL)
        return known->pointer;
    scratch->count = 0;
    for (size_t i = 0; i < fanout->member_count; i++) {
        if (ebb_feed_wants(fanout->members[i], topic))
            scratch->feeds[scratch->count++] = fanout->members[i];
    }
    if (fanout->route_memory.held + fanout->routes.keys.held > MOST_ROUTE_BYTES)
        forget_routes(fanout);
    ebb_map_put(&fanout->routes, topic)->pointer = ebb_arena_copy(
        &fanout->route_memory, scratch, sizeof *scratch + scratch->count * sizeof(void *));
    return scratch;
}

bool ebb_fanout_announce(struct ebb_fanout *fanout, const struct ebb_notice *notice)
{
    fanout->head = notice->after + (int64_t)notice->count;
    if (fanout->member_count == 0)
        return false;
    if (notice->count >= fanout->member_count) /* So that it costs little for each event. */
        ebb_feed_prefetch(fanout->members, fanout->member_count);
    bool is_wanted = false;
    struct route *scratch =
        ebb_resize(NULL, 1, sizeof *scratch + fanout->member_count * sizeof(void *));
    for (size_t first = 0, next = 0; first < notice->count; first = next) {
        while (next < notice->count && notice->topic_of[next] == notice->topic_of[first])
            next++;
        const struct route *route =
            route_for(fanout, notice->topics.entries[notice->topic_of[first]].key, scratch);
        struct ebb_span span = {notice->after + (int64_t)first, notice->after + (int64_t)next};
        for (size_t i = 0; i < route->count; i++)
            ebb_feed_offer(route->feeds[i], span);
        is_wanted |= route->count > 0;
    }
    free(scratch);
    return is_wanted;
}
