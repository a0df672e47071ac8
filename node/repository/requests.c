#include "node/repository/requests.h"

#include <inttypes.h>

#include "core/map.h"
#include "node/repository/names.h"

const char *ebb_document_name_complete(const char *name, struct ebb_arena *arena)
{
    if (name[0] == '\0' || strchr(name, '.') != NULL)
        return name;
    char *whole = ebb_arena_alloc(arena, strlen(name) + sizeof ".ebb");
    memcpy(stpcpy(whole, name), ".ebb", sizeof ".ebb");
    return whole;
}

static enum ebb_status check_base(const struct ebb_document *current, int64_t base,
                                  struct ebb_error *error)
{
    int64_t present = current->is_removed ? 0 : current->version;
    if (base == EBB_ANY_BASE || base == present)
        return EBB_OK;
    if (present == 0)
        return ebb_fail(error, EBB_CONFLICT,
                        "%s is not at version %" PRId64 ": it has been removed, or never was here",
                        current->name, base);
    if (base == 0)
        return ebb_fail(error, EBB_CONFLICT,
                        "%s exists already, at version %" PRId64
                        "; edit that, or pick another name",
                        current->name, present);
    return ebb_fail(error, EBB_CONFLICT,
                    "%s is at version %" PRId64 ", no longer at %" PRId64
                    "; fetch it again and redo the edit",
                    current->name, present, base);
}

static enum ebb_status put_text(struct ebb_change *change, const struct ebb_document *current,
                                struct ebb_text text, struct ebb_error *error)
{
    char hash[EBB_HASH_SIZE];
    EBB_TRY(
        ebb_edit_store_text(change, &(struct ebb_rule_source){current->name, text}, hash, error));
    return ebb_edit_put(change, current, hash, EBB_PUSHED, error);
}

static enum ebb_status put(struct ebb_change *change, const struct ebb_edit *edit,
                           struct ebb_map *names, struct ebb_error *error)
{
    const char *name = ebb_document_name_complete(edit->name, &change->arena);
    struct ebb_document current;
    EBB_TRY(ebb_document_name_check(ebb_text_of(name), error));
    if (ebb_map_put(names, ebb_text_of(name))->number++ > 0)
        return ebb_fail(error, EBB_INVALID, "two documents are called \"%s\"; rename one", name);
    EBB_TRY(ebb_change_get(change, name, &current, error));
    EBB_TRY(check_base(&current, edit->base, error));
    return put_text(change, &current, edit->text, error);
}

/* The rest of its last line goes with a statement if that is blank. */
static enum ebb_status cut_out(struct ebb_change *change, const struct ebb_document *current,
                               size_t start, size_t stop, struct ebb_error *error)
{
    struct ebb_text text;
    struct ebb_buffer rest = {0};
    EBB_TRY(ebb_document_text(change->db, current->hash, &change->arena, &text, error));
    size_t line_end = stop + strspn(text.bytes + stop, " \t\r");
    ebb_buffer_add(&rest, text.bytes, start);
    ebb_buffer_add_text(&rest,
                        ebb_text_after(text, text.bytes[line_end] == '\n' ? line_end + 1 : stop));
    enum ebb_status status = put_text(change, current, ebb_buffer_text(&rest), error);
    ebb_buffer_free(&rest);
    return status;
}

static enum ebb_status remove_named(struct ebb_change *change, const struct ebb_edit *edit,
                                    struct ebb_error *error)
{
    struct ebb_named named;
    const struct ebb_document *current = &named.document;
    size_t start, stop;
    EBB_TRY(ebb_name_resolve(change->db, change->to, edit->name, EBB_PREFER_STATEMENT,
                             &change->arena, &named, error));
    EBB_TRY(check_base(current, edit->base, error));
    if (current->is_removed)
        return ebb_fail(error, EBB_NOT_FOUND, "%s has been removed already", current->name);
    if (named.is_statement) {
        EBB_TRY(ebb_statement_locate(change->db, current, edit->name, &start, &stop, error));
        if (current->statements > 1)
            return cut_out(change, current, start, stop, error);
    }
    return ebb_edit_choose(change, current, 0, EBB_PUSHED, error);
}

