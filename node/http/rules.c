/* Looking into the running rules, and steering them. All of it runs on the writer's thread. */
#include "node/http/routes.h"
#include "node/repository/names.h"

static struct ebb_pipeline *pipeline_of(const struct ebb_exchange *exchange)
{
    return ebb_writer_pipeline(exchange->node->writer);
}

enum ebb_status ebb_route_rules(struct ebb_exchange *exchange, struct ebb_db *db,
                                struct ebb_error *error)
{
    struct ebb_buffer lines = {0};
    exchange->content_type = EBB_JSON_LINES_TYPE;
    ebb_engine_list(ebb_pipeline_engine(pipeline_of(exchange)), &lines);
    enum ebb_status status =
        ebb_statements_annotate(db, ebb_buffer_text(&lines), &exchange->reply, error);
    ebb_buffer_free(&lines);
    return status;
}

enum ebb_status ebb_route_explain(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    (void)db;
    return ebb_engine_explain(ebb_pipeline_engine(pipeline_of(exchange)), exchange->operand,
                              &exchange->reply, error);
}

static enum ebb_status switch_channel(struct ebb_exchange *exchange, bool paused,
                                      struct ebb_error *error)
{
    exchange->code = 204;
    EBB_TRY(ebb_pipeline_pause(pipeline_of(exchange), exchange->operand, paused, error));
    ebb_exchange_audit(exchange, paused ? "rules.pause" : "rules.resume", exchange->operand,
                       EBB_TEXT(""));
    return EBB_OK;
}

enum ebb_status ebb_route_pause(struct ebb_exchange *exchange, struct ebb_db *db,
                                struct ebb_error *error)
{
    (void)db;
    return switch_channel(exchange, true, error);
}

enum ebb_status ebb_route_resume(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    (void)db;
    return switch_channel(exchange, false, error);
}
