#include "node/tunnel/notifier.h"

#include <stdlib.h>

#include "core/memory.h"
#include "netmgr/directory.h"

struct ebb_hid_post {
    struct ebb_tunnel_call *call;
    ebb_post_fn *done;
    void *context;
};

static void on_reply(void *context, const struct ebb_hid_reply *reply,
                     const struct ebb_error *failure)
{
    struct ebb_hid_post *post = context;
    struct ebb_post_result result = {.failure = failure != NULL ? failure->message : NULL};
    if (reply != NULL) {
        result.status = reply->status;
        result.body = reply->body;
    }
    post->done(post->context, &result);
    free(post);
}

static void cancel(struct ebb_hid_post *post)
{
    ebb_tunnel_cancel(&post->call);
    free(post);
}

static enum ebb_status start(void *tunnel, struct ebb_db *db, enum ebb_subscriber kind,
                             struct ebb_text target, const struct ebb_post_request *posting,
                             struct ebb_hid_post **started, struct ebb_error *error)
{
    struct ebb_hid_place place;
    if (kind == EBB_TO_DESCRIPTION) {
        EBB_TRY(ebb_directory_locate(db, EBB_FIND_SUBSCRIBER, target, &place, error));
        target = ebb_text_of(place.hid);
    }
    struct ebb_buffer headers = {0};
    for (const char *const *header = posting->headers; *header != NULL; header += 2)
        ebb_headers_add(&headers, ebb_text_of(header[0]), ebb_text_of(header[1]));
    struct ebb_hid_request request = {.method = EBB_HID_NOTIFY,
                                      .hid = target,
                                      .headers = ebb_buffer_text(&headers),
                                      .body = posting->body,
                                      .timeout = posting->timeout,
                                      .most_reply_bytes = posting->most_reply_bytes};
    struct ebb_hid_post *post = ebb_alloc(sizeof *post);
    *post = (struct ebb_hid_post){.done = posting->done, .context = posting->context};
    enum ebb_status status = ebb_tunnel_call(tunnel, &request, on_reply, post, &post->call, error);
    ebb_buffer_free(&headers);
    if (status == EBB_OK)
        *started = post;
    else
        free(post);
    return status;
}

struct ebb_hid_caller ebb_tunnel_notifier(struct ebb_tunnel *tunnel)
{
    return (struct ebb_hid_caller){.start = start, .cancel = cancel, .context = tunnel};
}
