/* A flow: its parameters, its steps, and what the names in them refer to. */
#include "fusion/language/grammar.h"

#include "core/suggest.h"

enum { MAX_PARAMETERS = 64 };

static bool is_parameter(const struct ebb_recipe *recipe, struct ebb_text name)
{
    for (size_t i = 0; i < recipe->parameter_count; i++) {
        if (ebb_text_equal(recipe->parameters[i], name))
            return true;
    }
    return false;
}

/* A step counts once its action is read, so its own undo can name it. */
static bool is_step(const struct ebb_recipe *recipe, struct ebb_text name)
{
    for (size_t i = 0; i < recipe->step_count; i++) {
        if (name.length > 0 && ebb_text_equal(recipe->steps[i].name, name))
            return true;
    }
    return false;
}

static void refuse_unknown(struct ebb_parser *parser, size_t at, struct ebb_text name,
                           const char *what)
{
    const struct ebb_recipe *recipe = parser->syntax->recipe;
    struct ebb_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < recipe->parameter_count; i++) {
        if (!ebb_text_equal(recipe->parameters[i], name))
            ebb_suggestion_offer(&suggestion, recipe->parameters[i]);
    }
    for (size_t i = 0; i < recipe->step_count; i++) {
        if (recipe->steps[i].name.length > 0)
            ebb_suggestion_offer(&suggestion, recipe->steps[i].name);
    }
    ebb_refuse(parser, at, "\"%.*s\" is not %s%s", EBB_QUOTE(name), what,
               ebb_suggestion_phrase(&suggestion));
}

struct ebb_text ebb_take_step_name(struct ebb_parser *parser)
{
    size_t at = parser->token.at;
    struct ebb_text name = ebb_take_name(parser, "the name of a step");
    if (!is_step(parser->syntax->recipe, name))
        refuse_unknown(parser, at, name, "the name of an earlier step");
    return name;
}

void ebb_bind_flow_names(struct ebb_parser *parser, struct ebb_expr *expr)
{
    const struct ebb_recipe *recipe = parser->syntax->recipe;
    for (struct ebb_expr *operand = expr->operands; operand != NULL; operand = operand->next)
        ebb_bind_flow_names(parser, operand);
    if (expr->kind != EBB_EXPR_FIELD || parser->failed)
        return;
    expr->name.field.kind = EBB_FIELD_PART; /* A parameter may be called id or time. */
    struct ebb_text key = expr->name.field.key, owner = {key.bytes, strcspn(key.bytes, ".")};
    if (is_step(recipe, key))
        ebb_refuse(parser, expr->at, "\"%.*s\" is a whole step; name a result, as in %.*s.key",
                   EBB_QUOTE(key), EBB_QUOTE(key));
    else if (owner.length < key.length && !is_step(recipe, owner))
        refuse_unknown(parser, expr->at, owner, "the name of an earlier step");
    else if (owner.length == key.length && !is_parameter(recipe, key))
        refuse_unknown(parser, expr->at, key, "a parameter of this flow");
}

static struct ebb_text take_new_name(struct ebb_parser *parser, const char *what)
{
    size_t at = parser->token.at;
    struct ebb_text name = ebb_take_name(parser, what);
    if (is_parameter(parser->syntax->recipe, name) || is_step(parser->syntax->recipe, name))
        ebb_refuse(parser, at, "the name \"%.*s\" is already used in this flow", EBB_QUOTE(name));
    if (memchr(name.bytes, '.', name.length) != NULL)
        ebb_refuse(parser, at, "this name cannot have a dot, which stands before a step's result");
    return name;
}

static void parse_parameters(struct ebb_parser *parser, struct ebb_recipe *recipe)
{
    size_t room = 0;
    if (!ebb_accept(parser, "("))
        return;
    for (bool more = !ebb_token_is(&parser->token, ")"); more; more = ebb_accept(parser, ",")) {
        if (recipe->parameter_count == MAX_PARAMETERS)
            ebb_refuse(parser, parser->token.at, "a flow is limited to %d parameters",
                       MAX_PARAMETERS);
        struct ebb_text name = take_new_name(parser, "the name of a parameter");
        recipe->parameters = ebb_parser_grow(parser, recipe->parameters, recipe->parameter_count,
                                             &room, sizeof name);
        recipe->parameters[recipe->parameter_count++] = name;
    }
    ebb_expect(parser, ")");
}

static int64_t stated_or(int64_t own, int64_t other)
{
    return own != EBB_UNSTATED ? own : other;
}

/* Terms at the end of a step are the call's too. An undo is never too late, so it expires only if
 * both have an `expires` of their own. */
static void share_terms(struct ebb_terms *call, struct ebb_terms *undo)
{
    call->retry = stated_or(call->retry, undo->retry);
    call->timeout = stated_or(call->timeout, undo->timeout);
    undo->timeout = stated_or(undo->timeout, call->timeout);
    if (call->expires == EBB_UNSTATED) {
        call->expires = undo->expires;
        undo->expires = EBB_UNSTATED;
    }
}

static void parse_step(struct ebb_parser *parser, struct ebb_recipe *recipe, size_t *room)
{
    struct ebb_flow_step step = {EBB_TEXT("")};
    size_t at = parser->token.at;
    if (recipe->step_count == EBB_MAX_STEPS)
        ebb_refuse(parser, at, "a flow is limited to %d steps", EBB_MAX_STEPS);
    if (ebb_token_is(&parser->ahead, "=")) {
        step.name = take_new_name(parser, "a name for the step");
        ebb_expect(parser, "=");
    }
    step.action = ebb_parse_action(parser, "call or emit");
    recipe->steps = ebb_parser_grow(parser, recipe->steps, recipe->step_count, room, sizeof step);
    recipe->steps[recipe->step_count++] = step;
    if (!ebb_accept(parser, "undo"))
        return;
    struct ebb_action *undo = recipe->steps[recipe->step_count - 1].undo = ebb_parse_undo(parser);
    if (step.action->intent != NULL && undo->intent != NULL)
        share_terms(&step.action->intent->terms, &undo->intent->terms);
}

void ebb_parse_flow(struct ebb_parser *parser)
{
    struct ebb_recipe *recipe = parser->syntax->recipe = ebb_parser_alloc(parser, sizeof *recipe);
    size_t room = 0;
    parser->context = EBB_IN_FLOW;
    parse_parameters(parser, recipe);
    ebb_expect(parser, "step");
    do
        parse_step(parser, recipe, &room);
    while (ebb_accept(parser, "step"));
    if (!ebb_token_is(&parser->token, "end"))
        ebb_refuse_token(parser, "\"end\" or another step", "step end undo retry timeout expires");
}
