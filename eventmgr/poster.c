#include "eventmgr/poster.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/queue.h>

#include "core/buffer.h"
#include "core/clock.h"
#include "core/memory.h"

enum { IDLE_CONNECTIONS = 1024, RECEIVE_BUFFER_BYTES = 4096, MOST_SEND_BYTES = 64 * 1024 };

struct ebb_poster {
    struct event_base *base;
    CURLM *multi;
    struct event *timer;
    int64_t timeout;
    const struct ebb_outbound *outbound;
    LIST_HEAD(, ebb_post) posts;
};

struct ebb_post {
    struct ebb_poster *poster;
    struct ebb_post_request request;
    CURL *easy;
    struct curl_slist *headers;
    struct ebb_buffer reply;
    bool cut_short;
    bool tried;   /* Some address of its host was allowed. */
    char *denial; /* Why another was not, or NULL. */
    LIST_ENTRY(ebb_post) link;
    char failure[CURL_ERROR_SIZE];
};

static void free_post(struct ebb_post *post)
{
    LIST_REMOVE(post, link);
    curl_multi_remove_handle(post->poster->multi, post->easy);
    curl_easy_cleanup(post->easy);
    curl_slist_free_all(post->headers);
    ebb_buffer_free(&post->reply);
    free(post->denial);
    free(post);
}

static void report_denial(const struct ebb_post *post)
{
    const struct ebb_outbound *outbound = post->poster->outbound;
    char *url = NULL;
    curl_easy_getinfo(post->easy, CURLINFO_EFFECTIVE_URL, &url);
    if (outbound->on_denied != NULL)
        outbound->on_denied(outbound->context, url, post->denial);
}

static void finish(struct ebb_post *post, CURLcode code)
{
    struct ebb_post_result result = {
        .body = ebb_buffer_text(&post->reply), .cut_short = post->cut_short, .post = post};
    if (code == CURLE_OK)
        curl_easy_getinfo(post->easy, CURLINFO_RESPONSE_CODE, &result.status);
    long sent = 0;
    curl_easy_getinfo(post->easy, CURLINFO_REQUEST_SIZE, &sent);
    result.was_sent = sent > 0;
    result.failure = post->failure[0] != '\0' ? post->failure : curl_easy_strerror(code);
    if (post->denial != NULL && !post->tried) {
        result.failure = post->denial;
        report_denial(post);
    }
    post->request.done(post->request.context, &result);
    free_post(post);
}

static void drive(evutil_socket_t socket, short what, void *context)
{
    struct ebb_poster *poster = context;
    int count, ready = ((what & EV_READ) != 0 ? CURL_CSELECT_IN : 0) |
                       ((what & EV_WRITE) != 0 ? CURL_CSELECT_OUT : 0);
    curl_multi_socket_action(poster->multi, ready != 0 ? socket : CURL_SOCKET_TIMEOUT, ready,
                             &count);
    for (CURLMsg *message; (message = curl_multi_info_read(poster->multi, &count)) != NULL;) {
        char *post = NULL;
        if (message->msg == CURLMSG_DONE &&
            curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &post) == CURLE_OK)
            finish((struct ebb_post *)(void *)post, message->data.result);
    }
}

static int watch_socket(CURL *easy, curl_socket_t socket, int what, void *context, void *watcher)
{
    (void)easy;
    struct ebb_poster *poster = context;
    if (watcher != NULL)
        event_free(watcher);
    if (what == CURL_POLL_REMOVE)
        return 0;
    int events = ((what & CURL_POLL_IN) != 0 ? EV_READ : 0) |
                 ((what & CURL_POLL_OUT) != 0 ? EV_WRITE : 0) | EV_PERSIST;
    struct event *event = ebb_must(event_new(poster->base, socket, (short)events, drive, poster));
    curl_multi_assign(poster->multi, socket, event);
    /* An error here would fail every transfer; an unwatched socket only times its own out. */
    event_add(event, NULL);
    return 0;
}

static int set_timer(CURLM *multi, long delay, void *context)
{
    (void)multi;
    struct ebb_poster *poster = context;
    struct timeval timeout = ebb_timeval(delay);
    return delay < 0 ? evtimer_del(poster->timer) : evtimer_add(poster->timer, &timeout);
}

