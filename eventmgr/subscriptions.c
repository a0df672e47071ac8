#include "eventmgr/subscriptions.h"

#include <inttypes.h>

#include "eventmgr/broker_url.h"
#include "eventmgr/history.h"
#include "eventmgr/kafka_url.h"
#include "eventmgr/outbound.h"

#define SELECT_SUBSCRIPTIONS                                                                       \
    "SELECT id, kind, topic, target, soap_namespace, priority, created, position, since, max_age," \
    " notify_form, delivered, skipped, expired, owner, scope, class FROM subscriptions"

static enum ebb_status check(const struct ebb_subscription *subscription, struct ebb_error *error)
{
    struct ebb_text target = subscription->target;
    if (target.length == 0)
        return ebb_fail(error, EBB_INVALID, "the subscriber is missing or empty");
    if (target.length > EBB_MAX_TARGET_BYTES ||
        subscription->soap_namespace.length > EBB_MAX_TARGET_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "the subscriber's address or name is past the limit of %d bytes",
                        EBB_MAX_TARGET_BYTES);
    if (subscription->class_name.length > EBB_MAX_TARGET_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "the class is past the limit of %d bytes",
                        EBB_MAX_TARGET_BYTES);
    if (ebb_text_check(target, error) != EBB_OK)
        return ebb_wrap(error, "the subscriber");
    if (ebb_subscriber_is_webhook(subscription->kind) || subscription->kind == EBB_TO_SOAP ||
        subscription->kind == EBB_TO_DOCUMENT)
        EBB_TRY(ebb_url_check(target, error));
    if (subscription->kind == EBB_TO_BROKER)
        EBB_TRY(ebb_broker_url_check_target(target, error));
    if (ebb_subscriber_is_kafka(subscription->kind))
        EBB_TRY(ebb_kafka_url_check_target(target, error));
    struct ebb_selector *selector;
    EBB_TRY(ebb_selector_new(ebb_subscriber_syntax(subscription->kind), subscription->topic,
                             &selector, error));
    ebb_selector_free(&selector);
    return EBB_OK;
}

enum ebb_status ebb_subscriptions_find(struct ebb_db *db, struct ebb_subscription *subscription,
                                       struct ebb_error *error)
{
    enum ebb_status status = EBB_OK;
    subscription->id = 0;
    struct ebb_rows rows =
        ebb_db_query(db,
                     "SELECT id, topic, class FROM subscriptions WHERE kind = ?1 AND target = ?2"
                     " AND ((topic = ?3 AND class = ?5) OR ?1 = ?4)",
                     "ittit", (int64_t)subscription->kind, subscription->target,
                     subscription->topic, (int64_t)EBB_TO_READER, subscription->class_name);
    if (ebb_rows_next(&rows)) {
        subscription->id = ebb_rows_integer(&rows, 0);
        struct ebb_text topic = ebb_rows_text(&rows, 1), class_name = ebb_rows_text(&rows, 2);
        if (!ebb_text_equal(topic, subscription->topic) ||
            !ebb_text_equal(class_name, subscription->class_name))
            status = ebb_fail(
                error, EBB_CONFLICT,
                "the name \"%.*s\" already reads \"%.*s\"%s%.*s; use that filter or another "
                "name, or remove subscription %" PRId64,
                EBB_QUOTE(subscription->target), EBB_QUOTE(topic),
                class_name.length > 0 ? " with --class " : "", EBB_QUOTE(class_name),
                subscription->id);
    }
    return ebb_rows_finish(&rows, status, error);
}

enum ebb_status ebb_subscriptions_add(struct ebb_db *db, struct ebb_subscription *subscription,
                                      bool *created, struct ebb_error *error)
{
    EBB_TRY(check(subscription, error));
    EBB_TRY(ebb_subscriptions_find(db, subscription, error));
    *created = subscription->id == 0;
    if (!*created)
        return EBB_OK;
    int64_t count = 0;
    EBB_TRY(ebb_db_integer(db, &count, error, "SELECT count(*) FROM subscriptions", ""));
    if (count >= EBB_MAX_SUBSCRIPTIONS)
        return ebb_fail(error, EBB_TOO_LARGE, "the node is at its limit of %d subscriptions",
                        EBB_MAX_SUBSCRIPTIONS);
    if (subscription->position == EBB_FROM_NOW)
        EBB_TRY(ebb_history_head(db, &subscription->position, error));
    return ebb_db_integer(db, &subscription->id, error,
                          "INSERT INTO subscriptions (kind, topic, target, soap_namespace,"
                          " priority, created, position, since, max_age, class)"
                          " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                          "itttiiiiit", (int64_t)subscription->kind, subscription->topic,
                          subscription->target, subscription->soap_namespace,
                          subscription->priority, subscription->created, subscription->position,
                          subscription->since, subscription->max_age, subscription->class_name);
}

