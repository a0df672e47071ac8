#include "node/http/figures.h"

#include "core/clock.h"
#include "core/memory.h"
#include "node/ale/service.h"
#include "node/policy/denials.h"
#include "node/reload.h"

static void write_each(struct ebb_exchange *exchange, const struct ebb_figure *figures,
                       size_t count, ebb_figure_fn *write)
{
    for (size_t i = 0; i < count; i++)
        write(&exchange->reply, &figures[i]);
}

static void write_call_figures(struct ebb_exchange *exchange, ebb_figure_fn *write)
{
    const struct ebb_node *node = exchange->node;
    struct ebb_tunnel_totals calls = ebb_tunnel_totals(node->tunnel);
    struct ebb_session_totals sessions = ebb_sessions_totals(node->sessions, ebb_monotonic_time());
    int64_t refused =
        calls.refused + (node->tunnel_host ? ebb_tunnel_host_refusals(node->tunnel_host) : 0);
    const struct ebb_figure figures[] = {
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

static void write_action_figures(struct ebb_exchange *exchange,
                                 const struct ebb_action_counts *counts, ebb_figure_fn *write)
{
    struct ebb_dispatcher_totals totals = ebb_dispatcher_totals(exchange->node->dispatcher);
    struct ebb_unfinished unfinished = ebb_dispatcher_unfinished(exchange->node->dispatcher);
    const struct ebb_figure figures[] = {
        {"calls_waiting", false, unfinished.calls, "Calls to services that have not ended"},
        {"succeeded_calls", true, counts->succeeded_calls, "Calls to services that succeeded"},
        {"failed_calls", true, counts->failed_calls, "Calls to services that failed"},
        {"expired_calls", true, counts->expired_calls, "Failed calls that had expired"},
        {"overflowed_calls", true, counts->overflowed_calls, "Failed calls that found no room"},
        {"failed_call_attempts", true, totals.failed_attempts, "Attempts at calls that failed"},
        {"withheld_actions", true, counts->withheld, "Calls and runs of incomplete matches"},
        {"flows_running", false, unfinished.flows, "Runs of flows that have not ended"},
        {"started_flows", true, counts->started_flows, "Runs that started"},
        {"succeeded_flows", true, counts->succeeded_flows, "Runs that took all their steps"},
        {"failed_flows", true, counts->failed_flows, "Runs that failed"},
        {"cancelled_flows", true, counts->cancelled_flows, "Runs that were cancelled"},
    };
    if (exchange->node->settings->services.count > 0 || unfinished.calls > 0 ||
        counts->started_flows > 0)
        write_each(exchange, figures, EBB_COUNT(figures), write);
}

static void write_policy_figures(struct ebb_exchange *exchange, ebb_figure_fn *write)
{
    struct ebb_denial_totals totals = ebb_denials_totals(exchange->node->denials);
    const struct ebb_figure figures[] = {
        {"denials", true, totals.denied, "Requests and outgoing calls that the policy refused"},
        {"unaudited_denials", true, totals.dropped, "Those with no audit entry of their own"},
    };
    write_each(exchange, figures, EBB_COUNT(figures), write);
}

static void write_broker_figures(struct ebb_exchange *exchange, ebb_figure_fn *write)
{
    struct ebb_mqtt_intake_status each;
    struct ebb_mqtt_counts sum = {0};
    int64_t connected = 0;
    for (size_t i = 0; ebb_mqtt_source(exchange->node->mqtt, i, &each) != NULL; i++) {
        connected += strcmp(each.state, "connecting") != 0 ? 1 : 0;
        ebb_mqtt_counts_add(&sum, &each.counts);
    }
    const struct ebb_figure figures[] = {
        {"mqtt_connected", false, connected, "Brokers that are being read from"},
        {"mqtt_messages", true, sum.messages, "Messages taken from brokers"},
        {"mqtt_unreadable", true, sum.unreadable, "Those that could not be read"},
        {"mqtt_untimed", true, sum.untimed, "Events with no readable time in the configured place"},
        {"mqtt_repeated", true, sum.repeated, "Retained messages that had been stored already"},
        {"mqtt_echoes", true, sum.echoes, "Events of this node that came back from a broker"},
    };
    write_each(exchange, figures, EBB_COUNT(figures), write);
}

static void write_postgres_figures(struct ebb_exchange *exchange, int64_t head,
                                   ebb_figure_fn *write)
{
    struct ebb_postgres_status status = ebb_postgres_status(exchange->node->postgres);
    const struct ebb_figure figures[] = {
        {"postgres_connected", false, status.problem == NULL, "1 while PostgreSQL answers"},
        {"postgres_backlog", false, head - status.position,
         "Events that are yet to be copied there"},
        {"postgres_copied_events", true, status.copied_events, "Events that were copied"},
        {"postgres_missing_events", false, status.missing_events,
         "Events that were removed here and are not there"},
    };
    write_each(exchange, figures, EBB_COUNT(figures), write);
}

static void write_cluster_figures(struct ebb_exchange *exchange, int64_t head, ebb_figure_fn *write)
{
    struct ebb_cluster_totals totals =
        ebb_cluster_view_totals(ebb_cluster_view(exchange->node->cluster), head,
                                ebb_timekeeper_now(exchange->node->timekeeper));
    const int64_t *counts = totals.counts;
    const struct ebb_figure figures[] = {
        {"cluster_connected", false, totals.connected,
         "1 while the node does its part in the cluster"},
        {"workers", false, totals.workers, "Workers that are heard from"},
        {"partitions", false, totals.partitions, "Partitions of the spread rules"},
        {"running_partitions", false, totals.running_partitions, "Those that a worker is running"},
        {"cluster_backlog", false, totals.backlog,
         "Events in the log beyond the slowest partition"},
        {"cluster_lag_seconds", false, totals.lag / 1000, "How far that one's horizon is behind"},
        {"fed_events", true, counts[EBB_CLUSTER_FED], "Events sent to partitions, with repeats"},
        {"cluster_refills", true, counts[EBB_CLUSTER_REFILLS],
         "Times that a partition lacked some"},
        {"worked_events", true, counts[EBB_CLUSTER_TAKEN], "Events that this worker took"},
        {"partition_claims", true, counts[EBB_CLUSTER_CLAIMS],
         "Times that it took a partition over"},
        {"unreadable_parcels", true, counts[EBB_CLUSTER_UNREADABLE],
         "Messages that it could not read"},
        {"cluster_results", true, counts[EBB_CLUSTER_RESULTS],
         "Results of workers that were stored"},
        {"repeated_results", true, counts[EBB_CLUSTER_REPEATED_RESULTS],
         "Those that had been already"},
        {"refused_reports", true, counts[EBB_CLUSTER_REFUSED_REPORTS],
         "Reports of workers that had lost their partition"},
    };
    write_each(exchange, figures, EBB_COUNT(figures), write);
}

static void write_ale_figures(struct ebb_exchange *exchange, ebb_figure_fn *write)
{
    struct ebb_ale_totals totals = ebb_ale_totals(exchange->node->ale);
    const struct ebb_figure figures[] = {
        {"ale_specs", false, totals.specs, "ECSpecs that are defined"},
        {"ale_waiting_calls", false, totals.waiting_calls, "Calls that wait for a report"},
        {"ale_tags", false, totals.tags, "Tags that cycles hold"},
        {"ale_cycles", true, totals.cycles, "Event cycles that have ended"},
        {"ale_unreadable_events", true, totals.unreadable_events, "Readers' events with no tag"},
        {"ale_dropped_reads", true, totals.dropped_reads, "Reads that found no room"},
        {"ale_dropped_members", true, totals.dropped_members, "Tags left out of reports"},
        {"ale_dropped_cycles", true, totals.dropped_cycles, "Cycles whose reports found no room"},
    };
    if (totals.specs > 0 || totals.cycles > 0 || totals.waiting_calls > 0)
        write_each(exchange, figures, EBB_COUNT(figures), write);
}

static void write_network_figures(struct ebb_exchange *exchange, const struct ebb_intake *intake,
                                  ebb_figure_fn *write)
{
    const struct ebb_attachment *attachment = exchange->node->attachment;
    struct ebb_network_totals totals = ebb_network_totals(ebb_attachment_network(attachment));
    const struct ebb_figure figures[] = {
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

void ebb_write_figures(struct ebb_exchange *exchange, const struct ebb_writer_state *writer,
                       ebb_figure_fn *write)
{
    const struct ebb_node *node = exchange->node;
    const struct ebb_receipt *published = &writer->intake.published;
    struct ebb_delivery_totals delivery = ebb_delivery_totals(node->delivery);
    struct ebb_reload_totals reloads = ebb_reload_totals(node->reloader);
    const struct ebb_figure figures[] = {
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
        {"refused_events", true, node->refused_events,
         "Events of requests that were refused, for any cause"},
        {"subscriptions", false, delivery.subscriptions, "Durable subscriptions"},
        {"failing_subscriptions", false, delivery.failing, "Those whose last attempt failed"},
        {"streams", false, node->open_streams, "Open streams of server-sent events"},
        {"delivered_events", true, delivery.delivered, "Events that subscribers took"},
        {"failed_deliveries", true, delivery.failed_attempts, "Attempts that failed"},
        {"reloads", true, reloads.reloads, "Times that the configuration was read again"},
        {"failed_reloads", true, reloads.failures, "Those that were refused"},
        {"settings_needing_restart", false, reloads.need_restart,
         "Changed settings that a reload could not apply"},
    };
    write_each(exchange, figures, EBB_COUNT(figures), write);
    write_call_figures(exchange, write);
    write_action_figures(exchange, &writer->intake.actions, write);
    write_policy_figures(exchange, write);
    write_ale_figures(exchange, write);
    if (exchange->node->postgres != NULL)
        write_postgres_figures(exchange, writer->head, write);
    if (node->cluster != NULL)
        write_cluster_figures(exchange, writer->head, write);
    if (node->settings->brokers.count > 0)
        write_broker_figures(exchange, write);
    if (node->attachment != NULL)
        write_network_figures(exchange, &writer->intake, write);
}
