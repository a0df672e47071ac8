/* Makes many HTTP requests at once on the event loop, over connections that it keeps.
 * It follows no redirect, uses no proxy, and calls only what outbound.h allows. */
#ifndef EBB_EVENTMGR_POSTER_H
#define EBB_EVENTMGR_POSTER_H

#include <event2/event.h>

#include "eventmgr/outbound.h"

struct ebb_poster;
struct ebb_post;

struct ebb_post_result {
    long status;          /* 0 if no whole reply came. */
    struct ebb_text body; /* Up to the request's most_reply_bytes. */
    bool cut_short;       /* There was more. */
    const char *failure;  /* Why none came. */
    bool was_sent;        /* Some of the request went out, so it may have had its effect. */
    const struct ebb_post *post;
};

/* Called once, from the loop. The post ends when it returns. */
typedef void ebb_post_fn(void *context, const struct ebb_post_result *result);

struct ebb_post_request {
    const char *url;
    const char *const *headers; /* Names and values in turn, ending with NULL. */
    struct ebb_text body;       /* Borrowed until `done` or the cancel. NULL bytes make a GET. */
    int64_t timeout;            /* 0 for the poster's. */
    size_t most_reply_bytes;
    bool stop_at_most; /* A longer reply fails at once, with `cut_short`. */
    bool only_once;    /* It gets a connection of its own, since libcurl sends a request again if a
                          kept one dies under it. */
    bool unmarked;     /* It passes on a trusted local user's request: see EBB_SENDER_HEADER. */
    bool
        to_self; /* The URL is the node's own socket, which needs no allowing and no certificate. */
    ebb_post_fn *done;
    void *context;
};

/* `outbound` is borrowed. */
struct ebb_poster *ebb_poster_new(struct event_base *base, int64_t timeout,
                                  const struct ebb_outbound *outbound);
void ebb_poster_free(struct ebb_poster **poster); /* Posts under way fail. */

/* Returns NULL, and calls nothing, if libcurl refuses the request. */
struct ebb_post *ebb_post_start(struct ebb_poster *poster, const struct ebb_post_request *request);
void ebb_post_cancel(struct ebb_post **post);

/* A header of the reply, or NULL. */
const char *ebb_post_header(const struct ebb_post_result *result, const char *name);

#endif
