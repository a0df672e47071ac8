/* Compares the short numbers that most sensors send without converting them. Their digits are
 * lined up at the point, one in each byte of a word, and such words are in the order of the
 * numbers. No loop is needed, whose turns a processor could not foresee. */
#ifndef EBB_FUSION_ENGINE_SHORT_NUMBER_H
#define EBB_FUSION_ENGINE_SHORT_NUMBER_H

#include <endian.h>

#include "core/text.h"
#include "fusion/language/hot.h"

/* Four bytes for the whole part, an empty one for the point, and three for the fraction. */
typedef uint64_t ebb_short_number;

/* False unless `text` is two to four digits, one of which may be a point instead. */
EBB_INLINE bool ebb_short_number_read(struct ebb_text text, ebb_short_number *number)
{
    const uint32_t ones = 0x01010101;
    if (text.length < 2 || text.length > 4)
        return false;
    uint16_t head, tail;
    memcpy(&head, text.bytes, sizeof head);
    memcpy(&tail, text.bytes + text.length - sizeof tail, sizeof tail);

    /* The last character is in the highest byte. Of those allowed, only a point sets bit 4. */
    uint32_t zeros = ones * '0' >> 16;
    uint32_t digits = (le16toh(head) ^ zeros) << 8 * (4 - text.length) | (le16toh(tail) ^ zeros)
                                                                             << 16;
    uint32_t point = digits >> 4 & ones;
    digits ^= point * ('.' ^ '0');
    uint32_t too_large = (digits | (digits + ones * (0x7F - 9) + point * 9)) & ones * 0x80;
    *number = (uint64_t)__builtin_bswap32(digits) << __builtin_ctzll(point | UINT64_C(1) << 32);
    return (too_large | (point & (point - 1))) == 0;
}

/* A short number reads as less than `bound` just if it is less than the result. */
ebb_short_number ebb_short_number_from(double bound);

#endif
