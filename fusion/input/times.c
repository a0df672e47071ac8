#include "fusion/input/times.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "core/memory.h"
#include "core/timestamp.h"
#include "fusion/input/words.h"

enum { DAY = 24 * 60 * 60 * 1000, VALUE_SIZE = 128, PATTERN_SIZE = 128 };

struct ebb_times {
    struct ebb_time_format format;
    enum ebb_epochs epochs;
    const struct ebb_zone *zone;
    const char *zone_doubt;

    unsigned orders; /* Those that every date so far allows. */
    bool needs_order;
    struct ebb_spelling last_date;
    bool first_field_moved, last_field_moved; /* From one date to the next, without the other. */

    int64_t previous;
    bool descends, has_ties;
    size_t repeated;
};

static bool has_any(const char *pattern, const char *conversions)
{
    for (const char *at = pattern; (at = strchr(at, '%')) != NULL && at[1] != '\0'; at += 2) {
        if (strchr(conversions, at[at[1] == '-' ? 2 : 1]) != NULL)
            return true;
    }
    return false;
}

/* The order in which "dd/mm/yyyy" or "DMY" has its fields, or 0. */
static enum ebb_date_order order_shown_by(struct ebb_text text)
{
    for (struct ebb_text word; ebb_words_take(&text, &word);) {
        if (ebb_word_is_among(word, "dd dmy tt jj gg "))
            return EBB_DAY_FIRST;
        if (ebb_word_is_among(word, "yy yyyy ymd "))
            return EBB_YEAR_FIRST;
        if (ebb_word_is_among(word, "hh "))
            break; /* What follows is minutes. */
        if (ebb_word_is_among(word, "mm mdy "))
            return EBB_MONTH_FIRST;
    }
    return 0;
}

enum ebb_status ebb_time_format_parse(const char *text, struct ebb_time_format *format,
                                      struct ebb_error *error)
{
    static const struct {
        const char *name;
        struct ebb_time_format format;
    } named[] = {
        {"day-first", {.order = EBB_DAY_FIRST}},
        {"month-first", {.order = EBB_MONTH_FIRST}},
        {"year-first", {.order = EBB_YEAR_FIRST}},
        {"epoch", {EBB_TIME_EPOCH}},
        {"%s", {EBB_TIME_EPOCH}},
        {"excel", {EBB_TIME_SERIAL}},
    };
    for (size_t i = 0; i < EBB_COUNT(named); i++) {
        if (strcmp(text, named[i].name) == 0) {
            *format = named[i].format;
            return EBB_OK;
        }
    }
    if (strchr(text, '%') == NULL) {
        *format = (struct ebb_time_format){.order = order_shown_by(ebb_text_of(text))};
        if (format->order != 0)
            return EBB_OK;
        return ebb_fail(error, EBB_INVALID,
                        "\"%.80s\" is not day-first, month-first, year-first, epoch, excel or a "
                        "pattern such as \"%%d/%%m/%%Y %%H:%%M\"",
                        text);
    }
    /* strptime skips a zone's name unread, and takes %s in the host's zone. */
    if (has_any(text, "Zs") || strlen(text) >= PATTERN_SIZE)
        return ebb_fail(error, EBB_INVALID,
                        "a pattern has under %d bytes, and neither %%Z nor %%s; write the zone's "
                        "name as it stands and give --zone",
                        PATTERN_SIZE);
    if (!has_any(text, "YyFDcx"))
        return ebb_fail(error, EBB_INVALID, "the pattern needs a year, such as %%Y");
    *format = (struct ebb_time_format){EBB_TIME_PATTERN, .pattern = text};
    return EBB_OK;
}

struct ebb_times *ebb_times_new(const struct ebb_time_format *format, enum ebb_epochs epochs,
                                const struct ebb_zone *zone, const char *doubt)
{
    struct ebb_times *times = ebb_alloc(sizeof *times);
    *times = (struct ebb_times){*format,
                                epochs,
                                zone,
                                doubt,
                                format->order != 0 ? format->order : EBB_ANY_ORDER,
                                .previous = EBB_NO_TIME};
    return times;
}

