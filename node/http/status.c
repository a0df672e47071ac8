/* What a node says about itself. */
#include <inttypes.h>

#include "core/clock.h"
#include "core/json.h"
#include "core/memory.h"
#include "node/http/routes.h"

extern const char ebb_openapi_json[];

struct figure {
    const char *name;
    bool is_counter;
    int64_t value;
    const char *help;
};

typedef void figure_fn(struct ebb_buffer *out, const struct figure *figure);

static void write_each(struct ebb_exchange *exchange, const struct figure *figures, size_t count,
                       figure_fn *write)
{
    for (size_t i = 0; i < count; i++)
        write(&exchange->reply, &figures[i]);
}

static void write_call_figures(struct ebb_exchange *exchange, figure_fn *write)
{
    const struct ebb_node *node = exchange->node;
    struct ebb_tunnel_totals calls = ebb_tunnel_totals(node->tunnel);
    struct ebb_session_totals sessions = ebb_sessions_totals(node->sessions, ebb_monotonic_time());
    int64_t refused =
        calls.refused + (node->tunnel_host ? ebb_tunnel_host_refusals(node->tunnel_host) : 0);
    const struct figure figures[] = {
        {"hid_calls", true, calls.calls, "Calls to HIDs"},
        {"failed_hid_calls", true, calls.failed, "Those that got no reply"},
        {"refused_hid_calls", true, refused,
         "Calls from here or from other nodes that found no room"},
        {"sessions", false, sessions.open, "Open sessions of the Network Manager"},
        {"dropped_sessions", true, sessions.expired + sessions.displaced,
         "Those that expired or made way"},
    };
    write_each(exchange, figures, EBB_COUNT(figures), write);
}

static void write_broker_figures(struct ebb_exchange *exchange, figure_fn *write)
{
    struct ebb_mqtt_intake_status each;
    struct ebb_mqtt_counts sum = {0};
    int64_t connected = 0;
    for (size_t i = 0; ebb_mqtt_source(exchange->node->mqtt, i, &each) != NULL; i++) {
        connected += strcmp(each.state, "connecting") != 0 ? 1 : 0;
        ebb_mqtt_counts_add(&sum, &each.counts);
    }
    const struct figure figures[] = {
        {"mqtt_connected", false, connected, "Brokers that are being read from"},
        {"mqtt_messages", true, sum.messages, "Messages taken from brokers"},
        {"mqtt_unreadable", true, sum.unreadable, "Those that could not be read"},
        {"mqtt_untimed", true, sum.untimed, "Events with no readable time in the configured place"},
        {"mqtt_repeated", true, sum.repeated, "Retained messages that had been stored already"},
        {"mqtt_echoes", true, sum.echoes, "Events of this node that came back from a broker"},
    };
    write_each(exchange, figures, EBB_COUNT(figures), write);
}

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

static void write_network_figures(struct ebb_exchange *exchange, const struct ebb_intake *intake,
                                  figure_fn *write)
{
    const struct ebb_attachment *attachment = exchange->node->attachment;
    struct ebb_network_totals totals = ebb_network_totals(ebb_attachment_network(attachment));
    const struct figure figures[] = {
        {"nodes", false, totals.nodes, "Nodes in the network, with this one"},
        {"unreachable_nodes", false, totals.unreachable_nodes, "Those that cannot be reached"},
        {"backlog", false, totals.backlog,
         "Events in the log beyond what the parent has acknowledged"},
        {"forwarded_events", true, totals.sent, "Events sent to a parent, with repeats"},
        {"received_events", true, intake->received, "Events from children that were stored"},
        {"repeated_events", true, intake->received_again, "Those that had been stored already"},
        {"declined_batches", true, totals.declined, "Children's batches that were sent back"},
        {"relayed_frames", true, totals.frames.relayed, "Frames passed on for other nodes"},
        {"unsent_frames", true, totals.frames.unsent, "Frames that found no link or no room"},
        {"unreadable_frames", true, totals.frames.unreadable,
         "Frames that were dropped as unsound"},
        {"refused_callers", true, ebb_attachment_turned_away(attachment),
         "Connections with an unknown key"},
    };
    write_each(exchange, figures, EBB_COUNT(figures), write);
}

