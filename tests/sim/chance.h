/* Every choice in a simulation follows from its seed. */
#ifndef EBB_TESTS_SIM_CHANCE_H
#define EBB_TESTS_SIM_CHANCE_H

#include <stdbool.h>
#include <stdint.h>

struct chance {
    uint64_t state;
};

uint64_t chance_next(struct chance *chance);
int64_t chance_between(struct chance *chance, int64_t least, int64_t most); /* Inclusive. */
int chance_below(struct chance *chance, int count);
bool chance_percent(struct chance *chance, int percent);

/* From now on libsodium, and so the product, draws from `seed` as well. */
void chance_rule_libsodium(uint64_t seed);

#endif
