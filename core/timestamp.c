#include "core/timestamp.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "core/memory.h"

static const struct {
    const char *name;
    int64_t ms;
} units[] = {{"d", 86400000}, {"h", 3600000}, {"m", 60000}, {"s", 1000}, {"ms", 1}};

static bool take_any(struct ebb_text *rest, const char *choices)
{
    if (rest->length == 0 || rest->bytes[0] == '\0' || strchr(choices, rest->bytes[0]) == NULL)
        return false;
    *rest = ebb_text_after(*rest, 1);
    return true;
}

static bool take_digits(struct ebb_text *rest, size_t count, int most, int *value)
{
    int64_t number;
    if (rest->length < count || !ebb_is_digit(rest->bytes[0]) ||
        !ebb_text_to_integer((struct ebb_text){rest->bytes, count}, &number) || number > most)
        return false;
    *value = (int)number;
    *rest = ebb_text_after(*rest, count);
    return true;
}

static bool take_date(struct ebb_text *rest, int64_t *midnight)
{
    int year, month, day;
    if (!take_digits(rest, 4, 9999, &year) || !take_any(rest, "-") ||
        !take_digits(rest, 2, 12, &month) || !take_any(rest, "-") ||
        !take_digits(rest, 2, 31, &day))
        return false;
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *midnight = (int64_t)timegm(&date) * 1000;
    return date.tm_mon == month - 1 && date.tm_mday == day; /* timegm makes 30 February March. */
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

static char *put_field(char *at, int value, int width, char separator)
{
    for (int i = width - 1; i >= 0; i--, value /= 10)
        at[i] = (char)('0' + value % 10);
    at[width] = separator;
    return at + width + 1;
}

struct ebb_text ebb_time_format(int64_t time, char out[EBB_TIME_SIZE])
{
    time = time < EBB_MIN_TIME ? EBB_MIN_TIME : time > EBB_MAX_TIME ? EBB_MAX_TIME : time;
    int ms = (int)((time - EBB_MIN_TIME) % 1000);
    time_t seconds = (time_t)((time - ms) / 1000);
    struct tm utc = {0};
    gmtime_r(&seconds, &utc);
    char *at = put_field(out, utc.tm_year + 1900, 4, '-');
    at = put_field(at, utc.tm_mon + 1, 2, '-');
    at = put_field(at, utc.tm_mday, 2, 'T');
    at = put_field(at, utc.tm_hour, 2, ':');
    at = put_field(at, utc.tm_min, 2, ':');
    at = put_field(at, utc.tm_sec, 2, '.');
    *put_field(at, ms, 3, 'Z') = '\0';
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
