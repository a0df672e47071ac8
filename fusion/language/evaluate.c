#include "fusion/language/evaluate.h"

#include <math.h>

#include "fusion/language/functions.h"

/* One side of a comparison. How two sides compare depends on which is a literal. */
struct side {
    const struct ebb_expr *expr;
    struct ebb_value value;
};

void ebb_scope_free(struct ebb_scope *scope)
{
    ebb_arena_free(&scope->texts);
    ebb_buffer_free(&scope->draft);
}

bool ebb_scope_number(struct ebb_scope *scope, struct ebb_value value, double *number)
{
    if (value.type == EBB_VALUE_MISSING)
        return false;
    if (!ebb_value_has_text(value)) {
        *number = value.number;
        return true;
    }
    if (ebb_number_read(value.text, number))
        return true;
    ++*scope->not_numeric;
    return false;
}

static struct ebb_value read_column(const struct ebb_expr *expr, const struct ebb_scope *scope)
{
    const struct ebb_row *row = scope->rows[expr->name.slot];
    if (row == NULL)
        return EBB_MISSING;
    if (expr->name.field.kind >= EBB_FIELD_TIME)
        return ebb_time_value(expr->name.field.kind == EBB_FIELD_TIME ? row->time : row->end);
    return ebb_row_value(row, expr->name.column);
}

static double apply(char joiner, double left, double right)
{
    switch (joiner) {
    case '*':
        return left * right;
    case '/':
        return right != 0 ? left / right : NAN;
    case '%':
        return fmod(left, right);
    default:
        return ebb_number_tidy(joiner == '+' ? left + right : left - right,
                               fmax(fabs(left), fabs(right)));
    }
}

static struct ebb_value calculate(const struct ebb_expr *expr, struct ebb_scope *scope)
{
    double total = 0, number;
    bool is_time = false; /* A time and a duration make a time; two times make a duration. */
    for (const struct ebb_expr *operand = expr->operands; operand; operand = operand->next) {
        struct ebb_value value = ebb_evaluate(operand, scope);
        if (!ebb_scope_number(scope, value, &number))
            return EBB_MISSING;
        char joiner = operand->joiner;
        total = joiner == '\0' ? number : apply(joiner, total, number);
        is_time = joiner != '*' && joiner != '/' && joiner != '%' &&
                  is_time != (value.type == EBB_VALUE_TIME);
    }
    struct ebb_value result = ebb_number_value(total);
    if (is_time && result.type == EBB_VALUE_NUMBER)
        result.type = EBB_VALUE_TIME;
    return result;
}

struct ebb_value ebb_evaluate(const struct ebb_expr *expr, struct ebb_scope *scope)
{
    switch (expr->kind) {
    case EBB_EXPR_LITERAL:
        return expr->literal.value;
    case EBB_EXPR_FIELD:
        return ebb_field_read(&expr->name.field, scope->event);
    case EBB_EXPR_COLUMN:
        return read_column(expr, scope);
    case EBB_EXPR_ARITHMETIC:
        return calculate(expr, scope);
    case EBB_EXPR_CALL:
        return expr->call.function->compute(expr, scope);
    case EBB_EXPR_AGGREGATE:
        return scope->aggregate(expr, scope);
    default:
        return ebb_truth_value(ebb_holds(expr, scope));
    }
}

struct ebb_value ebb_evaluate_text(const struct ebb_expr *expr, struct ebb_scope *scope)
{
    struct ebb_value value = ebb_evaluate(expr, scope);
    return value.type > EBB_VALUE_MISSING ? ebb_value_written(value, &scope->texts) : value;
}

static struct side side_of(const struct ebb_expr *expr, struct ebb_scope *scope)
{
    return (struct side){expr, ebb_evaluate(expr, scope)};
}

static bool side_number(const struct side *side, const struct side *other, struct ebb_scope *scope,
                        double *number)
{
    struct ebb_error ignored;
    int64_t time;
    if (ebb_expr_is_number(side->expr))
        *number = side->expr->literal.number;
    else if (side->value.type == EBB_VALUE_NUMBER)
        *number = ebb_number_tidy(side->value.number, fabs(side->value.number));
    else if (other->value.type == EBB_VALUE_TIME && ebb_value_has_text(side->value) &&
             ebb_time_parse(side->value.text, EBB_ZONELESS_IS_UTC, &time, &ignored) == EBB_OK)
        *number = (double)time;
    else
        return ebb_scope_number(scope, side->value, number);
    return true;
}

/* False if either side is missing or no number. */
static bool order(const struct side *a, const struct side *b, struct ebb_scope *scope, int *sign)
{
    double x, y;
    if (a->value.type == EBB_VALUE_MISSING || b->value.type == EBB_VALUE_MISSING ||
        !side_number(a, b, scope, &x) || !side_number(b, a, scope, &y))
        return false;
    *sign = (x > y) - (x < y);
    if (*sign == 0 && ebb_value_has_text(a->value) && ebb_value_has_text(b->value))
        *sign = ebb_long_integers_compare(a->value.text, b->value.text);
    return true;
}

static bool is_text_literal(const struct side *side)
{
    return side->expr->kind == EBB_EXPR_LITERAL && !ebb_expr_is_number(side->expr);
}

