/* One request and its reply.
 *
 * A route is a chain of steps. Each returns a status; a step on the loop may first name the next
 * one with ebb_exchange_hand_to. When a step fails or names none, the reply is sent and the
 * exchange ends. Only steps on the loop may touch `request`, or anything of the loop's. */
#ifndef EBB_NODE_HTTP_EXCHANGE_H
#define EBB_NODE_HTTP_EXCHANGE_H

#include <event2/http.h>

#include "eventmgr/policy/caller.h"
#include "node/http/parameters.h"
#include "node/node.h"

#define EBB_JSON_TYPE "application/json"
#define EBB_JSON_LINES_TYPE "application/x-ndjson"
#define EBB_XML_TYPE "text/xml; charset=utf-8"

struct ebb_exchange;

typedef enum ebb_status ebb_step_fn(struct ebb_exchange *exchange, struct ebb_db *db,
                                    struct ebb_error *error);

enum ebb_place {
    EBB_ON_LOOP,
    EBB_ON_READER, /* A step that finds it needs the archive is run again on one of its threads. */
    EBB_ON_SQL_READER,
    EBB_ON_WRITER_EVENTS,
    EBB_ON_WRITER_RULES,
    EBB_ON_WRITER_TABLES, /* Delivery takes over any change to the subscriptions. */
};

struct ebb_exchange {
    struct ebb_job job;
    struct ebb_node *node;
    struct evhttp_request *request; /* NULL once a stream's client has gone. */
    struct ebb_caller caller;       /* It has the route's right. Topics are the steps' to check. */
    bool is_tunnelled;              /* The node has passed it on to one of its own HIDs. */
    bool is_echo;                   /* The node sent it, to a subscriber or a service. */
    struct ebb_text path;
    struct ebb_text operand; /* What the route's wildcard stood for. */
    struct ebb_text body;
    struct ebb_parameters parameters;
    struct ebb_recall recall; /* For steps on a reader. */
    struct ebb_arena arena;   /* For whatever lasts as long as the exchange. */

    int code; /* 0 for the usual one. */
    const char *content_type;
    struct ebb_buffer reply;
    bool faults_as_soap;

    void *state; /* The route's own. */
    void (*release)(struct ebb_exchange *exchange);

    /* Private. */
    enum ebb_place place;
    ebb_step_fn *step;
    ebb_step_fn *then;
    ebb_step_fn *after_piece;
    ebb_step_fn *turn;
    bool away;
    bool streaming;
    bool held;
    LIST_ENTRY(ebb_exchange) link; /* While it is streaming. */
};

struct ebb_exchange *ebb_exchange_new(struct ebb_node *node, struct evhttp_request *request);

/* Goes on after a step on the loop has given `status`, with its error in exchange->job.error. */
void ebb_exchange_proceed(struct ebb_exchange *exchange, enum ebb_status status);

/* Runs `step` at `place` and then, if it succeeded, `then` (which may be NULL) on the loop. */
void ebb_exchange_hand_to(struct ebb_exchange *exchange, enum ebb_place place, ebb_step_fn *step,
                          ebb_step_fn *then);

/* Runs `turn` on a reader, again and again until it has written a reply. Others' queries get their
 * turns in between. */
void ebb_exchange_read_in_turns(struct ebb_exchange *exchange, ebb_step_fn *turn);

/* Gives the exchange zeroed state, and `release` (which may be NULL) for its end. */
void *ebb_exchange_state(struct ebb_exchange *exchange, size_t size,
                         void (*release)(struct ebb_exchange *exchange));

const char *ebb_exchange_header(const struct ebb_exchange *exchange, const char *name);
void ebb_exchange_add_header(struct ebb_exchange *exchange, const char *name, const char *value);

/* Whether the caller may publish all of `batch`. The error goes to exchange->job.error. */
enum ebb_status ebb_exchange_require_publishing(struct ebb_exchange *exchange,
                                                const struct ebb_batch *batch);

/* For a denial that does not fail the exchange, on the loop. One that does is audited anyway. */
void ebb_exchange_note_denial(const struct ebb_exchange *exchange, const struct ebb_error *denial);

/* The same, and gives the reply its status and its challenge. */
void ebb_exchange_deny(struct ebb_exchange *exchange, const struct ebb_error *denial);

/* Ends the streams of callers that the policy no longer admits. */
void ebb_exchanges_cut_unadmitted(struct ebb_node *node);

/* Appends the node's URL as this client knows it, up to the path. */
void ebb_exchange_add_own_url(const struct ebb_exchange *exchange, struct ebb_buffer *url);

const char *ebb_exchange_method(const struct ebb_exchange *exchange); /* GET for HEAD too. */

/* For a step on the writer, as the last that it does; see audit.h. */
void ebb_exchange_audit(const struct ebb_exchange *exchange, const char *action,
                        struct ebb_text subject, struct ebb_text detail);

/* The request's Content-Type without its parameters, or empty. */
struct ebb_text ebb_exchange_media_type(const struct ebb_exchange *exchange);

/* Fails with 415 unless the body is JSON or JSON Lines. */
enum ebb_status ebb_exchange_require_json(struct ebb_exchange *exchange, struct ebb_error *error);

/* Sends `bytes`, which must not be empty, as the next piece of a reply of unknown length. `then`
 * runs on the loop once they are written, and replaces that of an earlier piece. */
void ebb_exchange_send_piece(struct ebb_exchange *exchange, struct ebb_text bytes,
                             ebb_step_fn *then);

/* Sends the reply so far as such a piece, empties it, and holds the exchange. */
void ebb_exchange_flush(struct ebb_exchange *exchange, ebb_step_fn *then);

/* Keeps the exchange open after this step. A stream goes on when a piece is written, and ends if
 * its client goes. Any other waits for ebb_exchange_proceed. */
void ebb_exchange_hold(struct ebb_exchange *exchange);

#endif
