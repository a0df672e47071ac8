#include "node/tunnel/tunnel.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "core/memory.h"
#include "eventmgr/policy/secret.h"
#include "netmgr/directory.h"
#include "node/tunnel/encoding.h"
#include "node/tunnel/endpoint.h"

/* For the way there and back, so that a slow endpoint is reported as such by its own node. */
enum { OVERLAY_PATIENCE_MS = 2000 };

enum { PASS_DIGITS = 32 };

struct ebb_tunnel {
    struct ebb_tunnel_setup setup;
    struct ebb_poster *poster;
    LIST_HEAD(, ebb_tunnel_call) calls;
    int64_t calls_of_clients;
    struct ebb_tunnel_totals totals;
};

struct ebb_tunnel_call {
    struct ebb_tunnel *tunnel;
    bool of_client;
    struct ebb_hid_place place;
    size_t most_reply_bytes;
    const struct ebb_caller *caller;
    char pass[PASS_DIGITS + 1]; /* Empty unless the HID is the node's own. */
    struct ebb_post *post;      /* At most one of these two. */
    struct ebb_overlay_call *remote;
    ebb_hid_reply_fn *done;
    void *context;
    LIST_ENTRY(ebb_tunnel_call) link;
};

static struct ebb_tunnel_call *new_call(struct ebb_tunnel *tunnel, bool of_client,
                                        ebb_hid_reply_fn *done, void *context)
{
    struct ebb_tunnel_call *call = ebb_alloc(sizeof *call);
    *call = (struct ebb_tunnel_call){
        .tunnel = tunnel, .of_client = of_client, .done = done, .context = context};
    LIST_INSERT_HEAD(&tunnel->calls, call, link);
    tunnel->calls_of_clients += of_client ? 1 : 0;
    tunnel->totals.under_way++;
    return call;
}

void ebb_tunnel_cancel(struct ebb_tunnel_call **call)
{
    struct ebb_tunnel_call *ending = *call;
    if (ending == NULL)
        return;
    *call = NULL;
    ebb_post_cancel(&ending->post);
    ebb_overlay_cancel(&ending->remote);
    LIST_REMOVE(ending, link);
    ending->tunnel->calls_of_clients -= ending->of_client ? 1 : 0;
    ending->tunnel->totals.under_way--;
    free(ending);
}

static void finish(struct ebb_tunnel_call *call, const struct ebb_hid_reply *reply,
                   const struct ebb_error *failure)
{
    ebb_hid_reply_fn *done = call->done;
    void *context = call->context;
    call->tunnel->totals.failed += failure != NULL ? 1 : 0;
    ebb_tunnel_cancel(&call);
    done(context, failure == NULL ? reply : NULL, failure);
}

static void on_endpoint_reply(void *context, const struct ebb_post_result *result)
{
    struct ebb_tunnel_call *call = context;
    struct ebb_buffer headers = {0};
    struct ebb_hid_reply reply;
    struct ebb_error error;
    call->post = NULL;
    enum ebb_status status = ebb_endpoint_read_reply(result, &headers, &reply, &error);
    finish(call, &reply, status == EBB_OK ? NULL : &error);
    ebb_buffer_free(&headers);
}

static enum ebb_status unreachable(const struct ebb_tunnel_call *call, struct ebb_error *error)
{
    error->status = EBB_IO;
    return ebb_wrap(error, "the HID %s at the node \"%s\" is unreachable", call->place.hid,
                    call->place.node_name);
}

static void on_node_reply(void *context, struct ebb_text bytes, const struct ebb_error *failure)
{
    struct ebb_tunnel_call *call = context;
    struct ebb_hid_reply reply;
    struct ebb_error error;
    enum ebb_status status = EBB_OK;
    call->remote = NULL;
    if (failure != NULL) {
        error = *failure;
        status = unreachable(call, &error);
    } else if (ebb_hid_reply_read(bytes, call->most_reply_bytes, &reply, &error) != EBB_OK) {
        status = ebb_wrap(&error, "at the node \"%s\"", call->place.node_name);
    }
    finish(call, &reply, status == EBB_OK ? NULL : &error);
}

static enum ebb_status call_node(struct ebb_tunnel_call *call,
                                 const struct ebb_hid_request *request, struct ebb_error *error)
{
    struct ebb_overlay *overlay = call->tunnel->setup.overlay;
    if (overlay == NULL) {
        ebb_error_set(error, EBB_IO, "this node is in no overlay");
        return unreachable(call, error);
    }
    struct ebb_text key = {call->place.node_key, sizeof call->place.node_key};
    int64_t timeout = MIN(request->timeout, EBB_MAX_REMOTE_TIMEOUT_MS) + OVERLAY_PATIENCE_MS;
    struct ebb_buffer bytes = {0};
    enum ebb_status status = ebb_hid_request_write(&bytes, request, error);
    if (status == EBB_OK && ebb_overlay_call(overlay, key, ebb_buffer_text(&bytes), timeout,
                                             on_node_reply, call, &call->remote, error) != EBB_OK)
        status = unreachable(call, error);
    ebb_buffer_free(&bytes);
    return status;
}

