/* A node is known by one Ed25519 key, with which it signs. Its link key, for CURVE and for sealed
 * calls, is the same key as X25519. */
#ifndef EBB_NETMGR_OVERLAY_KEYS_H
#define EBB_NETMGR_OVERLAY_KEYS_H

#include "core/wire.h"

enum { EBB_KEY_BYTES = 32, EBB_SIGNATURE_BYTES = 64, EBB_KEY_BRIEF_SIZE = 17 };

struct ebb_key {
    unsigned char bytes[EBB_KEY_BYTES];
};

struct ebb_key_pair {
    struct ebb_key key;
    struct ebb_key link_key;
    struct ebb_key link_secret;
    unsigned char secret[2 * EBB_KEY_BYTES];
};

void ebb_key_pair_from_seed(struct ebb_key_pair *pair, const struct ebb_key *seed);

/* False if `key` is not a usable public key. */
bool ebb_link_key_of(const struct ebb_key *key, struct ebb_key *link_key);

static inline struct ebb_text ebb_key_text(const struct ebb_key *key)
{
    return (struct ebb_text){(const char *)key->bytes, sizeof key->bytes};
}

static inline bool ebb_key_equal(const struct ebb_key *a, const struct ebb_key *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

/* All zeros unless `bytes` has the right length. */
struct ebb_key ebb_key_from(struct ebb_text bytes);

/* The start of the key in hexadecimal, for people. */
const char *ebb_key_brief(const struct ebb_key *key, char out[EBB_KEY_BRIEF_SIZE]);

void ebb_put_key(struct ebb_buffer *out, const struct ebb_key *key);
struct ebb_key ebb_get_key(struct ebb_reader *in);

/* Signs what `out` holds from `start` on, and appends the signature. */
void ebb_sign(struct ebb_buffer *out, size_t start, const struct ebb_key_pair *signer);

/* Whether `bytes` end with `key`'s signature of the rest. */
bool ebb_is_signed(struct ebb_text bytes, const struct ebb_key *key);

#endif
