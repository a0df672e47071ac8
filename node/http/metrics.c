/* GET /metrics. The writer copies the rules' figures, the loop adds its own, and a reader does the
 * long part: it counts the backlogs and writes out the rules. */
#include <stdlib.h>

#include "core/timer.h"
#include "node/http/exposition.h"
#include "node/http/figures.h"
#include "node/http/rule_metrics.h"

/* A writer that is stuck is when metrics matter most, so a scrape then goes on without it. */
enum { WRITER_PATIENCE_MS = 3000 };

struct rule_copy {
    struct ebb_job job;
    struct ebb_node *node;
    struct ebb_exchange *exchange; /* NULL once it has stopped waiting. */
    struct event *patience;
    bool is_taken;
    struct ebb_rule_metrics rules;
};

struct cursor {
    int64_t id;
    struct ebb_feed_health health; /* Without its text. */
    struct ebb_text labels;        /* Empty if the subscription has ended meanwhile. */
    int64_t values[4];
};

struct scrape {
    struct rule_copy *copy; /* May be NULL. */
    struct cursor *cursors;
    size_t cursor_count;
};

struct measuring {
    struct ebb_db *db;
    struct ebb_arena *arena;
    struct cursor *cursor;
};

static enum ebb_status measure(void *context, const struct ebb_subscription *subscription,
                               struct ebb_error *error)
{
    const struct measuring *measuring = context;
    struct cursor *cursor = measuring->cursor;
    struct ebb_buffer id = {0}, labels = {0};
    int64_t backlog;
    EBB_TRY(ebb_feed_backlog(measuring->db, subscription, &cursor->health, &backlog, error));
    ebb_buffer_add_integer(&id, subscription->id);
    ebb_label_add(&labels, "subscription", ebb_buffer_text(&id));
    ebb_label_add(&labels, "topic", subscription->topic);
    if (subscription->class_name.length > 0)
        ebb_label_add(&labels, "class", subscription->class_name);
    if (subscription->kind == EBB_TO_READER) /* A URL may hold a secret. */
        ebb_label_add(&labels, "name", subscription->target);
    *cursor = (struct cursor){.labels = ebb_arena_text(measuring->arena, ebb_buffer_text(&labels)),
                              .values = {backlog, cursor->health.failures, subscription->delivered,
                                         subscription->expired}};
    ebb_buffer_free(&id);
    ebb_buffer_free(&labels);
    return EBB_OK;
}

static enum ebb_status write_call_queues(struct ebb_buffer *out, struct ebb_db *db,
                                         struct ebb_error *error)
{
    static const struct ebb_metric backlog = {"service_backlog", false,
                                              "Calls that wait for a service"};
    struct ebb_buffer label = {0};
    struct ebb_rows rows = ebb_db_query(db, "SELECT service, waiting FROM call_queues", "");
    while (ebb_rows_next(&rows)) {
        if (label.length == 0)
            ebb_metric_heading(out, &backlog);
        ebb_buffer_truncate(&label, 0);
        ebb_label_add(&label, "service", ebb_rows_text(&rows, 0));
        ebb_metric_count(out, &backlog, ebb_buffer_text(&label), ebb_rows_integer(&rows, 1));
    }
    ebb_buffer_free(&label);
    return ebb_rows_close(&rows, error);
}

static enum ebb_status write_long_part(struct ebb_exchange *exchange, struct ebb_db *db,
                                       struct ebb_error *error)
{
    static const struct ebb_metric metrics[] = {
        {"subscription_backlog", false, "Events that a subscriber has yet to take"},
        {"subscription_failures", false, "Attempts that have failed since its last success"},
        {"subscription_delivered_events", true, "Events that it has taken"},
        {"subscription_expired_events", true, "Events that passed its maximum age"},
    };
    const struct scrape *scrape = exchange->state;
    struct cursor *end = scrape->cursors + scrape->cursor_count;
    for (struct cursor *cursor = scrape->cursors; cursor < end; cursor++) {
        struct measuring measuring = {db, &exchange->arena, cursor};
        enum ebb_status status = ebb_subscriptions_get(db, cursor->id, measure, &measuring, error);
        if (status != EBB_OK && status != EBB_NOT_FOUND)
            return status;
    }
    for (size_t i = 0; i < EBB_COUNT(metrics) && scrape->cursor_count > 0; i++) {
        ebb_metric_heading(&exchange->reply, &metrics[i]);
        for (const struct cursor *cursor = scrape->cursors; cursor < end; cursor++) {
            if (cursor->labels.length > 0)
                ebb_metric_count(&exchange->reply, &metrics[i], cursor->labels, cursor->values[i]);
        }
    }
    if (scrape->copy != NULL && scrape->copy->is_taken)
        ebb_rule_metrics_write(&scrape->copy->rules, &exchange->reply);
    return write_call_queues(&exchange->reply, db, error);
}

