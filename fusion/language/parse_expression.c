/* Operators and literals. From loosest to tightest: or, and, not, comparisons, + -, * / %. */
#include "fusion/language/grammar.h"

#include "core/json.h"
#include "core/memory.h"

typedef struct ebb_expr *parse_fn(struct ebb_parser *parser);

struct ebb_expr *ebb_expr_new(struct ebb_parser *parser, enum ebb_expr_kind kind, size_t at)
{
    struct ebb_expr *expr = ebb_parser_alloc(parser, sizeof *expr);
    expr->kind = kind;
    expr->at = (uint32_t)at;
    expr->stop = (uint32_t)parser->stop;
    return expr;
}

struct ebb_expr *ebb_expr_append(struct ebb_expr *expr, struct ebb_expr *last,
                                 struct ebb_expr *operand)
{
    *(last != NULL ? &last->next : &expr->operands) = operand;
    expr->slots |= operand->slots;
    expr->stop = operand->stop;
    return operand;
}

struct ebb_expr *ebb_expr_pair(struct ebb_parser *parser, enum ebb_expr_kind kind,
                               struct ebb_expr *first, struct ebb_expr *second)
{
    struct ebb_expr *expr = ebb_expr_new(parser, kind, first->at);
    ebb_expr_append(expr, ebb_expr_append(expr, NULL, first), second);
    return expr;
}

static struct ebb_expr *literal(struct ebb_parser *parser, size_t at, struct ebb_value value)
{
    struct ebb_expr *expr = ebb_expr_new(parser, EBB_EXPR_LITERAL, at);
    expr->literal.value = value;
    return expr;
}

/* A number keeps its digits, so that a long one is compared and emitted exactly. */
static struct ebb_expr *parse_number(struct ebb_parser *parser, size_t at, bool negative)
{
    struct ebb_buffer text = {0};
    struct ebb_token token = parser->token;
    double number = 0;
    ebb_buffer_add_string(&text, negative ? "-" : "");
    if (token.kind == EBB_TOKEN_DURATION) {
        ebb_buffer_add_integer(&text, ebb_take_duration(parser));
    } else {
        struct ebb_text digits = token.text;
        while (digits.length > 1 && digits.bytes[0] == '0' && ebb_is_digit(digits.bytes[1]))
            digits = ebb_text_after(digits, 1);
        ebb_buffer_add_text(&text, digits);
        ebb_parser_next(parser);
    }
    struct ebb_text written = ebb_arena_take(&parser->syntax->arena, &text);
    if (!ebb_json_is_number(written) || !ebb_number_read(written, &number))
        ebb_refuse(parser, at, "%.*s is not a number; text goes in quotes, and a name in backticks",
                   EBB_QUOTE(token.text));
    struct ebb_expr *expr =
        literal(parser, at, (struct ebb_value){.type = EBB_VALUE_DIGITS, .text = written});
    expr->literal.number = number;
    return expr;
}

static struct ebb_expr *nested(struct ebb_parser *parser, parse_fn *parse)
{
    if (!ebb_enter(parser))
        return literal(parser, parser->token.at, ebb_truth_value(false));
    struct ebb_expr *expr = parse(parser);
    ebb_leave(parser);
    return expr;
}

static struct ebb_expr *parse_primary(struct ebb_parser *parser)
{
    struct ebb_token token = parser->token;
    if (token.kind == EBB_TOKEN_STRING)
        return literal(parser, token.at, ebb_string_value(ebb_take_string(parser, "text")));
    if (ebb_accept(parser, "true") || ebb_accept(parser, "false"))
        return literal(parser, token.at, ebb_truth_value(token.text.bytes[0] == 't'));
    if (ebb_accept(parser, "(")) {
        struct ebb_expr *inner = nested(parser, ebb_parse_expression);
        ebb_expect(parser, ")");
        inner->at = (uint32_t)token.at;
        inner->stop = (uint32_t)parser->stop;
        return inner;
    }
    if (ebb_token_is(&token, "null"))
        ebb_refuse(parser, token.at, "null is a missing value; test for one with has(key)");
    else if (token.kind == EBB_TOKEN_WORD && ebb_token_is(&parser->ahead, "("))
        return nested(parser, ebb_parse_call);
    else if (ebb_token_is_name(&token))
        return ebb_parse_name(parser);
    ebb_refuse_token(parser, "a value", "");
    return literal(parser, token.at, ebb_truth_value(false));
}

static struct ebb_expr *parse_signed(struct ebb_parser *parser)
{
    size_t at = parser->token.at;
    bool negative = ebb_accept(parser, "-");
    if (parser->token.kind == EBB_TOKEN_NUMBER || parser->token.kind == EBB_TOKEN_DURATION)
        return parse_number(parser, at, negative);
    if (!negative)
        return parse_primary(parser);
    struct ebb_value zero = {.type = EBB_VALUE_DIGITS, .text = EBB_TEXT("0")};
    struct ebb_expr *operand = nested(parser, parse_signed);
    operand->joiner = '-';
    return ebb_expr_pair(parser, EBB_EXPR_ARITHMETIC, literal(parser, at, zero), operand);
}

static struct ebb_expr *parse_chain(struct ebb_parser *parser, enum ebb_expr_kind kind,
                                    const char *operators, parse_fn *parse_operand)
{
    struct ebb_expr *last = parse_operand(parser);
    if (!ebb_token_among(&parser->token, operators))
        return last;
    struct ebb_expr *chain = ebb_expr_new(parser, kind, last->at);
    ebb_expr_append(chain, NULL, last);
    while (ebb_token_among(&parser->token, operators)) {
        char joiner = parser->token.text.bytes[0];
        ebb_parser_next(parser);
        last = ebb_expr_append(chain, last, parse_operand(parser));
        last->joiner = joiner;
    }
    return chain;
}

