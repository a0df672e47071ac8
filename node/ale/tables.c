#include "node/ale/tables.h"

#include <inttypes.h>

#include "core/limits.h"
#include "core/memory.h"
#include "eventmgr/subscriptions.h"

static const char version_1[] =
    "CREATE TABLE ale_specs (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,"
    " topic TEXT NOT NULL, document TEXT NOT NULL);"

    /* Apart from the spec, which would otherwise be written again with each cycle. */
    "CREATE TABLE ale_progress (spec INTEGER PRIMARY KEY, after INTEGER NOT NULL, known BLOB);";

static const char *const steps[] = {version_1};

const struct ebb_schema ebb_ale_schema = {"ale", steps, EBB_COUNT(steps)};

struct topic {
    char bytes[EBB_MAX_TOPIC_BYTES];
    struct ebb_text text;
};

_Static_assert(sizeof EBB_ALE_TOPIC "/" + 3 * (size_t)EBB_ALE_MAX_NAME_BYTES < EBB_MAX_TOPIC_BYTES,
               "any name fits into a topic");

/* Percent-encodes what would make the name more than one literal level. */
static void name_topic(struct ebb_text name, struct topic *topic)
{
    char *end = stpcpy(topic->bytes, EBB_ALE_TOPIC "/");
    for (size_t i = 0; i < name.length; i++) {
        unsigned char c = (unsigned char)name.bytes[i];
        if (c >= ' ' && strchr("/+#%", c) == NULL) {
            *end++ = (char)c;
            continue;
        }
        *end++ = '%';
        *end++ = "0123456789ABCDEF"[c / 16];
        *end++ = "0123456789ABCDEF"[c % 16];
    }
    topic->text = (struct ebb_text){topic->bytes, (size_t)(end - topic->bytes)};
}

static enum ebb_status find(struct ebb_db *db, struct ebb_text name, int64_t *id,
                            struct topic *topic, struct ebb_error *error)
{
    *id = 0;
    EBB_TRY(ebb_db_integer(db, id, error, "SELECT id FROM ale_specs WHERE name = ?", "t", name));
    if (*id == 0 || name.length > EBB_ALE_MAX_NAME_BYTES)
        return ebb_fail(error, EBB_NOT_FOUND, "no ECSpec is named \"%.*s\"", EBB_QUOTE(name));
    name_topic(name, topic);
    return EBB_OK;
}

enum ebb_status ebb_ale_define(struct ebb_db *db, struct ebb_text name, struct ebb_text document,
                               struct ebb_error *error)
{
    if (name.length == 0 || name.length > EBB_ALE_MAX_NAME_BYTES)
        return ebb_fail(error, EBB_INVALID, "specName must have from 1 to %d bytes",
                        EBB_ALE_MAX_NAME_BYTES);
    int64_t id, count = 0;
    struct topic topic;
    enum ebb_status status = find(db, name, &id, &topic, error);
    if (status == EBB_OK)
        return ebb_fail(error, EBB_CONFLICT, "an ECSpec named \"%.*s\" is already defined",
                        EBB_QUOTE(name));
    if (status != EBB_NOT_FOUND)
        return status;
    EBB_TRY(ebb_db_integer(db, &count, error, "SELECT count(*) FROM ale_specs", ""));
    if (count >= EBB_ALE_MAX_SPECS)
        return ebb_fail(error, EBB_TOO_LARGE, "the node is at its limit of %d ECSpecs",
                        EBB_ALE_MAX_SPECS);
    name_topic(name, &topic);
    return ebb_db_run(db, error, "INSERT INTO ale_specs (name, topic, document) VALUES (?, ?, ?)",
                      "ttt", name, topic.text, document);
}

static enum ebb_status forget_progress(struct ebb_db *db, int64_t id, struct ebb_error *error)
{
    return ebb_db_run(db, error, "DELETE FROM ale_progress WHERE spec = ?", "i", id);
}

enum ebb_status ebb_ale_undefine(struct ebb_db *db, struct ebb_text name, struct ebb_error *error)
{
    int64_t id;
    struct topic topic;
    EBB_TRY(find(db, name, &id, &topic, error));
    EBB_TRY(forget_progress(db, id, error));
    EBB_TRY(ebb_db_run(db, error, "DELETE FROM subscriptions WHERE kind = ? AND topic = ?", "it",
                       (int64_t)EBB_TO_DOCUMENT, topic.text));
    return ebb_db_run(db, error, "DELETE FROM ale_specs WHERE id = ?", "i", id);
}

