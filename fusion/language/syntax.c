#include "fusion/language/syntax.h"

#include <math.h>
#include <stdlib.h>

void ebb_syntax_free(struct ebb_syntax *syntax)
{
    for (struct ebb_expr *expr = syntax->last_regex; expr != NULL; expr = expr->matches.earlier)
        ebb_regex_free(&expr->matches.regex);
    ebb_arena_free(&syntax->arena);
    *syntax = (struct ebb_syntax){0};
}

void ebb_negotiation_free(struct ebb_negotiation *negotiation)
{
    free(negotiation->pairs);
    ebb_arena_free(&negotiation->arena);
    *negotiation = (struct ebb_negotiation){0};
}

/* It may miss a likeness, which only costs sharing. */
static bool same_node(const struct ebb_expr *a, const struct ebb_expr *b)
{
    switch (a->kind) {
    case EBB_EXPR_LITERAL:
        return a->literal.value.type == b->literal.value.type &&
               ebb_text_equal(a->literal.value.text, b->literal.value.text);
    case EBB_EXPR_FIELD:
    case EBB_EXPR_COLUMN:
        return a->name.slot == b->name.slot && a->name.field.kind == b->name.field.kind &&
               ebb_text_equal(a->name.field.key, b->name.field.key);
    case EBB_EXPR_CALL:
        return a->call.function == b->call.function;
    default:
        return a->kind == EBB_EXPR_ARITHMETIC;
    }
}

bool ebb_expr_same(const struct ebb_expr *a, const struct ebb_expr *b)
{
    if (a->kind != b->kind || !same_node(a, b))
        return false;
    for (a = a->operands, b = b->operands; a != NULL && b != NULL; a = a->next, b = b->next) {
        if (a->joiner != b->joiner || !ebb_expr_same(a, b))
            return false;
    }
    return a == NULL && b == NULL;
}

bool ebb_expr_is_number(const struct ebb_expr *expr)
{
    return expr->kind == EBB_EXPR_LITERAL && expr->literal.value.type == EBB_VALUE_DIGITS;
}

/* A double tells such a number from every other integer. */
static bool is_short_number(const struct ebb_expr *expr)
{
    return ebb_expr_is_number(expr) && fabs(expr->literal.number) < 1e15;
}

static bool is_text_field(const struct ebb_expr *expr)
{
    return expr->kind == EBB_EXPR_FIELD && expr->name.field.kind < EBB_FIELD_TIME;
}

static bool split_comparison(const struct ebb_expr *expr, const struct ebb_field **field,
                             const struct ebb_expr **literal)
{
    if (expr->kind != EBB_EXPR_COMPARE)
        return false;
    const struct ebb_expr *left = expr->operands, *right = left->next;
    const struct ebb_expr *named = is_text_field(left) ? left : right;
    *field = &named->name.field;
    *literal = named == left ? right : left;
    return is_text_field(named) && (*literal)->kind == EBB_EXPR_LITERAL;
}

bool ebb_expr_as_equality(const struct ebb_expr *expr, const struct ebb_field **field,
                          const struct ebb_expr **literal)
{
    return split_comparison(expr, field, literal) && expr->comparison == EBB_EQUAL &&
           (!ebb_expr_is_number(*literal) || is_short_number(*literal));
}

bool ebb_expr_as_range(const struct ebb_expr *expr, const struct ebb_field **field, double *least,
                       double *most)
{
    if (expr->kind == EBB_EXPR_BETWEEN) {
        const struct ebb_expr *low = expr->operands->next, *high = low->next;
        if (!is_text_field(expr->operands) || !is_short_number(low) || !is_short_number(high))
            return false;
        *field = &expr->operands->name.field;
        *least = low->literal.number;
        *most = high->literal.number;
        return true;
    }
    const struct ebb_expr *literal;
    if (!split_comparison(expr, field, &literal) || expr->comparison < EBB_LESS ||
        !is_short_number(literal))
        return false;
    bool above = (expr->comparison >= EBB_GREATER) != (literal == expr->operands);
    double bound = literal->literal.number;
    if (expr->comparison == EBB_LESS || expr->comparison == EBB_GREATER)
        bound = nextafter(bound, above ? INFINITY : -INFINITY);
    *least = above ? bound : -INFINITY;
    *most = above ? INFINITY : bound;
    return true;
}
