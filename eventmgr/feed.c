#include "eventmgr/feed.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "core/memory.h"
#include "core/report.h"
#include "core/timer.h"
#include "eventmgr/cursor.h"
#include "eventmgr/pace.h"
#include "eventmgr/policy/ownership.h"
#include "eventmgr/recent.h"

enum {
    BATCH_BYTES = 256 * 1024,
    ROWS_PER_TURN = 4096,
    READ_BYTES_PER_TURN = 4 * 1024 * 1024, /* For a transport that puts little in the body. */
    REJECTIONS_TO_SHOW = 3,
    EXPIRY_CHECK_MS = 1000,
    SAVE_RETRY_MS = 1000,
    RECENT_MS = 1000,
    MOST_WOKEN = 4,   /* In one pass of the loop, or the writer would wait for its next events. */
    MOST_ROUSED = 32, /* More requests at once would only take memory, and leave it in pieces. */
};

enum state { IDLE, READY, SENDING, SAVING, RESTING, WAITING };

struct ebb_feed_commons {
    struct ebb_recent *recent;
    struct event *ageing;
    struct ebb_pace pace;
    TAILQ_HEAD(, ebb_feed) resting;
    struct event *waking;
    LIST_HEAD(, ebb_feed) all;
    size_t count;
    size_t roused; /* Idle feeds, by the commit that is being offered. */
};

struct ebb_feed {
    struct ebb_cursor *cursor; /* A commit needs only these three of most feeds. */
    enum state state;
    LIST_ENTRY(ebb_feed) link;
    struct ebb_feed_context *context;
    struct ebb_feed_setup setup;
    struct event *timer;
    int64_t max_age;
    bool must_rest;
    TAILQ_ENTRY(ebb_feed) turn; /* While it rests. */

    struct ebb_buffer body;
    size_t last_length; /* Of a body, as a guess at the next. */
    size_t batch_events;
    int64_t batch_through;
    struct ebb_buffer batch_first_id;
    int64_t batch_first_stored;

    struct ebb_progress unsaved;
    struct ebb_progress saving;
    bool is_saving, save_failed;
    bool must_save_again; /* It has moved on since `saving`. */
    int64_t delivered;    /* Since it was made. */
    int64_t noted;        /* That count, at the last note. */

    int64_t rejections; /* In a row. */
    struct ebb_buffer last_error;
};

struct reading {
    struct ebb_feed *feed;
    int64_t expired_before;
    int64_t expired;
    int64_t passed; /* Nothing up to here needs sending. */
    int64_t rows;
    size_t bytes;
    bool complete; /* It has done enough for one turn. */
    enum ebb_status status;
    struct ebb_error error;
};

static void end_rest(struct ebb_feed *feed)
{
    if (feed->state != RESTING)
        return;
    TAILQ_REMOVE(&feed->context->commons->resting, feed, turn);
    feed->state = IDLE;
}

static void run_after(struct ebb_feed *feed, enum state state, int64_t delay)
{
    end_rest(feed);
    feed->state = state;
    ebb_timer_start(feed->timer, delay);
}

static bool has_work(const struct ebb_feed *feed)
{
    return ebb_cursor_has_spans(feed->cursor);
}

static void rest(struct ebb_feed *feed)
{
    struct ebb_feed_commons *commons = feed->context->commons;
    if (TAILQ_EMPTY(&commons->resting))
        ebb_timer_start(commons->waking, 0);
    evtimer_del(feed->timer); /* An idle one may have been waiting to save again. */
    TAILQ_INSERT_TAIL(&commons->resting, feed, turn);
    feed->state = RESTING;
    feed->must_rest = false;
}

static void go_on(struct ebb_feed *feed)
{
    if (feed->must_rest)
        rest(feed);
    else if (has_work(feed))
        run_after(feed, READY, 0);
    else if (feed->save_failed)
        run_after(feed, IDLE, SAVE_RETRY_MS);
    else
        feed->state = IDLE;
}

