#include "node/repository/documents.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/json.h"
#include "core/memory.h"
#include "fusion/engine.h"

static const char *const steps[] = {
    "CREATE TABLE rule_texts (hash TEXT PRIMARY KEY, text BLOB NOT NULL);"
    "CREATE TABLE rule_statements (hash TEXT NOT NULL, start INTEGER NOT NULL,"
    " stop INTEGER NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (hash, start))"
    " WITHOUT ROWID;"
    "CREATE TABLE rule_versions (target TEXT NOT NULL, name TEXT NOT NULL,"
    " version INTEGER NOT NULL, previous INTEGER NOT NULL, hash TEXT NOT NULL,"
    " holder TEXT NOT NULL, giver TEXT NOT NULL, author TEXT NOT NULL, stored INTEGER NOT NULL,"
    " PRIMARY KEY (target, name, version)) WITHOUT ROWID;"
    "CREATE TABLE rule_documents (target TEXT NOT NULL, name TEXT NOT NULL,"
    " version INTEGER NOT NULL, removed INTEGER NOT NULL, problem TEXT NOT NULL,"
    " holder TEXT NOT NULL, giver TEXT NOT NULL, touch INTEGER NOT NULL,"
    " PRIMARY KEY (target, name)) WITHOUT ROWID;"
    "CREATE INDEX rule_documents_by_touch ON rule_documents (touch);"

    /* What each change replaced: a version, or 0 for none. */
    "CREATE TABLE rule_changes (target TEXT NOT NULL, touch INTEGER NOT NULL, name TEXT NOT NULL,"
    " replaced INTEGER NOT NULL, PRIMARY KEY (target, touch, name)) WITHOUT ROWID;"

    /* See offers.h. */
    "CREATE TABLE rule_offers (holder TEXT NOT NULL, name TEXT NOT NULL, hash TEXT NOT NULL,"
    " giver TEXT NOT NULL, place INTEGER NOT NULL, target TEXT NOT NULL, version INTEGER NOT NULL,"
    " touch INTEGER NOT NULL, PRIMARY KEY (name, holder)) WITHOUT ROWID;"

    /* What each node below last said; see node/network/rollout.c. */
    "CREATE TABLE rule_reports (node BLOB PRIMARY KEY, holdings BLOB NOT NULL,"
    " refused BLOB NOT NULL, reason TEXT NOT NULL, reported INTEGER NOT NULL);",
};

const struct ebb_schema ebb_repository_schema = {"repository", steps, EBB_COUNT(steps)};

#define SELECT_VERSIONS                                                                            \
    "SELECT target, name, v.version, previous, v.version = d.version, removed, problem,"           \
    " iif(v.version = d.version, d.holder, v.holder), iif(v.version = d.version, d.giver,"         \
    " v.giver), (SELECT giver FROM rule_offers o WHERE target = d.target AND name = d.name"        \
    " AND holder = '" EBB_HELD_BY_FILES "' AND (o.hash != v.hash OR removed)), author, hash,"      \
    " stored, (SELECT length(text) FROM rule_texts WHERE hash = v.hash),"                          \
    " (SELECT count(*) FROM rule_statements WHERE hash = v.hash), touch,"                          \
    " (SELECT count(*) FROM rule_statements WHERE hash = v.hash"                                   \
    " AND kind NOT IN ('flow', 'negotiation'))"                                                    \
    " FROM rule_documents d JOIN rule_versions v USING (target, name) "

static const char *keep(struct ebb_arena *arena, struct ebb_rows *rows, int column)
{
    return ebb_arena_text(arena, ebb_rows_text(rows, column)).bytes;
}

