#include "fusion/input/spelling.h"

#include "core/memory.h"
#include "core/timestamp.h"
#include "fusion/input/words.h"

enum { MINUTE = 60 * 1000, HOUR = 60 * MINUTE, DAY = 24 * HOUR, LONGEST_SPELLING = 80 };

#define UNCLEAR_ZONES "CST IST BST AST ET CT MT PT "

static const struct {
    const char *names;
    int hours;
} abbreviations[] = {
    {"WET ", 0},      {"CET MEZ WEST ", 1}, {"CEST MESZ EET SAST ", 2},
    {"EEST MSK ", 3}, {"SGT HKT ", 8},      {"JST KST ", 9},
    {"AEST ", 10},    {"AEDT ", 11},        {"NZST ", 12},
    {"NZDT ", 13},    {"EDT ", -4},         {"EST CDT ", -5},
    {"MDT ", -6},     {"MST PDT ", -7},     {"PST AKDT ", -8},
    {"AKST ", -9},    {"HST ", -10},
};

/* A take_ function that fails may leave `at` anywhere, unless it says otherwise. */
struct scan {
    const char *at, *end;
};

static char peek(const struct scan *scan, size_t ahead)
{
    if ((size_t)(scan->end - scan->at) <= ahead)
        return '\0';
    return scan->at[ahead];
}

static bool take(struct scan *scan, char c)
{
    bool found = scan->at < scan->end && *scan->at == c;
    scan->at += found;
    return found;
}

/* Also the no-break spaces that Windows and browsers put before AM. */
static void skip_spaces(struct scan *scan)
{
    for (;;) {
        if (peek(scan, 0) == '\xC2' && peek(scan, 1) == '\xA0')
            scan->at += 2;
        else if (peek(scan, 0) == '\xE2' && peek(scan, 1) == '\x80' && peek(scan, 2) == '\xAF')
            scan->at += 3;
        else if (!take(scan, ' '))
            return;
    }
}

/* Returns how many digits it took. */
static int take_number(struct scan *scan, int most_digits, int *value)
{
    int digits = 0;
    for (*value = 0; digits < most_digits && ebb_is_digit(peek(scan, 0)); digits++)
        *value = *value * 10 + (*scan->at++ - '0');
    return digits;
}

static struct ebb_text next_word(const struct scan *scan)
{
    size_t length = 0;
    while (ebb_is_letter(peek(scan, length)))
        length++;
    return (struct ebb_text){scan->at, length};
}

/* Takes nothing if it fails. */
static bool take_word(struct scan *scan, const char *list)
{
    struct ebb_text word = next_word(scan);
    bool found = word.length > 0 && ebb_word_is_among(word, list);
    scan->at += found ? word.length : 0;
    return found;
}

static bool take_month(struct scan *scan, int *month)
{
    static const char *const names[] = {"jan january ", "feb february ", "mar march ",
                                        "apr april ",   "may ",          "jun june ",
                                        "jul july ",    "aug august ",   "sep sept september ",
                                        "oct october ", "nov november ", "dec december "};
    if (!ebb_is_letter(peek(scan, 0)))
        return false;
    for (*month = 1; *month <= 12; ++*month) {
        if (take_word(scan, names[*month - 1]))
            return true;
    }
    return false;
}

static bool take_offset(struct scan *scan, int64_t *offset)
{
    struct ebb_text rest = {scan->at, (size_t)(scan->end - scan->at)};
    if (!ebb_offset_take(&rest, offset))
        return false;
    scan->at = rest.bytes;
    return !(peek(scan, 0) == '.' && ebb_is_digit(peek(scan, 1)));
}

static bool at_sign(const struct scan *scan)
{
    return peek(scan, 0) == '+' || peek(scan, 0) == '-';
}

/* Takes nothing, and succeeds, if no zone is there. */
static bool take_zone(struct scan *scan, struct ebb_spelling *out)
{
    struct scan before = *scan;
    skip_spaces(scan);
    out->zone = EBB_ZONE_OFFSET;
    if (take_word(scan, "Z UTC GMT ")) {
        skip_spaces(scan);
        return !at_sign(scan) || take_offset(scan, &out->offset);
    }
    if (at_sign(scan))
        return take_offset(scan, &out->offset);
    for (size_t i = 0; ebb_is_letter(peek(scan, 0)) && i < EBB_COUNT(abbreviations); i++) {
        if (take_word(scan, abbreviations[i].names)) {
            out->offset = abbreviations[i].hours * (int64_t)HOUR;
            return true;
        }
    }
    out->zone = take_word(scan, UNCLEAR_ZONES) ? EBB_ZONE_UNCLEAR : EBB_ZONE_UNSTATED;
    if (out->zone == EBB_ZONE_UNSTATED)
        *scan = before;
    return true;
}

