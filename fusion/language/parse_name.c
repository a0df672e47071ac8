/* What a name refers to: a field, a key, a pattern, a function or an aggregate. */
#include "fusion/language/grammar.h"

#include "core/limits.h"
#include "core/memory.h"
#include "core/suggest.h"
#include "fusion/epc/pattern.h"
#include "fusion/language/functions.h"

enum { MAX_MEASURES = 64 };

static const char *const aggregate_names[] = {
    "count", "sum", "min", "max", "avg", "stddev", "first", "last", "count_distinct", "collect"};

const struct ebb_pattern *ebb_find_pattern(const struct ebb_parser *parser, struct ebb_text name)
{
    for (size_t i = parser->syntax->pattern_count; name.length > 0 && i-- > 0;) {
        if (ebb_text_equal(parser->syntax->patterns[i].name, name))
            return &parser->syntax->patterns[i];
    }
    return NULL;
}

uint8_t ebb_own_slot(const struct ebb_parser *parser)
{
    const struct ebb_syntax *syntax = parser->syntax;
    return syntax->pattern_count > 0 ? syntax->patterns[syntax->pattern_count - 1].slot : 0;
}

static struct ebb_suggestion nearest_pattern(const struct ebb_parser *parser, struct ebb_text name)
{
    struct ebb_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < parser->syntax->pattern_count; i++) {
        if (parser->syntax->patterns[i].name.length > 0)
            ebb_suggestion_offer(&suggestion, parser->syntax->patterns[i].name);
    }
    return suggestion;
}

uint8_t ebb_take_slot(struct ebb_parser *parser)
{
    size_t at = parser->token.at;
    struct ebb_text name = ebb_take_name(parser, "the name of a pattern");
    const struct ebb_pattern *pattern = ebb_find_pattern(parser, name);
    bool in_pattern = parser->context == EBB_IN_PATTERN;
    if (pattern == NULL) {
        struct ebb_suggestion suggestion = nearest_pattern(parser, name);
        ebb_refuse(parser, at, "no %spattern is named \"%.*s\"%s", in_pattern ? "earlier " : "",
                   EBB_QUOTE(name), ebb_suggestion_phrase(&suggestion));
        return 0;
    }
    if (pattern->role == EBB_ROLE_ABSENT && parser->syntax->form != EBB_FORM_SILENCE &&
        !(in_pattern && pattern->slot == ebb_own_slot(parser)))
        ebb_refuse(parser, at, "\"%.*s\" is an event that does not happen, so it has no values",
                   EBB_QUOTE(name));
    return pattern->slot;
}

struct ebb_field ebb_take_field(struct ebb_parser *parser, const char *what)
{
    static const char *const envelope[] = {"", "topic", "source", "id", "time", "end"};
    bool bare = parser->token.kind == EBB_TOKEN_WORD && !ebb_token_is(&parser->ahead, ".");
    struct ebb_field field = {EBB_FIELD_PART, ebb_take_name(parser, what)};
    for (size_t kind = EBB_FIELD_TOPIC; bare && kind < EBB_COUNT(envelope); kind++) {
        if (ebb_text_is(field.key, envelope[kind]))
            field.kind = (enum ebb_field_kind)kind;
    }
    if (!ebb_token_is(&parser->token, "."))
        return field;
    struct ebb_buffer path = {0};
    ebb_buffer_add_text(&path, field.key);
    while (ebb_accept(parser, ".")) {
        ebb_buffer_add_char(&path, '.');
        ebb_buffer_add_text(&path, ebb_take_name(parser, "the name of a part"));
    }
    field.key = ebb_arena_take(&parser->syntax->arena, &path);
    return field;
}

static struct ebb_field take_read_field(struct ebb_parser *parser, const char *what)
{
    struct ebb_token first = parser->token;
    struct ebb_field field = ebb_take_field(parser, what);
    if (parser->context != EBB_IN_FLOW)
        ebb_note_reference(parser, &field, first.kind == EBB_TOKEN_QUOTED, first.at);
    return field;
}