/* With no pressure, one wakes in each pass of the loop, which leaves publishers room to press. */
static void wake_feeds(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct ebb_feed_commons *commons = context;
    int64_t now = ebb_monotonic_time();
    bool is_pressed = ebb_pace_is_pressed(&commons->pace, now);
    int woken = 0;
    for (struct ebb_feed *feed; (feed = TAILQ_FIRST(&commons->resting)) != NULL;) {
        if (has_work(feed) && (woken == MOST_WOKEN || (!ebb_pace_take_turn(&commons->pace, now) &&
                                                       (is_pressed || woken > 0)))) {
            ebb_timer_start(commons->waking, is_pressed && woken < MOST_WOKEN ? 1 : 0);
            return;
        }
        woken += has_work(feed) ? 1 : 0;
        end_rest(feed);
        go_on(feed);
    }
}

static void age_recent(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct ebb_feed_commons *commons = context;
    if (ebb_recent_age(commons->recent))
        ebb_timer_start(commons->ageing, RECENT_MS);
}

void ebb_feed_context_open(struct ebb_feed_context *context)
{
    struct ebb_feed_commons *commons = context->commons = ebb_alloc(sizeof *commons);
    commons->recent = ebb_recent_new();
    commons->ageing = ebb_must(evtimer_new(context->base, age_recent, commons));
    commons->waking = ebb_must(evtimer_new(context->base, wake_feeds, commons));
    TAILQ_INIT(&commons->resting);
}

void ebb_feed_context_close(struct ebb_feed_context *context)
{
    ebb_recent_free(&context->commons->recent);
    event_free(context->commons->ageing);
    event_free(context->commons->waking);
    free(context->commons);
    context->commons = NULL;
}

/* A feed that is failing can read the database. */
static int64_t needed_after(const struct ebb_feed_commons *commons)
{
    int64_t least = INT64_MAX;
    for (struct ebb_feed *feed = LIST_FIRST(&commons->all); feed; feed = LIST_NEXT(feed, link)) {
        int64_t position = ebb_cursor_position(feed->cursor);
        if (position < least && has_work(feed) && feed->setup.transport->send != NULL &&
            ebb_cursor_failures(feed->cursor) == 0)
            least = position;
    }
    return least;
}

void ebb_feed_context_announce(struct ebb_feed_context *context, const struct ebb_notice *notice)
{
    struct ebb_feed_commons *commons = context->commons;
    commons->roused = 0;
    ebb_pace_note_commit(&commons->pace, (int64_t)notice->count, ebb_monotonic_time());
    if (notice->rows == NULL)
        return;
    ebb_recent_add(commons->recent, notice->rows);
    if (notice->count >= commons->count) /* So that asking each feed costs little. */
        ebb_recent_drop_through(commons->recent, needed_after(commons));
    if (!evtimer_pending(commons->ageing, NULL))
        ebb_timer_start(commons->ageing, RECENT_MS);
}

static void start_saving(struct ebb_feed *feed)
{
    feed->is_saving = true;
    feed->must_save_again = false;
    feed->saving = feed->unsaved;
    feed->saving.position = ebb_cursor_position(feed->cursor);
    feed->saving.notify_form = feed->setup.transport->notify_form;
    feed->unsaved = (struct ebb_progress){0};
    feed->setup.save(feed->setup.owner, &feed->saving);
}

static void save(struct ebb_feed *feed, bool must_wait)
{
    if (feed->is_saving)
        feed->must_save_again = true;
    else if (feed->setup.save != NULL)
        start_saving(feed);
    if (feed->is_saving && must_wait)
        feed->state = SAVING;
    else
        go_on(feed);
}

void ebb_feed_saved(struct ebb_feed *feed, bool saved)
{
    feed->is_saving = false;
    feed->save_failed = !saved;
    if (!saved) { /* Delivery goes on while the disk is full; the counts go with a later save. */
        feed->unsaved.delivered += feed->saving.delivered;
        feed->unsaved.expired += feed->saving.expired;
    }
    if (feed->must_save_again)
        start_saving(feed);
    else if (feed->state == SAVING || feed->state == IDLE)
        go_on(feed);
}

