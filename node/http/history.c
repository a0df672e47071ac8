/* Reading the history: a page at a time, as one stream, by id, or by SQL. */
#include <stdlib.h>

#include "core/event_decode.h"
#include "core/memory.h"
#include "eventmgr/sql.h"
#include "node/http/routes.h"
#include "node/http/search.h"
#include "ontology/sosa.h"

enum {
    PAGE_EVENTS = 1000,
    PAGE_BYTES = 16 * 1024 * 1024,
    PIECE_BYTES = 256 * 1024,
};

struct listing {
    struct ebb_search search;
    int64_t limit; /* 0 for a stream. */

    struct ebb_buffer *out;
    int64_t found;
    struct ebb_buffer last_id;
    bool has_next_page;

    struct ebb_ontology *ontology; /* These are for Turtle. */
    struct ebb_decoder *decoder;
    struct ebb_error failure;
};

static void release(struct ebb_exchange *exchange)
{
    struct listing *listing = exchange->state;
    ebb_search_close(&listing->search);
    ebb_buffer_free(&listing->last_id);
    ebb_ontology_release(&listing->ontology);
    ebb_decoder_free(&listing->decoder);
}

static enum ebb_status add_observation(void *context, struct ebb_event *event,
                                       struct ebb_error *error)
{
    (void)error;
    struct listing *listing = context;
    ebb_sosa_write(listing->out, listing->ontology, event);
    return EBB_OK;
}

static bool add_record(void *context, const struct ebb_record *record)
{
    struct listing *listing = context;
    listing->has_next_page = listing->limit > 0 && (listing->found == listing->limit ||
                                                    listing->out->length >= PAGE_BYTES);
    if (listing->has_next_page)
        return false;
    listing->found++;
    if (listing->decoder == NULL)
        ebb_encode_record(listing->out, record);
    else if (ebb_decoder_feed_record(listing->decoder, record, &listing->failure) != EBB_OK)
        return false;
    ebb_buffer_truncate(&listing->last_id, 0);
    ebb_buffer_add_text(&listing->last_id, record->head.id);
    return listing->limit > 0 || listing->out->length < PIECE_BYTES;
}

static enum ebb_status read_some(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    struct listing *listing = exchange->state;
    EBB_TRY(ebb_search_read(&listing->search, db, add_record, listing, error));
    *error = listing->failure;
    return error->status;
}

static void add_encoded(struct ebb_buffer *out, struct ebb_text value)
{
    char *encoded = ebb_must(evhttp_uriencode(value.bytes, (ev_ssize_t)value.length, 0));
    ebb_buffer_add_string(out, encoded);
    free(encoded);
}

static void link_next_page(struct ebb_exchange *exchange, const struct listing *listing)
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
    add_encoded(&link, ebb_buffer_text(&listing->last_id));
    ebb_buffer_add_string(&link, ">; rel=\"next\"");
    ebb_exchange_add_header(exchange, "Link", link.bytes);
    ebb_buffer_free(&link);
}

static enum ebb_status go_on(struct ebb_exchange *exchange, struct ebb_db *db,
                             struct ebb_error *error)
{
    (void)db, (void)error;
    struct listing *listing = exchange->state;
    if (listing->limit == 0 && exchange->reply.length > 0) {
        ebb_exchange_flush(exchange, go_on);
    } else if (listing->has_next_page) {
        link_next_page(exchange, listing);
    } else if (!ebb_search_is_over(&listing->search)) {
        ebb_exchange_hand_to(exchange, EBB_ON_READER, read_some, go_on);
    }
    return EBB_OK;
}

enum ebb_status ebb_route_history(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    struct ebb_text format = ebb_parameter(&exchange->parameters, "format");
    if (ebb_text_is(format, "csv"))
        return ebb_route_history_csv(exchange, db, error);
    bool is_turtle = format.length > 0
                         ? ebb_text_is(format, "turtle")
                         : ebb_text_starts_with(
                               ebb_text_of(ebb_exchange_header(exchange, "Accept")), "text/turtle");
    if (format.length > 0 && !is_turtle && !ebb_text_is(format, "jsonl"))
        return ebb_fail(error, EBB_INVALID, "\"format\" is jsonl, csv or turtle, not \"%.*s\"",
                        EBB_QUOTE(format));
    struct listing *listing = ebb_exchange_state(exchange, sizeof *listing, release);
    listing->out = &exchange->reply;
    listing->limit = PAGE_EVENTS;
    EBB_TRY(ebb_search_open(&listing->search, exchange, db, error));
    EBB_TRY(ebb_parameter_count(&exchange->parameters, "limit", &listing->limit, error));
    exchange->content_type = is_turtle ? EBB_TURTLE_TYPE : EBB_JSON_LINES_TYPE;
    if (evhttp_request_get_command(exchange->request) == EVHTTP_REQ_HEAD)
        return EBB_OK;
    if (is_turtle) {
        listing->ontology = ebb_writer_ontology(exchange->node->writer);
        listing->decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, add_observation, listing);
        ebb_sosa_write_prefixes(listing->out);
    }
    return go_on(exchange, db, error);
}

static bool write_if_permitted(void *context, const struct ebb_record *record)
{
    struct ebb_exchange *exchange = context;
    if (ebb_caller_may(&exchange->caller, EBB_RIGHT_HISTORY, record->head.topic))
        ebb_encode_record(&exchange->reply, record);
    return true;
}

enum ebb_status ebb_route_event(struct ebb_exchange *exchange, struct ebb_db *db,
                                struct ebb_error *error)
{
    ebb_buffer_truncate(&exchange->reply, 0); /* The step may be run again; see recall.h. */
    EBB_TRY(ebb_recall_get(&exchange->recall, db, exchange->operand, write_if_permitted, exchange,
                           error));
    if (exchange->reply.length == 0) /* Not even its topic is told. */
        return ebb_fail(error, EBB_DENIED, "%s lacks the right \"history\" for the topic of %.*s",
                        exchange->caller.name, EBB_QUOTE(exchange->operand));
    return EBB_OK;
}

enum ebb_status ebb_route_sql(struct ebb_exchange *exchange, struct ebb_db *db,
                              struct ebb_error *error)
{
    const char *query = ebb_parameter(&exchange->parameters, "query").bytes;
    exchange->content_type = EBB_JSON_LINES_TYPE;
    return ebb_sql_run(db, query != NULL ? query : "", &exchange->node->stopping, &exchange->reply,
                       error);
}
