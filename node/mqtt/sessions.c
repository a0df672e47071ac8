#include "node/mqtt/sessions.h"

#include "core/memory.h"

/* 23 letters and digits are what every broker must accept. */
#define NEW_CLIENT_ID "'ebbtide' || lower(hex(randomblob(8)))"

static const char *const steps[] = {
    "CREATE TABLE mqtt_sessions (broker TEXT PRIMARY KEY, client_id TEXT NOT NULL,"
    " filters TEXT NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE mqtt_retained (broker TEXT NOT NULL, topic TEXT NOT NULL, digest INTEGER NOT "
    "NULL,"
    " PRIMARY KEY (broker, topic)) WITHOUT ROWID;",
};

const struct ebb_schema ebb_mqtt_schema = {"mqtt", steps, EBB_COUNT(steps)};

enum ebb_status ebb_mqtt_session_load(struct ebb_db *db, const struct ebb_broker *broker,
                                      struct ebb_mqtt_session *session, struct ebb_error *error)
{
    ebb_mqtt_session_free(session);
    struct ebb_rows rows =
        ebb_db_query(db,
                     "INSERT INTO mqtt_sessions VALUES (?1, coalesce(?2, " NEW_CLIENT_ID "),"
                     " '') ON CONFLICT DO UPDATE SET client_id = coalesce(?2, client_id),"
                     " filters = iif(client_id = coalesce(?2, client_id), filters, '')"
                     " RETURNING client_id, filters",
                     "ss", broker->name, broker->client_id);
    while (ebb_rows_next(&rows)) {
        ebb_buffer_add_text(&session->client_id, ebb_rows_text(&rows, 0));
        ebb_buffer_add_text(&session->filters, ebb_rows_text(&rows, 1));
    }
    EBB_TRY(ebb_rows_close(&rows, error));
    rows = ebb_db_query(db, "SELECT topic, digest FROM mqtt_retained WHERE broker = ?", "s",
                        broker->name);
    while (ebb_rows_next(&rows))
        ebb_map_put(&session->retained, ebb_rows_text(&rows, 0))->number =
            ebb_rows_integer(&rows, 1);
    return ebb_rows_close(&rows, error);
}

void ebb_mqtt_session_free(struct ebb_mqtt_session *session)
{
    ebb_buffer_free(&session->client_id);
    ebb_buffer_free(&session->filters);
    ebb_map_free(&session->retained);
}

enum ebb_status ebb_mqtt_session_save_filters(struct ebb_db *db, const char *broker,
                                              struct ebb_text filters, struct ebb_error *error)
{
    return ebb_db_run(db, error, "UPDATE mqtt_sessions SET filters = ? WHERE broker = ?", "ts",
                      filters, broker);
}

enum ebb_status ebb_mqtt_session_save_retained(struct ebb_db *db, const char *broker,
                                               const struct ebb_map *changed,
                                               struct ebb_error *error)
{
    for (size_t i = 0; i < changed->count; i++)
        EBB_TRY(ebb_db_run(db, error, "REPLACE INTO mqtt_retained VALUES (?, ?, ?)", "sti", broker,
                           changed->entries[i].key, changed->entries[i].number));
    return EBB_OK;
}

enum ebb_status ebb_mqtt_sessions_renew(struct ebb_db *db, struct ebb_error *error)
{
    return ebb_db_run(db, error,
                      "UPDATE mqtt_sessions SET filters = '', client_id = " NEW_CLIENT_ID, "");
}

static bool is_read_from(const struct ebb_brokers *brokers, struct ebb_text name)
{
    for (size_t i = 0; i < brokers->count; i++) {
        if (ebb_text_is(name, brokers->all[i]->name))
            return brokers->all[i]->filters.length > 0;
    }
    return false;
}

/* The row stays, so that a broker that is configured again finds its session. */
enum ebb_status ebb_mqtt_sessions_release_others(struct ebb_db *db, struct ebb_pipeline *pipeline,
                                                 const struct ebb_brokers *brokers,
                                                 struct ebb_error *error)
{
    struct ebb_child_report last;
    struct ebb_rows rows = ebb_db_query(db, "SELECT broker FROM mqtt_sessions", "");
    while (ebb_rows_next(&rows)) {
        struct ebb_text name = ebb_rows_text(&rows, 0);
        if (!is_read_from(brokers, name) &&
            ebb_engine_last_heard(ebb_pipeline_engine(pipeline), name.bytes, &last))
            ebb_pipeline_hear(pipeline, name.bytes, EBB_TEXT(""), &(struct ebb_horizons){0});
    }
    return ebb_rows_close(&rows, error);
}