enum ebb_status ebb_rules_push(struct ebb_change *change, const void *context,
                               struct ebb_error *error)
{
    const struct ebb_rules_request *request = context;
    struct ebb_map names = {0};
    enum ebb_status status = EBB_OK;
    for (size_t i = 0; status == EBB_OK && i < request->edit_count; i++) {
        const struct ebb_edit *edit = &request->edits[i];
        status = edit->text.bytes != NULL ? put(change, edit, &names, error)
                                          : remove_named(change, edit, error);
    }
    ebb_map_free(&names);
    return status;
}

/* A version that came from a file or a node above goes back to it, if it still offers it. */
static enum ebb_status return_to(struct ebb_change *change, const struct ebb_document *current,
                                 int64_t version, struct ebb_error *error)
{
    struct ebb_arena *arena = &change->arena;
    struct ebb_holding holding = EBB_PUSHED;
    struct ebb_document earlier;
    if (version == 0)
        return ebb_edit_choose(change, current, 0, holding, error);
    EBB_TRY(
        ebb_document_get(change->db, change->to, current->name, version, arena, &earlier, error));
    struct ebb_rows rows = ebb_db_query(
        change->db,
        "SELECT holder, o.giver FROM rule_versions v JOIN rule_offers o USING (name, holder, hash)"
        " WHERE v.target = ? AND name = ? AND v.version = ?",
        "ssi", change->to, current->name, version);
    if (ebb_rows_next(&rows))
        holding = (struct ebb_holding){ebb_arena_text(arena, ebb_rows_text(&rows, 0)).bytes,
                                       ebb_arena_text(arena, ebb_rows_text(&rows, 1)).bytes};
    EBB_TRY(ebb_rows_close(&rows, error));
    return ebb_edit_choose(change, current, version, holding, error);
}

static enum ebb_status undo_last_change(struct ebb_change *change, struct ebb_error *error)
{
    int64_t last = 0;
    EBB_TRY(ebb_db_integer(change->db, &last, error,
                           "SELECT max(touch) FROM rule_changes WHERE target = ?", "s",
                           change->to));
    if (last == 0)
        return ebb_fail(error, EBB_NOT_FOUND, "there is no change left to roll back");
    change->undoes = true;
    enum ebb_status status = EBB_OK;
    struct ebb_rows rows = ebb_db_query(
        change->db, "SELECT name, replaced FROM rule_changes WHERE target = ? AND touch = ?", "si",
        change->to, last);
    while (status == EBB_OK && ebb_rows_next(&rows)) {
        struct ebb_document current;
        status = ebb_change_get(change, ebb_rows_text(&rows, 0).bytes, &current, error);
        if (status == EBB_OK)
            status = return_to(change, &current, ebb_rows_integer(&rows, 1), error);
    }
    EBB_TRY(ebb_rows_finish(&rows, status, error));
    return ebb_db_run(change->db, error, "DELETE FROM rule_changes WHERE target = ? AND touch = ?",
                      "si", change->to, last);
}

static enum ebb_status roll_back_sole_document(struct ebb_change *change, int64_t version,
                                               struct ebb_error *error)
{
    struct ebb_document_list documents = {0};
    enum ebb_status status = ebb_documents_list(change->db, change->to, &documents, error);
    if (status == EBB_OK)
        status = documents.count == 1
                     ? return_to(change, documents.all, version, error)
                     : ebb_fail(error, EBB_INVALID, "each document has its own versions; name one");
    ebb_document_list_free(&documents);
    return status;
}

enum ebb_status ebb_rules_roll_back(struct ebb_change *change, const void *context,
                                    struct ebb_error *error)
{
    const struct ebb_rules_request *request = context;
    struct ebb_named named;
    const struct ebb_document *current = &named.document;
    if (request->edit_count == 0 && request->version > 0)
        return roll_back_sole_document(change, request->version, error);
    if (request->edit_count == 0)
        return undo_last_change(change, error);
    EBB_TRY(ebb_name_resolve(change->db, change->to, request->edits[0].name, EBB_PREFER_DOCUMENT,
                             &change->arena, &named, error));
    EBB_TRY(check_base(current, request->edits[0].base, error));
    int64_t version = request->version > 0  ? request->version
                      : current->is_removed ? current->version
                                            : current->previous;
    if (version == 0)
        return ebb_fail(error, EBB_CONFLICT,
                        "%s has no version before %" PRId64 "; \"rules remove\" takes it away",
                        current->name, current->version);
    return return_to(change, current, version, error);
}
