#include "netmgr/service.h"

#include "core/memory.h"
#include "netmgr/operations.h"
#include "wsdl/reply.h"

#define DEFAULT_NAMESPACE "http://network.linksmart.eu"
#define SOAP_ENCODING "http://schemas.xmlsoap.org/soap/encoding/"

enum shape {
    VOID,
    BOOLEAN,
    STRING,
    SPACE_FIRST, /* A string of HIDs with the space before each. */
    CRYPTO_HID,
    SENT,
    ARRAY,
    ARRAY_OR_STRING, /* The encoded proxy declares a string. */
    VECTOR,
};

struct operation {
    const char *name;
    ebb_nm_operation *run; /* NULL if the answer is fixed, or comes from another HID. */
    enum shape shape;
    enum ebb_soap_need need;
    enum ebb_right right; /* Admin, unless it is stated. */
    const char *fixed_answer;
};

static const struct operation operations[] = {
    {"createHID", ebb_nm_create, STRING, EBB_SOAP_WRITES, EBB_RIGHT_REGISTER},
    {"createHIDwDesc", ebb_nm_create_described, STRING, EBB_SOAP_WRITES, EBB_RIGHT_REGISTER},
    {"createCryptoHID", ebb_nm_create_crypto, CRYPTO_HID, EBB_SOAP_WRITES, EBB_RIGHT_REGISTER},
    {"createCryptoHIDfromReference", ebb_nm_create_from_reference, STRING, EBB_SOAP_WRITES,
     EBB_RIGHT_REGISTER},
    {"renewHID", ebb_nm_renew, STRING, EBB_SOAP_WRITES, EBB_RIGHT_REGISTER},
    {"addContext", ebb_nm_add_context, STRING, EBB_SOAP_WRITES, EBB_RIGHT_REGISTER},
    {"renewHIDInfo", ebb_nm_renew_info, STRING, EBB_SOAP_WRITES, EBB_RIGHT_REGISTER},
    {"renewHIDAttributes", ebb_nm_renew_attributes, BOOLEAN, EBB_SOAP_WRITES, EBB_RIGHT_REGISTER},
    {"renewHIDEndpoint", ebb_nm_renew_endpoint, BOOLEAN, EBB_SOAP_WRITES, EBB_RIGHT_REGISTER},
    {"removeHID", ebb_nm_remove, VOID, EBB_SOAP_WRITES, EBB_RIGHT_REGISTER},
    {"removeAllHID", ebb_nm_remove_all, VOID, EBB_SOAP_WRITES, EBB_RIGHT_ADMIN},

    {"getHIDs", ebb_nm_find_all, VECTOR, EBB_SOAP_READS, EBB_RIGHT_ANY},
    {"getHIDsAsString", ebb_nm_find_all, STRING, EBB_SOAP_READS, EBB_RIGHT_ANY},
    {"getHostHIDs", ebb_nm_find_all_here, VECTOR, EBB_SOAP_READS, EBB_RIGHT_ANY},
    {"getHostHIDsAsString", ebb_nm_find_all_here, STRING, EBB_SOAP_READS, EBB_RIGHT_ANY},
    {"getHIDsbyDescription", ebb_nm_find_described, VECTOR, EBB_SOAP_READS, EBB_RIGHT_ANY},
    {"getHIDsbyDescriptionAsString", ebb_nm_find_described, STRING, EBB_SOAP_READS, EBB_RIGHT_ANY},
    {"getHostHIDsbyDescription", ebb_nm_find_described_here, ARRAY, EBB_SOAP_READS, EBB_RIGHT_ANY},
    {"getHostHIDsbyDescriptionAsString", ebb_nm_find_described_here, SPACE_FIRST, EBB_SOAP_READS,
     EBB_RIGHT_ANY},
    {"getContextHIDs", ebb_nm_find_in_context, VECTOR, EBB_SOAP_READS, EBB_RIGHT_ANY},
    {"getContextHIDsAsString", ebb_nm_find_in_context, STRING, EBB_SOAP_READS, EBB_RIGHT_ANY},
    {"getHIDByAttributes", ebb_nm_find_by_attributes, ARRAY_OR_STRING, EBB_SOAP_READS,
     EBB_RIGHT_ANY},
    {"getHIDByAttributesAsString", ebb_nm_find_by_attributes, STRING, EBB_SOAP_READS,
     EBB_RIGHT_ANY},
    {"getDescriptionbyHID", ebb_nm_get_description, STRING, EBB_SOAP_READS, EBB_RIGHT_ANY},
    {"getEndpointbyHID", ebb_nm_get_endpoint, STRING, EBB_SOAP_READS, EBB_RIGHT_ANY},
    {"getIPbyHID", ebb_nm_get_address, STRING, EBB_SOAP_READS, EBB_RIGHT_ANY},
    {"getInformationAssociatedWithHID", ebb_nm_get_attributes, STRING, EBB_SOAP_READS,
     EBB_RIGHT_ANY},

    /* Hydra's start and stop do nothing either, and it answers thus where it knows no position. */
    {"startNM", NULL, STRING, EBB_SOAP_READS, EBB_RIGHT_ANY, "OK"},
    {"stopNM", NULL, STRING, EBB_SOAP_READS, EBB_RIGHT_ANY, ""},
    {"getNMPosition", NULL, STRING, EBB_SOAP_READS, EBB_RIGHT_ANY, "NULL;NULL"},
    {"getNMPositionAuth", NULL, STRING, EBB_SOAP_READS, EBB_RIGHT_ANY, "NULL;NULL"},

    {"openSession", ebb_nm_open_session, STRING, EBB_SOAP_SESSIONS, EBB_RIGHT_TUNNEL},
    {"closeSession", ebb_nm_close_session, VOID, EBB_SOAP_SESSIONS, EBB_RIGHT_TUNNEL},
    {"getSessionParameter", ebb_nm_get_session_parameter, STRING, EBB_SOAP_SESSIONS,
     EBB_RIGHT_TUNNEL},
    {"setSessionParameter", ebb_nm_set_session_parameter, VOID, EBB_SOAP_SESSIONS,
     EBB_RIGHT_TUNNEL},
    {"addSessionRemoteClient", ebb_nm_adopt_session, VOID, EBB_SOAP_SESSIONS, EBB_RIGHT_TUNNEL},
    {"synchronizeSessionsList", ebb_nm_list_sessions, VECTOR, EBB_SOAP_SESSIONS, EBB_RIGHT_TUNNEL},
    {"sendData", NULL, SENT, EBB_SOAP_SENDS, EBB_RIGHT_TUNNEL},
    {"receiveData", NULL, SENT, EBB_SOAP_SENDS, EBB_RIGHT_TUNNEL},
};

