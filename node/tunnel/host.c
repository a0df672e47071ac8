#include "node/tunnel/host.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "core/memory.h"
#include "core/timestamp.h"
#include "node/tunnel/encoding.h"

struct ebb_tunnel_host {
    struct ebb_tunnel *tunnel;
    struct ebb_overlay *overlay;
    struct ebb_timekeeper *timekeeper;
    size_t max_body;
    LIST_HEAD(, guest) guests;
    size_t guest_count;
    size_t guest_bytes;
    int64_t refusals;
};

struct guest {
    struct ebb_tunnel_host *host;
    struct ebb_overlay_caller caller;
    struct ebb_tunnel_call *call;
    LIST_ENTRY(guest) link;
    size_t length;
    char body[];
};

static void answer(const struct ebb_tunnel_host *host, const struct ebb_overlay_caller *caller,
                   const struct ebb_hid_reply *reply, const struct ebb_error *failure)
{
    struct ebb_buffer bytes = {0};
    if (failure != NULL)
        ebb_hid_failure_write(&bytes, failure);
    else
        ebb_hid_reply_write(&bytes, reply);
    ebb_overlay_answer(host->overlay, caller, ebb_buffer_text(&bytes));
    ebb_buffer_free(&bytes);
}

static void see_off(void *context, const struct ebb_hid_reply *reply,
                    const struct ebb_error *failure)
{
    struct guest *guest = context;
    struct ebb_tunnel_host *host = guest->host;
    answer(host, &guest->caller, reply, failure);
    LIST_REMOVE(guest, link);
    host->guest_count--;
    host->guest_bytes -= guest->length;
    free(guest);
}

/* A stalled link can hold a request for longer than its sender waited. */
static enum ebb_status heed_deadline(const struct ebb_tunnel_host *host,
                                     struct ebb_hid_request *request, struct ebb_error *error)
{
    const char *text = ebb_headers_find(request->headers, EBB_EXPIRES_HEADER);
    int64_t deadline, now = ebb_timekeeper_now(host->timekeeper);
    if (text == NULL)
        return EBB_OK;
    EBB_TRY(ebb_time_parse(ebb_text_of(text), EBB_ZONE_REQUIRED, &deadline, error));
    if (deadline <= now)
        return ebb_fail(error, EBB_IO, "the call expired on its way");
    request->timeout = MIN(request->timeout, deadline - now);
    return EBB_OK;
}

static enum ebb_status admit(struct ebb_tunnel_host *host, struct ebb_hid_request *request,
                             struct ebb_error *error)
{
    EBB_TRY(heed_deadline(host, request, error));
    if (request->method != EBB_HID_NOTIFY) { /* max-body does not bind this node's own either. */
        if (request->body.length > host->max_body)
            return ebb_fail(error, EBB_TOO_LARGE, "the body has %zu bytes; max-body is %zu",
                            request->body.length, host->max_body);
        request->most_reply_bytes = MIN(request->most_reply_bytes, host->max_body);
    }
    if (host->guest_count < EBB_MAX_HOSTED_CALLS &&
        host->guest_bytes + request->body.length <= EBB_MAX_HOSTED_BYTES)
        return EBB_OK;
    host->refusals++;
    return ebb_fail(error, EBB_BUSY,
                    "the tunnel is at its limit of %d calls from other nodes, or %d bytes of them",
                    EBB_MAX_HOSTED_CALLS, EBB_MAX_HOSTED_BYTES);
}

static void serve(void *context, const struct ebb_overlay_caller *caller, struct ebb_text bytes)
{
    struct ebb_tunnel_host *host = context;
    struct ebb_hid_request request;
    struct ebb_error error;
    if (ebb_hid_request_read(bytes, &request, &error) != EBB_OK ||
        admit(host, &request, &error) != EBB_OK) {
        answer(host, caller, NULL, &error);
        return;
    }
    struct guest *guest = ebb_alloc(sizeof *guest + request.body.length);
    guest->host = host;
    guest->caller = *caller;
    guest->length = request.body.length;
    request.body.bytes = memcpy(guest->body, request.body.bytes, guest->length);
    LIST_INSERT_HEAD(&host->guests, guest, link);
    host->guest_count++;
    host->guest_bytes += guest->length;
    if (ebb_tunnel_call_here(host->tunnel, &request, see_off, guest, &guest->call, &error) !=
        EBB_OK)
        see_off(guest, NULL, &error);
}

struct ebb_tunnel_host *ebb_tunnel_host_new(struct ebb_tunnel *tunnel, struct ebb_overlay *overlay,
                                            struct ebb_timekeeper *timekeeper, size_t max_body)
{
    struct ebb_tunnel_host *host = ebb_alloc(sizeof *host);
    *host = (struct ebb_tunnel_host){
        .tunnel = tunnel, .overlay = overlay, .timekeeper = timekeeper, .max_body = max_body};
    ebb_overlay_serve(overlay, serve, host);
    return host;
}

void ebb_tunnel_host_free(struct ebb_tunnel_host **host)
{
    if (*host == NULL)
        return;
    ebb_overlay_serve((*host)->overlay, NULL, NULL);
    struct ebb_error stopping;
    ebb_error_set(&stopping, EBB_BUSY, "the node is stopping");
    for (struct guest *guest = LIST_FIRST(&(*host)->guests), *next; guest != NULL; guest = next) {
        next = LIST_NEXT(guest, link);
        ebb_tunnel_cancel(&guest->call);
        see_off(guest, NULL, &stopping);
    }
    free(*host);
    *host = NULL;
}

int64_t ebb_tunnel_host_refusals(const struct ebb_tunnel_host *host)
{
    return host->refusals;
}
