/* An invitation says where a parent is and which key it has, and holds the seed of a key pair that
 * may connect to it in order to join. */
#ifndef EBB_NETMGR_OVERLAY_INVITATION_H
#define EBB_NETMGR_OVERLAY_INVITATION_H

#include "netmgr/overlay/address.h"
#include "netmgr/overlay/keys.h"

struct ebb_invitation {
    char address[EBB_ADDRESS_SIZE];
    struct ebb_key parent;
    struct ebb_key seed;
};

/* Appends one word, which needs no quoting in a shell or a configuration file. */
void ebb_invitation_format(struct ebb_buffer *out, const struct ebb_invitation *invitation);
enum ebb_status ebb_invitation_parse(struct ebb_text text, struct ebb_invitation *invitation,
                                     struct ebb_error *error);

#endif
