/* The `when` of a rule: its patterns, their conditions and the form that they make. */
#include "fusion/language/grammar.h"

#include "core/topic.h"

enum { MAX_WINDOWS_FOR_AN_EVENT = 100000 };

/* Alternatives, each a set of patterns. Sixteen patterns make at most 324. */
struct choice {
    uint16_t *branches;
    size_t count;
};

struct clause_list {
    struct ebb_clause **end;
    size_t equalities, ranges;
};

static enum ebb_clause_stage stage_of(struct ebb_parser *parser, struct clause_list *list,
                                      const struct ebb_expr *expr)
{
    const struct ebb_field *field;
    const struct ebb_expr *literal;
    double least, most;
    if (parser->context == EBB_IN_MATCH || (expr->slots & ~(1U << ebb_own_slot(parser))) != 0)
        return EBB_CLAUSE_JOINT;
    if (ebb_expr_as_equality(expr, &field, &literal) && list->equalities++ < EBB_MAX_INDEXED)
        return EBB_CLAUSE_EQUALITY;
    if (ebb_expr_as_range(expr, &field, &least, &most) && list->ranges++ < EBB_MAX_INDEXED)
        return EBB_CLAUSE_RANGE;
    return EBB_CLAUSE_OWN;
}

/* `and` is as good as a comma: each side is indexed and explained by itself. */
static void add_clauses(struct ebb_parser *parser, struct clause_list *list, struct ebb_expr *expr)
{
    if (parser->failed)
        return;
    if (expr->kind == EBB_EXPR_AND) {
        for (struct ebb_expr *operand = expr->operands; operand != NULL; operand = operand->next)
            add_clauses(parser, list, operand);
        return;
    }
    struct ebb_clause *clause = ebb_parser_alloc(parser, sizeof *clause);
    *clause =
        (struct ebb_clause){expr, expr->at - (uint32_t)parser->start, expr->stop - expr->at,
                            stage_of(parser, list, expr), (uint32_t)parser->syntax->clause_count++};
    if (clause->stage == EBB_CLAUSE_JOINT)
        ebb_bind_columns(parser, expr);
    *list->end = clause;
    list->end = &clause->next;
}

void ebb_parse_having(struct ebb_parser *parser)
{
    struct clause_list list = {&parser->syntax->having};
    do
        add_clauses(parser, &list, ebb_parse_test(parser));
    while (ebb_accept(parser, ","));
}

static void parse_conditions(struct ebb_parser *parser, struct ebb_pattern *pattern)
{
    struct clause_list list = {&pattern->clauses};
    if (!ebb_accept(parser, "("))
        return;
    while (!ebb_token_is(&parser->token, ")")) {
        add_clauses(parser, &list, ebb_parse_test(parser));
        if (!ebb_accept(parser, ","))
            break;
    }
    if (!ebb_accept(parser, ")"))
        ebb_refuse_token(parser, "an operator, \",\" or \")\"", "and or between in matches");
}

struct ebb_pattern *ebb_add_pattern(struct ebb_parser *parser, struct ebb_text name, size_t at)
{
    struct ebb_syntax *syntax = parser->syntax;
    if (syntax->pattern_count == EBB_MAX_PATTERNS) {
        ebb_refuse(parser, at,
                   "the rule is past the limit of %d patterns; split it into rules that feed one "
                   "another",
                   EBB_MAX_PATTERNS);
        syntax->pattern_count--;
    }
    for (size_t i = 0; i < parser->owner_count; i++) {
        if (ebb_text_equal(parser->owners[i].text, name))
            ebb_refuse(parser, parser->owners[i].at,
                       "\"%.*s\" is a later pattern; move this condition there", EBB_QUOTE(name));
    }
    const struct ebb_pattern *namesake = ebb_find_pattern(parser, name);
    struct ebb_pattern pattern = {
        .name = name, .slot = namesake ? namesake->slot : (uint8_t)syntax->pattern_count, .at = at};
    syntax->patterns = ebb_parser_grow(parser, syntax->patterns, syntax->pattern_count,
                                       &parser->pattern_room, sizeof pattern);
    syntax->patterns[syntax->pattern_count] = pattern;
    return &syntax->patterns[syntax->pattern_count++];
}

