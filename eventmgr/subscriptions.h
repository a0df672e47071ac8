/* The table of durable subscriptions. Each is a cursor: a position in the log, up to which its
 * subscriber needs nothing more. The caller owns the transaction. */
#ifndef EBB_EVENTMGR_SUBSCRIPTIONS_H
#define EBB_EVENTMGR_SUBSCRIPTIONS_H

#include "core/db.h"
#include "core/timestamp.h"
#include "eventmgr/selector.h"

enum { EBB_MAX_SUBSCRIPTIONS = 10000, EBB_MAX_TARGET_BYTES = 2048, EBB_DEFAULT_PRIORITY = 10 };

/* These values are stored. Each says what `target` is. */
enum ebb_subscriber {
    EBB_TO_WEBHOOK,           /* A URL that is POSTed JSON Lines. */
    EBB_TO_READER,            /* The name of a client that reads and acknowledges by itself. */
    EBB_TO_SOAP,              /* A URL that is called with Hydra's notify. */
    EBB_TO_HID,               /* A HID, whose endpoint is called with notify. */
    EBB_TO_DESCRIPTION,       /* A description, whose newest HID is called with notify. */
    EBB_TO_DOCUMENT,          /* A URL that is POSTed each event's part `document`, as XML. */
    EBB_TO_BROKER,            /* An MQTT broker's URL; see broker_url.h. */
    EBB_TO_CLOUDEVENT,        /* A URL that is POSTed one CloudEvent at a time. */
    EBB_TO_CLOUDEVENTS,       /* A URL that is POSTed batches of them. */
    EBB_TO_KAFKA,             /* A Kafka topic's URL; see kafka_url.h. */
    EBB_TO_KAFKA_CLOUDEVENTS, /* The same, for CloudEvents. */
    EBB_TO_POSTGRES,          /* The name of the database that the whole log is copied to. */
};

static inline bool ebb_subscriber_is_webhook(enum ebb_subscriber kind)
{
    return kind == EBB_TO_WEBHOOK || kind == EBB_TO_CLOUDEVENT || kind == EBB_TO_CLOUDEVENTS;
}

static inline bool ebb_subscriber_is_kafka(enum ebb_subscriber kind)
{
    return kind == EBB_TO_KAFKA || kind == EBB_TO_KAFKA_CLOUDEVENTS;
}

static inline bool ebb_subscriber_is_hydra(enum ebb_subscriber kind)
{
    return kind >= EBB_TO_SOAP && kind <= EBB_TO_DESCRIPTION;
}

static inline enum ebb_syntax ebb_subscriber_syntax(enum ebb_subscriber kind)
{
    if (kind == EBB_TO_POSTGRES)
        return EBB_SYNTAX_WHOLE;
    return ebb_subscriber_is_hydra(kind) ? EBB_SYNTAX_REGEX : EBB_SYNTAX_FILTER;
}

#define EBB_FROM_NOW INT64_C(-1)

struct ebb_subscription {
    int64_t id;
    enum ebb_subscriber kind;
    struct ebb_text topic;
    struct ebb_text class_name; /* An IRI, whose subclasses count too; empty for any event. */
    struct ebb_text target;
    struct ebb_text soap_namespace; /* That of the subscribe request. */
    int64_t priority;
    int64_t created;
    int64_t position;
    int64_t since;       /* Events that end before it are not wanted; EBB_NO_TIME for none. */
    int64_t max_age;     /* Events stored longer ago expire undelivered. */
    int64_t notify_form; /* One more than the form that last worked (see notify.h), or 0. */
    int64_t delivered;
    int64_t skipped;
    int64_t expired;
    struct ebb_text owner; /* These two are only read here; see policy/ownership.h. */
    struct ebb_text scope;
};

#define EBB_NEW_SUBSCRIPTION                                                                       \
    ((struct ebb_subscription){.priority = EBB_DEFAULT_PRIORITY,                                   \
                               .position = EBB_FROM_NOW,                                           \
                               .since = EBB_NO_TIME,                                               \
                               .max_age = EBB_FOREVER})

/* Checks the pattern and the target (see ebb_url_check), stores the subscription and sets
 * its id. One with the same kind, topic, class and target is left alone, with `*created` false. */
enum ebb_status ebb_subscriptions_add(struct ebb_db *db, struct ebb_subscription *subscription,
                                      bool *created, struct ebb_error *error);

/* Removes those of one subscriber: all of them if `topic` is NULL, and else that with this topic
 * and no class. `removed` may be NULL. */
enum ebb_status ebb_subscriptions_remove(struct ebb_db *db, enum ebb_subscriber kind,
                                         struct ebb_text target, const struct ebb_text *topic,
                                         int64_t *removed, struct ebb_error *error);

/* Sets the id to that of the one with the same kind, topic, class and target, or to 0. A reader's
 * name stands for one filter and class only, so with others it is EBB_CONFLICT. */
enum ebb_status ebb_subscriptions_find(struct ebb_db *db, struct ebb_subscription *subscription,
                                       struct ebb_error *error);
enum ebb_status ebb_subscriptions_delete(struct ebb_db *db, int64_t id, struct ebb_error *error);

/* Gives the subscriptions of a renewed HID to its successor. */
enum ebb_status ebb_subscriptions_move_hid(struct ebb_db *db, struct ebb_text old_hid,
                                           struct ebb_text new_hid, struct ebb_error *error);

/* For every SOAP subscription with exactly this pattern, and this owner unless that is NULL. */
enum ebb_status ebb_subscriptions_set_priority(struct ebb_db *db, const char *owner,
                                               struct ebb_text topic, int64_t priority,
                                               int64_t *changed, struct ebb_error *error);
enum ebb_status ebb_subscriptions_set_max_age(struct ebb_db *db, int64_t id, int64_t max_age,
                                              struct ebb_error *error);

/* What a cursor has done since it was last saved. */
struct ebb_progress {
    int64_t position;
    int64_t notify_form; /* 0 keeps the stored one. */
    int64_t delivered;
    int64_t skipped;
    int64_t expired;
};

/* The position never moves back. A subscription that is gone is no failure. */
enum ebb_status ebb_subscriptions_advance(struct ebb_db *db, int64_t id,
                                          const struct ebb_progress *progress,
                                          struct ebb_error *error);

/* The subscription is valid during the call. Anything but EBB_OK ends the visit. */
typedef enum ebb_status ebb_subscription_fn(void *context,
                                            const struct ebb_subscription *subscription,
                                            struct ebb_error *error);

enum ebb_status ebb_subscriptions_each(struct ebb_db *db, ebb_subscription_fn *visit, void *context,
                                       struct ebb_error *error); /* In order of id. */
enum ebb_status ebb_subscriptions_get(struct ebb_db *db, int64_t id, ebb_subscription_fn *visit,
                                      void *context, struct ebb_error *error);

#endif
