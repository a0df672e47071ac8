#include "eventmgr/callback.h"

#include <stdlib.h>

#include "core/cloudevents.h"
#include "core/memory.h"
#include "eventmgr/soap/notify.h"

/* A form that has worked is doubted only now and then: a fault is most likely about the event,
 * but another program may have taken the subscriber's place. */
enum { FAULTS_BETWEEN_PROBES = 4 };

enum { MOST_REPLY_BYTES = 64 * 1024 };

struct callback {
    struct ebb_transport transport;
    const struct ebb_callback_context *context;
    enum ebb_subscriber kind;
    struct ebb_buffer target;
    struct ebb_buffer soap_namespace;
    struct ebb_feed *feed;
    struct ebb_post *post;
    struct ebb_hid_post *hid_post;

    int forms_tried; /* For the event in hand. */
    int faults;      /* Attempts in a row that ended in one. */
    struct ebb_error first_fault;
};

static int current_form(const struct callback *callback)
{
    int64_t known = callback->transport.notify_form;
    return (int)(((known > 0 ? known - 1 : 0) + callback->forms_tried) % EBB_NOTIFY_FORMS);
}

static enum ebb_status encode_json(struct ebb_transport *transport, const struct ebb_record *record,
                                   struct ebb_buffer *body, struct ebb_error *error)
{
    (void)transport, (void)error;
    ebb_encode_record(body, record);
    return EBB_OK;
}

static enum ebb_status encode_cloudevent(struct ebb_transport *transport,
                                         const struct ebb_record *record, struct ebb_buffer *body,
                                         struct ebb_error *error)
{
    (void)error;
    bool is_batch = ((const struct callback *)transport)->kind == EBB_TO_CLOUDEVENTS;
    if (body->length > 0)
        ebb_buffer_truncate(body, body->length - strlen("]")); /* Any event may be the last. */
    else if (is_batch)
        ebb_buffer_add_char(body, '[');
    ebb_cloudevent_encode(body, record);
    ebb_buffer_add_string(body, is_batch ? "]" : "");
    return EBB_OK;
}

static enum ebb_status decode_record(const struct ebb_record *record, ebb_event_fn *take,
                                     void *context, struct ebb_error *error)
{
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, take, context);
    enum ebb_status status = ebb_decoder_feed_record(decoder, record, error);
    ebb_decoder_free(&decoder);
    return status;
}

struct notification {
    const struct callback *callback;
    struct ebb_buffer *body;
};

static enum ebb_status write_notify(void *context, struct ebb_event *event, struct ebb_error *error)
{
    (void)error;
    const struct notification *notification = context;
    ebb_notify_write(notification->body, current_form(notification->callback),
                     ebb_buffer_text(&notification->callback->soap_namespace), event);
    return EBB_OK;
}

static enum ebb_status encode_notify(struct ebb_transport *transport,
                                     const struct ebb_record *record, struct ebb_buffer *body,
                                     struct ebb_error *error)
{
    struct notification notification = {(const struct callback *)transport, body};
    return decode_record(record, write_notify, &notification, error);
}

static enum ebb_status write_document(void *body, struct ebb_event *event, struct ebb_error *error)
{
    const struct ebb_part *document = ebb_event_part(event, EBB_TEXT("document"));
    if (document == NULL)
        return ebb_fail(error, EBB_INVALID, "event %.*s has no part \"document\"",
                        EBB_QUOTE(event->id));
    ebb_buffer_add_text(body, document->value);
    return EBB_OK;
}

static enum ebb_status encode_document(struct ebb_transport *transport,
                                       const struct ebb_record *record, struct ebb_buffer *body,
                                       struct ebb_error *error)
{
    (void)transport;
    return decode_record(record, write_document, body, error);
}

static bool is_success(const struct ebb_post_result *result)
{
    return result->status >= 200 && result->status < 300;
}

static enum ebb_outcome judge_status(const struct ebb_post_result *result, struct ebb_error *why)
{
    if (is_success(result))
        return EBB_ACKNOWLEDGED;
    struct ebb_text body = ebb_text_trim(result->body);
    ebb_error_set(why, EBB_IO, "the subscriber answered HTTP %ld%s%.*s", result->status,
                  body.length > 0 ? ": " : "", EBB_QUOTE(body));
    return EBB_REJECTED;
}

static enum ebb_outcome judge_fault(struct callback *callback, struct ebb_error *why)
{
    if (callback->forms_tried == 0) {
        callback->first_fault = *why;
        callback->faults++;
    }
    bool probing =
        callback->transport.notify_form == 0 || callback->faults % FAULTS_BETWEEN_PROBES == 0;
    if (probing && callback->forms_tried + 1 < EBB_NOTIFY_FORMS)
        return EBB_ENCODE_AGAIN;
    *why = callback->first_fault;
    return EBB_REJECTED;
}

