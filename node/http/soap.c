/* Carries Hydra's two services over HTTP, each call to the thread that it needs. */
#include "core/clock.h"
#include "eventmgr/soap/service.h"
#include "netmgr/service.h"
#include "node/http/routes.h"
#include "wsdl/documents.h"

struct soap_state {
    struct ebb_publication publication;
    struct ebb_soap_call *call;
};

static void release(struct ebb_exchange *exchange)
{
    struct soap_state *state = exchange->state;
    ebb_batch_free(&state->publication.batch);
    ebb_soap_call_free(&state->call);
}

static const struct ebb_soap_call *call_of(const struct ebb_exchange *exchange)
{
    return ((const struct soap_state *)exchange->state)->call;
}

static enum ebb_status parse(struct ebb_exchange *exchange, struct ebb_error *error)
{
    struct soap_state *state = ebb_exchange_state(exchange, sizeof *state, release);
    struct ebb_soap_request request = {
        .body = exchange->body,
        .action = ebb_text_of(ebb_exchange_header(exchange, "SOAPAction")),
        .path = exchange->path,
        .user_agent = ebb_text_of(ebb_exchange_header(exchange, "User-Agent")),
    };
    exchange->faults_as_soap = true;
    exchange->content_type = EBB_XML_TYPE;
    return ebb_soap_parse(exchange->node->soap_parser, &request, &state->call, error);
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
    return ebb_em_serve(db, call_of(exchange), ebb_wall_time(), &exchange->reply, error);
}

static enum ebb_status serve_directory(struct ebb_exchange *exchange, struct ebb_db *db,
                                       struct ebb_error *error)
{
    struct ebb_directory directory = ebb_node_directory(exchange->node, db);
    return ebb_nm_serve(&directory, call_of(exchange), &exchange->reply, error);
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
    EBB_TRY(ebb_em_need(state->call, &need, error));
    if (need == EBB_SOAP_PUBLISHES) {
        EBB_TRY(ebb_em_read_events(state->call, &state->publication.batch, error));
        ebb_route_store_batch(exchange, reply_published);
        return EBB_OK;
    }
    if (need == EBB_SOAP_RETRIES)
        ebb_delivery_retry_all(exchange->node->delivery);
    ebb_exchange_hand_to(exchange, place_for(need), serve_events, NULL);
    return EBB_OK;
}

enum ebb_status ebb_route_network_manager(struct ebb_exchange *exchange, struct ebb_db *db,
                                          struct ebb_error *error)
{
    (void)db;
    enum ebb_soap_need need;
    EBB_TRY(parse(exchange, error));
    EBB_TRY(ebb_nm_need(call_of(exchange), &need, error));
    ebb_exchange_hand_to(exchange, place_for(need), serve_directory, NULL);
    return EBB_OK;
}

static enum ebb_status write_wsdl(struct ebb_exchange *exchange, const char *name,
                                  struct ebb_text url, struct ebb_error *error)
{
    exchange->content_type = EBB_XML_TYPE;
    if (!ebb_wsdl_write(&exchange->reply, ebb_text_of(name), url))
        return ebb_fail(error, EBB_NOT_FOUND, "there is no WSDL %s", name);
    return EBB_OK;
}

static enum ebb_status write_service_wsdl(struct ebb_exchange *exchange, const char *name,
                                          struct ebb_error *error)
{
    struct ebb_buffer url = {0};
    ebb_buffer_printf(&url, "http://%s%s", exchange->node->address.bytes,
                      ebb_text_starts_with(exchange->path, "/Service") ? "/Service"
                                                                       : exchange->path.bytes);
    enum ebb_status status = write_wsdl(exchange, name, ebb_buffer_text(&url), error);
    ebb_buffer_free(&url);
    return status;
}

enum ebb_status ebb_route_event_manager_wsdl(struct ebb_exchange *exchange, struct ebb_db *db,
                                             struct ebb_error *error)
{
    (void)db;
    return write_service_wsdl(exchange, "EventManager", error);
}

enum ebb_status ebb_route_network_manager_wsdl(struct ebb_exchange *exchange, struct ebb_db *db,
                                               struct ebb_error *error)
{
    (void)db;
    return write_service_wsdl(exchange, "NetworkManager", error);
}

/* A subscriber picks its own address; this is the one in Hydra's templates. */
enum ebb_status ebb_route_subscriber_wsdl(struct ebb_exchange *exchange, struct ebb_db *db,
                                          struct ebb_error *error)
{
    (void)db;
    return write_wsdl(exchange, "EventSubscriber", EBB_TEXT("http://localhost:8123/Service"),
                      error);
}
