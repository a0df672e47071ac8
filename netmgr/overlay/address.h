/* The addresses that nodes listen on and dial. */
#ifndef EBB_NETMGR_OVERLAY_ADDRESS_H
#define EBB_NETMGR_OVERLAY_ADDRESS_H

#include "core/wire.h"

enum { EBB_ADDRESS_SIZE = 280 };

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