static struct ebb_document read_row(struct ebb_rows *rows, struct ebb_arena *arena)
{
    bool is_current = ebb_rows_integer(rows, 4) != 0;
    return (struct ebb_document){.to = keep(arena, rows, 0),
                                 .name = keep(arena, rows, 1),
                                 .version = ebb_rows_integer(rows, 2),
                                 .previous = ebb_rows_integer(rows, 3),
                                 .is_current = is_current,
                                 .is_removed = ebb_rows_integer(rows, 5) != 0,
                                 .problem = is_current ? keep(arena, rows, 6) : "",
                                 .holder = keep(arena, rows, 7),
                                 .giver = keep(arena, rows, 8),
                                 .overrides = is_current ? keep(arena, rows, 9) : "",
                                 .author = keep(arena, rows, 10),
                                 .hash = keep(arena, rows, 11),
                                 .stored = ebb_rows_integer(rows, 12),
                                 .bytes = ebb_rows_integer(rows, 13),
                                 .statements = ebb_rows_integer(rows, 14),
                                 .touch = ebb_rows_integer(rows, 15),
                                 .rules = ebb_rows_integer(rows, 16)};
}

static enum ebb_status read_rows(struct ebb_rows rows, struct ebb_document_list *documents,
                                 struct ebb_error *error)
{
    while (ebb_rows_next(&rows)) {
        documents->all = ebb_grow(documents->all, &documents->capacity, documents->count + 1,
                                  sizeof *documents->all);
        documents->all[documents->count++] = read_row(&rows, &documents->arena);
    }
    return ebb_rows_close(&rows, error);
}

void ebb_document_list_free(struct ebb_document_list *documents)
{
    free(documents->all);
    ebb_arena_free(&documents->arena);
    *documents = (struct ebb_document_list){0};
}

enum ebb_status ebb_documents_list(struct ebb_db *db, const char *to,
                                   struct ebb_document_list *documents, struct ebb_error *error)
{
    return read_rows(ebb_db_query(db,
                                  SELECT_VERSIONS
                                  "WHERE target = ? AND v.version = d.version ORDER BY"
                                  " (SELECT place FROM rule_offers WHERE target = d.target"
                                  " AND name = d.name AND holder = '" EBB_HELD_BY_FILES "')"
                                  " NULLS LAST, name",
                                  "s", to),
                     documents, error);
}

enum ebb_status ebb_documents_assigned(struct ebb_db *db, const char *to, const char *role,
                                       struct ebb_document_list *documents, struct ebb_error *error)
{
    return read_rows(ebb_db_query(db,
                                  SELECT_VERSIONS
                                  "WHERE target IN (?1, ?2) AND v.version = d.version"
                                  " AND NOT removed AND (target = ?1 OR name NOT IN (SELECT name"
                                  " FROM rule_documents WHERE target = ?1 AND NOT removed))"
                                  " ORDER BY name",
                                  "ss", to, role),
                     documents, error);
}

enum ebb_status ebb_documents_versions(struct ebb_db *db, const char *to, const char *name,
                                       struct ebb_document_list *documents, struct ebb_error *error)
{
    return read_rows(
        ebb_db_query(db, SELECT_VERSIONS "WHERE target = ? AND name = ? ORDER BY v.version DESC",
                     "ss", to, name),
        documents, error);
}

enum ebb_status ebb_document_get(struct ebb_db *db, const char *to, const char *name,
                                 int64_t version, struct ebb_arena *arena,
                                 struct ebb_document *document, struct ebb_error *error)
{
    *document = (struct ebb_document){to,          name,         .problem = "", .holder = "",
                                      .giver = "", .author = "", .hash = "",    .overrides = ""};
    struct ebb_rows rows = ebb_db_query(
        db, SELECT_VERSIONS "WHERE target = ? AND name = ? AND v.version = iif(?3, ?3, d.version)",
        "ssi", to, name, version);
    if (ebb_rows_next(&rows))
        *document = read_row(&rows, arena);
    EBB_TRY(ebb_rows_close(&rows, error));
    if (version > 0 && document->version == 0)
        return ebb_fail(error, EBB_NOT_FOUND,
                        "%s has no version %" PRId64 "; \"rules versions\" lists those it has",
                        name, version);
    return EBB_OK;
}

