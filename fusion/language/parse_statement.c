/* Rules, tracks, dedupes and negotiations. */
#include "fusion/language/grammar.h"

#include "core/memory.h"

enum { LONGEST_NAME = 200, MAX_PAIRS = 1024, DEFAULT_WAIT = 3600000 };

static struct ebb_text name_at(const struct ebb_parser *parser, const struct ebb_token *token)
{
    struct ebb_text name = ebb_text_after(parser->text, token->at);
    name.length = token->kind == EBB_TOKEN_WORD ? ebb_statement_name_length(name) : 0;
    return name;
}

struct ebb_text ebb_parser_peek_name(const struct ebb_parser *parser)
{
    struct ebb_token name = parser->ahead;
    if (ebb_token_is(&parser->token, "ingress"))
        name = ebb_token_at(parser->text, name.at + name.text.length);
    return name_at(parser, &name);
}

bool ebb_parser_skip(struct ebb_parser *parser, struct ebb_text text)
{
    struct ebb_text rest = ebb_text_after(parser->text, parser->token.at);
    if (rest.length < text.length || memcmp(rest.bytes, text.bytes, text.length) != 0 ||
        ebb_statement_name_length(ebb_text_after(rest, text.length)) > 0)
        return false;
    ebb_parser_seek(parser, parser->token.at + text.length);
    return true;
}

struct ebb_text ebb_take_label(struct ebb_parser *parser, const char *what)
{
    struct ebb_text name = name_at(parser, &parser->token);
    if (name.length == 0 || (ebb_text_is(name, "when") && !ebb_token_is(&parser->ahead, "when")))
        ebb_refuse_token(parser, what, "");
    if (name.length > LONGEST_NAME)
        ebb_refuse(parser, parser->token.at, "a name is limited to %d bytes", LONGEST_NAME);
    ebb_parser_seek(parser, parser->token.at + name.length);
    return ebb_arena_text(&parser->syntax->arena, name);
}

/* Each is a field, or NAME = EXPRESSION, or an expression that no action needs to name. */
static size_t parse_keys(struct ebb_parser *parser)
{
    struct ebb_syntax *syntax = parser->syntax;
    size_t before = syntax->key_count;
    do {
        size_t at = parser->token.at;
        struct ebb_column column = {.slots = UINT32_MAX};
        if (ebb_token_is(&parser->ahead, "=")) {
            column.field.key = ebb_take_name(parser, "a name for the key");
            ebb_expect(parser, "=");
        }
        column.key = ebb_parse_expression(parser);
        if (column.field.key.length == 0)
            column.field.key = column.key->kind == EBB_EXPR_FIELD
                                   ? column.key->name.field.key
                                   : ebb_parser_excerpt(parser, at, parser->stop);
        if (column.key->slots == 0)
            ebb_refuse(parser, at, "a key is the name of a part, without quotes");
        if (++syntax->key_count > EBB_MAX_KEYS)
            ebb_refuse(parser, at, "a statement is limited to %d keys", EBB_MAX_KEYS);
        ebb_add_column(parser, column);
    } while (ebb_accept(parser, ","));
    return syntax->key_count - before;
}

static void parse_within(struct ebb_parser *parser, size_t at)
{
    struct ebb_syntax *syntax = parser->syntax;
    syntax->states_within = true;
    syntax->within = ebb_take_duration(parser);
    if (syntax->within != EBB_UNBOUNDED && syntax->duration > 0)
        ebb_refuse(parser, at, "this rule's for, every or over already bounds it; remove within");
}

static void parse_options(struct ebb_parser *parser)
{
    struct ebb_syntax *syntax = parser->syntax;
    size_t at = parser->token.at;
    if (ebb_accept(parser, "within"))
        parse_within(parser, at);
    if (ebb_accept(parser, "having"))
        ebb_parse_having(parser);
    if (ebb_accept(parser, "cooldown"))
        syntax->cooldown = ebb_take_duration(parser);
    if (ebb_accept(parser, "wait"))
        syntax->wait = ebb_take_duration(parser);
    if (ebb_accept(parser, "even")) {
        ebb_expect(parser, "if");
        ebb_expect(parser, "incomplete");
        syntax->even_if_incomplete = true;
    }
}

static void expect_clause(struct ebb_parser *parser, const char *keyword, const char *others)
{
    if (ebb_accept(parser, keyword))
        return;
    if (ebb_token_among(&parser->token, "channel per within having cooldown wait even"))
        ebb_refuse(parser, parser->token.at,
                   "\"%.*s\" is out of place; the order is channel, per, when, within, having, "
                   "cooldown, wait, even if incomplete, then",
                   EBB_QUOTE(parser->token.text));
    ebb_refuse_token(parser, keyword[0] == 'w' ? "\"when\"" : "\"then\"", others);
}

