/* libebbtide: run Ebbtide's rules inside your program, and publish to and subscribe at a node.
 * For C99 or C++. Build with `pkg-config --cflags --libs ebbtide`.
 *
 * Failures. A call that can fail returns an ebb_result, and fills in `failure` unless that is NULL
 * or the result is EBB_SUCCESS. A call that fails sets what it would have made to NULL.
 *
 * Ownership. The library copies what it is given. An object that it makes is yours until you pass
 * it to its _free function, which also takes NULL. A const pointer from the library is borrowed,
 * for as long as its function says. No pointer may be NULL unless stated.
 *
 * Text is UTF-8 with no control characters but tab and line breaks, and ends with a NUL.
 *
 * Times are milliseconds since 1970 in UTC, within the years 0000 to 9999.
 *
 * Threads. An object is used by one thread at a time. Different objects share nothing.
 *
 * The host. The library needs no initialisation, installs no signal handler, raises no SIGPIPE, and
 * is indifferent to your locale. It reads the files that you name, the time zones that rules name
 * (under $TZDIR, if set), and what libcurl needs for name lookups and TLS. A lookup runs in a
 * thread, which outlasts a call that times out. The library neither prints nor exits, with one
 * exception: if memory runs out, it says so on stderr and calls abort().
 *
 * Versions. Later releases only add functions, settings, flags and results. */
#ifndef EBBTIDE_H
#define EBBTIDE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The release of the library that is running, such as "0.1.0". Always valid. */
const char *ebb_version(void);

typedef enum ebb_result {
    EBB_SUCCESS = 0,
    EBB_ERROR_INVALID = 1,     /* The input is wrong or past a limit; repeating will not help. */
    EBB_ERROR_NOT_FOUND = 2,   /* No such file, rule or subscription. */
    EBB_ERROR_DENIED = 3,      /* The node wants a token, or one with more rights. */
    EBB_ERROR_UNAVAILABLE = 4, /* The node is out of reach, busy or full. Try again. */
    EBB_ERROR_TIMEOUT = 5,     /* All is well, but no event came in time. */
    EBB_ERROR_MISUSE = 6       /* The call is not allowed at this point. */
} ebb_result;

typedef struct ebb_failure {
    char message[1024]; /* For people: the place, the cause and the way out. */
} ebb_failure;

/* Settings come as an array that ends with a NULL name, or as NULL for none. One whose value is
 * NULL is skipped, and an unknown name is an error. Durations are such as "250ms", "30s" or
 * "1h30m". */
typedef struct ebb_setting {
    const char *name;
    const char *value;
} ebb_setting;

/* ---- Events ---- */

typedef struct ebb_event ebb_event;

#define EBB_TIME_NONE INT64_MIN

ebb_event *ebb_event_new(const char *topic);
ebb_event *ebb_event_clone(const ebb_event *event);
void ebb_event_free(ebb_event *event);

/* Reads one JSON object as a node does: flat, or in the shape that ebb_event_json writes. */
ebb_result ebb_event_parse(const char *json, ebb_event **event, ebb_failure *failure);

/* Each replaces the earlier value, and a NULL `text` removes it. Values are checked when the event
 * is fed or published. A number keeps 15 digits, so give long identifiers as text; NaN and infinity
 * become JSON's null. For an instant, `end` equals `time`. */
void ebb_event_set_id(ebb_event *event, const char *text);
void ebb_event_set_source(ebb_event *event, const char *text);
void ebb_event_set_class(ebb_event *event, const char *text);
void ebb_event_set_time(ebb_event *event, int64_t time, int64_t end);
void ebb_event_set_text(ebb_event *event, const char *key, const char *text);
void ebb_event_set_number(ebb_event *event, const char *key, double number);

/* Text is borrowed until the event changes or ends. A field that is not set gives "", or
 * EBB_TIME_NONE. */
const char *ebb_event_id(const ebb_event *event);
const char *ebb_event_topic(const ebb_event *event);
const char *ebb_event_source(const ebb_event *event);
const char *ebb_event_class(const ebb_event *event);
const char *ebb_event_rule(const ebb_event *event); /* The rule that derived it. */
int64_t ebb_event_time(const ebb_event *event);
int64_t ebb_event_end(const ebb_event *event);

/* Whether it has a flag, such as "late", "incomplete" or "out-of-range". */
int ebb_event_flagged(const ebb_event *event, const char *flag);

/* The keys of its parts, counted from 0; NULL past the last. */
const char *ebb_event_key(const ebb_event *event, size_t index);

/* The first part with this key, as it was written; NULL if it is absent or null. */
const char *ebb_event_text(const ebb_event *event, const char *key);

/* The same as a number; NaN if it is absent or no number. */
double ebb_event_number(const ebb_event *event, const char *key);

/* The whole event, with its causes, as one line of JSON. Release it with free(). */
char *ebb_event_json(const ebb_event *event);

/* ---- The rule engine ----
 *
 * It reads no clock and stores nothing: the same calls give the same derived events in the same
 * order. So a checkpoint, and the calls made since, are all that you need to survive a crash. */

typedef struct ebb_rule_engine ebb_rule_engine;

/* Takes each derived event, during the call that settles it. `event` is borrowed until you return.
 * Topics that start with '$' are the engine's own reports, such as $rule/NAME/stopped. You must
 * return, not throw or jump, and must not free the engine; its other calls that can fail give
 * EBB_ERROR_MISUSE from here. */
typedef void ebb_derived_fn(void *context, const ebb_event *event);

