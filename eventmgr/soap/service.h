/* Hydra's Event Manager service. Ask what a call needs, then use the functions for that need. */
#ifndef EBB_EVENTMGR_SOAP_SERVICE_H
#define EBB_EVENTMGR_SOAP_SERVICE_H

#include "core/batch.h"
#include "core/db.h"
#include "wsdl/call.h"

enum ebb_status ebb_em_need(const struct ebb_soap_call *call, enum ebb_soap_need *need,
                            struct ebb_error *error);

/* For READS, WRITES and RETRIES: appends a whole envelope to `reply`, or nothing on failure. The
 * caller owns the transaction and rolls it back on failure. It also does the retrying. */
enum ebb_status ebb_em_serve(struct ebb_db *db, const struct ebb_soap_call *call, int64_t now,
                             struct ebb_buffer *reply, struct ebb_error *error);

/* For PUBLISHES: adds the call's events to `batch`, which the caller discards on failure. */
enum ebb_status ebb_em_read_events(const struct ebb_soap_call *call, struct ebb_batch *batch,
                                   struct ebb_error *error);
void ebb_em_reply_published(const struct ebb_soap_call *call, const struct ebb_receipt *receipt,
                            struct ebb_buffer *reply);

#endif
