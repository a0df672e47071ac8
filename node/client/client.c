#include "node/client/client.h"

#include <stdlib.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/url.h"
#include "node/client/document.h"

enum { CONNECT_TIMEOUT_MS = 5000, RECEIVE_BUFFER_BYTES = 256 * 1024 };

struct ebb_client {
    CURL *easy;
    struct ebb_buffer base_url;
    struct ebb_buffer shown_url;
    struct ebb_buffer authorization;
    char *ca_file;
    struct curl_slist *headers;
    char failure[CURL_ERROR_SIZE];
    struct ebb_buffer reply; /* When streaming, the line that is not yet whole. */

    const struct ebb_call *call;
    struct ebb_error *error;
    enum ebb_status status; /* Of the callbacks. */
    bool hung_up;
    bool was_sent;
    int64_t heard_at;
};

struct ebb_client *ebb_client_new(const char *url, const char *token)
{
    struct ebb_client *client = ebb_alloc(sizeof *client);
    struct ebb_text base = ebb_text_of(url);
    while (base.length > 0 && base.bytes[base.length - 1] == '/')
        base.length--;
    client->easy = ebb_must(curl_easy_init());
    ebb_buffer_add_text(&client->base_url, base);
    ebb_url_redact(&client->shown_url, base);
    if (token != NULL)
        ebb_buffer_printf(&client->authorization, "Authorization: Bearer %.*s",
                          (int)strcspn(token, "\r\n"), token);
    return client;
}

void ebb_client_trust(struct ebb_client *client, const char *ca_file)
{
    free(client->ca_file);
    client->ca_file = ca_file != NULL ? ebb_strdup(ca_file) : NULL;
}

void ebb_client_free(struct ebb_client **client)
{
    if (*client == NULL)
        return;
    curl_easy_cleanup((*client)->easy);
    ebb_buffer_free(&(*client)->base_url);
    ebb_buffer_free(&(*client)->authorization);
    ebb_buffer_free(&(*client)->reply);
    ebb_buffer_free(&(*client)->shown_url);
    curl_slist_free_all((*client)->headers);
    free((*client)->ca_file);
    free(*client);
    *client = NULL;
}

static long reply_status(const struct ebb_client *client)
{
    long status = 0;
    curl_easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static void pass_lines(struct ebb_client *client)
{
    const struct ebb_call *call = client->call;
    char *line = client->reply.bytes, *end = line + client->reply.length, *feed;
    while (client->status == EBB_OK && !client->hung_up &&
           (feed = memchr(line, '\n', (size_t)(end - line))) != NULL) {
        *feed = '\0';
        client->status = call->on_line(
            call->context, (struct ebb_text){line, (size_t)(feed - line)}, client->error);
        line = feed + 1;
    }
    memmove(client->reply.bytes, line, (size_t)(end - line));
    ebb_buffer_truncate(&client->reply, (size_t)(end - line));
    if (client->status == EBB_OK && call->after_lines != NULL)
        client->status = call->after_lines(call->context, client->error);
}

static size_t receive(char *bytes, size_t one, size_t length, void *context)
{
    (void)one;
    struct ebb_client *client = context;
    const struct ebb_call *call = client->call;
    if (call->on_bytes != NULL && reply_status(client) / 100 == 2)
        client->status =
            call->on_bytes(call->context, (struct ebb_text){bytes, length}, client->error);
    else
        ebb_buffer_add(&client->reply, bytes, length);
    if (length > 0 && call->on_line != NULL && reply_status(client) / 100 == 2)
        pass_lines(client);
    client->heard_at = ebb_monotonic_time(); /* Time in the callbacks is no silence. */
    return client->status == EBB_OK && !client->hung_up ? length : 0;
}

/* libcurl calls this about once a second. Its own low-speed limit is too coarse for heartbeats. */
static int check_silence(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                         curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    const struct ebb_client *client = context;
    return ebb_monotonic_time() - client->heard_at >= EBB_SILENCE_MS;
}

static int check_repeat(void *context, char *node, char *own, int node_port, int own_port)
{
    (void)node, (void)own, (void)node_port, (void)own_port;
    struct ebb_client *client = context;
    if (client->was_sent && client->call->only_once)
        return CURL_PREREQFUNC_ABORT;
    client->was_sent = true;
    return CURL_PREREQFUNC_OK;
}

static bool configure(struct ebb_client *client, const char *url)
{
    const struct ebb_call *call = client->call;
    CURL *easy = client->easy;
    curl_easy_reset(easy);
    if (call->body.length > 0 &&
        (curl_easy_setopt(easy, CURLOPT_POSTFIELDS, call->body.bytes) ||
         curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, (long)call->body.length)))
        return false;
    if (client->ca_file != NULL && (curl_easy_setopt(easy, CURLOPT_CAINFO, client->ca_file) ||
                                    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL)))
        return false;
    return !(curl_easy_setopt(easy, CURLOPT_URL, url) ||
             curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, client->failure) ||
             curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https") ||
             curl_easy_setopt(easy, CURLOPT_PROXY, "") ||
             curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L) || /* So that `| head` ends us quietly. */
             /* A name such as ".." must not lead to another route. */
             curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L) ||
             /* Or a call that has timed out would still wait for a name lookup that hangs. */
             curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L) ||
             curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L) ||
             curl_easy_setopt(easy, CURLOPT_NOPROGRESS, (long)!call->heeds_silence) ||
             curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, check_silence) ||
             curl_easy_setopt(easy, CURLOPT_XFERINFODATA, client) ||
             curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, check_repeat) ||
             curl_easy_setopt(easy, CURLOPT_PREREQDATA, client) ||
             curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, call->method) ||
             curl_easy_setopt(easy, CURLOPT_HTTPHEADER, client->headers) ||
             curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS) ||
             curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)call->timeout) ||
             curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER_BYTES) ||
             curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive) ||
             curl_easy_setopt(easy, CURLOPT_WRITEDATA, client));
}

