/* Text that nobody can guess. */
#ifndef EBB_EVENTMGR_POLICY_SECRET_H
#define EBB_EVENTMGR_POLICY_SECRET_H

#include <sodium.h>

/* Fills `size` bytes with random hexadecimal digits and a NUL. */
static inline void ebb_draw_hex(char *out, size_t size)
{
    randombytes_buf(out, size);
    for (size_t i = 0; i < size; i++)
        out[i] = "0123456789abcdef"[out[i] & 15];
    out[size - 1] = '\0';
}

#endif
