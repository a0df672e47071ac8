/* Carries Hydra's two services over HTTP, each call to the thread that it needs. */
#include <event2/keyvalq_struct.h>
#include <strings.h>

#include "core/clock.h"
#include "eventmgr/soap/service.h"
#include "netmgr/service.h"
#include "node/http/ontology.h"
#include "node/http/routes.h"
#include "node/tunnel/data.h"
#include "node/tunnel/patience.h"
#include "wsdl/documents.h"

struct soap_state {
    struct ebb_publication publication;
    struct ebb_soap_call *call;
    struct ebb_nm_sending sending;
    int64_t would_wait; /* For a HID that was not found. */
    struct ebb_patience patience;
    struct ebb_error denial;
};

static void release(struct ebb_exchange *exchange)
{
    struct soap_state *state = exchange->state;
    ebb_route_end_publication(exchange);
    ebb_soap_call_free(&state->call);
}

enum ebb_status ebb_route_parse_soap(struct ebb_exchange *exchange, struct ebb_soap_call **call,
                                     struct ebb_error *error)
{
    struct ebb_soap_request request = {
        .body = exchange->body,
        .action = ebb_text_of(ebb_exchange_header(exchange, "SOAPAction")),
        .path = exchange->path,
        .user_agent = ebb_text_of(ebb_exchange_header(exchange, "User-Agent")),
    };
    exchange->faults_as_soap = true;
    exchange->content_type = EBB_XML_TYPE;
    return ebb_soap_parse(exchange->node->soap_parser, &request, call, error);
}

static enum ebb_status parse(struct ebb_exchange *exchange, struct ebb_error *error)
{
    struct soap_state *state = ebb_exchange_state(exchange, sizeof *state, release);
    return ebb_route_parse_soap(exchange, &state->call, error);
}

static enum ebb_status reply_published(struct ebb_exchange *exchange, struct ebb_db *db,
                                       struct ebb_error *error)
{
    (void)db, (void)error;
    const struct soap_state *state = exchange->state;
    ebb_em_reply_published(state->call, &state->publication.receipt, &exchange->reply);
    return EBB_OK;
}

static enum ebb_status serve_events(struct ebb_exchange *exchange, struct ebb_db *db,
                                    struct ebb_error *error)
{
    struct soap_state *state = exchange->state;
    return ebb_em_serve((struct ebb_em_job){.db = db,
                                            .recall = &exchange->recall,
                                            .call = state->call,
                                            .caller = &exchange->caller,
                                            .outbound = &exchange->node->outbound,
                                            .now = ebb_timekeeper_now(exchange->node->timekeeper),
                                            .select_class = ebb_exchange_select_class,
                                            .context = exchange,
                                            .reply = &exchange->reply,
                                            .error = error,
                                            .denial = &state->denial});
}

static enum ebb_status note_denial(struct ebb_exchange *exchange, struct ebb_db *db,
                                   struct ebb_error *error)
{
    (void)db, (void)error;
    const struct soap_state *state = exchange->state;
    if (state->denial.status == EBB_DENIED)
        ebb_exchange_note_denial(exchange, &state->denial);
    return EBB_OK;
}

static enum ebb_status serve_directory(struct ebb_exchange *exchange, struct ebb_db *db,
                                       struct ebb_error *error)
{
    struct ebb_directory directory = ebb_node_directory(exchange->node, db);
    struct soap_state *state = exchange->state;
    return ebb_nm_serve(&directory, state->call, &exchange->reply, &state->would_wait, error);
}

static enum ebb_place place_for(enum ebb_soap_need need)
{
    return need == EBB_SOAP_WRITES ? EBB_ON_WRITER_TABLES : EBB_ON_READER;
}

enum ebb_status ebb_route_event_manager(struct ebb_exchange *exchange, struct ebb_db *db,
                                        struct ebb_error *error)
{
    (void)db;
    enum ebb_soap_need need;
    EBB_TRY(parse(exchange, error));
    struct soap_state *state = exchange->state;
    EBB_TRY(ebb_em_need(state->call, &exchange->caller, &need, error));
    if (need == EBB_SOAP_PUBLISHES) {
        EBB_TRY(ebb_em_read_events(state->call, &state->publication.batch, error));
        return ebb_route_store_batch(exchange, reply_published);
    }
    if (need == EBB_SOAP_RETRIES)
        ebb_delivery_retry_all(exchange->node->delivery);
    ebb_exchange_hand_to(exchange, place_for(need), serve_events, note_denial);
    return EBB_OK;
}

static enum ebb_status reply_sent(struct ebb_exchange *exchange, struct ebb_text data,
                                  struct ebb_error *error)
{
    const struct soap_state *state = exchange->state;
    struct ebb_text id = state->sending.session;
    struct ebb_session *opened;
    /* The receiver has had the call, so with no room for a session the answer is still given. */
    if (ebb_text_is(id, EBB_NO_SESSION) &&
        ebb_sessions_open(exchange->node->sessions, state->sending.parties, false,
                          ebb_monotonic_time(), &opened, error) == EBB_OK)
        id = ebb_session_id(opened);
    return ebb_nm_reply_sent(state->call, id, data, &exchange->reply, error);
}

static void on_sent(void *context, const struct ebb_hid_reply *reply,
                    const struct ebb_error *failure)
{
    struct ebb_exchange *exchange = context;
    struct ebb_error *error = &exchange->job.error;
    if (failure != NULL)
        *error = *failure;
    ebb_exchange_proceed(exchange, failure != NULL ? failure->status
                                                   : reply_sent(exchange, reply->body, error));
}

