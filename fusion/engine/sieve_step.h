/* The steps of a sieve, which sieve_compile.c lays out and sieve.c runs. Those of one pattern lie
 * side by side and hold all that they need, so among thousands they are fetched in one go. */
#ifndef EBB_FUSION_ENGINE_SIEVE_STEP_H
#define EBB_FUSION_ENGINE_SIEVE_STEP_H

#include "fusion/engine.h"
#include "fusion/engine/short_number.h"
#include "fusion/engine/sieve.h"

enum { EBB_SIEVE_END = 0 }; /* The offset of a step that has no use but to match no label. */

enum ebb_sieve_step_kind {
    EBB_SIEVE_HIT,
    EBB_SIEVE_TEXT,
    EBB_SIEVE_TEXT_CHOICE,
    EBB_SIEVE_RANGE, /* From here on, the field is read as a number. */
    EBB_SIEVE_NUMBER_CHOICE,
};

/* Every search starts with the first mark, so as to notice a field that has them all: one that is
 * no part, or whose key is more than its ends. */
#define EBB_SIEVE_FIRST_MARK UINT64_C(1)
#define EBB_SIEVE_EVERY_MARK UINT64_MAX

/* What a step reads. All steps that read one field share it. */
struct ebb_sieve_field {
    struct ebb_ends ends;
    struct ebb_field field;
    uint64_t mark;
};

struct ebb_sieve_step {
    uint8_t kind;
    uint32_t length : 24; /* Of a text's label, which a rule file holds. */
    uint32_t field;
    uint32_t yes, no;
    uint64_t passed;
};

_Static_assert(EBB_MAX_RULE_FILE_BYTES <= 1 << 24, "the length of a label must fit");

struct ebb_sieve_hit {
    uint8_t kind;
    uint32_t next;
    struct ebb_hit hit;
};

struct ebb_sieve_text {
    struct ebb_sieve_step step;
    struct ebb_ends ends;
    char middle[];
};

struct ebb_sieve_range {
    struct ebb_sieve_step step;
    ebb_short_number short_least, short_span;
    double least, most;
    uint64_t not_numeric;
};

/* A hash table of texts. Those with one hash share a slot, and are linked by their `no`. A
 * number's label is its double. */
struct ebb_sieve_choice {
    struct ebb_sieve_step step;
    uint64_t not_numeric;
    uint32_t mask;
    uint32_t span; /* If it is wide, how many bytes of steps to fetch with a text. Else 0. */
    struct ebb_sieve_slot {
        uint32_t hash, text;
    } slots[];
};

/* It has so many labels that their steps do not stay in the cache. */
EBB_INLINE bool ebb_choice_is_wide(const struct ebb_sieve_choice *choice)
{
    return choice->span > 0;
}

/* The first text with this hash, or EBB_SIEVE_END. */
EBB_INLINE uint32_t ebb_choice_guess(const struct ebb_sieve_choice *choice, uint32_t hash)
{
    for (uint32_t at = hash;; at++) {
        struct ebb_sieve_slot slot = choice->slots[at & choice->mask];
        if (!EBB_SELDOM(slot.hash != hash) || slot.text == EBB_SIEVE_END)
            return slot.text;
    }
}

/* One bit, which other keys may have too. */
EBB_INLINE uint64_t ebb_key_mark(struct ebb_text key)
{
    return EBB_SELDOM(key.length == 0)
               ? 2
               : UINT64_C(1) << (key.length + (unsigned char)key.bytes[0]) % 64;
}

EBB_INLINE bool ebb_has_key(const struct ebb_part *part, const struct ebb_sieve_field *wanted)
{
    if (part->key.length != wanted->field.key.length)
        return false;
    struct ebb_ends ends = ebb_ends_of(part->key);
    return ends.head == wanted->ends.head && ends.tail == wanted->ends.tail;
}

static inline struct ebb_text ebb_number_label(double *number)
{
    *number += 0.0; /* -0 becomes 0. */
    return (struct ebb_text){(const char *)number, sizeof *number};
}

#endif
