/* One ROUTER accepts, and a DEALER dials each link. A caller is known by the key that ZAP passes on
 * as its User-Id, never by its routing id. */
#include "netmgr/overlay/sockets.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <zmq.h>

#include "core/dynamic.h"
#include "core/memory.h"
#include "core/report.h"
#include "core/timer.h"
#include "netmgr/overlay/address.h"
#include "netmgr/overlay/frames.h"
#include "netmgr/overlay/gauge.h"

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(zmq_bind) X(zmq_close) X(zmq_connect) X(zmq_ctx_new) X(zmq_ctx_set) X(zmq_ctx_term)          \
    X(zmq_getsockopt) X(zmq_msg_close) X(zmq_msg_data) X(zmq_msg_get) X(zmq_msg_gets)              \
    X(zmq_msg_init) X(zmq_msg_more) X(zmq_msg_recv) X(zmq_msg_size) X(zmq_send) X(zmq_setsockopt)  \
    X(zmq_socket) X(zmq_socket_monitor) X(zmq_strerror)
// clang-format on

#define ACCEPTED (UINT64_C(1) << 32) /* Such a channel has its routing id in its low bits. */
#define MONITOR "inproc://monitor"

enum {
    GAUGE_MS = 100,
    CURVE_OVERHEAD = 64,
    MOST_UNSENT = 4096, /* Messages. ZeroMQ may be full at half, which holds the longest frame. */
    MOST_UNREAD = 128,
    MESSAGES_PER_TURN = 64,
    ROUTING_ID_BYTES = 5, /* ROUTER's own are a zero and four more. */
    ZAP_PARTS = 7,
    ZAP_REQUEST_ID = 1,
    ZAP_MECHANISM = 5,
    ZAP_KEY = 6,
};

/* ZeroMQ looks a name up on the thread that serves the socket, and waits there. When the uplink
 * fails so do the name servers, which must not stop the links to children. */
enum thread { USUAL_THREAD, THREAD_FOR_NAMES, THREADS };

struct library {
    FUNCTIONS(EBB_DYNAMIC_POINTER)
};

struct watched {
    struct ebb_sockets *sockets;
    void *socket;
    struct event *readable, *again;
    void (*take)(struct watched *watched, zmq_msg_t *parts, size_t count);
    uint64_t channel;
    LIST_ENTRY(watched) entry;
};

struct ebb_sockets {
    struct event_base *base;
    const struct ebb_key_pair *keys;
    struct ebb_wire_listener listener;
    struct library lib;
    void *context;
    struct watched *zap, *router, *monitor;
    struct ebb_gauge gauge;
    struct event *gauge_timer;
    int64_t port;
    LIST_HEAD(, watched) dealers;
    struct watched *draining; /* Cleared if it is closed meanwhile. */
    uint32_t last_channel;
    int64_t turned_away;
};

static struct ebb_text text_of(const struct watched *from, zmq_msg_t *part)
{
    const struct library *lib = &from->sockets->lib;
    return (struct ebb_text){lib->zmq_msg_data(part), lib->zmq_msg_size(part)};
}

/* Parts beyond ZAP_PARTS are read and dropped. Returns how many there were. */
static size_t read_message(const struct watched *watched, zmq_msg_t parts[ZAP_PARTS + 1])
{
    const struct library *lib = &watched->sockets->lib;
    for (size_t count = 0;; count++) {
        zmq_msg_t *part = &parts[count < ZAP_PARTS ? count : ZAP_PARTS];
        if (lib->zmq_msg_recv(part, watched->socket, ZMQ_DONTWAIT) < 0)
            return 0;
        if (!lib->zmq_msg_more(part))
            return count + 1;
    }
}

/* The descriptor signals only a change, so the socket is read until it is empty, and looked at
 * again after every send. */
