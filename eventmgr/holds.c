#include "eventmgr/holds.h"

#include <stdlib.h>

#include "core/memory.h"
#include "eventmgr/blocks.h"
#include "eventmgr/policy/ownership.h"
#include "eventmgr/subscriptions.h"

enum { MOST_REMEMBERED_TOPICS = 16384 };

struct merge {
    struct ebb_holds fresh;
    struct ebb_holds *old;
    size_t next_old;
};

/* The parent and the cluster come as subscriptions with only an id, a position and filters. */
static enum ebb_status add_hold(void *context, const struct ebb_subscription *subscription,
                                struct ebb_error *error)
{
    struct merge *merge = context;
    struct ebb_hold hold = {.subscription = subscription->id};
    for (; merge->next_old < merge->old->count; merge->next_old++) {
        struct ebb_hold *old = &merge->old->holds[merge->next_old];
        if (old->subscription > subscription->id)
            break;
        if (old->subscription == subscription->id) {
            hold = *old;
            old->topics = NULL;
        }
    }
    if (hold.topics == NULL)
        EBB_TRY(subscription->id > 0 ? ebb_subscription_selector(subscription, &hold.topics, error)
                                     : ebb_selector_new(EBB_SYNTAX_FILTERS, subscription->topic,
                                                        &hold.topics, error));
    hold.position = subscription->position;
    struct ebb_holds *fresh = &merge->fresh;
    fresh->holds = ebb_grow(fresh->holds, &fresh->capacity, fresh->count + 1, sizeof hold);
    fresh->holds[fresh->count++] = hold;
    return EBB_OK;
}

static enum ebb_status add_forwarding(struct merge *merge, struct ebb_db *db,
                                      struct ebb_error *error)
{
    enum ebb_status status = EBB_OK;
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT filters, position, -one FROM forwarding ORDER BY one DESC", "");
    while (status == EBB_OK && ebb_rows_next(&rows)) {
        struct ebb_subscription cursor = {.id = ebb_rows_integer(&rows, 2),
                                          .topic = ebb_rows_text(&rows, 0),
                                          .position = ebb_rows_integer(&rows, 1)};
        status = add_hold(merge, &cursor, error);
    }
    return ebb_rows_finish(&rows, status, error);
}

enum ebb_status ebb_holds_refresh(struct ebb_holds *holds, struct ebb_db *db,
                                  struct ebb_error *error)
{
    struct merge merge = {.old = holds};
    enum ebb_status status = add_forwarding(&merge, db, error);
    if (status == EBB_OK)
        status = ebb_subscriptions_each(db, add_hold, &merge, error);
    ebb_holds_free(holds);
    *holds = merge.fresh;
    for (size_t i = 0; i < holds->count && status == EBB_OK; i++)
        status = ebb_selector_refresh(holds->holds[i].topics, db, error);
    return status;
}

struct ebb_hold *ebb_holds_find(struct ebb_holds *holds, struct ebb_text topic,
                                struct ebb_text class_name)
{
    struct ebb_text key = ebb_topic_with_class(&holds->key, topic, class_name);
    const struct ebb_map_entry *known = ebb_map_find(&holds->by_topic, key);
    if (known != NULL)
        return known->pointer;
    struct ebb_hold *furthest = NULL;
    for (size_t i = 0; i < holds->count; i++) {
        struct ebb_hold *hold = &holds->holds[i];
        if ((furthest == NULL || hold->position < furthest->position) &&
            ebb_selector_takes(hold->topics, topic, class_name))
            furthest = hold;
    }
    if (holds->by_topic.count == MOST_REMEMBERED_TOPICS)
        ebb_map_free(&holds->by_topic);
    ebb_map_put(&holds->by_topic, key)->pointer = furthest;
    return furthest;
}

void ebb_holds_free(struct ebb_holds *holds)
{
    for (size_t i = 0; i < holds->count; i++)
        ebb_selector_free(&holds->holds[i].topics);
    free(holds->holds);
    ebb_map_free(&holds->by_topic);
    ebb_buffer_free(&holds->key);
    *holds = (struct ebb_holds){0};
}