static struct ebb_expr *parse_product(struct ebb_parser *parser)
{
    return parse_chain(parser, EBB_EXPR_ARITHMETIC, "* / %", parse_signed);
}

static struct ebb_expr *parse_sum(struct ebb_parser *parser)
{
    return parse_chain(parser, EBB_EXPR_ARITHMETIC, "+ -", parse_product);
}

static struct ebb_expr *parse_between(struct ebb_parser *parser, struct ebb_expr *value)
{
    struct ebb_expr *low = parse_sum(parser);
    struct ebb_expr *expr = ebb_expr_pair(parser, EBB_EXPR_BETWEEN, value, low);
    ebb_expect(parser, "and");
    ebb_expr_append(expr, low, parse_sum(parser));
    return expr;
}

static struct ebb_expr *parse_choices(struct ebb_parser *parser, struct ebb_expr *value,
                                      enum ebb_comparison comparison)
{
    struct ebb_expr *expr = ebb_expr_new(parser, EBB_EXPR_IN, value->at);
    struct ebb_expr *last = ebb_expr_append(expr, NULL, value);
    expr->comparison = comparison;
    ebb_expect(parser, "(");
    do
        last = ebb_expr_append(expr, last, parse_sum(parser));
    while (ebb_accept(parser, ","));
    ebb_expect(parser, ")");
    expr->stop = (uint32_t)parser->stop;
    return expr;
}

static struct ebb_expr *parse_matches(struct ebb_parser *parser, struct ebb_expr *value)
{
    size_t at = parser->token.at;
    struct ebb_text pattern = ebb_take_string(parser, "a regular expression in quotes");
    struct ebb_expr *expr = ebb_expr_new(parser, EBB_EXPR_MATCHES, value->at);
    ebb_expr_append(expr, NULL, value);
    expr->stop = (uint32_t)parser->stop;
    expr->matches.earlier = parser->syntax->last_regex;
    parser->syntax->last_regex = expr;
    if (!parser->failed &&
        ebb_regex_compile(pattern, &expr->matches.regex, parser->error) != EBB_OK)
        ebb_refuse_recorded(parser, at);
    return expr;
}

static struct ebb_expr *parse_comparison(struct ebb_parser *parser)
{
    static const char *const signs[] = {"==", "!=", "<", "<=", ">", ">="};
    struct ebb_expr *left = parse_sum(parser);
    for (size_t i = 0; i < EBB_COUNT(signs); i++) {
        if (!ebb_accept(parser, signs[i]))
            continue;
        struct ebb_expr *expr = ebb_expr_pair(parser, EBB_EXPR_COMPARE, left, parse_sum(parser));
        expr->comparison = (enum ebb_comparison)i;
        if (ebb_token_among(&parser->token, "== != < <= > >="))
            ebb_refuse(parser, parser->token.at,
                       "comparisons do not chain; write X between A and B, or join two with and");
        return expr;
    }
    if (ebb_token_is(&parser->token, "="))
        ebb_refuse(parser, parser->token.at, "write == to compare");
    bool negated = ebb_token_is(&parser->ahead, "in") && ebb_accept(parser, "not");
    if (ebb_accept(parser, "in"))
        return parse_choices(parser, left, negated ? EBB_UNEQUAL : EBB_EQUAL);
    if (ebb_accept(parser, "between"))
        return parse_between(parser, left);
    return ebb_accept(parser, "matches") ? parse_matches(parser, left) : left;
}

static struct ebb_expr *parse_negation(struct ebb_parser *parser)
{
    size_t at = parser->token.at;
    bool operand_follows =
        parser->ahead.kind != EBB_TOKEN_SYMBOL || ebb_token_among(&parser->ahead, "( -");
    if (operand_follows && ebb_accept(parser, "not")) {
        struct ebb_expr *expr = ebb_expr_new(parser, EBB_EXPR_NOT, at);
        ebb_expr_append(expr, NULL, nested(parser, parse_negation));
        return expr;
    }
    struct ebb_expr *relation = ebb_parse_relation(parser);
    return relation != NULL ? relation : parse_comparison(parser);
}

static struct ebb_expr *parse_conjunction(struct ebb_parser *parser)
{
    return parse_chain(parser, EBB_EXPR_AND, "and", parse_negation);
}

struct ebb_expr *ebb_parse_expression(struct ebb_parser *parser)
{
    return parse_chain(parser, EBB_EXPR_OR, "or", parse_conjunction);
}

static void check_test(struct ebb_parser *parser, const struct ebb_expr *expr)
{
    if (expr->kind == EBB_EXPR_AND || expr->kind == EBB_EXPR_OR || expr->kind == EBB_EXPR_NOT) {
        for (const struct ebb_expr *operand = expr->operands; operand; operand = operand->next)
            check_test(parser, operand);
    } else if (expr->kind == EBB_EXPR_ARITHMETIC ||
               (expr->kind == EBB_EXPR_AGGREGATE && expr->aggregate.kind < EBB_AGGREGATE_FIRST) ||
               (expr->kind == EBB_EXPR_LITERAL && expr->literal.value.type != EBB_VALUE_JSON)) {
        ebb_refuse(parser, expr->at, "this is a value, not a condition; compare it with something");
    }
}

struct ebb_expr *ebb_parse_test(struct ebb_parser *parser)
{
    struct ebb_expr *expr = ebb_parse_expression(parser);
    check_test(parser, expr);
    return expr;
}
