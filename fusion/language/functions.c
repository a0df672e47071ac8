#include "fusion/language/functions.h"

#include <math.h>

#include "core/limits.h"
#include "core/topic.h"
#include "fusion/epc/pattern.h"

enum { HOUR = 3600000, DAY = 24 * HOUR };

static bool number_of(const struct ebb_expr *argument, struct ebb_scope *scope, double *number)
{
    return ebb_scope_number(scope, ebb_evaluate(argument, scope), number);
}

/* Computes the first `count` arguments as text. False if one is missing. */
static bool texts_of(const struct ebb_expr *call, struct ebb_scope *scope, struct ebb_text *texts,
                     size_t count)
{
    const struct ebb_expr *argument = call->operands;
    for (size_t i = 0; i < count; i++, argument = argument->next) {
        struct ebb_value value = ebb_evaluate_text(argument, scope);
        if (!ebb_value_has_text(value))
            return false;
        texts[i] = value.text.length > 0 ? value.text : EBB_TEXT("");
    }
    return true;
}

/* The end of the draft, from `start`. Drafts nest, as the calls that write them do. */
static struct ebb_value take_draft(struct ebb_scope *scope, size_t start, bool whole)
{
    struct ebb_text text = ebb_text_after(ebb_buffer_text(&scope->draft), start);
    struct ebb_value value = whole && text.length <= EBB_MAX_EVENT_BYTES
                                 ? ebb_string_value(ebb_arena_text(&scope->texts, text))
                                 : EBB_MISSING;
    ebb_buffer_truncate(&scope->draft, start);
    return value;
}

static struct ebb_value has(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return ebb_truth_value(ebb_evaluate(call->operands, scope).type != EBB_VALUE_MISSING);
}

static struct ebb_value coalesce(const struct ebb_expr *call, struct ebb_scope *scope)
{
    struct ebb_value value = EBB_MISSING;
    for (const struct ebb_expr *argument = call->operands;
         argument != NULL && value.type == EBB_VALUE_MISSING; argument = argument->next)
        value = ebb_evaluate(argument, scope);
    return value;
}

static struct ebb_value choose(const struct ebb_expr *call, struct ebb_scope *scope)
{
    const struct ebb_expr *first = call->operands->next;
    return ebb_evaluate(ebb_holds(call->operands, scope) ? first : first->next, scope);
}

/* Folds the arguments with `combine`, after passing the first through `map`. */
static struct ebb_value numeric(const struct ebb_expr *call, struct ebb_scope *scope,
                                double (*map)(double), double (*combine)(double, double))
{
    double result, other;
    if (!number_of(call->operands, scope, &result))
        return EBB_MISSING;
    if (map != NULL)
        return ebb_number_value(map(ebb_number_tidy(result, fabs(result))));
    for (const struct ebb_expr *next = call->operands->next; next != NULL; next = next->next) {
        if (!number_of(next, scope, &other))
            return EBB_MISSING;
        result = combine != NULL ? combine(result, other) : result;
    }
    return ebb_number_value(result);
}

static struct ebb_value as_number(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return numeric(call, scope, NULL, NULL);
}

static struct ebb_value absolute(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return numeric(call, scope, fabs, NULL);
}

static struct ebb_value round_down(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return numeric(call, scope, floor, NULL);
}

static struct ebb_value round_up(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return numeric(call, scope, ceil, NULL);
}

static struct ebb_value square_root(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return numeric(call, scope, sqrt, NULL);
}

static struct ebb_value least(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return numeric(call, scope, NULL, fmin);
}

static struct ebb_value greatest(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return numeric(call, scope, NULL, fmax);
}

static double round_to(double number, double decimals)
{
    double scale = pow(10, trunc(decimals)), scaled = number * scale;
    return round(ebb_number_tidy(scaled, fabs(scaled))) / scale;
}

static struct ebb_value round_nearest(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return numeric(call, scope, call->operands->next == NULL ? round : NULL, round_to);
}

static struct ebb_value level(const struct ebb_expr *call, struct ebb_scope *scope)
{
    struct ebb_text rest, found;
    double wanted;
    if (!texts_of(call, scope, &rest, 1) || !number_of(call->operands->next, scope, &wanted))
        return EBB_MISSING;
    if (wanted < 0) {
        wanted += 2;
        for (size_t i = 0; i < rest.length; i++)
            wanted += rest.bytes[i] == '/' ? 1 : 0;
    }
    bool more = true;
    for (size_t number = 1; more; number++) {
        more = ebb_topic_take_level(&rest, &found);
        if ((double)number == wanted)
            return ebb_string_value(found);
    }
    return EBB_MISSING;
}

