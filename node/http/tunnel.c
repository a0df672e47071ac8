/* Hydra's SOAP tunnel: passes a request on to the endpoint of a HID, and its reply back. */
#include <curl/curl.h>
#include <event2/keyvalq_struct.h>
#include <strings.h>

#include "core/memory.h"
#include "core/topic.h"
#include "eventmgr/outbound.h"
#include "node/http/routes.h"

#define VIA "1.1 ebbtide"

enum { MOST_CALLS = 256, MOST_HOPS = 4 };

static void release(struct ebb_exchange *exchange)
{
    ebb_buffer_free(exchange->state);
}

static bool is_passed_on(const char *name)
{
    static const char *const kept_back[] = {
        "Host",    "Connection", "Keep-Alive", "Content-Length", "Transfer-Encoding",   "TE",
        "Trailer", "Upgrade",    "Expect",     "Authorization",  "Proxy-Authorization", "Cookie",
        "Origin",
    };
    for (size_t i = 0; i < EBB_COUNT(kept_back); i++) {
        if (strcasecmp(name, kept_back[i]) == 0)
            return false;
    }
    return true;
}

/* Each pass adds a Via, which ends the loop of an endpoint that leads back into the tunnel. */
static enum ebb_status copy_headers(struct ebb_exchange *exchange, const char *const **headers,
                                    struct ebb_error *error)
{
    const struct evkeyval *first = evhttp_request_get_input_headers(exchange->request)->tqh_first;
    size_t count = 2, hops = 0;
    for (const struct evkeyval *header = first; header != NULL; header = header->next.tqe_next) {
        count++;
        hops += strcmp(header->value, VIA) == 0 ? 1 : 0;
    }
    if (hops >= MOST_HOPS)
        return ebb_fail(error, EBB_INVALID, "the endpoint leads back into the tunnel, in a loop");
    const char **next = ebb_arena_alloc(&exchange->arena, (2 * count + 1) * sizeof *next);
    *headers = next;
    for (const struct evkeyval *header = first; header != NULL; header = header->next.tqe_next) {
        if (is_passed_on(header->key)) {
            *next++ = header->key;
            *next++ = header->value;
        }
    }
    *next++ = "Connection"; /* libcurl sends a call again if a kept connection dies under it. */
    *next++ = "close";
    *next++ = "Via";
    *next = VIA;
    return EBB_OK;
}

/* Keeps the scheme, host and port of `url`, whatever the path holds. */
static enum ebb_status replace_path(struct ebb_buffer *url, const char *path, const char *query,
                                    struct ebb_error *error)
{
    CURLU *parts = ebb_must(curl_url());
    char *replaced = NULL;
    bool made = curl_url_set(parts, CURLUPART_URL, url->bytes, 0) == CURLUE_OK &&
                curl_url_set(parts, CURLUPART_PATH, path, 0) == CURLUE_OK &&
                curl_url_set(parts, CURLUPART_QUERY, query, 0) == CURLUE_OK &&
                curl_url_get(parts, CURLUPART_URL, &replaced, 0) == CURLUE_OK;
    ebb_buffer_truncate(url, 0);
    ebb_buffer_add_text(url, ebb_text_of(replaced));
    curl_free(replaced);
    curl_url_cleanup(parts);
    return made ? EBB_OK : ebb_fail(error, EBB_INVALID, "\"%.80s\" is not a path", path);
}

static enum ebb_status find_target(const struct ebb_exchange *exchange, struct ebb_db *db,
                                   bool post, struct ebb_buffer *url, struct ebb_error *error)
{
    struct ebb_text rest = exchange->operand, sender, hid, session;
    ebb_topic_take_level(&rest, &sender);
    bool has_more = ebb_topic_take_level(&rest, &hid);
    const char *path = has_more ? rest.bytes - 1 : "/";
    ebb_topic_take_level(&rest, &session);
    if (hid.length == 0 || (post && !ebb_text_is(session, "0")))
        return ebb_fail(error, EBB_INVALID,
                        "call /SOAPTunneling/SENDER/HID/0/; this version has no other session");
    EBB_TRY(ebb_directory_endpoint_of_hid(db, hid, url, error));
    EBB_TRY(ebb_outbound_check_url(ebb_buffer_text(url), error));
    if (post)
        return EBB_OK;
    return replace_path(
        url, path, evhttp_uri_get_query(evhttp_request_get_evhttp_uri(exchange->request)), error);
}

static enum ebb_status take_reply(struct ebb_exchange *exchange,
                                  const struct ebb_post_result *result, struct ebb_error *error)
{
    static const char *const passed_back[] = {"Content-Encoding", "Location"};
    if (result->status < 200)
        return ebb_fail(error, EBB_IO, "the HID's endpoint is unreachable: %s", result->failure);
    if (result->cut_short)
        return ebb_fail(error, EBB_TOO_LARGE, "the endpoint's reply is past the limit of max-body");
    const char *value = ebb_post_header(result, "Content-Type");
    if (value != NULL)
        exchange->content_type = ebb_arena_text(&exchange->arena, ebb_text_of(value)).bytes;
    for (size_t i = 0; i < EBB_COUNT(passed_back); i++) {
        if ((value = ebb_post_header(result, passed_back[i])) != NULL)
            ebb_exchange_add_header(exchange, passed_back[i], value);
    }
    /* Or a device's page would run in a browser as the node's own. */
    ebb_exchange_add_header(exchange, "Content-Security-Policy", "sandbox");
    exchange->code = (int)result->status;
    ebb_buffer_add_text(&exchange->reply, result->body);
    return EBB_OK;
}

static void on_reply(void *context, const struct ebb_post_result *result)
{
    struct ebb_exchange *exchange = context;
    exchange->node->tunnelled_calls--;
    ebb_exchange_proceed(exchange, take_reply(exchange, result, &exchange->job.error));
}

enum ebb_status ebb_route_tunnel(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    struct ebb_node *node = exchange->node;
    struct ebb_buffer *url = ebb_exchange_state(exchange, sizeof *url, release);
    bool post = evhttp_request_get_command(exchange->request) == EVHTTP_REQ_POST;
    struct ebb_post_request request = {.body = post ? exchange->body : (struct ebb_text){NULL, 0},
                                       .most_reply_bytes = (size_t)node->settings->max_body,
                                       .done = on_reply,
                                       .context = exchange};
    exchange->faults_as_soap = true;
    exchange->content_type = EBB_XML_TYPE;
    if (node->tunnelled_calls == MOST_CALLS)
        return ebb_fail(error, EBB_BUSY, "the tunnel is at its limit of %d calls", MOST_CALLS);
    EBB_TRY(find_target(exchange, db, post, url, error));
    EBB_TRY(copy_headers(exchange, &request.headers, error));
    request.url = url->bytes;
    if (ebb_post_start(node->tunnel, &request) == NULL)
        return ebb_fail(error, EBB_IO, "libcurl refused the request");
    node->tunnelled_calls++;
    ebb_exchange_hold(exchange);
    return EBB_OK;
}
