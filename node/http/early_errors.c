#include "node/http/early_errors.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/size.h"
#include "node/http/problem.h"

enum { LONGEST_PAGE = 512, MOST_PIECES = 8, DRAIN_SILENCE_MS = 5000 };

/* The status of libevent's page, or 0 if `output` holds anything else. A device's page that
 * comes through the tunnel may look the same, but has the header that every route's reply has. */
static int page_status(struct evbuffer *output, const struct evbuffer_cb_info *change)
{
    static const char ending[] = "</BODY></HTML>\n";
    size_t length = evbuffer_get_length(output), at = 0;
    if (change->n_added < sizeof ending || length > LONGEST_PAGE)
        return 0;
    char page[LONGEST_PAGE + 1];
    struct evbuffer_iovec pieces[MOST_PIECES]; /* The buffer's front is frozen: no copyout. */
    int count = evbuffer_peek(output, -1, NULL, pieces, MOST_PIECES);
    for (int i = 0; i < count && i < MOST_PIECES; at += pieces[i++].iov_len)
        memcpy(page + at, pieces[i].iov_base, pieces[i].iov_len);
    page[at] = '\0';
    if (at < sizeof ending || strcmp(page + at - strlen(ending), ending) != 0 ||
        strncmp(page, "HTTP/", 5) != 0 || strstr(page, "\r\n" EBB_ROUTED_HEADER ":") != NULL)
        return 0;
    return (int)strtol(page + strcspn(page, " "), NULL, 10);
}

static void replace_page(struct evbuffer *output, const struct evbuffer_cb_info *change,
                         void *max_body)
{
    int status = page_status(output, change);
    if (status == 0)
        return;
    char limit[EBB_SIZE_TEXT];
    struct ebb_error error;
    if (status == 413)
        ebb_error_set(&error, EBB_TOO_LARGE,
                      "the request body is past the limit of %s (max-body); send smaller batches",
                      ebb_size_format(*(const int64_t *)max_body, limit));
    else
        ebb_error_set(&error, EBB_INVALID,
                      "the request is not valid HTTP, or its headers are past the limit of 64 KiB");
    struct ebb_buffer body = {0};
    ebb_problem_write(&body, status, error.message);
    if (evbuffer_drain(output, evbuffer_get_length(output)) != 0) { /* Only TLS leaves it thawed. */
        evbuffer_unfreeze(output, 1);
        evbuffer_drain(output, evbuffer_get_length(output));
        evbuffer_freeze(output, 1);
    }
    evbuffer_add_printf(output,
                        "HTTP/1.1 %d %s\r\nContent-Type: " EBB_PROBLEM_TYPE "\r\n"
                        "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                        status, ebb_http_reason(status), body.length, body.bytes);
    ebb_buffer_free(&body);
}

static void drain(struct event_base *base, evutil_socket_t socket);

static void discard_input(evutil_socket_t socket, short what, void *base)
{
    char bytes[64 * 1024];
    if ((what & EV_READ) != 0 && read(socket, bytes, sizeof bytes) > 0)
        drain(base, socket);
    else
        close(socket);
}

static void drain(struct event_base *base, evutil_socket_t socket)
{
    struct timeval silence = ebb_timeval(DRAIN_SILENCE_MS);
    if (event_base_once(base, socket, EV_READ, discard_input, base, &silence) != 0)
        close(socket);
}

/* A second descriptor keeps the socket open after libevent has closed its own. */
static void linger(struct evbuffer *output, const struct evbuffer_cb_info *change, void *connection)
{
    if (page_status(output, change) == 0)
        return;
    int copy = fcntl(bufferevent_getfd(connection), F_DUPFD_CLOEXEC, 0);
    if (copy >= 0)
        drain(bufferevent_get_base(connection), copy);
}

void ebb_early_errors_watch(struct bufferevent *connection, int64_t *max_body)
{
    /* The callback added last runs first, and so still sees the page. */
    ebb_must(evbuffer_add_cb(bufferevent_get_output(connection), replace_page, max_body));
    ebb_must(evbuffer_add_cb(bufferevent_get_output(connection), linger, connection));
}
