#include "fusion/language/value.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/json.h"
#include "core/memory.h"

enum { EXACT_DIGITS = 15, LONGEST_NUMBER = 400 };

static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                       1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

struct ebb_value ebb_number_value(double number)
{
    return isfinite(number) ? (struct ebb_value){.type = EBB_VALUE_NUMBER, .number = number}
                            : EBB_MISSING;
}

struct ebb_value ebb_truth_value(bool truth)
{
    return (struct ebb_value){.type = EBB_VALUE_JSON,
                              .text = truth ? EBB_TEXT("true") : EBB_TEXT("false")};
}

struct ebb_value ebb_value_written(struct ebb_value value, struct ebb_arena *arena)
{
    char text[32];
    if (value.type == EBB_VALUE_TIME) {
        int64_t time = (int64_t)fmax(EBB_MIN_TIME, fmin(value.number, EBB_MAX_TIME));
        return ebb_string_value(ebb_arena_text(arena, ebb_time_format(time, text)));
    }
    if (value.type != EBB_VALUE_NUMBER)
        return value;
    if (fabs(value.number) < 0x1p53 && value.number == floor(value.number))
        snprintf(text, sizeof text, "%lld", (long long)value.number);
    else
        snprintf(text, sizeof text, "%.*g", EXACT_DIGITS, value.number);
    return (struct ebb_value){.type = EBB_VALUE_DIGITS,
                              .text = ebb_arena_text(arena, ebb_text_of(text))};
}

void ebb_value_add_json(struct ebb_buffer *out, struct ebb_value value)
{
    if (value.type == EBB_VALUE_STRING)
        ebb_json_text(out, NULL, value.text);
    else
        ebb_json_raw(out, NULL, value.text);
}

static bool read_any_number(struct ebb_text text, double *number)
{
    char copy[LONGEST_NUMBER + 1], *end;
    text = ebb_text_trim(text);
    if (text.length == 0 || text.length > LONGEST_NUMBER)
        return false;
    memcpy(copy, text.bytes, text.length);
    copy[text.length] = '\0';
    if (strspn(copy, "0123456789+-.eE") != text.length) /* strtod also takes hex, inf and nan. */
        return false;
    errno = 0;
    *number = strtod(copy, &end);
    return *end == '\0' && errno == 0;
}

bool ebb_number_read(struct ebb_text text, double *number)
{
    if (text.length == 0 || text.length > EXACT_DIGITS)
        return read_any_number(text, number);
    /* So few digits and their power of ten are both exact, and so is their quotient. */
    size_t first = text.bytes[0] == '-' ? 1 : 0, point = text.length;
    int64_t digits = 0;
    for (size_t at = first; at < text.length; at++) {
        if (ebb_is_digit(text.bytes[at]))
            digits = digits * 10 + (text.bytes[at] - '0');
        else if (text.bytes[at] == '.' && point == text.length && at > first)
            point = at;
        else
            return read_any_number(text, number);
    }
    *number = (double)(first > 0 ? -digits : digits);
    if (point < text.length)
        *number /= powers_of_ten[text.length - point - 1];
    return text.length > first;
}

double ebb_number_tidy(double number, double magnitude)
{
    size_t decimals = EBB_COUNT(powers_of_ten) - 1;
    if (number == floor(number) || !(magnitude > 1e-8))
        return number;
    while (decimals > 0 && magnitude * powers_of_ten[decimals] >= 1e15)
        decimals--;
    return round(number * powers_of_ten[decimals]) / powers_of_ten[decimals];
}

/* The digits of an integer without its sign and leading zeros; empty for any other text. */
static struct ebb_text significant_digits(struct ebb_text text)
{
    while (text.length > 0 && strchr("+-0", text.bytes[0]) != NULL)
        text = ebb_text_after(text, 1);
    for (size_t i = 0; i < text.length; i++) {
        if (!ebb_is_digit(text.bytes[i]))
            return EBB_TEXT("");
    }
    return text;
}

int ebb_long_integers_compare(struct ebb_text a, struct ebb_text b)
{
    if (a.length <= EXACT_DIGITS || b.length <= EXACT_DIGITS)
        return 0;
    int sign = a.bytes[0] == '-' ? -1 : 1;
    a = significant_digits(a);
    b = significant_digits(b);
    if (a.length == 0 || b.length == 0)
        return 0;
    int order =
        a.length != b.length ? (a.length < b.length ? -1 : 1) : memcmp(a.bytes, b.bytes, a.length);
    return sign * ((order > 0) - (order < 0));
}

static bool read_plain_number(struct ebb_text text, double *number)
{
    if (text.length == 0 || (!ebb_is_digit(text.bytes[0]) && text.bytes[0] != '-') ||
        !ebb_json_is_number(text))
        return false;
    size_t digits = 0;
    for (size_t i = 0; i < text.length && (text.bytes[i] | 0x20) != 'e'; i++)
        digits += ebb_is_digit(text.bytes[i]) ? 1 : 0;
    return digits <= EXACT_DIGITS && ebb_number_read(text, number);
}

bool ebb_parts_equal(struct ebb_text a, struct ebb_text b)
{
    double x, y;
    return ebb_text_equal(a, b) || (read_plain_number(a, &x) && read_plain_number(b, &y) && x == y);
}

void ebb_key_add(struct ebb_buffer *key, struct ebb_value value)
{
    double number;
    if (!ebb_value_has_text(value)) {
        ebb_buffer_add_char(key, '-');
    } else if (read_plain_number(value.text, &number)) {
        unsigned char bytes[9] = {'n'};
        uint64_t bits = 0;
        if (number != 0) /* -0 is 0. */
            memcpy(&bits, &number, sizeof bits);
        for (size_t i = 8; i > 0; i--, bits >>= 8)
            bytes[i] = (unsigned char)bits;
        ebb_buffer_add(key, bytes, sizeof bytes);
    } else {
        ebb_buffer_add_char(key, 't');
        ebb_buffer_add_text(key, value.text);
        ebb_buffer_add_char(key, '\0');
    }
}
