#include "core/timestamp.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

static const struct {
    const char *name;
    int64_t ms;
} units[] = {{"d", 86400000}, {"h", 3600000}, {"m", 60000}, {"s", 1000}, {"ms", 1}};

/* The calendar is worked out here because timegm and gmtime_r take a lock and consult the time
 * zone, for several times an event. Years count from 1 March, which puts a leap day last, and from
 * the year -400, which keeps them positive. */
enum { DAY_MS = 86400000, CYCLE_YEARS = 400, CYCLE_DAYS = 146097, EPOCH_DAY = 719468 + CYCLE_DAYS };

static unsigned days_before_year(unsigned year)
{
    return year * 365 + year / 4 - year / 100 + year / CYCLE_YEARS;
}

/* From March on, every five months have 153 days. */
static unsigned days_before_month(unsigned month)
{
    return (153 * month + 2) / 5;
}

/* Month 13 is the next January. */
static int64_t day_of(int year, int month, int day)
{
    unsigned months = (unsigned)((year + CYCLE_YEARS) * 12 + month - 3);
    return (int64_t)(days_before_year(months / 12) + days_before_month(months % 12)) + day - 1 -
           EPOCH_DAY;
}

static void date_of(int64_t day_since_epoch, int *year, int *month, int *day)
{
    unsigned days = (unsigned)(day_since_epoch + EPOCH_DAY);
    unsigned years = (days + 1) * CYCLE_YEARS / CYCLE_DAYS + 1;
    while (days_before_year(years) > days)
        years--;
    days -= days_before_year(years);
    unsigned months = (5 * days + 2) / 153;
    *year = (int)(years + (months + 2) / 12) - CYCLE_YEARS;
    *month = (int)((months + 2) % 12) + 1;
    *day = (int)(days - days_before_month(months)) + 1;
}

static inline bool take_any(struct ebb_text *rest, const char *choices)
{
    for (; rest->length > 0 && *choices != '\0'; choices++) {
        if (*choices == rest->bytes[0]) {
            *rest = (struct ebb_text){rest->bytes + 1, rest->length - 1};
            return true;
        }
    }
    return false;
}

static inline bool take_digits(struct ebb_text *rest, size_t count, int most, int *value)
{
    int number = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == rest->length || !ebb_is_digit(rest->bytes[i]))
            return false;
        number = number * 10 + (rest->bytes[i] - '0');
    }
    if (number > most)
        return false;
    *value = number;
    *rest = (struct ebb_text){rest->bytes + count, rest->length - count};
    return true;
}

static inline bool find_midnight(int year, int month, int day, int64_t *midnight)
{
    int64_t days = day_of(year, month, day);
    *midnight = days * DAY_MS;
    return month > 0 && day > 0 && (day <= 28 || days < day_of(year, month + 1, 1));
}

bool ebb_date_midnight(int year, int month, int day, int64_t *midnight)
{
    return year >= 0 && year <= 9999 && month <= 12 && find_midnight(year, month, day, midnight);
}

static bool take_date(struct ebb_text *rest, int64_t *midnight)
{
    int year, month, day;
    return take_digits(rest, 4, 9999, &year) && take_any(rest, "-") &&
           take_digits(rest, 2, 12, &month) && take_any(rest, "-") &&
           take_digits(rest, 2, 31, &day) && find_midnight(year, month, day, midnight);
}

static bool take_time_of_day(struct ebb_text *rest, int64_t *ms)
{
    int hour, minute, second = 0;
    if (!take_digits(rest, 2, 23, &hour) || !take_any(rest, ":") ||
        !take_digits(rest, 2, 59, &minute) ||
        (take_any(rest, ":") && !take_digits(rest, 2, 60, &second)))
        return false;
    *ms = ((hour * INT64_C(60) + minute) * 60 + second) * 1000;
    if (!take_any(rest, ".,"))
        return true;
    int digit;
    size_t before = rest->length;
    for (int64_t weight = 100; take_digits(rest, 1, 9, &digit); weight /= 10)
        *ms += digit * weight;
    return rest->length < before;
}