static bool reads(const struct ebb_expr *expr, const struct ebb_field *field)
{
    if (expr->kind == EBB_EXPR_FIELD || expr->kind == EBB_EXPR_COLUMN)
        return ebb_text_equal(expr->name.field.key, field->key);
    for (expr = expr->operands; expr != NULL; expr = expr->next) {
        if (reads(expr, field))
            return true;
    }
    return false;
}

static bool any_reads(const struct ebb_clause *clause, const struct ebb_field *field)
{
    while (clause != NULL && !reads(clause->expr, field))
        clause = clause->next;
    return clause != NULL;
}

/* Whether the stored event might no longer fit the rule once `action` has run. */
static bool undoes_match(const struct ebb_syntax *syntax, const struct ebb_action *action)
{
    if (action->kind != EBB_ACTION_SET)
        return action->kind == EBB_ACTION_DROP;
    for (const struct ebb_assignment *set = action->assignments; set != NULL; set = set->next) {
        if (set->field.kind == EBB_FIELD_TOPIC ||
            any_reads(syntax->patterns[0].clauses, &set->field) ||
            any_reads(syntax->having, &set->field))
            return true;
    }
    return false;
}

/* What an ingress rule emits must follow from the stored event, so that a restart repeats it. */
static void check_ingress(struct ebb_parser *parser)
{
    const struct ebb_syntax *syntax = parser->syntax;
    if (syntax->pattern_count > 1 || syntax->form != EBB_FORM_JOIN)
        ebb_refuse(parser, syntax->patterns[syntax->pattern_count - 1].at,
                   "an ingress rule has one plain pattern; use an ordinary rule for more");
    bool emits = false;
    for (const struct ebb_action *action = syntax->actions; action; action = action->next)
        emits = emits || action->kind == EBB_ACTION_EMIT;
    for (const struct ebb_action *action = syntax->actions; action; action = action->next) {
        if (action->kind != EBB_ACTION_EMIT && syntax->cooldown > 0)
            ebb_refuse(parser, action->at, "cooldown holds back only emit; see also dedupe");
        if (emits && undoes_match(syntax, action))
            ebb_refuse(parser, action->at,
                       "an ingress rule emits, calls and runs from the event as it is stored, and "
                       "after this action none would fit; do that in an ordinary rule instead");
    }
}

static void parse_rule(struct ebb_parser *parser)
{
    struct ebb_syntax *syntax = parser->syntax;
    syntax->name = ebb_take_label(parser, "a name for the rule");
    if (ebb_accept(parser, "channel"))
        syntax->channel = ebb_take_label(parser, "a name for the channel");
    if (ebb_accept(parser, "per"))
        parse_keys(parser);
    expect_clause(parser, "when", "when channel per");
    parser->context = EBB_IN_PATTERN;
    ebb_parse_when(parser);
    parser->context = EBB_IN_MATCH;
    parse_options(parser);
    expect_clause(parser, "then", "then and or next for every over within having cooldown wait");
    ebb_parse_actions(parser);
    if (syntax->kind == EBB_STATEMENT_INGRESS && !parser->failed)
        check_ingress(parser);
}

static void parse_reads(struct ebb_parser *parser)
{
    struct ebb_pattern *pattern = ebb_add_pattern(parser, EBB_TEXT(""), parser->token.at);
    pattern->filter = ebb_take_filter(parser);
    ebb_expect(parser, "by");
    parse_keys(parser);
}

static void parse_track(struct ebb_parser *parser)
{
    struct ebb_syntax *syntax = parser->syntax;
    syntax->kind = EBB_STATEMENT_TRACK;
    syntax->form = EBB_FORM_TRACK;
    syntax->name = ebb_take_label(parser, "a name for the track");
    ebb_expect(parser, "from");
    parse_reads(parser);
    if (ebb_accept(parser, "at"))
        syntax->place_key_count = parse_keys(parser);
    ebb_expect(parser, "gone");
    ebb_expect(parser, "after");
    syntax->duration = ebb_take_period(parser);
    if (ebb_accept(parser, "with")) {
        ebb_expect(parser, "collection");
        syntax->collects = true;
    }
}

static void parse_dedupe(struct ebb_parser *parser)
{
    struct ebb_syntax *syntax = parser->syntax;
    syntax->kind = EBB_STATEMENT_DEDUPE;
    syntax->form = EBB_FORM_DEDUPE;
    parse_reads(parser);
    ebb_expect(parser, "within");
    syntax->duration = ebb_take_duration(parser);

    struct ebb_buffer name = {0};
    ebb_buffer_printf(&name, "dedupe:%s", syntax->patterns[0].filter.bytes);
    for (size_t i = 0; i < syntax->key_count; i++)
        ebb_buffer_printf(&name, "%c%.*s", i == 0 ? ':' : ',',
                          EBB_QUOTE(syntax->columns[EBB_COLUMN_KEYS + i].field.key));
    ebb_text_scrub(name.bytes);
    syntax->name = ebb_arena_take(&syntax->arena, &name);
}

