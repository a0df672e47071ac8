#include "node/http/exchange.h"

#include <event2/buffer.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/report.h"
#include "core/url.h"
#include "node/http/early_errors.h"
#include "node/http/problem.h"
#include "node/http/server.h"
#include "wsdl/reply.h"

struct ebb_exchange *ebb_exchange_new(struct ebb_node *node, struct evhttp_request *request)
{
    struct ebb_exchange *exchange = ebb_alloc(sizeof *exchange);
    struct evbuffer *body = evhttp_request_get_input_buffer(request);
    exchange->node = node;
    exchange->request = request;
    exchange->recall.has_archive = node->postgres != NULL;
    exchange->caller = ebb_anonymous_caller;
    exchange->body.length = evbuffer_get_length(body);
    exchange->body.bytes = exchange->body.length > 0 ? ebb_must(evbuffer_pullup(body, -1)) : "";
    exchange->job.bytes = exchange->body.length;
    exchange->content_type = EBB_JSON_TYPE;
    return exchange;
}

static void free_exchange(struct ebb_exchange *exchange)
{
    if (exchange->streaming)
        LIST_REMOVE(exchange, link);
    if (exchange->release != NULL)
        exchange->release(exchange);
    ebb_buffer_free(&exchange->reply);
    ebb_arena_free(&exchange->arena);
    free(exchange);
}

void *ebb_exchange_state(struct ebb_exchange *exchange, size_t size,
                         void (*release)(struct ebb_exchange *exchange))
{
    exchange->release = release;
    exchange->state = ebb_arena_alloc(&exchange->arena, size);
    return exchange->state;
}

const char *ebb_exchange_method(const struct ebb_exchange *exchange)
{
    switch (evhttp_request_get_command(exchange->request)) {
    case EVHTTP_REQ_GET:
    case EVHTTP_REQ_HEAD:
        return "GET";
    case EVHTTP_REQ_POST:
        return "POST";
    case EVHTTP_REQ_PATCH:
        return "PATCH";
    case EVHTTP_REQ_DELETE:
        return "DELETE";
    default:
        return "";
    }
}

const char *ebb_exchange_header(const struct ebb_exchange *exchange, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(exchange->request), name);
}

void ebb_exchange_add_header(struct ebb_exchange *exchange, const char *name, const char *value)
{
    /* libevent refuses a value with a line break; the reply is still right without it. */
    evhttp_add_header(evhttp_request_get_output_headers(exchange->request), name, value);
}

void ebb_exchange_add_own_url(const struct ebb_exchange *exchange, struct ebb_buffer *url)
{
    const char *own = exchange->node->url.bytes;
    struct ebb_text host = ebb_text_of(ebb_exchange_header(exchange, "Host")), port;
    int64_t number;
    bool is_usable = ebb_is_host(ebb_split_port(host, &port)) &&
                     (port.length == 0 || ebb_text_to_integer(port, &number));
    if (is_usable && !exchange->is_tunnelled)
        ebb_buffer_printf(url, "%.*s://%s", (int)strcspn(own, ":"), own, host.bytes);
    else
        ebb_buffer_add_string(url, own);
}

struct ebb_text ebb_exchange_media_type(const struct ebb_exchange *exchange)
{
    const char *header = ebb_exchange_header(exchange, "Content-Type");
    return header != NULL ? (struct ebb_text){header, strcspn(header, "; \t")} : EBB_TEXT("");
}

enum ebb_status ebb_exchange_require_json(struct ebb_exchange *exchange, struct ebb_error *error)
{
    struct ebb_text type = ebb_exchange_media_type(exchange);
    if (ebb_text_equal_any_case(type, EBB_TEXT(EBB_JSON_TYPE)) ||
        ebb_text_equal_any_case(type, EBB_TEXT(EBB_JSON_LINES_TYPE)))
        return EBB_OK;
    exchange->code = 415;
    return ebb_fail(error, EBB_INVALID,
                    "Content-Type must be " EBB_JSON_TYPE " or " EBB_JSON_LINES_TYPE ", not %.*s",
                    EBB_QUOTE(type.length > 0 ? type : EBB_TEXT("absent")));
}