/* As order, but `*sign` only says whether the sides differ. */
static bool differ(const struct side *a, const struct side *b, struct ebb_scope *scope, int *sign)
{
    if (a->value.type == EBB_VALUE_MISSING || b->value.type == EBB_VALUE_MISSING)
        return false;
    bool timed = a->value.type == EBB_VALUE_TIME || b->value.type == EBB_VALUE_TIME;
    if (!timed && (is_text_literal(a) || is_text_literal(b))) {
        *sign = !ebb_text_equal(ebb_value_written(a->value, &scope->texts).text,
                                ebb_value_written(b->value, &scope->texts).text);
        return true;
    }
    if (!ebb_value_has_text(a->value) || !ebb_value_has_text(b->value) ||
        ebb_expr_is_number(a->expr) || ebb_expr_is_number(b->expr))
        return order(a, b, scope, sign);
    *sign = !ebb_parts_equal(a->value.text, b->value.text);
    return true;
}

static bool compare(const struct ebb_expr *expr, struct ebb_scope *scope)
{
    struct side a = side_of(expr->operands, scope), b = side_of(expr->operands->next, scope);
    int sign;
    if (expr->comparison <= EBB_UNEQUAL)
        return differ(&a, &b, scope, &sign) && (sign == 0) == (expr->comparison == EBB_EQUAL);
    if (!order(&a, &b, scope, &sign))
        return false;
    if (sign == 0)
        return expr->comparison == EBB_AT_MOST || expr->comparison == EBB_AT_LEAST;
    return (sign > 0) == (expr->comparison >= EBB_GREATER);
}

static bool is_between(const struct ebb_expr *expr, struct ebb_scope *scope)
{
    struct side value = side_of(expr->operands, scope), low = side_of(value.expr->next, scope);
    struct side high = side_of(low.expr->next, scope);
    int sign;
    return order(&value, &low, scope, &sign) && sign >= 0 && order(&value, &high, scope, &sign) &&
           sign <= 0;
}

/* `in` wants one choice equal; `not in` wants every choice unequal. */
static bool is_among(const struct ebb_expr *expr, struct ebb_scope *scope)
{
    struct side value = side_of(expr->operands, scope);
    uint64_t counted = *scope->not_numeric;
    bool found = false, comparable = true;
    for (const struct ebb_expr *next = value.expr->next; next && !found; next = next->next) {
        struct side choice = side_of(next, scope);
        int sign = 1;
        comparable = differ(&value, &choice, scope, &sign) && comparable;
        found = sign == 0;
    }
    if (*scope->not_numeric > counted) /* Once, however long the list. */
        *scope->not_numeric = counted + (found ? 0 : 1);
    return expr->comparison == EBB_EQUAL ? found : comparable && !found;
}

static bool matches(const struct ebb_expr *expr, struct ebb_scope *scope)
{
    struct ebb_value value = ebb_evaluate_text(expr->operands, scope);
    return ebb_value_has_text(value) &&
           ebb_regex_match(expr->matches.regex, value.text) == EBB_REGEX_YES;
}

static bool gap_holds(const struct ebb_gap *gap, const struct ebb_scope *scope)
{
    const struct ebb_row *own = scope->rows[gap->own.slot], *other = scope->rows[gap->other.slot];
    if (own == NULL || other == NULL)
        return false;
    int64_t distance =
        (gap->own.is_end ? own->end : own->time) - (gap->other.is_end ? other->end : other->time);
    return distance >= gap->least && distance <= gap->most;
}

static bool is_negotiated(const struct ebb_expr *expr, struct ebb_scope *scope)
{
    struct ebb_value a = ebb_evaluate(expr->operands, scope);
    struct ebb_value b = ebb_evaluate(expr->operands->next, scope);
    if (!ebb_value_has_text(a) || !ebb_value_has_text(b))
        return false;
    for (size_t i = 0; i < scope->negotiation->count; i++) {
        const struct ebb_text *pair = scope->negotiation->pairs[i];
        if (ebb_parts_equal(pair[0], a.text) && ebb_parts_equal(pair[1], b.text))
            return true;
    }
    return false;
}

static bool any_operand_is(bool wanted, const struct ebb_expr *expr, struct ebb_scope *scope)
{
    for (const struct ebb_expr *operand = expr->operands; operand; operand = operand->next) {
        if ((operand->kind == EBB_EXPR_GAP ? gap_holds(&operand->gap, scope)
                                           : ebb_holds(operand, scope)) == wanted)
            return true;
    }
    return false;
}

bool ebb_holds(const struct ebb_expr *expr, struct ebb_scope *scope)
{
    switch (expr->kind) {
    case EBB_EXPR_COMPARE:
        return compare(expr, scope);
    case EBB_EXPR_BETWEEN:
        return is_between(expr, scope);
    case EBB_EXPR_IN:
        return is_among(expr, scope);
    case EBB_EXPR_MATCHES:
        return matches(expr, scope);
    case EBB_EXPR_NOT:
        return !ebb_holds(expr->operands, scope);
    case EBB_EXPR_AND:
    case EBB_EXPR_RELATION:
        return !any_operand_is(false, expr, scope);
    case EBB_EXPR_OR:
        return any_operand_is(true, expr, scope);
    case EBB_EXPR_GAP:
        return gap_holds(&expr->gap, scope);
    case EBB_EXPR_NEGOTIATED:
        return is_negotiated(expr, scope);
    default: {
        struct ebb_value value = ebb_evaluate(expr, scope);
        return ebb_value_has_text(value) && ebb_text_is(value.text, "true");
    }
    }
}

bool ebb_all_hold_quietly(const struct ebb_clause *clauses, bool joint, struct ebb_scope *scope)
{
    uint64_t counted = *scope->not_numeric;
    while (clauses != NULL &&
           ((clauses->stage == EBB_CLAUSE_JOINT) != joint || ebb_holds(clauses->expr, scope)))
        clauses = clauses->next;
    *scope->not_numeric = counted;
    return clauses == NULL;
}
