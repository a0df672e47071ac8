/* Calls between any two members, and relaying them for others. A relay sees who calls whom, but can
 * neither read nor forge what they say. */
#include "netmgr/overlay/overlay_state.h"

#include <sodium.h>
#include <stdlib.h>

#include "core/memory.h"

#define ROUTE_PATIENCE EBB_MS(2000) /* For a link to be dialled, or for news of one to spread. */

enum { MOST_CALLS = 4096, NONCE_BYTES = crypto_box_NONCEBYTES };

/* These values are sent. */
enum kind { REQUEST, REPLY, BOUNCE };

struct envelope {
    unsigned hops;
    struct ebb_key from, to;
    enum kind kind;
    uint64_t call;
    struct ebb_text box;
};

struct ebb_overlay_call {
    struct ebb_overlay *overlay;
    uint64_t number;
    struct ebb_key to;
    char name[EBB_NODE_NAME_SIZE];
    struct ebb_buffer request;
    int64_t route_deadline, deadline;

    bool sent;
    struct ebb_key first_hop;
    int64_t run; /* Of the node that it was sent to, or 0. */

    struct ebb_error *failure;
    ebb_reply_fn *done;
    void *context;
    LIST_ENTRY(ebb_overlay_call) entry;
};

/* What the box repeats, so that none of it can be changed on the way. */
static void put_identity(struct ebb_buffer *out, const struct envelope *envelope)
{
    ebb_put_key(out, &envelope->from);
    ebb_put_count(out, envelope->kind);
    ebb_put_count(out, envelope->call);
}

static void put_envelope(struct ebb_buffer *out, const struct envelope *envelope)
{
    ebb_frame_start(out, EBB_FRAME_ROUTED);
    ebb_put_count(out, envelope->hops);
    ebb_put_key(out, &envelope->to);
    put_identity(out, envelope);
    ebb_buffer_add_text(out, envelope->box);
}

static const unsigned char *shared_key(const struct ebb_overlay *overlay, struct ebb_peer *peer)
{
    if (!peer->has_shared_key)
        peer->has_shared_key = crypto_box_beforenm(peer->shared_key.bytes, peer->link_key.bytes,
                                                   overlay->setup.keys->link_secret.bytes) == 0;
    return peer->has_shared_key ? peer->shared_key.bytes : NULL;
}

/* The link by which `key` is reached, or NULL. */
static struct ebb_link *way_to(struct ebb_overlay *overlay, const struct ebb_key *key)
{
    const struct ebb_peer *peer = ebb_atlas_find(ebb_overlay_atlas(overlay), key);
    struct ebb_link *link =
        peer != NULL && peer->next_hop != NULL ? ebb_link_to(overlay, &peer->next_hop->key) : NULL;
    if (link != NULL)
        link->used = overlay->now;
    return link;
}

static bool send_sealed(struct ebb_overlay *overlay, struct ebb_link *link,
                        const struct envelope *envelope, struct ebb_text content)
{
    const unsigned char *key = shared_key(overlay, ebb_atlas_find(overlay->atlas, &envelope->to));
    struct ebb_buffer frame = {0};
    put_envelope(&frame, envelope);
    size_t start = frame.length;
    randombytes_buf(ebb_buffer_extend(&frame, NONCE_BYTES), NONCE_BYTES);
    ebb_buffer_extend(&frame, crypto_box_MACBYTES);
    size_t plain = frame.length;
    put_identity(&frame, envelope);
    ebb_buffer_add_text(&frame, content);
    unsigned char *bytes = (unsigned char *)frame.bytes;
    bool sent =
        key != NULL &&
        crypto_box_detached_afternm(bytes + plain, bytes + start + NONCE_BYTES, bytes + plain,
                                    frame.length - plain, bytes + start, key) == 0 &&
        ebb_link_send(overlay, link, ebb_buffer_text(&frame));
    ebb_buffer_free(&frame);
    return sent;
}

/* The content lives in `plain`. */
static bool open_box(struct ebb_overlay *overlay, const struct envelope *envelope,
                     struct ebb_buffer *plain, struct ebb_text *content)
{
    struct ebb_peer *peer = ebb_atlas_find(ebb_overlay_atlas(overlay), &envelope->from);
    const unsigned char *key = peer != NULL ? shared_key(overlay, peer) : NULL;
    const unsigned char *box = (const unsigned char *)envelope->box.bytes;
    put_identity(plain, envelope);
    size_t identity = plain->length, sealed = envelope->box.length - NONCE_BYTES;
    if (key == NULL || envelope->box.length < NONCE_BYTES + crypto_box_MACBYTES + identity)
        return false;
    char *opened = ebb_buffer_extend(plain, sealed - crypto_box_MACBYTES);
    *content = ebb_text_after(ebb_buffer_text(plain), 2 * identity);
    return crypto_box_open_easy_afternm((unsigned char *)opened, box + NONCE_BYTES, sealed, box,
                                        key) == 0 &&
           memcmp(opened, plain->bytes, identity) == 0;
}

