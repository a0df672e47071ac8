#include "node/repository/change.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/json.h"
#include "node/policy/audit.h"

enum { BYTES_AROUND_A_TEXT = 512 }; /* Its name and numbers, on the way to a node below. */

static const char *const effects[] = {"unchanged", "added", "changed", "restored", "removed"};

const char *ebb_document_source_name(const struct ebb_document *document)
{
    return strcmp(document->holder, EBB_HELD_BY_FILES) == 0 ? document->giver : document->name;
}

static enum ebb_status add_source(struct ebb_db *db, const struct ebb_document *document,
                                  struct ebb_rule_files *rules, struct ebb_error *error)
{
    struct ebb_arena arena = {0};
    struct ebb_text text;
    enum ebb_status status = ebb_document_text(db, document->hash, &arena, &text, error);
    ebb_rule_files_add_text(rules, ebb_text_of(ebb_document_source_name(document)), text);
    ebb_arena_free(&arena);
    return status;
}

enum ebb_status ebb_change_gather(struct ebb_change *change, struct ebb_rule_files *rules,
                                  struct ebb_error *error)
{
    struct ebb_document_list documents = {0};
    enum ebb_status status =
        change->to[0] == '\0'
            ? ebb_documents_list(change->db, "", &documents, error)
            : ebb_documents_assigned(change->db, change->to, change->role, &documents, error);
    for (size_t i = 0; status == EBB_OK && i < documents.count; i++) {
        if (ebb_document_is_in_force(&documents.all[i]))
            status = add_source(change->db, &documents.all[i], rules, error);
    }
    ebb_document_list_free(&documents);
    return status;
}

enum ebb_status ebb_change_try(const struct ebb_change *change, const struct ebb_rule_files *rules,
                               struct ebb_error *error)
{
    struct ebb_engine *engine = ebb_engine_new(NULL, NULL);
    struct ebb_engine_settings settings = change->settings->engine;
    if (change->to[0] != '\0') /* The nodes below have services of their own. */
        settings.services = (struct ebb_text){0};
    enum ebb_status status =
        ebb_engine_load(engine, rules->sources, rules->count, &settings, error);
    ebb_engine_free(&engine);
    return status;
}

static enum ebb_status add_own_ontologies(struct ebb_db *db, struct ebb_rule_files *rules,
                                          struct ebb_error *error)
{
    struct ebb_document_list own = {0};
    size_t given = rules->count;
    enum ebb_status status = ebb_documents_list(db, "", &own, error);
    for (size_t i = 0; status == EBB_OK && i < own.count; i++) {
        bool is_wanted =
            ebb_document_is_in_force(&own.all[i]) && ebb_source_is_ontology(own.all[i].name);
        for (size_t j = 0; is_wanted && j < given; j++)
            is_wanted = strcmp(rules->sources[j].name, own.all[i].name) != 0;
        if (is_wanted)
            status = add_source(db, &own.all[i], rules, error);
    }
    ebb_document_list_free(&own);
    return status;
}

/* The nodes below may have ontologies of their own. This node's are the best guess at those. */
static enum ebb_status check_assigned(const struct ebb_change *change, struct ebb_rule_files *rules,
                                      struct ebb_error *error)
{
    size_t bytes = 0, assigned = rules->count;
    for (size_t i = 0; i < rules->count; i++)
        bytes += rules->sources[i].text.length + BYTES_AROUND_A_TEXT;
    if (bytes > EBB_MAX_ASSIGNED_BYTES)
        return ebb_fail(error, EBB_TOO_LARGE, "the documents for %s are limited to 16 MiB together",
                        change->to);
    if (change->force || ebb_change_try(change, rules, error) == EBB_OK)
        return EBB_OK;
    EBB_TRY(add_own_ontologies(change->db, rules, error));
    return rules->count > assigned ? ebb_change_try(change, rules, error) : error->status;
}

static bool has_effect(const struct ebb_change *change)
{
    for (size_t i = 0; i < change->outcome_count; i++) {
        if (change->outcomes[i].effect != EBB_UNCHANGED)
            return true;
    }
    return false;
}

enum ebb_status ebb_change_begin(struct ebb_change *change, struct ebb_error *error)
{
    EBB_TRY(ebb_documents_last_touch(change->db, &change->touch, error));
    change->touch++;
    return EBB_OK;
}