struct ebb_text ebb_take_filter(struct ebb_parser *parser)
{
    size_t at = parser->token.at;
    if (parser->token.kind != EBB_TOKEN_STRING)
        ebb_refuse_token(parser, "a topic filter in quotes", "latest not is");
    struct ebb_text filter = ebb_take_string(parser, "");
    if (!parser->failed && ebb_filter_check(filter, parser->error) != EBB_OK)
        ebb_refuse_recorded(parser, at);
    return filter;
}

static struct ebb_pattern *begin_pattern(struct ebb_parser *parser)
{
    size_t at = parser->token.at;
    struct ebb_text name = EBB_TEXT("");
    if (ebb_token_is(&parser->ahead, ":")) {
        name = ebb_take_name(parser, "a name for the pattern");
        ebb_expect(parser, ":");
    } else if (parser->token.kind == EBB_TOKEN_WORD && parser->ahead.kind == EBB_TOKEN_STRING &&
               !ebb_token_among(&parser->token, "latest is")) {
        ebb_refuse(parser, at + parser->token.text.length, "expected \":\" after the name \"%.*s\"",
                   EBB_QUOTE(parser->token.text));
    }
    return ebb_add_pattern(parser, name, at);
}

static void parse_next(struct ebb_parser *parser)
{
    struct ebb_syntax *syntax = parser->syntax;
    syntax->form = EBB_FORM_NEXT;
    do {
        struct ebb_pattern *pattern = begin_pattern(parser);
        pattern->filter = syntax->patterns[0].filter;
        pattern->class_name = syntax->patterns[0].class_name;
        if (pattern->slot != syntax->pattern_count - 1)
            ebb_refuse(parser, pattern->at, "an earlier pattern has this name");
        if (parser->token.kind == EBB_TOKEN_STRING)
            ebb_refuse(parser, parser->token.at,
                       "next takes no topic filter: it is that of the first pattern");
        parse_conditions(parser, pattern);
    } while (ebb_accept(parser, "next"));
}

static void parse_every(struct ebb_parser *parser)
{
    struct ebb_syntax *syntax = parser->syntax;
    syntax->form = EBB_FORM_PERIODS;
    syntax->duration = syntax->hop = ebb_take_period(parser);
    if (!ebb_accept(parser, "in"))
        return;
    size_t at = parser->token.at;
    struct ebb_text name = ebb_take_string(parser, "a time zone such as \"Europe/Rome\"");
    if (!parser->failed &&
        ebb_zone_load(name, &syntax->arena, &syntax->zone, parser->error) != EBB_OK)
        ebb_refuse_recorded(parser, at);
}

static void parse_over(struct ebb_parser *parser)
{
    struct ebb_syntax *syntax = parser->syntax;
    size_t at = parser->token.at;
    syntax->form = EBB_FORM_SLIDING;
    if (parser->token.kind == EBB_TOKEN_NUMBER) {
        syntax->window_events = ebb_take_count(parser);
        if (syntax->window_events == 0)
            ebb_refuse(parser, at, "a window holds at least one event");
        if (!ebb_accept(parser, "event"))
            ebb_expect(parser, "events");
        return;
    }
    syntax->duration = ebb_take_period(parser);
    if (!ebb_accept(parser, "every"))
        return;
    syntax->form = EBB_FORM_PERIODS;
    syntax->hop = ebb_take_period(parser);
    if (syntax->duration / syntax->hop > MAX_WINDOWS_FOR_AN_EVENT)
        ebb_refuse(parser, at, "each event would be in more than %d windows; hop less often",
                   MAX_WINDOWS_FOR_AN_EVENT);
}

static void refuse_mixture(struct ebb_parser *parser, size_t at)
{
    ebb_refuse(parser, at,
               "next, for, every and over stand alone in a rule; let it emit an event, and combine "
               "that in a second rule");
}

static void parse_form(struct ebb_parser *parser, enum ebb_role role)
{
    struct ebb_syntax *syntax = parser->syntax;
    struct ebb_token word = parser->token;
    if (!ebb_token_among(&word, "next for every over"))
        return;
    if (syntax->pattern_count > 1 || role == EBB_ROLE_LATEST ||
        (role == EBB_ROLE_ABSENT && !ebb_token_is(&word, "for")))
        refuse_mixture(parser, word.at);
    if (ebb_accept(parser, "next")) {
        parse_next(parser);
    } else if (ebb_accept(parser, "every")) {
        parse_every(parser);
    } else if (ebb_accept(parser, "over")) {
        parse_over(parser);
    } else if (ebb_accept(parser, "for")) {
        syntax->form = role == EBB_ROLE_ABSENT ? EBB_FORM_SILENCE : EBB_FORM_RUN;
        syntax->duration = ebb_take_period(parser);
    }
    if (ebb_token_among(&parser->token, "and or next for every over"))
        refuse_mixture(parser, parser->token.at);
}

