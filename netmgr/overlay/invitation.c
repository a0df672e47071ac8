#include "netmgr/overlay/invitation.h"

#include <ctype.h>
#include <sodium.h>
#include <stdio.h>

#define PREFIX "ebbtide1-"
#define VARIANT sodium_base64_VARIANT_URLSAFE_NO_PADDING

enum { CHECK_BYTES = 4, MOST_BYTES = 2 * EBB_KEY_BYTES + EBB_ADDRESS_SIZE + 2 + CHECK_BYTES };

static uint32_t check_of(struct ebb_text bytes)
{
    return (uint32_t)ebb_text_hash(bytes) & 0x0FFFFFFF; /* It fits CHECK_BYTES as a count. */
}

void ebb_invitation_format(struct ebb_buffer *out, const struct ebb_invitation *invitation)
{
    struct ebb_buffer bytes = {0};
    char text[sodium_base64_ENCODED_LEN(MOST_BYTES, VARIANT)];
    ebb_put_key(&bytes, &invitation->parent);
    ebb_put_key(&bytes, &invitation->seed);
    ebb_put_text(&bytes, ebb_text_of(invitation->address));
    ebb_put_count(&bytes, check_of(ebb_buffer_text(&bytes)));
    ebb_buffer_add_string(out, PREFIX);
    ebb_buffer_add_string(out, sodium_bin2base64(text, sizeof text, (unsigned char *)bytes.bytes,
                                                 bytes.length, VARIANT));
    ebb_buffer_free(&bytes);
}

enum ebb_status ebb_invitation_parse(struct ebb_text text, struct ebb_invitation *invitation,
                                     struct ebb_error *error)
{
    unsigned char bytes[MOST_BYTES];
    size_t length = 0;
    text = ebb_text_trim(ebb_text_without_bom(text));
    if (!ebb_text_starts_with(text, PREFIX))
        return ebb_fail(error, EBB_INVALID,
                        "an invitation starts with " PREFIX "; get one with \"ebbtide invite\" on "
                        "the parent");
    text = ebb_text_after(text, strlen(PREFIX));
    bool decoded = sodium_base642bin(bytes, sizeof bytes, text.bytes, text.length, " \t\r\n",
                                     &length, NULL, VARIANT) == 0;
    struct ebb_reader in = {{(const char *)bytes, length}, !decoded};
    invitation->parent = ebb_get_key(&in);
    invitation->seed = ebb_get_key(&in);
    ebb_get_address(&in, invitation->address);
    uint32_t check = check_of((struct ebb_text){(const char *)bytes, length - in.rest.length});
    struct ebb_key link_key;
    if (ebb_get_count(&in, UINT32_MAX) != check || in.failed || in.rest.length > 0 ||
        invitation->address[0] == '\0' || !ebb_link_key_of(&invitation->parent, &link_key))
        return ebb_fail(error, EBB_INVALID,
                        "the invitation is damaged or cut short; copy its whole line again");
    return EBB_OK;
}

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