/* One list, so that the status and the metrics cannot disagree. */
static void write_figures(struct ebb_exchange *exchange, const struct ebb_writer_state *writer,
                          figure_fn *write)
{
    const struct ebb_node *node = exchange->node;
    const struct ebb_receipt *published = &writer->intake.published;
    struct ebb_delivery_totals delivery = ebb_delivery_totals(node->delivery);
    const struct figure figures[] = {
        {"uptime_seconds", false, (ebb_monotonic_time() - node->started) / 1000,
         "Time since the start"},
        {"events", false, writer->head - writer->space.removed_events, "Events in the log"},
        {"removed_events", true, writer->space.removed_events, "Events that retention removed"},
        {"used_bytes", false, writer->space.used_bytes, "Space that counts against the quota"},
        {"quota_bytes", false, node->settings->quota, "The quota"},
        {"accepted_events", true, published->accepted, "Events taken from publishers"},
        {"duplicate_events", true, published->duplicates, "Retries that were recognised"},
        {"late_events", true, published->late, "Events that came behind the horizon"},
        {"future_events", true, writer->intake.future, "Events too far ahead of the clock"},
        {"dropped_events", true, published->dropped, "Events that ingress rules dropped"},
        {"derived_events", true, writer->intake.derived, "Events that rules made"},
        {"commits", true, writer->commits, "Commits that stored events"},
        {"failed_commits", true, writer->failed_commits, "Transactions that failed"},
        {"refused_requests", true, writer->refused_requests, "Requests that found no room"},
        {"subscriptions", false, delivery.subscriptions, "Durable subscriptions"},
        {"failing_subscriptions", false, delivery.failing, "Those whose last attempt failed"},
        {"streams", false, node->open_streams, "Open streams of server-sent events"},
        {"delivered_events", true, delivery.delivered, "Events that subscribers took"},
        {"failed_deliveries", true, delivery.failed_attempts, "Attempts that failed"},
    };
    write_each(exchange, figures, EBB_COUNT(figures), write);
    write_call_figures(exchange, write);
    if (node->settings->brokers.count > 0)
        write_broker_figures(exchange, write);
    if (node->attachment != NULL)
        write_network_figures(exchange, &writer->intake, write);
}

static void write_member(struct ebb_buffer *out, const struct figure *figure)
{
    ebb_json_integer(out, figure->name, figure->value);
}

static void write_metric(struct ebb_buffer *out, const struct figure *figure)
{
    const char *suffix = figure->is_counter ? "_total" : "";
    ebb_buffer_printf(out, "# HELP ebbtide_%s%s %s.\n", figure->name, suffix, figure->help);
    ebb_buffer_printf(out, "# TYPE ebbtide_%s%s %s\n", figure->name, suffix,
                      figure->is_counter ? "counter" : "gauge");
    ebb_buffer_printf(out, "ebbtide_%s%s %" PRId64 "\n", figure->name, suffix, figure->value);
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
    write_figures(exchange, &writer, write_member);
    write_brokers(exchange);
    ebb_buffer_add_string(out, "}\n");
    return EBB_OK;
}

enum ebb_status ebb_route_metrics(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    (void)db, (void)error;
    struct ebb_writer_state writer = ebb_writer_state(exchange->node->writer);
    exchange->content_type = "text/plain; version=0.0.4; charset=utf-8";
    write_figures(exchange, &writer, write_metric);
    write_metric(&exchange->reply,
                 &(struct figure){"refusing", false, writer.refusal.status != EBB_OK,
                                  "1 while publishers are refused"});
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

enum ebb_status ebb_route_index(struct ebb_exchange *exchange, struct ebb_db *db,
                                struct ebb_error *error)
{
    (void)db, (void)error;
    exchange->content_type = "text/plain; charset=utf-8";
    ebb_buffer_printf(&exchange->reply,
                      "Ebbtide " PACKAGE_VERSION ", node %s\n\n"
                      "/api/v1/openapi.json                           every JSON route\n"
                      "/api/v1/events?last=20                         the newest events\n"
                      "/api/v1/stream                                 events as they come\n"
                      "/api/v1/status, /healthz, /metrics             how the node is doing\n"
                      "/api/v1/peers                                  the nodes of its network\n"
                      "/axis/services/EventManagerPort?wsdl           publish and subscribe\n"
                      "/axis/services/NetworkManagerApplication?wsdl  register and find HIDs\n"
                      "/services/EventSubscriber?wsdl                 what a subscriber serves\n",
                      exchange->node->settings->name);
    return EBB_OK;
}

enum ebb_status ebb_route_openapi(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    (void)db, (void)error;
    ebb_buffer_add_string(&exchange->reply, ebb_openapi_json);
    return EBB_OK;
}