static struct curl_slist *make_headers(const struct ebb_client *client)
{
    const struct ebb_call *call = client->call;
    struct ebb_buffer type = {0};
    ebb_buffer_printf(&type, "Content-Type: %s",
                      call->content_type != NULL ? call->content_type : "application/json");
    const char *lines[] = {type.bytes, "Expect:", client->authorization.bytes, call->header};
    struct curl_slist *headers = NULL;
    for (size_t i = 0; i < EBB_COUNT(lines); i++) {
        if (lines[i] != NULL)
            headers = ebb_must(curl_slist_append(headers, lines[i]));
    }
    ebb_buffer_free(&type);
    return headers;
}

static enum ebb_status describe_refusal(const struct ebb_client *client, struct ebb_error *error)
{
    long code = reply_status(client);
    enum ebb_status status = code == 401 || code == 403 ? EBB_DENIED
                             : code == 404              ? EBB_NOT_FOUND
                             : code >= 500              ? EBB_BUSY
                                                        : EBB_INVALID;
    yajl_val problem = yajl_tree_parse(ebb_client_reply(client).bytes, NULL, 0);
    const char *detail = ebb_member_text(problem, "detail");
    if (detail != NULL)
        ebb_error_set(error, status, "%s", detail);
    else
        ebb_error_set(error, status, "%s answered HTTP %ld", client->shown_url.bytes, code);
    yajl_tree_free(problem);
    return status;
}

static enum ebb_status describe_failure(const struct ebb_client *client, CURLcode code,
                                        struct ebb_error *error)
{
    const char *url = ebb_buffer_text(&client->shown_url).bytes;
    if (code == CURLE_COULDNT_CONNECT)
        return ebb_fail(error, EBB_IO,
                        "cannot connect to a node at %s; start one with \"ebbtide run\", or name "
                        "it with --url",
                        url);
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return ebb_fail(error, EBB_IO, "%s: the connection was lost without an answer", url);
    /* Trying again would not help with these two. */
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return ebb_fail(error, EBB_INVALID, "%s: %s; for a private authority, give --ca-file", url,
                        client->failure);
    if (code == CURLE_SSL_CACERT_BADFILE && client->ca_file != NULL)
        return ebb_fail(error, EBB_INVALID, "cannot read certificates from %s", client->ca_file);
    bool is_mute = (code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR) &&
                   reply_status(client) == 0 && strncmp(url, "http:", 5) == 0;
    return ebb_fail(error, EBB_IO, "%s: %s%s", url, curl_easy_strerror(code),
                    is_mute ? " (a node with tls-cert takes only https://)" : "");
}

CURL *ebb_client_begin(struct ebb_client *client, const struct ebb_call *call,
                       struct ebb_error *error)
{
    struct ebb_buffer url = {0};
    client->call = call;
    client->error = error;
    client->status = EBB_OK;
    client->hung_up = client->was_sent = false;
    client->heard_at = ebb_monotonic_time();
    ebb_buffer_truncate(&client->reply, 0);
    ebb_buffer_printf(&url, "%s%s", ebb_buffer_text(&client->base_url).bytes, call->path);
    curl_slist_free_all(client->headers);
    client->headers = make_headers(client);
    bool configured = configure(client, url.bytes);
    ebb_buffer_free(&url);
    if (!configured)
        ebb_error_set(error, EBB_IO, "libcurl refused the request");
    return configured ? client->easy : NULL;
}

enum ebb_status ebb_client_end(struct ebb_client *client, CURLcode code)
{
    if (client->status != EBB_OK || client->hung_up)
        return client->status;
    if (code != CURLE_OK)
        return describe_failure(client, code, client->error);
    return reply_status(client) / 100 == 2 ? EBB_OK : describe_refusal(client, client->error);
}

enum ebb_status ebb_client_call(struct ebb_client *client, const struct ebb_call *call,
                                struct ebb_error *error)
{
    CURL *easy = ebb_client_begin(client, call, error);
    return easy != NULL ? ebb_client_end(client, curl_easy_perform(easy)) : EBB_IO;
}

void ebb_client_hang_up(struct ebb_client *client)
{
    client->hung_up = true;
}

struct ebb_text ebb_client_reply(const struct ebb_client *client)
{
    return ebb_buffer_text(&client->reply);
}

const char *ebb_client_reply_header(const struct ebb_client *client, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(client->easy, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK
               ? header->value
               : NULL;
}

static void add_escaped(struct ebb_buffer *path, const char *text)
{
    char *escaped = ebb_must(curl_easy_escape(NULL, text, 0));
    ebb_buffer_add_string(path, escaped);
    curl_free(escaped);
}

void ebb_path_add_segment(struct ebb_buffer *path, const char *segment)
{
    ebb_buffer_add_char(path, '/');
    add_escaped(path, segment);
}

void ebb_warn_of_star(const char *filter)
{
    if (filter != NULL && strchr(filter, '*') != NULL)
        fputs("ebbtide: warning: " EBB_STAR_HINT "\n", stderr);
}

void ebb_path_add_parameter(struct ebb_buffer *path, const char *name, const char *value)
{
    if (value == NULL)
        return;
    ebb_buffer_printf(path, "%c%s=", strchr(path->bytes, '?') != NULL ? '&' : '?', name);
    add_escaped(path, value);
}
