/* The transports that call a subscriber over HTTP: webhooks, and Hydra's notify. */
#ifndef EBB_EVENTMGR_CALLBACK_H
#define EBB_EVENTMGR_CALLBACK_H

#include "eventmgr/feed.h"
#include "eventmgr/poster.h"
#include "wsdl/call.h"

/* Appends the URL at which a HID or a description is to be called now. */
typedef enum ebb_status ebb_resolve_fn(struct ebb_db *db, enum ebb_subscriber kind,
                                       struct ebb_text target, struct ebb_buffer *url,
                                       struct ebb_error *error);

/* What these transports share. It must outlive them. */
struct ebb_callback_context {
    struct ebb_db *db;
    struct ebb_poster *poster;
    struct ebb_soap_parser *parser;
    ebb_resolve_fn *resolve;
};

/* For every kind of subscriber but a reader. */
struct ebb_transport *ebb_callback_new(const struct ebb_callback_context *context,
                                       const struct ebb_subscription *subscription);

#endif
