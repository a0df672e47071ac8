/* Hydra's Event Manager service. Ask what a call needs, then use the functions for that need. */
#ifndef EBB_EVENTMGR_SOAP_SERVICE_H
#define EBB_EVENTMGR_SOAP_SERVICE_H

#include "core/batch.h"
#include "eventmgr/outbound.h"
#include "eventmgr/policy/caller.h"
#include "eventmgr/recall.h"
#include "eventmgr/subscriptions.h"
#include "wsdl/call.h"

struct ebb_em_job {
    struct ebb_db *db;
    struct ebb_recall *recall;
    const struct ebb_soap_call *call;
    const struct ebb_caller *caller;
    const struct ebb_outbound *outbound;
    int64_t now;

    /* Turns a class as the client wrote it into an IRI, which lasts as long as the call. */
    enum ebb_status (*select_class)(void *context, struct ebb_text *name, struct ebb_error *error);
    void *context;

    struct ebb_buffer *reply;
    struct ebb_error *error;
    struct ebb_error *denial; /* Set for one that the reply gives as Hydra's false. */
    enum ebb_subscriber kind; /* Private: what the operation's name says of its subscriber. */
};

/* EBB_DENIED unless `caller` has the operation's right. */
enum ebb_status ebb_em_need(const struct ebb_soap_call *call, const struct ebb_caller *caller,
                            enum ebb_soap_need *need, struct ebb_error *error);

/* For READS, WRITES and RETRIES: appends a whole envelope to `reply`, or nothing on failure. The
 * caller owns the transaction and rolls it back on failure. It also does the retrying. */
enum ebb_status ebb_em_serve(struct ebb_em_job job);

/* For PUBLISHES: adds the call's events to `batch`, which the caller discards on failure. */
enum ebb_status ebb_em_read_events(const struct ebb_soap_call *call, struct ebb_batch *batch,
                                   struct ebb_error *error);
void ebb_em_reply_published(const struct ebb_soap_call *call, const struct ebb_receipt *receipt,
                            struct ebb_buffer *reply);

#endif
