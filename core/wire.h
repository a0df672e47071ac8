/* The encoding of checkpoints and overlay frames: integers of seven bits a byte, lowest first,
 * whatever the host. */
#ifndef EBB_CORE_WIRE_H
#define EBB_CORE_WIRE_H

#include "core/buffer.h"

void ebb_put_count(struct ebb_buffer *out, uint64_t count);
void ebb_put_time(struct ebb_buffer *out, int64_t time); /* Or a duration. */
void ebb_put_real(struct ebb_buffer *out, double real);
void ebb_put_text(struct ebb_buffer *out, struct ebb_text text);

/* After a failure every read gives zero, so a caller may check once, at the end. */
struct ebb_reader {
    struct ebb_text rest;
    bool failed;
};

uint64_t ebb_get_count(struct ebb_reader *in, uint64_t most);
size_t ebb_get_length(struct ebb_reader *in); /* Of a list whose items take at least a byte. */
bool ebb_get_flag(struct ebb_reader *in);
int64_t ebb_get_time(struct ebb_reader *in);    /* Small enough to add to others. */
int64_t ebb_get_instant(struct ebb_reader *in); /* Within the years 0000-9999. */
double ebb_get_real(struct ebb_reader *in);
struct ebb_text ebb_get_bytes(struct ebb_reader *in); /* Borrowed from the input. */
struct ebb_text ebb_get_text(struct ebb_reader *in);  /* Likewise, and clean. */

/* Fails the reader unless `condition` holds. Returns whether it is still good. */
static inline bool ebb_require(struct ebb_reader *in, bool condition)
{
    in->failed = in->failed || !condition;
    return !in->failed;
}

#endif
