/* The demo's SOAP subscriber, which talks to the node as a Hydra application does. */
#ifndef EBB_NODE_DEMO_PAGER_H
#define EBB_NODE_DEMO_PAGER_H

#include "node/client/client.h"
#include "wsdl/hid.h"

struct ebb_pager;

/* Valid during the call. */
struct ebb_page {
    const char *id;
    const char *topic;
    const char *text; /* The part "text". */
};

typedef void ebb_page_fn(void *context, const struct ebb_page *page);

/* The pager starts switched off: its endpoint refuses connections. */
enum ebb_status ebb_pager_new(ebb_page_fn *on_page, void *context, struct ebb_pager **pager,
                              struct ebb_error *error);
void ebb_pager_free(struct ebb_pager **pager);

/* Calls createHIDwDesc, then subscribeWithHID. */
enum ebb_status ebb_pager_subscribe(struct ebb_pager *pager, struct ebb_client *node,
                                    const char *topics, char hid[EBB_HID_SIZE],
                                    struct ebb_error *error);

/* Starts to listen, and calls triggerRetryQueue. */
enum ebb_status ebb_pager_switch_on(struct ebb_pager *pager, struct ebb_client *node,
                                    struct ebb_error *error);

/* Answers notifications for this many milliseconds. */
void ebb_pager_serve(struct ebb_pager *pager, int64_t duration);

#endif
