/* Makes many HTTP requests at once on the event loop, over connections that it keeps.
 * It follows no redirect, uses no proxy, and calls only what outbound.h allows. */
#ifndef EBB_EVENTMGR_POSTER_H
#define EBB_EVENTMGR_POSTER_H

#include <event2/event.h>

#include "core/text.h"

struct ebb_poster;
struct ebb_post;

struct ebb_post_result {
    long status;          /* 0 if no whole reply came. */
    struct ebb_text body; /* Up to the request's most_reply_bytes. */
    bool cut_short;       /* There was more. */
    const char *failure;  /* Why none came. */
    const struct ebb_post *post;
};

struct ebb_post_request {
    const char *url;
    const char *const *headers; /* Names and values in turn, ending with NULL. */
    struct ebb_text body;       /* Borrowed until `done` or the cancel. NULL bytes make a GET. */
    size_t most_reply_bytes;

    /* Called once, from the loop. The post ends when it returns. */
    void (*done)(void *context, const struct ebb_post_result *result);
    void *context;
};

struct ebb_poster *ebb_poster_new(struct event_base *base, int64_t timeout);
void ebb_poster_free(struct ebb_poster **poster); /* Posts under way fail. */

/* Returns NULL, and calls nothing, if libcurl refuses the request. */
struct ebb_post *ebb_post_start(struct ebb_poster *poster, const struct ebb_post_request *request);
void ebb_post_cancel(struct ebb_post **post);

/* A header of the reply, or NULL. */
const char *ebb_post_header(const struct ebb_post_result *result, const char *name);

#endif
