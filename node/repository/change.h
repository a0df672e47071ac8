/* One change to the documents of one target, made of any number of edits.
 *
 *   (1) It takes effect whole or not at all: the tables, the engine, its checkpoint and the audit
 *       are all in the writer's transaction, and a refusal leaves each as it was.
 *   (2) A text that is the current one already makes no new version.
 *
 * It belongs to the writer's thread. */
#ifndef EBB_NODE_REPOSITORY_CHANGE_H
#define EBB_NODE_REPOSITORY_CHANGE_H

#include "node/repository/documents.h"
#include "node/store/writer.h"

enum { EBB_KEPT_VERSIONS = 100, EBB_MAX_ASSIGNED_BYTES = 16 * 1024 * 1024 };

enum ebb_effect { EBB_UNCHANGED, EBB_ADDED, EBB_CHANGED, EBB_RESTORED, EBB_REMOVED };

struct ebb_edited {
    const char *name;
    int64_t version;
    enum ebb_effect effect;
};

/* The caller sets and lends the first group, and zeroes the rest. */
struct ebb_change {
    const char *action; /* These three are for the audit. The address may be NULL. */
    const char *author;
    const char *address;
    const char *to;   /* See documents.h. */
    const char *role; /* Of the node that `to` names, or NULL. */
    bool dry_run;
    bool force;   /* The nodes below are left to check the documents. */
    bool reloads; /* The rules are loaded even if no document has changed. */

    struct ebb_db *db;
    const struct ebb_settings *settings;
    int64_t now;
    int64_t touch;
    bool undoes; /* It takes the last change back, and so is not one to be taken back. */
    struct ebb_edited *outcomes;
    size_t outcome_count, outcome_capacity;
    struct ebb_arena arena;
};

/* Who has a document after an edit. */
struct ebb_holding {
    const char *holder, *giver;
};

#define EBB_PUSHED ((struct ebb_holding){EBB_HELD_BY_PUSH, ""})

typedef enum ebb_status ebb_edits_fn(struct ebb_change *change, const void *context,
                                     struct ebb_error *error);

/* For an EBB_WRITE_RULES job. Makes the edits, then checks them and puts them in force. */
enum ebb_status ebb_change_make(struct ebb_change *change, struct ebb_writer *writer,
                                ebb_edits_fn *edits, const void *context, struct ebb_error *error);
void ebb_change_free(struct ebb_change *change);

/* Appends one JSON object that says what became of each document. */
void ebb_change_describe(struct ebb_buffer *out, const struct ebb_change *change);

/* The parts of ebb_change_make, for a start, which has no pipeline yet. It sets `db`, `settings`
 * and `now` itself. */
enum ebb_status ebb_change_begin(struct ebb_change *change, struct ebb_error *error);
enum ebb_status ebb_change_gather(struct ebb_change *change, struct ebb_rule_files *rules,
                                  struct ebb_error *error);
enum ebb_status ebb_change_try(const struct ebb_change *change, const struct ebb_rule_files *rules,
                               struct ebb_error *error);
enum ebb_status ebb_change_tidy(struct ebb_change *change, struct ebb_error *error);
void ebb_change_announce(const struct ebb_change *change, const struct ebb_edited *outcome,
                         struct ebb_pipeline *pipeline);

/* What messages call a document: the path if a file holds it. */
const char *ebb_document_source_name(const struct ebb_document *document);

/* edits.c. Each `current` is as ebb_document_get gave it in this change. */

enum ebb_status ebb_edit_store_text(struct ebb_change *change, const struct ebb_rule_source *source,
                                    char hash[EBB_HASH_SIZE], struct ebb_error *error);

/* Makes a stored text the document's current one. */
enum ebb_status ebb_edit_put(struct ebb_change *change, const struct ebb_document *current,
                             const char *hash, struct ebb_holding holding, struct ebb_error *error);

/* Makes a version the current one or, with 0, removes the document. */
enum ebb_status ebb_edit_choose(struct ebb_change *change, const struct ebb_document *current,
                                int64_t version, struct ebb_holding holding,
                                struct ebb_error *error);

static inline enum ebb_status ebb_change_get(struct ebb_change *change, const char *name,
                                             struct ebb_document *current, struct ebb_error *error)
{
    return ebb_document_get(change->db, change->to, name, 0, &change->arena, current, error);
}

#endif
