#include "fusion/engine/likeness.h"

#include <stdlib.h>

#include "fusion/engine/join.h"
#include "fusion/language/lexer.h"

/* Copies a statement's text with gaps. Offsets are from its start. */
struct copy {
    struct ebb_text text;
    size_t done;
    struct ebb_buffer out;
};

static void leave_out(struct copy *copy, size_t from, size_t to)
{
    ebb_buffer_add(&copy->out, copy->text.bytes + copy->done, from - copy->done);
    ebb_buffer_add_char(&copy->out, '\0');
    copy->done = to;
}

static void leave_out_routed(struct copy *copy, const struct ebb_pattern *pattern, size_t origin)
{
    if (pattern->class_name.length == 0) {
        struct ebb_token token = ebb_token_at(copy->text, pattern->at - origin);
        while (token.kind != EBB_TOKEN_STRING)
            token = ebb_token_at(copy->text, token.at + token.text.length);
        leave_out(copy, token.at, token.at + token.text.length);
    }
    for (const struct ebb_clause *clause = pattern->clauses; clause; clause = clause->next) {
        if (clause->stage <= EBB_CLAUSE_RANGE)
            leave_out(copy, clause->expr->at - origin, clause->expr->stop - origin);
    }
}

/* They are all that the actions mean to the rest of a rule. */
static void add_columns(struct ebb_buffer *out, const struct ebb_syntax *syntax)
{
    ebb_put_count(out, syntax->copied_slots);
    for (size_t i = 0; i < syntax->column_count; i++) {
        ebb_put_count(out, syntax->columns[i].slots);
        ebb_put_count(out, syntax->columns[i].field.kind);
        ebb_put_text(out, syntax->columns[i].field.key);
    }
}

struct ebb_text ebb_likeness_of(struct ebb_syntax *syntax, size_t origin)
{
    if (syntax->kind != EBB_STATEMENT_RULE || syntax->form != EBB_FORM_JOIN)
        return EBB_TEXT("");
    struct copy copy = {syntax->text};
    copy.done = ebb_token_at(syntax->text, strlen("rule")).at + syntax->name.length;
    for (size_t i = 0; i < syntax->pattern_count; i++)
        leave_out_routed(&copy, &syntax->patterns[i], origin);
    leave_out(&copy, syntax->actions->at - origin, syntax->text.length);
    add_columns(&copy.out, syntax);
    struct ebb_text likeness = ebb_arena_text(&syntax->arena, ebb_buffer_text(&copy.out));
    ebb_buffer_free(&copy.out);
    return likeness;
}

struct ebb_statement *ebb_first_like(struct ebb_map *firsts, struct ebb_statement *statement)
{
    if (statement->likeness.length == 0)
        return statement;
    struct ebb_map_entry *entry = ebb_map_put(firsts, statement->likeness);
    return entry->pointer = entry->pointer != NULL ? entry->pointer : statement;
}

/* It cannot be refused, since one that is like it was not. */
static void plan_late(struct ebb_statement *statement)
{
    struct ebb_error error;
    size_t at;
    if (ebb_join_plan(&statement->syntax, &statement->own_join, &at, &error) != EBB_OK)
        abort();
}

void ebb_share_plans(struct ebb_statement *const *statements, size_t count)
{
    struct ebb_map firsts = {0};
    for (size_t i = 0; i < count; i++) {
        struct ebb_statement *first = ebb_first_like(&firsts, statements[i]);
        if (first->form == &ebb_join_form && first->own_join == NULL)
            plan_late(first);
        statements[i]->model = &first->syntax;
        statements[i]->join = first->own_join;
    }
    ebb_map_free(&firsts);
}