bool ebb_offset_take(struct ebb_text *rest, int64_t *offset)
{
    int hours, minutes = 0;
    bool west = ebb_text_starts_with(*rest, "-");
    if (!take_any(rest, "+-") ||
        !take_digits(rest, rest->length > 1 && ebb_is_digit(rest->bytes[1]) ? 2 : 1, 23, &hours))
        return false;
    if ((take_any(rest, ":") || (rest->length > 0 && ebb_is_digit(rest->bytes[0]))) &&
        !take_digits(rest, 2, 59, &minutes))
        return false;
    *offset = (hours * INT64_C(60) + minutes) * (west ? -60000 : 60000);
    return true;
}

/* ISO 8601 has two digits for the hours. */
static bool take_zone(struct ebb_text *rest, int64_t *offset)
{
    return take_any(rest, "Zz") ||
           (rest->length > 2 && ebb_is_digit(rest->bytes[2]) && ebb_offset_take(rest, offset));
}

static bool parse_calendar(struct ebb_text rest, int64_t *time, bool *zoned)
{
    int64_t midnight, of_day = 0, offset = 0;
    if (!take_date(&rest, &midnight))
        return false;
    if (rest.length > 0 && !(take_any(&rest, "Tt ") && take_time_of_day(&rest, &of_day)))
        return false;
    *zoned = rest.length > 0;
    if (*zoned && !take_zone(&rest, &offset))
        return false;
    *time = midnight + of_day - offset;
    return rest.length == 0;
}

/* Reads the decimal number at the start of `text`, made of `allowed` characters only. */
static size_t scan_decimal(struct ebb_text text, const char *allowed, long double *value)
{
    char digits[48];
    size_t length = 0;
    while (length + 1 < sizeof digits && take_any(&text, allowed))
        digits[length++] = text.bytes[-1];
    digits[length] = '\0';
    char *end;
    *value = strtold(digits, &end);
    return (size_t)(end - digits);
}

static bool parse_epoch(struct ebb_text text, int64_t *time)
{
    int64_t whole;
    if (ebb_text_to_integer(text, &whole) && whole >= 0) {
        *time = whole < INT64_C(100000000000)         ? whole * 1000
                : whole < INT64_C(100000000000000)    ? whole
                : whole < INT64_C(100000000000000000) ? whole / 1000
                                                      : whole / 1000000;
        return true;
    }
    long double value;
    if (text.length == 0 || scan_decimal(text, "0123456789.eE+-", &value) != text.length ||
        !(fabsl(value) < 1e20L))
        return false;
    long double size = fabsl(value);
    long double scale = size < 1e11L ? 1e3L : size < 1e14L ? 1 : size < 1e17L ? 1e-3L : 1e-6L;
    *time = (int64_t)floorl(value * scale + 5e-4L); /* 0.123 s may be held as 0.12299... */
    return true;
}

enum ebb_status ebb_time_parse(struct ebb_text text, enum ebb_zoneless zoneless, int64_t *time,
                               struct ebb_error *error)
{
    text = ebb_text_trim(text);
    bool zoned = true;
    bool dated = text.length > 4 && text.bytes[4] == '-';
    int64_t parsed;
    if (!(dated ? parse_calendar(text, &parsed, &zoned) : parse_epoch(text, &parsed)))
        return ebb_fail(error, EBB_INVALID,
                        "\"%.*s\" is not a time; write RFC 3339 (2026-03-01T10:00:00Z) or an epoch "
                        "number",
                        EBB_QUOTE(text));
    if (!zoned && zoneless == EBB_ZONE_REQUIRED)
        return ebb_fail(error, EBB_INVALID,
                        "\"%.*s\" names no zone; end the time with Z or an offset such as +01:00",
                        EBB_QUOTE(text));
    if (parsed < EBB_MIN_TIME || parsed > EBB_MAX_TIME)
        return ebb_fail(error, EBB_INVALID, "\"%.*s\" is outside the years 0000 to 9999",
                        EBB_QUOTE(text));
    *time = parsed;
    return EBB_OK;
}

