/* The functions that expressions may call. */
#ifndef EBB_FUSION_LANGUAGE_FUNCTIONS_H
#define EBB_FUSION_LANGUAGE_FUNCTIONS_H

#include "fusion/language/evaluate.h"

enum ebb_function_trait {
    EBB_GIVES_TEXT = 1,        /* Always, so a join can find its result through a hash key. */
    EBB_TAKES_ZONE = 2,        /* As a literal second argument. */
    EBB_TAKES_EPC_PATTERN = 4, /* As its second argument. */
};

struct ebb_function {
    const char *name;
    const char *usage;
    size_t least_arguments, most_arguments;
    unsigned traits;
    struct ebb_value (*compute)(const struct ebb_expr *call, struct ebb_scope *scope);
};

/* Ends with a NULL name. */
extern const struct ebb_function ebb_functions[];

#endif
