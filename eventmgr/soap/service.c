#include "eventmgr/soap/service.h"

#include <assert.h>

#include "core/memory.h"
#include "eventmgr/soap/dialect.h"
#include "eventmgr/soap/operations.h"

struct operation {
    const char *name;
    enum ebb_soap_need need;
    enum ebb_subscriber kind;
    ebb_em_operation *run;
    ebb_em_reader *read;
    bool gives_receipt;
    enum ebb_right right; /* Admin, unless it is stated. */
};

static enum ebb_status confirm_retry(const struct ebb_em_job *job)
{
    ebb_dialect_reply_bool(job->reply, job->call, true);
    return EBB_OK;
}

static enum ebb_status decline(const struct ebb_em_job *job)
{
    ebb_dialect_reply_bool(job->reply, job->call, false);
    return EBB_OK;
}

static const struct operation operations[] = {
    {"publish", EBB_SOAP_PUBLISHES, .read = ebb_em_read_plain, .right = EBB_RIGHT_PUBLISH},
    {"publishXmlEvent", EBB_SOAP_PUBLISHES, .read = ebb_em_read_xml, .right = EBB_RIGHT_PUBLISH},
    {"publishBatch", EBB_SOAP_PUBLISHES, .read = ebb_em_read_batch, .gives_receipt = true,
     .right = EBB_RIGHT_PUBLISH},
    {"publishEnriched", EBB_SOAP_PUBLISHES, .read = ebb_em_read_enriched, .gives_receipt = true,
     .right = EBB_RIGHT_PUBLISH},
    {"subscribe", EBB_SOAP_WRITES, EBB_TO_SOAP, ebb_em_subscribe, .right = EBB_RIGHT_SUBSCRIBE},
    {"subscribeWithHID", EBB_SOAP_WRITES, EBB_TO_HID, ebb_em_subscribe,
     .right = EBB_RIGHT_SUBSCRIBE},
    {"subscribeWithDescription", EBB_SOAP_WRITES, EBB_TO_DESCRIPTION, ebb_em_subscribe,
     .right = EBB_RIGHT_SUBSCRIBE},
    {"subscribeToClass", EBB_SOAP_WRITES, EBB_TO_SOAP, ebb_em_subscribe_to_class,
     .right = EBB_RIGHT_SUBSCRIBE},
    {"unsubscribeFromClass", EBB_SOAP_WRITES, EBB_TO_SOAP, ebb_em_unsubscribe_from_class,
     .right = EBB_RIGHT_SUBSCRIBE},
    {"unsubscribe", EBB_SOAP_WRITES, EBB_TO_SOAP, ebb_em_unsubscribe, .right = EBB_RIGHT_SUBSCRIBE},
    {"unsubscribeWithHID", EBB_SOAP_WRITES, EBB_TO_HID, ebb_em_unsubscribe,
     .right = EBB_RIGHT_SUBSCRIBE},
    {"unsubscribeWithDescription", EBB_SOAP_WRITES, EBB_TO_DESCRIPTION, ebb_em_unsubscribe,
     .right = EBB_RIGHT_SUBSCRIBE},
    {"clearSubscriptions", EBB_SOAP_WRITES, EBB_TO_SOAP, ebb_em_clear,
     .right = EBB_RIGHT_SUBSCRIBE},
    {"clearSubscriptionsWithHID", EBB_SOAP_WRITES, EBB_TO_HID, ebb_em_clear,
     .right = EBB_RIGHT_SUBSCRIBE},
    {"clearSubscriptionsWithDescription", EBB_SOAP_WRITES, EBB_TO_DESCRIPTION, ebb_em_clear,
     .right = EBB_RIGHT_SUBSCRIBE},
    {"setPriority", EBB_SOAP_WRITES, .run = ebb_em_set_priority, .right = EBB_RIGHT_SUBSCRIBE},
    {"getSubscriptions", EBB_SOAP_READS, .run = ebb_em_list_subscriptions, .right = EBB_RIGHT_ANY},
    {"queryHistory", EBB_SOAP_READS, .run = ebb_em_query_history, .right = EBB_RIGHT_HISTORY},
    {"triggerRetryQueue", EBB_SOAP_RETRIES, .run = confirm_retry, .right = EBB_RIGHT_SUBSCRIBE},
};

/* Text that does not even start like XML holds no event. Broken XML gets a Fault instead. */
static bool passes_plain_text(const struct ebb_soap_call *call)
{
    const struct ebb_xml *argument = ebb_soap_operation(call)->children;
    return argument != NULL && argument->children == NULL &&
           !ebb_text_starts_with(ebb_text_trim(ebb_text_without_bom(argument->text)), "<");
}

static const struct operation *find_operation(const struct ebb_soap_call *call,
                                              struct ebb_error *error)
{
    static const struct operation no_event = {"publishXmlEvent", EBB_SOAP_READS, .run = decline,
                                              .right = EBB_RIGHT_PUBLISH};
    const struct operation *found = ebb_soap_dispatch(
        call, "Event Manager", operations, EBB_COUNT(operations), sizeof *operations, error);
    if (found != NULL && found->read == ebb_em_read_xml && passes_plain_text(call))
        return &no_event;
    return found;
}

enum ebb_status ebb_em_need(const struct ebb_soap_call *call, const struct ebb_caller *caller,
                            enum ebb_soap_need *need, struct ebb_error *error)
{
    const struct operation *operation = find_operation(call, error);
    if (operation == NULL)
        return EBB_INVALID;
    *need = operation->need;
    return ebb_caller_require(caller, operation->right, error);
}

enum ebb_status ebb_em_serve(struct ebb_em_job job)
{
    const struct operation *operation = find_operation(job.call, job.error);
    if (operation == NULL)
        return EBB_INVALID;
    assert(operation->run != NULL);
    size_t start = job.reply->length;
    job.kind = operation->kind;
    enum ebb_status status = operation->run(&job);
    if (status != EBB_OK)
        ebb_buffer_truncate(job.reply, start);
    return status;
}

enum ebb_status ebb_em_read_events(const struct ebb_soap_call *call, struct ebb_batch *batch,
                                   struct ebb_error *error)
{
    const struct operation *operation = find_operation(call, error);
    if (operation == NULL)
        return EBB_INVALID;
    assert(operation->read != NULL);
    return operation->read(call, batch, error);
}

void ebb_em_reply_published(const struct ebb_soap_call *call, const struct ebb_receipt *receipt,
                            struct ebb_buffer *reply)
{
    struct ebb_error unknown;
    const struct operation *operation = find_operation(call, &unknown);
    if (operation == NULL || !operation->gives_receipt) {
        ebb_dialect_reply_bool(reply, call, true);
        return;
    }
    struct ebb_soap_wrapper wrapper = ebb_dialect_response(call);
    ebb_soap_open(reply, &wrapper);
    ebb_buffer_printf(reply, "<%sReturn>", operation->name);
    ebb_xml_write_integer(reply, "accepted", receipt->accepted);
    ebb_xml_write_integer(reply, "duplicates", receipt->duplicates);
    ebb_xml_write_integer(reply, "late", receipt->late);
    ebb_buffer_printf(reply, "</%sReturn>", operation->name);
    ebb_soap_close(reply, &wrapper);
}
