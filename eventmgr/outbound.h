/* Which addresses a node may call. */
#ifndef EBB_EVENTMGR_OUTBOUND_H
#define EBB_EVENTMGR_OUTBOUND_H

#include <sys/socket.h>

#include "core/text.h"

/* Any address that is not link-local. Asked for each connection, after the name is resolved. */
bool ebb_outbound_allows(const struct sockaddr *address);

/* Accepts an http or https URL, unless its host is a literal address that is not allowed. */
enum ebb_status ebb_outbound_check_url(struct ebb_text url, struct ebb_error *error);

#endif