static struct choice parse_pattern(struct ebb_parser *parser)
{
    if (parser->syntax->form != EBB_FORM_JOIN)
        refuse_mixture(parser, parser->token.at);
    bool absent = !ebb_token_is(&parser->ahead, ":") && ebb_accept(parser, "not");
    struct ebb_pattern *pattern = begin_pattern(parser);
    struct choice choice = {ebb_parser_alloc(parser, sizeof *choice.branches), 1};
    choice.branches[0] = (uint16_t)(1U << (parser->syntax->pattern_count - 1));
    if (absent || ebb_accept(parser, "not"))
        pattern->role = EBB_ROLE_ABSENT;
    else if (ebb_accept(parser, "latest"))
        pattern->role = EBB_ROLE_LATEST;
    if (ebb_accept(parser, "is")) {
        pattern->filter = EBB_TEXT("#");
        pattern->class_name = ebb_take_class(parser, true);
    } else {
        pattern->filter = ebb_take_filter(parser);
    }
    parse_conditions(parser, pattern);
    parse_form(parser, pattern->role);
    return choice;
}

static struct choice parse_alternatives(struct ebb_parser *parser);

static struct choice parse_group(struct ebb_parser *parser)
{
    if (!ebb_accept(parser, "(") || !ebb_enter(parser))
        return parse_pattern(parser);
    struct choice choice = parse_alternatives(parser);
    ebb_leave(parser);
    ebb_expect(parser, ")");
    return choice;
}

static struct choice parse_combination(struct ebb_parser *parser)
{
    struct choice left = parse_group(parser);
    while (ebb_accept(parser, "and")) {
        struct choice right = parse_group(parser);
        size_t count = left.count * right.count;
        uint16_t *both = ebb_parser_alloc(parser, count * sizeof *both);
        for (size_t i = 0; i < count; i++)
            both[i] = left.branches[i / right.count] | right.branches[i % right.count];
        left = (struct choice){both, count};
    }
    return left;
}

static struct choice parse_alternatives(struct ebb_parser *parser)
{
    struct choice left = parse_combination(parser);
    while (ebb_accept(parser, "or")) {
        struct choice right = parse_combination(parser);
        uint16_t *either = ebb_parser_alloc(parser, (left.count + right.count) * sizeof *either);
        memcpy(either, left.branches, left.count * sizeof *either);
        memcpy(either + left.count, right.branches, right.count * sizeof *either);
        left = (struct choice){either, left.count + right.count};
    }
    return left;
}

static void check_branch(struct ebb_parser *parser, unsigned branch)
{
    const struct ebb_pattern *pattern = NULL;
    unsigned slots = 0;
    bool anchored = false;
    for (; branch != 0; branch &= branch - 1) {
        pattern = &parser->syntax->patterns[__builtin_ctz(branch)];
        if ((slots & 1U << pattern->slot) != 0)
            ebb_refuse(parser, pattern->at,
                       "an earlier pattern has this name; only alternatives of or may share one");
        slots |= 1U << pattern->slot;
        anchored = anchored || pattern->role == EBB_ROLE_EVERY;
    }
    if (!anchored && pattern != NULL)
        ebb_refuse(parser, pattern->at, "%s",
                   pattern->role == EBB_ROLE_LATEST
                       ? "latest needs an event to look back from: a: \"...\" () and b: latest ..."
                       : "not needs a time bound: add \"for 10m\", or join it to an event by and");
}

void ebb_parse_when(struct ebb_parser *parser)
{
    struct ebb_syntax *syntax = parser->syntax;
    struct choice choice = parse_alternatives(parser);
    syntax->branches = choice.branches;
    syntax->branch_count = choice.count;
    for (size_t i = 0; i < choice.count && syntax->form == EBB_FORM_JOIN && !parser->failed; i++)
        check_branch(parser, choice.branches[i]);
}