void ebb_times_free(struct ebb_times **times)
{
    free(*times);
    *times = NULL;
}

/* 13/01/17 could be in 2013, but a year does not change while the day stays. */
static unsigned open_orders(const struct ebb_times *times)
{
    bool year_is_last = times->first_field_moved && !times->last_field_moved;
    return year_is_last && times->orders != EBB_YEAR_FIRST
               ? times->orders & ~(unsigned)EBB_YEAR_FIRST
               : times->orders;
}

static void learn(struct ebb_times *times, const struct ebb_spelling *spelling)
{
    times->needs_order = true;
    if ((times->orders & (times->orders - 1)) == 0)
        return;
    unsigned both = times->orders & ebb_spelling_orders(spelling);
    if (both == 0)
        return; /* A bad row, which is reported when it is read. */
    times->orders = both;
    if (times->last_date.has_date) {
        bool first = times->last_date.date[0] != spelling->date[0];
        bool middle = times->last_date.date[1] != spelling->date[1];
        bool last = times->last_date.date[2] != spelling->date[2];
        times->first_field_moved |= first && !last;
        times->last_field_moved |= last && !first && !middle;
    }
    times->last_date = *spelling;
}

void ebb_times_survey(struct ebb_times *times, struct ebb_text text)
{
    struct ebb_spelling spelling;
    if (times->format.kind == EBB_TIME_SPELLED && ebb_spelling_read(text, &spelling) &&
        spelling.has_date && !spelling.order_is_plain)
        learn(times, &spelling);
}

bool ebb_times_in_doubt(const struct ebb_times *times)
{
    unsigned orders = open_orders(times);
    return times->needs_order && (orders & (orders - 1)) != 0;
}

void ebb_times_settle(struct ebb_times *times, struct ebb_text heading)
{
    times->orders = open_orders(times);
    if (!ebb_times_in_doubt(times))
        return;
    unsigned shown = times->orders & order_shown_by(heading);
    if (shown != 0)
        times->orders = shown;
    else if (!times->last_field_moved && times->last_date.date_separator != '-')
        times->orders &= ~(unsigned)EBB_YEAR_FIRST; /* Which is hardly ever written so. */
}

static const char *name_of(unsigned order)
{
    return order == EBB_DAY_FIRST     ? "day-first"
           : order == EBB_MONTH_FIRST ? "month-first"
                                      : "year-first";
}

const char *ebb_times_order(const struct ebb_times *times)
{
    return times->needs_order && !ebb_times_in_doubt(times) ? name_of(open_orders(times)) : NULL;
}

size_t ebb_times_repeated(const struct ebb_times *times)
{
    return times->repeated;
}

static enum ebb_status not_a_time(struct ebb_text text, struct ebb_error *error)
{
    return ebb_fail(error, EBB_INVALID,
                    "\"%.*s\" is not a time; if it is meant as one, describe it with --time-format",
                    EBB_QUOTE(text));
}

static enum ebb_status find_midnight(struct ebb_times *times, struct ebb_text text,
                                     const struct ebb_spelling *spelling, int64_t *midnight,
                                     struct ebb_error *error)
{
    if (!spelling->order_is_plain)
        learn(times, spelling);
    unsigned orders = spelling->order_is_plain ? EBB_YEAR_FIRST : open_orders(times), found = 0;
    for (unsigned order = EBB_DAY_FIRST; order <= EBB_YEAR_FIRST; order *= 2) {
        int64_t other;
        if ((orders & order) == 0 || !ebb_spelling_midnight(spelling, order, &other))
            continue;
        if (found != 0 && other != *midnight)
            return ebb_fail(error, EBB_CONFLICT,
                            "\"%.*s\" is ambiguous, and no other date settles it; give "
                            "--time-format %s or --time-format %s",
                            EBB_QUOTE(text), name_of(found), name_of(order));
        *midnight = other;
        found = order;
    }
    if (found != 0)
        return EBB_OK;
    if (ebb_spelling_orders(spelling) == 0)
        return ebb_fail(error, EBB_INVALID, "\"%.*s\" is a date that does not exist",
                        EBB_QUOTE(text));
    return ebb_fail(error, EBB_INVALID, "\"%.*s\" is not %s, as %s", EBB_QUOTE(text),
                    name_of(orders & -orders),
                    times->format.order != 0 ? "--time-format says" : "the dates before it are");
}