static void drain(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct watched *watched = context;
    struct ebb_sockets *sockets = watched->sockets;
    zmq_msg_t parts[ZAP_PARTS + 1];
    size_t count = 0;
    for (size_t i = 0; i < EBB_COUNT(parts); i++)
        sockets->lib.zmq_msg_init(&parts[i]);
    sockets->draining = watched;
    for (int taken = 0; taken < MESSAGES_PER_TURN && sockets->draining != NULL; taken++) {
        if ((count = read_message(watched, parts)) == 0)
            break;
        watched->take(watched, parts, count);
    }
    if (sockets->draining != NULL && (count > 0 || errno == EINTR))
        ebb_timer_start(watched->again, 0);
    sockets->draining = NULL;
    for (size_t i = 0; i < EBB_COUNT(parts); i++)
        sockets->lib.zmq_msg_close(&parts[i]);
}

static bool set(const struct watched *watched, int option, const void *value, size_t size)
{
    return watched->sockets->lib.zmq_setsockopt(watched->socket, option, value, size) == 0;
}

static bool set_number(const struct watched *watched, int option, int value)
{
    return set(watched, option, &value, sizeof value);
}

static bool set_key(const struct watched *watched, int option, const struct ebb_key *key)
{
    return set(watched, option, key->bytes, sizeof key->bytes);
}

static bool set_thread(const struct watched *watched, enum thread thread)
{
    uint64_t mask = UINT64_C(1) << thread;
    return set(watched, ZMQ_AFFINITY, &mask, sizeof mask);
}

static void close_watched(struct watched **watched)
{
    struct watched *ending = *watched;
    if (ending == NULL)
        return;
    if (ending->sockets->draining == ending)
        ending->sockets->draining = NULL;
    event_free(ending->readable);
    event_free(ending->again);
    ending->sockets->lib.zmq_close(ending->socket);
    free(ending);
    *watched = NULL;
}

static struct watched *open_watched(struct ebb_sockets *sockets, int type,
                                    void (*take)(struct watched *, zmq_msg_t *, size_t))
{
    const int64_t largest = EBB_MAX_MESSAGE_BYTES + CURVE_OVERHEAD;
    void *socket = sockets->lib.zmq_socket(sockets->context, type);
    int descriptor = -1;
    size_t size = sizeof descriptor;
    if (socket == NULL)
        return NULL;
    struct watched *watched = ebb_alloc(sizeof *watched);
    bool made = sockets->lib.zmq_getsockopt(socket, ZMQ_FD, &descriptor, &size) == 0;
    *watched = (struct watched){
        sockets, socket,
        ebb_must(event_new(sockets->base, descriptor, EV_READ | EV_PERSIST, drain, watched)),
        ebb_must(evtimer_new(sockets->base, drain, watched)), take};
    if (!made || event_add(watched->readable, NULL) != 0 || !set_number(watched, ZMQ_LINGER, 0) ||
        !set_number(watched, ZMQ_SNDHWM, MOST_UNSENT) ||
        !set_number(watched, ZMQ_RCVHWM, MOST_UNREAD) ||
        !set_number(watched, ZMQ_TCP_KEEPALIVE, 1) ||
        !set_number(watched, ZMQ_TCP_KEEPALIVE_IDLE, 60) ||
        !set(watched, ZMQ_MAXMSGSIZE, &largest, sizeof largest))
        close_watched(&watched);
    else
        ebb_timer_start(watched->again, 0);
    return watched;
}

static bool send_parts(struct watched *watched, const struct ebb_text *parts, size_t count)
{
    const struct library *lib = &watched->sockets->lib;
    bool sent = true;
    for (size_t i = 0; i < count && sent; i++) {
        int flags = ZMQ_DONTWAIT | (i + 1 < count ? ZMQ_SNDMORE : 0);
        while (
            !(sent = lib->zmq_send(watched->socket, parts[i].bytes, parts[i].length, flags) >= 0) &&
            errno == EINTR)
            continue;
    }
    if (watched->sockets->draining != watched)
        ebb_timer_start(watched->again, 0);
    return sent;
}

