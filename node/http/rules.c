/* Looking into the running rules, and steering them. All of it runs on the writer's thread. */
#include "node/http/routes.h"

static struct ebb_pipeline *pipeline_of(const struct ebb_exchange *exchange)
{
    return ebb_writer_pipeline(exchange->node->writer);
}

enum ebb_status ebb_route_rules(struct ebb_exchange *exchange, struct ebb_db *db,
                                struct ebb_error *error)
{
    (void)db, (void)error;
    exchange->content_type = EBB_JSON_LINES_TYPE;
    ebb_engine_list(ebb_pipeline_engine(pipeline_of(exchange)), &exchange->reply);
    return EBB_OK;
}

enum ebb_status ebb_route_explain(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    (void)db;
    return ebb_engine_explain(ebb_pipeline_engine(pipeline_of(exchange)), exchange->operand,
                              &exchange->reply, error);
}

enum ebb_status ebb_route_pause(struct ebb_exchange *exchange, struct ebb_db *db,
                                struct ebb_error *error)
{
    (void)db;
    exchange->code = 204;
    return ebb_pipeline_pause(pipeline_of(exchange), exchange->operand, true, error);
}

enum ebb_status ebb_route_resume(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    (void)db;
    exchange->code = 204;
    return ebb_pipeline_pause(pipeline_of(exchange), exchange->operand, false, error);
}
