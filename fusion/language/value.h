/* What an expression yields, and how values compare. A value borrows its text. */
#ifndef EBB_FUSION_LANGUAGE_VALUE_H
#define EBB_FUSION_LANGUAGE_VALUE_H

#include "core/event.h"

/* Checkpoints store the first four. */
enum ebb_value_type {
    EBB_VALUE_STRING = EBB_STRING,
    EBB_VALUE_DIGITS = EBB_NUMBER, /* A number that still has the text it came with. */
    EBB_VALUE_JSON = EBB_JSON,
    EBB_VALUE_MISSING,
    EBB_VALUE_NUMBER, /* Computed. */
    EBB_VALUE_TIME,   /* Milliseconds, in `number`. */
};

struct ebb_value {
    enum ebb_value_type type;
    union {
        struct ebb_text text;
        double number;
    };
};

#define EBB_MISSING ((struct ebb_value){.type = EBB_VALUE_MISSING})

static inline bool ebb_value_has_text(struct ebb_value value)
{
    return value.type < EBB_VALUE_MISSING;
}

static inline size_t ebb_value_length(struct ebb_value value)
{
    return ebb_value_has_text(value) ? value.text.length : 0;
}

static inline struct ebb_value ebb_string_value(struct ebb_text text)
{
    return (struct ebb_value){.type = EBB_VALUE_STRING, .text = text};
}

struct ebb_value ebb_number_value(double number); /* Missing unless it is finite. */
struct ebb_value ebb_truth_value(bool truth);

/* Gives a computed value its text, in `arena`. Others are returned as they are. */
struct ebb_value ebb_value_written(struct ebb_value value, struct ebb_arena *arena);

/* Appends a value that has text as an element of a JSON array. */
void ebb_value_add_json(struct ebb_buffer *out, struct ebb_value value);

/* Reads a finite decimal number, which may have a sign, an exponent and spaces around it. */
bool ebb_number_read(struct ebb_text text, double *number);

/* Rounds `number` to the 15th digit of `magnitude`, which removes the noise of binary fractions:
 * 30.1 - 20.1 must not be more than 10. */
double ebb_number_tidy(double number, double magnitude);

/* Orders two texts that read as the same double, if they are integers too long for one. */
int ebb_long_integers_compare(struct ebb_text a, struct ebb_text b);

/* The same text, or plain numbers of at most 15 digits with the same value. */
bool ebb_parts_equal(struct ebb_text a, struct ebb_text b);

/* Appends bytes that are the same for two values just if ebb_parts_equal holds. Checkpoints store
 * them: 'n' and a big-endian double, 't' and the text and a NUL, or '-' for a missing value. */
void ebb_key_add(struct ebb_buffer *key, struct ebb_value value);

#endif
