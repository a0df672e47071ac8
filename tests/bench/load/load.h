/* One publisher and its subscribers in one thread, for any of three protocols. All three share the
 * sockets' buffering and the count, so that no server is measured through a slower client. */
#ifndef EBB_TESTS_BENCH_LOAD_LOAD_H
#define EBB_TESTS_BENCH_LOAD_LOAD_H

#include "core/buffer.h"

struct load;

struct link {
    int socket;
    struct ebb_buffer in;
    struct ebb_buffer out;
    size_t written; /* Of `out`. */
    bool is_blocked;
    size_t first, count; /* The events of an HTTP request. */

    /* Takes one message off the front of `bytes` and returns its length, or 0 if it is not whole.
     * NULL for a listener. */
    size_t (*take)(struct load *load, struct link *link, struct ebb_text bytes);
    void (*after_reading)(struct load *load, struct link *link); /* May be NULL. */
    struct link *older;
};

struct message {
    struct ebb_text topic;
    struct ebb_text line; /* With its line feed. */
    double sent;
    double delay; /* 0 until it has arrived. */
};

struct protocol {
    const char *name;
    void (*open)(struct load *load); /* Leads to `is_ready`, once the subscriber is. */

    /* Sends some of `count` messages from `load->published` on, and returns how many. */
    size_t (*publish)(struct load *load, size_t count);
};

struct load {
    int64_t port;
    int64_t window;   /* Events that may await their acknowledgement. */
    int64_t batch;    /* Events in an HTTP request. */
    int64_t rate;     /* Events a second, or 0 for as many as are taken. */
    int64_t expected; /* At the subscribers, with derived events. */
    int64_t home;     /* The descriptor at which webhooks are called, or a reader's subscription. */

    struct message *messages;
    size_t count;
    size_t published;
    size_t acknowledged;
    int64_t received;
    bool is_ready;

    int poller;
    struct link *links; /* The newest. */
    struct link *publisher;
    struct link **idle; /* HTTP connections with no request. */
    size_t idle_count;
    struct link *acknowledger;  /* A reader's. */
    struct ebb_buffer owed_ack; /* What names the last event that a subscriber has had. */
};

extern const struct protocol load_webhook, load_reader, load_mqtt, load_nats, load_nats_each;

/* Ends the process, with the start of `bytes` as evidence. */
_Noreturn void load_fail(const char *what, struct ebb_text bytes);

struct link *load_adopt(struct load *load, int socket);
struct link *load_connect(struct load *load);
void load_flush(struct load *load, struct link *link);
void load_poll(struct load *load, int wait_ms);
void load_close_links(struct load *load);

/* Counts an event at a subscriber. One with a part `seq` must not have come before. */
void load_receive(struct load *load, struct ebb_text event);

void load_note_arrival(struct message *message);

void load_http_serve(struct load *load, int socket);

#endif
