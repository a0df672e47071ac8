/* A SOAP 1.1 request, read from memory. A call owns copies of all that it holds, so it may pass
 * from one thread to another. */
#ifndef EBB_WSDL_CALL_H
#define EBB_WSDL_CALL_H

#include "wsdl/xml.h"

struct ebb_soap_call;

struct ebb_soap_request {
    struct ebb_text body;
    struct ebb_text action; /* The SOAPAction header, with or without its quotes. */
    struct ebb_text path;
    struct ebb_text user_agent;
};

/* What a service needs from the node in order to serve a call. */
enum ebb_soap_need {
    EBB_SOAP_READS,
    EBB_SOAP_WRITES,
    EBB_SOAP_PUBLISHES,
    EBB_SOAP_RETRIES,
    EBB_SOAP_SESSIONS,
    EBB_SOAP_SENDS,
};

/* On success `*call` is the caller's. */
enum ebb_status ebb_soap_parse(struct ebb_soap_parser *parser,
                               const struct ebb_soap_request *request, struct ebb_soap_call **call,
                               struct ebb_error *error);
void ebb_soap_call_free(struct ebb_soap_call **call);

/* The request without its body, and its action without quotes. Each text is followed by a NUL. */
const struct ebb_soap_request *ebb_soap_origin(const struct ebb_soap_call *call);

/* The first child of the Body, with its references resolved. */
const struct ebb_xml *ebb_soap_operation(const struct ebb_soap_call *call);

/* Finds the call's operation in a table of `count` entries of `size` bytes, each of which starts
 * with its name as a `const char *`. Returns NULL, with a suggestion in `error`, if absent. */
const void *ebb_soap_dispatch(const struct ebb_soap_call *call, const char *service,
                              const void *table, size_t count, size_t size,
                              struct ebb_error *error);

/* Arguments go by position, since every dialect names them differently. A client may leave a null
 * out, so one named inN is at position N. */
size_t ebb_soap_argument_count(const struct ebb_soap_call *call);

/* Reads the arguments. `types` has a letter for each, and a pointer follows for each but '-':
 *   s  struct ebb_text, with NULL bytes for a null     S  the same, but a null is refused
 *   i  int64_t, left as it was for a null              I  the same, but a null is refused
 *   x  const struct ebb_xml *, which may be NULL       -  ignored */
enum ebb_status ebb_soap_arguments(const struct ebb_soap_call *call, struct ebb_error *error,
                                   const char *types, ...);

#endif