/* Which `unit` of its `cycle` the wall clock is in, counted from `origin`. */
static struct ebb_value clock_field(const struct ebb_expr *call, struct ebb_scope *scope,
                                    int64_t unit, int64_t cycle, int64_t origin)
{
    struct ebb_value value = ebb_evaluate(call->operands, scope);
    struct ebb_error ignored;
    int64_t time;
    if (value.type == EBB_VALUE_TIME && fabs(value.number) <= EBB_MAX_TIME)
        time = (int64_t)value.number;
    else if (value.type == EBB_VALUE_MISSING ||
             ebb_time_parse(ebb_value_written(value, &scope->texts).text, EBB_ZONELESS_IS_UTC,
                            &time, &ignored) != EBB_OK)
        return EBB_MISSING;
    time += ebb_zone_offset(call->call.zone, time) - origin;
    int64_t units = (time - ebb_round_down(time, cycle)) / unit;
    return ebb_number_value((double)units);
}

static struct ebb_value hour(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return clock_field(call, scope, HOUR, DAY, 0);
}

static struct ebb_value minute(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return clock_field(call, scope, HOUR / 60, HOUR, 0);
}

static struct ebb_value weekday(const struct ebb_expr *call, struct ebb_scope *scope)
{
    const int64_t first_monday = 4 * (int64_t)DAY;
    struct ebb_value day = clock_field(call, scope, DAY, 7 * (int64_t)DAY, first_monday);
    return day.type == EBB_VALUE_NUMBER ? ebb_number_value(day.number + 1) : day;
}

static struct ebb_value change_case(const struct ebb_expr *call, struct ebb_scope *scope, char a)
{
    struct ebb_text text;
    if (!texts_of(call, scope, &text, 1))
        return EBB_MISSING;
    char *changed = ebb_arena_alloc(&scope->texts, text.length + 1);
    for (size_t i = 0; i < text.length; i++) {
        char c = text.bytes[i];
        changed[i] = (char)(c >= a && c < a + 26 ? c ^ 0x20 : c);
    }
    return ebb_string_value((struct ebb_text){changed, text.length});
}

static struct ebb_value lower(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return change_case(call, scope, 'A');
}

static struct ebb_value upper(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return change_case(call, scope, 'a');
}

static struct ebb_value trim(const struct ebb_expr *call, struct ebb_scope *scope)
{
    struct ebb_text text;
    return texts_of(call, scope, &text, 1) ? ebb_string_value(ebb_text_trim(text)) : EBB_MISSING;
}

/* Removes up to `most` characters from the start of `*text`, and returns how many. */
static size_t skip_characters(struct ebb_text *text, double most)
{
    size_t count = 0;
    for (; text->length > 0 && (double)count + 1 <= most; count++) {
        do
            *text = ebb_text_after(*text, 1);
        while (text->length > 0 && ((unsigned char)text->bytes[0] & 0xC0) == 0x80);
    }
    return count;
}

static struct ebb_value length(const struct ebb_expr *call, struct ebb_scope *scope)
{
    struct ebb_text text;
    return texts_of(call, scope, &text, 1)
               ? ebb_number_value((double)skip_characters(&text, INFINITY))
               : EBB_MISSING;
}

static struct ebb_value substring(const struct ebb_expr *call, struct ebb_scope *scope)
{
    const struct ebb_expr *from = call->operands->next;
    struct ebb_text text;
    double start, count = INFINITY;
    if (!texts_of(call, scope, &text, 1) || !number_of(from, scope, &start) ||
        (from->next != NULL && !number_of(from->next, scope, &count)))
        return EBB_MISSING;
    skip_characters(&text, start - 1);
    struct ebb_text rest = text;
    skip_characters(&rest, count);
    return ebb_string_value((struct ebb_text){text.bytes, text.length - rest.length});
}

static const char *find(struct ebb_text text, struct ebb_text wanted)
{
    return memmem(text.bytes, text.length, wanted.bytes, wanted.length);
}

static struct ebb_value contains(const struct ebb_expr *call, struct ebb_scope *scope)
{
    struct ebb_text texts[2];
    return ebb_truth_value(texts_of(call, scope, texts, 2) && find(texts[0], texts[1]) != NULL);
}

