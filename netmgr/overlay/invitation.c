#include "netmgr/overlay/invitation.h"

#include <sodium.h>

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