struct ebb_expr *ebb_field_new(struct ebb_parser *parser, struct ebb_field field, uint8_t slot,
                               size_t at)
{
    struct ebb_expr *expr = ebb_expr_new(parser, EBB_EXPR_FIELD, at);
    expr->name.field = field;
    expr->name.slot = slot;
    expr->slots = 1U << slot;
    return expr;
}

void ebb_add_column(struct ebb_parser *parser, struct ebb_column column)
{
    struct ebb_syntax *syntax = parser->syntax;
    syntax->columns = ebb_parser_grow(parser, syntax->columns, syntax->column_count,
                                      &parser->column_room, sizeof column);
    syntax->columns[syntax->column_count++] = column;
}

static bool same_field(const struct ebb_field *a, const struct ebb_field *b)
{
    return a->kind == b->kind && ebb_text_equal(a->key, b->key);
}

void ebb_bind_columns(struct ebb_parser *parser, struct ebb_expr *expr)
{
    struct ebb_syntax *syntax = parser->syntax;
    for (struct ebb_expr *operand = expr->operands; operand != NULL; operand = operand->next)
        ebb_bind_columns(parser, operand);
    if (expr->kind != EBB_EXPR_FIELD || parser->failed)
        return;
    expr->kind = EBB_EXPR_COLUMN;
    if (expr->name.field.kind >= EBB_FIELD_TIME)
        return;
    uint32_t at = 0;
    while (at < syntax->column_count &&
           (syntax->columns[at].key != NULL ||
            !same_field(&syntax->columns[at].field, &expr->name.field)))
        at++;
    if (at > EBB_MAX_PARTS)
        ebb_refuse(parser, expr->at, "one rule may read at most %d parts", EBB_MAX_PARTS);
    if (at == syntax->column_count)
        ebb_add_column(parser, (struct ebb_column){expr->name.field});
    syntax->columns[at].slots |= expr->slots;
    expr->name.column = at;
}

/* In a pattern, `x.y` may be a nested part. Taking a mistyped pattern for one would make the
 * condition quietly false, so what looks like a pattern must be one. */
static bool starts_with_pattern(struct ebb_parser *parser)
{
    struct ebb_token owner = parser->token;
    if (parser->context == EBB_IN_EVENT || parser->context == EBB_IN_FLOW ||
        !ebb_token_is(&parser->ahead, "."))
        return false;
    if (owner.kind == EBB_TOKEN_QUOTED)
        owner.text = (struct ebb_text){owner.text.bytes + 1, owner.text.length - 2};
    if (ebb_find_pattern(parser, owner.text) != NULL)
        return true;
    if (parser->context != EBB_IN_PATTERN)
        return false;
    if (parser->owner_count < EBB_COUNT(parser->owners))
        parser->owners[parser->owner_count++] = owner;
    return parser->syntax->pattern_count > 1 &&
           (owner.text.length == 1 || nearest_pattern(parser, owner.text).best.length > 0);
}

static struct ebb_expr *parse_bare_name_in_match(struct ebb_parser *parser)
{
    const struct ebb_syntax *syntax = parser->syntax;
    struct ebb_token first = parser->token;
    bool dotted = ebb_token_is(&parser->ahead, ".");
    struct ebb_field field = take_read_field(parser, "a name");
    struct ebb_suggestion suggestion = {.typed = field.key};
    for (uint32_t at = EBB_COLUMN_KEYS; at < EBB_COLUMN_KEYS + syntax->key_count; at++) {
        ebb_suggestion_offer(&suggestion, syntax->columns[at].field.key);
        if (!ebb_text_equal(syntax->columns[at].field.key, field.key))
            continue;
        field.kind = EBB_FIELD_PART;
        struct ebb_expr *key = ebb_field_new(parser, field, EBB_FIRST_SLOT, first.at);
        key->kind = EBB_EXPR_COLUMN;
        key->name.column = at;
        return key;
    }
    if (dotted) {
        ebb_parser_seek(parser, first.at);
        ebb_take_slot(parser); /* To refuse it. */
    } else if (ebb_find_pattern(parser, field.key) != NULL) {
        ebb_refuse(parser, first.at, "\"%.*s\" is a whole event; name a part, as in %.*s.key",
                   EBB_QUOTE(field.key), EBB_QUOTE(field.key));
    } else if (syntax->pattern_count != 1 || suggestion.best.length > 0) {
        ebb_refuse(parser, first.at,
                   "\"%.*s\" is not a key of per%s; say whose part it is, as in NAME.%.*s",
                   EBB_QUOTE(field.key), ebb_suggestion_phrase(&suggestion), EBB_QUOTE(field.key));
    }
    return ebb_field_new(parser, field, 0, first.at);
}