static void take_zap_request(struct watched *zap, zmq_msg_t *parts, size_t count)
{
    const struct ebb_wire_listener *listener = &zap->sockets->listener;
    char user[2 * EBB_KEY_BYTES + 1];
    bool is_curve = count == ZAP_PARTS &&
                    ebb_text_is(text_of(zap, &parts[ZAP_MECHANISM]), "CURVE") &&
                    text_of(zap, &parts[ZAP_KEY]).length == EBB_KEY_BYTES;
    struct ebb_key key = ebb_key_from(text_of(zap, &parts[ZAP_KEY]));
    bool admitted = is_curve && listener->admits(listener->context, &key);
    zap->sockets->turned_away += admitted ? 0 : 1;
    sodium_bin2hex(user, sizeof user, key.bytes, sizeof key.bytes);
    const struct ebb_text reply[] = {EBB_TEXT("1.0"),
                                     text_of(zap, &parts[ZAP_REQUEST_ID]),
                                     ebb_text_of(admitted ? "200" : "400"),
                                     EBB_TEXT(""),
                                     ebb_text_of(admitted ? user : ""),
                                     EBB_TEXT("")};
    send_parts(zap, reply, EBB_COUNT(reply)); /* Failing that, the handshake times out. */
}

static void take_accepted(struct watched *router, zmq_msg_t *parts, size_t count)
{
    const struct ebb_wire_listener *listener = &router->sockets->listener;
    const struct library *lib = &router->sockets->lib;
    struct ebb_text id = text_of(router, &parts[0]);
    const char *user = count == 2 ? lib->zmq_msg_gets(&parts[1], "User-Id") : NULL;
    struct ebb_key caller;
    size_t length = 0;
    uint32_t number;
    if (user == NULL || id.length != ROUTING_ID_BYTES || id.bytes[0] != 0 ||
        sodium_hex2bin(caller.bytes, sizeof caller.bytes, user, strlen(user), NULL, &length,
                       NULL) != 0 ||
        length != sizeof caller.bytes) {
        router->sockets->turned_away++;
        return;
    }
    ebb_gauge_note_message(&router->sockets->gauge, lib->zmq_msg_get(&parts[1], ZMQ_SRCFD));
    memcpy(&number, id.bytes + 1, sizeof number);
    listener->receive(listener->context, ACCEPTED | number, &caller, text_of(router, &parts[1]));
}

/* Its first part is the event in 16 bits, and then the descriptor. */
static void take_connection_news(struct watched *monitor, zmq_msg_t *parts, size_t count)
{
    (void)count;
    const char *news = text_of(monitor, &parts[0]).bytes;
    uint16_t event;
    int32_t descriptor;
    memcpy(&event, news, sizeof event);
    memcpy(&descriptor, news + sizeof event, sizeof descriptor);
    (event == ZMQ_EVENT_ACCEPTED ? ebb_gauge_open : ebb_gauge_close)(&monitor->sockets->gauge,
                                                                     descriptor);
}

static void check_gauge(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct ebb_sockets *sockets = context;
    int64_t cuts = ebb_gauge_check(&sockets->gauge, (int)sockets->port);
    if (cuts > 0)
        ebb_report(EBB_WARNING, "a peer was sending a message with no end, and was cut off");
    sockets->turned_away += cuts;
    ebb_timer_start(sockets->gauge_timer, GAUGE_MS);
}

/* ZeroMQ's thread would wait for a monitor whose queue is full, so that has no limit. */
static bool watch_connections(struct ebb_sockets *sockets)
{
    sockets->monitor = open_watched(sockets, ZMQ_PAIR, take_connection_news);
    ebb_timer_start(sockets->gauge_timer, GAUGE_MS);
    return sockets->monitor != NULL && set_number(sockets->monitor, ZMQ_RCVHWM, 0) &&
           sockets->lib.zmq_socket_monitor(sockets->router->socket, MONITOR,
                                           ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED) == 0 &&
           sockets->lib.zmq_connect(sockets->monitor->socket, MONITOR) == 0;
}

static void take_dialled(struct watched *dealer, zmq_msg_t *parts, size_t count)
{
    const struct ebb_wire_listener *listener = &dealer->sockets->listener;
    listener->receive(listener->context, dealer->channel, NULL,
                      count == 1 ? text_of(dealer, &parts[0]) : EBB_TEXT(""));
}