static enum ebb_status find_operation(const struct ebb_soap_call *call,
                                      const struct operation **found, struct ebb_error *error)
{
    *found = ebb_soap_dispatch(call, "Network Manager", operations, EBB_COUNT(operations),
                               sizeof *operations, error);
    return *found != NULL ? EBB_OK : EBB_INVALID;
}

enum ebb_status ebb_nm_need(const struct ebb_soap_call *call, enum ebb_soap_need *need,
                            enum ebb_right *right, struct ebb_error *error)
{
    const struct operation *operation;
    EBB_TRY(find_operation(call, &operation, error));
    *need = operation->need;
    *right = operation->right;
    return EBB_OK;
}

/* Without the type, C# gives XML nodes instead of strings. */
static void write_items(struct ebb_buffer *out, struct ebb_text hids)
{
    while (hids.length > 0) {
        size_t length = strcspn(hids.bytes, " ");
        ebb_buffer_add_string(out, "<item xsi:type=\"xsd:string\">");
        ebb_buffer_add(out, hids.bytes, length);
        ebb_xml_close(out, "item");
        hids = ebb_text_after(hids, length + 1);
    }
}

static struct ebb_text without_last_space(struct ebb_text hids)
{
    return (struct ebb_text){hids.bytes, hids.length - (hids.length > 0)};
}

static void write_content(struct ebb_buffer *out, enum shape shape,
                          const struct ebb_nm_result *result)
{
    struct ebb_text text = ebb_buffer_text(&result->text);
    switch (shape) {
    case BOOLEAN:
        ebb_buffer_add_string(out, result->declined ? "false" : "true");
        break;
    case SPACE_FIRST:
        ebb_buffer_add_string(out, text.length > 0 ? " " : "");
        ebb_buffer_add_text(out, without_last_space(text));
        break;
    case CRYPTO_HID:
        ebb_xml_write(out, "HID", text);
        ebb_xml_write(out, "certRef", ebb_text_of(result->reference));
        break;
    case SENT:
        ebb_xml_write(out, "data", text);
        ebb_xml_write(out, "sessionID", result->session);
        break;
    case ARRAY:
    case ARRAY_OR_STRING:
    case VECTOR:
        write_items(out, text);
        break;
    default:
        ebb_xml_escape(out, text);
    }
}

/* Goes on from the result element's name, up to its end tag. */
static void write_encoded(struct ebb_buffer *out, enum shape shape,
                          const struct ebb_nm_result *result)
{
    struct ebb_text text = ebb_buffer_text(&result->text);
    switch (shape) {
    case CRYPTO_HID:
        ebb_buffer_printf(out,
                          " xsi:type=\"n:CryptoHIDResult\"><HID xsi:type=\"xsd:string\">%s</HID>"
                          "<certRef xsi:type=\"xsd:string\">%s</certRef>",
                          text.bytes, result->reference);
        break;
    case SENT:
        ebb_buffer_add_string(out, " xsi:type=\"n:NMResponse\"><data xsi:type=\"xsd:string\">");
        ebb_xml_escape(out, text);
        ebb_buffer_add_string(out, "</data><sessionID xsi:type=\"xsd:string\">");
        ebb_xml_escape(out, result->session);
        ebb_xml_close(out, "sessionID");
        break;
    case ARRAY:
        ebb_buffer_printf(out, " xsi:type=\"e:Array\" e:arrayType=\"xsd:string[%zu]\">",
                          result->count);
        write_items(out, text);
        break;
    case VECTOR:
        ebb_buffer_printf(out,
                          " xmlns:a=\"http://xml.apache.org/xml-soap\" xsi:type=\"a:Vector\">"
                          "<item xsi:type=\"e:Array\" e:arrayType=\"xsd:anyType[%zu]\">",
                          result->count);
        write_items(out, text);
        ebb_xml_close(out, "item");
        break;
    case ARRAY_OR_STRING:
        ebb_buffer_add_string(out, " xsi:type=\"xsd:string\">");
        ebb_buffer_add_text(out, without_last_space(text));
        break;
    default:
        ebb_buffer_printf(out, " xsi:type=\"xsd:%s\">", shape == BOOLEAN ? "boolean" : "string");
        write_content(out, shape, result);
    }
}

