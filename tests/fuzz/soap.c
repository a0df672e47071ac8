/* Hydra's two services, from the envelope to the database and back. */
#include "eventmgr/soap/notify.h"
#include "eventmgr/soap/service.h"
#include "netmgr/service.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/database.h"
#include "tests/fuzz/targets.h"
#include "tests/sim/chance.h"
#include "wsdl/reply.h"
#include "wsdl/values.h"

struct service {
    struct ebb_soap_parser *parser;
    struct ebb_directory directory;
    struct ebb_sessions *sessions;
    struct ebb_buffer reply;
    struct ebb_buffer made; /* The last HID or session. */
};

/* Most inputs never get so far. */
static struct ebb_db *database(struct service *service)
{
    if (service->directory.db == NULL)
        service->directory.db = database_new();
    return service->directory.db;
}

static enum ebb_status take_any_class(void *unused, struct ebb_text *name, struct ebb_error *error)
{
    (void)unused, (void)name, (void)error;
    return EBB_OK;
}

static enum ebb_status publish(struct service *service, const struct ebb_soap_call *call,
                               struct ebb_error *error)
{
    struct ebb_batch batch = {0};
    enum ebb_status status = ebb_em_read_events(call, &batch, error);
    for (size_t i = 0; i < batch.count && status == EBB_OK; i++)
        require_sound_event(&batch.events[i]);
    if (status == EBB_OK)
        ebb_em_reply_published(call, &(struct ebb_receipt){0}, &service->reply);
    ebb_batch_free(&batch);
    return status;
}

static enum ebb_status serve_network(struct service *service, const struct ebb_soap_call *call,
                                     struct ebb_error *error)
{
    enum ebb_soap_need need;
    enum ebb_right right;
    struct ebb_nm_sending sending;
    int64_t patience;
    EBB_TRY(ebb_nm_need(call, &need, &right, error));
    if (need == EBB_SOAP_SENDS) {
        EBB_TRY(ebb_nm_read_sending(call, &sending, error));
        return ebb_nm_reply_sent(call, sending.session, sending.data, &service->reply, error);
    }
    database(service);
    if (need == EBB_SOAP_SESSIONS)
        return ebb_nm_serve_session(&service->directory, service->sessions, 0, call,
                                    &service->reply, &patience, error);
    return ebb_nm_serve(&service->directory, call, &service->reply, &patience, error);
}

static enum ebb_status serve(struct service *service, const struct ebb_soap_call *call,
                             struct ebb_error *error)
{
    enum ebb_soap_need need;
    if (!accepted(ebb_em_need(call, &ebb_local_caller, &need, error), error))
        return serve_network(service, call, error);
    if (need == EBB_SOAP_PUBLISHES)
        return publish(service, call, error);
    return ebb_em_serve((struct ebb_em_job){.db = database(service),
                                            .recall = &(struct ebb_recall){0},
                                            .call = call,
                                            .caller = &ebb_local_caller,
                                            .now = NOW,
                                            .select_class = take_any_class,
                                            .reply = &service->reply,
                                            .error = error,
                                            .denial = &(struct ebb_error){0}});
}

static void note_what_was_made(struct service *service)
{
    struct ebb_soap_request reply = {ebb_buffer_text(&service->reply)};
    struct ebb_soap_call *call;
    struct ebb_error error;
    if (ebb_soap_parse(service->parser, &reply, &call, &error) != EBB_OK)
        return;
    const struct ebb_xml *result = ebb_soap_operation(call);
    if (strncmp(result->name, "create", 6) == 0 || strncmp(result->name, "open", 4) == 0) {
        while (result->children != NULL)
            result = result->children;
        ebb_buffer_truncate(&service->made, 0);
        ebb_buffer_add_text(&service->made, result->text);
    }
    ebb_soap_call_free(&call);
}

static void write_body(const struct service *service, struct ebb_text text, struct ebb_buffer *body)
{
    bool is_bare = ebb_text_starts_with(text, "+");
    take_bytes(&text, is_bare);
    if (is_bare)
        ebb_buffer_add_string(body, "<s:Envelope xmlns:s='" EBB_SOAP_NAMESPACE "' xmlns:xsi="
                                    "'http://www.w3.org/2001/XMLSchema-instance'><s:Body>");
    for (size_t i = 0; i < text.length; i++) {
        if (text.bytes[i] == '@')
            ebb_buffer_add_text(body, ebb_buffer_text(&service->made));
        else
            ebb_buffer_add_char(body, text.bytes[i]);
    }
    if (is_bare)
        ebb_buffer_add_string(body, "</s:Body></s:Envelope>");
}

static bool answer(struct service *service, struct ebb_text text)
{
    struct ebb_buffer body = {0};
    struct ebb_soap_call *call = NULL;
    struct ebb_error error;
    write_body(service, text, &body);
    struct ebb_soap_request request = {ebb_buffer_text(&body), .path = EBB_TEXT("/axis/services")};
    ebb_buffer_truncate(&service->reply, 0);
    enum ebb_status status = ebb_soap_parse(service->parser, &request, &call, &error);
    if (status == EBB_OK)
        status = serve(service, call, &error);
    if (accepted(status, &error)) {
        note_what_was_made(service);
    } else {
        REQUIRE(status != EBB_IO && service->reply.length == 0);
        ebb_soap_fault(&service->reply, &error);
        if (ebb_notify_read_reply(service->parser, request.body, &error) != EBB_NOTIFY_ACCEPTED)
            require_clean(ebb_text_of(error.message));
    }
    require_xml(ebb_buffer_text(&service->reply));
    ebb_soap_call_free(&call);
    ebb_buffer_free(&body);
    return status == EBB_OK;
}

/* Each section is a request. One that starts with + gets an envelope, and @ stands for the HID or
 * the session that was made last. Subscribers are only written down. */
bool fuzz_soap(struct ebb_text input)
{
    chance_rule_libsodium(1);
    struct service service = {
        ebb_soap_parser_new(), {NULL, NOW, EBB_TEXT("127.0.0.1:8082")}, ebb_sessions_new()};
    bool good = true;
    while (input.length > 0)
        good = answer(&service, take_section(&input)) && good;
    ebb_soap_parser_free(&service.parser);
    ebb_db_close(&service.directory.db);
    ebb_sessions_free(&service.sessions);
    ebb_buffer_free(&service.reply);
    ebb_buffer_free(&service.made);
    return good;
}
