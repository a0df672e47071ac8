/* A loopback port that is kept from others, and refuses connections until someone listens. */
#ifndef EBB_NODE_DEMO_PORT_H
#define EBB_NODE_DEMO_PORT_H

#include <netinet/in.h>
#include <stdbool.h>

#include "core/error.h"

struct ebb_port {
    bool is_held; /* Cleared by whoever takes the socket over. */
    bool has_claim;
    int socket;
    int claim; /* It keeps other demos off a preferred port. */
    struct sockaddr_in bound;
    char address[sizeof "127.0.0.1:65535"];
};

/* Takes `preferred` if it is free, and otherwise any port. Release it whatever the result. */
enum ebb_status ebb_port_reserve(uint16_t preferred, struct ebb_port *port,
                                 struct ebb_error *error);
void ebb_port_release(struct ebb_port *port);

#endif