static void write_figure(struct ebb_buffer *out, const struct ebb_figure *figure)
{
    struct ebb_metric metric = {figure->name, figure->is_counter, figure->help};
    ebb_metric_heading(out, &metric);
    ebb_metric_count(out, &metric, EBB_TEXT(""), figure->value);
}

static void write_identity(const struct ebb_settings *settings, struct ebb_buffer *out)
{
    static const struct ebb_metric info = {"node_info", false, "The node's name, role and version"};
    struct ebb_buffer labels = {0};
    ebb_label_add(&labels, "name", ebb_text_of(settings->name));
    ebb_label_add(&labels, "role", ebb_text_of(settings->role));
    ebb_label_add(&labels, "version", EBB_TEXT(PACKAGE_VERSION));
    ebb_metric_heading(out, &info);
    ebb_metric_count(out, &info, ebb_buffer_text(&labels), 1);
    ebb_buffer_free(&labels);
}

static void write_clock(struct ebb_timekeeper *timekeeper, struct ebb_buffer *out)
{
    static const struct ebb_metric offset = {"clock_offset_seconds", false,
                                             "How far the system clock is ahead of the network's"},
                                   bound = {"clock_error_seconds", false,
                                            "A bound on the distance from the root's clock"};
    struct ebb_clock_status clock;
    ebb_timekeeper_read(timekeeper, &clock);
    write_figure(out, &(struct ebb_figure){"clock_set", false, clock.state == EBB_CLOCK_SET,
                                           "1 once the network clock is set"});
    ebb_metric_heading(out, &offset);
    ebb_metric_seconds(out, &offset, EBB_TEXT(""), clock.skew);
    ebb_metric_heading(out, &bound);
    if (clock.state == EBB_CLOCK_SET)
        ebb_metric_seconds(out, &bound, EBB_TEXT(""), clock.bound);
}

static void write_peers(struct ebb_overlay *overlay, struct ebb_buffer *out)
{
    enum { UP, BACKLOG, ROUND_TRIP, OFFSET, METRICS };
    static const struct ebb_metric metrics[METRICS] = {
        {"peer_up", false, "1 while there is a way to another node"},
        {"peer_backlog", false,
         "What a linked node has stored beyond its parent's last acknowledgement"},
        {"peer_round_trip_seconds", false, "The round trip to a linked node"},
        {"peer_clock_offset_seconds", false, "How far its system clock is ahead of the network's"},
    };
    const struct ebb_atlas *atlas = ebb_overlay_atlas(overlay);
    struct ebb_buffer node = {0};
    for (int which = UP; which < METRICS; which++) {
        ebb_metric_heading(out, &metrics[which]);
        for (size_t i = 1; i < ebb_atlas_count(atlas); i++) { /* The first is this node. */
            const struct ebb_peer *peer = ebb_atlas_member(atlas, i);
            struct ebb_link_status link;
            ebb_buffer_truncate(&node, 0);
            ebb_label_add(&node, "node", ebb_text_of(peer->name));
            if (which == UP)
                ebb_metric_count(out, &metrics[UP], ebb_buffer_text(&node), peer->next_hop != NULL);
            else if (!ebb_overlay_link(overlay, &peer->key, &link))
                continue;
            else if (which == BACKLOG)
                ebb_metric_count(out, &metrics[BACKLOG], ebb_buffer_text(&node), link.backlog);
            else if (which == ROUND_TRIP || link.clock.state == EBB_CLOCK_SET)
                ebb_metric_seconds(out, &metrics[which], ebb_buffer_text(&node),
                                   which == ROUND_TRIP ? link.round_trip : link.clock.skew);
        }
    }
    ebb_buffer_free(&node);
}