static void describe_failure(struct ebb_exchange *exchange, const struct ebb_error *error)
{
    ebb_buffer_truncate(&exchange->reply, 0);
    if (error->status == EBB_DENIED)
        ebb_exchange_deny(exchange, error);
    if (exchange->faults_as_soap) {
        exchange->code = error->status == EBB_DENIED ? exchange->code : 500;
        exchange->content_type = EBB_XML_TYPE;
        ebb_soap_fault(&exchange->reply, error);
        return;
    }
    if (exchange->code < 400)
        exchange->code = ebb_http_status(error->status);
    if (exchange->code >= 500)
        ebb_exchange_add_header(exchange, "Retry-After", "1");
    exchange->content_type = EBB_PROBLEM_TYPE;
    ebb_problem_write(&exchange->reply, exchange->code, error->message);
}

static void add_usual_headers(struct ebb_exchange *exchange)
{
    ebb_exchange_add_header(exchange, "Content-Type", exchange->content_type);
    ebb_exchange_add_header(exchange, EBB_ROUTED_HEADER, "nosniff");
}

static void add_bytes(struct evbuffer *buffer, struct ebb_text bytes)
{
    ebb_must(evbuffer_add(buffer, bytes.bytes, bytes.length) == 0 ? buffer : NULL);
}

static void send_reply(struct ebb_exchange *exchange, enum ebb_status status)
{
    struct evhttp_request *request = exchange->request;
    if (status != EBB_OK)
        describe_failure(exchange, &exchange->job.error);
    int code = exchange->code != 0 ? exchange->code : 200;
    if (code != 204) {
        /* libevent leaves the length out for HTTP/1.0, and Hydra's clients need it. */
        struct ebb_buffer length = {0};
        ebb_buffer_add_integer(&length, (int64_t)exchange->reply.length);
        ebb_exchange_add_header(exchange, "Content-Length", length.bytes);
        ebb_buffer_free(&length);
        add_usual_headers(exchange);
    }
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        add_bytes(evhttp_request_get_output_buffer(request), ebb_buffer_text(&exchange->reply));
    ebb_server_reply(request, code, false);
}

/* A failed stream is cut off, so that its client cannot take it for a whole one. */
static void end_stream(struct ebb_exchange *exchange, enum ebb_status status)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(exchange->request);
    evhttp_connection_set_closecb(connection, NULL, NULL);
    if (status == EBB_OK) {
        evhttp_send_reply_end(exchange->request);
        return;
    }
    ebb_report(EBB_WARNING, "cut off a reply: %s", exchange->job.error.message);
    evhttp_connection_free(connection);
}

static void run_on_loop(struct ebb_exchange *exchange, ebb_step_fn *step)
{
    exchange->step = exchange->then = NULL;
    ebb_exchange_proceed(
        exchange, step != NULL ? step(exchange, exchange->node->db, &exchange->job.error) : EBB_OK);
}

static enum ebb_status run_away(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    struct ebb_exchange *exchange = (struct ebb_exchange *)job;
    return exchange->step(exchange, db, error);
}

static enum ebb_status run_with_archive(struct ebb_job *job, struct ebb_db *db,
                                        struct ebb_error *error)
{
    struct ebb_exchange *exchange = (struct ebb_exchange *)job;
    struct ebb_pg_readers *readers = ebb_postgres_readers(exchange->node->postgres);
    exchange->recall.archive = ebb_pg_readers_borrow(readers, job);
    enum ebb_status status = exchange->step(exchange, db, error);
    ebb_pg_readers_give_back(readers, exchange->recall.archive);
    exchange->recall.archive = NULL;
    return status;
}

static void come_back(struct ebb_job *job)
{
    struct ebb_exchange *exchange = (struct ebb_exchange *)job;
    if (exchange->recall.wants_archive && !atomic_load(&exchange->node->stopping)) {
        exchange->recall.wants_archive = false;
        job->run = run_with_archive;
        ebb_pg_readers_submit(ebb_postgres_readers(exchange->node->postgres), job);
        return;
    }
    exchange->away = false;
    exchange->node->open_requests--;
    if (job->status == EBB_OK && exchange->place == EBB_ON_WRITER_TABLES)
        ebb_delivery_sync(exchange->node->delivery);
    if (job->status != EBB_OK || exchange->request == NULL)
        ebb_exchange_proceed(exchange, job->status);
    else
        run_on_loop(exchange, exchange->then);
}