static bool take_half_of_day(struct scan *scan, int *hour)
{
    struct scan after = *scan;
    skip_spaces(&after);
    bool afternoon = (peek(&after, 0) | ' ') == 'p';
    if (!take_word(&after, "am pm ") && !(take_word(&after, "a p ") && take(&after, '.') &&
                                          (take(&after, ' '), take_word(&after, "m "))))
        return true;
    take(&after, '.');
    *scan = after;
    bool valid = *hour <= 12 && (*hour > 0 || !afternoon);
    *hour = *hour % 12 + (afternoon ? 12 : 0);
    return valid;
}

static bool take_clock(struct scan *scan, struct ebb_spelling *out)
{
    int hour, minute, second = 0, ms = 0, digit;
    int hour_digits = take_number(scan, 2, &hour);
    char mark = peek(scan, 0);
    bool packed = ebb_is_digit(mark);
    if (hour_digits == 0 || !(packed || take(scan, ':') || take(scan, '.') || take(scan, '-')) ||
        take_number(scan, 2, &minute) != 2)
        return false;
    bool has_seconds = packed ? ebb_is_digit(peek(scan, 0)) : take(scan, mark);
    if (has_seconds ? take_number(scan, 2, &second) != 2 : mark == '-')
        return false;
    if (has_seconds && ebb_is_digit(peek(scan, 1)) && (take(scan, '.') || take(scan, ','))) {
        for (int weight = 100; take_number(scan, 1, &digit) == 1; weight /= 10)
            ms += digit * weight;
    }
    if (!take_half_of_day(scan, &hour) || minute > 59 || second > 60)
        return false;
    out->has_clock = true;
    out->clock = (int64_t)hour * HOUR + minute * MINUTE + second * 1000 + ms;
    return (hour < 24 || out->clock == DAY) && take_zone(scan, out);
}

static bool set_plain(struct ebb_spelling *out, int year, int month, int day)
{
    out->date[0] = year;
    out->date[1] = month;
    out->date[2] = day;
    return out->has_date = out->order_is_plain = true;
}

static void skip_punctuation(struct scan *scan)
{
    if (!take(scan, '-') && !take(scan, '/'))
        take(scan, '.');
    take(scan, ',');
    skip_spaces(scan);
}

static bool take_year(struct scan *scan, int *year, struct ebb_spelling *out)
{
    int digits = take_number(scan, 4, year);
    out->short_year = digits == 2;
    return digits == 2 || digits == 4;
}

/* What follows the month in "Jan 13, 2017" and in "Jan 13 10:00:00 2017". */
static bool take_day_and_year(struct scan *scan, int month, struct ebb_spelling *out)
{
    int day, year;
    skip_punctuation(scan);
    if (take_number(scan, 2, &day) == 0 || ebb_is_digit(peek(scan, 0)))
        return false;
    take_word(scan, "st nd rd th ");
    skip_punctuation(scan);
    if (peek(scan, 2) == ':' && !take_clock(scan, out))
        return false;
    skip_spaces(scan);
    return take_year(scan, &year, out) && set_plain(out, year, month, day);
}

static bool take_date(struct scan *scan, struct ebb_spelling *out)
{
    int first, month, last;
    if (take_month(scan, &month))
        return take_day_and_year(scan, month, out);
    int digits = take_number(scan, 8, &first);
    if (digits == 8)
        return first >= 19000000 && first < 21000000 &&
               (peek(scan, 0) == 'T' || peek(scan, 0) == ' ' || peek(scan, 0) == '_') &&
               set_plain(out, first / 10000, first / 100 % 100, first % 100);
    if (digits != 1 && digits != 2 && digits != 4)
        return false;
    take_word(scan, "st nd rd th ");
    char mark = out->date_separator = peek(scan, 0);
    skip_punctuation(scan);
    bool named = take_month(scan, &month);
    if (!named && ((mark != '-' && mark != '/' && mark != '.') ||
                   take_number(scan, 2, &month) == 0 || peek(scan, 0) != mark))
        return false;
    skip_punctuation(scan);
    if (digits == 4)
        return take_number(scan, 2, &last) > 0 && set_plain(out, first, month, last);
    if (!take_year(scan, &last, out))
        return false;
    if (named)
        return set_plain(out, last, month, first);
    set_plain(out, first, month, last);
    out->order_is_plain = false;
    return true;
}

