/* Calls to HIDs as they travel between nodes (see docs/protocol-calls.md). What is read borrows
 * from the bytes, and has been checked as coming from a stranger. */
#ifndef EBB_NODE_TUNNEL_ENCODING_H
#define EBB_NODE_TUNNEL_ENCODING_H

#include "node/tunnel/message.h"

/* What a request asks beyond these is lowered to them; a larger body is refused. */
enum { EBB_MAX_REMOTE_BODY_BYTES = 16 * 1024 * 1024, EBB_MAX_REMOTE_TIMEOUT_MS = 60 * 60 * 1000 };

enum ebb_status ebb_hid_request_write(struct ebb_buffer *out, const struct ebb_hid_request *request,
                                      struct ebb_error *error);
enum ebb_status ebb_hid_request_read(struct ebb_text bytes, struct ebb_hid_request *request,
                                     struct ebb_error *error);

void ebb_hid_reply_write(struct ebb_buffer *out, const struct ebb_hid_reply *reply);
void ebb_hid_failure_write(struct ebb_buffer *out, const struct ebb_error *failure);

/* Reads either of the two. A failure that was sent becomes this function's own. */
enum ebb_status ebb_hid_reply_read(struct ebb_text bytes, size_t most_body_bytes,
                                   struct ebb_hid_reply *reply, struct ebb_error *error);

#endif
