#include "node/demo/port.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>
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

/* SO_REUSEADDR lets a node bind its reserved port, but would let another demo reserve it too. A
 * socket's abstract name has one holder, and ends with its process. */
static bool claim(struct ebb_port *port, uint16_t number)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "ebbtide-demo-%u", number);
    port->claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    port->has_claim = port->claim >= 0;
    return port->has_claim && bind(port->claim, (struct sockaddr *)&name, sizeof name) == 0;
}

static void release_claim(struct ebb_port *port)
{
    if (port->has_claim)
        close(port->claim);
    port->has_claim = false;
}

static bool bind_preferably_to(struct ebb_port *port, uint16_t number)
{
    if (number != 0 && claim(port, number) && bind_to(port, number))
        return true;
    release_claim(port);
    return bind_to(port, 0);
}

enum ebb_status ebb_port_reserve(uint16_t preferred, struct ebb_port *port, struct ebb_error *error)
{
    int on = 1;
    *port = (struct ebb_port){0};
    port->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    port->is_held = port->socket >= 0;
    if (!port->is_held || setsockopt(port->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        !bind_preferably_to(port, preferred))
        return ebb_fail(error, EBB_IO, "cannot find a port on loopback: %s", strerror(errno));
    snprintf(port->address, sizeof port->address, "127.0.0.1:%u", ntohs(port->bound.sin_port));
    return EBB_OK;
}

void ebb_port_release(struct ebb_port *port)
{
    if (port->is_held)
        close(port->socket);
    port->is_held = false;
    release_claim(port);
}