enum ebb_status ebb_document_text(struct ebb_db *db, const char *hash, struct ebb_arena *arena,
                                  struct ebb_text *text, struct ebb_error *error)
{
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT text FROM rule_texts WHERE hash = ?", "s", hash);
    bool found = ebb_rows_next(&rows);
    *text = found ? ebb_arena_text(arena, ebb_rows_blob(&rows, 0)) : EBB_TEXT("");
    EBB_TRY(ebb_rows_close(&rows, error));
    return found ? EBB_OK : ebb_fail(error, EBB_NOT_FOUND, "that version is no longer kept");
}

enum ebb_status ebb_documents_last_touch(struct ebb_db *db, int64_t *touch, struct ebb_error *error)
{
    *touch = 0;
    return ebb_db_integer(db, touch, error, "SELECT max(touch) FROM rule_documents", "");
}

enum ebb_status ebb_documents_any_for(struct ebb_db *db, const char *to, bool *any,
                                      struct ebb_error *error)
{
    int64_t found = 0;
    EBB_TRY(to != NULL
                ? ebb_db_integer(db, &found, error,
                                 "SELECT 1 FROM rule_documents WHERE target = ? LIMIT 1", "s", to)
                : ebb_db_integer(db, &found, error,
                                 "SELECT 1 FROM rule_documents WHERE target > '' LIMIT 1", ""));
    *any = found != 0;
    return EBB_OK;
}

enum ebb_status ebb_document_name_check(struct ebb_text name, struct ebb_error *error)
{
    bool is_plain = name.length > 0 && name.length <= EBB_MAX_DOCUMENT_NAME_BYTES &&
                    ebb_text_clean_length(name) == name.length && name.bytes[0] != '.';
    for (size_t i = 0; is_plain && i < name.length; i++)
        is_plain = strchr("/\t\r\n", name.bytes[i]) == NULL;
    if (!is_plain)
        return ebb_fail(
            error, EBB_INVALID,
            "\"%.*s\" cannot name a document; use a file name such as fridge.ebb, of up "
            "to %d bytes, with no folder and no dot at its start",
            EBB_QUOTE(name), EBB_MAX_DOCUMENT_NAME_BYTES);
    return EBB_OK;
}

static const char *state_of(const struct ebb_document *document)
{
    if (!document->is_current)
        return "earlier";
    if (document->is_removed)
        return "removed";
    if (document->problem[0] != '\0')
        return "set aside";
    return document->to[0] != '\0' ? "assigned" : "running";
}

void ebb_document_describe(struct ebb_buffer *out, const struct ebb_document *document)
{
    ebb_json_string(out, "name", document->name);
    ebb_json_string(out, "kind", ebb_source_is_ontology(document->name) ? "ontology" : "rules");
    ebb_json_optional(out, "to", ebb_text_of(document->to));
    ebb_json_integer(out, "version", document->version);
    ebb_json_string(out, "state", state_of(document));
    ebb_json_optional(out, "problem", ebb_text_of(document->problem));
    ebb_json_string(out, "origin",
                    strcmp(document->holder, EBB_HELD_BY_PUSH) == 0    ? "push"
                    : strcmp(document->holder, EBB_HELD_BY_FILES) == 0 ? "file"
                                                                       : "node");
    ebb_json_optional(out, "from", ebb_text_of(document->giver));
    ebb_json_optional(out, "overrides", ebb_text_of(document->overrides));
    ebb_json_optional(out, "author", ebb_text_of(document->author));
    ebb_json_time(out, "stored", document->stored);
    ebb_json_integer(out, "bytes", document->bytes);
    ebb_json_string(out, "sha256", document->hash);
    ebb_json_integer(out, "statements", document->statements);
    ebb_json_integer(out, "rules", document->rules);
}
