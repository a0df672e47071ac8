/* Reading the history: a page at a time, as one stream, by id, or by SQL. */
#include <stdlib.h>

#include "core/event_decode.h"
#include "core/memory.h"
#include "eventmgr/sql.h"
#include "fusion/condition.h"
#include "node/http/routes.h"

enum {
    PAGE_EVENTS = 1000,
    PAGE_BYTES = 16 * 1024 * 1024,
    PIECE_BYTES = 256 * 1024,
    SCANS_PER_TURN = 16, /* Then other queries get their turn. */
};

struct search {
    struct ebb_query query;
    struct ebb_condition *where;
    struct ebb_decoder *decoder;
    bool where_holds;
    struct ebb_span span;
    struct ebb_span back; /* What is left to search for the start of the last events. */
    int64_t last;
    int64_t limit; /* 0 for a stream. */

    struct ebb_buffer *out;
    int64_t found;
    struct ebb_buffer last_id;
    bool has_next_page;
    enum ebb_status status;
    struct ebb_error *error;
};

static void release(struct ebb_exchange *exchange)
{
    struct search *search = exchange->state;
    ebb_selector_free(&search->query.topics);
    ebb_condition_free(&search->where);
    ebb_decoder_free(&search->decoder);
    ebb_buffer_free(&search->last_id);
}

static enum ebb_status test_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    (void)error;
    struct search *search = context;
    search->where_holds = ebb_condition_holds(search->where, event);
    return EBB_OK;
}

static bool is_wanted(struct search *search, const struct ebb_record *record)
{
    if (search->where == NULL)
        return true;
    search->status = ebb_decoder_feed_record(search->decoder, record, search->error);
    return search->status == EBB_OK && search->where_holds;
}

static bool count_back(void *context, const struct ebb_record *record)
{
    struct search *search = context;
    if (is_wanted(search, record) && --search->last == 0)
        search->span.after = record->position - 1;
    return search->status == EBB_OK && search->last > 0;
}

static bool has_enough(const struct search *search)
{
    return search->limit == 0 ? search->out->length >= PIECE_BYTES : search->has_next_page;
}

static bool add_record(void *context, const struct ebb_record *record)
{
    struct search *search = context;
    if (!is_wanted(search, record))
        return search->status == EBB_OK;
    search->has_next_page =
        search->limit > 0 && (search->found == search->limit || search->out->length >= PAGE_BYTES);
    if (!search->has_next_page) {
        search->found++;
        ebb_encode_record(search->out, record);
        ebb_buffer_truncate(&search->last_id, 0);
        ebb_buffer_add_text(&search->last_id, record->head.id);
    }
    return !has_enough(search);
}

static enum ebb_status read_some(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    struct search *search = exchange->state;
    search->error = error;
    for (int i = 0; i < SCANS_PER_TURN && !ebb_span_is_empty(search->span) && !has_enough(search);
         i++) {
        if (search->last > 0 && !ebb_span_is_empty(search->back))
            EBB_TRY(ebb_history_scan_back(db, &search->query, &search->back, count_back, search,
                                          error));
        else
            EBB_TRY(ebb_history_scan(db, &search->query, &search->span, add_record, search, error));
        EBB_TRY(search->status);
    }
    return EBB_OK;
}

static void add_encoded(struct ebb_buffer *out, struct ebb_text value)
{
    char *encoded = ebb_must(evhttp_uriencode(value.bytes, (ev_ssize_t)value.length, 0));
    ebb_buffer_add_string(out, encoded);
    free(encoded);
}

