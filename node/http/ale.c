/* The ALE 1.1 reading API: its operations and faults over SOAP. */
#include <event2/bufferevent.h>
#include <sys/socket.h>

#include "core/memory.h"
#include "core/url.h"
#include "eventmgr/policy/ownership.h"
#include "node/ale/readers.h"
#include "node/ale/service.h"
#include "node/http/routes.h"
#include "wsdl/call.h"
#include "wsdl/reply.h"
#include "wsdl/values.h"

#define WSDL_NAMESPACE "urn:epcglobal:ale:wsdl:1"

struct call;

struct operation {
    const char *name;
    const char *reply; /* The name of its element. */
    enum ebb_right right;
    enum ebb_status (*start)(struct call *call, struct ebb_error *error);

    /* The exceptions, less that word, for an argument that is wrong and for EBB_CONFLICT. */
    const char *if_invalid;
    const char *if_conflict;

    /* On the writer's thread, for those that lead to a change. */
    enum ebb_status (*write)(const struct call *call, struct ebb_db *db, struct ebb_error *error);
};

struct change {
    struct ebb_job job;
    struct call *call;
};

struct call {
    struct ebb_ale_waiter waiter;
    struct ebb_exchange *exchange;
    struct ebb_soap_call *soap;
    const struct operation *operation;
    const char *if_invalid; /* NULL once the arguments have been accepted. */
    struct ebb_text name;
    struct ebb_text url;
    struct ebb_text topic; /* Of the spec's reports, while its subscribers are listed. */
    struct ebb_ale_spec *spec;
    struct change change;
    struct event *watch; /* For the client's going, while the call waits. */
};

static void release(struct ebb_exchange *exchange)
{
    struct call *call = exchange->state;
    if (call->watch != NULL)
        event_free(call->watch);
    ebb_ale_spec_free(&call->spec);
    ebb_soap_call_free(&call->soap);
}

static const char *exception_for(const struct call *call, enum ebb_status status)
{
    if (status == EBB_DENIED)
        return "Security";
    if (status == EBB_NOT_FOUND)
        return "NoSuchName";
    if (status == EBB_CONFLICT && call->operation != NULL)
        return call->operation->if_conflict;
    return status == EBB_INVALID || status == EBB_TOO_LARGE ? call->if_invalid : NULL;
}

/* The exchange's own fault has no detail, which is where a client looks for the exception. */
static void write_fault(const struct call *call, enum ebb_status status,
                        const struct ebb_error *error)
{
    const char *own = exception_for(call, status);
    const char *exception = own != NULL ? own : "Implementation";
    bool may_retry = status == EBB_BUSY || status == EBB_FULL || status == EBB_IO;
    struct ebb_buffer *out = &call->exchange->reply;
    if (status == EBB_DENIED)
        ebb_exchange_deny(call->exchange, error);
    else
        call->exchange->code = 500;
    ebb_buffer_truncate(out, 0);
    ebb_buffer_add_string(
        out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?><s:Envelope xmlns:s=\"" EBB_SOAP_NAMESPACE
             "\"><s:Body><s:Fault>");
    ebb_xml_write(out, "faultcode", ebb_text_of(may_retry ? "s:Server" : "s:Client"));
    ebb_buffer_printf(out, "<faultstring>%sException: ", exception);
    ebb_xml_escape(out, ebb_text_of(error->message));
    ebb_buffer_printf(out, "</faultstring><detail><f:%sException xmlns:f=\"" WSDL_NAMESPACE "\">",
                      exception);
    ebb_xml_write(out, "reason", ebb_text_of(error->message));
    if (own == NULL)
        ebb_xml_write(out, "severity", EBB_TEXT("ERROR"));
    ebb_buffer_printf(out, "</f:%sException></detail>", exception);
    ebb_buffer_add_string(out, "</s:Fault></s:Body></s:Envelope>");
}

/* Answers a call that was held, and ends it. */
static void go_on(struct call *call, enum ebb_status status, const struct ebb_error *error)
{
    if (status != EBB_OK)
        write_fault(call, status, error);
    ebb_exchange_proceed(call->exchange, EBB_OK);
}

static struct ebb_soap_wrapper wrapper_of(const struct call *call, const char *attributes)
{
    return (struct ebb_soap_wrapper){EBB_TEXT(WSDL_NAMESPACE), call->operation->reply, "",
                                     attributes};
}

/* Both are XML. */
static enum ebb_status reply(const struct call *call, const char *attributes,
                             struct ebb_text content)
{
    struct ebb_soap_wrapper wrapper = wrapper_of(call, attributes);
    ebb_soap_open(&call->exchange->reply, &wrapper);
    ebb_buffer_add_text(&call->exchange->reply, content);
    ebb_soap_close(&call->exchange->reply, &wrapper);
    return EBB_OK;
}

