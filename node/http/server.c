#include "node/http/server.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>

#include "core/clock.h"
#include "core/memory.h"
#include "node/http/early_errors.h"
#include "node/http/routes.h"

enum {
    IDLE_SECONDS = 300,
    MOST_HEADER_BYTES = 64 * 1024,
    BACKLOG = 4096,
    ACCEPT_PAUSE_MS = 100,
    WRITE_BYTES = 256 * 1024,
};

struct ebb_server {
    struct evhttp *http;
    int64_t max_body;
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static enum ebb_status parse_address(const char *listen, union address *address,
                                     struct ebb_error *error)
{
    const char *colon = strrchr(listen, ':');
    int64_t port;
    if (colon == NULL || !ebb_text_to_integer(ebb_text_of(colon + 1), &port) || port < 0 ||
        port > UINT16_MAX)
        return ebb_fail(error, EBB_INVALID, "cannot listen on \"%.80s\": write HOST:PORT", listen);
    char *host = ebb_must(strndup(listen, (size_t)(colon - listen)));
    bool named = host[0] == '\0' || strcmp(host, "localhost") == 0;
    int length = sizeof *address;
    bool loopback =
        evutil_parse_sockaddr_port(named ? "127.0.0.1" : host, &address->any, &length) == 0 &&
        (address->any.sa_family == AF_INET ? ntohl(address->v4.sin_addr.s_addr) >> 24 == 127
                                           : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr));
    free(host);
    if (!loopback)
        return ebb_fail(error, EBB_INVALID,
                        "cannot listen on \"%.80s\": a node has no access control, so it listens "
                        "on loopback only (127.0.0.1 or [::1])",
                        listen);
    *(address->any.sa_family == AF_INET ? &address->v4.sin_port : &address->v6.sin6_port) =
        htons((uint16_t)port);
    return EBB_OK;
}

enum ebb_status ebb_server_check_address(const char *listen, struct ebb_error *error)
{
    union address address;
    return parse_address(listen, &address, error);
}

static void describe_address(const union address *address, struct ebb_buffer *out)
{
    char host[INET6_ADDRSTRLEN] = "";
    if (address->any.sa_family == AF_INET6) {
        ebb_buffer_printf(out, "[::1]:%u", ntohs(address->v6.sin6_port));
        return;
    }
    evutil_inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof host);
    ebb_buffer_printf(out, "%s:%u", host, ntohs(address->v4.sin_port));
}

static void resume_accepting(evutil_socket_t unused, short what, void *listener)
{
    (void)unused, (void)what;
    evconnlistener_enable(listener);
}

/* Out of descriptors, the listener stays ready and would spin. Clients wait in the backlog. */
static void pause_accepting(struct evconnlistener *listener, void *unused)
{
    (void)unused;
    struct timeval pause = ebb_timeval(ACCEPT_PAUSE_MS);
    if (event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting,
                        listener, &pause) == 0)
        evconnlistener_disable(listener);
}

static struct bufferevent *new_connection(struct event_base *base, void *context)
{
    struct ebb_server *server = context;
    struct bufferevent *connection = ebb_must(bufferevent_socket_new(base, -1, 0));
    bufferevent_set_max_single_write(connection, WRITE_BYTES);
    ebb_early_errors_watch(connection, &server->max_body);
    return connection;
}

static enum ebb_status listen_on(struct ebb_server *server, struct ebb_node *node,
                                 struct ebb_error *error)
{
    union address address;
    EBB_TRY(parse_address(node->settings->listen, &address, error));
    socklen_t length = address.any.sa_family == AF_INET ? sizeof address.v4 : sizeof address.v6;
    struct evconnlistener *listener = evconnlistener_new_bind(
        node->base, NULL, NULL, LEV_OPT_REUSEABLE | LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC,
        BACKLOG, &address.any, (int)length);
    if (listener != NULL)
        ebb_must(evhttp_bind_listener(server->http, listener));
    int on = 1; /* Connections inherit it. */
    if (listener == NULL ||
        setsockopt(evconnlistener_get_fd(listener), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) !=
            0 ||
        getsockname(evconnlistener_get_fd(listener), &address.any, &length) != 0)
        return ebb_fail(error, EBB_IO, "cannot listen on %s: %s; pick another with --listen",
                        node->settings->listen, strerror(errno));
    evconnlistener_set_error_cb(listener, pause_accepting);
    describe_address(&address, &node->address);
    return EBB_OK;
}

enum ebb_status ebb_server_start(struct ebb_node *node, struct ebb_server **server,
                                 struct ebb_error *error)
{
    struct ebb_server *made = *server = ebb_alloc(sizeof *made);
    made->http = ebb_must(evhttp_new(node->base));
    made->max_body = node->settings->max_body;
    evhttp_set_timeout(made->http, IDLE_SECONDS);
    evhttp_set_max_headers_size(made->http, MOST_HEADER_BYTES);
    evhttp_set_max_body_size(made->http, made->max_body);
    evhttp_set_allowed_methods(made->http, UINT16_MAX); /* Routes give the refusals. */
    evhttp_set_default_content_type(made->http, NULL);
    evhttp_set_bevcb(made->http, new_connection, made);
    evhttp_set_gencb(made->http, ebb_routes_serve, node);
    enum ebb_status status = listen_on(made, node, error);
    if (status != EBB_OK)
        ebb_server_stop(server);
    return status;
}

void ebb_server_stop(struct ebb_server **server)
{
    if (*server == NULL)
        return;
    evhttp_free((*server)->http);
    free(*server);
    *server = NULL;
}
