/* The steps of a sieve, which sieve_compile.c lays out and sieve.c runs. Those of one pattern lie
 * side by side and hold all that they need, so among thousands they cost few cache misses. */
#ifndef EBB_FUSION_ENGINE_SIEVE_STEP_H
#define EBB_FUSION_ENGINE_SIEVE_STEP_H

#include "fusion/engine.h"
#include "fusion/engine/short_number.h"
#include "fusion/engine/sieve.h"

enum { EBB_SIEVE_END = 0 }; /* No step has this offset. */

enum ebb_sieve_step_kind {
    EBB_SIEVE_HIT,
    EBB_SIEVE_TEXT,
    EBB_SIEVE_TEXT_CHOICE,
    EBB_SIEVE_RANGE, /* From here on, the field is read as a number. */
    EBB_SIEVE_NUMBER_CHOICE,
};

/* The mark of a field that is no part, or whose key is more than its ends. */
enum { EBB_SIEVE_NEVER_CLAIMS = 1 };

/* What a step reads. All steps that read one field share it. */
struct ebb_sieve_field {
    struct ebb_ends ends;
    struct ebb_field field;
    uint64_t mark; /* One bit, which some other fields may have too. */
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

/* Each slot starts a chain of texts, linked by their `no`. A number's label is its double. */
struct ebb_sieve_choice {
    struct ebb_sieve_step step;
    uint64_t not_numeric;
    uint32_t mask;
    uint32_t slots[];
};

static inline struct ebb_text ebb_number_label(double *number)
{
    *number += 0.0; /* -0 becomes 0. */
    return (struct ebb_text){(const char *)number, sizeof *number};
}

#endif
