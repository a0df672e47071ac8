#include "node/repository/files.h"

#include "core/map.h"
#include "core/report.h"
#include "node/policy/audit.h"
#include "node/repository/offers.h"

/* Files of one name in different folders become rules.ebb, rules-2.ebb and so on. */
static const char *name_file(const char *path, struct ebb_map *taken, struct ebb_arena *arena)
{
    const char *slash = strrchr(path, '/'), *base = slash != NULL ? slash + 1 : path;
    const char *dot = strrchr(base, '.'), *extension = dot != NULL ? dot : base + strlen(base);
    struct ebb_buffer name = {0};
    ebb_buffer_add_string(&name, base);
    for (int number = 2; ebb_map_put(taken, ebb_buffer_text(&name))->number++ > 0; number++) {
        ebb_buffer_truncate(&name, (size_t)(extension - base));
        ebb_buffer_printf(&name, "-%d%s", number, extension);
    }
    return ebb_arena_take(arena, &name).bytes;
}

static enum ebb_status take_files(struct ebb_change *change, const void *context,
                                  struct ebb_error *error)
{
    const struct ebb_rule_files *files = context;
    struct ebb_arena *arena = &change->arena;
    struct ebb_offer offer = {EBB_HELD_BY_FILES,
                              ebb_arena_alloc(arena, (files->count + 1) * sizeof *offer.documents),
                              files->count};
    struct ebb_map taken = {0};
    for (size_t i = 0; i < files->count; i++) {
        const struct ebb_rule_source *file = &files->sources[i];
        char *path = ebb_arena_copy(arena, file->name, strlen(file->name) + 1);
        ebb_text_scrub_line(path);
        offer.documents[i] =
            (struct ebb_offered){name_file(path, &taken, arena), path, file->text, ""};
    }
    ebb_map_free(&taken);
    return ebb_offer_take(change, &offer, error);
}

static bool is_stored(const struct ebb_document *document)
{
    return ebb_document_is_in_force(document) && strcmp(document->holder, EBB_HELD_BY_FILES) != 0;
}

static bool is_blamed(const struct ebb_document *document, const struct ebb_error *fault)
{
    const char *name = ebb_document_source_name(document);
    return ebb_document_is_in_force(document) && strncmp(fault->message, name, strlen(name)) == 0 &&
           fault->message[strlen(name)] == ':';
}

/* Finds the stored document to blame if the documents do not load: the one with the fault or, if
 * the fault has no place, any. `*culprit` is NULL if all is well, or if a file is to blame. */
static enum ebb_status find_culprit(struct ebb_change *change, const char **culprit,
                                    struct ebb_error *fault, struct ebb_error *error)
{
    struct ebb_document_list documents = {0};
    struct ebb_rule_files rules = {0};
    const struct ebb_document *blamed = NULL;
    enum ebb_status status = ebb_documents_list(change->db, "", &documents, error);
    for (size_t i = 0; i < documents.count; i++)
        blamed = is_stored(&documents.all[i]) ? &documents.all[i] : blamed;
    if (status == EBB_OK && blamed != NULL)
        status = ebb_change_gather(change, &rules, error);
    if (status != EBB_OK || blamed == NULL || ebb_change_try(change, &rules, fault) == EBB_OK)
        blamed = NULL;
    for (size_t i = 0; blamed != NULL && i < documents.count; i++)
        blamed = is_blamed(&documents.all[i], fault) ? &documents.all[i] : blamed;
    *culprit = blamed != NULL && is_stored(blamed)
                   ? ebb_arena_text(&change->arena, ebb_text_of(blamed->name)).bytes
                   : NULL;
    ebb_rule_files_free(&rules);
    ebb_document_list_free(&documents);
    return status;
}

static bool is_lost_ontology(const struct ebb_edited *outcome)
{
    return outcome->effect == EBB_REMOVED && ebb_source_is_ontology(outcome->name);
}

static enum ebb_status mark_lost_ontologies(struct ebb_change *change, bool removed,
                                            struct ebb_error *error)
{
    for (size_t i = 0; i < change->outcome_count; i++) {
        if (is_lost_ontology(&change->outcomes[i]))
            EBB_TRY(ebb_db_run(change->db, error,
                               "UPDATE rule_documents SET removed = ?, holder = '', giver = ''"
                               " WHERE target = '' AND name = ?",
                               "is", (int64_t)removed, change->outcomes[i].name));
    }
    return EBB_OK;
}

/* Pushed rules must outlive a start without the --ontology that they were written against. */
static enum ebb_status keep_needed_ontologies(struct ebb_change *change, struct ebb_error *error)
{
    struct ebb_error without, with = {EBB_OK};
    const char *culprit = NULL;
    bool any = false;
    for (size_t i = 0; i < change->outcome_count; i++)
        any |= is_lost_ontology(&change->outcomes[i]);
    if (any)
        EBB_TRY(find_culprit(change, &culprit, &without, error));
    if (culprit == NULL)
        return EBB_OK;
    EBB_TRY(mark_lost_ontologies(change, false, error));
    EBB_TRY(find_culprit(change, &(const char *){NULL}, &with, error));
    if (strcmp(with.message, without.message) == 0)
        return mark_lost_ontologies(change, true, error);
    for (size_t i = 0; i < change->outcome_count; i++) {
        if (!is_lost_ontology(&change->outcomes[i]))
            continue;
        ebb_report(EBB_WARNING, "%s is no longer among the files, but is kept since %s needs it",
                   change->outcomes[i].name, culprit);
        change->outcomes[i].effect = EBB_UNCHANGED;
    }
    return EBB_OK;
}

