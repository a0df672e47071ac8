#include "netmgr/overlay/keys.h"

#include <sodium.h>
#include <stdlib.h>

void ebb_key_pair_from_seed(struct ebb_key_pair *pair, const struct ebb_key *seed)
{
    if (crypto_sign_seed_keypair(pair->key.bytes, pair->secret, seed->bytes) != 0 ||
        crypto_sign_ed25519_sk_to_curve25519(pair->link_secret.bytes, pair->secret) != 0 ||
        !ebb_link_key_of(&pair->key, &pair->link_key))
        abort(); /* Every seed gives a usable pair. */
}

bool ebb_link_key_of(const struct ebb_key *key, struct ebb_key *link_key)
{
    return crypto_sign_ed25519_pk_to_curve25519(link_key->bytes, key->bytes) == 0;
}

struct ebb_key ebb_key_from(struct ebb_text bytes)
{
    struct ebb_key key = {{0}};
    if (bytes.length == sizeof key.bytes)
        memcpy(key.bytes, bytes.bytes, sizeof key.bytes);
    return key;
}

const char *ebb_key_brief(const struct ebb_key *key, char out[EBB_KEY_BRIEF_SIZE])
{
    return sodium_bin2hex(out, EBB_KEY_BRIEF_SIZE, key->bytes, EBB_KEY_BRIEF_SIZE / 2);
}

void ebb_put_key(struct ebb_buffer *out, const struct ebb_key *key)
{
    ebb_buffer_add_text(out, ebb_key_text(key));
}

struct ebb_key ebb_get_key(struct ebb_reader *in)
{
    size_t length = ebb_require(in, in->rest.length >= EBB_KEY_BYTES) ? EBB_KEY_BYTES : 0;
    struct ebb_key key = ebb_key_from((struct ebb_text){in->rest.bytes, length});
    in->rest = ebb_text_after(in->rest, length);
    return key;
}

void ebb_sign(struct ebb_buffer *out, size_t start, const struct ebb_key_pair *signer)
{
    unsigned char signature[EBB_SIGNATURE_BYTES];
    crypto_sign_detached(signature, NULL, (const unsigned char *)out->bytes + start,
                         out->length - start, signer->secret);
    ebb_buffer_add(out, signature, sizeof signature);
}

bool ebb_is_signed(struct ebb_text bytes, const struct ebb_key *key)
{
    const unsigned char *message = (const unsigned char *)bytes.bytes;
    size_t length = bytes.length - EBB_SIGNATURE_BYTES;
    return bytes.length >= EBB_SIGNATURE_BYTES &&
           crypto_sign_verify_detached(message + length, message, length, key->bytes) == 0;
}