static const struct ebb_xml *argument(const struct call *call, const char *name)
{
    return ebb_xml_child(ebb_soap_operation(call->soap), name);
}

/* Reads those that the operation has. A missing name or URI is an empty one, which is refused. */
static enum ebb_status read_arguments(struct call *call, struct ebb_error *error)
{
    EBB_TRY(ebb_xml_string(argument(call, "specName"), &call->name, error));
    EBB_TRY(ebb_xml_string(argument(call, "notificationURI"), &call->url, error));
    call->url = call->url.length > 0 ? ebb_text_trim(call->url) : EBB_TEXT("");
    call->name = call->name.length > 0 ? call->name : EBB_TEXT("");
    return EBB_OK;
}

/* A spec is for whoever may subscribe to all that its readers read. */
static enum ebb_status require_readers(const struct call *call, const struct ebb_ale_spec *spec,
                                       struct ebb_error *error)
{
    const struct ebb_caller *caller = &call->exchange->caller;
    struct ebb_buffer filters = {0};
    for (size_t i = 0; i < spec->reader_count; i++) /* One that is gone reads nothing. */
        ebb_ale_reader_filters(call->exchange->node->settings, spec->readers[i], &filters, error);
    enum ebb_status status =
        ebb_caller_require_all(caller, EBB_RIGHT_SUBSCRIBE, ebb_buffer_text(&filters), error);
    ebb_buffer_free(&filters);
    return status;
}

static enum ebb_status read_spec(struct call *call, struct ebb_error *error)
{
    EBB_TRY(
        ebb_ale_accept_spec(call->exchange->node->ale, argument(call, "spec"), &call->spec, error));
    return require_readers(call, call->spec, error);
}

static enum ebb_status find_spec(const struct call *call, const struct ebb_ale_spec **spec,
                                 struct ebb_error *error)
{
    EBB_TRY(ebb_ale_find_spec(call->exchange->node->ale, call->name, spec, error));
    return require_readers(call, *spec, error);
}

/* `url` is NULL for all of the spec's subscribers. */
static enum ebb_status require_owner(const struct call *call, struct ebb_db *db,
                                     const struct ebb_text *url, struct ebb_error *error)
{
    struct ebb_arena arena = {0};
    struct ebb_text topic;
    enum ebb_status status = ebb_ale_topic_of(db, call->name, &arena, &topic, error);
    if (status == EBB_OK)
        status = ebb_ownership_require_each(db, &call->exchange->caller, EBB_TO_DOCUMENT, url,
                                            &topic, error);
    ebb_arena_free(&arena);
    return status;
}

static enum ebb_status write_definition(const struct call *call, struct ebb_db *db,
                                        struct ebb_error *error)
{
    return ebb_ale_define(db, call->name, call->spec->document, error);
}

static enum ebb_status write_removal(const struct call *call, struct ebb_db *db,
                                     struct ebb_error *error)
{
    EBB_TRY(require_owner(call, db, NULL, error));
    return ebb_ale_undefine(db, call->name, error);
}

static enum ebb_status write_subscriber(const struct call *call, struct ebb_db *db,
                                        struct ebb_error *error)
{
    EBB_TRY(ebb_ale_subscribe(db, call->name, call->url,
                              ebb_timekeeper_now(call->exchange->node->timekeeper), error));
    return ebb_ownership_claim(db, &call->exchange->caller,
                               sqlite3_last_insert_rowid(ebb_db_handle(db)),
                               EBB_TEXT(EBB_WHOLE_SCOPE), error);
}

static enum ebb_status write_leaving(const struct call *call, struct ebb_db *db,
                                     struct ebb_error *error)
{
    EBB_TRY(require_owner(call, db, &call->url, error));
    return ebb_ale_unsubscribe(db, call->name, call->url, error);
}

static enum ebb_status run_change(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    const struct call *call = ((struct change *)job)->call;
    return call->operation->write(call, db, error);
}

static void confirm_change(struct ebb_job *job)
{
    struct call *call = ((struct change *)job)->call;
    struct ebb_node *node = call->exchange->node;
    node->open_requests--;
    if (job->status == EBB_OK) {
        ebb_delivery_sync(node->delivery);
        ebb_ale_sync(node->ale);
        reply(call, NULL, EBB_TEXT(""));
    }
    go_on(call, job->status, &job->error);
}

/* A job of the call's own, because the exchange would answer a failure by itself. */
static enum ebb_status change(struct call *call, struct ebb_error *error)
{
    struct ebb_node *node = call->exchange->node;
    if (atomic_load(&node->stopping))
        return ebb_fail(error, EBB_BUSY, "the node is stopping");
    call->if_invalid = NULL;
    call->change = (struct change){
        {.run = run_change, .done = confirm_change, .bytes = call->exchange->body.length}, call};
    node->open_requests++;
    ebb_writer_submit(node->writer, &call->change.job, EBB_WRITE_TABLES);
    ebb_exchange_hold(call->exchange);
    return EBB_OK;
}

