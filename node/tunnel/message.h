/* A call to a HID, and its reply. All text is borrowed. */
#ifndef EBB_NODE_TUNNEL_MESSAGE_H
#define EBB_NODE_TUNNEL_MESSAGE_H

#include "eventmgr/policy/caller.h"
#include "node/tunnel/headers.h"

enum { EBB_MAX_PATH_BYTES = 16 * 1024, EBB_MAX_TUNNEL_HOPS = 4 };
enum { EBB_LOWEST_STATUS = 200, EBB_HIGHEST_STATUS = 999 };

/* The Via header that each pass through a tunnel adds. */
#define EBB_TUNNEL_VIA "1.1 ebbtide"

/* The network time from which a request must not be carried out. */
#define EBB_EXPIRES_HEADER "Ebbtide-Expires"

/* These values travel between nodes. */
enum ebb_hid_method {
    EBB_HID_POST,   /* To the endpoint, at most once. */
    EBB_HID_GET,    /* Of `path`, from the endpoint's host and port. */
    EBB_HID_NOTIFY, /* A POST that may be repeated, and so may use a kept connection. */
};

struct ebb_hid_request {
    enum ebb_hid_method method;
    struct ebb_text hid;
    struct ebb_text path; /* With its query. For a POST it is added to the endpoint's, or empty. */
    struct ebb_text headers;
    struct ebb_text body;
    int64_t timeout;
    size_t most_reply_bytes;

    /* For whom it is made, borrowed like the body. It does not travel: NULL stands for other nodes,
     * and for this node's own deliveries and calls. */
    const struct ebb_caller *caller;
};

struct ebb_hid_reply {
    int status;
    struct ebb_text headers;
    struct ebb_text body;
};

/* Refuses bad headers, a bad path, and a request that has been through too many tunnels. */
enum ebb_status ebb_hid_request_check(const struct ebb_hid_request *request,
                                      struct ebb_error *error);

#endif
