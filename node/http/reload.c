/* POST /api/v1/reload */
#include "node/reload.h"
#include "core/json.h"
#include "node/http/routes.h"

static void add_names(struct ebb_buffer *out, const char *key, struct ebb_strings names)
{
    ebb_json_open(out, key, '[');
    for (size_t i = 0; i < names.count; i++)
        ebb_json_string(out, NULL, names.all[i]);
    ebb_json_close(out, ']');
}

static void reply(void *context, const struct ebb_reload_outcome *outcome)
{
    struct ebb_exchange *exchange = context;
    ebb_json_open(&exchange->reply, NULL, '{');
    add_names(&exchange->reply, "applied", outcome->applied);
    add_names(&exchange->reply, "needs_restart", outcome->need_restart);
    ebb_buffer_add_string(&exchange->reply, "}\n");
    exchange->job.error = outcome->error;
    ebb_exchange_proceed(exchange, outcome->error.status);
}

enum ebb_status ebb_route_reload(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    (void)db;
    struct ebb_reload_request request = {exchange->caller.name, exchange->caller.address, reply,
                                         exchange};
    EBB_TRY(ebb_reload(exchange->node->reloader, &request, error));
    ebb_exchange_hold(exchange);
    return EBB_OK;
}
