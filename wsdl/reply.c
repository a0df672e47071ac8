#include "wsdl/reply.h"

#include "core/timestamp.h"

#define ENVELOPE_START                                                                             \
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?><s:Envelope xmlns:s=\"" EBB_SOAP_NAMESPACE "\""     \
    " xmlns:xsd=\"http://www.w3.org/2001/XMLSchema\""                                              \
    " xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\"><s:Body>"
#define ENVELOPE_END "</s:Body></s:Envelope>"

/* A reader would turn a bare carriage return into a line feed, and in an attribute any line break
 * or tab into a space. */
static const char *reference_for(char c, bool in_attribute)
{
    switch (c) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '\r':
        return "&#13;";
    case '"':
        return in_attribute ? "&quot;" : NULL;
    case '\n':
        return in_attribute ? "&#10;" : NULL;
    case '\t':
        return in_attribute ? "&#9;" : NULL;
    default:
        return NULL;
    }
}

static void escape(struct ebb_buffer *out, struct ebb_text text, bool in_attribute)
{
    size_t written = 0;
    for (size_t i = 0; i < text.length; i++) {
        const char *reference = reference_for(text.bytes[i], in_attribute);
        if (reference == NULL)
            continue;
        ebb_buffer_add(out, text.bytes + written, i - written);
        ebb_buffer_add_string(out, reference);
        written = i + 1;
    }
    ebb_buffer_add_text(out, ebb_text_after(text, written));
}

void ebb_xml_escape(struct ebb_buffer *out, struct ebb_text text)
{
    escape(out, text, false);
}

void ebb_xml_escape_attribute(struct ebb_buffer *out, struct ebb_text text)
{
    escape(out, text, true);
}

static void add_tag(struct ebb_buffer *out, const char *start, const char *name, const char *end)
{
    ebb_buffer_add_string(out, start);
    ebb_buffer_add_string(out, name);
    ebb_buffer_add_string(out, end);
}

void ebb_xml_open(struct ebb_buffer *out, const char *name)
{
    add_tag(out, "<", name, ">");
}

void ebb_xml_close(struct ebb_buffer *out, const char *name)
{
    add_tag(out, "</", name, ">");
}

void ebb_xml_write(struct ebb_buffer *out, const char *name, struct ebb_text text)
{
    if (text.bytes == NULL) {
        add_tag(out, "<", name, " xsi:nil=\"true\"/>");
        return;
    }
    ebb_xml_open(out, name);
    ebb_xml_escape(out, text);
    ebb_xml_close(out, name);
}

void ebb_xml_write_optional(struct ebb_buffer *out, const char *name, struct ebb_text text)
{
    if (text.length > 0)
        ebb_xml_write(out, name, text);
}

void ebb_xml_write_integer(struct ebb_buffer *out, const char *name, int64_t value)
{
    ebb_xml_open(out, name);
    ebb_buffer_add_integer(out, value);
    ebb_xml_close(out, name);
}

void ebb_xml_write_bool(struct ebb_buffer *out, const char *name, bool value)
{
    ebb_xml_write(out, name, ebb_text_of(value ? "true" : "false"));
}

void ebb_xml_write_time(struct ebb_buffer *out, const char *name, int64_t time)
{
    char text[EBB_TIME_SIZE];
    ebb_xml_write(out, name, ebb_time_format(time, text));
}

void ebb_soap_open(struct ebb_buffer *out, const struct ebb_soap_wrapper *wrapper)
{
    add_tag(out, ENVELOPE_START "<n:", wrapper->operation, wrapper->suffix);
    ebb_buffer_add_string(out, " xmlns:n=\"");
    ebb_xml_escape_attribute(out, wrapper->namespace_uri);
    add_tag(out, "\"", wrapper->attributes != NULL ? wrapper->attributes : "", ">");
}

void ebb_soap_close(struct ebb_buffer *out, const struct ebb_soap_wrapper *wrapper)
{
    add_tag(out, "</n:", wrapper->operation, wrapper->suffix);
    ebb_buffer_add_string(out, ">" ENVELOPE_END);
}

void ebb_soap_fault(struct ebb_buffer *out, const struct ebb_error *error)
{
    bool clients = error->status == EBB_INVALID || error->status == EBB_TOO_LARGE ||
                   error->status == EBB_NOT_FOUND || error->status == EBB_CONFLICT ||
                   error->status == EBB_DENIED;
    ebb_buffer_add_string(out, ENVELOPE_START "<s:Fault>");
    ebb_xml_write(out, "faultcode", ebb_text_of(clients ? "s:Client" : "s:Server"));
    ebb_xml_write(out, "faultstring", ebb_text_of(error->message));
    ebb_buffer_add_string(out, "</s:Fault>" ENVELOPE_END);
}