bool ebb_spelling_read(struct ebb_text text, struct ebb_spelling *spelling)
{
    *spelling = (struct ebb_spelling){0};
    if (text.length < 4 || text.length > LONGEST_SPELLING)
        return false;
    struct scan scan = {text.bytes, text.bytes + text.length};
    if (peek(&scan, 1) == ':' || peek(&scan, 2) == ':') {
        if (!take_clock(&scan, spelling))
            return false;
        if (scan.at == scan.end)
            return true;
        skip_punctuation(&scan);
    }
    if (take_word(&scan, "mon tue wed thu fri sat sun monday tuesday wednesday thursday friday "
                         "saturday sunday "))
        skip_punctuation(&scan);
    if (!take_date(&scan, spelling) || ebb_is_digit(peek(&scan, 0)))
        return false;
    if (scan.at == scan.end || spelling->has_clock)
        return scan.at == scan.end;
    if (!take(&scan, 'T') && !take(&scan, 't') && !take(&scan, '_') && !take(&scan, ':')) {
        skip_punctuation(&scan);
        if (take_word(&scan, "at ") || take(&scan, '-'))
            skip_spaces(&scan);
    }
    return take_clock(&scan, spelling) && scan.at == scan.end;
}

bool ebb_spelling_read_clock(struct ebb_text text, struct ebb_spelling *spelling)
{
    *spelling = (struct ebb_spelling){0};
    if (text.length < 4)
        return false;
    struct scan scan = {text.bytes, text.bytes + text.length};
    size_t mark = ebb_is_digit(peek(&scan, 1)) ? 2 : 1;
    return (peek(&scan, mark) == ':' ||
            (peek(&scan, mark) == '.' && peek(&scan, mark + 3) == '.')) &&
           take_clock(&scan, spelling) && scan.at == scan.end;
}

bool ebb_spelling_read_digits(struct ebb_text text, struct ebb_spelling *spelling)
{
    *spelling = (struct ebb_spelling){0};
    int64_t whole;
    int date;
    if ((text.length != 8 && text.length != 12 && text.length != 14) ||
        !ebb_text_to_integer(text, &whole))
        return false;
    struct scan scan = {text.bytes, text.bytes + text.length};
    take_number(&scan, 8, &date);
    set_plain(spelling, date / 10000, date / 100 % 100, date % 100);
    return date >= 19000000 && date < 21000000 && ebb_spelling_orders(spelling) != 0 &&
           (scan.at == scan.end || take_clock(&scan, spelling));
}

bool ebb_spelling_midnight(const struct ebb_spelling *spelling, enum ebb_date_order order,
                           int64_t *midnight)
{
    if (spelling->order_is_plain)
        order = EBB_YEAR_FIRST;
    else if (order == EBB_YEAR_FIRST && !spelling->short_year)
        return false;
    int year = spelling->date[order == EBB_YEAR_FIRST ? 0 : 2];
    int month = spelling->date[order == EBB_MONTH_FIRST ? 0 : 1];
    int day = spelling->date[order == EBB_DAY_FIRST ? 0 : order == EBB_MONTH_FIRST ? 1 : 2];
    if (spelling->short_year)
        year += year < 69 ? 2000 : 1900; /* As POSIX has it. */
    return year > 0 && ebb_date_midnight(year, month, day, midnight);
}

unsigned ebb_spelling_orders(const struct ebb_spelling *spelling)
{
    unsigned orders = 0;
    int64_t midnight;
    for (unsigned order = EBB_DAY_FIRST; spelling->has_date && order <= EBB_YEAR_FIRST; order *= 2)
        orders |= ebb_spelling_midnight(spelling, order, &midnight) ? order : 0;
    return orders;
}

enum ebb_stated_zone ebb_spelling_find_zone(struct ebb_text heading, int64_t *offset)
{
    enum ebb_stated_zone found = EBB_ZONE_UNSTATED;
    struct ebb_text rest = heading;
    for (struct ebb_text word; ebb_words_take(&rest, &word);) {
        struct scan scan = {word.bytes, rest.bytes + rest.length};
        struct ebb_spelling stated = {0};
        if (ebb_word_is_among(word, "UTC GMT ")) {
            bool read = take_zone(&scan, &stated);
            *offset = stated.offset;
            /* What follows may be an offset in another spelling, with a typographic minus. */
            return read && !ebb_is_digit(peek(&scan, 0)) && peek(&scan, 0) != '\xE2'
                       ? EBB_ZONE_OFFSET
                       : EBB_ZONE_UNCLEAR;
        }
        if (word.length > 2 && word.bytes[1] <= 'Z' && take_zone(&scan, &stated) &&
            stated.zone != EBB_ZONE_UNSTATED)
            found = EBB_ZONE_UNCLEAR;
    }
    for (size_t i = 1; i < heading.length; i++) {
        struct scan scan = {heading.bytes + i, heading.bytes + heading.length};
        if (strchr(" ([,;:\t", heading.bytes[i - 1]) != NULL && take_offset(&scan, offset) &&
            scan.at - (heading.bytes + i) >= 5)
            return EBB_ZONE_OFFSET;
    }
    return found;
}