/* So that a loop ends even if it passes through sendData. */
static void copy_vias(const struct ebb_exchange *exchange, struct ebb_buffer *headers)
{
    for (const struct evkeyval *header =
             evhttp_request_get_input_headers(exchange->request)->tqh_first;
         header != NULL; header = header->next.tqe_next) {
        if (strcasecmp(header->key, "Via") == 0)
            ebb_headers_add(headers, EBB_TEXT("Via"), ebb_text_of(header->value));
    }
}

static ebb_step_fn serve_network;

static enum ebb_status send_data(struct ebb_exchange *exchange, struct ebb_error *error)
{
    struct ebb_node *node = exchange->node;
    struct soap_state *state = exchange->state;
    struct ebb_nm_sending *sending = &state->sending;
    struct ebb_error refusal;
    EBB_TRY(ebb_nm_read_sending(state->call, sending, error));
    if (ebb_sessions_admit(node->sessions, sending->session, sending->parties.receiver,
                           ebb_monotonic_time(), &refusal) != EBB_OK)
        return ebb_nm_reply_sent(state->call, EBB_TEXT(EBB_BAD_SESSION),
                                 ebb_text_of(refusal.message), &exchange->reply, error);
    struct ebb_hid_request request = {.hid = sending->parties.receiver,
                                      .timeout = EBB_TUNNEL_TIMEOUT_MS,
                                      .most_reply_bytes = (size_t)node->settings->max_body,
                                      .caller = &exchange->caller};
    struct ebb_buffer headers = {0};
    copy_vias(exchange, &headers);
    enum ebb_status status = ebb_data_read(sending->data, &headers, &request, error);
    if (status == EBB_OK)
        status = ebb_tunnel_call(node->tunnel, &request, on_sent, exchange, NULL, error);
    ebb_buffer_free(&headers);
    if (status == EBB_NOT_FOUND &&
        ebb_look_again(exchange, &state->patience, EBB_HID_PATIENCE_MS, serve_network))
        return EBB_OK;
    if (status == EBB_OK)
        ebb_exchange_hold(exchange);
    return status;
}

static enum ebb_status wait_if_wanted(struct ebb_exchange *exchange, struct ebb_db *db,
                                      struct ebb_error *error)
{
    (void)db, (void)error;
    struct soap_state *state = exchange->state;
    if (state->would_wait > 0) /* If it cannot, the reply stands. */
        ebb_look_again(exchange, &state->patience, state->would_wait, serve_network);
    return EBB_OK;
}

static enum ebb_status serve_network(struct ebb_exchange *exchange, struct ebb_db *db,
                                     struct ebb_error *error)
{
    struct soap_state *state = exchange->state;
    enum ebb_soap_need need;
    enum ebb_right right;
    EBB_TRY(ebb_nm_need(state->call, &need, &right, error));
    EBB_TRY(ebb_caller_require(&exchange->caller, right, error));
    if (need == EBB_SOAP_SENDS)
        return send_data(exchange, error);
    if (need != EBB_SOAP_SESSIONS) {
        ebb_exchange_hand_to(exchange, place_for(need), serve_directory, wait_if_wanted);
        return EBB_OK;
    }
    struct ebb_directory directory = ebb_node_directory(exchange->node, db);
    EBB_TRY(ebb_nm_serve_session(&directory, exchange->node->sessions, ebb_monotonic_time(),
                                 state->call, &exchange->reply, &state->would_wait, error));
    return wait_if_wanted(exchange, db, error);
}

enum ebb_status ebb_route_network_manager(struct ebb_exchange *exchange, struct ebb_db *db,
                                          struct ebb_error *error)
{
    EBB_TRY(parse(exchange, error));
    return serve_network(exchange, db, error);
}

static enum ebb_status write_wsdl(struct ebb_exchange *exchange, const char *name,
                                  struct ebb_text url, struct ebb_error *error)
{
    exchange->content_type = EBB_XML_TYPE;
    if (!ebb_wsdl_write(&exchange->reply, ebb_text_of(name), url))
        return ebb_fail(error, EBB_NOT_FOUND, "there is no WSDL %s", name);
    return EBB_OK;
}

enum ebb_status ebb_route_write_wsdl(struct ebb_exchange *exchange, const char *name,
                                     struct ebb_error *error)
{
    struct ebb_buffer url = {0};
    ebb_exchange_add_own_url(exchange, &url);
    ebb_buffer_add_string(
        &url, ebb_text_starts_with(exchange->path, "/Service") ? "/Service" : exchange->path.bytes);
    enum ebb_status status = write_wsdl(exchange, name, ebb_buffer_text(&url), error);
    ebb_buffer_free(&url);
    return status;
}

enum ebb_status ebb_route_event_manager_wsdl(struct ebb_exchange *exchange, struct ebb_db *db,
                                             struct ebb_error *error)
{
    (void)db;
    return ebb_route_write_wsdl(exchange, "EventManager", error);
}

enum ebb_status ebb_route_network_manager_wsdl(struct ebb_exchange *exchange, struct ebb_db *db,
                                               struct ebb_error *error)
{
    (void)db;
    return ebb_route_write_wsdl(exchange, "NetworkManager", error);
}

/* A subscriber picks its own address; this is the one in Hydra's templates. */
enum ebb_status ebb_route_subscriber_wsdl(struct ebb_exchange *exchange, struct ebb_db *db,
                                          struct ebb_error *error)
{
    (void)db;
    return write_wsdl(exchange, "EventSubscriber", EBB_TEXT("http://localhost:8123/Service"),
                      error);
}
