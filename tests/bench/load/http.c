/* Ebbtide: batches by POST, and either a webhook, which acknowledges each of its own batches, or
 * a reader, which acknowledges all that it has had whenever its last such request is answered. */
#include <stdlib.h>

#include "core/memory.h"
#include "tests/bench/load/load.h"

/* Returns the length of the whole message, or 0. */
static size_t find_body(struct ebb_text bytes, struct ebb_text *body)
{
    static const char header[] = "Content-Length:";
    const char *blank = memmem(bytes.bytes, bytes.length, "\r\n\r\n", 4);
    if (blank == NULL)
        return 0;
    size_t head = (size_t)(blank - bytes.bytes) + 4;
    const char *length = memmem(bytes.bytes, head, header, strlen(header));
    *body = (struct ebb_text){blank + 4, length ? strtoul(length + strlen(header), NULL, 10) : 0};
    return head + body->length <= bytes.length ? head + body->length : 0;
}

static size_t take_receipt(struct load *load, struct link *link, struct ebb_text bytes)
{
    static const char accepted[] = "{\"accepted\":";
    struct ebb_text body;
    size_t length = find_body(bytes, &body);
    if (length == 0)
        return 0;
    if (!ebb_text_starts_with(body, accepted) ||
        strtoul(body.bytes + strlen(accepted), NULL, 10) != link->count)
        load_fail("not all were accepted", body);
    for (size_t i = 0; i < link->count && load->expected == 0; i++)
        load_note_arrival(&load->messages[link->first + i]);
    load->acknowledged += link->count;
    load->idle[load->idle_count++] = link;
    return length;
}

static size_t take_delivery(struct load *load, struct link *link, struct ebb_text bytes)
{
    struct ebb_text body;
    size_t length = find_body(bytes, &body);
    if (length == 0)
        return 0;
    for (const char *end; (end = memchr(body.bytes, '\n', body.length)) != NULL;) {
        struct ebb_text line = {body.bytes, (size_t)(end - body.bytes)};
        load_receive(load, line);
        body = ebb_text_after(body, line.length + 1);
    }
    ebb_buffer_add_string(&link->out, "HTTP/1.1 204 No Content\r\n\r\n");
    return length;
}

void load_http_serve(struct load *load, int socket)
{
    load_adopt(load, socket)->take = take_delivery;
}

static void open_publisher(struct load *load)
{
    size_t connections = (size_t)(load->window / load->batch);
    load->idle = ebb_resize(NULL, connections, sizeof(struct link *));
    for (; load->idle_count < connections; load->idle_count++) {
        load->idle[load->idle_count] = load_connect(load);
        load->idle[load->idle_count]->take = take_receipt;
    }
}

static void open_webhook(struct load *load)
{
    open_publisher(load);
    if (load->home > 0)
        load_adopt(load, (int)load->home);
    load->is_ready = true;
}

static void acknowledge(struct load *load, struct link *unused)
{
    (void)unused;
    struct link *link = load->acknowledger;
    if (link->count > 0 || load->owed_ack.length == 0)
        return;
    ebb_buffer_printf(&link->out,
                      "POST /api/v1/subscriptions/%jd/ack HTTP/1.1\r\nHost: 127.0.0.1\r\n"
                      "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n"
                      "{\"event\":\"%s\"}",
                      (intmax_t)load->home, strlen("{\"event\":\"\"}") + load->owed_ack.length,
                      load->owed_ack.bytes);
    link->count = 1;
    ebb_buffer_truncate(&load->owed_ack, 0);
    load_flush(load, link);
}

static size_t take_success(struct load *load, struct link *link, struct ebb_text bytes)
{
    (void)load;
    struct ebb_text body;
    size_t length = find_body(bytes, &body);
    if (length == 0)
        return 0;
    if (bytes.bytes[strlen("HTTP/1.1 ")] != '2')
        load_fail("a request failed", bytes);
    link->count = 0;
    return length;
}

/* An event is a line with its id, one with its data, and an empty one. */
static size_t take_server_sent(struct load *load, struct link *link, struct ebb_text bytes)
{
    (void)link;
    const char *id_end = memchr(bytes.bytes, '\n', bytes.length);
    if (id_end == NULL)
        return 0;
    struct ebb_text id = {bytes.bytes, (size_t)(id_end - bytes.bytes)};
    if (!ebb_text_starts_with(id, "id: "))
        return id.length + 1;
    const char *end = memchr(id_end + 1, '\n', bytes.length - id.length - 1);
    if (end == NULL)
        return 0;
    load_receive(load, (struct ebb_text){id_end, (size_t)(end - id_end)});
    ebb_buffer_truncate(&load->owed_ack, 0);
    ebb_buffer_add_text(&load->owed_ack, ebb_text_after(id, strlen("id: ")));
    return (size_t)(end - bytes.bytes) + 1;
}

static size_t take_stream_head(struct load *load, struct link *link, struct ebb_text bytes)
{
    size_t length = take_success(load, link, bytes);
    load->is_ready = length > 0;
    link->take = load->is_ready ? take_server_sent : take_stream_head;
    return length;
}

static void open_reader(struct load *load)
{
    open_publisher(load);
    struct link *stream = load_connect(load);
    stream->take = take_stream_head;
    load->acknowledger = load_connect(load);
    load->acknowledger->take = take_success;
    stream->after_reading = load->acknowledger->after_reading = acknowledge;
    ebb_buffer_printf(&stream->out,
                      "GET /api/v1/stream?subscription=%jd HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n",
                      (intmax_t)load->home);
    load_flush(load, stream);
}

static size_t publish(struct load *load, size_t count)
{
    if (load->idle_count == 0)
        return 0;
    struct link *link = load->idle[--load->idle_count];
    link->count = count < (size_t)load->batch ? count : (size_t)load->batch;
    link->first = load->published;
    const struct message *first = &load->messages[link->first];
    const struct ebb_text *last = &first[link->count - 1].line;
    size_t length = (size_t)(last->bytes + last->length - first->line.bytes);
    ebb_buffer_add_string(&link->out, "POST /api/v1/events HTTP/1.1\r\nHost: 127.0.0.1\r\n"
                                      "Content-Type: application/x-ndjson\r\nContent-Length: ");
    ebb_buffer_add_integer(&link->out, (int64_t)length);
    ebb_buffer_add_string(&link->out, "\r\n\r\n");
    ebb_buffer_add(&link->out, first->line.bytes, length);
    load_flush(load, link);
    return link->count;
}

const struct protocol load_webhook = {"webhook", open_webhook, publish};
const struct protocol load_reader = {"reader", open_reader, publish};
