/* A call as its service wants it, in JSON or SOAP, and what the reply means. No I/O. */
#ifndef EBB_NODE_ACTIONS_MESSAGE_H
#define EBB_NODE_ACTIONS_MESSAGE_H

#include "node/actions/ledger.h"
#include "node/tunnel/message.h"
#include "wsdl/xml.h"

enum { EBB_MAX_REPLY_BYTES = 512 * 1024 };

/* `headers` are packed as in node/tunnel/headers.h. */
enum ebb_status ebb_message_write(const struct ebb_service *service,
                                  const struct ebb_pending_call *call, struct ebb_buffer *headers,
                                  struct ebb_buffer *body, struct ebb_error *error);

struct ebb_service_reply {
    int64_t status;
    struct ebb_text body;
    bool cut_short;
};

/* The outcome's text lives in `arena`, is clean, and has none of the service's secrets. */
struct ebb_call_outcome ebb_message_read(const struct ebb_service *service,
                                         const struct ebb_service_reply *reply,
                                         struct ebb_soap_parser *parser, struct ebb_arena *arena);

/* Likewise, for a failure with no reply. */
struct ebb_call_outcome ebb_message_failure(const struct ebb_service *service,
                                            enum ebb_ending ending, const char *why,
                                            struct ebb_arena *arena);

#endif
