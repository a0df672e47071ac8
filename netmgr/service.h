/* Hydra's Network Manager service. */
#ifndef EBB_NETMGR_SERVICE_H
#define EBB_NETMGR_SERVICE_H

#include "netmgr/directory.h"
#include "wsdl/call.h"

/* Gives READS or WRITES. */
enum ebb_status ebb_nm_need(const struct ebb_soap_call *call, enum ebb_soap_need *need,
                            struct ebb_error *error);

/* Appends a whole envelope to `reply`, or nothing on failure. The caller owns the transaction and
 * rolls it back on failure. */
enum ebb_status ebb_nm_serve(const struct ebb_directory *directory,
                             const struct ebb_soap_call *call, struct ebb_buffer *reply,
                             struct ebb_error *error);

#endif