static bool is_about_rules(struct ebb_text request)
{
    return request.length > 0 && request.bytes[0] == EBB_RULES_CALL;
}

static void try_to_send(struct ebb_overlay_call *call)
{
    struct ebb_overlay *overlay = call->overlay;
    struct ebb_peer *peer = ebb_atlas_find(ebb_overlay_atlas(overlay), &call->to);
    if (peer == NULL)
        return;
    if (!is_about_rules(ebb_buffer_text(&call->request)))
        ebb_links_want_direct(overlay, peer);
    struct ebb_link *link = way_to(overlay, &call->to);
    struct envelope envelope = {0, overlay->setup.keys->key, call->to, REQUEST, call->number};
    call->sent =
        link != NULL && send_sealed(overlay, link, &envelope, ebb_buffer_text(&call->request));
    if (call->sent) {
        call->first_hop = link->key;
        call->run = 0;
    }
}

enum ebb_status ebb_overlay_call(struct ebb_overlay *overlay, struct ebb_text node_key,
                                 struct ebb_text request, int64_t timeout, ebb_reply_fn *done,
                                 void *context, struct ebb_overlay_call **call,
                                 struct ebb_error *error)
{
    struct ebb_key key = ebb_key_from(node_key);
    const struct ebb_peer *peer = ebb_atlas_find(ebb_overlay_atlas(overlay), &key);
    if (overlay->stopping)
        return ebb_fail(error, EBB_BUSY, "the node is stopping");
    if (peer == NULL)
        return ebb_fail(error, EBB_NOT_FOUND, "its node is no longer in the network");
    if (request.length > EBB_MAX_CALL_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "a call to another node is limited to 17 MiB");
    if (overlay->call_count == MOST_CALLS)
        return ebb_fail(error, EBB_BUSY, "%d calls to other nodes are under way", MOST_CALLS);
    ebb_overlay_note_time(overlay);
    struct ebb_overlay_call *made = *call = ebb_alloc(sizeof *made);
    *made = (struct ebb_overlay_call){.overlay = overlay,
                                      .number = ++overlay->last_call,
                                      .to = key,
                                      .route_deadline = overlay->now + ROUTE_PATIENCE,
                                      .deadline = overlay->now + EBB_MS(timeout),
                                      .done = done,
                                      .context = context};
    memcpy(made->name, peer->name, sizeof made->name);
    ebb_buffer_add_text(&made->request, request);
    LIST_INSERT_HEAD(&overlay->calls, made, entry);
    overlay->call_count++;
    try_to_send(made);
    return EBB_OK;
}

void ebb_overlay_cancel(struct ebb_overlay_call **call)
{
    if (*call == NULL)
        return;
    LIST_REMOVE(*call, entry);
    (*call)->overlay->call_count--;
    ebb_buffer_free(&(*call)->request);
    free((*call)->failure);
    free(*call);
    *call = NULL;
}

static void finish(struct ebb_overlay_call *call, struct ebb_text reply,
                   const struct ebb_error *failure)
{
    ebb_reply_fn *done = call->done;
    void *context = call->context;
    ebb_overlay_cancel(&call);
    done(context, reply, failure);
}

/* A call that may have arrived is never sent again. */
static enum ebb_status tend(struct ebb_overlay_call *call, struct ebb_error *error)
{
    struct ebb_overlay *overlay = call->overlay;
    if (overlay->stopping)
        return ebb_fail(error, EBB_BUSY, "the node is stopping");
    if (!call->sent)
        try_to_send(call);
    if (!call->sent)
        return overlay->now < call->route_deadline && overlay->now < call->deadline
                   ? EBB_OK
                   : ebb_fail(error, EBB_IO, "the node %s is unreachable", call->name);
    const struct ebb_peer *peer = ebb_atlas_find(ebb_overlay_atlas(overlay), &call->to);
    if (peer == NULL || peer->next_hop == NULL || (call->run != 0 && call->run != peer->run) ||
        ebb_link_to(overlay, &call->first_hop) == NULL)
        return ebb_fail(error, EBB_IO,
                        "the node %s became unreachable during the call, which it may have made",
                        call->name);
    /* Just after a node's start, its page may still be the one from before. */
    call->run = overlay->now < call->route_deadline ? 0 : peer->run;
    if (overlay->now >= call->deadline)
        return ebb_fail(error, EBB_IO, "the node %s did not answer in time", call->name);
    return EBB_OK;
}

/* A callback may cancel or make any call, so the failed are set apart before any is told. */
void ebb_calls_tick(struct ebb_overlay *overlay)
{
    LIST_HEAD(, ebb_overlay_call) failed = LIST_HEAD_INITIALIZER(failed);
    struct ebb_error error;
    for (struct ebb_overlay_call *call = LIST_FIRST(&overlay->calls), *next; call != NULL;
         call = next) {
        next = LIST_NEXT(call, entry);
        if (tend(call, &error) == EBB_OK)
            continue;
        call->failure = memcpy(ebb_alloc(sizeof error), &error, sizeof error);
        LIST_REMOVE(call, entry);
        LIST_INSERT_HEAD(&failed, call, entry);
    }
    while (!LIST_EMPTY(&failed)) {
        error =
            *LIST_FIRST(&failed)->failure; // NOLINT(clang-analyzer-unix.Malloc): it is unlinked.
        finish(LIST_FIRST(&failed), EBB_TEXT(""), &error);
    }
}

