/* The node's certificate and key, for HTTPS. */
#ifndef EBB_NODE_HTTP_TLS_H
#define EBB_NODE_HTTP_TLS_H

#include <event2/bufferevent.h>

#include "node/policy/settings.h"

struct ebb_tls;

/* Reads the two files. `*tls` is NULL if the settings name none. */
enum ebb_status ebb_tls_open(const struct ebb_policy_settings *settings, struct ebb_tls **tls,
                             struct ebb_error *error);
void ebb_tls_free(struct ebb_tls **tls); /* Connections may outlive it. */

/* A connection that has no socket yet. */
struct bufferevent *ebb_tls_accept(const struct ebb_tls *tls, struct event_base *base);

#endif