struct ebb_expr *ebb_parse_name(struct ebb_parser *parser)
{
    size_t at = parser->token.at;
    uint8_t slot = ebb_own_slot(parser);
    if (starts_with_pattern(parser)) {
        slot = ebb_take_slot(parser);
        ebb_expect(parser, ".");
    } else if (parser->context == EBB_IN_MATCH || parser->context == EBB_IN_AGGREGATE) {
        return parse_bare_name_in_match(parser);
    }
    return ebb_field_new(parser, take_read_field(parser, "the name of a part"), slot, at);
}

static size_t measure_for(struct ebb_parser *parser, const struct ebb_expr *argument)
{
    struct ebb_syntax *syntax = parser->syntax;
    for (size_t i = 0; i < syntax->measure_count; i++) {
        if (ebb_expr_same(syntax->measures[i].expr, argument))
            return i;
    }
    if (syntax->measure_count == MAX_MEASURES)
        ebb_refuse(parser, argument->at, "one rule may aggregate at most %d values", MAX_MEASURES);
    syntax->measures = ebb_parser_grow(parser, syntax->measures, syntax->measure_count,
                                       &parser->measure_room, sizeof *syntax->measures);
    syntax->measures[syntax->measure_count].expr = argument;
    return syntax->measure_count++;
}

static void parse_measured(struct ebb_parser *parser, struct ebb_expr *call)
{
    enum ebb_aggregate kind = call->aggregate.kind;
    parser->context = EBB_IN_AGGREGATE;
    struct ebb_expr *argument = ebb_expr_append(call, NULL, ebb_parse_expression(parser));
    parser->context = EBB_IN_MATCH;
    ebb_bind_columns(parser, argument);
    parser->syntax->collects |= kind == EBB_AGGREGATE_COLLECT;
    if (kind > EBB_AGGREGATE_STDDEV && kind != EBB_AGGREGATE_COUNT_DISTINCT)
        return; /* These read the window's rows. */
    call->aggregate.measure = measure_for(parser, argument);
    struct ebb_measure *measure = &parser->syntax->measures[call->aggregate.measure];
    measure->distinct |= kind == EBB_AGGREGATE_COUNT_DISTINCT;
    measure->numeric |= kind != EBB_AGGREGATE_COUNT && kind != EBB_AGGREGATE_COUNT_DISTINCT;
}

static struct ebb_expr *parse_aggregate(struct ebb_parser *parser, enum ebb_aggregate kind,
                                        size_t at)
{
    enum ebb_form_kind form = parser->syntax->form;
    struct ebb_expr *call = ebb_expr_new(parser, EBB_EXPR_AGGREGATE, at);
    call->aggregate.kind = kind;
    if (parser->context != EBB_IN_MATCH ||
        (form != EBB_FORM_RUN && form != EBB_FORM_PERIODS && form != EBB_FORM_SLIDING))
        ebb_refuse(parser, at,
                   "%s() belongs in the having or the actions of a rule with a window or a run "
                   "(every, over or for)%s",
                   aggregate_names[kind],
                   kind == EBB_AGGREGATE_MIN || kind == EBB_AGGREGATE_MAX
                       ? "; least() and greatest() compare single values"
                       : "");
    else if (kind == EBB_AGGREGATE_COUNT && ebb_token_is(&parser->ahead, ")"))
        ebb_take_slot(parser);
    else
        parse_measured(parser, call);
    ebb_expect(parser, ")");
    call->stop = (uint32_t)parser->stop;
    return call;
}

