#include "node/tunnel/endpoint.h"

#include <curl/curl.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/url.h"
#include "eventmgr/outbound.h"

enum { ADDED_HEADERS = 2 };

/* Keeps the scheme, host and port of `endpoint`, whatever the path holds. Returns NULL, or a URL
 * for curl_free. */
static char *url_with_path(const char *endpoint, struct ebb_text path_and_query)
{
    char *path = ebb_must(strndup(path_and_query.bytes, path_and_query.length));
    char *query = strchr(path, '?'), *url = NULL;
    if (query != NULL)
        *query++ = '\0';
    CURLU *parts = ebb_must(curl_url());
    bool made = curl_url_set(parts, CURLUPART_URL, endpoint, 0) == CURLUE_OK &&
                curl_url_set(parts, CURLUPART_PATH, path, 0) == CURLUE_OK &&
                curl_url_set(parts, CURLUPART_QUERY, query, 0) == CURLUE_OK &&
                curl_url_get(parts, CURLUPART_URL, &url, 0) == CURLUE_OK;
    curl_url_cleanup(parts);
    free(path);
    return made ? url : NULL;
}

/* In the poster's form. The list is the caller's, and borrows from the request. */
static const char **list_headers(const struct ebb_hid_request *request, const char *pass)
{
    struct ebb_header header;
    size_t count = ADDED_HEADERS;
    for (struct ebb_text rest = request->headers; ebb_headers_next(&rest, &header);)
        count++;
    const char **list = ebb_alloc((2 * count + 1) * sizeof *list), **next = list;
    for (struct ebb_text rest = request->headers; ebb_headers_next(&rest, &header);) {
        if (ebb_header_is_passed_on(ebb_text_of(header.name))) {
            *next++ = header.name;
            *next++ = header.value;
        }
    }
    if (pass != NULL) {
        *next++ = EBB_PASS_HEADER;
        *next++ = pass;
    }
    *next++ = "Via"; /* It ends the loop of an endpoint that leads back into the tunnel. */
    *next = EBB_TUNNEL_VIA;
    return list;
}

enum ebb_status ebb_endpoint_call(struct ebb_poster *poster, const char *endpoint, const char *pass,
                                  const struct ebb_hid_request *request, ebb_post_fn *done,
                                  void *context, struct ebb_post **post, struct ebb_error *error)
{
    EBB_TRY(ebb_url_check(ebb_text_of(endpoint), error));
    bool get = request->method == EBB_HID_GET;
    char *url = get ? url_with_path(endpoint, request->path) : NULL;
    if (get && url == NULL)
        return ebb_fail(error, EBB_INVALID, "\"%.*s\" is not a path", EBB_QUOTE(request->path));
    struct ebb_buffer target = {0};
    ebb_url_extend(&target, endpoint, request->path);
    const char **headers = list_headers(request, pass);
    struct ebb_post_request posting = {.url = get ? url : target.bytes,
                                       .headers = headers,
                                       .timeout = request->timeout,
                                       .most_reply_bytes = request->most_reply_bytes,
                                       .stop_at_most = true,
                                       .only_once = request->method != EBB_HID_NOTIFY,
                                       .unmarked = request->caller != NULL &&
                                                   request->caller->kind == EBB_CALLER_LOCAL,
                                       .to_self = pass != NULL,
                                       .done = done,
                                       .context = context};
    if (!get)
        posting.body = request->body.length > 0 ? request->body : EBB_TEXT("");
    *post = ebb_post_start(poster, &posting);
    free(headers);
    curl_free(url);
    ebb_buffer_free(&target);
    return *post != NULL ? EBB_OK : ebb_fail(error, EBB_IO, "libcurl refused the request");
}

enum ebb_status ebb_endpoint_read_reply(const struct ebb_post_result *result,
                                        struct ebb_buffer *headers, struct ebb_hid_reply *reply,
                                        struct ebb_error *error)
{
    if (result->cut_short)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "the endpoint's reply is past the limit of %zu bytes, which max-body sets "
                        "for all but notify",
                        result->body.length);
    if (result->status < EBB_LOWEST_STATUS || result->status > EBB_HIGHEST_STATUS)
        return ebb_fail(error, EBB_IO, "the HID's endpoint is unreachable: %s",
                        result->status == 0 ? result->failure : "it gave no final status");
    for (const char *const *name = ebb_headers_passed_back; *name != NULL; name++) {
        const char *value = ebb_post_header(result, *name);
        if (value != NULL) /* libcurl leaves a carriage return in an empty one. */
            ebb_headers_add(headers, ebb_text_of(*name), ebb_text_trim(ebb_text_of(value)));
    }
    *reply = (struct ebb_hid_reply){(int)result->status, ebb_buffer_text(headers), result->body};
    if (ebb_headers_check(reply->headers, error) != EBB_OK)
        return ebb_wrap(error, "the endpoint's reply");
    return EBB_OK;
}
