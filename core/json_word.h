/* Tests eight bytes of a JSON string at once, for its reader and its writer. */
#ifndef EBB_CORE_JSON_WORD_H
#define EBB_CORE_JSON_WORD_H

#include <stdint.h>

#define EBB_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* 0 unless a byte is a quote, a backslash or a control character. Then the result's lowest bit lies
 * in the lowest such byte. */
static inline uint64_t ebb_json_specials(uint64_t word)
{
    uint64_t borrows = (word - EBB_EACH_BYTE(' ')) |
                       ((word ^ EBB_EACH_BYTE('"')) - EBB_EACH_BYTE(1)) |
                       ((word ^ EBB_EACH_BYTE('\\')) - EBB_EACH_BYTE(1));
    return borrows & ~word & EBB_EACH_BYTE(0x80);
}

#endif
