#include "fusion/input/numbers.h"

#include "core/json.h"

enum { EXACT_DIGITS = 15 };

#define TYPOGRAPHIC_MINUS "\xE2\x88\x92"

static size_t sign_length(struct ebb_text cell)
{
    if (cell.length > 0 && (cell.bytes[0] == '-' || cell.bytes[0] == '+'))
        return 1;
    return cell.length > 3 && memcmp(cell.bytes, TYPOGRAPHIC_MINUS, 3) == 0 ? 3 : 0;
}

static size_t take_digits(const char **at, const char *end)
{
    const char *start = *at;
    while (*at < end && ebb_is_digit(**at))
        ++*at;
    return (size_t)(*at - start);
}

/* A point, a comma or a space; '_' for a mark that only ever parts thousands; or 0. */
static char take_mark(const char **at, const char *end)
{
    static const char *const others[] = {"'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x99"};
    if (*at == end || ebb_is_digit(**at) || (**at | ' ') == 'e')
        return 0;
    if (**at == '.' || **at == ',' || **at == ' ')
        return *(*at)++;
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        if (ebb_text_starts_with((struct ebb_text){*at, (size_t)(end - *at)}, others[i])) {
            *at += strlen(others[i]);
            return '_';
        }
    }
    return 0;
}

static bool is_exponent(const char *at, const char *end)
{
    if ((*at++ | ' ') != 'e')
        return false;
    at += at < end && (*at == '+' || *at == '-');
    return take_digits(&at, end) > 0 && at == end;
}

enum ebb_number_form ebb_number_simple_form(struct ebb_text cell)
{
    if (cell.length == 0 || cell.length >= EBB_NUMBER_SIZE)
        return EBB_NOT_A_NUMBER;
    const char *at = cell.bytes + (cell.bytes[0] == '-'), *end = cell.bytes + cell.length,
               *first = at;
    size_t digits = take_digits(&at, end);
    if (digits == 0 || digits > EXACT_DIGITS || (digits > 1 && *first == '0'))
        return EBB_NOT_A_NUMBER;
    if (at == end)
        return EBB_WHOLE;
    char mark = *at++;
    size_t decimals = take_digits(&at, end);
    if ((mark != '.' && mark != ',') || decimals == 0 || at < end)
        return EBB_NOT_A_NUMBER;
    if (decimals == 3 && digits <= 3 && *first != '0')
        return mark == '.' ? EBB_UNCLEAR_POINT : EBB_UNCLEAR_COMMA;
    return mark == '.' ? EBB_DECIMAL_POINT : EBB_DECIMAL_COMMA;
}

enum ebb_number_form ebb_number_form_of(struct ebb_text cell)
{
    if (cell.length == 0 || cell.length >= EBB_NUMBER_SIZE)
        return EBB_NOT_A_NUMBER;
    const char *at = cell.bytes + sign_length(cell), *end = cell.bytes + cell.length, *first = at;
    size_t digits = take_digits(&at, end), marks = 0;
    if (digits == 0)
        return EBB_NOT_A_NUMBER;
    bool grouped = digits <= 3 && *first != '0'; /* Every mark so far may part thousands. */
    char lead = 0, last = 0;
    for (char mark; (mark = take_mark(&at, end)) != 0; last = mark) {
        if ((marks++ > 0 && !grouped) || (digits = take_digits(&at, end)) == 0)
            return EBB_NOT_A_NUMBER;
        if (lead == 0)
            lead = mark;
        grouped = grouped && digits == 3 && mark == lead;
    }
    if (at < end && !is_exponent(at, end))
        return EBB_NOT_A_NUMBER;
    if (marks == 0)
        return EBB_WHOLE;
    grouped = grouped && at == end;
    if (last != '.' && last != ',') /* With plain spaces, it may be a telephone number. */
        return grouped && last == '_' ? EBB_WHOLE : EBB_NOT_A_NUMBER;
    if (marks == 1 && grouped)
        return last == '.' ? EBB_UNCLEAR_POINT : EBB_UNCLEAR_COMMA;
    if (marks == 1 || last != lead)
        return last == '.' ? EBB_DECIMAL_POINT : EBB_DECIMAL_COMMA;
    if (!grouped || (last == '.' && marks == 3)) /* An IP address. */
        return EBB_NOT_A_NUMBER;
    return last == '.' ? EBB_MANY_POINTS : EBB_MANY_COMMAS;
}

char ebb_decimal_mark(enum ebb_number_form form, unsigned column, unsigned file)
{
    const unsigned both = EBB_DECIMAL_POINT | EBB_DECIMAL_COMMA;
    unsigned own = column & both, shown = own != 0 ? own : file & both;
    switch (form) {
    case EBB_DECIMAL_COMMA:
        return ',';
    case EBB_UNCLEAR_POINT:
        /* It is a number as it stands, so only its own column can make it a thousand times more. */
        if (own == EBB_DECIMAL_COMMA)
            return ',';
        return (shown & EBB_DECIMAL_COMMA) == 0 ? '.' : '\0';
    case EBB_UNCLEAR_COMMA:
        /* Beside 980, 1,020 is likelier a thousand, whatever the other columns have. */
        if (shown == EBB_DECIMAL_COMMA)
            return own != 0 || (column & EBB_WHOLE) == 0 ? ',' : '\0';
        return shown == EBB_DECIMAL_POINT ? '.' : '\0';
    case EBB_MANY_POINTS:
        return shown == EBB_DECIMAL_COMMA ? ',' : '.';
    case EBB_MANY_COMMAS:
        return shown == EBB_DECIMAL_POINT ? '.' : ',';
    default:
        return '.';
    }
}

struct ebb_text ebb_number_respell(struct ebb_text cell, char mark, char out[EBB_NUMBER_SIZE])
{
    size_t sign = sign_length(cell), length = 0, group = 3;
    bool changed = sign > 1, in_fraction = false;
    if (sign > 0 && cell.bytes[0] != '+')
        out[length++] = '-';
    for (const char *at = cell.bytes + sign, *end = cell.bytes + cell.length; at < end;) {
        char found = take_mark(&at, end);
        if (found == 0) {
            out[length++] = *at++;
        } else if (found == mark) {
            out[length++] = '.';
            in_fraction = true;
        } else if (!in_fraction && cell.bytes[sign] != '0') {
            group = take_digits(&(const char *){at}, end);
        } else {
            return cell;
        }
        if (group != 3)
            return cell;
        changed |= found != 0 && (found != '.' || mark != '.');
    }
    out[length] = '\0';
    struct ebb_text number = {out, length};
    return changed && ebb_json_is_number(number) ? number : cell;
}

enum ebb_kind ebb_number_kind(struct ebb_text text)
{
    if (!ebb_json_is_number(text))
        return EBB_STRING;
    const char *at = text.bytes + sign_length(text), *end = text.bytes + text.length;
    size_t digits = take_digits(&at, end);
    if (at == end)
        return digits <= EXACT_DIGITS ? EBB_NUMBER : EBB_STRING;
    bool is_code = *at != '.' && ebb_is_digit(at[1]) && (digits > 1 || end - at > 3);
    return is_code ? EBB_STRING : EBB_NUMBER;
}
