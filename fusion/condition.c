#include "fusion/condition.h"

#include <stdlib.h>

#include "core/memory.h"
#include "fusion/language/evaluate.h"
#include "fusion/language/parser.h"

struct ebb_condition {
    struct ebb_syntax syntax;
    const struct ebb_expr *expr;
    struct ebb_scope scope;
    struct ebb_ontology *ontology;
    uint64_t not_numeric;
};

enum ebb_status ebb_condition_compile(struct ebb_text text, const struct ebb_ontology *ontology,
                                      struct ebb_condition **condition, struct ebb_error *error)
{
    struct ebb_rule_source source = {"condition", text.length > 0 ? text : EBB_TEXT("")};
    struct ebb_parser parser;
    EBB_TRY(ebb_parser_start(&parser, &source, error));
    struct ebb_condition *made = ebb_alloc(sizeof *made);
    made->scope.not_numeric = &made->not_numeric;
    parser.ontology = made->ontology = ebb_ontology_hold(ontology);
    parser.lasting_ontology = &made->ontology;
    enum ebb_status status = ebb_parse_condition(&parser, &made->syntax, &made->expr);
    if (status == EBB_OK)
        *condition = made;
    else
        ebb_condition_free(&made);
    return status;
}

bool ebb_condition_holds(struct ebb_condition *condition, const struct ebb_event *event)
{
    ebb_scope_forget(&condition->scope);
    condition->scope.event = event;
    return ebb_holds(condition->expr, &condition->scope);
}

void ebb_condition_free(struct ebb_condition **condition)
{
    if (*condition == NULL)
        return;
    ebb_syntax_free(&(*condition)->syntax);
    ebb_scope_free(&(*condition)->scope);
    ebb_ontology_release(&(*condition)->ontology);
    free(*condition);
    *condition = NULL;
}
