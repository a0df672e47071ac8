/* What a node says about itself. */
#include "core/json.h"
#include "node/cluster/routes.h"
#include "node/http/figures.h"

extern const char ebb_openapi_json[];

/* Each broker's state, under its name. */
static void write_brokers(struct ebb_exchange *exchange)
{
    struct ebb_mqtt_intake_status each;
    struct ebb_buffer state = {0};
    const struct ebb_broker *broker;
    for (size_t i = 0; (broker = ebb_mqtt_source(exchange->node->mqtt, i, &each)) != NULL; i++) {
        ebb_buffer_truncate(&state, 0);
        ebb_buffer_printf(&state, "%s%s%s", each.state, each.problem.status != EBB_OK ? ": " : "",
                          each.problem.message);
        ebb_json_text(&exchange->reply, broker->name, ebb_buffer_text(&state));
    }
    ebb_buffer_free(&state);
}

static void write_member(struct ebb_buffer *out, const struct ebb_figure *figure)
{
    ebb_json_integer(out, figure->name, figure->value);
}

enum ebb_status ebb_route_status(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    (void)db, (void)error;
    struct ebb_writer_state writer = ebb_writer_state(exchange->node->writer);
    bool refusing = writer.refusal.status != EBB_OK;
    struct ebb_buffer *out = &exchange->reply;
    ebb_json_open(out, NULL, '{');
    ebb_json_string(out, "name", exchange->node->settings->name);
    ebb_json_string(out, "role", exchange->node->settings->role);
    ebb_json_string(out, "version", PACKAGE_VERSION);
    ebb_json_string(out, "state", refusing ? "refusing" : "ok");
    if (refusing)
        ebb_json_string(out, "cause", writer.refusal.message);
    ebb_write_figures(exchange, &writer, write_member);
    write_brokers(exchange);
    if (exchange->node->cluster != NULL)
        ebb_write_cluster_state(exchange->node, out);
    if (exchange->node->postgres != NULL) {
        const char *problem = ebb_postgres_status(exchange->node->postgres).problem;
        ebb_json_string(out, "postgres", problem != NULL ? problem : "connected");
    }
    ebb_buffer_add_string(out, "}\n");
    return EBB_OK;
}

enum ebb_status ebb_route_health(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    (void)db;
    struct ebb_writer_state writer = ebb_writer_state(exchange->node->writer);
    if (writer.refusal.status != EBB_OK)
        return ebb_fail(error, EBB_BUSY, "refusing publishers: %s", writer.refusal.message);
    ebb_buffer_add_string(&exchange->reply, "{\"state\":\"ok\"}\n");
    return EBB_OK;
}

enum ebb_status ebb_route_openapi(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    (void)db, (void)error;
    ebb_buffer_add_string(&exchange->reply, ebb_openapi_json);
    return EBB_OK;
}