static void add_pair(struct ebb_negotiation *negotiation, struct ebb_text a, struct ebb_text b)
{
    for (size_t i = 0; i < negotiation->count; i++) {
        if (ebb_parts_equal(negotiation->pairs[i][0], a) &&
            ebb_parts_equal(negotiation->pairs[i][1], b))
            return;
    }
    negotiation->pairs = ebb_grow(negotiation->pairs, &negotiation->capacity,
                                  negotiation->count + 1, sizeof *negotiation->pairs);
    negotiation->pairs[negotiation->count][0] = ebb_arena_text(&negotiation->arena, a);
    negotiation->pairs[negotiation->count++][1] = ebb_arena_text(&negotiation->arena, b);
}

static void parse_negotiation(struct ebb_parser *parser, struct ebb_negotiation *negotiation)
{
    do {
        if (negotiation->count == MAX_PAIRS)
            ebb_refuse(parser, parser->token.at, "negotiation is limited to %d pairs", MAX_PAIRS);
        ebb_expect(parser, "(");
        struct ebb_text first = ebb_take_string(parser, "an activity in quotes");
        ebb_expect(parser, ",");
        add_pair(negotiation, first, ebb_take_string(parser, "an activity in quotes"));
        ebb_expect(parser, ")");
    } while (ebb_accept(parser, ","));
    ebb_accept(parser, "end");
}

static void begin(struct ebb_parser *parser, struct ebb_syntax *syntax)
{
    *syntax = (struct ebb_syntax){.kind = EBB_STATEMENT_RULE,
                                  .channel = EBB_TEXT("default"),
                                  .within = EBB_UNBOUNDED,
                                  .wait = DEFAULT_WAIT};
    ebb_arena_expect(&syntax->arena, parser->expected_bytes);
    parser->syntax = syntax;
    parser->start = parser->token.at;
    parser->context = EBB_IN_EVENT;
    parser->column_room = parser->measure_room = parser->pattern_room = parser->owner_count = 0;
    ebb_add_column(parser, (struct ebb_column){{EBB_FIELD_ID, EBB_TEXT("id")}, NULL, UINT32_MAX});
    ebb_add_column(parser,
                   (struct ebb_column){{EBB_FIELD_SOURCE, EBB_TEXT("source")}, NULL, UINT32_MAX});
}

static enum ebb_status finish(struct ebb_parser *parser)
{
    if (parser->failed)
        return parser->error->status;
    struct ebb_text text = {parser->text.bytes + parser->start, parser->stop - parser->start};
    parser->syntax->text = ebb_arena_text(&parser->syntax->arena, text);
    return EBB_OK;
}

enum ebb_status ebb_parse_statement(struct ebb_parser *parser, struct ebb_syntax *syntax,
                                    struct ebb_negotiation *negotiation)
{
    begin(parser, syntax);
    if (ebb_accept(parser, "negotiation")) {
        parse_negotiation(parser, negotiation);
        return finish(parser);
    }
    if (ebb_accept(parser, "rule")) {
        parse_rule(parser);
    } else if (ebb_accept(parser, "ingress")) {
        syntax->kind = EBB_STATEMENT_INGRESS;
        ebb_expect(parser, "rule");
        parse_rule(parser);
    } else if (ebb_accept(parser, "track")) {
        parse_track(parser);
    } else if (ebb_accept(parser, "dedupe")) {
        parse_dedupe(parser);
    } else if (ebb_accept(parser, "flow")) {
        syntax->kind = EBB_STATEMENT_FLOW;
        syntax->name = ebb_take_label(parser, "a name for the flow");
        ebb_parse_flow(parser);
    } else {
        ebb_refuse_token(parser, "rule, ingress rule, track, dedupe, flow or negotiation",
                         "rule ingress track dedupe negotiation flow");
    }
    ebb_expect(parser, "end");
    return finish(parser);
}

enum ebb_status ebb_parse_condition(struct ebb_parser *parser, struct ebb_syntax *syntax,
                                    const struct ebb_expr **expr)
{
    begin(parser, syntax);
    struct ebb_expr *all = ebb_expr_new(parser, EBB_EXPR_AND, 0), *last = NULL;
    do
        last = ebb_expr_append(all, last, ebb_parse_test(parser));
    while (ebb_accept(parser, ","));
    if (parser->token.kind != EBB_TOKEN_END)
        ebb_refuse_token(parser, "an operator", "and or between in matches");
    *expr = all;
    return finish(parser);
}
