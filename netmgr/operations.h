/* The Network Manager's operations. Each reads a call and gives a result, which service.c writes
 * in the shape that the caller's dialect needs. */
#ifndef EBB_NETMGR_OPERATIONS_H
#define EBB_NETMGR_OPERATIONS_H

#include "netmgr/certificates.h"
#include "netmgr/directory.h"
#include "netmgr/sessions.h"
#include "wsdl/call.h"

struct ebb_nm_result {
    struct ebb_buffer text; /* A string, or HIDs or sessions that are each followed by a space. */
    size_t count;           /* Of those. */
    char reference[EBB_REFERENCE_SIZE];
    struct ebb_text session; /* Of a sendData. */
    int64_t patience;        /* See ebb_nm_serve. */
    bool declined;           /* The answer is null, or false. */
};

struct ebb_nm_job {
    const struct ebb_directory *directory;
    struct ebb_sessions *sessions; /* These two only for the session operations. */
    int64_t now;
    const struct ebb_soap_call *call;
    struct ebb_nm_result result;
    struct ebb_error *error;
};

typedef enum ebb_status ebb_nm_operation(struct ebb_nm_job *job);

/* In changes.c. */
ebb_nm_operation ebb_nm_create, ebb_nm_create_described, ebb_nm_create_crypto,
    ebb_nm_create_from_reference, ebb_nm_renew, ebb_nm_add_context, ebb_nm_renew_info,
    ebb_nm_renew_attributes, ebb_nm_renew_endpoint, ebb_nm_remove, ebb_nm_remove_all;

/* In lookups.c. */
ebb_nm_operation ebb_nm_find_all, ebb_nm_find_all_here, ebb_nm_find_described,
    ebb_nm_find_described_here, ebb_nm_find_in_context, ebb_nm_find_by_attributes,
    ebb_nm_get_description, ebb_nm_get_endpoint, ebb_nm_get_address, ebb_nm_get_attributes;

/* In session_operations.c. */
ebb_nm_operation ebb_nm_open_session, ebb_nm_close_session, ebb_nm_get_session_parameter,
    ebb_nm_set_session_parameter, ebb_nm_adopt_session, ebb_nm_list_sessions;

#endif