static struct ebb_value has_edge(const struct ebb_expr *call, struct ebb_scope *scope, bool at_end)
{
    struct ebb_text texts[2];
    if (!texts_of(call, scope, texts, 2) || texts[0].length < texts[1].length)
        return ebb_truth_value(false);
    const char *edge = texts[0].bytes + (at_end ? texts[0].length - texts[1].length : 0);
    return ebb_truth_value(memcmp(edge, texts[1].bytes, texts[1].length) == 0);
}

static struct ebb_value starts_with(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return has_edge(call, scope, false);
}

static struct ebb_value ends_with(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return has_edge(call, scope, true);
}

static struct ebb_value concat(const struct ebb_expr *call, struct ebb_scope *scope)
{
    size_t start = scope->draft.length;
    for (const struct ebb_expr *argument = call->operands; argument; argument = argument->next) {
        struct ebb_value value = ebb_evaluate_text(argument, scope);
        if (!ebb_value_has_text(value) || scope->draft.length - start > EBB_MAX_EVENT_BYTES)
            return take_draft(scope, start, false);
        ebb_buffer_add_text(&scope->draft, value.text);
    }
    return take_draft(scope, start, true);
}

static struct ebb_value replace(const struct ebb_expr *call, struct ebb_scope *scope)
{
    struct ebb_text texts[3];
    if (!texts_of(call, scope, texts, 3))
        return EBB_MISSING;
    size_t start = scope->draft.length;
    struct ebb_text rest = texts[0], old = texts[1];
    const char *found;
    while (old.length > 0 && scope->draft.length - start <= EBB_MAX_EVENT_BYTES &&
           (found = find(rest, old)) != NULL) {
        size_t before = (size_t)(found - rest.bytes);
        ebb_buffer_add(&scope->draft, rest.bytes, before);
        ebb_buffer_add_text(&scope->draft, texts[2]);
        rest = ebb_text_after(rest, before + old.length);
    }
    ebb_buffer_add_text(&scope->draft, rest);
    return take_draft(scope, start, true);
}

/* False unless the first argument is an EPC, which may be a raw one. */
static bool epc_of(const struct ebb_expr *call, struct ebb_scope *scope, struct ebb_epc_fields *tag)
{
    struct ebb_text text;
    struct ebb_error ignored;
    return texts_of(call, scope, &text, 1) && ebb_epc_read_fields(text, tag, &ignored) == EBB_OK;
}

static struct ebb_value epc_matches(const struct ebb_expr *call, struct ebb_scope *scope)
{
    struct ebb_epc_fields tag;
    if (!epc_of(call, scope, &tag))
        return ebb_truth_value(false);
    if (call->call.epc_pattern != NULL)
        return ebb_truth_value(ebb_epc_pattern_matches(call->call.epc_pattern, &tag));

    struct ebb_value text = ebb_evaluate_text(call->operands->next, scope);
    struct ebb_epc_pattern pattern;
    struct ebb_error ignored;
    return ebb_truth_value(
        ebb_value_has_text(text) &&
        ebb_epc_pattern_parse(text.text, EBB_EPC_FOR_FILTER, &pattern, &ignored) == EBB_OK &&
        ebb_epc_pattern_matches(&pattern, &tag));
}

static struct ebb_value epc_scheme(const struct ebb_expr *call, struct ebb_scope *scope)
{
    struct ebb_epc_fields tag;
    return epc_of(call, scope, &tag)
               ? ebb_string_value(ebb_text_of(ebb_epc_scheme_name(tag.scheme)))
               : EBB_MISSING;
}

static struct ebb_value epc_filter(const struct ebb_expr *call, struct ebb_scope *scope)
{
    struct ebb_epc_fields tag;
    return epc_of(call, scope, &tag) && ebb_epc_has_field(&tag, EBB_EPC_FILTER)
               ? ebb_number_value((double)tag.value[EBB_EPC_FILTER])
               : EBB_MISSING;
}

/* As text, because leading zeros matter and a GIAI's reference is too long for a double. */
static struct ebb_value epc_field(const struct ebb_expr *call, struct ebb_scope *scope,
                                  enum ebb_epc_field field)
{
    struct ebb_epc_fields tag;
    if (!epc_of(call, scope, &tag) || !ebb_epc_has_field(&tag, field))
        return EBB_MISSING;
    size_t start = scope->draft.length;
    ebb_epc_write_field(&scope->draft, &tag, field);
    return take_draft(scope, start, true);
}

