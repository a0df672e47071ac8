/* libevent 2.1 refuses a request that is too large or is not HTTP before any route sees it, with
 * an HTML page that names no cause, and has no hook for this. It then closes with the request
 * unread, so the reset often destroys even that page.
 *
 * This watches a connection's output, replaces such a page with a problem document, and keeps the
 * socket draining so that the client gets to read it. */
#ifndef EBB_NODE_HTTP_EARLY_ERRORS_H
#define EBB_NODE_HTTP_EARLY_ERRORS_H

#include <event2/bufferevent.h>
#include <stdint.h>

#define EBB_ROUTED_HEADER "X-Content-Type-Options" /* libevent's own replies lack it. */

/* `max_body` must outlive the connection. */
void ebb_early_errors_watch(struct bufferevent *connection, int64_t *max_body);

#endif
