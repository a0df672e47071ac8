/* What the parts of the parser share. */
#ifndef EBB_FUSION_LANGUAGE_GRAMMAR_H
#define EBB_FUSION_LANGUAGE_GRAMMAR_H

#include "fusion/language/parser.h"

/* Tokens: parser.c. A `spelling` is a keyword or a symbol. */

static inline bool ebb_token_is(const struct ebb_token *token, const char *spelling)
{
    return token->text.bytes[0] == spelling[0] && ebb_text_is(token->text, spelling);
}

static inline bool ebb_token_is_name(const struct ebb_token *token)
{
    return token->kind == EBB_TOKEN_WORD || token->kind == EBB_TOKEN_QUOTED;
}

/* `spellings` are separated by spaces. */
bool ebb_token_among(const struct ebb_token *token, const char *spellings);

void ebb_parser_seek(struct ebb_parser *parser, size_t at);
void ebb_parser_next(struct ebb_parser *parser);
void ebb_expect(struct ebb_parser *parser, const char *spelling);

static inline bool ebb_accept(struct ebb_parser *parser, const char *spelling)
{
    if (!ebb_token_is(&parser->token, spelling))
        return false;
    ebb_parser_next(parser);
    return true;
}

void ebb_refuse(struct ebb_parser *parser, size_t at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Refuses with the message that a callee has left in the parser's error. */
void ebb_refuse_recorded(struct ebb_parser *parser, size_t at);

/* Says that `what` was expected here, and suggests one of `spellings` if it is close. */
void ebb_refuse_token(struct ebb_parser *parser, const char *what, const char *spellings);

/* Each enter that gives true is followed by a leave. */
bool ebb_enter(struct ebb_parser *parser);
void ebb_leave(struct ebb_parser *parser);

/* What these return lives in the statement's arena. */
void *ebb_parser_alloc(struct ebb_parser *parser, size_t size);
void *ebb_parser_grow(struct ebb_parser *parser, void *items, size_t count, size_t *room,
                      size_t size);
struct ebb_text ebb_parser_excerpt(struct ebb_parser *parser, size_t from, size_t to);
struct ebb_text ebb_parser_unescape(struct ebb_parser *parser, struct ebb_text written);
struct ebb_text ebb_take_name(struct ebb_parser *parser, const char *what);
struct ebb_text ebb_take_string(struct ebb_parser *parser, const char *what);
int64_t ebb_take_duration(struct ebb_parser *parser); /* forever is EBB_UNBOUNDED. */
int64_t ebb_take_period(struct ebb_parser *parser);   /* Neither zero nor forever. */
int64_t ebb_take_count(struct ebb_parser *parser);

/* Expressions: parse_expression.c. */

struct ebb_expr *ebb_expr_new(struct ebb_parser *parser, enum ebb_expr_kind kind, size_t at);

/* Appends `operand` after `last`, which is NULL for the first, and returns it. */
struct ebb_expr *ebb_expr_append(struct ebb_expr *expr, struct ebb_expr *last,
                                 struct ebb_expr *operand);
struct ebb_expr *ebb_expr_pair(struct ebb_parser *parser, enum ebb_expr_kind kind,
                               struct ebb_expr *first, struct ebb_expr *second);
struct ebb_expr *ebb_parse_expression(struct ebb_parser *parser);
struct ebb_expr *ebb_parse_test(struct ebb_parser *parser); /* It can be true or false. */

/* Names and calls: parse_name.c. */

const struct ebb_pattern *ebb_find_pattern(const struct ebb_parser *parser, struct ebb_text name);
uint8_t ebb_take_slot(struct ebb_parser *parser); /* Of the pattern named here. */
uint8_t ebb_own_slot(const struct ebb_parser *parser);
struct ebb_field ebb_take_field(struct ebb_parser *parser, const char *what);
struct ebb_expr *ebb_field_new(struct ebb_parser *parser, struct ebb_field field, uint8_t slot,
                               size_t at);
struct ebb_expr *ebb_parse_name(struct ebb_parser *parser);
struct ebb_expr *ebb_parse_call(struct ebb_parser *parser);
void ebb_add_column(struct ebb_parser *parser, struct ebb_column column);

/* Makes `expr` read rows instead of the arriving event. */
void ebb_bind_columns(struct ebb_parser *parser, struct ebb_expr *expr);

/* parse_relation.c. NULL if no relation starts here. */
struct ebb_expr *ebb_parse_relation(struct ebb_parser *parser);

/* parse_class.c. The statement depends on the class, and `with_members` on what is under it. */
struct ebb_text ebb_take_class(struct ebb_parser *parser, bool with_members);
void ebb_note_reference(struct ebb_parser *parser, struct ebb_field *field, bool is_quoted,
                        size_t at);

/* parse_pattern.c */
struct ebb_pattern *ebb_add_pattern(struct ebb_parser *parser, struct ebb_text name, size_t at);
struct ebb_text ebb_take_filter(struct ebb_parser *parser);
void ebb_parse_when(struct ebb_parser *parser);
void ebb_parse_having(struct ebb_parser *parser);

/* parse_statement.c. A name that becomes a level of a topic, and so has no odd characters. */
struct ebb_text ebb_take_label(struct ebb_parser *parser, const char *what);

/* parse_action.c */
struct ebb_action *ebb_parse_action(struct ebb_parser *parser, const char *expected);
void ebb_parse_actions(struct ebb_parser *parser);            /* Up to the statement's `end`. */
struct ebb_action *ebb_parse_undo(struct ebb_parser *parser); /* What follows that keyword. */

/* parse_flow.c */
void ebb_parse_flow(struct ebb_parser *parser); /* From its parameters up to its `end`. */
struct ebb_text ebb_take_step_name(struct ebb_parser *parser); /* Of one that has results. */

/* Makes `expr` read the flow's parameters and results, and refuses any other name. */
void ebb_bind_flow_names(struct ebb_parser *parser, struct ebb_expr *expr);

#endif