static enum ebb_status note_problem(struct ebb_change *change, const char *name,
                                    const char *problem, struct ebb_error *error)
{
    return ebb_db_run(change->db, error,
                      "UPDATE rule_documents SET problem = ? WHERE target = '' AND name = ?", "ss",
                      problem, name);
}

static enum ebb_status set_aside_culprits(struct ebb_change *change, struct ebb_error *error)
{
    for (;;) {
        struct ebb_error fault;
        const char *culprit;
        EBB_TRY(find_culprit(change, &culprit, &fault, error));
        if (culprit == NULL)
            return EBB_OK;
        fault.message[strcspn(fault.message, "\n")] = '\0';
        EBB_TRY(note_problem(change, culprit, fault.message, error));
    }
}

/* Says what does not run although the operator may think so. With a pipeline, audits it too. */
static enum ebb_status warn(struct ebb_db *db, struct ebb_pipeline *pipeline,
                            struct ebb_error *error)
{
    struct ebb_document_list documents = {0};
    enum ebb_status status = ebb_documents_list(db, "", &documents, error);
    for (size_t i = 0; i < documents.count; i++) {
        const struct ebb_document *document = &documents.all[i];
        if (document->overrides[0] != '\0')
            ebb_report(
                EBB_WARNING, "%s does not run, as %s was %s later; edit or push it to run it",
                document->overrides, document->name, document->is_removed ? "removed" : "replaced");
        if (document->problem[0] == '\0')
            continue;
        ebb_report(EBB_WARNING,
                   "%s is set aside and does not run; mend and push it, or remove it: %s",
                   document->name, document->problem);
        if (pipeline != NULL)
            ebb_audit(pipeline, &(struct ebb_audit_entry){"rules.set-aside", "start", NULL,
                                                          ebb_text_of(document->name),
                                                          ebb_text_of(document->problem)});
    }
    ebb_document_list_free(&documents);
    return status;
}

static enum ebb_status choose_rules(struct ebb_change *change, const struct ebb_rule_files *files,
                                    struct ebb_rule_files *rules, struct ebb_error *error)
{
    EBB_TRY(ebb_change_begin(change, error));
    EBB_TRY(ebb_db_run(change->db, error,
                       "UPDATE rule_documents SET problem = '' WHERE problem != ''", ""));
    EBB_TRY(take_files(change, files, error));
    EBB_TRY(keep_needed_ontologies(change, error));
    EBB_TRY(set_aside_culprits(change, error));
    EBB_TRY(ebb_change_tidy(change, error));
    return ebb_change_gather(change, rules, error);
}

enum ebb_status ebb_repository_open(const struct ebb_pipeline_setup *setup,
                                    const struct ebb_rule_files *files,
                                    struct ebb_pipeline **pipeline, struct ebb_error *error)
{
    struct ebb_change change = {"rules.reload",
                                "start",
                                .to = "",
                                .db = setup->db,
                                .settings = setup->settings,
                                .now = ebb_timekeeper_now(setup->timekeeper)};
    struct ebb_rule_files rules = {0};
    enum ebb_status status = choose_rules(&change, files, &rules, error);
    if (status == EBB_OK)
        status = ebb_pipeline_open(setup, &rules, pipeline, error);
    /* What a node is first started with changes nothing that it had. */
    for (size_t i = 0; status == EBB_OK && change.touch > 1 && i < change.outcome_count; i++)
        ebb_change_announce(&change, &change.outcomes[i], *pipeline);
    if (status == EBB_OK)
        status = warn(setup->db, *pipeline, error);
    ebb_rule_files_free(&rules);
    ebb_change_free(&change);
    return status;
}

static enum ebb_status restore_if_mended(struct ebb_change *change,
                                         const struct ebb_document *document,
                                         struct ebb_error *error)
{
    struct ebb_rule_files rules = {0};
    EBB_TRY(note_problem(change, document->name, "", error));
    enum ebb_status status = ebb_change_gather(change, &rules, error);
    bool loads = status == EBB_OK && ebb_change_try(change, &rules, error) == EBB_OK;
    ebb_rule_files_free(&rules);
    EBB_TRY(status);
    if (!loads)
        return note_problem(change, document->name, document->problem, error);
    return ebb_edit_choose(change, document, document->version,
                           (struct ebb_holding){document->holder, document->giver}, error);
}

static enum ebb_status take_files_again(struct ebb_change *change, const void *files,
                                        struct ebb_error *error)
{
    struct ebb_document_list documents = {0};
    EBB_TRY(take_files(change, files, error));
    enum ebb_status status = ebb_documents_list(change->db, "", &documents, error);
    for (size_t i = 0; status == EBB_OK && i < documents.count; i++) {
        if (documents.all[i].problem[0] != '\0')
            status = restore_if_mended(change, &documents.all[i], error);
    }
    ebb_document_list_free(&documents);
    return status == EBB_OK ? warn(change->db, NULL, error) : status;
}

enum ebb_status ebb_repository_reload(struct ebb_writer *writer, const struct ebb_rule_files *files,
                                      struct ebb_error *error)
{
    struct ebb_change change = {"rules.reload", "reload", .to = "", .reloads = true};
    enum ebb_status status = ebb_change_make(&change, writer, take_files_again, files, error);
    ebb_change_free(&change);
    return status;
}
