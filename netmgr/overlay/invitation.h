/* An invitation says where a parent is and which key it has, and holds the seed of a key pair that
 * may connect to it in order to join. Also the addresses that nodes listen on and dial. */
#ifndef EBB_NETMGR_OVERLAY_INVITATION_H
#define EBB_NETMGR_OVERLAY_INVITATION_H

#include "netmgr/overlay/keys.h"

enum { EBB_ADDRESS_SIZE = 280 };

struct ebb_invitation {
    char address[EBB_ADDRESS_SIZE];
    struct ebb_key parent;
    struct ebb_key seed;
};

/* Appends one word, which needs no quoting in a shell or a configuration file. */
void ebb_invitation_format(struct ebb_buffer *out, const struct ebb_invitation *invitation);
enum ebb_status ebb_invitation_parse(struct ebb_text text, struct ebb_invitation *invitation,
                                     struct ebb_error *error);

struct ebb_address {
    struct ebb_text host; /* An IPv6 address keeps its brackets. */
    int64_t port;
    bool any_host; /* It stands for every interface, and so cannot be dialled. */
};

/* Reads tcp://HOST:PORT. The host is borrowed from `text`. */
enum ebb_status ebb_address_parse(struct ebb_text text, struct ebb_address *address,
                                  struct ebb_error *error);

/* Accepts an address that names one host and one port. */
enum ebb_status ebb_address_check_dialable(struct ebb_text text, struct ebb_error *error);

/* Reads an address that can be dialled, or none. */
void ebb_get_address(struct ebb_reader *in, char address[EBB_ADDRESS_SIZE]);

#endif