/* Where the clocks go back, the order of the rows says which hour is meant. */
static enum ebb_status leave_wall_clock(struct ebb_times *times, struct ebb_text text, int64_t wall,
                                        int64_t *time, struct ebb_error *error)
{
    if (times->zone_doubt != NULL)
        return ebb_fail(
            error, EBB_CONFLICT,
            "the zone in \"%.80s\" is unclear; give --zone, such as +01:00 or Europe/Rome",
            times->zone_doubt);
    struct ebb_showings shown = ebb_zone_showings(times->zone, wall);
    if (shown.is_skipped)
        return ebb_fail(error, EBB_INVALID,
                        "the zone's clocks skip \"%.*s\"; if the logger keeps one time all year, "
                        "give --zone as an offset such as +01:00",
                        EBB_QUOTE(text));
    int64_t step = times->has_ties ? 0 : 1; /* The least by which a row follows another. */
    bool is_first =
        times->previous == EBB_NO_TIME || (times->descends ? shown.last > times->previous - step
                                                           : shown.first >= times->previous + step);
    times->repeated += shown.first != shown.last ? 1 : 0;
    *time = is_first ? shown.first : shown.last;
    return EBB_OK;
}

/* With a decimal comma made a point. */
static bool copy_number(struct ebb_text text, char copy[VALUE_SIZE])
{
    if (text.length == 0 || text.length >= VALUE_SIZE)
        return false;
    snprintf(copy, VALUE_SIZE, "%.*s", (int)text.length, text.bytes);
    char *comma = strchr(copy, ',');
    if (comma != NULL)
        *comma = '.';
    return strspn(copy, "0123456789.eE+-") == text.length && copy[text.length > 4 ? 4 : 0] != '-';
}

static bool read_epoch(struct ebb_text text, int64_t *time)
{
    char copy[VALUE_SIZE];
    struct ebb_error ignored;
    int64_t whole;
    if (!ebb_text_to_integer(text, &whole)) {
        if (!copy_number(text, copy))
            return false;
        text.bytes = copy;
    }
    return ebb_time_parse(text, EBB_ZONE_REQUIRED, time, &ignored) == EBB_OK;
}

bool ebb_is_recent_epoch(struct ebb_text text, int64_t *time)
{
    /* A spreadsheet saves 1772359200000 as 1.77236E+12, which is hours out. */
    size_t exact = 0;
    while (exact < text.length && (text.bytes[exact] | ' ') != 'e')
        exact++;
    return exact >= (exact < text.length ? 11U : 9U) && read_epoch(text, time) &&
           *time >= INT64_C(100000000000) && *time < INT64_C(4102444800000);
}

/* A spreadsheet counts days from the end of 1899. */
static bool read_serial(struct ebb_text text, int64_t *wall)
{
    enum { FIRST_TRUE_SERIAL = 61, SERIAL_OF_1970 = 25569, SERIAL_OF_10000 = 2958466 };
    char copy[VALUE_SIZE], *end;
    if (!copy_number(text, copy))
        return false;
    double days = strtod(copy, &end);
    if (*end != '\0' || !(days >= FIRST_TRUE_SERIAL && days < SERIAL_OF_10000))
        return false;
    /* Five or six decimals were a whole second before they were rounded. */
    const char *point = strchr(copy, '.');
    int64_t unit = point != NULL && end - point <= 8 ? 1000 : 1;
    *wall = llround((days - SERIAL_OF_1970) * DAY / (double)unit) * unit;
    return true;
}

/* strptime lacks %f, so the fraction is cut out of both the value and the pattern. */
static bool cut_fraction(char *value, char *pattern, int64_t *ms)
{
    char *mark = strstr(pattern, "%f");
    if (mark == NULL)
        return true;
    *mark = '\0';
    char *digits = strptime(value, pattern, &(struct tm){0}), *end = digits;
    if (digits == NULL)
        return false;
    for (int64_t weight = 100; ebb_is_digit(*end); weight /= 10)
        *ms += (*end++ - '0') * weight;
    memmove(digits, end, strlen(end) + 1);
    memmove(mark, mark + 2, strlen(mark + 2) + 1);
    return end > digits;
}

