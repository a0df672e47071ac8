/* A certificate is a key pair and attributes. It outlives its HIDs, so that a service that starts
 * again can claim the same identity by its reference. The secret key never leaves the table. */
#ifndef EBB_NETMGR_CERTIFICATES_H
#define EBB_NETMGR_CERTIFICATES_H

#include "core/db.h"
#include "core/event.h"

enum { EBB_REFERENCE_SIZE = 33 };

/* There are at most EBB_MAX_HIDS: at that limit, the oldest that no HID uses is forgotten. */
enum ebb_status ebb_certificate_create(struct ebb_db *db, const struct ebb_part *attributes,
                                       size_t count, int64_t now,
                                       char reference[EBB_REFERENCE_SIZE], struct ebb_error *error);
enum ebb_status ebb_certificate_set_attributes(struct ebb_db *db, struct ebb_text reference,
                                               const struct ebb_part *attributes, size_t count,
                                               struct ebb_error *error);

#endif