enum ebb_status ebb_sockets_new(struct event_base *base, const struct ebb_key_pair *keys,
                                struct ebb_wire_listener listener, struct ebb_sockets **sockets,
                                struct ebb_error *error)
{
    struct library lib;
    EBB_TRY(ebb_dynamic_load("libzmq.so.5", FUNCTIONS(EBB_DYNAMIC_NAME), &lib, error));
    struct ebb_sockets *made = *sockets = ebb_alloc(sizeof *made);
    *made = (struct ebb_sockets){base, keys, listener, lib, ebb_must(lib.zmq_ctx_new())};
    ebb_must(lib.zmq_ctx_set(made->context, ZMQ_IO_THREADS, THREADS) == 0 ? made : NULL);
    made->gauge_timer = ebb_must(evtimer_new(base, check_gauge, made));
    return EBB_OK;
}

void ebb_sockets_free(struct ebb_sockets **sockets)
{
    if (*sockets == NULL)
        return;
    if ((*sockets)->router != NULL) /* Or it would wait to tell a monitor that is gone. */
        (*sockets)->lib.zmq_socket_monitor((*sockets)->router->socket, NULL, 0);
    close_watched(&(*sockets)->router);
    close_watched(&(*sockets)->monitor);
    close_watched(&(*sockets)->zap);
    while ((*sockets)->lib.zmq_ctx_term((*sockets)->context) != 0 && errno == EINTR)
        continue;
    event_free((*sockets)->gauge_timer);
    ebb_gauge_free(&(*sockets)->gauge);
    free(*sockets);
    *sockets = NULL;
}

/* ZeroMQ binds to numbers and to the names of interfaces, but not to the names of hosts. */
static enum ebb_status spell_endpoint(const struct ebb_address *address,
                                      struct ebb_buffer *endpoint, struct ebb_error *error)
{
    char host[EBB_ADDRESS_SIZE];
    snprintf(host, sizeof host, "%.*s", (int)address->host.length, address->host.bytes);
    struct addrinfo wanted = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM}, *found;
    if (host[0] != '[' && host[0] != '*') {
        int code = getaddrinfo(host, NULL, &wanted, &found);
        if (code == 0) {
            code = getnameinfo(found->ai_addr, found->ai_addrlen, host, sizeof host, NULL, 0,
                               NI_NUMERICHOST);
            freeaddrinfo(found);
        }
        if (code != 0)
            return ebb_fail(error, EBB_INVALID, "%s", gai_strerror(code));
    }
    ebb_buffer_printf(endpoint, "tcp://%s:%d", host, (int)address->port);
    return EBB_OK;
}

/* The handler is bound first: without one, CURVE would take any caller. */
static enum ebb_status bind_router(struct ebb_sockets *sockets, const char *endpoint, int64_t *port,
                                   struct ebb_error *error)
{
    char bound[EBB_ADDRESS_SIZE];
    size_t size = sizeof bound;
    sockets->zap = open_watched(sockets, ZMQ_REP, take_zap_request);
    struct watched *router = sockets->router = open_watched(sockets, ZMQ_ROUTER, take_accepted);
    if (sockets->zap == NULL || router == NULL ||
        sockets->lib.zmq_bind(sockets->zap->socket, "inproc://zeromq.zap.01") != 0 ||
        !set(router, ZMQ_ZAP_DOMAIN, "ebbtide", strlen("ebbtide")) ||
        !set_thread(router, USUAL_THREAD) || !set_number(router, ZMQ_CURVE_SERVER, 1) ||
        !set_key(router, ZMQ_CURVE_SECRETKEY, &sockets->keys->link_secret) ||
        !set_number(router, ZMQ_ROUTER_MANDATORY, 1) ||
        !set_number(router, ZMQ_IPV6, strchr(endpoint, '[') != NULL) ||
        !watch_connections(sockets) || sockets->lib.zmq_bind(router->socket, endpoint) != 0 ||
        sockets->lib.zmq_getsockopt(router->socket, ZMQ_LAST_ENDPOINT, bound, &size) != 0)
        return ebb_fail(error, EBB_IO, "%s", sockets->lib.zmq_strerror(errno));
    ebb_text_to_integer(ebb_text_of(strrchr(bound, ':') + 1), &sockets->port);
    *port = sockets->port;
    return EBB_OK;
}

