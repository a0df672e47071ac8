/* What a name that somebody typed stands for: a document, with or without its extension, or one
 * statement in a document. */
#ifndef EBB_NODE_REPOSITORY_NAMES_H
#define EBB_NODE_REPOSITORY_NAMES_H

#include "node/repository/documents.h"

/* A document's whole name always wins. These say what comes next. */
enum ebb_preference {
    EBB_PREFER_DOCUMENT,
    EBB_PREFER_STATEMENT, /* For a removal, which should take the least that it can mean. */
};

struct ebb_named {
    struct ebb_document document; /* Its current version. */
    bool is_statement;            /* Of that version or, failing all else, of an earlier one. */
};

enum ebb_status ebb_name_resolve(struct ebb_db *db, const char *to, const char *name,
                                 enum ebb_preference preference, struct ebb_arena *arena,
                                 struct ebb_named *named, struct ebb_error *error);

/* Where the statement `name` lies in the text of that version. */
enum ebb_status ebb_statement_locate(struct ebb_db *db, const struct ebb_document *document,
                                     const char *name, size_t *start, size_t *stop,
                                     struct ebb_error *error);

/* Appends the lines of ebb_engine_list, which a NUL follows, with the document and version of each
 * statement. */
enum ebb_status ebb_statements_annotate(struct ebb_db *db, struct ebb_text lines,
                                        struct ebb_buffer *out, struct ebb_error *error);

#endif
