/* What follows `then`, and the steps of a flow. */
#include "fusion/language/grammar.h"

#include "core/limits.h"
#include "core/topic.h"

static struct ebb_expr *parse_value(struct ebb_parser *parser)
{
    struct ebb_expr *value = ebb_parse_expression(parser);
    ebb_bind_columns(parser, value);
    return value;
}

/* The expression between the offsets `from` and `to`, inside a string. */
static struct ebb_expr *parse_placeholder(struct ebb_parser *parser, size_t from, size_t to)
{
    struct ebb_text whole = parser->text;
    parser->text.length = to;
    ebb_parser_seek(parser, from);
    struct ebb_expr *value = parse_value(parser);
    if (parser->token.kind != EBB_TOKEN_END)
        ebb_refuse_token(parser, "\"}\"", "");
    parser->text = whole;
    return value;
}

static struct ebb_expr *parse_topic_piece(struct ebb_parser *parser, size_t *at, size_t end)
{
    const char *text = parser->text.bytes;
    size_t from = *at;
    bool placeholder = text[from] == '{';
    while (*at < end && text[*at] != (placeholder ? '}' : '{'))
        ++*at;
    if (placeholder) {
        if (*at == end)
            ebb_refuse(parser, from, "this { has no closing }");
        return parse_placeholder(parser, from + 1, (*at)++);
    }
    struct ebb_expr *piece = ebb_expr_new(parser, EBB_EXPR_LITERAL, from);
    struct ebb_text written = {text + from, *at - from};
    piece->literal.value = ebb_string_value(ebb_parser_unescape(parser, written));
    return piece;
}

/* What the literal pieces alone decide is refused now rather than at each match. */
static void check_topic(struct ebb_parser *parser, const struct ebb_expr *piece, size_t at)
{
    struct ebb_buffer sample = {0};
    for (; piece != NULL; piece = piece->next)
        ebb_buffer_add_text(&sample, piece->kind == EBB_EXPR_LITERAL ? piece->literal.value.text
                                                                     : EBB_TEXT("x"));
    if (!parser->failed && ebb_topic_check(ebb_buffer_text(&sample), parser->error) != EBB_OK)
        ebb_refuse_recorded(parser, at);
    if (ebb_filter_has_wildcard(ebb_buffer_text(&sample)))
        ebb_refuse(parser, at, "an emitted topic has no + or #; put a value in it with {a.key}");
    ebb_buffer_free(&sample);
}

static struct ebb_expr *parse_topic(struct ebb_parser *parser)
{
    struct ebb_token token = parser->token;
    struct ebb_expr *pieces = NULL, **last = &pieces;
    if (token.kind != EBB_TOKEN_STRING) {
        ebb_refuse_token(parser, "a topic in quotes", "");
        return NULL;
    }
    size_t end = token.at + token.text.length - 1;
    for (size_t at = token.at + 1; at < end && !parser->failed; last = &(*last)->next)
        *last = parse_topic_piece(parser, &at, end);
    check_topic(parser, pieces, token.at);
    ebb_parser_seek(parser, end + 1);
    return pieces;
}

static void parse_assignment(struct ebb_parser *parser, struct ebb_action *action)
{
    struct ebb_assignment *added = ebb_parser_alloc(parser, sizeof *added);
    size_t at = parser->token.at, count = 0;
    if (action->kind == EBB_ACTION_EMIT && ebb_accept(parser, "...")) {
        added->slot = ebb_take_slot(parser);
        parser->syntax->copied_slots |= 1U << added->slot;
    } else {
        added->field = ebb_take_field(parser, "key = value");
        ebb_expect(parser, "=");
        added->value = parse_value(parser);
    }
    if (action->kind == EBB_ACTION_SET && added->field.kind == EBB_FIELD_ID)
        ebb_refuse(parser, at, "an event's id cannot be set; write `id` for a part of that name");
    struct ebb_assignment **last = &action->assignments;
    for (; *last != NULL; last = &(*last)->next, count++) {
        if (added->value && (*last)->value && ebb_text_equal((*last)->field.key, added->field.key))
            ebb_refuse(parser, at, "\"%.*s\" is given twice", EBB_QUOTE(added->field.key));
    }
    if (count == EBB_MAX_PARTS)
        ebb_refuse(parser, at, "an event is limited to %d parts", EBB_MAX_PARTS);
    *last = added;
}

