/* Makes many HTTP POSTs at once on the event loop, over connections that it keeps.
 * It follows no redirect, uses no proxy, and calls only what outbound.h allows. */
#ifndef EBB_EVENTMGR_POSTER_H
#define EBB_EVENTMGR_POSTER_H

#include <event2/event.h>

#include "core/text.h"

struct ebb_poster;
struct ebb_post;

struct ebb_post_result {
    long status;          /* 0 if no whole reply came. */
    struct ebb_text body; /* Its first 64 KiB. */
    const char *failure;  /* Why none came. */
};

struct ebb_post_request {
    const char *url;
    const char *content_type;
    const char *soap_action; /* May be NULL. */
    struct ebb_text body;    /* Borrowed until `done` or the cancel. */

    /* Called once, from the loop. The post is gone by then. */
    void (*done)(void *context, const struct ebb_post_result *result);
    void *context;
};

struct ebb_poster *ebb_poster_new(struct event_base *base, int64_t timeout);
void ebb_poster_free(struct ebb_poster **poster); /* No post may be under way. */

/* Returns NULL, and calls nothing, if libcurl refuses the request. */
struct ebb_post *ebb_post_start(struct ebb_poster *poster, const struct ebb_post_request *request);
void ebb_post_cancel(struct ebb_post **post);

#endif
