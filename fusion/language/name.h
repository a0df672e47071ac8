/* Comparing and hashing short texts a word at a time. A call to the C library would cost
 * more than the work does. */
#ifndef EBB_FUSION_LANGUAGE_NAME_H
#define EBB_FUSION_LANGUAGE_NAME_H

#include "core/text.h"
#include "fusion/language/hot.h"

/* The first and the last word of a text. With its length they are all of it, up to 16 bytes. */
struct ebb_ends {
    uint64_t head, tail;
};

EBB_INLINE uint64_t ebb_load_8(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

EBB_INLINE uint32_t ebb_load_4(const char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

EBB_INLINE struct ebb_ends ebb_ends_of(struct ebb_text text)
{
    const unsigned char *at = (const unsigned char *)text.bytes;
    if (!EBB_SELDOM(text.length < 8))
        return (struct ebb_ends){ebb_load_8(text.bytes), ebb_load_8(text.bytes + text.length - 8)};
    if (text.length >= 4)
        return (struct ebb_ends){ebb_load_4(text.bytes), ebb_load_4(text.bytes + text.length - 4)};
    if (text.length == 0)
        return (struct ebb_ends){0, 0};
    return (struct ebb_ends){(uint64_t)at[0] << 8 | at[text.length / 2], at[text.length - 1]};
}

EBB_INLINE bool ebb_ends_equal(struct ebb_ends a, struct ebb_ends b)
{
    return a.head == b.head && a.tail == b.tail;
}

/* How much of a text of this length, after its first word, covers what its ends leave out. */
EBB_INLINE size_t ebb_middle_size(size_t length)
{
    return length > 16 ? (length - 9) / 8 * 8 : 0;
}

EBB_INLINE bool ebb_middle_is(struct ebb_text text, const char *middle)
{
    for (size_t at = 0; EBB_SELDOM(at + 16 < text.length); at += 8) {
        if (ebb_load_8(text.bytes + 8 + at) != ebb_load_8(middle + at))
            return false;
    }
    return true;
}

EBB_INLINE bool ebb_name_equal(struct ebb_text a, struct ebb_text b)
{
    return a.length == b.length && ebb_ends_equal(ebb_ends_of(a), ebb_ends_of(b)) &&
           (a.length <= 16 || ebb_middle_is(a, b.bytes + 8));
}

/* For tables in memory only: it differs between machines. */
EBB_INLINE uint32_t ebb_hash_with_ends(struct ebb_text text, struct ebb_ends ends)
{
    const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
    /* A product mixes best into its top bytes, which each swap brings to the bottom. */
    uint64_t hash = __builtin_bswap64(ends.head * odd) + text.length;
    for (size_t at = 8; EBB_SELDOM(at + 8 < text.length); at += 8)
        hash = __builtin_bswap64((hash ^ ebb_load_8(text.bytes + at)) * odd);
    return (uint32_t)__builtin_bswap64((hash ^ ends.tail) * odd);
}

EBB_INLINE uint32_t ebb_name_hash(struct ebb_text text)
{
    return ebb_hash_with_ends(text, ebb_ends_of(text));
}

#endif
