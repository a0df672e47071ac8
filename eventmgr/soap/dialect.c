#include "eventmgr/soap/dialect.h"

enum ebb_dialect ebb_dialect_of(const struct ebb_soap_call *call)
{
    const struct ebb_soap_request *origin = ebb_soap_origin(call);
    const char *agent = origin->user_agent.bytes;
    if (ebb_text_starts_with(origin->action, "urn:ebbtide:"))
        return EBB_DIALECT_OWN;
    if (origin->action.length == 0)
        return EBB_DIALECT_JAVA_1_0;
    if (strstr(ebb_soap_operation(call)->namespace_uri, ".eu.com") != NULL)
        return EBB_DIALECT_DEVICE_PROXY;
    if (agent[0] == '\0' || strstr(agent, "Web Services Client Protocol") != NULL)
        return EBB_DIALECT_DOTNET; /* WCF names no agent. */
    bool later = ebb_text_starts_with(origin->user_agent, "Axis") ||
                 ebb_text_starts_with(origin->path, "/Service");
    return later ? EBB_DIALECT_JAVA_1_2 : EBB_DIALECT_JAVA_1_0;
}

struct ebb_soap_wrapper ebb_dialect_response(const struct ebb_soap_call *call)
{
    const struct ebb_xml *operation = ebb_soap_operation(call);
    const char *uri = operation->namespace_uri;
    return (struct ebb_soap_wrapper){ebb_text_of(uri[0] != '\0' ? uri : EBB_EM_NAMESPACE),
                                     operation->name, "Response"};
}

static void write_return(struct ebb_buffer *out, const char *prefix, const char *operation,
                         bool value)
{
    ebb_buffer_printf(out, "<%s%sReturn>%s</%s%sReturn>", prefix, operation,
                      value ? "true" : "false", prefix, operation);
}

static void write_bool(struct ebb_buffer *out, const struct ebb_soap_call *call, bool value)
{
    const struct ebb_xml *operation = ebb_soap_operation(call), *argument = operation->children;
    enum ebb_dialect dialect = ebb_dialect_of(call);
    /* A 1.3 client wants the result qualified wherever it qualifies its arguments. With none to go
     * by, .NET gets both: it drops the one that it does not know, which stricter clients do not. */
    bool qualified = argument != NULL && argument->namespace_uri[0] != '\0';
    bool both = argument == NULL && dialect == EBB_DIALECT_DOTNET;
    if (strcmp(operation->name, "publishXmlEvent") == 0) {
        write_return(out, "n:", "publish", value);
    } else if (dialect == EBB_DIALECT_DEVICE_PROXY) {
        ebb_xml_write_bool(out, "result", value);
    } else {
        write_return(out, qualified && strcmp(operation->name, "publish") != 0 ? "n:" : "",
                     operation->name, value);
        if (both)
            write_return(out, "n:", operation->name, value);
    }
}

void ebb_dialect_reply_bool(struct ebb_buffer *out, const struct ebb_soap_call *call, bool value)
{
    struct ebb_soap_wrapper wrapper = ebb_dialect_response(call);
    ebb_soap_open(out, &wrapper);
    write_bool(out, call, value);
    ebb_soap_close(out, &wrapper);
}