/* Whether a crash would leave what has been delivered behind it, as far as the disk allows. */
static bool secure_position(struct ebb_feed *feed)
{
    if ((!feed->is_saving && !feed->save_failed) || feed->noted == feed->delivered)
        return true;
    if (feed->setup.note == NULL ||
        !feed->setup.note(feed->setup.owner, ebb_cursor_position(feed->cursor), feed->delivered))
        return !feed->is_saving;
    feed->noted = feed->delivered;
    return true;
}

static bool take_record(void *context, const struct ebb_record *record)
{
    struct reading *reading = context;
    struct ebb_feed *feed = reading->feed;
    struct ebb_transport *transport = feed->setup.transport;
    if (feed->batch_events == 0 && record->head.stored < reading->expired_before) {
        reading->expired++;
        reading->passed = record->position;
        return true;
    }
    if (feed->batch_events++ == 0) {
        reading->passed = record->position - 1;
        if (transport->send != NULL)
            ebb_buffer_reserve(&feed->body, feed->last_length + feed->last_length / 4);
        feed->batch_first_stored = record->head.stored;
        ebb_buffer_truncate(&feed->batch_first_id, 0);
        ebb_buffer_add_text(&feed->batch_first_id, record->head.id);
    }
    feed->batch_through = record->position;
    if (transport->send != NULL)
        reading->status = transport->encode(transport, record, &feed->body, &reading->error);
    reading->bytes += record->parts.length;
    reading->complete = reading->status != EBB_OK || feed->body.length >= BATCH_BYTES ||
                        reading->bytes >= READ_BYTES_PER_TURN ||
                        feed->batch_events == ebb_cursor_batch_size(feed->cursor);
    return !reading->complete;
}

static void prefetch_spans(const struct ebb_feed *feed)
{
    size_t count;
    const struct ebb_span *spans = ebb_cursor_next_spans(feed->cursor, &count);
    ebb_recent_prefetch(feed->context->commons->recent, spans, count);
}

static enum ebb_status read_batch(struct reading *reading)
{
    struct ebb_feed *feed = reading->feed;
    struct ebb_db *db = feed->context->db;
    struct ebb_query query = EBB_QUERY_ALL;
    query.topics = feed->setup.topics;
    query.since = feed->setup.since;
    EBB_TRY(ebb_selector_refresh(query.topics, db, &reading->error));
    prefetch_spans(feed);
    struct ebb_rows snapshot = {0}; /* While it is open, the spans share one read transaction. */
    struct ebb_span span = ebb_cursor_span(feed->cursor, 0);
    for (size_t i = 0; !reading->complete && !ebb_span_is_empty(span);) {
        int64_t start = span.after;
        if (!ebb_recent_scan(feed->context->commons->recent, &query, &span, take_record, reading)) {
            if (snapshot.db == NULL) {
                snapshot = ebb_db_query(db, "SELECT sealed FROM log_state", "");
                ebb_rows_next(&snapshot);
            }
            if (ebb_history_scan(db, &query, &span, take_record, reading, &reading->error) !=
                EBB_OK)
                return ebb_rows_finish(&snapshot, reading->error.status, &reading->error);
        }
        if (feed->batch_events == 0)
            reading->passed = span.after;
        reading->rows += span.after - start;
        reading->complete |= reading->rows >= ROWS_PER_TURN;
        if (ebb_span_is_empty(span))
            span = ebb_cursor_span(feed->cursor, ++i);
    }
    return ebb_rows_finish(&snapshot, reading->status, &reading->error);
}

static void take_turn(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct ebb_feed *feed = context;
    struct ebb_transport *transport = feed->setup.transport;
    if (feed->context->stopping || (transport->send == NULL && feed->max_age == EBB_FOREVER)) {
        feed->state = WAITING;
        return;
    }
    if (!secure_position(feed)) {
        feed->state = SAVING;
        return;
    }
    struct reading reading = {.feed = feed,
                              .expired_before =
                                  feed->context->now(feed->context->now_context) - feed->max_age};
    feed->batch_events = 0;
    enum ebb_status status = read_batch(&reading);
    ebb_cursor_advance(feed->cursor, reading.passed);
    feed->unsaved.expired += reading.expired;

    if (status != EBB_OK) {
        ebb_feed_settle(feed, EBB_UNREACHED, reading.error.message);
    } else if (reading.expired > 0 || (feed->batch_events == 0 && feed->save_failed)) {
        ebb_buffer_free(&feed->body); /* The space must be freed even if the subscriber is down. */
        feed->rejections = 0;
        save(feed, true);
    } else if (feed->batch_events == 0) {
        go_on(feed);
    } else if (transport->send == NULL) {
        run_after(feed, WAITING, EXPIRY_CHECK_MS);
    } else {
        feed->must_rest = !reading.complete;
        feed->last_length = feed->body.length < BATCH_BYTES ? feed->body.length : BATCH_BYTES;
        feed->state = SENDING;
        transport->send(transport, feed, ebb_buffer_text(&feed->body));
    }
}