/* It starts with no rules and no clock. `context` may be NULL. */
ebb_rule_engine *ebb_rule_engine_new(ebb_derived_fn *derived, void *context);
void ebb_rule_engine_free(ebb_rule_engine *engine);

/* Replaces all rules, ontologies and settings, whole or not at all. An unchanged rule keeps its
 * state; a new one knows nothing of earlier events.
 *
 *   rules, rules-text        A .ebb file or a folder of them; the rules themselves. May repeat
 *   ontology, ontology-text  A .ttl file or a folder of them; the Turtle itself. May repeat
 *   lateness                 How long rules wait for events (1s). FILTER=D may repeat
 *   grace, track-memory, max-rule-state   As for a node (30s, 1d, 256MiB) */
ebb_result ebb_rule_engine_load(ebb_rule_engine *engine, const ebb_setting *settings,
                                ebb_failure *failure);

/* Gives the rules an event, after ingress rules and the ontology have seen it. One without a time
 * is stamped from the clock, and one without an id is numbered. Feeding never moves the clock. */
ebb_result ebb_rule_engine_feed(ebb_rule_engine *engine, const ebb_event *event,
                                ebb_failure *failure);

/* Moves the clock to `now`, unless it is past that. This says that every event which ended more
 * than the lateness ago has been fed, and so settles absences and windows. For recorded events,
 * advance to each one's end before you feed it. */
ebb_result ebb_rule_engine_advance(ebb_rule_engine *engine, int64_t now, ebb_failure *failure);

/* The same, when you could not hear since the last advance, as after a restart. That time is not
 * taken for silence: its deadlines wait for the grace, and are flagged "incomplete". */
ebb_result ebb_rule_engine_resume(ebb_rule_engine *engine, int64_t now, ebb_failure *failure);

/* No advance to an earlier time derives anything. INT64_MAX if nothing is waiting. */
int64_t ebb_rule_engine_next_due(const ebb_rule_engine *engine);

/* Ends recorded input: open windows close, and deadlines fire up to the clock or `until`, which may
 * be EBB_TIME_NONE. Afterwards you may only explain, restore or free. */
ebb_result ebb_rule_engine_finish(ebb_rule_engine *engine, int64_t until, ebb_failure *failure);

/* What a rule saw, turned away and waits for, as a JSON object. Release it with free(). */
ebb_result ebb_rule_engine_explain(const ebb_rule_engine *engine, const char *rule, char **json,
                                   ebb_failure *failure);

/* A checkpoint holds what was loaded, the clock and all state. Any later release on any machine
 * restores it. Release it with free(). Restoring replaces everything, whole or not at all. */
ebb_result ebb_rule_engine_save(const ebb_rule_engine *engine, void **checkpoint, size_t *size,
                                ebb_failure *failure);
ebb_result ebb_rule_engine_restore(ebb_rule_engine *engine, const void *checkpoint, size_t size,
                                   ebb_failure *failure);

/* ---- Publishing and subscribing ---- */

typedef struct ebb_connection ebb_connection;
typedef struct ebb_listener ebb_listener;

/* `url` is such as "http://127.0.0.1:8082". The node is dialled when it is needed, through no
 * proxy.
 *
 *   token     Sent as a bearer token
 *   ca-file   Certificates to trust for https, in place of the system's
 *   timeout   How long the node has to answer one request (30s) */
ebb_result ebb_connection_new(const char *url, const ebb_setting *settings,
                              ebb_connection **connection, ebb_failure *failure);
void ebb_connection_free(ebb_connection *connection);

/* Succeeds once the event is on the node's disk. After EBB_ERROR_UNAVAILABLE it may or may not be:
 * give it an id and publish it again, and it is stored once. */
ebb_result ebb_connection_publish(ebb_connection *connection, const ebb_event *event,
                                  ebb_failure *failure);

typedef struct ebb_published {
    size_t accepted;
    size_t duplicates; /* Stored before, so not again. */
    size_t late;       /* Stored, but rules that depend on time may have gone past them. */
} ebb_published;

/* Likewise for many, all or none, in one commit. It changes no event. `published` may be NULL. */
ebb_result ebb_connection_publish_all(ebb_connection *connection, ebb_event *const *events,
                                      size_t count, ebb_published *published, ebb_failure *failure);

/* Listens to a topic filter, such as "alarm/#". Whatever is published after this returns is heard.
 * The listener does not depend on `connection` afterwards.
 *
 *   name    The node keeps a position under this name, and every event after it, until the
 *           subscription is removed. A later listener starts after what was acknowledged
 *   from    "now", "start" or a time in RFC 3339; unless the name has a position already
 *   class   Only events of this class and its subclasses */
ebb_result ebb_connection_subscribe(ebb_connection *connection, const char *filter,
                                    const ebb_setting *settings, ebb_listener **listener,
                                    ebb_failure *failure);
void ebb_listener_free(ebb_listener *listener); /* Acknowledges nothing. */

/* Waits up to `timeout` milliseconds, or without end if that is negative, for the next event in the
 * node's order. `*event` is borrowed until the next call of this function, or the listener's end.
 *
 * A lost node is dialled again, and the events go on where they stopped. If the time runs out
 * meanwhile, the result is EBB_ERROR_UNAVAILABLE. After any failure you may call again. Dialling
 * makes progress only during this call, and a signal does not end the wait. */
ebb_result ebb_listener_next(ebb_listener *listener, int64_t timeout, const ebb_event **event,
                             ebb_failure *failure);

/* Tells the node that you are done with all events so far. Without a name it does nothing. */
ebb_result ebb_listener_acknowledge(ebb_listener *listener, ebb_failure *failure);

#ifdef __cplusplus
}
#endif

#endif
