/* What requests about subscriptions must know of Kafka and PostgreSQL. */
#ifndef EBB_NODE_SINKS_REQUESTS_H
#define EBB_NODE_SINKS_REQUESTS_H

#include "node/http/exchange.h"

bool ebb_is_sink_url(struct ebb_text url);

/* For such a URL: whether the caller may subscribe it, and the kind that its `format` makes. */
enum ebb_status ebb_sink_admit(struct ebb_exchange *exchange, struct ebb_text url,
                               enum ebb_subscriber *kind, struct ebb_error *error);

/* On any thread. Refuses the subscription that the setting `postgres` makes, since history relies
 * on a copy that has no gaps. */
enum ebb_status ebb_sink_require_changeable(const struct ebb_exchange *exchange, int64_t id,
                                            struct ebb_error *error);

#endif
