/* Writing texts, versions and documents. */
#include <sodium.h>

#include "core/memory.h"
#include "fusion/language/lexer.h"
#include "node/repository/change.h"
#include "node/repository/outline.h"

static enum ebb_status store_outline(struct ebb_db *db, const char *hash, struct ebb_text text,
                                     struct ebb_error *error)
{
    struct ebb_outline outline = {.text = text};
    enum ebb_status status = EBB_OK;
    while (status == EBB_OK && ebb_outline_next(&outline))
        status = ebb_db_run(db, error, "INSERT INTO rule_statements VALUES (?, ?, ?, ?, ?)",
                            "siitt", hash, (int64_t)outline.start, (int64_t)outline.stop,
                            outline.kind, ebb_buffer_text(&outline.name));
    ebb_outline_free(&outline);
    return status;
}

enum ebb_status ebb_edit_store_text(struct ebb_change *change, const struct ebb_rule_source *source,
                                    char hash[EBB_HASH_SIZE], struct ebb_error *error)
{
    unsigned char digest[crypto_hash_sha256_BYTES];
    EBB_TRY(ebb_source_check(source, error));
    crypto_hash_sha256(digest, (const unsigned char *)source->text.bytes, source->text.length);
    sodium_bin2hex(hash, EBB_HASH_SIZE, digest, sizeof digest);
    EBB_TRY(ebb_db_run(change->db, error, "INSERT OR IGNORE INTO rule_texts VALUES (?, ?)", "sb",
                       hash, source->text));
    if (ebb_db_changes(change->db) == 0)
        return EBB_OK;
    return store_outline(change->db, hash, source->text, error);
}

static enum ebb_effect effect_of(const struct ebb_document *current, int64_t version)
{
    if (version == 0)
        return current->is_removed ? EBB_UNCHANGED : EBB_REMOVED;
    if (version == current->version)
        return ebb_document_is_in_force(current) ? EBB_UNCHANGED : EBB_RESTORED;
    return current->version == 0 || current->is_removed ? EBB_ADDED : EBB_CHANGED;
}

enum ebb_status ebb_edit_choose(struct ebb_change *change, const struct ebb_document *current,
                                int64_t version, struct ebb_holding holding,
                                struct ebb_error *error)
{
    struct ebb_edited outcome = {ebb_arena_text(&change->arena, ebb_text_of(current->name)).bytes,
                                 version > 0 ? version : current->version,
                                 effect_of(current, version)};
    change->outcomes = ebb_grow(change->outcomes, &change->outcome_capacity,
                                change->outcome_count + 1, sizeof outcome);
    change->outcomes[change->outcome_count++] = outcome;
    EBB_TRY(ebb_db_run(change->db, error,
                       "REPLACE INTO rule_documents VALUES (?, ?, ?, ?, '', ?, ?, ?)", "ssiissi",
                       change->to, current->name, outcome.version, (int64_t)(version == 0),
                       holding.holder, holding.giver, change->touch));
    /* A rollback that names nothing should never take away what a node was first started with. */
    bool is_first_file = current->version == 0 && strcmp(holding.holder, EBB_HELD_BY_FILES) == 0;
    if (outcome.effect == EBB_UNCHANGED || change->undoes || is_first_file)
        return EBB_OK;
    return ebb_db_run(change->db, error, "INSERT OR IGNORE INTO rule_changes VALUES (?, ?, ?, ?)",
                      "sisi", change->to, change->touch, current->name,
                      current->is_removed ? 0 : current->version);
}

enum ebb_status ebb_edit_put(struct ebb_change *change, const struct ebb_document *current,
                             const char *hash, struct ebb_holding holding, struct ebb_error *error)
{
    if (strcmp(current->hash, hash) == 0)
        return ebb_edit_choose(change, current, current->version, holding, error);
    int64_t last = 0;
    EBB_TRY(ebb_db_integer(change->db, &last, error,
                           "SELECT max(version) FROM rule_versions WHERE target = ? AND name = ?",
                           "ss", change->to, current->name));
    EBB_TRY(ebb_db_run(change->db, error,
                       "INSERT INTO rule_versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", "ssiissssi",
                       change->to, current->name, last + 1, current->version, hash, holding.holder,
                       holding.giver, change->author, change->now));
    EBB_TRY(ebb_db_run(change->db, error,
                       "DELETE FROM rule_versions WHERE target = ? AND name = ? AND version <= ?"
                       " AND version != ?",
                       "ssii", change->to, current->name, last + 1 - EBB_KEPT_VERSIONS,
                       current->version));
    return ebb_edit_choose(change, current, last + 1, holding, error);
}
