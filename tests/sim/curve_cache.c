/* Each of 200 nodes checks the same signatures and converts the same keys, which would take most of
 * a run. The linker sends those two pure functions here, so that each is worked out once. */
#include <sodium.h>

#include "netmgr/overlay/keys.h"
#include "tests/sim/world.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names.
__typeof__(crypto_sign_verify_detached) __real_crypto_sign_verify_detached,
    __wrap_crypto_sign_verify_detached;
__typeof__(crypto_sign_ed25519_pk_to_curve25519) __real_crypto_sign_ed25519_pk_to_curve25519,
    __wrap_crypto_sign_ed25519_pk_to_curve25519;

static struct ebb_map good_signatures, link_keys;
static struct ebb_arena memory;

int __wrap_crypto_sign_verify_detached(const unsigned char *signature, const unsigned char *message,
                                       unsigned long long length, const unsigned char *key)
{
    struct ebb_buffer question = {0};
    int answer = 0;
    ebb_buffer_add(&question, signature, EBB_SIGNATURE_BYTES);
    ebb_buffer_add(&question, key, EBB_KEY_BYTES);
    ebb_buffer_add(&question, message, length);
    if (ebb_map_find(&good_signatures, ebb_buffer_text(&question)) == NULL) {
        answer = __real_crypto_sign_verify_detached(signature, message, length, key);
        if (answer == 0)
            ebb_map_put(&good_signatures, ebb_buffer_text(&question));
    }
    ebb_buffer_free(&question);
    return answer;
}

int __wrap_crypto_sign_ed25519_pk_to_curve25519(unsigned char *link_key, const unsigned char *key)
{
    struct ebb_text question = {(const char *)key, EBB_KEY_BYTES};
    const struct ebb_map_entry *known = ebb_map_find(&link_keys, question);
    if (known != NULL) {
        memcpy(link_key, known->pointer, EBB_KEY_BYTES);
        return 0;
    }
    int answer = __real_crypto_sign_ed25519_pk_to_curve25519(link_key, key);
    if (answer == 0)
        ebb_map_put(&link_keys, question)->pointer =
            ebb_arena_copy(&memory, link_key, EBB_KEY_BYTES);
    return answer;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

void curve_cache_clear(void)
{
    ebb_map_free(&good_signatures);
    ebb_map_free(&link_keys);
    ebb_arena_free(&memory);
}
