/* Writes SOAP 1.1 messages. */
#ifndef EBB_WSDL_REPLY_H
#define EBB_WSDL_REPLY_H

#include "core/buffer.h"

/* Appends a whole envelope, to be sent with HTTP status 500. The fault is the Client's if sending
 * the same request again cannot help, and otherwise the Server's. */
void ebb_soap_fault(struct ebb_buffer *out, const struct ebb_error *error);

#endif
