#include "node/cluster/routes.h"

#include "core/json.h"
#include "node/cluster/tables.h"

void ebb_write_cluster_state(const struct ebb_node *node, struct ebb_buffer *out)
{
    struct ebb_cluster_totals totals =
        ebb_cluster_view_totals(ebb_cluster_view(node->cluster), 0, 0);
    ebb_json_string(out, "cluster",
                    totals.connected                  ? "connected"
                    : totals.failure.status != EBB_OK ? totals.failure.message
                                                      : "connecting");
}

enum ebb_status ebb_route_cluster(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    (void)db, (void)error;
    static const char *const parts[] = {"none", "central", "feeder", "worker"};
    const struct ebb_node *node = exchange->node;
    struct ebb_buffer *out = &exchange->reply;
    ebb_json_open(out, NULL, '{');
    ebb_json_string(out, "part", parts[node->settings->cluster.part]);
    if (node->cluster != NULL) {
        ebb_json_string(out, "name", node->settings->cluster.name);
        ebb_write_cluster_state(node, out);
        ebb_cluster_view_write(ebb_cluster_view(node->cluster), ebb_writer_state(node->writer).head,
                               ebb_timekeeper_now(node->timekeeper), out);
    }
    ebb_buffer_add_string(out, "}\n");
    return EBB_OK;
}

enum ebb_status ebb_route_forget_feeder(struct ebb_exchange *exchange, struct ebb_db *db,
                                        struct ebb_error *error)
{
    if (exchange->node->settings->cluster.part != EBB_CLUSTER_CENTRE)
        return ebb_fail(error, EBB_CONFLICT, "this node is not the central node of a cluster");
    EBB_TRY(ebb_book_forget_feeder(db, exchange->operand.bytes, exchange->job.submitted, error));
    exchange->code = 204;
    ebb_exchange_audit(exchange, "feeder.forget", exchange->operand, EBB_TEXT(""));
    return EBB_OK;
}
