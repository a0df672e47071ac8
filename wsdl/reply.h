/* Writes SOAP 1.1 messages in the one layout that every Hydra client reads. Limbo matches strings,
 * so there is no line break, no Header and no self-closing tag but a nil. Text must be clean. */
#ifndef EBB_WSDL_REPLY_H
#define EBB_WSDL_REPLY_H

#include "core/buffer.h"

#define EBB_SOAP_NAMESPACE "http://schemas.xmlsoap.org/soap/envelope/"

/* Appends a whole envelope, to be sent with HTTP status 500. The fault is the Client's if sending
 * the same request again cannot help, and otherwise the Server's. */
void ebb_soap_fault(struct ebb_buffer *out, const struct ebb_error *error);

/* The one child of the Body. Inside it the prefixes s, xsd, xsi and, for its own namespace, n are
 * declared. */
struct ebb_soap_wrapper {
    struct ebb_text namespace_uri;
    const char *operation;
    const char *suffix;     /* "Response", or empty. */
    const char *attributes; /* XML that starts with a space, or NULL. */
};

void ebb_soap_open(struct ebb_buffer *out, const struct ebb_soap_wrapper *wrapper);
void ebb_soap_close(struct ebb_buffer *out, const struct ebb_soap_wrapper *wrapper);

void ebb_xml_escape(struct ebb_buffer *out, struct ebb_text text);
void ebb_xml_escape_attribute(struct ebb_buffer *out, struct ebb_text text);

void ebb_xml_open(struct ebb_buffer *out, const char *name);
void ebb_xml_close(struct ebb_buffer *out, const char *name);

/* Each writes a whole element. Text with NULL bytes is written as nil. */
void ebb_xml_write(struct ebb_buffer *out, const char *name, struct ebb_text text);
void ebb_xml_write_integer(struct ebb_buffer *out, const char *name, int64_t value);
void ebb_xml_write_bool(struct ebb_buffer *out, const char *name, bool value);
void ebb_xml_write_time(struct ebb_buffer *out, const char *name, int64_t time);

/* Writes nothing if `text` is empty. */
void ebb_xml_write_optional(struct ebb_buffer *out, const char *name, struct ebb_text text);

#endif