enum ebb_status ebb_change_tidy(struct ebb_change *change, struct ebb_error *error)
{
    if (!has_effect(change))
        return EBB_OK;
    EBB_TRY(ebb_db_run(
        change->db, error,
        "DELETE FROM rule_changes WHERE target = ?1 AND touch NOT IN (SELECT touch"
        " FROM rule_changes WHERE target = ?1 GROUP BY touch ORDER BY touch DESC LIMIT ?2)",
        "si", change->to, (int64_t)EBB_KEPT_VERSIONS));
    EBB_TRY(ebb_db_run(change->db, error,
                       "DELETE FROM rule_texts WHERE hash NOT IN (SELECT hash FROM rule_versions"
                       " UNION SELECT hash FROM rule_offers)",
                       ""));
    if (ebb_db_changes(change->db) == 0)
        return EBB_OK;
    return ebb_db_run(change->db, error,
                      "DELETE FROM rule_statements WHERE hash NOT IN (SELECT hash FROM rule_texts)",
                      "");
}

/* The load comes last, as it is the one step that a savepoint cannot undo. */
static enum ebb_status edit_and_load(struct ebb_change *change, struct ebb_pipeline *pipeline,
                                     ebb_edits_fn *edits, const void *context,
                                     struct ebb_error *error)
{
    EBB_TRY(ebb_change_begin(change, error));
    EBB_TRY(edits(change, context, error));
    EBB_TRY(ebb_change_tidy(change, error));
    if (!has_effect(change) && !change->reloads)
        return EBB_OK;
    struct ebb_rule_files rules = {0};
    enum ebb_status status = ebb_change_gather(change, &rules, error);
    if (status == EBB_OK)
        status = change->to[0] != '\0' ? check_assigned(change, &rules, error)
                 : change->dry_run     ? ebb_change_try(change, &rules, error)
                                       : ebb_pipeline_load(pipeline, &rules, error);
    ebb_rule_files_free(&rules);
    return status;
}

void ebb_change_announce(const struct ebb_change *change, const struct ebb_edited *outcome,
                         struct ebb_pipeline *pipeline)
{
    struct ebb_buffer detail = {0};
    if (outcome->effect == EBB_UNCHANGED)
        return;
    ebb_buffer_printf(&detail, "%s, version %" PRId64 "%s%s", effects[outcome->effect],
                      outcome->version, change->to[0] != '\0' ? ", for " : "", change->to);
    ebb_audit(pipeline,
              &(struct ebb_audit_entry){change->action, change->author, change->address,
                                        ebb_text_of(outcome->name), ebb_buffer_text(&detail)});
    ebb_buffer_free(&detail);
}

static enum ebb_status make_in_savepoint(struct ebb_change *change, struct ebb_pipeline *pipeline,
                                         ebb_edits_fn *edits, const void *context,
                                         struct ebb_error *error)
{
    EBB_TRY(ebb_db_run(change->db, error, "SAVEPOINT change", ""));
    enum ebb_status status = edit_and_load(change, pipeline, edits, context, error);
    if (status == EBB_IO || status == EBB_FULL)
        return status;
    if (status != EBB_OK || change->dry_run)
        EBB_TRY(ebb_db_run(change->db, error, "ROLLBACK TO change", ""));
    EBB_TRY(ebb_db_run(change->db, error, "RELEASE change", ""));
    return status;
}

enum ebb_status ebb_change_make(struct ebb_change *change, struct ebb_writer *writer,
                                ebb_edits_fn *edits, const void *context, struct ebb_error *error)
{
    struct ebb_pipeline *pipeline = ebb_writer_pipeline(writer);
    const struct ebb_writer_setup *setup = ebb_writer_setup_of(writer);
    change->db = setup->db;
    change->settings = setup->settings;
    change->now = ebb_timekeeper_now(setup->timekeeper);
    enum ebb_status status = make_in_savepoint(change, pipeline, edits, context, error);
    if (status == EBB_IO || status == EBB_FULL)
        ebb_writer_abandon(writer, error);
    for (size_t i = 0; status == EBB_OK && !change->dry_run && i < change->outcome_count; i++)
        ebb_change_announce(change, &change->outcomes[i], pipeline);
    return status;
}

void ebb_change_free(struct ebb_change *change)
{
    free(change->outcomes);
    ebb_arena_free(&change->arena);
}

void ebb_change_describe(struct ebb_buffer *out, const struct ebb_change *change)
{
    ebb_json_open(out, NULL, '{');
    ebb_json_bool(out, "dry_run", change->dry_run);
    ebb_json_optional(out, "to", ebb_text_of(change->to));
    ebb_json_open(out, "documents", '[');
    for (size_t i = 0; i < change->outcome_count; i++) {
        ebb_json_open(out, NULL, '{');
        ebb_json_string(out, "name", change->outcomes[i].name);
        ebb_json_integer(out, "version", change->outcomes[i].version);
        ebb_json_string(out, "change", effects[change->outcomes[i].effect]);
        ebb_json_close(out, '}');
    }
    ebb_buffer_add_string(out, "]}\n");
}
