/* The HTTP binding of CloudEvents, for requests: structured, batched and binary. */
#ifndef EBB_NODE_HTTP_CLOUDEVENTS_H
#define EBB_NODE_HTTP_CLOUDEVENTS_H

#include "core/cloudevents.h"
#include "node/http/exchange.h"

bool ebb_exchange_has_cloudevents(const struct ebb_exchange *exchange);
enum ebb_status ebb_exchange_read_cloudevents(struct ebb_exchange *exchange, ebb_event_fn *take,
                                              void *context, struct ebb_error *error);

#endif