enum ebb_status ebb_subscriptions_remove(struct ebb_db *db, enum ebb_subscriber kind,
                                         struct ebb_text target, const struct ebb_text *topic,
                                         int64_t *removed, struct ebb_error *error)
{
    EBB_TRY(ebb_db_run(db, error,
                       "DELETE FROM subscriptions WHERE kind = ? AND target = ? AND"
                       " (? OR (topic = ? AND class = ''))",
                       "itit", (int64_t)kind, target, (int64_t)(topic == NULL),
                       topic ? *topic : EBB_TEXT("")));
    if (removed != NULL)
        *removed = ebb_db_changes(db);
    return EBB_OK;
}

static enum ebb_status unknown(int64_t id, struct ebb_error *error)
{
    return ebb_fail(error, EBB_NOT_FOUND, "there is no subscription %" PRId64, id);
}

enum ebb_status ebb_subscriptions_delete(struct ebb_db *db, int64_t id, struct ebb_error *error)
{
    EBB_TRY(ebb_db_run(db, error, "DELETE FROM subscriptions WHERE id = ?", "i", id));
    return ebb_db_changes(db) > 0 ? EBB_OK : unknown(id, error);
}

enum ebb_status ebb_subscriptions_move_hid(struct ebb_db *db, struct ebb_text old_hid,
                                           struct ebb_text new_hid, struct ebb_error *error)
{
    return ebb_db_run(
        db, error, "UPDATE OR REPLACE subscriptions SET target = ? WHERE kind = ? AND target = ?",
        "tit", new_hid, (int64_t)EBB_TO_HID, old_hid);
}

enum ebb_status ebb_subscriptions_set_priority(struct ebb_db *db, const char *owner,
                                               struct ebb_text topic, int64_t priority,
                                               int64_t *changed, struct ebb_error *error)
{
    EBB_TRY(ebb_db_run(
        db, error,
        "UPDATE subscriptions SET priority = ? WHERE kind BETWEEN ? AND ? AND topic = ?"
        " AND owner = ifnull(?, owner)",
        "iiits", priority, (int64_t)EBB_TO_SOAP, (int64_t)EBB_TO_DESCRIPTION, topic, owner));
    *changed = ebb_db_changes(db);
    return EBB_OK;
}

enum ebb_status ebb_subscriptions_set_max_age(struct ebb_db *db, int64_t id, int64_t max_age,
                                              struct ebb_error *error)
{
    EBB_TRY(ebb_db_run(db, error, "UPDATE subscriptions SET max_age = ? WHERE id = ?", "ii",
                       max_age, id));
    return ebb_db_changes(db) > 0 ? EBB_OK : unknown(id, error);
}

enum ebb_status ebb_subscriptions_advance(struct ebb_db *db, int64_t id,
                                          const struct ebb_progress *progress,
                                          struct ebb_error *error)
{
    return ebb_db_run(db, error,
                      "UPDATE subscriptions SET position = max(position, ?),"
                      " notify_form = coalesce(nullif(?, 0), notify_form),"
                      " delivered = delivered + ?, skipped = skipped + ?, expired = expired + ?"
                      " WHERE id = ?",
                      "iiiiii", progress->position, progress->notify_form, progress->delivered,
                      progress->skipped, progress->expired, id);
}

static enum ebb_status visit_row(struct ebb_rows *rows, ebb_subscription_fn *visit, void *context,
                                 struct ebb_error *error)
{
    struct ebb_subscription subscription = {
        .id = ebb_rows_integer(rows, 0),
        .kind = (enum ebb_subscriber)ebb_rows_integer(rows, 1),
        .topic = ebb_rows_text(rows, 2),
        .target = ebb_rows_text(rows, 3),
        .soap_namespace = ebb_rows_text(rows, 4),
        .priority = ebb_rows_integer(rows, 5),
        .created = ebb_rows_integer(rows, 6),
        .position = ebb_rows_integer(rows, 7),
        .since = ebb_rows_integer(rows, 8),
        .max_age = ebb_rows_integer(rows, 9),
        .notify_form = ebb_rows_integer(rows, 10),
        .delivered = ebb_rows_integer(rows, 11),
        .skipped = ebb_rows_integer(rows, 12),
        .expired = ebb_rows_integer(rows, 13),
        .owner = ebb_rows_text(rows, 14),
        .scope = ebb_rows_text(rows, 15),
        .class_name = ebb_rows_text(rows, 16),
    };
    return visit(context, &subscription, error);
}

enum ebb_status ebb_subscriptions_each(struct ebb_db *db, ebb_subscription_fn *visit, void *context,
                                       struct ebb_error *error)
{
    enum ebb_status status = EBB_OK;
    struct ebb_rows rows = ebb_db_query(db, SELECT_SUBSCRIPTIONS " ORDER BY id", "");
    while (status == EBB_OK && ebb_rows_next(&rows))
        status = visit_row(&rows, visit, context, error);
    return ebb_rows_finish(&rows, status, error);
}

enum ebb_status ebb_subscriptions_get(struct ebb_db *db, int64_t id, ebb_subscription_fn *visit,
                                      void *context, struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(db, SELECT_SUBSCRIPTIONS " WHERE id = ?", "i", id);
    bool found = ebb_rows_next(&rows);
    EBB_TRY(
        ebb_rows_finish(&rows, found ? visit_row(&rows, visit, context, error) : EBB_OK, error));
    return found ? EBB_OK : unknown(id, error);
}