static void write_result(struct ebb_buffer *out, const struct operation *operation, bool encoded,
                         const struct ebb_nm_result *result)
{
    ebb_buffer_printf(out, "<%sReturn", operation->name);
    if (result->declined && operation->shape != BOOLEAN) {
        ebb_buffer_add_string(out, " xsi:nil=\"true\"/>");
        return;
    }
    if (encoded) {
        write_encoded(out, operation->shape, result);
    } else {
        ebb_buffer_add_char(out, '>');
        write_content(out, operation->shape, result);
    }
    ebb_buffer_printf(out, "</%sReturn>", operation->name);
}

/* Its shapes are wrong for every other client, encoded or not, so only its namespace gets them.
 * The name before Hydra's release was probably the second. */
static bool is_encoded_proxy(const char *uri)
{
    return strcmp(uri, "http://ws.network.IoT.eu.com") == 0 ||
           strcmp(uri, "http://ws.network.hydra.eu.com") == 0;
}

static void write_reply(struct ebb_buffer *out, const struct ebb_soap_call *call,
                        const struct operation *operation, const struct ebb_nm_result *result)
{
    const char *uri = ebb_soap_operation(call)->namespace_uri;
    bool encoded = is_encoded_proxy(uri);
    struct ebb_soap_wrapper wrapper = {
        ebb_text_of(uri[0] != '\0' ? uri : DEFAULT_NAMESPACE), operation->name, "Response",
        encoded ? " s:encodingStyle=\"" SOAP_ENCODING "\" xmlns:e=\"" SOAP_ENCODING "\"" : NULL};
    ebb_soap_open(out, &wrapper);
    if (operation->shape != VOID)
        write_result(out, operation, encoded, result);
    ebb_soap_close(out, &wrapper);
}

static enum ebb_status serve(struct ebb_nm_job *job, struct ebb_buffer *reply, int64_t *patience)
{
    const struct operation *operation;
    EBB_TRY(find_operation(job->call, &operation, job->error));
    enum ebb_status status = EBB_OK;
    if (operation->run != NULL)
        status = operation->run(job);
    else
        ebb_buffer_add_text(&job->result.text, ebb_text_of(operation->fixed_answer));
    if (status == EBB_OK)
        write_reply(reply, job->call, operation, &job->result);
    *patience = job->result.patience;
    ebb_buffer_free(&job->result.text);
    return status;
}

enum ebb_status ebb_nm_serve(const struct ebb_directory *directory,
                             const struct ebb_soap_call *call, struct ebb_buffer *reply,
                             int64_t *patience, struct ebb_error *error)
{
    struct ebb_nm_job job = {.directory = directory, .call = call, .error = error};
    return serve(&job, reply, patience);
}

enum ebb_status ebb_nm_serve_session(const struct ebb_directory *directory,
                                     struct ebb_sessions *sessions, int64_t now,
                                     const struct ebb_soap_call *call, struct ebb_buffer *reply,
                                     int64_t *patience, struct ebb_error *error)
{
    struct ebb_nm_job job = {
        .directory = directory, .sessions = sessions, .now = now, .call = call, .error = error};
    return serve(&job, reply, patience);
}

enum ebb_status ebb_nm_read_sending(const struct ebb_soap_call *call,
                                    struct ebb_nm_sending *sending, struct ebb_error *error)
{
    EBB_TRY(ebb_soap_arguments(call, error, "ssSs", &sending->session, &sending->parties.sender,
                               &sending->parties.receiver, &sending->data));
    sending->session = ebb_text_trim(sending->session);
    if (sending->session.length == 0)
        sending->session = EBB_TEXT(EBB_NO_SESSION);
    return EBB_OK;
}

enum ebb_status ebb_nm_reply_sent(const struct ebb_soap_call *call, struct ebb_text session,
                                  struct ebb_text data, struct ebb_buffer *reply,
                                  struct ebb_error *error)
{
    const struct operation *operation;
    EBB_TRY(find_operation(call, &operation, error));
    if (ebb_text_check(data, error) != EBB_OK)
        return ebb_wrap(error, "the receiver took the data, but its reply is not text that XML "
                               "can carry, and needs /SOAPTunneling");
    struct ebb_nm_result result = {.session = session};
    ebb_buffer_add_text(&result.text, data);
    write_reply(reply, call, operation, &result);
    ebb_buffer_free(&result.text);
    return EBB_OK;
}
