/* Computes expressions over an event, or over the rows that a rule has matched. */
#ifndef EBB_FUSION_LANGUAGE_EVALUATE_H
#define EBB_FUSION_LANGUAGE_EVALUATE_H

#include "fusion/language/syntax.h"

/* A zeroed scope has nothing bound, and is ready once `not_numeric` is set. */
struct ebb_scope {
    const struct ebb_event *event;
    struct ebb_row *rows[EBB_SLOTS]; /* The values of an empty slot are missing. */
    uint64_t *not_numeric;           /* Counts text that had to be a number and was none. */
    const struct ebb_negotiation *negotiation;
    struct ebb_value (*aggregate)(const struct ebb_expr *call, struct ebb_scope *scope);
    const void *window;     /* For `aggregate`. */
    struct ebb_arena texts; /* Computed ones, until ebb_scope_forget. */
    struct ebb_buffer draft;
};

struct ebb_value ebb_evaluate(const struct ebb_expr *expr, struct ebb_scope *scope);
bool ebb_holds(const struct ebb_expr *expr, struct ebb_scope *scope);

/* Whether all the joint clauses hold, or else all the others. It counts nothing. */
bool ebb_all_hold_quietly(const struct ebb_clause *clauses, bool joint, struct ebb_scope *scope);

/* The value has text, or is missing. */
struct ebb_value ebb_evaluate_text(const struct ebb_expr *expr, struct ebb_scope *scope);

/* False for a missing value, and for text that is no number, which is counted. */
bool ebb_scope_number(struct ebb_scope *scope, struct ebb_value value, double *number);

static inline void ebb_scope_forget(struct ebb_scope *scope)
{
    if (scope->texts.held != scope->texts.room)
        ebb_arena_reset(&scope->texts);
}

void ebb_scope_free(struct ebb_scope *scope);

#endif