enum ebb_status ebb_ale_subscribe(struct ebb_db *db, struct ebb_text name, struct ebb_text url,
                                  int64_t now, struct ebb_error *error)
{
    int64_t id, others = 0;
    struct topic topic;
    EBB_TRY(find(db, name, &id, &topic, error));
    EBB_TRY(ebb_db_integer(db, &others, error,
                           "SELECT count(*) FROM subscriptions WHERE kind = ? AND topic = ?", "it",
                           (int64_t)EBB_TO_DOCUMENT, topic.text));
    if (others == 0) /* Or a restart would go on from where the last subscriber left. */
        EBB_TRY(forget_progress(db, id, error));
    struct ebb_subscription subscription = EBB_NEW_SUBSCRIPTION;
    subscription.kind = EBB_TO_DOCUMENT;
    subscription.topic = topic.text;
    subscription.target = url;
    subscription.soap_namespace = EBB_TEXT("");
    subscription.created = now;
    bool created;
    EBB_TRY(ebb_subscriptions_add(db, &subscription, &created, error));
    if (!created)
        return ebb_fail(error, EBB_CONFLICT, "that URI is already subscribed to \"%.*s\"",
                        EBB_QUOTE(name));
    return EBB_OK;
}

enum ebb_status ebb_ale_unsubscribe(struct ebb_db *db, struct ebb_text name, struct ebb_text url,
                                    struct ebb_error *error)
{
    int64_t id, removed;
    struct topic topic;
    EBB_TRY(find(db, name, &id, &topic, error));
    EBB_TRY(ebb_subscriptions_remove(db, EBB_TO_DOCUMENT, url, &topic.text, &removed, error));
    if (removed == 0)
        return ebb_fail(error, EBB_CONFLICT, "that URI is not subscribed to \"%.*s\"",
                        EBB_QUOTE(name));
    return EBB_OK;
}

enum ebb_status ebb_ale_topic_of(struct ebb_db *db, struct ebb_text name, struct ebb_arena *arena,
                                 struct ebb_text *topic, struct ebb_error *error)
{
    int64_t id;
    struct topic found;
    EBB_TRY(find(db, name, &id, &found, error));
    *topic = ebb_arena_text(arena, found.text);
    return EBB_OK;
}

enum ebb_status ebb_ale_each_name(struct ebb_db *db, ebb_ale_text_fn *visit, void *context,
                                  struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(db, "SELECT name FROM ale_specs ORDER BY id", "");
    while (ebb_rows_next(&rows))
        visit(context, ebb_rows_text(&rows, 0));
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_ale_each_id(struct ebb_db *db, ebb_ale_id_fn *visit, void *context,
                                struct ebb_error *error)
{
    enum ebb_status status = EBB_OK;
    struct ebb_rows rows = ebb_db_query(db,
                                        "SELECT id, topic IN (SELECT topic FROM subscriptions"
                                        " WHERE kind = ?) FROM ale_specs ORDER BY id",
                                        "i", (int64_t)EBB_TO_DOCUMENT);
    while (status == EBB_OK && ebb_rows_next(&rows))
        status = visit(context, ebb_rows_integer(&rows, 0), ebb_rows_integer(&rows, 1) != 0, error);
    return ebb_rows_finish(&rows, status, error);
}

enum ebb_status ebb_ale_load(struct ebb_db *db, int64_t id, struct ebb_arena *arena,
                             struct ebb_ale_row *row, struct ebb_error *error)
{
    struct ebb_rows rows = ebb_db_query(db,
                                        "SELECT name, topic, document, coalesce(after, ?), known"
                                        " FROM ale_specs LEFT JOIN ale_progress ON spec = id"
                                        " WHERE id = ?",
                                        "ii", (int64_t)EBB_ALE_NO_CYCLE, id);
    *row = (struct ebb_ale_row){.id = id};
    if (ebb_rows_next(&rows)) {
        row->name = ebb_arena_text(arena, ebb_rows_text(&rows, 0));
        row->topic = ebb_arena_text(arena, ebb_rows_text(&rows, 1));
        row->document = ebb_arena_text(arena, ebb_rows_text(&rows, 2));
        row->progress.after = ebb_rows_integer(&rows, 3);
        row->progress.known = ebb_arena_text(arena, ebb_rows_blob(&rows, 4));
    }
    EBB_TRY(ebb_rows_close(&rows, error));
    if (row->name.bytes == NULL)
        return ebb_fail(error, EBB_NOT_FOUND, "there is no ECSpec %" PRId64, id);
    return EBB_OK;
}

enum ebb_status ebb_ale_save_progress(struct ebb_db *db, int64_t id,
                                      const struct ebb_ale_progress *progress,
                                      struct ebb_error *error)
{
    return ebb_db_run(db, error,
                      "INSERT INTO ale_progress SELECT id, ?2, ?3 FROM ale_specs WHERE id = ?1"
                      " ON CONFLICT (spec) DO UPDATE SET after = ?2, known = iif(?4, ?3, known)",
                      "iibi", id, progress->after, progress->known,
                      (int64_t)(progress->known.bytes != NULL));
}
