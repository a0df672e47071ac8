/* Ebbtide: batches by POST, and a webhook that acknowledges each of its own. */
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
    if (length == NULL)
        load_fail("no Content-Length", bytes);
    *body = (struct ebb_text){blank + 4, strtoul(length + strlen(header), NULL, 10)};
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
        strtoul(body.bytes + strlen(accepted), NULL, 10) != link->unanswered)
        load_fail("not all were accepted", body);
    load->acknowledged += link->unanswered;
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

static void open_http(struct load *load)
{
    size_t connections = (size_t)(load->window / load->batch);
    if (load->listener > 0)
        load_adopt(load, (int)load->listener);
    load->idle = ebb_resize(NULL, connections, sizeof(struct link *));
    for (; load->idle_count < connections; load->idle_count++) {
        load->idle[load->idle_count] = load_connect(load);
        load->idle[load->idle_count]->take = take_receipt;
    }
    load->is_ready = true;
}

static size_t publish(struct load *load, size_t count)
{
    if (load->idle_count == 0)
        return 0;
    struct link *link = load->idle[--load->idle_count];
    link->unanswered = count < (size_t)load->batch ? count : (size_t)load->batch;
    const struct message *first = &load->messages[load->published];
    const struct ebb_text *last = &first[link->unanswered - 1].line;
    size_t length = (size_t)(last->bytes + last->length - first->line.bytes);
    ebb_buffer_add_string(&link->out, "POST /api/v1/events HTTP/1.1\r\nHost: 127.0.0.1\r\n"
                                      "Content-Type: application/x-ndjson\r\nContent-Length: ");
    ebb_buffer_add_integer(&link->out, (int64_t)length);
    ebb_buffer_add_string(&link->out, "\r\n\r\n");
    ebb_buffer_add(&link->out, first->line.bytes, length);
    load_flush(load, link);
    return link->unanswered;
}

const struct protocol load_http = {"http", open_http, publish};