/* Only changes are reported, so that a subscriber which stays down does not flood the log. */
static void note_failure(struct ebb_feed *feed, enum ebb_outcome outcome, const char *why)
{
    int64_t id = feed->setup.subscription;
    feed->context->failed_attempts++;
    feed->rejections = outcome == EBB_REJECTED ? feed->rejections + 1 : 0;
    ebb_buffer_truncate(&feed->last_error, 0);
    ebb_buffer_add_string(&feed->last_error, why);
    if (ebb_cursor_failures(feed->cursor) == 0)
        ebb_report(EBB_WARNING, "subscription %" PRId64 ": %s; its events are kept and retried", id,
                   why);
    if (feed->rejections == REJECTIONS_TO_SHOW)
        ebb_report(EBB_WARNING,
                   "subscription %" PRId64 " keeps rejecting event %s; to pass over it, run: "
                   "ebbtide subscriptions skip %" PRId64,
                   id, feed->batch_first_id.bytes, id);
}

void ebb_feed_settle(struct ebb_feed *feed, enum ebb_outcome outcome, const char *why)
{
    ebb_buffer_free(&feed->body);
    if (outcome == EBB_ENCODE_AGAIN) {
        run_after(feed, READY, 0);
    } else if (outcome != EBB_ACKNOWLEDGED) {
        note_failure(feed, outcome, why);
        ebb_cursor_limit_backoff(feed->cursor, feed->context->longest_backoff);
        run_after(feed, WAITING, ebb_cursor_failed(feed->cursor, randombytes_random()));
    } else {
        if (ebb_cursor_failures(feed->cursor) > 0)
            ebb_report(EBB_INFO, "subscription %" PRId64 " takes events again",
                       feed->setup.subscription);
        feed->rejections = 0;
        feed->unsaved.delivered += (int64_t)feed->batch_events;
        feed->delivered += (int64_t)feed->batch_events;
        feed->context->delivered += (int64_t)feed->batch_events;
        if (feed->setup.save != NULL) /* A stream may be reading old history by choice. */
            ebb_histogram_add(
                &feed->context->delay,
                (feed->context->now(feed->context->now_context) - feed->batch_first_stored) * 1000);
        ebb_cursor_succeeded(feed->cursor);
        ebb_cursor_advance(feed->cursor, feed->batch_through);
        save(feed, feed->setup.note == NULL);
    }
}

struct ebb_feed *ebb_feed_new(struct ebb_feed_context *context, const struct ebb_feed_setup *setup)
{
    struct ebb_feed *feed = ebb_alloc(sizeof *feed);
    feed->context = context;
    feed->setup = *setup;
    feed->max_age = EBB_FOREVER;
    feed->cursor =
        ebb_cursor_new(setup->position, setup->transport->largest_batch, context->longest_backoff);
    feed->timer = ebb_must(evtimer_new(context->base, take_turn, feed));
    LIST_INSERT_HEAD(&context->commons->all, feed, link);
    context->commons->count++;
    return feed;
}

static void cancel_batch(struct ebb_feed *feed)
{
    if (feed->state == SENDING && feed->setup.transport->cancel != NULL)
        feed->setup.transport->cancel(feed->setup.transport);
    ebb_buffer_free(&feed->body);
}

static void end_transport(struct ebb_feed *feed)
{
    cancel_batch(feed);
    if (feed->setup.transport->destroy != NULL)
        feed->setup.transport->destroy(feed->setup.transport);
}