static inline char *put_field(char *at, int value, int width, char separator)
{
    unsigned rest = (unsigned)value;
    for (int i = width - 1; i >= 0; i--, rest /= 10)
        at[i] = (char)('0' + rest % 10);
    at[width] = separator;
    return at + width + 1;
}

struct ebb_text ebb_time_format(int64_t time, char out[EBB_TIME_SIZE])
{
    time = time < EBB_MIN_TIME ? EBB_MIN_TIME : time > EBB_MAX_TIME ? EBB_MAX_TIME : time;
    int ms = (int)((time - EBB_MIN_TIME) % DAY_MS), year, month, day;
    date_of((time - ms) / DAY_MS, &year, &month, &day);
    char *at = put_field(out, year, 4, '-');
    at = put_field(at, month, 2, '-');
    at = put_field(at, day, 2, 'T');
    at = put_field(at, ms / 3600000, 2, ':');
    at = put_field(at, ms / 60000 % 60, 2, ':');
    at = put_field(at, ms / 1000 % 60, 2, '.');
    *put_field(at, ms % 1000, 3, 'Z') = '\0';
    return (struct ebb_text){out, EBB_TIME_SIZE - 1};
}

/* The length of the unit at the start of `rest` in milliseconds, or 0. */
static int64_t take_unit(struct ebb_text *rest)
{
    for (size_t i = EBB_COUNT(units); i-- > 0;) { /* Backwards, so that "ms" is not "m". */
        if (ebb_text_starts_with(*rest, units[i].name)) {
            *rest = ebb_text_after(*rest, strlen(units[i].name));
            return units[i].ms;
        }
    }
    return 0;
}

enum ebb_status ebb_duration_parse(struct ebb_text text, int64_t *duration, struct ebb_error *error)
{
    if (ebb_text_is(text, "forever") || ebb_text_is(text, "0")) {
        *duration = text.length == 1 ? 0 : EBB_FOREVER;
        return EBB_OK;
    }
    long double total = 0;
    struct ebb_text rest = text;
    do {
        long double count;
        size_t length = scan_decimal(rest, "0123456789.", &count);
        rest = ebb_text_after(rest, length);
        int64_t unit = take_unit(&rest);
        if (length == 0 || unit == 0)
            return ebb_fail(error, EBB_INVALID,
                            "\"%.*s\" is not a duration; write 250ms, 30s, 10m, 2h, 1d, 1h30m or "
                            "forever",
                            EBB_QUOTE(text));
        total += count * (long double)unit;
    } while (rest.length > 0);
    if (total > (long double)EBB_MAX_TIME)
        return ebb_fail(error, EBB_INVALID, "\"%.*s\" is too long; write forever", EBB_QUOTE(text));
    if (fabsl(total - roundl(total)) > 1e-3L)
        return ebb_fail(error, EBB_INVALID, "\"%.*s\" is not a whole number of milliseconds",
                        EBB_QUOTE(text));
    *duration = llroundl(total);
    return EBB_OK;
}

void ebb_duration_format(struct ebb_buffer *out, int64_t duration)
{
    if (duration == EBB_FOREVER || duration <= 0) {
        ebb_buffer_add_string(out, duration > 0 ? "forever" : "0s");
        return;
    }
    for (size_t i = 0; i < EBB_COUNT(units); i++) {
        if (duration >= units[i].ms) {
            ebb_buffer_add_integer(out, duration / units[i].ms);
            ebb_buffer_add_string(out, units[i].name);
            duration %= units[i].ms;
        }
    }
}
