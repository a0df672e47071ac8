/* NATS JetStream: a stream in files, publishes that are each acknowledged, and a durable push
 * consumer. That acknowledges either all that one read brought, or each message. */
#include <stdlib.h>

#include "tests/bench/load/load.h"

/* A message's first line ends with its subscription's number, perhaps a subject for the reply, and
 * its length. The numbers stand for these. */
enum { STREAM_MADE = '1', CONSUMER_MADE = '2', STORED = '3', DELIVERED = '4' };

static void add_publish(struct ebb_buffer *out, const char *reply, struct ebb_text body)
{
    ebb_buffer_add_string(out, reply);
    ebb_buffer_add_integer(out, (int64_t)body.length);
    ebb_buffer_add_string(out, "\r\n");
    ebb_buffer_add_text(out, body);
    ebb_buffer_add_string(out, "\r\n");
}

static void acknowledge(struct load *load, struct link *link)
{
    if (load->owed_ack.length == 0)
        return;
    ebb_buffer_add_string(&link->out, "PUB ");
    ebb_buffer_add_text(&link->out, ebb_buffer_text(&load->owed_ack));
    add_publish(&link->out, " ", EBB_TEXT(""));
    ebb_buffer_truncate(&load->owed_ack, 0);
}

static void make_consumer(struct link *link)
{
    struct ebb_buffer request = {0};
    ebb_buffer_printf(&request,
                      "{\"stream_name\":\"S\",\"config\":{\"durable_name\":\"C\",\"ack_policy\":"
                      "\"%s\",\"deliver_subject\":\"d\",\"max_ack_pending\":20000}}",
                      link->after_reading != NULL ? "all" : "explicit");
    add_publish(&link->out, "PUB $JS.API.CONSUMER.DURABLE.CREATE.S.C c ",
                ebb_buffer_text(&request));
    ebb_buffer_free(&request);
}

static void take_body(struct load *load, struct link *link, struct ebb_text ending,
                      struct ebb_text body)
{
    if (ending.bytes[0] == DELIVERED) {
        load_receive(load, body);
        ebb_buffer_truncate(&load->owed_ack, 0);
        ebb_buffer_add_text(&load->owed_ack, ebb_text_after(ending, 2));
        if (link->after_reading == NULL)
            acknowledge(load, link);
    } else if (memmem(body.bytes, body.length, "\"error\"", strlen("\"error\"")) != NULL) {
        load_fail("JetStream refused", body);
    } else if (ending.bytes[0] == STORED) {
        load->acknowledged++;
    } else if (ending.bytes[0] == STREAM_MADE) {
        make_consumer(link);
    } else {
        load->is_ready = ending.bytes[0] == CONSUMER_MADE;
    }
}

static size_t take_operation(struct load *load, struct link *link, struct ebb_text bytes)
{
    const char *end = memchr(bytes.bytes, '\n', bytes.length);
    if (end == NULL)
        return 0;
    size_t head = (size_t)(end - bytes.bytes) + 1;
    if (ebb_text_starts_with(bytes, "PING"))
        ebb_buffer_add_string(&link->out, "PONG\r\n");
    if (ebb_text_starts_with(bytes, "PING") || ebb_text_starts_with(bytes, "INFO"))
        return head;
    if (!ebb_text_starts_with(bytes, "MSG "))
        load_fail("an unexpected operation", bytes);
    const char *number = strchr(bytes.bytes + strlen("MSG "), ' ') + 1;
    const char *length = memrchr(bytes.bytes, ' ', head);
    struct ebb_text body = {end + 1, strtoul(length, NULL, 10)};
    if (head + body.length + 2 > bytes.length)
        return 0;
    take_body(load, link, (struct ebb_text){number, (size_t)(length - number)}, body);
    return head + body.length + 2;
}

static struct link *open_client(struct load *load, const char *subscriptions)
{
    struct link *link = load_connect(load);
    link->take = take_operation;
    ebb_buffer_printf(&link->out, "CONNECT {\"verbose\":false,\"pedantic\":false}\r\n%s",
                      subscriptions);
    load_flush(load, link);
    return link;
}

static void open_each(struct load *load)
{
    load->publisher = open_client(load, "SUB a 3\r\n");
    struct link *subscriber = open_client(load, "SUB s 1\r\nSUB c 2\r\nSUB d 4\r\n");
    add_publish(&subscriber->out, "PUB $JS.API.STREAM.CREATE.S s ",
                EBB_TEXT("{\"name\":\"S\",\"subjects\":[\"e.*\"],\"storage\":\"file\"}"));
    load_flush(load, subscriber);
}

static void open_all(struct load *load)
{
    open_each(load);
    load->links->after_reading = acknowledge;
}

static size_t publish(struct load *load, size_t count)
{
    struct ebb_buffer *out = &load->publisher->out;
    for (size_t i = load->published; i < load->published + count; i++) {
        ebb_buffer_add_string(out, "PUB e.");
        ebb_buffer_add_text(out, load->messages[i].topic);
        add_publish(out, " a ", load->messages[i].line);
    }
    load_flush(load, load->publisher);
    return count;
}

const struct protocol load_nats = {"nats", open_all, publish};
const struct protocol load_nats_each = {"nats-each", open_each, publish};
