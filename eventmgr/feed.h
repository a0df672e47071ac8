/* The one delivery mechanism: a cursor on the log that feeds a transport.
 *
 *            offer             batch read            acknowledged
 *     IDLE --------> READY ---------------> SENDING --------------> READY or IDLE
 *                      ^                       | failed
 *                      +------- WAITING <------+
 *
 *   (1) One batch is in flight at a time, so events arrive in the order of the log.
 *   (2) The next batch leaves only after the position is saved or noted (or could not be), so a
 *       crash repeats one batch at most. A feed that cannot note it is SAVING until then.
 *   (3) Each step is short and none blocks on a subscriber.
 *   (4) After a batch that was not full, a feed is RESTING until its turn comes (see pace.h). So
 *       is one that a commit rouses after many others.
 *
 * Feeds belong to the event loop's thread. */
#ifndef EBB_EVENTMGR_FEED_H
#define EBB_EVENTMGR_FEED_H

#include <event2/event.h>

#include "core/histogram.h"
#include "eventmgr/history.h"
#include "eventmgr/notice.h"
#include "eventmgr/subscriptions.h"

enum { EBB_LARGEST_BATCH = 1000 };

struct ebb_feed;

/* A transport embeds this as its first member. */
struct ebb_transport {
    size_t largest_batch;
    enum ebb_status (*encode)(struct ebb_transport *transport, const struct ebb_record *record,
                              struct ebb_buffer *body, struct ebb_error *error);

    /* Leads to one ebb_feed_settle, now or later, unless it is cancelled. `body` lasts that long.
     * NULL for a subscriber that fetches events itself: its feed only lets them expire. */
    void (*send)(struct ebb_transport *transport, struct ebb_feed *feed, struct ebb_text body);
    void (*cancel)(struct ebb_transport *transport);  /* May be NULL. */
    void (*destroy)(struct ebb_transport *transport); /* May be NULL. */
    int64_t notify_form;                              /* Saved with the position. */
};

enum ebb_outcome {
    EBB_ACKNOWLEDGED,
    EBB_REJECTED, /* The subscriber answered, and did not take the batch. */
    EBB_UNREACHED,
    EBB_ENCODE_AGAIN, /* The transport wants to send the same events another way, at once. */
};

/* What all feeds of a node share. */
struct ebb_feed_context {
    struct event_base *base;
    struct ebb_db *db;
    int64_t longest_backoff;
    int64_t (*now)(void *context); /* By the clock that stamps events. */
    void *now_context;
    bool stopping;                    /* No new batch leaves. */
    struct ebb_feed_commons *commons; /* Between ebb_feed_context_open and _close. */
    int64_t delivered;
    int64_t failed_attempts;
    struct ebb_histogram delay; /* From the storing of a batch's first event until it is taken. */
};

struct ebb_feed_setup {
    int64_t subscription; /* For messages; 0 for a feed that lasts as long as a connection. */
    struct ebb_selector *topics;     /* Passes to the feed. */
    struct ebb_transport *transport; /* Passes to the feed. */
    int64_t position;
    int64_t since;

    /* Leads to one later ebb_feed_saved, unless the feed is freed first. May be NULL. */
    void (*save)(void *owner, const struct ebb_progress *progress);

    /* Keeps at once, against a crash, a position that is still to be saved, with the count of
     * events that this feed has delivered. Returns whether it could. May be NULL. */
    bool (*note)(void *owner, int64_t position, int64_t delivered);
    void *owner;
};

struct ebb_feed_health {
    const char *state; /* idle, delivering, waiting (for a reader), retrying or rejecting. */
    bool idle;
    int64_t position;
    int64_t failures;
    const char *last_error; /* NULL without failures. */
    const char *blocked_on; /* The id of the first event of the failed batch, or NULL. */
};

void ebb_feed_context_open(struct ebb_feed_context *context);
void ebb_feed_context_close(struct ebb_feed_context *context); /* After its feeds are freed. */

/* For a commit that was offered to some feed. */
void ebb_feed_context_announce(struct ebb_feed_context *context, const struct ebb_notice *notice);

struct ebb_feed *ebb_feed_new(struct ebb_feed_context *context, const struct ebb_feed_setup *setup);
void ebb_feed_free(struct ebb_feed **feed);

bool ebb_feed_wants(struct ebb_feed *feed, struct ebb_text topic);
void ebb_feed_offer(struct ebb_feed *feed, struct ebb_span span);

/* A hint that each is about to get offers, so that they wait for memory together. */
void ebb_feed_prefetch(struct ebb_feed *const *feeds, size_t count);

/* `why` is needed for a failure only. */
void ebb_feed_settle(struct ebb_feed *feed, enum ebb_outcome outcome, const char *why);
void ebb_feed_saved(struct ebb_feed *feed, bool saved);

/* Takes over what an operator or a reader has changed in the table. */
void ebb_feed_adopt(struct ebb_feed *feed, int64_t position, int64_t max_age);

/* For a subscriber that has lost what followed `position`. The table must say so already. */
void ebb_feed_rewind(struct ebb_feed *feed, int64_t position);

/* The new transport passes to the feed. A batch in flight is sent again through it. */
void ebb_feed_replace_transport(struct ebb_feed *feed, struct ebb_transport *transport);

void ebb_feed_retry_now(struct ebb_feed *feed);
bool ebb_feed_is_in_flight(const struct ebb_feed *feed);

/* Its text is valid until the feed next runs. */
struct ebb_feed_health ebb_feed_health(const struct ebb_feed *feed);

/* For any thread: how many events a subscription is owed, when its feed had this health. */
enum ebb_status ebb_feed_backlog(struct ebb_db *db, const struct ebb_subscription *subscription,
                                 const struct ebb_feed_health *health, int64_t *backlog,
                                 struct ebb_error *error);

#endif