static enum ebb_status define(struct call *call, struct ebb_error *error)
{
    EBB_TRY(read_spec(call, error));
    return change(call, error);
}

static enum ebb_status undefine(struct call *call, struct ebb_error *error)
{
    const struct ebb_ale_spec *spec;
    if (!ebb_caller_has(&call->exchange->caller,
                        EBB_RIGHT_ADMIN)) /* Who can remove a broken one. */
        EBB_TRY(find_spec(call, &spec, error));
    return change(call, error);
}

static enum ebb_status change_subscriber(struct call *call, struct ebb_error *error)
{
    const struct ebb_ale_spec *spec;
    EBB_TRY(find_spec(call, &spec, error));
    if (call->url.length > EBB_MAX_TARGET_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "notificationURI is past the limit of %d bytes",
                        EBB_MAX_TARGET_BYTES);
    bool is_leaving = call->operation->write == write_leaving;
    if ((is_leaving
             ? ebb_url_check(call->url, error)
             : ebb_outbound_check_url(&call->exchange->node->outbound, call->url, error)) != EBB_OK)
        return ebb_wrap(error, "notificationURI");
    return change(call, error);
}

static enum ebb_status get_spec(struct call *call, struct ebb_error *error)
{
    const struct ebb_ale_spec *spec;
    EBB_TRY(find_spec(call, &spec, error));
    return reply(call, spec->attributes.bytes, spec->content);
}

static void write_string(void *out, struct ebb_text text)
{
    ebb_xml_write(out, "string", text);
}

static enum ebb_status get_names(struct call *call, struct ebb_error *error)
{
    struct ebb_soap_wrapper wrapper = wrapper_of(call, NULL);
    ebb_soap_open(&call->exchange->reply, &wrapper);
    EBB_TRY(
        ebb_ale_each_name(call->exchange->node->db, write_string, &call->exchange->reply, error));
    ebb_soap_close(&call->exchange->reply, &wrapper);
    return EBB_OK;
}

static enum ebb_status write_subscriber_url(void *context,
                                            const struct ebb_subscription *subscription,
                                            struct ebb_error *error)
{
    (void)error;
    const struct call *call = context;
    struct ebb_buffer url = {0};
    if (subscription->kind != EBB_TO_DOCUMENT ||
        !ebb_text_equal(subscription->topic, call->topic) ||
        !ebb_ownership_may_see(&call->exchange->caller, subscription))
        return EBB_OK;
    ebb_url_redact(&url, subscription->target);
    write_string(&call->exchange->reply, ebb_buffer_text(&url));
    ebb_buffer_free(&url);
    return EBB_OK;
}

static enum ebb_status get_subscribers(struct call *call, struct ebb_error *error)
{
    struct ebb_soap_wrapper wrapper = wrapper_of(call, NULL);
    ebb_soap_open(&call->exchange->reply, &wrapper);
    EBB_TRY(ebb_ale_topic_of(call->exchange->node->db, call->name, &call->exchange->arena,
                             &call->topic, error));
    EBB_TRY(ebb_subscriptions_each(call->exchange->node->db, write_subscriber_url, call, error));
    ebb_soap_close(&call->exchange->reply, &wrapper);
    return EBB_OK;
}

static void take_reports(struct ebb_ale_waiter *waiter, const struct ebb_ale_document *document)
{
    struct call *call = (struct call *)waiter;
    struct ebb_buffer attributes = {0};
    event_free(call->watch);
    call->watch = NULL;
    ebb_buffer_printf(&attributes, " xmlns:ale=\"" EBB_ALE_NAMESPACE "\"%s",
                      document->attributes.bytes);
    reply(call, attributes.bytes, document->content);
    ebb_buffer_free(&attributes);
}

static void end_wait(void *waiter)
{
    struct call *call = waiter;
    struct ebb_error error;
    bool has_reports = call->exchange->reply.length > 0;
    go_on(call, has_reports ? EBB_OK : ebb_fail(&error, EBB_BUSY, "the node is stopping"), &error);
}

/* libevent stops reading once it has a request. A client that has given up must not keep its place
 * for a cycle that may never end. One that has sent more is still there, except under TLS, where
 * that is how it says goodbye. */
static void on_readable(evutil_socket_t socket, short what, void *context)
{
    (void)what;
    struct call *call = context;
    char next;
    if (call->exchange->node->settings->policy.tls_cert == NULL &&
        recv(socket, &next, 1, MSG_PEEK | MSG_DONTWAIT) > 0)
        return;
    ebb_ale_withdraw(call->exchange->node->ale, &call->waiter);
    struct ebb_error error;
    go_on(call, ebb_fail(&error, EBB_BUSY, "the connection was closed before the cycle ended"),
          &error);
}

