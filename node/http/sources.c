/* GET /api/v1/sources: when each device was last heard. */
#include "node/http/routes.h"

enum { USUAL_LIMIT = 1000 };

struct inquiry {
    int64_t head;
    int64_t limit;
};

static enum ebb_status read_some(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    const struct inquiry *inquiry = exchange->state;
    struct ebb_sightings *sightings = exchange->node->sightings;
    bool done;
    EBB_TRY(ebb_sightings_catch_up(sightings, db, inquiry->head, &done, error));
    if (!done)
        return EBB_OK;
    return ebb_sightings_write(sightings, db, ebb_parameter(&exchange->parameters, "text"),
                               inquiry->limit > 0 ? (size_t)inquiry->limit : SIZE_MAX,
                               &exchange->reply, error);
}

enum ebb_status ebb_route_sources(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    struct inquiry *inquiry = ebb_exchange_state(exchange, sizeof *inquiry, NULL);
    inquiry->limit = USUAL_LIMIT;
    EBB_TRY(ebb_parameter_count(&exchange->parameters, "limit", &inquiry->limit, error));
    EBB_TRY(ebb_history_head(db, &inquiry->head, error));
    ebb_exchange_read_in_turns(exchange, read_some);
    return EBB_OK;
}
