#include "fusion/engine/short_number.h"

#include <math.h>

enum { WHOLE_DIGITS = 4, DECIMALS = 3, SCALE = 1000, PAST_THE_LAST = 10000 * SCALE };

ebb_short_number ebb_short_number_from(double bound)
{
    /* The product is only near, so the division that reading would do decides. */
    int64_t scaled = (int64_t)fmax(0, fmin(bound * SCALE - 1, PAST_THE_LAST));
    while (scaled < PAST_THE_LAST && (double)scaled / SCALE < bound)
        scaled++;
    if (scaled == PAST_THE_LAST)
        return UINT64_MAX;
    ebb_short_number number = 0;
    for (int digit = 0; digit < WHOLE_DIGITS + DECIMALS; digit++, scaled /= 10)
        number |= (uint64_t)(scaled % 10) << 8 * (digit < DECIMALS ? digit : digit + 1);
    return number;
}