static bool read_pattern(const char *format, struct ebb_text text, struct ebb_spelling *spelling)
{
    char value[VALUE_SIZE], pattern[PATTERN_SIZE];
    struct tm parts = {.tm_mday = 1, .tm_gmtoff = DAY};
    int64_t ms = 0;
    if (text.length == 0 || text.length >= sizeof value)
        return false;
    snprintf(value, sizeof value, "%.*s", (int)text.length, text.bytes);
    snprintf(pattern, sizeof pattern, "%s", format);
    const char *end = cut_fraction(value, pattern, &ms) ? strptime(value, pattern, &parts) : NULL;
    *spelling = (struct ebb_spelling){
        .has_date = true,
        .order_is_plain = true,
        .date = {parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday},
        .clock = ((parts.tm_hour * INT64_C(60) + parts.tm_min) * 60 + parts.tm_sec) * 1000 + ms,
        .zone = parts.tm_gmtoff != DAY ? EBB_ZONE_OFFSET : EBB_ZONE_UNSTATED,
        .offset = parts.tm_gmtoff * INT64_C(1000),
    };
    return end != NULL && *end == '\0';
}

static enum ebb_status place(struct ebb_times *times, struct ebb_text text,
                             const struct ebb_spelling *spelling, int64_t *time,
                             struct ebb_error *error)
{
    int64_t midnight = 0;
    EBB_TRY(find_midnight(times, text, spelling, &midnight, error));
    if (spelling->zone == EBB_ZONE_UNCLEAR && times->zone == NULL)
        return ebb_fail(error, EBB_CONFLICT,
                        "several zones go by the name in \"%.*s\"; say which with --zone",
                        EBB_QUOTE(text));
    if (spelling->zone != EBB_ZONE_OFFSET)
        return leave_wall_clock(times, text, midnight + spelling->clock, time, error);
    *time = midnight + spelling->clock - spelling->offset;
    return EBB_OK;
}

static enum ebb_status read_any(struct ebb_times *times, struct ebb_text text, int64_t *time,
                                struct ebb_error *error)
{
    struct ebb_spelling spelling;
    int64_t wall;
    switch (times->format.kind) {
    case EBB_TIME_EPOCH:
        return read_epoch(text, time) ? EBB_OK : not_a_time(text, error);
    case EBB_TIME_SERIAL:
        return read_serial(text, &wall) ? leave_wall_clock(times, text, wall, time, error)
                                        : not_a_time(text, error);
    case EBB_TIME_PATTERN:
        if (read_pattern(times->format.pattern, text, &spelling))
            return place(times, text, &spelling, time, error);
        return ebb_fail(error, EBB_INVALID, "\"%.*s\" does not fit --time-format \"%s\"",
                        EBB_QUOTE(text), times->format.pattern);
    default:
        break;
    }
    if (times->epochs == EBB_RECENT_EPOCHS && ebb_is_recent_epoch(text, time))
        return EBB_OK;
    if ((ebb_spelling_read(text, &spelling) && spelling.has_date) ||
        ebb_spelling_read_digits(text, &spelling))
        return place(times, text, &spelling, time, error);
    return times->epochs == EBB_ALL_EPOCHS && read_epoch(text, time) ? EBB_OK
                                                                     : not_a_time(text, error);
}

enum ebb_status ebb_times_read(struct ebb_times *times, struct ebb_text text, int64_t *time,
                               struct ebb_error *error)
{
    EBB_TRY(read_any(times, text, time, error));
    if (*time < EBB_MIN_TIME || *time > EBB_MAX_TIME)
        return ebb_fail(error, EBB_INVALID, "\"%.*s\" is outside the years 0000 to 9999",
                        EBB_QUOTE(text));
    if (*time == times->previous)
        times->has_ties = true;
    else
        times->descends = *time < times->previous;
    times->previous = *time;
    return EBB_OK;
}
