/* The interval relations and the operators of the event algebra. Each becomes a list of gaps
 * between instants and comparisons of parts, which is all that the planner needs to know. */
#include "fusion/language/grammar.h"

#include "core/memory.h"
#include "core/suggest.h"

enum shape {
    AFTER,
    MET_BY,
    OVERLAPPED_BY,
    DURING,
    STARTS,
    FINISHES,
    EQUALS,
    SEQUENCE, /* From here on, the algebra. */
    INVOKE,
    SYNC,
    ASYNC,
};

enum { START, END, MOST_BOUNDS = 4 };

static const struct relation {
    const char *name;
    enum shape shape;
    bool converse; /* The other event stands in `shape` to this one. */
    bool ends_freely;
} relations[] = {
    {"after", AFTER},
    {"before", AFTER, true},
    {"met_by", MET_BY},
    {"metby", MET_BY},
    {"meets", MET_BY, true},
    {"overlapped_by", OVERLAPPED_BY, false, true},
    {"overlappedby", OVERLAPPED_BY, false, true},
    {"overlaps", OVERLAPPED_BY, true},
    {"during", DURING},
    {"includes", DURING, true, true},
    {"starts", STARTS},
    {"started_by", STARTS, true, true},
    {"startedby", STARTS, true, true},
    {"finishes", FINISHES},
    {"finished_by", FINISHES, true},
    {"finishedby", FINISHES, true},
    {"equals", EQUALS},
    {"coincides", EQUALS},
    {"sequence", SEQUENCE},
    {"invoke", INVOKE},
    {"sync", SYNC},
    {"async", ASYNC},
};

struct builder {
    struct ebb_parser *parser;
    const struct relation *relation;
    uint8_t own, other;
    int64_t bounds[MOST_BOUNDS];
    size_t bound_count;
    struct ebb_expr *expr, *last;
};

static void add(struct builder *builder, struct ebb_expr *operand)
{
    builder->last = ebb_expr_append(builder->expr, builder->last, operand);
}

/* For "A shape B": least <= A's instant - B's instant <= most. */
static void add_gap(struct builder *builder, int of_a, int of_b, int64_t least, int64_t most)
{
    struct ebb_expr *expr = ebb_expr_new(builder->parser, EBB_EXPR_GAP, builder->expr->at);
    expr->slots = 1U << builder->own | 1U << builder->other;
    if (builder->relation->converse)
        expr->gap = (struct ebb_gap){{builder->own, of_b}, {builder->other, of_a}, -most, -least};
    else
        expr->gap = (struct ebb_gap){{builder->own, of_a}, {builder->other, of_b}, least, most};
    add(builder, expr);
}

static void add_interval_gaps(struct builder *builder)
{
    const int64_t *bounds = builder->bounds, any = EBB_UNBOUNDED;
    size_t count = builder->bound_count;
    int64_t least = count >= 2 ? bounds[0] : 1, most = count == 0 ? any : bounds[count >= 2];
    switch (builder->relation->shape) {
    case AFTER:
        if (count == 1)
            add_gap(builder, START, END, bounds[0], any);
        else
            add_gap(builder, START, END, least < most ? least : most, least < most ? most : least);
        break;
    case MET_BY:
        add_gap(builder, START, END, -bounds[0], bounds[0]);
        break;
    case OVERLAPPED_BY:
        add_gap(builder, START, START, 1, any);
        add_gap(builder, END, END, 1, any);
        add_gap(builder, START, END, -most, -least);
        break;
    case DURING:
        add_gap(builder, START, START, least, most);
        add_gap(builder, END, END, count == 4 ? -bounds[3] : -most,
                count == 4 ? -bounds[2] : -least);
        break;
    case STARTS:
        add_gap(builder, START, START, -bounds[0], bounds[0]);
        add_gap(builder, END, END, -any, -1);
        break;
    case FINISHES:
        add_gap(builder, END, END, -bounds[0], bounds[0]);
        add_gap(builder, START, START, 1, any);
        break;
    default:
        add_gap(builder, START, START, -bounds[0], bounds[0]);
        add_gap(builder, END, END, -bounds[count == 2], bounds[count == 2]);
    }
}

static struct ebb_expr *add_pair(struct builder *builder, enum ebb_expr_kind kind,
                                 struct ebb_field field)
{
    struct ebb_parser *parser = builder->parser;
    size_t at = builder->expr->at;
    add(builder, ebb_expr_pair(parser, kind, ebb_field_new(parser, field, builder->other, at),
                               ebb_field_new(parser, field, builder->own, at)));
    return builder->last;
}

