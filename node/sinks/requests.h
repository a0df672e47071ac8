/* Who may do what with the subscriptions to brokers and to PostgreSQL. */
#ifndef EBB_NODE_SINKS_REQUESTS_H
#define EBB_NODE_SINKS_REQUESTS_H

#include "node/http/exchange.h"

bool ebb_is_sink_url(struct ebb_text url);

/* For such a URL: whether the caller may subscribe it, and the kind that its `format` makes. */
enum ebb_status ebb_sink_admit(struct ebb_exchange *exchange, struct ebb_text url,
                               enum ebb_subscriber *kind, struct ebb_error *error);

/* Whether a section of the configuration may lend it the node's credentials: only if its owner is
 * an admin. The request was checked too, but the section may have come later. */
bool ebb_sink_may_borrow(const struct ebb_node *node, const struct ebb_subscription *subscription);

/* On any thread. Refuses the subscription that the setting `postgres` makes, since history relies
 * on a copy that has no gaps. */
enum ebb_status ebb_sink_require_changeable(const struct ebb_exchange *exchange, int64_t id,
                                            struct ebb_error *error);

#endif
