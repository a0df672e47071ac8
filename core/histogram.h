/* Counts delays by size, for /metrics. A zeroed histogram is empty and ready. */
#ifndef EBB_CORE_HISTOGRAM_H
#define EBB_CORE_HISTOGRAM_H

#include <stddef.h>
#include <stdint.h>

enum { EBB_HISTOGRAM_BOUNDS = 18 };

struct ebb_histogram {
    int64_t counts[EBB_HISTOGRAM_BOUNDS + 1]; /* Up to each bound and above the one before. */
    double seconds;                           /* Their sum. */
};

/* In microseconds: from a fast disk's commit to a link that was down for a day. */
static inline int64_t ebb_histogram_bound(size_t index)
{
    static const int64_t bounds[EBB_HISTOGRAM_BOUNDS] = {
        500,    1000,    2500,    5000,    10000,    25000,    50000,     100000,     250000,
        500000, 1000000, 2500000, 5000000, 10000000, 60000000, 600000000, 3600000000, 86400000000};
    return bounds[index];
}

static inline void ebb_histogram_add(struct ebb_histogram *histogram, int64_t microseconds)
{
    size_t index = 0;
    while (index < EBB_HISTOGRAM_BOUNDS && microseconds > ebb_histogram_bound(index))
        index++;
    histogram->counts[index]++;
    histogram->seconds += microseconds > 0 ? (double)microseconds / 1e6 : 0;
}

#endif
