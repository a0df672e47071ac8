#include "node/http/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/clock.h"
#include "core/memory.h"
#include "core/report.h"
#include "node/http/early_errors.h"
#include "node/http/problem.h"
#include "node/http/routes.h"
#include "node/policy/policy.h"

enum {
    IDLE_SECONDS = 300,
    MOST_HEADER_BYTES = 64 * 1024,
    INPUT_SLACK_BYTES = 2 * MOST_HEADER_BYTES, /* For a header, and one read beyond it. */
    BACKLOG = 4096,
    ACCEPT_PAUSE_MS = 100,
    WRITE_BYTES = 256 * 1024,
    READ_AHEAD_BYTES = 4096,
};

struct ebb_server {
    struct evhttp *http;
    int64_t max_body;
    struct ebb_tls *tls; /* NULL for plain HTTP. */
    bool is_exposed;
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static enum ebb_status parse_address(const char *listen, struct ebb_ip *ip, uint16_t *port,
                                     struct ebb_error *error)
{
    const char *colon = strrchr(listen, ':');
    int64_t number;
    if (colon == NULL || !ebb_text_to_integer(ebb_text_of(colon + 1), &number) || number < 0 ||
        number > UINT16_MAX)
        return ebb_fail(error, EBB_INVALID, "cannot listen on \"%.80s\": write HOST:PORT", listen);
    struct ebb_text host = {listen, (size_t)(colon - listen)};
    if (host.length == 0 || ebb_text_is(host, "localhost"))
        host = EBB_TEXT("127.0.0.1");
    if (!ebb_ip_parse(ebb_text_is(host, "*") ? EBB_TEXT("0.0.0.0") : host, ip))
        return ebb_fail(
            error, EBB_INVALID,
            "cannot listen on \"%.80s\": give an address such as 127.0.0.1 or [::1], or "
            "0.0.0.0 or [::] for all; a name goes in public-name",
            listen);
    *port = (uint16_t)number;
    return EBB_OK;
}

enum ebb_status ebb_server_check(const struct ebb_settings *settings, struct ebb_error *error)
{
    struct ebb_ip ip;
    struct ebb_tls *tls;
    uint16_t port;
    if (parse_address(settings->listen, &ip, &port, error) != EBB_OK ||
        (!ebb_ip_is_loopback(&ip) && ebb_policy_require(settings, error) != EBB_OK))
        return ebb_settings_blame(settings, "listen", error);
    EBB_TRY(ebb_tls_open(&settings->policy, &tls, error));
    ebb_tls_free(&tls);
    return EBB_OK;
}

static socklen_t socket_address(const struct ebb_ip *ip, uint16_t port, union address *address)
{
    if (ebb_ip_is_v4(ip)) {
        address->v4 = (struct sockaddr_in){AF_INET, htons(port), {ip->v6.s6_addr32[3]}};
        return sizeof address->v4;
    }
    address->v6 = (struct sockaddr_in6){AF_INET6, htons(port), .sin6_addr = ip->v6};
    return sizeof address->v6;
}

static void name_node(const struct ebb_server *server, const union address *bound,
                      struct ebb_node *node)
{
    const struct ebb_strings *names = &node->settings->policy.public_names;
    const char *scheme = server->tls != NULL ? "https" : "http";
    char text[INET6_ADDRSTRLEN], host[sizeof text + 2];
    struct ebb_ip ip;
    int port;
    ebb_ip_of_socket(&bound->any, &ip, &port);
    snprintf(host, sizeof host, ebb_ip_is_v4(&ip) ? "%s" : "[%s]", ebb_ip_format(&ip, text));
    ebb_buffer_printf(&node->bound_url, "%s://%s:%d", scheme, host, port);
    ebb_buffer_printf(&node->address, "%s:%d",
                      names->count > 0             ? names->all[0]
                      : ebb_ip_is_unspecified(&ip) ? node->settings->host_name
                                                   : host,
                      port);
    ebb_buffer_printf(&node->url, "%s://%s", scheme, node->address.bytes);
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

/* libevent limits all that it waits for, except the line with a chunk's size. So what has outgrown
 * any body or header gives way to a line that is no size, and libevent refuses the request. */
static void limit_input(struct evbuffer *input, const struct evbuffer_cb_info *change,
                        void *context)
{
    (void)change;
    static const char no_size[] = "?\n";
    const struct ebb_server *server = context;
    size_t length = evbuffer_get_length(input);
    if ((int64_t)length - INPUT_SLACK_BYTES > server->max_body &&
        evbuffer_drain(input, length) == 0)
        evbuffer_prepend(input, no_size, strlen(no_size)); /* Or the next overflow tries again. */
}

static struct bufferevent *new_connection(struct event_base *base, void *context)
{
    struct ebb_server *server = context;
    struct bufferevent *connection = server->tls != NULL
                                         ? ebb_tls_accept(server->tls, base)
                                         : ebb_must(bufferevent_socket_new(base, -1, 0));
    bufferevent_set_max_single_write(connection, WRITE_BYTES);
    ebb_must(evbuffer_add_cb(bufferevent_get_input(connection), limit_input, server));
    ebb_early_errors_watch(connection, &server->max_body);
    return connection;
}

static void await_next_request(struct evhttp_request *request, void *connection)
{
    (void)request;
    const struct timeval idle = {IDLE_SECONDS};
    bufferevent_set_timeouts(connection, &idle, &idle);
    bufferevent_setwatermark(connection, EV_READ, 0, 0);
}

/* libevent goes on reading while it writes, to notice a close. It would keep all that comes
 * meanwhile, and take a client for idle that is only slow to receive. */
void ebb_server_reply(struct evhttp_request *request, int code, bool in_pieces)
{
    struct evhttp_connection *client = evhttp_request_get_connection(request);
    struct bufferevent *connection = client ? evhttp_connection_get_bufferevent(client) : NULL;
    evhttp_request_set_on_complete_cb(request, await_next_request, connection);
    if (in_pieces)
        evhttp_send_reply_start(request, code, ebb_http_reason(code));
    else
        evhttp_send_reply(request, code, ebb_http_reason(code), NULL);
    if (connection == NULL)
        return;
    bufferevent_set_timeouts(connection, NULL, &(struct timeval){IDLE_SECONDS});
    bufferevent_setwatermark(connection, EV_READ, 0, READ_AHEAD_BYTES);
}

static enum ebb_status listen_on(struct ebb_server *server, struct ebb_node *node,
                                 struct ebb_error *error)
{
    union address address;
    struct ebb_ip ip;
    uint16_t port;
    EBB_TRY(parse_address(node->settings->listen, &ip, &port, error));
    EBB_TRY(ebb_tls_open(&node->settings->policy, &server->tls, error));
    socklen_t length = socket_address(&ip, port, &address);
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
    name_node(server, &address, node);
    server->is_exposed = !ebb_ip_is_loopback(&ip);
    if (server->is_exposed && server->tls == NULL)
        ebb_report(EBB_WARNING,
                   "tokens and events cross the network in the clear; give tls-cert and tls-key");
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

bool ebb_server_is_exposed(const struct ebb_server *server)
{
    return server->is_exposed;
}

void ebb_server_renew_tls(struct ebb_server *server, struct ebb_tls **tls)
{
    if (server->tls == NULL || *tls == NULL)
        return;
    struct ebb_tls *old = server->tls;
    server->tls = *tls;
    *tls = old;
}

void ebb_server_stop(struct ebb_server **server)
{
    if (*server == NULL)
        return;
    evhttp_free((*server)->http);
    ebb_tls_free(&(*server)->tls);
    free(*server);
    *server = NULL;
}
