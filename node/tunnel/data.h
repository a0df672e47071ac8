/* The `data` of Hydra's sendData: an HTTP request as text. */
#ifndef EBB_NODE_TUNNEL_DATA_H
#define EBB_NODE_TUNNEL_DATA_H

#include "node/tunnel/message.h"

/* Reads an optional request line, headers, a blank line and the body. Data that does not start in
 * that way is all body. Appends to `headers`, and sets the request's method, path, headers and
 * body, which borrow from `data` and `headers`. */
enum ebb_status ebb_data_read(struct ebb_text data, struct ebb_buffer *headers,
                              struct ebb_hid_request *request, struct ebb_error *error);

#endif
