/* Tells systemd how the node is doing, by the protocol of sd_notify(3). That is one datagram, which
 * is not worth the resident memory of libsystemd and the libraries that it brings. */
#ifndef EBB_NODE_SUPERVISOR_H
#define EBB_NODE_SUPERVISOR_H

#include <event2/event.h>

/* Each does nothing without $NOTIFY_SOCKET. */
void ebb_supervisor_ready(const char *status);
void ebb_supervisor_reloading(void);
void ebb_supervisor_stopping(void);

/* Feeds the watchdog for as long as the loop turns. The caller frees the timer; NULL if there is
 * no watchdog. */
struct event *ebb_watchdog_start(struct event_base *base);

#endif
