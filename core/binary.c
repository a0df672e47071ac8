#include "core/binary.h"

#include <sodium.h>

void ebb_add_base64(struct ebb_buffer *out, struct ebb_text bytes)
{
    size_t size = sodium_base64_ENCODED_LEN(bytes.length, sodium_base64_VARIANT_ORIGINAL);
    sodium_bin2base64(ebb_buffer_extend(out, size - 1), size, (const unsigned char *)bytes.bytes,
                      bytes.length, sodium_base64_VARIANT_ORIGINAL);
}
