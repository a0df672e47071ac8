/* Reads a date, a time of day or both, however loggers and spreadsheets spell them. It leaves open
 * what one value cannot say: the order of day and month, and the zone. */
#ifndef EBB_FUSION_INPUT_SPELLING_H
#define EBB_FUSION_INPUT_SPELLING_H

#include "core/text.h"

/* Bits, so that a set of them is the orders that are still possible. */
enum ebb_date_order {
    EBB_DAY_FIRST = 1,
    EBB_MONTH_FIRST = 2,
    EBB_YEAR_FIRST = 4,
    EBB_ANY_ORDER = 7
};

enum ebb_stated_zone { EBB_ZONE_UNSTATED, EBB_ZONE_OFFSET, EBB_ZONE_UNCLEAR /* Such as CST. */ };

struct ebb_spelling {
    bool has_date, has_clock;
    bool order_is_plain; /* The year leads with four digits, or the month is a word. */
    bool short_year;
    char date_separator;
    int date[3];   /* As written; if the order is plain, as year, month and day. */
    int64_t clock; /* Milliseconds since midnight. */
    enum ebb_stated_zone zone;
    int64_t offset; /* Milliseconds east of UTC. */
};

/* Whether all of `text` has such a form. The date may still not exist. Bare digits have none. */
bool ebb_spelling_read(struct ebb_text text, struct ebb_spelling *spelling);

/* The same for a time of day alone, which may then also be 18.00.00. */
bool ebb_spelling_read_clock(struct ebb_text text, struct ebb_spelling *spelling);

/* The same for 20260301, 202603011000 and 20260301100000, in the years 1900 to 2099. */
bool ebb_spelling_read_digits(struct ebb_text text, struct ebb_spelling *spelling);

/* The date's midnight in milliseconds since 1970, if it exists in that order. */
bool ebb_spelling_midnight(const struct ebb_spelling *spelling, enum ebb_date_order order,
                           int64_t *midnight);

/* The orders in which the date exists. */
unsigned ebb_spelling_orders(const struct ebb_spelling *spelling);

/* Looks in a heading for a zone such as GMT-08:00, UTC or +0100. An abbreviation is unclear there,
 * because people write CET all the year round. */
enum ebb_stated_zone ebb_spelling_find_zone(struct ebb_text heading, int64_t *offset);

#endif
