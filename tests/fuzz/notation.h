/* The encoding of core/wire.h as text. So seeds can be read, and a mutation keeps its lengths, keys
 * and signatures right, and gets past the first check.
 *
 *   12      a count            +12, -12  a time          %41     a byte, in decimal
 *   'text'  with its length    "text"    without; in both, ^ is a NUL
 *   ( )     with its length    [2 ]      signed by party 2    < >  boxed by the sender for party 0
 *   K2, L2  party 2's key and link key   $0 to $3             the caller's values, as counts */
#ifndef EBB_TESTS_FUZZ_NOTATION_H
#define EBB_TESTS_FUZZ_NOTATION_H

#include "netmgr/overlay/keys.h"

enum { NOTATION_VALUES = 4 };

/* A zeroed one has no parties, and leaves out what needs them. */
struct notation {
    const struct ebb_key_pair *parties;
    size_t party_count, sender;
    uint64_t values[NOTATION_VALUES];
};

/* Any text means something. */
void notation_write(const struct notation *notation, struct ebb_text text, struct ebb_buffer *out);

#endif