static struct ebb_value epc_company(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return epc_field(call, scope, EBB_EPC_COMPANY);
}

static struct ebb_value epc_reference(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return epc_field(call, scope, EBB_EPC_REFERENCE);
}

static struct ebb_value epc_serial(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return epc_field(call, scope, EBB_EPC_SERIAL);
}

static struct ebb_value epc_in_form(const struct ebb_expr *call, struct ebb_scope *scope,
                                    enum ebb_epc_form form)
{
    struct ebb_text text;
    struct ebb_error ignored;
    if (!texts_of(call, scope, &text, 1))
        return EBB_MISSING;
    size_t start = scope->draft.length;
    return take_draft(scope, start, ebb_epc_convert(&scope->draft, text, form, &ignored) == EBB_OK);
}

static struct ebb_value epc_uri(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return epc_in_form(call, scope, EBB_EPC_PURE_URI);
}

static struct ebb_value epc_tag_uri(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return epc_in_form(call, scope, EBB_EPC_TAG_URI);
}

static struct ebb_value epc_hex(const struct ebb_expr *call, struct ebb_scope *scope)
{
    return epc_in_form(call, scope, EBB_EPC_HEX);
}

const struct ebb_function ebb_functions[] = {
    {"has", "key", 1, 1, 0, has},
    {"coalesce", "value, ...", 1, SIZE_MAX, 0, coalesce},
    {"if", "condition, value, otherwise", 3, 3, 0, choose},
    {"number", "value", 1, 1, 0, as_number},
    {"abs", "number", 1, 1, 0, absolute},
    {"round", "number[, decimals]", 1, 2, 0, round_nearest},
    {"floor", "number", 1, 1, 0, round_down},
    {"ceil", "number", 1, 1, 0, round_up},
    {"sqrt", "number", 1, 1, 0, square_root},
    {"least", "number, number, ...", 2, SIZE_MAX, 0, least},
    {"greatest", "number, number, ...", 2, SIZE_MAX, 0, greatest},
    {"level", "topic, n", 2, 2, EBB_GIVES_TEXT, level},
    {"hour", "time[, \"zone\"]", 1, 2, EBB_TAKES_ZONE, hour},
    {"minute", "time[, \"zone\"]", 1, 2, EBB_TAKES_ZONE, minute},
    {"weekday", "time[, \"zone\"]", 1, 2, EBB_TAKES_ZONE, weekday},
    {"text", "value", 1, 1, EBB_GIVES_TEXT, concat},
    {"concat", "value, ...", 1, SIZE_MAX, EBB_GIVES_TEXT, concat},
    {"lower", "text", 1, 1, EBB_GIVES_TEXT, lower},
    {"upper", "text", 1, 1, EBB_GIVES_TEXT, upper},
    {"trim", "text", 1, 1, EBB_GIVES_TEXT, trim},
    {"substring", "text, start[, length]", 2, 3, EBB_GIVES_TEXT, substring},
    {"replace", "text, old, new", 3, 3, EBB_GIVES_TEXT, replace},
    {"length", "text", 1, 1, 0, length},
    {"contains", "text, piece", 2, 2, 0, contains},
    {"starts_with", "text, piece", 2, 2, 0, starts_with},
    {"ends_with", "text, piece", 2, 2, 0, ends_with},
    {"epc_matches", "value, \"pattern\"", 2, 2, EBB_TAKES_EPC_PATTERN, epc_matches},
    {"epc_scheme", "value", 1, 1, EBB_GIVES_TEXT, epc_scheme},
    {"epc_filter", "value", 1, 1, 0, epc_filter},
    {"epc_company", "value", 1, 1, EBB_GIVES_TEXT, epc_company},
    {"epc_reference", "value", 1, 1, EBB_GIVES_TEXT, epc_reference},
    {"epc_serial", "value", 1, 1, EBB_GIVES_TEXT, epc_serial},
    {"epc_uri", "value", 1, 1, EBB_GIVES_TEXT, epc_uri},
    {"epc_tag_uri", "value", 1, 1, EBB_GIVES_TEXT, epc_tag_uri},
    {"epc_hex", "value", 1, 1, EBB_GIVES_TEXT, epc_hex},
    {NULL},
};
