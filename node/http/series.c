/* GET /api/v1/series: one numeric part over history, thinned for a plot. */
#include "eventmgr/series.h"
#include "core/json.h"
#include "core/json_member.h"
#include "fusion/language/value.h"
#include "node/http/routes.h"
#include "node/http/search.h"

enum { USUAL_POINTS = 1000 };

struct plot {
    struct ebb_search search;
    struct ebb_buffer key;
    struct ebb_series *series;
    int64_t not_numeric;
};

static void release(struct ebb_exchange *exchange)
{
    struct plot *plot = exchange->state;
    ebb_search_close(&plot->search);
    ebb_buffer_free(&plot->key);
    ebb_series_free(&plot->series);
}

static bool take_record(void *context, const struct ebb_record *record)
{
    struct plot *plot = context;
    struct ebb_text value = ebb_json_member(record->parts, ebb_buffer_text(&plot->key));
    double number;
    if (value.length == 0)
        return true;
    if (value.bytes[0] == '"') /* SOAP publishers' numbers are text. */
        value = (struct ebb_text){value.bytes + 1, value.length - 2};
    if (ebb_number_read(value, &number))
        ebb_series_add(plot->series, &record->head, number);
    else
        plot->not_numeric++;
    return true;
}

static enum ebb_status read_some(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    struct plot *plot = exchange->state;
    struct ebb_buffer *out = &exchange->reply;
    EBB_TRY(ebb_search_read(&plot->search, db, take_record, plot, error));
    if (!ebb_search_is_over(&plot->search))
        return EBB_OK;
    ebb_json_open(out, NULL, '{');
    ebb_json_text(out, "part", ebb_parameter(&exchange->parameters, "part"));
    ebb_json_integer(out, "not_numeric", plot->not_numeric);
    ebb_series_write(plot->series, out);
    ebb_buffer_add_string(out, "}\n");
    return EBB_OK;
}

enum ebb_status ebb_route_series(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    struct plot *plot = ebb_exchange_state(exchange, sizeof *plot, release);
    struct ebb_text part = ebb_parameter(&exchange->parameters, "part");
    int64_t points = USUAL_POINTS;
    if (part.length == 0)
        return ebb_fail(error, EBB_INVALID, "give the \"part\" to plot, such as part=T");
    EBB_TRY(ebb_parameter_count(&exchange->parameters, "points", &points, error));
    if (points < EBB_FEWEST_POINTS || points > EBB_MOST_POINTS)
        return ebb_fail(error, EBB_INVALID, "\"points\" must be from %d to %d", EBB_FEWEST_POINTS,
                        EBB_MOST_POINTS);
    EBB_TRY(ebb_search_open(&plot->search, exchange, db, error));
    plot->search.query.brief = ebb_parameter(&exchange->parameters, "where").length == 0;
    ebb_json_key(&plot->key, part);
    plot->series = ebb_series_new((size_t)points);
    ebb_exchange_read_in_turns(exchange, read_some);
    return EBB_OK;
}
