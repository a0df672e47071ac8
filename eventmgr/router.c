#include "eventmgr/router.h"

#include <stdlib.h>

#include "core/memory.h"

enum { MOST_ROUTE_BYTES = 2 * 1024 * 1024 };

struct member {
    struct ebb_feed *feed;
    int64_t priority;
};

struct route {
    size_t count;
    struct ebb_feed *feeds[];
};

struct ebb_router {
    int64_t head;
    struct member *members; /* Highest priority first. */
    size_t member_count;
    size_t member_capacity;
    struct ebb_map routes; /* By topic. */
    struct ebb_arena route_memory;
};

struct ebb_router *ebb_router_new(int64_t head)
{
    struct ebb_router *router = ebb_alloc(sizeof *router);
    router->head = head;
    return router;
}

static void forget_routes(struct ebb_router *router)
{
    ebb_map_free(&router->routes);
    ebb_arena_free(&router->route_memory);
}

void ebb_router_free(struct ebb_router **router)
{
    if (*router == NULL)
        return;
    forget_routes(*router);
    free((*router)->members);
    free(*router);
    *router = NULL;
}

static void insert(struct ebb_router *router, struct member member)
{
    router->members = ebb_grow(router->members, &router->member_capacity, router->member_count + 1,
                               sizeof member);
    size_t at = router->member_count++;
    for (; at > 0 && router->members[at - 1].priority < member.priority; at--)
        router->members[at] = router->members[at - 1];
    router->members[at] = member;
    forget_routes(router);
}

void ebb_router_add(struct ebb_router *router, struct ebb_feed *feed, int64_t priority)
{
    insert(router, (struct member){feed, priority});
    ebb_feed_offer(feed, (struct ebb_span){0, router->head});
}

void ebb_router_remove(struct ebb_router *router, struct ebb_feed *feed)
{
    size_t kept = 0;
    for (size_t i = 0; i < router->member_count; i++) {
        if (router->members[i].feed != feed)
            router->members[kept++] = router->members[i];
    }
    router->member_count = kept;
    forget_routes(router);
}

void ebb_router_set_priority(struct ebb_router *router, struct ebb_feed *feed, int64_t priority)
{
    ebb_router_remove(router, feed);
    insert(router, (struct member){feed, priority});
}

static const struct route *route_for(struct ebb_router *router, struct ebb_text topic,
                                     struct route *scratch)
{
    const struct ebb_map_entry *known = ebb_map_find(&router->routes, topic);
    if (known != NULL)
        return known->pointer;
    scratch->count = 0;
    for (size_t i = 0; i < router->member_count; i++) {
        if (ebb_feed_wants(router->members[i].feed, topic))
            scratch->feeds[scratch->count++] = router->members[i].feed;
    }
    if (router->route_memory.held + router->routes.keys.held > MOST_ROUTE_BYTES)
        forget_routes(router);
    ebb_map_put(&router->routes, topic)->pointer = ebb_arena_copy(
        &router->route_memory, scratch, sizeof *scratch + scratch->count * sizeof(void *));
    return scratch;
}

void ebb_router_announce(struct ebb_router *router, const struct ebb_notice *notice)
{
    router->head = notice->after + (int64_t)notice->count;
    if (router->member_count == 0)
        return;
    struct route *scratch =
        ebb_resize(NULL, 1, sizeof *scratch + router->member_count * sizeof(void *));
    for (size_t first = 0, next = 0; first < notice->count; first = next) {
        while (next < notice->count && notice->topic_of[next] == notice->topic_of[first])
            next++;
        const struct route *route =
            route_for(router, notice->topics.entries[notice->topic_of[first]].key, scratch);
        struct ebb_span span = {notice->after + (int64_t)first, notice->after + (int64_t)next};
        for (size_t i = 0; i < route->count; i++)
            ebb_feed_offer(route->feeds[i], span);
    }
    free(scratch);
}
