/* Knows who a caller is. A policy is in force once the node has a token, admits a range, or listens
 * beyond loopback. It belongs to the event loop's thread. */
#ifndef EBB_NODE_POLICY_POLICY_H
#define EBB_NODE_POLICY_POLICY_H

#include "core/db.h"
#include "node/settings.h"

struct ebb_policy;

/* For a node that is to listen beyond loopback: fails unless it has tokens or admits a range. It
 * only reads the data folder, which need not exist. */
enum ebb_status ebb_policy_require(const struct ebb_settings *settings, struct ebb_error *error);

/* `settings` and `db`, which is only read, are borrowed. */
struct ebb_policy *ebb_policy_new(const struct ebb_policy_settings *settings, bool is_exposed,
                                  struct ebb_db *db);
void ebb_policy_free(struct ebb_policy **policy);

/* Call it after a commit that changed the tokens. */
void ebb_policy_forget_tokens(struct ebb_policy *policy);

/* Reads the tokens if need be. Until it has succeeded, no token is valid. */
enum ebb_status ebb_policy_refresh(struct ebb_policy *policy, struct ebb_error *error);

bool ebb_policy_is_in_force(const struct ebb_policy *policy);

/* Each result is valid until the tokens are forgotten. The first is NULL for an unknown secret. */
const struct ebb_caller *ebb_policy_token_holder(const struct ebb_policy *policy,
                                                 struct ebb_text secret);
const struct ebb_caller *ebb_policy_caller_at(const struct ebb_policy *policy,
                                              const struct ebb_ip *address);
const struct ebb_caller *ebb_policy_members(const struct ebb_policy *policy);

/* Whether a caller that was admitted earlier would be now. */
bool ebb_policy_still_admits(const struct ebb_policy *policy, const struct ebb_caller *caller);

/* For a start, on the writer's connection: brings the subscriptions of ranges and of members into
 * line with the settings, and warns of those whose owner may no longer subscribe. */
enum ebb_status ebb_policy_review_subscriptions(const struct ebb_policy *policy, struct ebb_db *db,
                                                struct ebb_error *error);

#endif
