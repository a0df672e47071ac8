#include "node/demo/port.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool bind_to(struct ebb_port *port, uint16_t number)
{
    socklen_t length = sizeof port->bound;
    port->bound = (struct sockaddr_in){.sin_family = AF_INET,
                                       .sin_port = htons(number),
                                       .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    return bind(port->socket, (struct sockaddr *)&port->bound, length) == 0 &&
           getsockname(port->socket, (struct sockaddr *)&port->bound, &length) == 0;
}

enum ebb_status ebb_port_reserve(uint16_t preferred, struct ebb_port *port, struct ebb_error *error)
{
    int on = 1;
    port->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    port->is_held = port->socket >= 0;
    if (!port->is_held || setsockopt(port->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        !(bind_to(port, preferred) || bind_to(port, 0)))
        return ebb_fail(error, EBB_IO, "cannot find a port on loopback: %s", strerror(errno));
    snprintf(port->address, sizeof port->address, "127.0.0.1:%u", ntohs(port->bound.sin_port));
    return EBB_OK;
}

void ebb_port_release(struct ebb_port *port)
{
    if (port->is_held)
        close(port->socket);
    port->is_held = false;
}
