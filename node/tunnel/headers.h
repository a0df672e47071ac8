/* The HTTP headers of a tunnelled request or reply, packed into one text: each name and each value
 * is followed by a NUL. */
#ifndef EBB_NODE_TUNNEL_HEADERS_H
#define EBB_NODE_TUNNEL_HEADERS_H

#include "core/buffer.h"

/* On the node's call to one of its own HIDs: a secret that names the call, and so its caller. */
#define EBB_PASS_HEADER "Ebbtide-Pass"

enum { EBB_MAX_HEADER_BYTES = 64 * 1024 };

/* Both are borrowed from the packed text. */
struct ebb_header {
    const char *name;
    const char *value;
};

void ebb_headers_add(struct ebb_buffer *headers, struct ebb_text name, struct ebb_text value);

/* Moves the first header of `*rest` to `*header`. False if no whole one is left. */
bool ebb_headers_next(struct ebb_text *rest, struct ebb_header *header);

/* The first value with that name, in any case, or NULL. */
const char *ebb_headers_find(struct ebb_text headers, const char *name);

/* Refuses what could not be written as HTTP, or would be read as further headers. */
enum ebb_status ebb_headers_check(struct ebb_text headers, struct ebb_error *error);

bool ebb_header_name_is_valid(struct ebb_text name);

/* False for what is about one connection, or was meant for this node alone. */
bool ebb_header_is_passed_on(struct ebb_text name);

/* Those of a reply that the caller gets, ending with NULL. */
extern const char *const ebb_headers_passed_back[];
bool ebb_header_is_passed_back(struct ebb_text name);

#endif