enum ebb_status ebb_sockets_listen(struct ebb_sockets *sockets, const char *address, int64_t *port,
                                   struct ebb_error *error)
{
    struct ebb_address parsed;
    struct ebb_buffer endpoint = {0};
    EBB_TRY(ebb_address_parse(ebb_text_of(address), &parsed, error));
    enum ebb_status status = spell_endpoint(&parsed, &endpoint, error);
    if (status == EBB_OK)
        status = bind_router(sockets, endpoint.bytes, port, error);
    ebb_buffer_free(&endpoint);
    return status == EBB_OK ? EBB_OK : ebb_wrap(error, "cannot listen for peers on %s", address);
}

static enum thread thread_for(const char *address)
{
    char host[EBB_ADDRESS_SIZE];
    address += strlen("tcp://");
    snprintf(host, sizeof host, "%.*s", (int)strcspn(address, ":"), address);
    return host[0] == '[' || inet_pton(AF_INET, host, &(struct in_addr){0}) == 1 ? USUAL_THREAD
                                                                                 : THREAD_FOR_NAMES;
}

static uint64_t dial(void *context, const char *address, const struct ebb_key *link_key,
                     const struct ebb_key_pair *as)
{
    struct ebb_sockets *sockets = context;
    if (!sockets->listener.may_dial(address))
        return 0;
    struct watched *dealer = open_watched(sockets, ZMQ_DEALER, take_dialled);
    /* With IMMEDIATE a send fails while there is no connection, which is how a cut shows. */
    if (dealer == NULL || !set_key(dealer, ZMQ_CURVE_SERVERKEY, link_key) ||
        !set_key(dealer, ZMQ_CURVE_PUBLICKEY, &as->link_key) ||
        !set_key(dealer, ZMQ_CURVE_SECRETKEY, &as->link_secret) ||
        !set_number(dealer, ZMQ_IMMEDIATE, 1) || !set_number(dealer, ZMQ_RECONNECT_IVL_MAX, 500) ||
        !set_number(dealer, ZMQ_IPV6, strchr(address, '[') != NULL) ||
        !set_thread(dealer, thread_for(address)) ||
        sockets->lib.zmq_connect(dealer->socket, address) != 0) {
        close_watched(&dealer);
        return 0;
    }
    sockets->last_channel = sockets->last_channel % (UINT32_MAX - 1) + 1;
    dealer->channel = sockets->last_channel;
    LIST_INSERT_HEAD(&sockets->dealers, dealer, entry);
    return dealer->channel;
}

static struct watched *find_dealer(const struct ebb_sockets *sockets, uint64_t channel)
{
    struct watched *dealer;
    LIST_FOREACH(dealer, &sockets->dealers, entry)
    {
        if (dealer->channel == channel)
            break;
    }
    return dealer;
}

static void hang_up(void *context, uint64_t channel)
{
    struct watched *dealer = find_dealer(context, channel);
    if (dealer != NULL)
        LIST_REMOVE(dealer, entry);
    close_watched(&dealer);
}

static bool send_message(void *context, uint64_t channel, struct ebb_text message)
{
    struct ebb_sockets *sockets = context;
    if ((channel & ACCEPTED) == 0) {
        struct watched *dealer = find_dealer(sockets, channel);
        return dealer != NULL && send_parts(dealer, &message, 1);
    }
    char id[ROUTING_ID_BYTES] = {0};
    uint32_t number = (uint32_t)channel;
    memcpy(id + 1, &number, sizeof number);
    return send_parts(sockets->router, (struct ebb_text[]){{id, sizeof id}, message}, 2);
}

struct ebb_wires ebb_sockets_wires(struct ebb_sockets *sockets)
{
    return (struct ebb_wires){dial, hang_up, send_message, sockets};
}

int64_t ebb_sockets_turned_away(const struct ebb_sockets *sockets)
{
    return sockets->turned_away;
}
