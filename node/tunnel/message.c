#include "node/tunnel/message.h"

#include <strings.h>

static enum ebb_status check_path(struct ebb_text path, struct ebb_error *error)
{
    if (path.length > EBB_MAX_PATH_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "the path has %zu bytes; the limit is %d",
                        path.length, EBB_MAX_PATH_BYTES);
    bool valid = ebb_text_starts_with(path, "/");
    for (size_t i = 0; valid && i < path.length; i++)
        valid = (unsigned char)path.bytes[i] > ' ' && path.bytes[i] != 0x7F && path.bytes[i] != '#';
    return valid ? EBB_OK : ebb_fail(error, EBB_INVALID, "\"%.*s\" is not a path", EBB_QUOTE(path));
}

/* A proxy on the way may have joined the Via headers into one. */
static size_t count_hops(struct ebb_text headers)
{
    size_t hops = 0;
    for (struct ebb_header header; ebb_headers_next(&headers, &header);) {
        if (strcasecmp(header.name, "Via") != 0)
            continue;
        for (const char *at = header.value; (at = strstr(at, EBB_TUNNEL_VIA)) != NULL; at++)
            hops++;
    }
    return hops;
}

enum ebb_status ebb_hid_request_check(const struct ebb_hid_request *request,
                                      struct ebb_error *error)
{
    EBB_TRY(ebb_headers_check(request->headers, error));
    if (count_hops(request->headers) >= EBB_MAX_TUNNEL_HOPS)
        return ebb_fail(error, EBB_INVALID, "the endpoint leads back into the tunnel, in a loop");
    bool has_path = request->method == EBB_HID_GET || request->path.length > 0;
    return has_path ? check_path(request->path, error) : EBB_OK;
}
