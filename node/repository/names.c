#include "node/repository/names.h"

#include <inttypes.h>

#include "core/json.h"
#include "core/map.h"
#include "core/suggest.h"

#define FROM_STATEMENTS                                                                            \
    " FROM rule_documents d JOIN rule_versions v USING (target, name)"                             \
    " JOIN rule_statements s USING (hash) "

static struct ebb_text stem_of(const char *name)
{
    const char *dot = strrchr(name, '.');
    return (struct ebb_text){name, dot != NULL ? (size_t)(dot - name) : strlen(name)};
}

/* What a name could mean. Those that are absent have no name. */
struct meanings {
    const char *whole, *stem, *second_stem, *removed_stem;
    const char *holder, *former_holder; /* Of a statement. */
    struct ebb_suggestion suggestion;
};

static enum ebb_status find_documents(struct ebb_db *db, const char *to, const char *name,
                                      struct ebb_arena *arena, struct meanings *meanings,
                                      struct ebb_error *error)
{
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT name, removed FROM rule_documents WHERE target = ?", "s", to);
    while (ebb_rows_next(&rows)) {
        const char *known = ebb_arena_text(arena, ebb_rows_text(&rows, 0)).bytes;
        if (strcmp(known, name) == 0)
            meanings->whole = known;
        else if (ebb_text_is(stem_of(known), name) && ebb_rows_integer(&rows, 1) != 0)
            meanings->removed_stem = known;
        else if (ebb_text_is(stem_of(known), name))
            *(meanings->stem == NULL ? &meanings->stem : &meanings->second_stem) = known;
        ebb_suggestion_offer(&meanings->suggestion,
                             strchr(name, '.') != NULL ? ebb_text_of(known) : stem_of(known));
    }
    return ebb_rows_close(&rows, error);
}

static enum ebb_status find_statements(struct ebb_db *db, const char *to, const char *name,
                                       struct ebb_arena *arena, struct meanings *meanings,
                                       struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(
        db,
        "SELECT s.name, d.name, v.version = d.version AND NOT removed AS present" FROM_STATEMENTS
        "WHERE target = ? AND s.name != '' AND (present OR s.name = ?)"
        " ORDER BY problem = '', touch",
        "ss", to, name);
    while (ebb_rows_next(&rows)) {
        struct ebb_text known = ebb_rows_text(&rows, 0);
        if (ebb_text_is(known, name))
            *(ebb_rows_integer(&rows, 2) != 0 ? &meanings->holder : &meanings->former_holder) =
                ebb_arena_text(arena, ebb_rows_text(&rows, 1)).bytes;
        else
            ebb_suggestion_offer(&meanings->suggestion, ebb_arena_text(arena, known));
    }
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_name_resolve(struct ebb_db *db, const char *to, const char *name,
                                 enum ebb_preference preference, struct ebb_arena *arena,
                                 struct ebb_named *named, struct ebb_error *error)
{
    struct meanings may = {.suggestion.typed = ebb_text_of(name)};
    EBB_TRY(find_documents(db, to, name, arena, &may, error));
    EBB_TRY(find_statements(db, to, name, arena, &may, error));
    const char *chosen = may.whole;
    if (chosen == NULL && may.holder != NULL &&
        (preference == EBB_PREFER_STATEMENT || may.stem == NULL))
        chosen = may.holder;
    if (chosen == NULL && may.second_stem != NULL)
        return ebb_fail(error, EBB_INVALID, "\"%.80s\" could be %s or %s; give the whole name",
                        name, may.stem, may.second_stem);
    if (chosen == NULL)
        chosen = may.stem != NULL           ? may.stem
                 : may.removed_stem != NULL ? may.removed_stem
                                            : may.former_holder;
    if (chosen == NULL)
        return ebb_fail(error, EBB_NOT_FOUND, "there is no document or rule \"%.80s\"%s%s%s", name,
                        to[0] != '\0' ? " that was pushed to " : "", to,
                        ebb_suggestion_phrase(&may.suggestion));
    /* Each meaning has a copy of its own. */
    named->is_statement = chosen == may.holder || chosen == may.former_holder;
    return ebb_document_get(db, to, chosen, 0, arena, &named->document, error);
}

enum ebb_status ebb_statement_locate(struct ebb_db *db, const struct ebb_document *document,
                                     const char *name, size_t *start, size_t *stop,
                                     struct ebb_error *error)
{
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT start, stop FROM rule_statements WHERE hash = ? AND name = ?",
                     "ss", document->hash, name);
    bool found = ebb_rows_next(&rows);
    *start = found ? (size_t)ebb_rows_integer(&rows, 0) : 0;
    *stop = found ? (size_t)ebb_rows_integer(&rows, 1) : 0;
    EBB_TRY(ebb_rows_close(&rows, error));
    if (!found)
        return ebb_fail(error, EBB_NOT_FOUND,
                        "version %" PRId64 " of %s has no rule \"%.80s\", though another has",
                        document->version, document->name, name);
    return EBB_OK;
}

/* From how a statement's line starts to the members that it gains. */
static enum ebb_status read_annotations(struct ebb_db *db, struct ebb_map *annotations,
                                        struct ebb_arena *arena, struct ebb_error *error)
{
    struct ebb_buffer line = {0};
    struct ebb_rows rows =
        ebb_db_query(db,
                     "SELECT s.name, d.name, d.version" FROM_STATEMENTS
                     "WHERE target = '' AND v.version = d.version AND NOT removed AND problem = ''",
                     "");
    while (ebb_rows_next(&rows)) {
        ebb_buffer_truncate(&line, 0);
        ebb_json_open(&line, NULL, '{');
        ebb_json_text(&line, "name", ebb_rows_text(&rows, 0));
        size_t start = line.length;
        ebb_json_text(&line, "document", ebb_rows_text(&rows, 1));
        ebb_json_integer(&line, "version", ebb_rows_integer(&rows, 2));
        ebb_map_put(annotations, (struct ebb_text){line.bytes, start})->pointer =
            ebb_arena_copy(arena, line.bytes + start, line.length - start + 1);
    }
    ebb_buffer_free(&line);
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_statements_annotate(struct ebb_db *db, struct ebb_text lines,
                                        struct ebb_buffer *out, struct ebb_error *error)
{
    struct ebb_map annotations = {0};
    struct ebb_arena arena = {0};
    enum ebb_status status = read_annotations(db, &annotations, &arena, error);
    for (const char *line = lines.bytes, *close; (close = strstr(line, "}\n")) != NULL;
         line = close + strlen("}\n")) {
        const char *kind = strstr(line, ",\"kind\":");
        const struct ebb_map_entry *annotation =
            ebb_text_starts_with((struct ebb_text){kind, (size_t)(close - kind)},
                                 ",\"kind\":\"channel\"")
                ? NULL
                : ebb_map_find(&annotations, (struct ebb_text){line, (size_t)(kind - line)});
        ebb_buffer_add(out, line, (size_t)(close - line));
        ebb_buffer_printf(out, "%s}\n", annotation != NULL ? (char *)annotation->pointer : "");
    }
    ebb_map_free(&annotations);
    ebb_arena_free(&arena);
    return status;
}