static enum ebb_status wait_for_cycle(struct call *call)
{
    evutil_socket_t socket = bufferevent_getfd(
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(call->exchange->request)));
    call->waiter.take = take_reports;
    call->waiter.release = end_wait;
    call->watch =
        ebb_must(event_new(call->exchange->node->base, socket, EV_READ, on_readable, call));
    event_add(call->watch, NULL); /* Unwatched, the call still ends with its cycle. */
    ebb_exchange_hold(call->exchange);
    return EBB_OK;
}

static enum ebb_status poll_spec(struct call *call, struct ebb_error *error)
{
    const struct ebb_ale_spec *spec;
    EBB_TRY(find_spec(call, &spec, error));
    EBB_TRY(ebb_ale_poll(call->exchange->node->ale, call->name, &call->waiter, error));
    return wait_for_cycle(call);
}

static enum ebb_status immediate(struct call *call, struct ebb_error *error)
{
    EBB_TRY(read_spec(call, error));
    EBB_TRY(ebb_ale_immediate(call->exchange->node->ale, &call->spec, &call->waiter, error));
    return wait_for_cycle(call);
}

static enum ebb_status get_standard_version(struct call *call, struct ebb_error *error)
{
    (void)error;
    return reply(call, NULL, EBB_TEXT("1.1"));
}

/* A service with extensions of its own names them with a URI. */
static enum ebb_status get_vendor_version(struct call *call, struct ebb_error *error)
{
    (void)error;
    return reply(call, NULL, EBB_TEXT("urn:ebbtide:ale:" PACKAGE_VERSION));
}

static const struct operation operations[] = {
    {"Define", "VoidHolder", EBB_RIGHT_SUBSCRIBE, define, "ECSpecValidation", "DuplicateName",
     write_definition},
    {"Undefine", "VoidHolder", EBB_RIGHT_SUBSCRIBE, undefine, NULL, NULL, write_removal},
    {"GetECSpec", "GetECSpecResult", EBB_RIGHT_SUBSCRIBE, get_spec},
    {"GetECSpecNames", "GetECSpecNamesResult", EBB_RIGHT_SUBSCRIBE, get_names},
    {"Subscribe", "VoidHolder", EBB_RIGHT_SUBSCRIBE, change_subscriber, "InvalidURI",
     "DuplicateSubscription", write_subscriber},
    {"Unsubscribe", "VoidHolder", EBB_RIGHT_SUBSCRIBE, change_subscriber, "InvalidURI",
     "NoSuchSubscriber", write_leaving},
    {"Poll", "PollResult", EBB_RIGHT_SUBSCRIBE, poll_spec},
    {"Immediate", "ImmediateResult", EBB_RIGHT_SUBSCRIBE, immediate, "ECSpecValidation"},
    {"GetSubscribers", "GetSubscribersResult", EBB_RIGHT_SUBSCRIBE, get_subscribers},
    {"GetStandardVersion", "GetStandardVersionResult", EBB_RIGHT_ANY, get_standard_version},
    {"GetVendorVersion", "GetVendorVersionResult", EBB_RIGHT_ANY, get_vendor_version},
};

static enum ebb_status serve(struct call *call, struct ebb_error *error)
{
    const struct ebb_exchange *exchange = call->exchange;
    struct ebb_soap_request request = {.body = exchange->body, .path = exchange->path};
    EBB_TRY(ebb_soap_parse(exchange->node->soap_parser, &request, &call->soap, error));
    call->operation = ebb_soap_dispatch(call->soap, "ALE service", operations,
                                        EBB_COUNT(operations), sizeof *operations, error);
    if (call->operation == NULL)
        return error->status;
    EBB_TRY(ebb_caller_require(&exchange->caller, call->operation->right, error));
    EBB_TRY(read_arguments(call, error));
    call->if_invalid = call->operation->if_invalid;
    return call->operation->start(call, error);
}

enum ebb_status ebb_route_ale(struct ebb_exchange *exchange, struct ebb_db *db,
                              struct ebb_error *error)
{
    (void)db;
    struct call *call = ebb_exchange_state(exchange, sizeof *call, release);
    call->exchange = exchange;
    exchange->content_type = EBB_XML_TYPE;
    enum ebb_status status = serve(call, error);
    if (status != EBB_OK)
        write_fault(call, status, error);
    return EBB_OK;
}

enum ebb_status ebb_route_ale_wsdl(struct ebb_exchange *exchange, struct ebb_db *db,
                                   struct ebb_error *error)
{
    (void)db;
    return ebb_route_write_wsdl(exchange, "ALEService", error);
}