static void load_zone_argument(struct ebb_parser *parser, struct ebb_expr *call,
                               const struct ebb_expr *name)
{
    if (name->kind != EBB_EXPR_LITERAL)
        ebb_refuse(parser, name->at, "the zone must be text in quotes, such as \"Europe/Rome\"");
    else if (!parser->failed && ebb_zone_load(name->literal.value.text, &parser->syntax->arena,
                                              &call->call.zone, parser->error) != EBB_OK)
        ebb_refuse_recorded(parser, name->at);
}

static void compile_epc_pattern(struct ebb_parser *parser, struct ebb_expr *call,
                                const struct ebb_expr *text)
{
    if (text->kind != EBB_EXPR_LITERAL || parser->failed)
        return;
    struct ebb_epc_pattern *pattern = ebb_parser_alloc(parser, sizeof *pattern);
    if (ebb_epc_pattern_parse(text->literal.value.text, EBB_EPC_FOR_FILTER, pattern,
                              parser->error) != EBB_OK)
        ebb_refuse_recorded(parser, text->at);
    call->call.epc_pattern = pattern;
}

static struct ebb_expr *parse_arguments(struct ebb_parser *parser,
                                        const struct ebb_function *function, size_t at)
{
    struct ebb_expr *call = ebb_expr_new(parser, EBB_EXPR_CALL, at), *last = NULL;
    size_t count = 0;
    call->call.function = function;
    for (bool more = !ebb_token_is(&parser->token, ")"); more; more = ebb_accept(parser, ",")) {
        last = ebb_expr_append(call, last, ebb_parse_expression(parser));
        if (++count == 2 && (function->traits & EBB_TAKES_ZONE) != 0)
            load_zone_argument(parser, call, last);
        if (count == 2 && (function->traits & EBB_TAKES_EPC_PATTERN) != 0)
            compile_epc_pattern(parser, call, last);
    }
    ebb_expect(parser, ")");
    call->stop = (uint32_t)parser->stop;
    if (count < function->least_arguments || count > function->most_arguments)
        ebb_refuse(parser, at, "wrong number of arguments; write %s(%s)", function->name,
                   function->usage);
    return call;
}

struct ebb_expr *ebb_parse_call(struct ebb_parser *parser)
{
    struct ebb_token name = parser->token;
    ebb_parser_next(parser);
    ebb_expect(parser, "(");
    for (size_t i = 0; i < EBB_COUNT(aggregate_names); i++) {
        if (ebb_token_is(&name, aggregate_names[i]))
            return parse_aggregate(parser, (enum ebb_aggregate)i, name.at);
    }
    for (const struct ebb_function *function = ebb_functions; function->name; function++) {
        if (ebb_token_is(&name, function->name))
            return parse_arguments(parser, function, name.at);
    }
    struct ebb_suggestion suggestion = {.typed = name.text};
    for (size_t i = 0; i < EBB_COUNT(aggregate_names); i++)
        ebb_suggestion_offer(&suggestion, ebb_text_of(aggregate_names[i]));
    for (const struct ebb_function *function = ebb_functions; function->name; function++)
        ebb_suggestion_offer(&suggestion, ebb_text_of(function->name));
    ebb_refuse(parser, name.at, "unknown function \"%.*s\"%s", EBB_QUOTE(name.text),
               suggestion.best.length > 0 ? ebb_suggestion_phrase(&suggestion)
                                          : "; a part with an odd name goes in backticks");
    return ebb_expr_new(parser, EBB_EXPR_LITERAL, name.at);
}
