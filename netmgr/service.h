/* Hydra's Network Manager service. */
#ifndef EBB_NETMGR_SERVICE_H
#define EBB_NETMGR_SERVICE_H

#include "core/right.h"
#include "netmgr/directory.h"
#include "netmgr/sessions.h"
#include "wsdl/call.h"

/* Gives READS, WRITES, SESSIONS or SENDS, and the right that the caller must have. */
enum ebb_status ebb_nm_need(const struct ebb_soap_call *call, enum ebb_soap_need *need,
                            enum ebb_right *right, struct ebb_error *error);

/* For READS and WRITES. Appends a whole envelope to `reply`, or nothing on failure. The caller owns
 * the transaction and rolls it back on failure. If the reply is that no HID was found, `*patience`
 * is the milliseconds for which the client would rather have the call served again, or else 0. */
enum ebb_status ebb_nm_serve(const struct ebb_directory *directory,
                             const struct ebb_soap_call *call, struct ebb_buffer *reply,
                             int64_t *patience, struct ebb_error *error);

/* The same for SESSIONS, which only reads the directory. `now` is monotonic. */
enum ebb_status ebb_nm_serve_session(const struct ebb_directory *directory,
                                     struct ebb_sessions *sessions, int64_t now,
                                     const struct ebb_soap_call *call, struct ebb_buffer *reply,
                                     int64_t *patience, struct ebb_error *error);

/* For SENDS, the node reads the arguments, calls the receiver, and then writes the reply. */
struct ebb_nm_sending {
    struct ebb_text session; /* EBB_NO_SESSION if it was left out. */
    struct ebb_session_parties parties;
    struct ebb_text data;
};

/* The text is the call's. */
enum ebb_status ebb_nm_read_sending(const struct ebb_soap_call *call,
                                    struct ebb_nm_sending *sending, struct ebb_error *error);

/* Fails, and appends nothing, unless `data` is clean text. */
enum ebb_status ebb_nm_reply_sent(const struct ebb_soap_call *call, struct ebb_text session,
                                  struct ebb_text data, struct ebb_buffer *reply,
                                  struct ebb_error *error);

#endif
