/* The repository's tables, and reading them. A document is a rule file or an ontology.
 *
 *   (1) A version's text never changes, and one version of a document is its current one.
 *   (2) A document is this node's own if its `to` is empty. Otherwise it is kept for the nodes
 *       below that `to` names, and does not run here.
 *   (3) A document's holder is whoever changed it last: EBB_HELD_BY_PUSH, EBB_HELD_BY_FILES, or
 *       the key of a node above in hexadecimal. */
#ifndef EBB_NODE_REPOSITORY_DOCUMENTS_H
#define EBB_NODE_REPOSITORY_DOCUMENTS_H

#include "core/arena.h"
#include "core/buffer.h"
#include "core/db.h"

#define EBB_HELD_BY_PUSH ""
#define EBB_HELD_BY_FILES "files"

enum { EBB_MAX_DOCUMENT_NAME_BYTES = 255, EBB_HASH_SIZE = 65 };

extern const struct ebb_schema ebb_repository_schema;

/* One version. Its strings are never NULL. */
struct ebb_document {
    const char *to, *name;
    int64_t version;  /* 0 if there is no such document. */
    int64_t previous; /* The version that it replaced, or 0. */
    bool is_current, is_removed;
    const char *problem; /* Why it is set aside, if it is. */
    const char *holder;
    const char *giver;     /* The holder's path or node name. */
    const char *overrides; /* The path of a file of this name that has another text. */
    const char *author, *hash;
    int64_t stored, bytes, statements;
    int64_t rules; /* The statements that `rules list` shows. */
    int64_t touch; /* See ebb_documents_last_touch. */
};

/* A zeroed list is empty and ready. */
struct ebb_document_list {
    struct ebb_document *all;
    size_t count, capacity;
    struct ebb_arena arena;
};

void ebb_document_list_free(struct ebb_document_list *documents);

/* The current version of each, removed or not, in the order in which they are loaded. */
enum ebb_status ebb_documents_list(struct ebb_db *db, const char *to,
                                   struct ebb_document_list *documents, struct ebb_error *error);

/* What a node is to run: the documents for it, and those for its role that have other names. They
 * come in order of name. */
enum ebb_status ebb_documents_assigned(struct ebb_db *db, const char *to, const char *role,
                                       struct ebb_document_list *documents,
                                       struct ebb_error *error);

/* Newest first. */
enum ebb_status ebb_documents_versions(struct ebb_db *db, const char *to, const char *name,
                                       struct ebb_document_list *documents,
                                       struct ebb_error *error);

/* The current version if `version` is 0, in which case there need be none. */
enum ebb_status ebb_document_get(struct ebb_db *db, const char *to, const char *name,
                                 int64_t version, struct ebb_arena *arena,
                                 struct ebb_document *document, struct ebb_error *error);

enum ebb_status ebb_document_text(struct ebb_db *db, const char *hash, struct ebb_arena *arena,
                                  struct ebb_text *text, struct ebb_error *error);

/* A number that grows with each change to any document. */
enum ebb_status ebb_documents_last_touch(struct ebb_db *db, int64_t *touch,
                                         struct ebb_error *error);

/* Whether any document is, or ever was, kept for `to`; with NULL, for any node below. */
enum ebb_status ebb_documents_any_for(struct ebb_db *db, const char *to, bool *any,
                                      struct ebb_error *error);

static inline bool ebb_document_is_in_force(const struct ebb_document *document)
{
    return document->version > 0 && !document->is_removed && document->problem[0] == '\0';
}

enum ebb_status ebb_document_name_check(struct ebb_text name, struct ebb_error *error);

/* Writes the members of its JSON object. */
void ebb_document_describe(struct ebb_buffer *out, const struct ebb_document *document);

#endif
