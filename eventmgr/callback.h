/* The transports that call a subscriber over HTTP: webhooks, Hydra's notify, and plain XML. */
#ifndef EBB_EVENTMGR_CALLBACK_H
#define EBB_EVENTMGR_CALLBACK_H

#include "eventmgr/feed.h"
#include "eventmgr/poster.h"
#include "wsdl/call.h"

struct ebb_hid_post;

/* Calls a HID, or the HID that a description stands for now, at whichever node it is. */
struct ebb_hid_caller {
    /* As ebb_post_start, but the request has no URL and the result no `post`. */
    enum ebb_status (*start)(void *context, struct ebb_db *db, enum ebb_subscriber kind,
                             struct ebb_text target, const struct ebb_post_request *request,
                             struct ebb_hid_post **post, struct ebb_error *error);
    void (*cancel)(struct ebb_hid_post *post);
    void *context;
};

/* What these transports share. It must outlive them. */
struct ebb_callback_context {
    struct ebb_db *db;
    struct ebb_poster *poster;
    struct ebb_soap_parser *parser;
    struct ebb_hid_caller hids;
    int64_t timeout;
};

/* For every kind of subscriber but a reader or a broker. */
struct ebb_transport *ebb_callback_new(const struct ebb_callback_context *context,
                                       const struct ebb_subscription *subscription);

#endif