void ebb_overlay_fail_calls(struct ebb_overlay *overlay)
{
    overlay->stopping = true;
    ebb_calls_tick(overlay);
}

void ebb_overlay_serve(struct ebb_overlay *overlay, ebb_serve_fn *serve, void *context)
{
    overlay->server = (struct ebb_call_server){serve, context};
}

void ebb_overlay_serve_rules(struct ebb_overlay *overlay, ebb_serve_fn *serve, void *context)
{
    overlay->rules_server = (struct ebb_call_server){serve, context};
}

void ebb_overlay_answer(struct ebb_overlay *overlay, const struct ebb_overlay_caller *caller,
                        struct ebb_text reply)
{
    struct envelope envelope = {0, overlay->setup.keys->key, caller->key, REPLY, caller->call};
    ebb_overlay_note_time(overlay);
    struct ebb_link *link = way_to(overlay, &caller->key);
    if (link == NULL || reply.length > EBB_MAX_CALL_BYTES)
        overlay->counts.unsent++;
    else
        send_sealed(overlay, link, &envelope, reply);
}

static bool send_as_it_is(struct ebb_overlay *overlay, struct ebb_link *link,
                          const struct envelope *envelope)
{
    struct ebb_buffer frame = {0};
    put_envelope(&frame, envelope);
    bool sent = ebb_link_send(overlay, link, ebb_buffer_text(&frame));
    ebb_buffer_free(&frame);
    return sent;
}

/* Tells the caller that its request went no further, so that it may try again. */
static void bounce(struct ebb_overlay *overlay, struct ebb_link *back,
                   const struct envelope *request)
{
    struct envelope envelope = {0, request->to, request->from, BOUNCE, request->call};
    overlay->counts.unsent++;
    if (request->kind == REQUEST)
        send_as_it_is(overlay, back, &envelope);
}

static void relay(struct ebb_overlay *overlay, struct ebb_link *from, struct envelope *envelope)
{
    struct ebb_link *link = ++envelope->hops < EBB_MAX_HOPS ? way_to(overlay, &envelope->to) : NULL;
    if (link != NULL && send_as_it_is(overlay, link, envelope))
        overlay->counts.relayed++;
    else
        bounce(overlay, from, envelope);
}

static struct ebb_overlay_call *find_call(const struct ebb_overlay *overlay,
                                          const struct envelope *envelope)
{
    struct ebb_overlay_call *call;
    LIST_FOREACH(call, &overlay->calls, entry)
    {
        if (call->number == envelope->call && ebb_key_equal(&call->to, &envelope->from))
            break;
    }
    return call;
}

static void take_request(struct ebb_overlay *overlay, const struct envelope *envelope,
                         struct ebb_text content)
{
    const struct ebb_call_server *server = &overlay->server;
    if (is_about_rules(content) && overlay->rules_server.serve != NULL)
        server = &overlay->rules_server;
    else /* A node that only dials out gets a direct link by being the one to dial. */
        ebb_links_want_direct(overlay, ebb_atlas_find(overlay->atlas, &envelope->from));
    server->serve(server->context, &(struct ebb_overlay_caller){envelope->from, envelope->call},
                  content);
}

void ebb_calls_take(struct ebb_overlay *overlay, struct ebb_link *link, struct ebb_reader *in)
{
    struct envelope envelope = {.hops = (unsigned)ebb_get_count(in, EBB_MAX_HOPS)};
    envelope.to = ebb_get_key(in);
    envelope.from = ebb_get_key(in);
    envelope.kind = (enum kind)ebb_get_count(in, BOUNCE);
    envelope.call = ebb_get_count(in, UINT64_MAX);
    envelope.box = in->rest;
    link->used = overlay->now;
    if (in->failed)
        return;
    if (!ebb_key_equal(&envelope.to, &overlay->setup.keys->key)) {
        relay(overlay, link, &envelope);
        return;
    }
    if (envelope.kind == REQUEST && (overlay->server.serve == NULL || overlay->stopping ||
                                     way_to(overlay, &envelope.from) == NULL)) {
        bounce(overlay, link, &envelope); /* It could not be answered yet. */
        return;
    }
    struct ebb_overlay_call *call = envelope.kind != REQUEST ? find_call(overlay, &envelope) : NULL;
    struct ebb_buffer plain = {0};
    struct ebb_text content;
    if (envelope.kind == BOUNCE) {
        if (call != NULL)
            call->sent = false;
    } else if (ebb_require(in, open_box(overlay, &envelope, &plain, &content))) {
        if (envelope.kind == REQUEST)
            take_request(overlay, &envelope, content);
        else if (call != NULL)
            finish(call, content, NULL);
    }
    ebb_buffer_free(&plain);
}
