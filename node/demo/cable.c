#include "node/demo/cable.h"

#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/memory.h"

enum {
    MOST_CONNECTIONS = 8,
    TICK_MS = 20,
    BYTES_PER_TICK = EBB_CABLE_KILOBITS * TICK_MS / 8,
};

struct connection {
    struct bufferevent *ends[2]; /* Both NULL while it is not in use. */
};

struct ebb_cable {
    struct ebb_port near_end, far_end;
    struct evconnlistener *listener;
    struct ev_token_bucket_cfg *speed;
    struct connection connections[MOST_CONNECTIONS];
    bool is_cut;
};

static void hang_up(struct connection *connection)
{
    for (size_t i = 0; i < EBB_COUNT(connection->ends); i++) {
        if (connection->ends[i] != NULL)
            bufferevent_free(connection->ends[i]);
        connection->ends[i] = NULL;
    }
}

static void on_bytes(struct bufferevent *from, void *context)
{
    struct connection *connection = context;
    struct bufferevent *to = connection->ends[from == connection->ends[0] ? 1 : 0];
    if (bufferevent_write_buffer(to, bufferevent_get_input(from)) != 0)
        hang_up(connection);
}

static void on_change(struct bufferevent *end, short what, void *connection)
{
    (void)end;
    if ((what & (BEV_EVENT_EOF | BEV_EVENT_ERROR)) != 0)
        hang_up(connection);
}

static struct bufferevent *open_end(struct ebb_cable *cable, struct connection *connection,
                                    int socket)
{
    struct bufferevent *end = ebb_must(bufferevent_socket_new(
        evconnlistener_get_base(cable->listener), socket, BEV_OPT_CLOSE_ON_FREE));
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    bufferevent_setcb(end, on_bytes, NULL, on_change, connection);
    bufferevent_set_rate_limit(end, cable->speed);
    bufferevent_enable(end, EV_READ);
    return end;
}

static struct connection *unused_connection(struct ebb_cable *cable)
{
    for (size_t i = 0; i < MOST_CONNECTIONS; i++) {
        if (cable->connections[i].ends[0] == NULL)
            return &cable->connections[i];
    }
    return NULL;
}

static void on_caller(struct evconnlistener *listener, int caller, struct sockaddr *address,
                      int length, void *context)
{
    (void)listener, (void)address, (void)length;
    struct ebb_cable *cable = context;
    struct connection *connection = cable->is_cut ? NULL : unused_connection(cable);
    int onward =
        connection != NULL ? socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    if (onward < 0) {
        close(caller);
        return;
    }
    connection->ends[0] = open_end(cable, connection, caller);
    connection->ends[1] = open_end(cable, connection, onward);
    if (bufferevent_socket_connect(connection->ends[1], (struct sockaddr *)&cable->far_end.bound,
                                   sizeof cable->far_end.bound) != 0)
        hang_up(connection);
}

enum ebb_status ebb_cable_new(struct event_base *base, struct ebb_cable **cable,
                              struct ebb_error *error)
{
    struct ebb_cable *made = *cable = ebb_alloc(sizeof *made);
    struct timeval tick = ebb_timeval(TICK_MS);
    made->speed = ebb_must(ev_token_bucket_cfg_new(BYTES_PER_TICK, BYTES_PER_TICK, BYTES_PER_TICK,
                                                   BYTES_PER_TICK, &tick));
    EBB_TRY(ebb_port_reserve(0, &made->near_end, error));
    EBB_TRY(ebb_port_reserve(0, &made->far_end, error));
    made->listener = evconnlistener_new(base, on_caller, made, LEV_OPT_CLOSE_ON_EXEC, SOMAXCONN,
                                        made->near_end.socket);
    if (made->listener == NULL)
        return ebb_fail(error, EBB_IO, "cannot listen on %s", made->near_end.address);
    return EBB_OK;
}

void ebb_cable_free(struct ebb_cable **cable)
{
    struct ebb_cable *ending = *cable;
    if (ending == NULL)
        return;
    ebb_cable_cut(ending);
    if (ending->listener != NULL) {
        /* libevent finishes freeing connections in its loop, and they refer to the speed. */
        event_base_loop(evconnlistener_get_base(ending->listener), EVLOOP_NONBLOCK);
        evconnlistener_free(ending->listener);
    }
    ev_token_bucket_cfg_free(ending->speed);
    ebb_port_release(&ending->near_end);
    ebb_port_release(&ending->far_end);
    free(ending);
    *cable = NULL;
}

const char *ebb_cable_near_end(const struct ebb_cable *cable)
{
    return cable->near_end.address;
}

const char *ebb_cable_far_end(const struct ebb_cable *cable)
{
    return cable->far_end.address;
}

void ebb_cable_cut(struct ebb_cable *cable)
{
    cable->is_cut = true;
    for (size_t i = 0; i < MOST_CONNECTIONS; i++)
        hang_up(&cable->connections[i]);
}

void ebb_cable_mend(struct ebb_cable *cable)
{
    cable->is_cut = false;
}
