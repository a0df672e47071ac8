#include "node/demo/pager.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "node/demo/port.h"
#include "wsdl/call.h"
#include "wsdl/reply.h"
#include "wsdl/values.h"

#define EVENT_NAMESPACE "http://eventmanager.linksmart.eu"

struct service {
    const char *path;
    const char *namespace_uri;
};

static const struct service event_manager = {"/axis/services/EventManagerPort", EVENT_NAMESPACE};
static const struct service network_manager = {"/axis/services/NetworkManagerApplication",
                                               "http://network.linksmart.eu"};

struct ebb_pager {
    ebb_page_fn *on_page;
    void *context;
    struct ebb_port port;
    struct evhttp *http;
    struct ebb_soap_parser *parser;
    char result[EBB_HID_SIZE]; /* Of the last call. */
};

static const char *part_of(const struct ebb_xml *parts, const char *key)
{
    for (const struct ebb_xml *part = parts->children; part != NULL; part = part->next) {
        const struct ebb_xml *name = part->children;
        if (name != NULL && name->next != NULL && ebb_text_is(name->text, key))
            return name->next->text.bytes;
    }
    return "";
}

static bool read_page(struct ebb_pager *pager, struct evbuffer *body)
{
    struct ebb_soap_request request = {
        .body = {(const char *)evbuffer_pullup(body, -1), evbuffer_get_length(body)}};
    struct ebb_soap_call *call;
    struct ebb_error error;
    struct ebb_text topic;
    const struct ebb_xml *parts = NULL;
    if (ebb_soap_parse(pager->parser, &request, &call, &error) != EBB_OK)
        return false;
    bool understood = ebb_soap_arguments(call, &error, "Sx", &topic, &parts) == EBB_OK && parts;
    if (understood)
        pager->on_page(pager->context,
                       &(struct ebb_page){part_of(parts, "ebbtide.id"), part_of(parts, "text")});
    ebb_soap_call_free(&call);
    return understood;
}

static void on_notify(struct evhttp_request *request, void *pager)
{
    struct ebb_soap_wrapper wrapper = {EBB_TEXT(EVENT_NAMESPACE), "notify", "Response"};
    struct ebb_buffer reply = {0};
    ebb_soap_open(&reply, &wrapper);
    ebb_xml_write_bool(&reply, "n:notifyResult", true);
    ebb_soap_close(&reply, &wrapper);
    if (read_page(pager, evhttp_request_get_input_buffer(request)) &&
        evbuffer_add(evhttp_request_get_output_buffer(request), reply.bytes, reply.length) == 0)
        evhttp_send_reply(request, HTTP_OK, "OK", NULL);
    else
        evhttp_send_error(request, HTTP_BADREQUEST, NULL);
    ebb_buffer_free(&reply);
}

enum ebb_status ebb_pager_new(struct event_base *base, ebb_page_fn *on_page, void *context,
                              struct ebb_pager **pager, struct ebb_error *error)
{
    struct ebb_pager *made = *pager = ebb_alloc(sizeof *made);
    made->on_page = on_page;
    made->context = context;
    made->http = ebb_must(evhttp_new(base));
    made->parser = ebb_soap_parser_new();
    evhttp_set_default_content_type(made->http, "text/xml; charset=utf-8");
    evhttp_set_gencb(made->http, on_notify, made);
    EBB_TRY(ebb_port_reserve(0, &made->port, error));
    if (listen(made->port.socket, SOMAXCONN) != 0 ||
        evhttp_accept_socket(made->http, made->port.socket) != 0)
        return ebb_fail(error, EBB_IO, "cannot listen on %s", made->port.address);
    made->port.is_held = false; /* libevent has it now. */
    return EBB_OK;
}

void ebb_pager_free(struct ebb_pager **pager)
{
    if (*pager == NULL)
        return;
    ebb_port_release(&(*pager)->port);
    evhttp_free((*pager)->http);
    ebb_soap_parser_free(&(*pager)->parser);
    free(*pager);
    *pager = NULL;
}

static enum ebb_status keep_result(struct ebb_pager *pager, struct ebb_text reply,
                                   struct ebb_error *error)
{
    struct ebb_soap_call *response;
    EBB_TRY(
        ebb_soap_parse(pager->parser, &(struct ebb_soap_request){.body = reply}, &response, error));
    const struct ebb_xml *result = ebb_soap_operation(response)->children;
    snprintf(pager->result, sizeof pager->result, "%s", result != NULL ? result->text.bytes : "");
    ebb_soap_call_free(&response);
    return EBB_OK;
}

static enum ebb_status call(struct ebb_pager *pager, struct ebb_client *node,
                            const struct service *service, const char *operation, const char *first,
                            const char *second, struct ebb_error *error)
{
    struct ebb_soap_wrapper wrapper = {ebb_text_of(service->namespace_uri), operation, ""};
    struct ebb_buffer body = {0};
    ebb_soap_open(&body, &wrapper);
    ebb_xml_write_optional(&body, "in0", ebb_text_of(first));
    ebb_xml_write_optional(&body, "in1", ebb_text_of(second));
    ebb_soap_close(&body, &wrapper);
    struct ebb_call request = {"POST", service->path, ebb_buffer_text(&body),
                               "text/xml; charset=utf-8", "SOAPAction: \"\""};
    enum ebb_status status = ebb_client_call(node, &request, error);
    ebb_buffer_free(&body);
    return status == EBB_OK ? keep_result(pager, ebb_client_reply(node), error)
                            : ebb_wrap(error, "%s", operation);
}

enum ebb_status ebb_pager_subscribe(struct ebb_pager *pager, struct ebb_client *node,
                                    const char *topics, char hid[EBB_HID_SIZE],
                                    struct ebb_error *error)
{
    char endpoint[64];
    snprintf(endpoint, sizeof endpoint, "http://%s/Service", pager->port.address);
    EBB_TRY(call(pager, node, &network_manager, "createHIDwDesc", "Pager", endpoint, error));
    memcpy(hid, pager->result, EBB_HID_SIZE);
    return call(pager, node, &event_manager, "subscribeWithHID", topics, hid, error);
}