struct ebb_poster *ebb_poster_new(struct event_base *base, int64_t timeout,
                                  const struct ebb_outbound *outbound)
{
    struct ebb_poster *poster = ebb_alloc(sizeof *poster);
    poster->base = base;
    poster->timeout = timeout;
    poster->outbound = outbound;
    poster->timer = ebb_must(evtimer_new(base, drive, poster));
    poster->multi = ebb_must(curl_multi_init());
    curl_multi_setopt(poster->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(poster->multi, CURLMOPT_SOCKETDATA, poster);
    curl_multi_setopt(poster->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(poster->multi, CURLMOPT_TIMERDATA, poster);
    curl_multi_setopt(poster->multi, CURLMOPT_MAXCONNECTS, (long)IDLE_CONNECTIONS);
    return poster;
}

void ebb_poster_free(struct ebb_poster **poster)
{
    if (*poster == NULL)
        return;
    for (struct ebb_post *post = LIST_FIRST(&(*poster)->posts), *next; post != NULL; post = next) {
        next = LIST_NEXT(post, link);
        finish(post, CURLE_ABORTED_BY_CALLBACK);
    }
    curl_multi_cleanup((*poster)->multi);
    event_free((*poster)->timer);
    free(*poster);
    *poster = NULL;
}

static size_t keep_reply(char *bytes, size_t one, size_t length, void *context)
{
    (void)one;
    struct ebb_post *post = context;
    size_t room = post->request.most_reply_bytes - post->reply.length;
    post->cut_short |= length > room;
    ebb_buffer_add(&post->reply, bytes, length < room ? length : room);
    return post->cut_short && post->request.stop_at_most ? 0 : length;
}

static curl_socket_t open_if_allowed(void *context, curlsocktype purpose, struct curl_sockaddr *to)
{
    (void)purpose;
    struct ebb_post *post = context;
    struct ebb_error why;
    if (!post->request.to_self &&
        ebb_outbound_check(post->poster->outbound, &to->addr, &why) != EBB_OK) {
        post->denial = post->denial != NULL ? post->denial : ebb_strdup(why.message);
        return CURL_SOCKET_BAD;
    }
    post->tried = true;
    return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

static void add_line(struct ebb_post *post, const char *line)
{
    post->headers = ebb_must(curl_slist_append(post->headers, line));
}

/* To libcurl, "Name;" is an empty header, and "Name:" is none where it would add its own. */
static void add_headers(struct ebb_post *post)
{
    struct ebb_buffer line = {0};
    bool typed = false;
    for (const char *const *header = post->request.headers; *header != NULL; header += 2) {
        ebb_buffer_truncate(&line, 0);
        ebb_buffer_printf(&line, "%s%s%s", header[0], header[1][0] != '\0' ? ": " : ";", header[1]);
        add_line(post, line.bytes);
        typed = typed || strcasecmp(header[0], "Content-Type") == 0;
    }
    ebb_buffer_truncate(&line, 0);
    ebb_buffer_printf(&line, EBB_SENDER_HEADER ": %s", post->poster->outbound->mark);
    if (!post->request.unmarked)
        add_line(post, line.bytes);
    ebb_buffer_free(&line);
    if (!typed)
        add_line(post, "Content-Type:");
    if (post->request.only_once)
        add_line(post, "Connection: close");
    add_line(post, "Expect:"); /* Small servers mishandle 100-continue. */
}

static bool configure(struct ebb_post *post)
{
    const struct ebb_post_request *request = &post->request;
    CURL *easy = post->easy;
    int64_t timeout = request->timeout > 0 ? request->timeout : post->poster->timeout;
    size_t piece = request->body.length < MOST_SEND_BYTES ? request->body.length : MOST_SEND_BYTES;
    add_headers(post);
    return !curl_easy_setopt(easy, CURLOPT_URL, request->url) &&
           !curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https") &&
           !curl_easy_setopt(easy, CURLOPT_PROXY, "") &&
           !curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L) &&
           /* Or ending a transfer would wait, on the loop, for a name lookup that hangs. */
           !curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L) &&
           !curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
           !curl_easy_setopt(easy, CURLOPT_USERAGENT, "Ebbtide/" PACKAGE_VERSION) &&
           !curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)timeout) &&
           !curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)request->only_once) &&
           !curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, (long)request->only_once) &&
           !curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, (long)!request->to_self) &&
           !curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, request->to_self ? 0L : 2L) &&
           !curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER_BYTES) &&
           !curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)piece) &&
           !curl_easy_setopt(easy, CURLOPT_HTTPHEADER, post->headers) &&
           (request->body.bytes == NULL ||
            (!curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body.bytes) &&
             !curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, (long)request->body.length))) &&
           !curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, keep_reply) &&
           !curl_easy_setopt(easy, CURLOPT_WRITEDATA, post) &&
           !curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_if_allowed) &&
           !curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, post) &&
           !curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, post->failure) &&
           !curl_easy_setopt(easy, CURLOPT_PRIVATE, post);
}

struct ebb_post *ebb_post_start(struct ebb_poster *poster, const struct ebb_post_request *request)
{
    struct ebb_post *post = ebb_alloc(sizeof *post);
    post->poster = poster;
    post->request = *request;
    post->request.only_once |= request->to_self; /* No other request may inherit its connection. */
    LIST_INSERT_HEAD(&poster->posts, post, link);
    post->easy = ebb_must(curl_easy_init());
    if (!configure(post) || curl_multi_add_handle(poster->multi, post->easy) != CURLM_OK)
        ebb_post_cancel(&post);
    else /* libcurl has asked for the timer at once, which would be after the loop's next poll. */
        event_active(poster->timer, EV_TIMEOUT, 0);
    return post;
}

void ebb_post_cancel(struct ebb_post **post)
{
    if (*post == NULL)
        return;
    free_post(*post);
    *post = NULL;
}

const char *ebb_post_header(const struct ebb_post_result *result, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(result->post->easy, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK
               ? header->value
               : NULL;
}
