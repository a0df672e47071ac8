#include "tests/sim/chance.h"

#include <sodium.h>
#include <stdlib.h>

static struct chance sodium_chance; /* Its hooks take no context. */

/* SplitMix64. */
uint64_t chance_next(struct chance *chance)
{
    uint64_t mixed = chance->state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

int64_t chance_between(struct chance *chance, int64_t least, int64_t most)
{
    return least + (int64_t)(chance_next(chance) % (uint64_t)(most - least + 1));
}

int chance_below(struct chance *chance, int count)
{
    return (int)chance_between(chance, 0, count - 1);
}

bool chance_percent(struct chance *chance, int percent)
{
    return chance_below(chance, 100) < percent;
}

static const char *name(void)
{
    return "seeded";
}

static uint32_t draw_word(void)
{
    return (uint32_t)chance_next(&sodium_chance);
}

static void draw_bytes(void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((unsigned char *)bytes)[i] = (unsigned char)draw_word();
}

void chance_rule_libsodium(uint64_t seed)
{
    static randombytes_implementation seeded = {
        .implementation_name = name, .random = draw_word, .buf = draw_bytes};
    if (randombytes_set_implementation(&seeded) != 0 || sodium_init() < 0)
        abort();
    sodium_chance.state = seed;
}
