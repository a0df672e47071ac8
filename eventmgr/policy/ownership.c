#include "eventmgr/policy/ownership.h"

#include <inttypes.h>

#include "eventmgr/policy/tokens.h"

static bool owns(const struct ebb_caller *caller, const struct ebb_subscription *subscription)
{
    return ebb_text_is(subscription->owner, caller->name);
}

static enum ebb_status not_its_own(const struct ebb_caller *caller, int64_t id,
                                   struct ebb_error *error)
{
    return ebb_fail(error, EBB_DENIED,
                    "subscription %" PRId64 " does not belong to %s; its owner or an admin can "
                    "change or remove it",
                    id, caller->name);
}

static enum ebb_status check_owner(void *context, const struct ebb_subscription *subscription,
                                   struct ebb_error *error)
{
    const struct ebb_caller *const *caller = context;
    return owns(*caller, subscription) ? EBB_OK : not_its_own(*caller, subscription->id, error);
}

enum ebb_status ebb_ownership_require(struct ebb_db *db, const struct ebb_caller *caller,
                                      int64_t id, struct ebb_error *error)
{
    if (ebb_caller_has(caller, EBB_RIGHT_ADMIN))
        return EBB_OK;
    return ebb_subscriptions_get(db, id, check_owner, &caller, error);
}

enum ebb_status ebb_ownership_require_each(struct ebb_db *db, const struct ebb_caller *caller,
                                           enum ebb_subscriber kind, const struct ebb_text *target,
                                           const struct ebb_text *topic, struct ebb_error *error)
{
    int64_t foreign = 0;
    if (ebb_caller_has(caller, EBB_RIGHT_ADMIN))
        return EBB_OK;
    EBB_TRY(ebb_db_integer(db, &foreign, error,
                           "SELECT id FROM subscriptions WHERE owner != ? AND kind = ?"
                           " AND (? OR target = ?) AND (? OR (topic = ? AND class = ''))",
                           "siitit", caller->name, (int64_t)kind, (int64_t)(target == NULL),
                           target != NULL ? *target : EBB_TEXT(""), (int64_t)(topic == NULL),
                           topic != NULL ? *topic : EBB_TEXT("")));
    return foreign == 0 ? EBB_OK : not_its_own(caller, foreign, error);
}

enum ebb_status ebb_subscription_selector(const struct ebb_subscription *subscription,
                                          struct ebb_selector **selector, struct ebb_error *error)
{
    EBB_TRY(ebb_selector_new(ebb_subscriber_syntax(subscription->kind), subscription->topic,
                             selector, error));
    ebb_selector_narrow(*selector, subscription->scope);
    ebb_selector_want_class(*selector, subscription->class_name);
    return EBB_OK;
}

bool ebb_ownership_may_see(const struct ebb_caller *caller,
                           const struct ebb_subscription *subscription)
{
    return owns(caller, subscription) || ebb_caller_has(caller, EBB_RIGHT_MONITOR);
}

/* The request may have waited behind its token's revocation. */
enum ebb_status ebb_ownership_claim(struct ebb_db *db, const struct ebb_caller *caller, int64_t id,
                                    struct ebb_text scope, struct ebb_error *error)
{
    EBB_TRY(ebb_tokens_require_current(db, caller, error));
    return ebb_db_run(db, error, "UPDATE subscriptions SET owner = ?, scope = ? WHERE id = ?",
                      "sti", caller->name, scope, id);
}

/* An admin may use another's, unless it would get less than it asked for. */
static enum ebb_status check_namesake(void *context, const struct ebb_subscription *subscription,
                                      struct ebb_error *error)
{
    const struct ebb_caller *const *caller = context;
    if (ebb_caller_has(*caller, EBB_RIGHT_ADMIN) &&
        ebb_text_is(subscription->scope, EBB_WHOLE_SCOPE))
        return EBB_OK;
    return check_owner(context, subscription, error) == EBB_OK
               ? EBB_OK
               : ebb_wrap(error, "that subscription exists");
}

enum ebb_status ebb_ownership_subscribe(struct ebb_db *db, const struct ebb_caller *caller,
                                        struct ebb_subscription *subscription, bool *created,
                                        struct ebb_error *error)
{
    enum ebb_subscriber kind = subscription->kind;
    /* A URL is called from this node, as is the endpoint of a HID that is registered here. */
    if (caller->kind == EBB_CALLER_MEMBER && !ebb_caller_has(caller, EBB_RIGHT_REGISTER) &&
        kind != EBB_TO_HID && kind != EBB_TO_DESCRIPTION)
        return ebb_fail(error, EBB_DENIED,
                        "from another node, subscribe with a HID or a description");
    EBB_TRY(ebb_subscriptions_add(db, subscription, created, error));
    EBB_TRY(ebb_caller_require_some(caller, EBB_RIGHT_SUBSCRIBE, ebb_subscriber_syntax(kind),
                                    subscription->topic, error));
    if (!*created)
        return ebb_subscriptions_get(db, subscription->id, check_namesake, &caller, error);
    return ebb_ownership_claim(db, caller, subscription->id,
                               ebb_rights_scope(&caller->rights, EBB_RIGHT_SUBSCRIBE), error);
}

/* ALE's are on the topic of their reports, which no right needs to name. */
enum ebb_status ebb_ownership_rescope(struct ebb_db *db, const struct ebb_caller *caller,
                                      struct ebb_error *error)
{
    return ebb_db_run(db, error, "UPDATE subscriptions SET scope = ? WHERE owner = ? AND kind != ?",
                      "tsi", ebb_rights_scope(&caller->rights, EBB_RIGHT_SUBSCRIBE), caller->name,
                      (int64_t)EBB_TO_DOCUMENT);
}
