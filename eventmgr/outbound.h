/* Which addresses a node may call: subscribers, HIDs' endpoints and services alike. */
#ifndef EBB_EVENTMGR_OUTBOUND_H
#define EBB_EVENTMGR_OUTBOUND_H

#include "eventmgr/policy/address.h"

/* A node's requests carry its mark in this header, so that no node takes them for a local user's,
 * and so that it knows its own. */
#define EBB_SENDER_HEADER "Ebbtide-Sender"

enum { EBB_SENDER_MARK_SIZE = 17 };

struct ebb_destination {
    struct ebb_ip_range range;
    int port; /* 0 for any. */
};

/* An empty list allows every address that is not link-local. */
struct ebb_destinations {
    const struct ebb_destination *all;
    size_t count;
};

/* On the loop, for a connection that was not made. */
typedef void ebb_denied_fn(void *context, const char *url, const char *why);

struct ebb_outbound {
    struct ebb_destinations allowed;
    char mark[EBB_SENDER_MARK_SIZE];
    ebb_denied_fn *on_denied; /* May be NULL. */
    void *context;
};

/* Draws the mark. The list is borrowed. */
struct ebb_outbound ebb_outbound_of(struct ebb_destinations allowed, ebb_denied_fn *on_denied,
                                    void *context);

/* RANGE or RANGE:PORT. A lone IPv6 address takes brackets before a port. */
enum ebb_status ebb_destination_parse(struct ebb_text text, struct ebb_destination *destination,
                                      struct ebb_error *error);

/* EBB_OK or EBB_DENIED. Asked for each connection, after the name is resolved. A link-local address
 * is allowed only by an entry that is link-local itself. A NULL `outbound` has the empty list. */
enum ebb_status ebb_outbound_check(const struct ebb_outbound *outbound,
                                   const struct sockaddr *address, struct ebb_error *error);

/* Accepts a well-formed http or https URL. No message here quotes a password. */
enum ebb_status ebb_url_check(struct ebb_text url, struct ebb_error *error);

/* The same, but EBB_DENIED if its host is a literal address that is not allowed. A name is judged
 * later, by the address that it has when it is called. */
enum ebb_status ebb_outbound_check_url(const struct ebb_outbound *outbound, struct ebb_text url,
                                       struct ebb_error *error);

/* That check alone, for any protocol. An IPv6 `host` has no brackets. */
enum ebb_status ebb_outbound_check_host(const struct ebb_outbound *outbound, const char *host,
                                        int port, struct ebb_error *error);

#endif
