/* The Event Manager's operations, which service.c dispatches to. */
#ifndef EBB_EVENTMGR_SOAP_OPERATIONS_H
#define EBB_EVENTMGR_SOAP_OPERATIONS_H

#include "eventmgr/soap/service.h"

/* Appends a whole envelope to the reply. After a failure the caller discards what was appended. */
typedef enum ebb_status ebb_em_operation(const struct ebb_em_job *job);

/* In subscribing.c. */
ebb_em_operation ebb_em_subscribe, ebb_em_unsubscribe, ebb_em_clear, ebb_em_set_priority,
    ebb_em_list_subscriptions, ebb_em_subscribe_to_class, ebb_em_unsubscribe_from_class;

/* In history_page.c. */
ebb_em_operation ebb_em_query_history;

/* In publishing.c. */
typedef enum ebb_status ebb_em_reader(const struct ebb_soap_call *call, struct ebb_batch *batch,
                                      struct ebb_error *error);
ebb_em_reader ebb_em_read_plain, ebb_em_read_xml, ebb_em_read_enriched, ebb_em_read_batch;

#endif