/* It goes to the node's own socket, whatever name the directory gives that. */
static enum ebb_status call_self(struct ebb_tunnel_call *call,
                                 const struct ebb_hid_request *request, struct ebb_error *error)
{
    struct ebb_buffer url = {0};
    const char *path = strchr(call->place.endpoint + strlen("https://"), '/');
    call->caller = request->caller;
    ebb_draw_hex(call->pass, sizeof call->pass);
    ebb_buffer_printf(&url, "%s%s", call->tunnel->setup.own_url, path != NULL ? path : "");
    enum ebb_status status = ebb_endpoint_call(call->tunnel->poster, url.bytes, call->pass, request,
                                               on_endpoint_reply, call, &call->post, error);
    ebb_buffer_free(&url);
    return status;
}

bool ebb_tunnel_vouches(const struct ebb_tunnel *tunnel, const char *pass,
                        const struct ebb_caller **caller)
{
    if (strlen(pass) != PASS_DIGITS)
        return false;
    for (const struct ebb_tunnel_call *call = LIST_FIRST(&tunnel->calls); call != NULL;
         call = LIST_NEXT(call, link)) {
        if (sodium_memcmp(call->pass, pass, PASS_DIGITS) == 0) {
            *caller = call->caller;
            return true;
        }
    }
    return false;
}

static enum ebb_status start(struct ebb_tunnel_call *call, const struct ebb_hid_request *request,
                             bool only_here, struct ebb_error *error)
{
    struct ebb_tunnel *tunnel = call->tunnel;
    struct ebb_hid_place *place = &call->place;
    if (call->of_client && tunnel->calls_of_clients > EBB_MAX_TUNNEL_CALLS) {
        tunnel->totals.refused++;
        return ebb_fail(error, EBB_BUSY, "the tunnel is at its limit of %d calls",
                        EBB_MAX_TUNNEL_CALLS);
    }
    EBB_TRY(ebb_hid_request_check(request, error));
    EBB_TRY(ebb_directory_locate(tunnel->setup.db, EBB_FIND_HID, request->hid, place, error));
    call->most_reply_bytes = request->most_reply_bytes;
    if (place->remote && only_here)
        return ebb_fail(error, EBB_NOT_FOUND, "the HID %s is not registered", place->hid);
    if (place->remote)
        return call_node(call, request, error);
    if (place->own)
        return call_self(call, request, error);
    return ebb_endpoint_call(tunnel->poster, place->endpoint, NULL, request, on_endpoint_reply,
                             call, &call->post, error);
}

static enum ebb_status launch(struct ebb_tunnel_call *made, const struct ebb_hid_request *request,
                              bool only_here, struct ebb_tunnel_call **call,
                              struct ebb_error *error)
{
    struct ebb_tunnel_totals *totals = &made->tunnel->totals;
    enum ebb_status status = start(made, request, only_here, error);
    if (status == EBB_OK)
        totals->calls++;
    else
        ebb_tunnel_cancel(&made);
    if (call != NULL)
        *call = made;
    return status;
}

enum ebb_status ebb_tunnel_call(struct ebb_tunnel *tunnel, const struct ebb_hid_request *request,
                                ebb_hid_reply_fn *done, void *context,
                                struct ebb_tunnel_call **call, struct ebb_error *error)
{
    bool of_client = request->method != EBB_HID_NOTIFY;
    return launch(new_call(tunnel, of_client, done, context), request, false, call, error);
}

enum ebb_status ebb_tunnel_call_here(struct ebb_tunnel *tunnel,
                                     const struct ebb_hid_request *request, ebb_hid_reply_fn *done,
                                     void *context, struct ebb_tunnel_call **call,
                                     struct ebb_error *error)
{
    return launch(new_call(tunnel, false, done, context), request, true, call, error);
}

struct ebb_tunnel *ebb_tunnel_new(const struct ebb_tunnel_setup *setup)
{
    struct ebb_tunnel *tunnel = ebb_alloc(sizeof *tunnel);
    tunnel->setup = *setup;
    tunnel->poster = ebb_poster_new(setup->base, EBB_TUNNEL_TIMEOUT_MS, setup->outbound);
    return tunnel;
}

void ebb_tunnel_free(struct ebb_tunnel **tunnel)
{
    if (*tunnel == NULL)
        return;
    struct ebb_error stopping;
    ebb_error_set(&stopping, EBB_BUSY, "the node is stopping");
    for (struct ebb_tunnel_call *call = LIST_FIRST(&(*tunnel)->calls), *next; call != NULL;
         call = next) {
        next = LIST_NEXT(call, link);
        finish(call, NULL, &stopping);
    }
    ebb_poster_free(&(*tunnel)->poster);
    free(*tunnel);
    *tunnel = NULL;
}

struct ebb_tunnel_totals ebb_tunnel_totals(const struct ebb_tunnel *tunnel)
{
    return tunnel->totals;
}
