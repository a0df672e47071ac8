/* Whose a subscription is. It belongs to the caller that made it, and is sent only the topics that
 * this caller may subscribe to: its scope. The caller of these owns the transaction, and rolls it
 * back after a failure. */
#ifndef EBB_EVENTMGR_POLICY_OWNERSHIP_H
#define EBB_EVENTMGR_POLICY_OWNERSHIP_H

#include "eventmgr/policy/caller.h"
#include "eventmgr/subscriptions.h"

/* ebb_subscriptions_add, within the caller's rights and in its name. */
enum ebb_status ebb_ownership_subscribe(struct ebb_db *db, const struct ebb_caller *caller,
                                        struct ebb_subscription *subscription, bool *created,
                                        struct ebb_error *error);

/* Makes a subscription that has just been added the caller's. */
enum ebb_status ebb_ownership_claim(struct ebb_db *db, const struct ebb_caller *caller, int64_t id,
                                    struct ebb_text scope, struct ebb_error *error);

/* What it is sent: its topics and its class, within its scope. The selector is the caller's. */
enum ebb_status ebb_subscription_selector(const struct ebb_subscription *subscription,
                                          struct ebb_selector **selector, struct ebb_error *error);

/* Its owner may, and whoever monitors. */
bool ebb_ownership_may_see(const struct ebb_caller *caller,
                           const struct ebb_subscription *subscription);

/* Only its owner and an admin may read, change or end it. */
enum ebb_status ebb_ownership_require(struct ebb_db *db, const struct ebb_caller *caller,
                                      int64_t id, struct ebb_error *error);

/* The same for all of one kind with this target and this topic. NULL stands for any. */
enum ebb_status ebb_ownership_require_each(struct ebb_db *db, const struct ebb_caller *caller,
                                           enum ebb_subscriber kind, const struct ebb_text *target,
                                           const struct ebb_text *topic, struct ebb_error *error);

/* Brings the scope of the caller's subscriptions into line with its rights. */
enum ebb_status ebb_ownership_rescope(struct ebb_db *db, const struct ebb_caller *caller,
                                      struct ebb_error *error);

#endif
