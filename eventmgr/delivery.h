/* Keeps one feed running for each row of the subscriptions table, which alone says what should
 * run. It belongs to the event loop's thread. */
#ifndef EBB_EVENTMGR_DELIVERY_H
#define EBB_EVENTMGR_DELIVERY_H

#include "eventmgr/callback.h"
#include "eventmgr/notice.h"

struct ebb_delivery;

struct ebb_delivery_setup {
    struct event_base *base;
    struct ebb_db *db; /* Borrowed; only read. */
    int64_t head;
    int64_t timeout;
    int64_t longest_backoff;
    struct ebb_hid_caller hids;
    const struct ebb_outbound *outbound;

    int64_t (*now)(void *context); /* By the clock that stamps events. */

    /* For a subscription to a broker or a database; NULL for any other. */
    struct ebb_transport *(*reach)(void *context, const struct ebb_subscription *subscription);

    /* Leads to one later ebb_delivery_saved. `progress` is valid during the call. */
    void (*save)(void *context, int64_t subscription, const struct ebb_progress *progress);
    void *context;
};

struct ebb_delivery_totals {
    int64_t subscriptions;
    int64_t failing;
    int64_t in_flight;
    int64_t delivered; /* From here on, since the start. */
    int64_t failed_attempts;
    struct ebb_histogram delay;
};

struct ebb_delivery *ebb_delivery_new(const struct ebb_delivery_setup *setup);
void ebb_delivery_free(struct ebb_delivery **delivery); /* Close every stream first. */

/* Reads the table again soon. Call it after a commit that may have changed the table. */
void ebb_delivery_sync(struct ebb_delivery *delivery);

void ebb_delivery_announce(struct ebb_delivery *delivery, const struct ebb_notice *notice);
void ebb_delivery_saved(struct ebb_delivery *delivery, int64_t subscription, bool saved);
void ebb_delivery_retry_all(struct ebb_delivery *delivery);

/* For the attempts that start from now on. */
void ebb_delivery_retime(struct ebb_delivery *delivery, int64_t timeout, int64_t longest_backoff);

/* Lets the batches in flight finish, and sends no more. */
void ebb_delivery_stop(struct ebb_delivery *delivery);

/* The feed of a subscription, or NULL. It is valid until the loop next runs. */
struct ebb_feed *ebb_delivery_feed(const struct ebb_delivery *delivery, int64_t subscription);
struct ebb_delivery_totals ebb_delivery_totals(const struct ebb_delivery *delivery);

/* Of each of the totals' `subscriptions` in turn, from 0. */
struct ebb_feed_health ebb_delivery_health(const struct ebb_delivery *delivery, size_t index,
                                           int64_t *subscription);

/* A feed that is not in the table, and so holds nothing back from retention. */
struct ebb_feed *ebb_delivery_open_stream(struct ebb_delivery *delivery,
                                          const struct ebb_feed_setup *setup);
void ebb_delivery_close_stream(struct ebb_delivery *delivery, struct ebb_feed **feed);

#endif
