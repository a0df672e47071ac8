/* IP addresses and ranges of them. */
#ifndef EBB_EVENTMGR_POLICY_ADDRESS_H
#define EBB_EVENTMGR_POLICY_ADDRESS_H

#include <netinet/in.h>

#include "core/text.h"

/* An IPv4 address is held in its mapped form, so that both spellings are one address. */
struct ebb_ip {
    struct in6_addr v6;
};

struct ebb_ip_range {
    struct ebb_ip first;
    int bits; /* That its addresses share, of 128. */
};

/* False for a family other than IPv4 and IPv6. */
bool ebb_ip_of_socket(const struct sockaddr *address, struct ebb_ip *ip, int *port);

/* Dotted decimal, or IPv6 with or without its brackets. */
bool ebb_ip_parse(struct ebb_text text, struct ebb_ip *ip);
const char *ebb_ip_format(const struct ebb_ip *ip, char out[INET6_ADDRSTRLEN]);

bool ebb_ip_is_v4(const struct ebb_ip *ip);
bool ebb_ip_is_loopback(const struct ebb_ip *ip);
bool ebb_ip_is_unspecified(const struct ebb_ip *ip);

/* Also for an IPv6 address that a translator or a tunnel would turn into a link-local IPv4 one. */
bool ebb_ip_is_link_local(const struct ebb_ip *ip);

/* ADDRESS or ADDRESS/BITS. */
enum ebb_status ebb_ip_range_parse(struct ebb_text text, struct ebb_ip_range *range,
                                   struct ebb_error *error);

/* No IPv6 range holds an IPv4 address. */
bool ebb_ip_range_holds(const struct ebb_ip_range *range, const struct ebb_ip *ip);

#endif