static void parse_parts(struct ebb_parser *parser, struct ebb_action *action)
{
    if (!ebb_accept(parser, "("))
        return;
    while (!ebb_token_is(&parser->token, ")")) {
        parse_assignment(parser, action);
        if (!ebb_accept(parser, ","))
            break;
    }
    if (!ebb_accept(parser, ")"))
        ebb_refuse_token(parser, "an operator, \",\" or \")\"", "");
}

static void parse_emit(struct ebb_parser *parser, struct ebb_action *action)
{
    action->topic = parse_topic(parser);
    size_t at = parser->token.at;
    if (ebb_accept(parser, "as")) {
        ebb_note_unsupported(parser, at, "giving an event a class (as)");
        ebb_take_class(parser);
    }
    parse_parts(parser, action);
}

static void parse_set(struct ebb_parser *parser, struct ebb_action *action)
{
    action->kind = EBB_ACTION_SET;
    do
        parse_assignment(parser, action);
    while (ebb_accept(parser, ",") && ebb_token_among(&parser->ahead, "= ."));
}

static void parse_operation(struct ebb_parser *parser)
{
    ebb_take_name(parser, "the name of a service");
    ebb_expect(parser, ".");
    ebb_take_name(parser, "the name of an operation");
    parse_parts(parser, &(struct ebb_action){0});
}

static void parse_call(struct ebb_parser *parser)
{
    parse_operation(parser);
    for (;;) {
        if (ebb_accept(parser, "retry"))
            ebb_take_count(parser);
        else if (ebb_accept(parser, "timeout") || ebb_accept(parser, "expires"))
            ebb_take_duration(parser);
        else if (parser->context == EBB_IN_FLOW && ebb_accept(parser, "undo"))
            parse_operation(parser);
        else
            return;
    }
}

static void parse_run(struct ebb_parser *parser)
{
    ebb_take_name(parser, "the name of a flow");
    ebb_expect(parser, "(");
    for (bool more = !ebb_token_is(&parser->token, ")"); more; more = ebb_accept(parser, ",")) {
        if (ebb_token_is(&parser->ahead, "="))
            parse_assignment(parser, &(struct ebb_action){0});
        else
            parse_value(parser);
    }
    ebb_expect(parser, ")");
}

static struct ebb_action *parse_action(struct ebb_parser *parser, const char *expected)
{
    struct ebb_action *action = ebb_parser_alloc(parser, sizeof *action);
    action->at = parser->token.at;
    if (parser->syntax->kind != EBB_STATEMENT_INGRESS &&
        ebb_token_among(&parser->token, "set drop local"))
        ebb_refuse(parser, action->at, "only an ingress rule can %.*s; begin with \"ingress rule\"",
                   EBB_QUOTE(parser->token.text));
    if (ebb_accept(parser, "emit")) {
        parse_emit(parser, action);
    } else if (ebb_accept(parser, "set")) {
        parse_set(parser, action);
    } else if (ebb_accept(parser, "drop")) {
        action->kind = EBB_ACTION_DROP;
    } else if (ebb_accept(parser, "local")) {
        action->kind = EBB_ACTION_LOCAL;
    } else if (ebb_accept(parser, "call")) {
        ebb_note_unsupported(parser, action->at, "calling a service (call)");
        parse_call(parser);
    } else if (ebb_accept(parser, "run")) {
        ebb_note_unsupported(parser, action->at, "running a flow (run)");
        parse_run(parser);
    } else {
        ebb_refuse_token(parser, expected, "emit set drop local call run end");
    }
    return action;
}

void ebb_parse_actions(struct ebb_parser *parser)
{
    struct ebb_action **last = &parser->syntax->actions;
    const char *expected = "an action such as emit \"topic\" (key = value)";
    do {
        *last = parse_action(parser, expected);
        last = &(*last)->next;
        expected = "\"end\" or another action";
        ebb_accept(parser, ",");
    } while (!parser->failed && !ebb_token_is(&parser->token, "end"));
}

void ebb_parse_flow(struct ebb_parser *parser)
{
    parser->context = EBB_IN_FLOW;
    parse_run(parser); /* Its head reads like a run of it. */
    do {
        ebb_expect(parser, "step");
        if (ebb_token_is(&parser->ahead, "=")) {
            ebb_take_name(parser, "a name for the step");
            ebb_expect(parser, "=");
        }
        parse_action(parser, "call or emit");
    } while (!parser->failed && !ebb_token_is(&parser->token, "end"));
}