static void add_comparison(struct builder *builder, const char *key, enum ebb_comparison comparison)
{
    struct ebb_field field = {strcmp(key, "time") == 0 ? EBB_FIELD_TIME : EBB_FIELD_PART,
                              ebb_text_of(key)};
    add_pair(builder, EBB_EXPR_COMPARE, field)->comparison = comparison;
}

static void add_algebra(struct builder *builder)
{
    enum shape shape = builder->relation->shape;
    if (shape == ASYNC)
        add_comparison(builder, "time", EBB_UNEQUAL);
    else
        add_gap(builder, START, START, shape == SYNC ? 0 : 1, shape == SYNC ? 0 : EBB_UNBOUNDED);
    add_comparison(builder, shape == SEQUENCE ? "Location" : "Type", EBB_EQUAL);
    if (shape == INVOKE)
        add_comparison(builder, "Domain", EBB_EQUAL);
    if (shape < SYNC)
        return;
    add_comparison(builder, "Alias", EBB_UNEQUAL);
    add_comparison(builder, "Location", EBB_UNEQUAL);
    add_pair(builder, EBB_EXPR_NEGOTIATED,
             (struct ebb_field){EBB_FIELD_PART, EBB_TEXT("Stimulation")});
    builder->parser->syntax->negotiates_at = builder->expr->at - builder->parser->start + 1;
}

static void parse_bounds(struct builder *builder)
{
    static const size_t most_bounds[] = {2, 1, 2, 4, 1, 1, 2, 0, 0, 0, 0};
    static const char *const allowed[] = {"no bounds", "one tolerance", "one or two bounds", "",
                                          "one, two or four bounds"};
    struct ebb_parser *parser = builder->parser;
    enum shape shape = builder->relation->shape;
    bool is_tolerance = shape == MET_BY || shape >= STARTS;
    size_t at = parser->token.at, count = 0;
    if (!ebb_accept(parser, "["))
        return;
    do {
        if (is_tolerance && ebb_token_is(&parser->token, "-"))
            ebb_refuse(parser, parser->token.at, "a tolerance cannot be negative");
        int64_t sign = ebb_accept(parser, "-") ? -1 : 1;
        builder->bounds[count++ % MOST_BOUNDS] = sign * ebb_take_duration(parser);
    } while (ebb_accept(parser, ","));
    ebb_expect(parser, "]");
    if (count > most_bounds[shape] || count == 3)
        ebb_refuse(parser, at, "%s takes %s", builder->relation->name, allowed[most_bounds[shape]]);
    else
        builder->bound_count = count;
}

static const struct relation *find_relation(struct ebb_parser *parser)
{
    struct ebb_token word = parser->token;
    bool named = ebb_token_is_name(&parser->ahead) &&
                 !ebb_token_among(&parser->ahead, "and or not in between matches");
    if (parser->context != EBB_IN_PATTERN || word.kind != EBB_TOKEN_WORD ||
        !(named || ebb_token_is(&parser->ahead, "[")))
        return NULL;
    for (size_t i = 0; i < EBB_COUNT(relations); i++) {
        if (ebb_token_is(&word, relations[i].name))
            return &relations[i];
    }
    if (ebb_token_is(&word, "this"))
        ebb_refuse(parser, word.at, "leave out \"this\"; write, for example, after[0s, 10m] a");
    if (named && ebb_find_pattern(parser, parser->ahead.text) == NULL)
        return NULL;
    struct ebb_suggestion suggestion = {.typed = word.text};
    for (size_t i = 0; i < EBB_COUNT(relations); i++)
        ebb_suggestion_offer(&suggestion, ebb_text_of(relations[i].name));
    if (!named || suggestion.best.length > 0)
        ebb_refuse(parser, word.at, "unknown relation \"%.*s\"%s", EBB_QUOTE(word.text),
                   ebb_suggestion_phrase(&suggestion));
    return NULL;
}

struct ebb_expr *ebb_parse_relation(struct ebb_parser *parser)
{
    struct builder builder = {parser, find_relation(parser), ebb_own_slot(parser)};
    if (builder.relation == NULL)
        return NULL;
    builder.expr = ebb_expr_new(parser, EBB_EXPR_RELATION, parser->token.at);
    builder.expr->ends_freely = builder.relation->ends_freely;
    ebb_parser_next(parser);
    parse_bounds(&builder);
    size_t at = parser->token.at;
    builder.other = ebb_take_slot(parser);
    if (builder.other == builder.own)
        ebb_refuse(parser, at, "a relation names an earlier pattern, not its own");
    if (builder.relation->shape >= SEQUENCE)
        add_algebra(&builder);
    else
        add_interval_gaps(&builder);
    return builder.expr;
}
