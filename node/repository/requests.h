/* What an operator asks of the repository. Each is an ebb_edits_fn, whose context is a request. */
#ifndef EBB_NODE_REPOSITORY_REQUESTS_H
#define EBB_NODE_REPOSITORY_REQUESTS_H

#include "node/repository/change.h"

enum { EBB_ANY_BASE = -1 };

struct ebb_edit {
    const char *name;
    struct ebb_text text; /* With NULL bytes it is a removal, which may also name one rule. */
    int64_t base;         /* The version that must be in force, or 0 for none. */
};

struct ebb_rules_request {
    struct ebb_edit *edits;
    size_t edit_count;
    int64_t version; /* To roll back to, or 0 for the one before. */
};

/* Stores and removes documents. */
ebb_edits_fn ebb_rules_push;

/* Of the one edit's document or, with no edit, of the last change. A version needs no name where
 * there is only one document. */
ebb_edits_fn ebb_rules_roll_back;

/* A name with no extension is that of a rule file. */
const char *ebb_document_name_complete(const char *name, struct ebb_arena *arena);

#endif