static void submit(struct ebb_exchange *exchange)
{
    struct ebb_node *node = exchange->node;
    struct ebb_job *job = &exchange->job;
    job->run = run_away;
    job->done = come_back;
    exchange->away = true;
    node->open_requests++;
    if (exchange->place == EBB_ON_READER)
        ebb_readers_submit(node->readers, job);
    else if (exchange->place == EBB_ON_SQL_READER)
        ebb_readers_submit(node->sql_readers, job);
    else
        ebb_writer_submit(node->writer, job,
                          exchange->place == EBB_ON_WRITER_EVENTS  ? EBB_WRITE_EVENTS
                          : exchange->place == EBB_ON_WRITER_RULES ? EBB_WRITE_RULES
                                                                   : EBB_WRITE_TABLES);
}

void ebb_exchange_proceed(struct ebb_exchange *exchange, enum ebb_status status)
{
    bool held = exchange->held;
    exchange->held = false;
    if (status == EBB_OK && exchange->request != NULL) {
        if (held)
            return;
        if (exchange->step != NULL && exchange->place == EBB_ON_LOOP) {
            run_on_loop(exchange, exchange->step);
            return;
        }
        if (exchange->step != NULL && !atomic_load(&exchange->node->stopping)) {
            submit(exchange);
            return;
        }
        if (exchange->step != NULL)
            status = ebb_fail(&exchange->job.error, EBB_BUSY, "the node is stopping");
    }
    if (exchange->request != NULL)
        (exchange->streaming ? end_stream : send_reply)(exchange, status);
    free_exchange(exchange);
}

void ebb_exchange_hand_to(struct ebb_exchange *exchange, enum ebb_place place, ebb_step_fn *step,
                          ebb_step_fn *then)
{
    exchange->place = place;
    exchange->step = step;
    exchange->then = then;
}

static enum ebb_status take_another_turn(struct ebb_exchange *exchange, struct ebb_db *db,
                                         struct ebb_error *error)
{
    (void)db, (void)error;
    if (exchange->reply.length == 0)
        ebb_exchange_read_in_turns(exchange, exchange->turn);
    return EBB_OK;
}

void ebb_exchange_read_in_turns(struct ebb_exchange *exchange, ebb_step_fn *turn)
{
    exchange->turn = turn;
    ebb_exchange_hand_to(exchange, EBB_ON_READER, turn, take_another_turn);
}

static void on_client_gone(struct evhttp_connection *connection, void *context)
{
    (void)connection;
    struct ebb_exchange *exchange = context;
    if (evhttp_request_get_connection(exchange->request) == NULL) /* libevent left it to us. */
        evhttp_request_free(exchange->request);
    exchange->request = NULL;
    if (!exchange->away)
        free_exchange(exchange);
}

static void on_piece_written(struct evhttp_connection *connection, void *context)
{
    (void)connection;
    struct ebb_exchange *exchange = context;
    if (exchange->after_piece == NULL)
        return;
    ebb_step_fn *step = exchange->after_piece;
    exchange->after_piece = NULL;
    run_on_loop(exchange, step);
}

void ebb_exchange_send_piece(struct ebb_exchange *exchange, struct ebb_text bytes,
                             ebb_step_fn *then)
{
    struct evhttp_request *request = exchange->request;
    if (!exchange->streaming) {
        exchange->streaming = true;
        LIST_INSERT_HEAD(&exchange->node->streaming, exchange, link);
        add_usual_headers(exchange);
        /* Only closing can end an HTTP/1.0 reply that has no length. */
        evhttp_remove_header(evhttp_request_get_input_headers(request), "Connection");
        ebb_exchange_add_header(exchange, "Connection", "close");
        evhttp_connection_set_closecb(evhttp_request_get_connection(request), on_client_gone,
                                      exchange);
        ebb_server_reply(request, 200, true);
    }
    struct evbuffer *piece = ebb_must(evbuffer_new());
    add_bytes(piece, bytes);
    exchange->after_piece = then;
    evhttp_send_reply_chunk_with_cb(request, piece, on_piece_written, exchange);
    evbuffer_free(piece);
}

void ebb_exchange_flush(struct ebb_exchange *exchange, ebb_step_fn *then)
{
    ebb_exchange_send_piece(exchange, ebb_buffer_text(&exchange->reply), then);
    ebb_buffer_truncate(&exchange->reply, 0);
    ebb_exchange_hold(exchange);
}

void ebb_exchange_hold(struct ebb_exchange *exchange)
{
    exchange->held = true;
}
