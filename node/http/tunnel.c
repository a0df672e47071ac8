/* Hydra's SOAP tunnel: passes a request on to a HID, and its reply back. */
#include "node/tunnel/tunnel.h"

#include <event2/keyvalq_struct.h>
#include <stdlib.h>
#include <strings.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/topic.h"
#include "node/http/routes.h"
#include "node/tunnel/patience.h"

static void take_reply(struct ebb_exchange *exchange, const struct ebb_hid_reply *reply)
{
    struct ebb_text rest = reply->headers;
    for (struct ebb_header header; ebb_headers_next(&rest, &header);) {
        if (strcasecmp(header.name, "Content-Type") == 0)
            exchange->content_type =
                ebb_arena_text(&exchange->arena, ebb_text_of(header.value)).bytes;
        else if (ebb_header_is_passed_back(ebb_text_of(header.name)))
            ebb_exchange_add_header(exchange, header.name, header.value);
    }
    /* Or a device's page would run in a browser as the node's own. */
    ebb_exchange_add_header(exchange, "Content-Security-Policy", "sandbox");
    exchange->code = reply->status;
    ebb_buffer_add_text(&exchange->reply, reply->body);
}

static void on_reply(void *context, const struct ebb_hid_reply *reply,
                     const struct ebb_error *failure)
{
    struct ebb_exchange *exchange = context;
    if (failure != NULL)
        exchange->job.error = *failure;
    else
        take_reply(exchange, reply);
    ebb_exchange_proceed(exchange, failure != NULL ? failure->status : EBB_OK);
}

static void copy_headers(const struct ebb_exchange *exchange, struct ebb_buffer *headers)
{
    for (const struct evkeyval *header =
             evhttp_request_get_input_headers(exchange->request)->tqh_first;
         header != NULL; header = header->next.tqe_next) {
        if (ebb_header_is_passed_on(ebb_text_of(header->key)))
            ebb_headers_add(headers, ebb_text_of(header->key), ebb_text_of(header->value));
    }
}

/* A GET has no session: all that follows the HID is the path to fetch. */
static void copy_path(const struct ebb_exchange *exchange, struct ebb_text rest,
                      struct ebb_buffer *path)
{
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(exchange->request));
    ebb_buffer_add_char(path, '/');
    ebb_buffer_add_text(path, rest);
    if (query != NULL)
        ebb_buffer_printf(path, "?%s", query);
}

/* Some clients' URL builders escape the colons of a session's id, or keep the space after a HID. */
static struct ebb_text decoded(struct ebb_exchange *exchange, struct ebb_text segment)
{
    if (segment.length == 0 || memchr(segment.bytes, '%', segment.length) == NULL)
        return segment;
    char *plain =
        ebb_must(evhttp_uridecode(ebb_arena_text(&exchange->arena, segment).bytes, 0, NULL));
    segment = ebb_arena_text(&exchange->arena, ebb_text_of(plain));
    free(plain);
    return segment;
}

enum ebb_status ebb_route_tunnel(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    (void)db;
    struct ebb_node *node = exchange->node;
    bool post = evhttp_request_get_command(exchange->request) == EVHTTP_REQ_POST;
    exchange->faults_as_soap = true;
    exchange->content_type = EBB_XML_TYPE;

    struct ebb_text rest = exchange->operand, sender, hid, session = EBB_TEXT(EBB_NO_SESSION);
    ebb_topic_take_level(&rest, &sender);
    ebb_topic_take_level(&rest, &hid);
    if (post)
        ebb_topic_take_level(&rest, &session);
    if (hid.length == 0 || session.length == 0)
        return ebb_fail(error, EBB_INVALID,
                        "POST to /SOAPTunneling/SENDER/HID/SESSION/, where the session may be 0, "
                        "or GET /SOAPTunneling/SENDER/HID/PATH");
    hid = decoded(exchange, hid);
    EBB_TRY(ebb_sessions_admit(node->sessions, decoded(exchange, session), hid,
                               ebb_monotonic_time(), error));

    struct ebb_buffer headers = {0}, path = {0};
    copy_headers(exchange, &headers);
    if (!post)
        copy_path(exchange, rest, &path);
    struct ebb_hid_request request = {.method = post ? EBB_HID_POST : EBB_HID_GET,
                                      .hid = hid,
                                      .path = ebb_buffer_text(&path),
                                      .headers = ebb_buffer_text(&headers),
                                      .body = post ? exchange->body : EBB_TEXT(""),
                                      .timeout = EBB_TUNNEL_TIMEOUT_MS,
                                      .most_reply_bytes = (size_t)node->settings->max_body,
                                      .caller = &exchange->caller};
    enum ebb_status status =
        ebb_tunnel_call(node->tunnel, &request, on_reply, exchange, NULL, error);
    ebb_buffer_free(&headers);
    ebb_buffer_free(&path);
    if (status == EBB_OK)
        ebb_exchange_hold(exchange);
    if (status != EBB_NOT_FOUND)
        return status;
    if (exchange->state == NULL)
        ebb_exchange_state(exchange, sizeof(struct ebb_patience), NULL);
    return ebb_look_again(exchange, exchange->state, EBB_HID_PATIENCE_MS, ebb_route_tunnel)
               ? EBB_OK
               : status;
}
