/* A SOAP 1.1 request, read from memory. A call owns copies of all that it holds, so it may pass
 * from one thread to another. A parser belongs to one thread. */
#ifndef EBB_WSDL_CALL_H
#define EBB_WSDL_CALL_H

#include "core/text.h"

struct ebb_soap_parser;
struct ebb_soap_call;

struct ebb_soap_request {
    struct ebb_text body;
    struct ebb_text action; /* The SOAPAction header, with or without its quotes. */
    struct ebb_text path;
    struct ebb_text user_agent;
};

/* What a service needs from the node in order to serve a call. */
enum ebb_soap_need { EBB_SOAP_READS, EBB_SOAP_WRITES, EBB_SOAP_PUBLISHES, EBB_SOAP_RETRIES };

struct ebb_soap_parser *ebb_soap_parser_new(void);
void ebb_soap_parser_free(struct ebb_soap_parser **parser);

/* On success `*call` is the caller's. */
enum ebb_status ebb_soap_parse(struct ebb_soap_parser *parser,
                               const struct ebb_soap_request *request, struct ebb_soap_call **call,
                               struct ebb_error *error);
void ebb_soap_call_free(struct ebb_soap_call **call);

#endif
