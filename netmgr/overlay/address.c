#include "netmgr/overlay/address.h"

#include <ctype.h>
#include <stdio.h>

static bool is_host(struct ebb_text host)
{
    bool bracketed = host.length > 2 && host.bytes[0] == '[' && host.bytes[host.length - 1] == ']';
    for (size_t i = bracketed ? 1 : 0; i < host.length - (bracketed ? 1 : 0); i++) {
        unsigned char c = (unsigned char)host.bytes[i];
        if (bracketed ? !isxdigit(c) && c != ':' && c != '.'
                      : !isalnum(c) && c != '-' && c != '_' && c != '.')
            return false;
    }
    return host.length > 0;
}

enum ebb_status ebb_address_parse(struct ebb_text text, struct ebb_address *address,
                                  struct ebb_error *error)
{
    bool fits = ebb_text_starts_with(text, "tcp://") && text.length < EBB_ADDRESS_SIZE;
    struct ebb_text rest = fits ? ebb_text_after(text, strlen("tcp://")) : EBB_TEXT("");
    const char *colon = memrchr(rest.bytes, ':', rest.length);
    struct ebb_text host = {rest.bytes, colon != NULL ? (size_t)(colon - rest.bytes) : 0};
    *address = (struct ebb_address){host, 0,
                                    ebb_text_is(host, "*") || ebb_text_is(host, "0.0.0.0") ||
                                        ebb_text_is(host, "[::]")};
    if (colon == NULL || (!address->any_host && !is_host(host)) ||
        !ebb_text_to_integer(ebb_text_after(rest, host.length + 1), &address->port) ||
        address->port < 0 || address->port > UINT16_MAX)
        return ebb_fail(error, EBB_INVALID, "\"%.*s\" is not an address such as tcp://HOST:7400",
                        EBB_QUOTE(text));
    return EBB_OK;
}

enum ebb_status ebb_address_check_dialable(struct ebb_text text, struct ebb_error *error)
{
    struct ebb_address address;
    EBB_TRY(ebb_address_parse(text, &address, error));
    if (address.any_host || address.port == 0)
        return ebb_fail(error, EBB_INVALID, "other nodes cannot dial %.*s; name a host and a port",
                        EBB_QUOTE(text));
    return EBB_OK;
}

void ebb_get_address(struct ebb_reader *in, char address[EBB_ADDRESS_SIZE])
{
    struct ebb_error error;
    struct ebb_text text = ebb_get_bytes(in);
    address[0] = '\0';
    if (text.length > 0 && ebb_require(in, ebb_address_check_dialable(text, &error) == EBB_OK))
        snprintf(address, EBB_ADDRESS_SIZE, "%.*s", (int)text.length, text.bytes);
}
