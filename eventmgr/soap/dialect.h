/* Hydra's clients disagree on the Event Manager's replies. This tells them apart. */
#ifndef EBB_EVENTMGR_SOAP_DIALECT_H
#define EBB_EVENTMGR_SOAP_DIALECT_H

#include "wsdl/call.h"
#include "wsdl/reply.h"

#define EBB_EM_NAMESPACE "http://eventmanager.linksmart.eu"

enum ebb_dialect {
    EBB_DIALECT_OWN,          /* Generated from Ebbtide's WSDL. */
    EBB_DIALECT_JAVA_1_0,     /* And 1.1. */
    EBB_DIALECT_DEVICE_PROXY, /* C#, from Hydra's 1.0 WSDL. */
    EBB_DIALECT_JAVA_1_2,     /* And 1.3. */
    EBB_DIALECT_DOTNET,       /* 1.2 or 1.3, which only their arguments tell apart. */
};

enum ebb_dialect ebb_dialect_of(const struct ebb_soap_call *call);

struct ebb_soap_wrapper ebb_dialect_response(const struct ebb_soap_call *call);

/* Appends a whole envelope. */
void ebb_dialect_reply_bool(struct ebb_buffer *out, const struct ebb_soap_call *call, bool value);

#endif
