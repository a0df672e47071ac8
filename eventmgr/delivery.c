#include "eventmgr/delivery.h"

#include <stdlib.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/report.h"
#include "core/timer.h"
#include "eventmgr/bookmarks.h"
#include "eventmgr/fanout.h"
#include "eventmgr/policy/ownership.h"

enum { SYNC_RETRY_MS = 1000, SYNC_REST_FACTOR = 4 };

struct entry {
    struct ebb_delivery *delivery;
    int64_t id;
    struct ebb_buffer target;
    struct ebb_feed *feed;
    bool in_table;
    int64_t delivered_before; /* Its feed was made. */
    size_t bookmark;
};

struct ebb_delivery {
    struct ebb_delivery_setup setup;
    struct ebb_feed_context feeds;
    struct ebb_callback_context callbacks;
    struct ebb_transport reader_transport;
    struct ebb_fanout *fanout;
    struct ebb_bookmarks *bookmarks;
    struct event *sync_timer;
    int64_t next_sync;
    struct entry **entries; /* In order of id. */
    size_t count;
    size_t capacity;
};

static struct entry *find_entry(const struct ebb_delivery *delivery, int64_t id)
{
    size_t low = 0, high = delivery->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (delivery->entries[middle]->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < delivery->count && delivery->entries[low]->id == id ? delivery->entries[low]
                                                                     : NULL;
}

static void save_progress(void *owner, const struct ebb_progress *progress)
{
    const struct entry *entry = owner;
    const struct ebb_delivery_setup *setup = &entry->delivery->setup;
    setup->save(setup->context, entry->id, progress);
}

static bool note_progress(void *owner, int64_t position, int64_t delivered)
{
    struct entry *entry = owner;
    return ebb_bookmarks_write(
        entry->delivery->bookmarks, &entry->bookmark,
        (struct ebb_bookmark){entry->id, position, entry->delivered_before + delivered});
}

static struct ebb_transport *transport_for(struct ebb_delivery *delivery,
                                           const struct ebb_subscription *subscription)
{
    if (subscription->kind == EBB_TO_READER)
        return &delivery->reader_transport;
    struct ebb_transport *other = delivery->setup.reach(delivery->setup.context, subscription);
    return other != NULL ? other : ebb_callback_new(&delivery->callbacks, subscription);
}

/* Ids only rise, so a new entry belongs at the end. */
static enum ebb_status add_entry(struct ebb_delivery *delivery,
                                 const struct ebb_subscription *subscription, struct entry **added,
                                 struct ebb_error *error)
{
    struct ebb_feed_setup setup = {.subscription = subscription->id,
                                   .position = subscription->position,
                                   .since = subscription->since,
                                   .save = save_progress};
    if (subscription->kind != EBB_TO_POSTGRES) /* A bookmark would undo its rewinding. */
        setup.note = note_progress;
    EBB_TRY(ebb_subscription_selector(subscription, &setup.topics, error));
    struct entry *entry = setup.owner = *added = ebb_alloc(sizeof *entry);
    setup.transport = transport_for(delivery, subscription);
    *entry = (struct entry){.delivery = delivery,
                            .id = subscription->id,
                            .delivered_before = subscription->delivered,
                            .feed = ebb_feed_new(&delivery->feeds, &setup)};
    ebb_buffer_add_text(&entry->target, subscription->target);
    ebb_fanout_add(delivery->fanout, entry->feed);
    delivery->entries = ebb_grow(delivery->entries, &delivery->capacity, delivery->count + 1,
                                 sizeof(struct entry *));
    delivery->entries[delivery->count++] = entry;
    return EBB_OK;
}

static enum ebb_status sync_row(void *context, const struct ebb_subscription *subscription,
                                struct ebb_error *error)
{
    struct ebb_delivery *delivery = context;
    struct entry *entry = find_entry(delivery, subscription->id);
    if (entry == NULL)
        EBB_TRY(add_entry(delivery, subscription, &entry, error));
    if (!ebb_text_equal(ebb_buffer_text(&entry->target), subscription->target)) { /* renewHID */
        ebb_buffer_truncate(&entry->target, 0);
        ebb_buffer_add_text(&entry->target, subscription->target);
        ebb_feed_replace_transport(entry->feed,
                                   ebb_callback_new(&delivery->callbacks, subscription));
    }
    entry->in_table = true;
    ebb_feed_adopt(entry->feed, subscription->position, subscription->max_age);
    return EBB_OK;
}

static void drop_entries_not_in_table(struct ebb_delivery *delivery)
{
    size_t kept = 0;
    for (size_t i = 0; i < delivery->count; i++) {
        struct entry *entry = delivery->entries[i];
        if (entry->in_table) {
            delivery->entries[kept++] = entry;
            continue;
        }
        ebb_delivery_close_stream(delivery, &entry->feed);
        ebb_bookmarks_give_up(delivery->bookmarks, entry->bookmark);
        ebb_buffer_free(&entry->target);
        free(entry);
    }
    delivery->count = kept;
}

static void unmark_entries(struct ebb_delivery *delivery)
{
    for (size_t i = 0; i < delivery->count; i++)
        delivery->entries[i]->in_table = false;
}

static void sync_now(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct ebb_delivery *delivery = context;
    struct ebb_error error;
    int64_t start = ebb_monotonic_time();
    unmark_entries(delivery);
    if (ebb_subscriptions_each(delivery->setup.db, sync_row, delivery, &error) != EBB_OK) {
        ebb_report(EBB_WARNING, "cannot read the subscriptions: %s", error.message);
        delivery->next_sync = start + SYNC_RETRY_MS;
        ebb_delivery_sync(delivery);
        return;
    }
    drop_entries_not_in_table(delivery);
    /* Thousands of subscribe calls in a row must not each reread thousands of rows. */
    delivery->next_sync = start + (ebb_monotonic_time() - start) * SYNC_REST_FACTOR;
}

void ebb_delivery_sync(struct ebb_delivery *delivery)
{
    if (!evtimer_pending(delivery->sync_timer, NULL))
        ebb_timer_start(delivery->sync_timer, delivery->next_sync - ebb_monotonic_time());
}

struct ebb_delivery *ebb_delivery_new(const struct ebb_delivery_setup *setup)
{
    struct ebb_delivery *delivery = ebb_alloc(sizeof *delivery);
    delivery->setup = *setup;
    delivery->feeds = (struct ebb_feed_context){.base = setup->base,
                                                .db = setup->db,
                                                .longest_backoff = setup->longest_backoff,
                                                .now = setup->now,
                                                .now_context = setup->context};
    ebb_feed_context_open(&delivery->feeds);
    delivery->callbacks = (struct ebb_callback_context){
        .db = setup->db,
        .poster = ebb_poster_new(setup->base, setup->timeout, setup->outbound),
        .parser = ebb_soap_parser_new(),
        .hids = setup->hids,
        .timeout = setup->timeout};
    delivery->reader_transport.largest_batch = 1;
    delivery->fanout = ebb_fanout_new(setup->head);
    delivery->bookmarks = ebb_bookmarks_new(setup->db);
    delivery->sync_timer = ebb_must(evtimer_new(setup->base, sync_now, delivery));
    sync_now(-1, 0, delivery);
    return delivery;
}

void ebb_delivery_free(struct ebb_delivery **delivery)
{
    struct ebb_delivery *ending = *delivery;
    if (ending == NULL)
        return;
    unmark_entries(ending);
    drop_entries_not_in_table(ending);
    free(ending->entries);
    event_free(ending->sync_timer);
    ebb_feed_context_close(&ending->feeds);
    ebb_fanout_free(&ending->fanout);
    ebb_bookmarks_free(&ending->bookmarks);
    ebb_poster_free(&ending->callbacks.poster);
    ebb_soap_parser_free(&ending->callbacks.parser);
    free(ending);
    *delivery = NULL;
}

void ebb_delivery_announce(struct ebb_delivery *delivery, const struct ebb_notice *notice)
{
    if (ebb_fanout_announce(delivery->fanout, notice))
        ebb_feed_context_announce(&delivery->feeds, notice);
}

struct ebb_feed *ebb_delivery_feed(const struct ebb_delivery *delivery, int64_t subscription)
{
    const struct entry *entry = find_entry(delivery, subscription);
    return entry != NULL ? entry->feed : NULL;
}

void ebb_delivery_saved(struct ebb_delivery *delivery, int64_t subscription, bool saved)
{
    struct ebb_feed *feed = ebb_delivery_feed(delivery, subscription);
    if (feed != NULL)
        ebb_feed_saved(feed, saved);
}

void ebb_delivery_retry_all(struct ebb_delivery *delivery)
{
    for (size_t i = 0; i < delivery->count; i++)
        ebb_feed_retry_now(delivery->entries[i]->feed);
}

void ebb_delivery_retime(struct ebb_delivery *delivery, int64_t timeout, int64_t longest_backoff)
{
    delivery->callbacks.timeout = timeout;
    delivery->feeds.longest_backoff = longest_backoff;
}

void ebb_delivery_stop(struct ebb_delivery *delivery)
{
    delivery->feeds.stopping = true;
}

struct ebb_delivery_totals ebb_delivery_totals(const struct ebb_delivery *delivery)
{
    struct ebb_delivery_totals totals = {.subscriptions = (int64_t)delivery->count,
                                         .delivered = delivery->feeds.delivered,
                                         .failed_attempts = delivery->feeds.failed_attempts,
                                         .delay = delivery->feeds.delay};
    for (size_t i = 0; i < delivery->count; i++) {
        totals.failing += ebb_feed_health(delivery->entries[i]->feed).failures > 0 ? 1 : 0;
        totals.in_flight += ebb_feed_is_in_flight(delivery->entries[i]->feed) ? 1 : 0;
    }
    return totals;
}

struct ebb_feed_health ebb_delivery_health(const struct ebb_delivery *delivery, size_t index,
                                           int64_t *subscription)
{
    *subscription = delivery->entries[index]->id;
    return ebb_feed_health(delivery->entries[index]->feed);
}

struct ebb_feed *ebb_delivery_open_stream(struct ebb_delivery *delivery,
                                          const struct ebb_feed_setup *setup)
{
    struct ebb_feed *feed = ebb_feed_new(&delivery->feeds, setup);
    ebb_fanout_add(delivery->fanout, feed);
    return feed;
}

void ebb_delivery_close_stream(struct ebb_delivery *delivery, struct ebb_feed **feed)
{
    ebb_fanout_remove(delivery->fanout, *feed);
    ebb_feed_free(feed);
}
