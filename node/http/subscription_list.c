/* Shows subscriptions. The loop knows how each is doing; a reader then counts the backlogs. */
#include <stdlib.h>

#include "core/json.h"
#include "core/memory.h"
#include "core/url.h"
#include "eventmgr/policy/ownership.h"
#include "node/http/routes.h"

struct row {
    struct ebb_text json;                 /* An object that is still open. */
    struct ebb_subscription subscription; /* Only what its backlog depends on. */
    struct ebb_feed_health health;        /* Only `state` of its text lasts. */
};

struct listing {
    struct row *rows;
    size_t count;
    size_t capacity;
    struct ebb_buffer scratch;
};

static void release(struct ebb_exchange *exchange)
{
    struct listing *listing = exchange->state;
    free(listing->rows);
    ebb_buffer_free(&listing->scratch);
}

static void describe(struct ebb_buffer *out, const struct ebb_subscription *subscription,
                     const struct ebb_feed_health *health)
{
    static const struct {
        const char *kind;
        const char *target;
        const char *format;
    } names[] = {
        [EBB_TO_WEBHOOK] = {"webhook", "url"},
        [EBB_TO_READER] = {"reader", "name"},
        [EBB_TO_SOAP] = {"soap", "url"},
        [EBB_TO_HID] = {"soap", "hid"},
        [EBB_TO_DESCRIPTION] = {"soap", "description"},
        [EBB_TO_DOCUMENT] = {"xml", "url"},
        [EBB_TO_BROKER] = {"mqtt", "url"},
        [EBB_TO_CLOUDEVENT] = {"webhook", "url", "cloudevents"},
        [EBB_TO_CLOUDEVENTS] = {"webhook", "url", "cloudevents-batch"},
        [EBB_TO_KAFKA] = {"kafka", "url"},
        [EBB_TO_KAFKA_CLOUDEVENTS] = {"kafka", "url", "cloudevents"},
        [EBB_TO_POSTGRES] = {"postgresql", "url"},
    };
    ebb_json_open(out, NULL, '{');
    ebb_json_integer(out, "id", subscription->id);
    ebb_json_string(out, "kind", names[subscription->kind].kind);
    ebb_json_text(out, "topic", subscription->topic);
    ebb_json_optional(out, "class", subscription->class_name);
    ebb_json_url(out, names[subscription->kind].target, subscription->target);
    ebb_json_text(out, "owner", subscription->owner);
    ebb_json_optional(out, "format", ebb_text_of(names[subscription->kind].format));
    ebb_json_time(out, "created", subscription->created);
    ebb_json_integer(out, "priority", subscription->priority);
    if (subscription->max_age != EBB_FOREVER)
        ebb_json_integer(out, "max_age_ms", subscription->max_age);
    ebb_json_integer(out, "delivered", subscription->delivered);
    ebb_json_integer(out, "skipped", subscription->skipped);
    ebb_json_integer(out, "expired", subscription->expired);
    ebb_json_integer(out, "failures", health->failures);
    ebb_json_optional(out, "blocked_on", ebb_text_of(health->blocked_on));
    ebb_json_optional(out, "last_error", ebb_text_of(health->last_error));
}

static enum ebb_status add_row(void *context, const struct ebb_subscription *subscription,
                               struct ebb_error *error)
{
    struct ebb_exchange *exchange = context;
    struct listing *listing = exchange->state;
    if (!ebb_ownership_may_see(&exchange->caller, subscription))
        return exchange->operand.length == 0
                   ? EBB_OK
                   : ebb_caller_require(&exchange->caller, EBB_RIGHT_MONITOR, error);
    const struct ebb_feed *feed = ebb_delivery_feed(exchange->node->delivery, subscription->id);
    struct ebb_feed_health health =
        feed != NULL ? ebb_feed_health(feed) : (struct ebb_feed_health){.state = "waiting"};

    ebb_buffer_truncate(&listing->scratch, 0);
    describe(&listing->scratch, subscription, &health);
    listing->rows =
        ebb_grow(listing->rows, &listing->capacity, listing->count + 1, sizeof *listing->rows);
    listing->rows[listing->count++] =
        (struct row){ebb_arena_text(&exchange->arena, ebb_buffer_text(&listing->scratch)),
                     {.kind = subscription->kind,
                      .topic = ebb_arena_text(&exchange->arena, subscription->topic),
                      .class_name = ebb_arena_text(&exchange->arena, subscription->class_name),
                      .scope = ebb_arena_text(&exchange->arena, subscription->scope),
                      .position = subscription->position},
                     health};
    return EBB_OK;
}

static enum ebb_status write_rows(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    const struct listing *listing = exchange->state;
    struct ebb_buffer *out = &exchange->reply;
    bool all = exchange->operand.length == 0;
    ebb_buffer_add_string(out, all ? "[" : "");
    for (const struct row *row = listing->rows; row < listing->rows + listing->count; row++) {
        int64_t backlog;
        EBB_TRY(ebb_feed_backlog(db, &row->subscription, &row->health, &backlog, error));
        ebb_json_raw(out, NULL, row->json);
        ebb_json_string(out, "state", backlog > 0 ? row->health.state : "idle");
        ebb_json_integer(out, "backlog", backlog);
        ebb_json_close(out, '}');
    }
    ebb_buffer_add_string(out, all ? "]\n" : "\n");
    return EBB_OK;
}

enum ebb_status ebb_route_subscriptions(struct ebb_exchange *exchange, struct ebb_db *db,
                                        struct ebb_error *error)
{
    int64_t id;
    ebb_exchange_state(exchange, sizeof(struct listing), release);
    ebb_exchange_hand_to(exchange, EBB_ON_READER, write_rows, NULL);
    if (exchange->operand.length == 0)
        return ebb_subscriptions_each(db, add_row, exchange, error);
    EBB_TRY(ebb_route_subscription_id(exchange, &id, error));
    return ebb_subscriptions_get(db, id, add_row, exchange, error);
}
