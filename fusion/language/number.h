/* A quick way to read the short numbers that most sensors send. */
#ifndef EBB_FUSION_LANGUAGE_NUMBER_H
#define EBB_FUSION_LANGUAGE_NUMBER_H

#include <endian.h>

#include "fusion/language/name.h"

/* As ebb_number_read, but false unless `text` is two to four digits, one of which may be a point.
 * It takes them at once, since a processor cannot foresee where a loop over them would turn. */
EBB_INLINE bool ebb_short_number_read(struct ebb_text text, double *number)
{
    static const double scales[] = {1000, 100, 10, 1}; /* By the byte that holds the point. */
    const uint32_t ones = 0x01010101;
    if (text.length < 2 || text.length > 4)
        return false;
    uint16_t head, tail;
    memcpy(&head, text.bytes, sizeof head);
    memcpy(&tail, text.bytes + text.length - sizeof tail, sizeof tail);

    /* A digit's value in each byte, the last one highest. */
    uint32_t digits = ((uint32_t)le16toh(tail) << 16 ^ ones * '0') & 0xFFFF0000;
    digits |= (le16toh(head) ^ ones * '0' >> 16) << 8 * (4 - text.length);
    uint32_t point = digits >> 4 & ones;
    digits ^= point * ('.' ^ '0');
    uint32_t too_large = (digits | (digits + ones * (0x7F - 9) + point * 9)) & ones * 0x80;
    if (too_large != 0 || (point & (point - 1)) != 0)
        return false;

    digits += (digits & (point - (point != 0))) * 0xFF; /* Those before the point close the gap. */
    uint32_t pairs = (digits * (10 << 8 | 1)) >> 8 & 0x00FF00FF;
    uint32_t whole = (pairs * (100 << 16 | 1)) >> 16;
    *number = whole / scales[(unsigned)__builtin_ctz(point | 1U << 24) / 8];
    return true;
}

#endif