void ebb_feed_replace_transport(struct ebb_feed *feed, struct ebb_transport *transport)
{
    end_transport(feed);
    feed->setup.transport = transport;
    if (feed->state == SENDING || feed->state == WAITING)
        run_after(feed, READY, 0);
}

void ebb_feed_free(struct ebb_feed **feed)
{
    struct ebb_feed *ending = *feed;
    if (ending == NULL)
        return;
    *feed = NULL;
    end_rest(ending);
    LIST_REMOVE(ending, link);
    ending->context->commons->count--;
    end_transport(ending);
    event_free(ending->timer);
    ebb_cursor_free(&ending->cursor);
    ebb_selector_free(&ending->setup.topics);
    ebb_buffer_free(&ending->batch_first_id);
    ebb_buffer_free(&ending->last_error);
    free(ending);
}

bool ebb_feed_wants(struct ebb_feed *feed, struct ebb_text topic)
{
    return ebb_selector_matches(feed->setup.topics, topic);
}

void ebb_feed_prefetch(struct ebb_feed *const *feeds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(feeds[i]->cursor);
    for (size_t i = 0; i < count; i++)
        ebb_cursor_prefetch(feeds[i]->cursor);
}

void ebb_feed_offer(struct ebb_feed *feed, struct ebb_span span)
{
    ebb_cursor_offer(feed->cursor, span);
    if (feed->state != IDLE)
        return;
    struct ebb_feed_commons *commons = feed->context->commons;
    feed->must_rest = commons->roused == MOST_ROUSED;
    go_on(feed);
    /* One feed need not wait for the loop's next pass. More would delay the publisher's reply. */
    if (feed->state == READY && commons->roused++ == 0) {
        evtimer_del(feed->timer);
        event_active(feed->timer, EV_TIMEOUT, 0);
    }
}

void ebb_feed_adopt(struct ebb_feed *feed, int64_t position, int64_t max_age)
{
    bool moved = position > ebb_cursor_position(feed->cursor);
    if (moved) {
        cancel_batch(feed);
        ebb_cursor_advance(feed->cursor, position);
        ebb_cursor_succeeded(feed->cursor);
        feed->rejections = 0;
    }
    if (feed->state == WAITING ? moved || max_age != feed->max_age
                               : moved && feed->state == SENDING)
        run_after(feed, READY, 0);
    feed->max_age = max_age;
}

void ebb_feed_rewind(struct ebb_feed *feed, int64_t position)
{
    cancel_batch(feed);
    ebb_cursor_rewind(feed->cursor, position);
    if (feed->state != SAVING)
        run_after(feed, READY, 0);
}

void ebb_feed_retry_now(struct ebb_feed *feed)
{
    if (feed->state == WAITING)
        run_after(feed, READY, 0);
}

bool ebb_feed_is_in_flight(const struct ebb_feed *feed)
{
    return feed->state == SENDING || feed->is_saving;
}

struct ebb_feed_health ebb_feed_health(const struct ebb_feed *feed)
{
    struct ebb_feed_health health = {.idle = !has_work(feed),
                                     .position = ebb_cursor_position(feed->cursor)};
    health.state = health.idle ? "idle" : feed->setup.transport->send ? "delivering" : "waiting";
    if (!health.idle && ebb_cursor_failures(feed->cursor) > 0) {
        health.state = feed->rejections >= REJECTIONS_TO_SHOW ? "rejecting" : "retrying";
        health.failures = ebb_cursor_failures(feed->cursor);
        health.last_error = feed->last_error.bytes;
        health.blocked_on = feed->batch_first_id.bytes;
    }
    return health;
}

enum ebb_status ebb_feed_backlog(struct ebb_db *db, const struct ebb_subscription *subscription,
                                 const struct ebb_feed_health *health, int64_t *backlog,
                                 struct ebb_error *error)
{
    struct ebb_selector *topics;
    *backlog = 0;
    if (health->idle)
        return EBB_OK;
    EBB_TRY(ebb_subscription_selector(subscription, &topics, error));
    int64_t after =
        health->position > subscription->position ? health->position : subscription->position;
    enum ebb_status status = ebb_history_count(db, topics, after, backlog, error);
    ebb_selector_free(&topics);
    return status;
}
