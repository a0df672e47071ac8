/* The last leg of a call to a HID: HTTP, from the HID's node to its registered endpoint. */
#ifndef EBB_NODE_TUNNEL_ENDPOINT_H
#define EBB_NODE_TUNNEL_ENDPOINT_H

#include "eventmgr/poster.h"
#include "node/tunnel/message.h"

/* Starts a request that has passed ebb_hid_request_check. Its body is borrowed as the poster's.
 * `pass` is NULL unless the endpoint is the node's own socket. */
enum ebb_status ebb_endpoint_call(struct ebb_poster *poster, const char *endpoint, const char *pass,
                                  const struct ebb_hid_request *request, ebb_post_fn *done,
                                  void *context, struct ebb_post **post, struct ebb_error *error);

/* The reply borrows from `result`, and from `headers`, which is appended to. */
enum ebb_status ebb_endpoint_read_reply(const struct ebb_post_result *result,
                                        struct ebb_buffer *headers, struct ebb_hid_reply *reply,
                                        struct ebb_error *error);

#endif