static enum ebb_outcome judge_notify(struct callback *callback,
                                     const struct ebb_post_result *result, struct ebb_error *why)
{
    enum ebb_notify_outcome reply =
        ebb_notify_read_reply(callback->context->parser, result->body, why);
    if (reply == EBB_NOTIFY_FAULT)
        return judge_fault(callback, why);
    if (!is_success(result))
        return judge_status(result, why);
    if (reply != EBB_NOTIFY_ACCEPTED)
        return EBB_REJECTED;
    callback->transport.notify_form = current_form(callback) + 1;
    callback->faults = 0;
    return EBB_ACKNOWLEDGED;
}

static void settle(struct callback *callback, enum ebb_outcome outcome, const char *why)
{
    callback->forms_tried = outcome == EBB_ENCODE_AGAIN ? callback->forms_tried + 1 : 0;
    ebb_feed_settle(callback->feed, outcome, why);
}

static void on_reply(void *context, const struct ebb_post_result *result)
{
    struct callback *callback = context;
    struct ebb_error why = {0};
    callback->post = NULL;
    callback->hid_post = NULL;
    if (result->status == 0)
        settle(callback, EBB_UNREACHED, result->failure);
    else if (!ebb_subscriber_is_hydra(callback->kind))
        settle(callback, judge_status(result, &why), why.message);
    else
        settle(callback, judge_notify(callback, result, &why), why.message);
}

static enum ebb_status start_post(struct callback *callback, struct ebb_text body,
                                  struct ebb_error *error)
{
    const struct ebb_callback_context *context = callback->context;
    struct ebb_text target = ebb_buffer_text(&callback->target);
    bool soap = ebb_subscriber_is_hydra(callback->kind);
    const char *const plain_headers[] = {"Content-Type",
                                         callback->kind == EBB_TO_WEBHOOK ? "application/x-ndjson"
                                         : callback->kind == EBB_TO_CLOUDEVENT ? EBB_CLOUDEVENT_TYPE
                                         : callback->kind == EBB_TO_CLOUDEVENTS
                                             ? EBB_CLOUDEVENT_BATCH_TYPE
                                             : "text/xml; charset=utf-8",
                                         NULL};
    const char *const soap_headers[] = {"Content-Type", "text/xml; charset=utf-8", "SOAPAction",
                                        ebb_notify_action(current_form(callback)), NULL};
    struct ebb_post_request request = {
        .headers = soap ? soap_headers : plain_headers,
        .timeout = context->timeout,
        .most_reply_bytes = MOST_REPLY_BYTES,
        .body = body,
        .done = on_reply,
        .context = callback,
    };
    if (callback->kind == EBB_TO_HID || callback->kind == EBB_TO_DESCRIPTION)
        return context->hids.start(context->hids.context, context->db, callback->kind, target,
                                   &request, &callback->hid_post, error);
    request.url = target.bytes;
    callback->post = ebb_post_start(context->poster, &request);
    return callback->post != NULL ? EBB_OK : ebb_fail(error, EBB_IO, "libcurl refused the request");
}

static void send_batch(struct ebb_transport *transport, struct ebb_feed *feed, struct ebb_text body)
{
    struct callback *callback = (struct callback *)transport;
    struct ebb_error error;
    callback->feed = feed;
    if (start_post(callback, body, &error) != EBB_OK)
        settle(callback, EBB_UNREACHED, error.message);
}

static void cancel(struct ebb_transport *transport)
{
    struct callback *callback = (struct callback *)transport;
    callback->forms_tried = 0;
    ebb_post_cancel(&callback->post);
    if (callback->hid_post != NULL)
        callback->context->hids.cancel(callback->hid_post);
    callback->hid_post = NULL;
}

static void destroy(struct ebb_transport *transport)
{
    struct callback *callback = (struct callback *)transport;
    ebb_buffer_free(&callback->target);
    ebb_buffer_free(&callback->soap_namespace);
    free(callback);
}

struct ebb_transport *ebb_callback_new(const struct ebb_callback_context *context,
                                       const struct ebb_subscription *subscription)
{
    bool webhook = subscription->kind == EBB_TO_WEBHOOK;
    struct callback *callback = ebb_alloc(sizeof *callback);
    callback->transport = (struct ebb_transport){
        .largest_batch =
            webhook || subscription->kind == EBB_TO_CLOUDEVENTS ? EBB_LARGEST_BATCH : 1,
        .encode = webhook                                         ? encode_json
                  : ebb_subscriber_is_webhook(subscription->kind) ? encode_cloudevent
                  : subscription->kind == EBB_TO_DOCUMENT         ? encode_document
                                                                  : encode_notify,
        .send = send_batch,
        .cancel = cancel,
        .destroy = destroy,
        .notify_form = subscription->notify_form,
    };
    callback->context = context;
    callback->kind = subscription->kind;
    ebb_buffer_add_text(&callback->target, subscription->target);
    ebb_buffer_add_text(&callback->soap_namespace, subscription->soap_namespace);
    return &callback->transport;
}