static void link_next_page(struct ebb_exchange *exchange, const struct search *search)
{
    const struct ebb_parameters *parameters = &exchange->parameters;
    struct ebb_buffer link = {0};
    ebb_buffer_add_string(&link, "</api/v1/events?");
    for (size_t i = 0; i < parameters->count; i++) {
        struct ebb_text name = parameters->given[i].name;
        if (ebb_text_is(name, "after") || ebb_text_is(name, "last"))
            continue;
        ebb_buffer_printf(&link, "%s=", name.bytes);
        add_encoded(&link, parameters->given[i].value);
        ebb_buffer_add_char(&link, '&');
    }
    ebb_buffer_add_string(&link, "after=");
    add_encoded(&link, ebb_buffer_text(&search->last_id));
    ebb_buffer_add_string(&link, ">; rel=\"next\"");
    ebb_exchange_add_header(exchange, "Link", link.bytes);
    ebb_buffer_free(&link);
}

static enum ebb_status go_on(struct ebb_exchange *exchange, struct ebb_db *db,
                             struct ebb_error *error)
{
    (void)db, (void)error;
    struct search *search = exchange->state;
    if (search->limit == 0 && exchange->reply.length > 0) {
        ebb_exchange_send_piece(exchange, ebb_buffer_text(&exchange->reply), go_on);
        ebb_exchange_hold(exchange);
        ebb_buffer_truncate(&exchange->reply, 0);
    } else if (search->has_next_page) {
        link_next_page(exchange, search);
    } else if (!ebb_span_is_empty(search->span)) {
        ebb_exchange_hand_to(exchange, EBB_ON_READER, read_some, go_on);
    }
    return EBB_OK;
}

static enum ebb_status read_query(const struct ebb_parameters *parameters, struct search *search,
                                  struct ebb_error *error)
{
    struct ebb_text topic = ebb_parameter(parameters, "topic");
    struct ebb_text where = ebb_parameter(parameters, "where");
    search->query = EBB_QUERY_ALL;
    search->query.source = ebb_parameter(parameters, "source");
    search->query.class_name = ebb_parameter(parameters, "class");
    EBB_TRY(ebb_parameter_time(parameters, "since", &search->query.since, error));
    EBB_TRY(ebb_parameter_time(parameters, "until", &search->query.until, error));
    EBB_TRY(ebb_selector_new(EBB_SYNTAX_FILTER, topic.length > 0 ? topic : EBB_TEXT("#"),
                             &search->query.topics, error));
    if (where.length == 0)
        return EBB_OK;
    search->decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, test_event, search);
    return ebb_condition_compile(where, &search->where, error);
}

enum ebb_status ebb_route_history(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    const struct ebb_parameters *parameters = &exchange->parameters;
    struct search *search = ebb_exchange_state(exchange, sizeof *search, release);
    struct ebb_text after = ebb_parameter(parameters, "after");
    search->out = &exchange->reply;
    search->limit = PAGE_EVENTS;
    EBB_TRY(read_query(parameters, search, error));
    EBB_TRY(ebb_parameter_count(parameters, "limit", &search->limit, error));
    EBB_TRY(ebb_parameter_count(parameters, "last", &search->last, error));
    if (after.length > 0)
        EBB_TRY(ebb_history_locate(db, after, &search->span.after, error));
    EBB_TRY(ebb_history_head(db, &search->span.through, error));
    search->back = search->span;
    exchange->content_type = EBB_JSON_LINES_TYPE;
    if (evhttp_request_get_command(exchange->request) == EVHTTP_REQ_HEAD)
        return EBB_OK;
    return go_on(exchange, db, error);
}

static bool write_record(void *out, const struct ebb_record *record)
{
    ebb_encode_record(out, record);
    return true;
}

enum ebb_status ebb_route_event(struct ebb_exchange *exchange, struct ebb_db *db,
                                struct ebb_error *error)
{
    return ebb_history_get(db, exchange->operand, write_record, &exchange->reply, error);
}

enum ebb_status ebb_route_sql(struct ebb_exchange *exchange, struct ebb_db *db,
                              struct ebb_error *error)
{
    const char *query = ebb_parameter(&exchange->parameters, "query").bytes;
    exchange->content_type = EBB_JSON_LINES_TYPE;
    return ebb_sql_run(db, query != NULL ? query : "", &exchange->node->stopping, &exchange->reply,
                       error);
}
