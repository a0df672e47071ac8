#include "node/tunnel/tunnel.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "core/memory.h"
#include "netmgr/directory.h"
#include "node/tunnel/endpoint.h"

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
    struct ebb_post *post;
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

static enum ebb_status start(struct ebb_tunnel_call *call, const struct ebb_hid_request *request,
                             struct ebb_error *error)
{
    struct ebb_tunnel *tunnel = call->tunnel;
    struct ebb_hid_place place;
    if (call->of_client && tunnel->calls_of_clients > EBB_MAX_TUNNEL_CALLS) {
        tunnel->totals.refused++;
        return ebb_fail(error, EBB_BUSY, "the tunnel is at its limit of %d calls",
                        EBB_MAX_TUNNEL_CALLS);
    }
    EBB_TRY(ebb_hid_request_check(request, error));
    EBB_TRY(ebb_directory_locate(tunnel->setup.db, EBB_FIND_HID, request->hid, &place, error));
    if (place.remote)
        return ebb_fail(error, EBB_IO, "the HID %s is unreachable: this node has no link to \"%s\"",
                        place.hid, place.node_name);
    return ebb_endpoint_call(tunnel->poster, place.endpoint, request, on_endpoint_reply, call,
                             &call->post, error);
}

enum ebb_status ebb_tunnel_call(struct ebb_tunnel *tunnel, const struct ebb_hid_request *request,
                                ebb_hid_reply_fn *done, void *context,
                                struct ebb_tunnel_call **call, struct ebb_error *error)
{
    struct ebb_tunnel_call *made =
        new_call(tunnel, request->method != EBB_HID_NOTIFY, done, context);
    enum ebb_status status = start(made, request, error);
    tunnel->totals.calls++;
    if (status != EBB_OK) {
        tunnel->totals.failed++;
        ebb_tunnel_cancel(&made);
    }
    if (call != NULL)
        *call = made;
    return status;
}

struct ebb_tunnel *ebb_tunnel_new(const struct ebb_tunnel_setup *setup)
{
    struct ebb_tunnel *tunnel = ebb_alloc(sizeof *tunnel);
    tunnel->setup = *setup;
    tunnel->poster = ebb_poster_new(setup->base, EBB_TUNNEL_TIMEOUT_MS);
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
