/* The demo's SOAP subscriber, which talks to the node as a Hydra application does. */
#ifndef EBB_NODE_DEMO_PAGER_H
#define EBB_NODE_DEMO_PAGER_H

#include <event2/event.h>

#include "node/client/client.h"
#include "wsdl/hid.h"

struct ebb_pager;

/* Valid during the call. */
struct ebb_page {
    const char *id;
    const char *text; /* The part "text". */
};

typedef void ebb_page_fn(void *context, const struct ebb_page *page);

/* It answers notifications while `base` runs. Free it whatever the result. */
enum ebb_status ebb_pager_new(struct event_base *base, ebb_page_fn *on_page, void *context,
                              struct ebb_pager **pager, struct ebb_error *error);
void ebb_pager_free(struct ebb_pager **pager);

/* Calls createHIDwDesc, then subscribeWithHID. */
enum ebb_status ebb_pager_subscribe(struct ebb_pager *pager, struct ebb_client *node,
                                    const char *topics, char hid[EBB_HID_SIZE],
                                    struct ebb_error *error);

#endif