static enum ebb_status write_short_part(struct ebb_exchange *exchange, struct ebb_db *db,
                                        struct ebb_error *error)
{
    (void)db;
    struct ebb_node *node = exchange->node;
    if (atomic_load(&node->stopping))
        return ebb_fail(error, EBB_BUSY, "the node is stopping");
    struct scrape *scrape = exchange->state;
    struct ebb_buffer *out = &exchange->reply;
    struct ebb_writer_state writer = ebb_writer_state(node->writer);
    struct ebb_delivery_totals delivery = ebb_delivery_totals(node->delivery);
    exchange->content_type = "text/plain; version=0.0.4; charset=utf-8";
    write_identity(node->settings, out);
    ebb_write_figures(exchange, &writer, write_figure);
    write_figure(out, &(struct ebb_figure){"refusing", false, writer.refusal.status != EBB_OK,
                                           "1 while publishers are refused"});
    write_figure(
        out, &(struct ebb_figure){
                 "writer_stalled", false, scrape->copy == NULL,
                 "1 if the writer did not answer in time, so that the rules' metrics are missing"});
    ebb_metric_histogram(out, "commit_delay_seconds",
                         "For each commit of events, how long its oldest request had waited",
                         &writer.commit_delay);
    ebb_metric_histogram(
        out, "delivery_delay_seconds",
        "For each batch that a subscriber took, how long its oldest event had been stored",
        &delivery.delay);
    write_clock(node->timekeeper, out);
    if (node->overlay != NULL)
        write_peers(node->overlay, out);

    scrape->cursor_count = (size_t)delivery.subscriptions;
    scrape->cursors =
        ebb_arena_alloc(&exchange->arena, (scrape->cursor_count + 1) * sizeof *scrape->cursors);
    for (size_t i = 0; i < scrape->cursor_count; i++)
        scrape->cursors[i].health = ebb_delivery_health(node->delivery, i, &scrape->cursors[i].id);
    ebb_exchange_hand_to(exchange, EBB_ON_READER, write_long_part, NULL);
    return EBB_OK;
}

static void free_copy(struct rule_copy *copy)
{
    if (copy != NULL)
        ebb_rule_metrics_free(&copy->rules);
    free(copy);
}

static void release(struct ebb_exchange *exchange)
{
    free_copy(((struct scrape *)exchange->state)->copy);
}

static enum ebb_status take_copy(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    (void)db, (void)error;
    struct rule_copy *copy = (struct rule_copy *)job;
    ebb_rule_metrics_copy(
        &copy->rules, ebb_pipeline_engine(ebb_writer_pipeline(copy->node->writer)), job->submitted);
    copy->is_taken = true;
    return EBB_OK;
}

static void stop_waiting(struct rule_copy *copy)
{
    struct ebb_exchange *exchange = copy->exchange;
    copy->exchange = NULL;
    copy->node->open_requests--;
    event_free(copy->patience);
    ebb_exchange_proceed(exchange, EBB_OK);
}

static void give_up(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct rule_copy *copy = context;
    copy->node->overdue_scrapes++;
    stop_waiting(copy);
}

/* A commit that failed does not spoil the copy. */
static void copied(struct ebb_job *job)
{
    struct rule_copy *copy = (struct rule_copy *)job;
    if (copy->exchange == NULL) {
        copy->node->overdue_scrapes--;
        free_copy(copy);
        return;
    }
    ((struct scrape *)copy->exchange->state)->copy = copy;
    stop_waiting(copy);
}

enum ebb_status ebb_route_metrics(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    (void)db, (void)error;
    struct ebb_node *node = exchange->node;
    ebb_exchange_state(exchange, sizeof(struct scrape), release);
    ebb_exchange_hand_to(exchange, EBB_ON_LOOP, write_short_part, NULL);
    if (node->overdue_scrapes > 0 || atomic_load(&node->stopping))
        return EBB_OK;
    struct rule_copy *copy = ebb_alloc(sizeof *copy);
    *copy = (struct rule_copy){{take_copy, copied, .bytes = sizeof *copy},
                               node,
                               exchange,
                               ebb_must(evtimer_new(node->base, give_up, copy))};
    ebb_timer_start(copy->patience, WRITER_PATIENCE_MS);
    node->open_requests++;
    /* This kind of job brings the rules' clock, and so their horizons, up to date. */
    ebb_writer_submit(node->writer, &copy->job, EBB_WRITE_RULES);
    ebb_exchange_hold(exchange);
    return EBB_OK;
}
