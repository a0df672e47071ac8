/* How commands talk to a node: blocking HTTP, over one connection that is kept. */
#ifndef EBB_NODE_CLIENT_CLIENT_H
#define EBB_NODE_CLIENT_CLIENT_H

#include <curl/curl.h>

#include "node/cli.h"

extern const struct ebb_option ebb_client_options[]; /* --url, --token, --ca-file and --json. */

enum { EBB_SILENCE_MS = 45000 }; /* Three of a stream's heartbeats. */

struct ebb_client;

/* Takes a whole line of a successful reply, without its line feed but followed by a NUL. */
typedef enum ebb_status ebb_line_fn(void *context, struct ebb_text line, struct ebb_error *error);

struct ebb_call {
    const char *method; /* NULL for GET. */
    const char *path;   /* With its query. */
    struct ebb_text body;
    const char *content_type; /* NULL for JSON. */
    const char *header;       /* One more, as "Name: value". May be NULL. */
    int64_t timeout;          /* 0 for none. */
    bool heeds_silence;       /* It fails once nothing has come for EBB_SILENCE_MS. */
    bool only_once;           /* It is not sent again when a kept connection dies under it. */

    /* If set, the reply streams here. `after_lines`, if set, follows each burst of them. */
    ebb_line_fn *on_line;
    enum ebb_status (*after_lines)(void *context, struct ebb_error *error);
    void *context;

    /* Instead of `on_line`, for a reply that is not text. */
    enum ebb_status (*on_bytes)(void *context, struct ebb_text bytes, struct ebb_error *error);
};

struct ebb_client *ebb_client_new(const char *url, const char *token);
struct ebb_client *ebb_client_from_args(const struct ebb_args *args);
void ebb_client_free(struct ebb_client **client);

/* For https, trusts the authorities in this file alone, or with NULL the system's. */
void ebb_client_trust(struct ebb_client *client, const char *ca_file);

/* A refusal carries the node's own message, and is EBB_DENIED if it is the policy's. EBB_IO means
 * that no whole reply came. */
enum ebb_status ebb_client_call(struct ebb_client *client, const struct ebb_call *call,
                                struct ebb_error *error);

/* A call in two halves, for a caller that performs the transfer itself. The handle stays the
 * client's, and is NULL on failure. `call` and `error` must last until the end. */
CURL *ebb_client_begin(struct ebb_client *client, const struct ebb_call *call,
                       struct ebb_error *error);
enum ebb_status ebb_client_end(struct ebb_client *client, CURLcode code);

/* From a callback: ends the call, with EBB_OK, after this line. */
void ebb_client_hang_up(struct ebb_client *client);

/* Of the last call, and valid until the next. A header that is absent gives NULL. */
struct ebb_text ebb_client_reply(const struct ebb_client *client);
const char *ebb_client_reply_header(const struct ebb_client *client, const char *name);

/* These build a path. A NULL `value` adds nothing. */
void ebb_path_add_segment(struct ebb_buffer *path, const char *segment);
void ebb_path_add_parameter(struct ebb_buffer *path, const char *name, const char *value);

/* A filter may hold a star, but whoever types one has most likely meant a wildcard. */
#define EBB_STAR_HINT                                                                              \
    "in a filter, * stands only for itself; + stands for one level, and # for all the rest"

/* Says that on stderr, if `filter` has one. It may be NULL. */
void ebb_warn_of_star(const char *filter);

#endif
