/* What follows `then` or `step`. */
#include "fusion/language/grammar.h"

#include "core/limits.h"
#include "core/topic.h"
#include "fusion/flow/intent.h"

static struct ebb_expr *parse_value(struct ebb_parser *parser)
{
    struct ebb_expr *value = ebb_parse_expression(parser);
    if (parser->context == EBB_IN_FLOW)
        ebb_bind_flow_names(parser, value);
    else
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

/* Its value is NULL for `...`, and its key empty if it goes by position. */
static struct ebb_assignment *take_assignment(struct ebb_parser *parser,
                                              const struct ebb_action *action)
{
    struct ebb_assignment *taken = ebb_parser_alloc(parser, sizeof *taken);
    bool runs = action->intent != NULL && ebb_intent_is_run(action->intent);
    if (runs && !ebb_token_is(&parser->ahead, "=")) {
        taken->value = parse_value(parser);
    } else if (action->kind != EBB_ACTION_EMIT || !ebb_accept(parser, "...")) {
        taken->field = ebb_take_field(parser, "key = value");
        ebb_expect(parser, "=");
        taken->value = parse_value(parser);
    } else if (parser->context == EBB_IN_FLOW) {
        taken->field.key = ebb_take_step_name(parser);
    } else {
        taken->slot = ebb_take_slot(parser);
        parser->syntax->copied_slots |= 1U << taken->slot;
    }
    return taken;
}

static void parse_assignment(struct ebb_parser *parser, struct ebb_action *action)
{
    size_t at = parser->token.at, count = 0;
    struct ebb_assignment *added = take_assignment(parser, action);
    if (action->kind == EBB_ACTION_SET && added->field.kind == EBB_FIELD_ID)
        ebb_refuse(parser, at, "an event's id cannot be set; write `id` for a part of that name");
    struct ebb_assignment **last = &action->assignments;
    for (; *last != NULL; last = &(*last)->next, count++) {
        if (added->value == NULL || (*last)->value == NULL || (*last)->field.key.length == 0)
            continue;
        if (added->field.key.length == 0)
            ebb_refuse(parser, at, "arguments without a name go before those with one");
        if (ebb_text_equal((*last)->field.key, added->field.key))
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
    if (ebb_accept(parser, "as"))
        action->class_name = ebb_take_class(parser, false);
    parse_parts(parser, action);
}

static void parse_set(struct ebb_parser *parser, struct ebb_action *action)
{
    action->kind = EBB_ACTION_SET;
    do
        parse_assignment(parser, action);
    while (ebb_accept(parser, ",") && ebb_token_among(&parser->ahead, "= ."));
}

static void start_intent(struct ebb_parser *parser, struct ebb_action *action, const char *what)
{
    struct ebb_intent *intent = action->intent = ebb_parser_alloc(parser, sizeof *intent);
    intent->terms = (struct ebb_terms){EBB_UNSTATED, EBB_UNSTATED, EBB_UNSTATED};
    intent->name_at = parser->token.at - parser->start;
    intent->name = ebb_take_label(parser, what);
}

static void finish_intent(struct ebb_parser *parser, struct ebb_action *action)
{
    struct ebb_buffer topic = {0};
    ebb_intent_topic(&topic, action->intent, EBB_STAGE_ASKED);
    action->topic = ebb_expr_new(parser, EBB_EXPR_LITERAL, action->at);
    action->topic->literal.value = ebb_string_value(ebb_arena_take(&parser->syntax->arena, &topic));
    parse_parts(parser, action);
}

static bool accept_term(struct ebb_parser *parser, const char *keyword, int64_t stated)
{
    if (stated != EBB_UNSTATED && ebb_token_is(&parser->token, keyword))
        ebb_refuse(parser, parser->token.at, "\"%s\" is given twice", keyword);
    return ebb_accept(parser, keyword);
}

static void parse_terms(struct ebb_parser *parser, struct ebb_terms *terms)
{
    for (;;) {
        if (accept_term(parser, "retry", terms->retry))
            terms->retry = ebb_take_count(parser);
        else if (accept_term(parser, "timeout", terms->timeout))
            terms->timeout = ebb_take_period(parser);
        else if (accept_term(parser, "expires", terms->expires))
            terms->expires = ebb_take_duration(parser);
        else
            return;
    }
}

static void parse_call(struct ebb_parser *parser, struct ebb_action *action)
{
    start_intent(parser, action, "the name of a service");
    if (!ebb_accept(parser, "."))
        ebb_refuse_token(parser, "a dot and an operation, as in call SERVICE.operation()", "");
    action->intent->operation = ebb_take_label(parser, "the name of an operation");
    finish_intent(parser, action);
    parse_terms(parser, &action->intent->terms);
}

static void parse_run(struct ebb_parser *parser, struct ebb_action *action)
{
    if (parser->context == EBB_IN_FLOW)
        ebb_refuse(parser, action->at,
                   "a step can call or emit; to start another flow, emit an event for a rule that "
                   "runs it");
    start_intent(parser, action, "the name of a flow");
    finish_intent(parser, action);
}

struct ebb_action *ebb_parse_undo(struct ebb_parser *parser)
{
    if (ebb_token_among(&parser->token, "call emit") && !ebb_token_is(&parser->ahead, "."))
        return ebb_parse_action(parser, "call or emit");
    struct ebb_action *action = ebb_parser_alloc(parser, sizeof *action);
    action->at = parser->token.at;
    parse_call(parser, action);
    return action;
}

struct ebb_action *ebb_parse_action(struct ebb_parser *parser, const char *expected)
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
        parse_call(parser, action);
    } else if (ebb_accept(parser, "run")) {
        parse_run(parser, action);
    } else if (ebb_token_is(&parser->token, "undo") && parser->context != EBB_IN_FLOW) {
        ebb_refuse(parser, action->at, "only a step of a flow has an undo");
    } else {
        ebb_refuse_token(parser, expected,
                         "emit set drop local call run end retry timeout expires");
    }
    return action;
}

void ebb_parse_actions(struct ebb_parser *parser)
{
    struct ebb_action **last = &parser->syntax->actions;
    const char *expected = "an action such as emit \"topic\" (key = value)";
    do {
        *last = ebb_parse_action(parser, expected);
        last = &(*last)->next;
        expected = "\"end\" or another action";
        ebb_accept(parser, ",");
    } while (!parser->failed && !ebb_token_is(&parser->token, "end"));
}
