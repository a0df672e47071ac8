/* GET /api/v1/events?format=csv. The log is read twice: for the columns, and then for the rows. */
#include "core/event_csv.h"
#include "core/event_decode.h"
#include "node/http/routes.h"
#include "node/http/search.h"

enum { PIECE_BYTES = 256 * 1024 };

struct sheet {
    struct ebb_search search;
    struct ebb_decoder *decoder;
    struct ebb_event_csv csv;
    struct ebb_buffer *out;
    int64_t limit, found;
    struct ebb_span rows; /* From the first event that was found to the last. */
    bool has_header;
    enum ebb_status status;
    struct ebb_error *error;
};

static void release(struct ebb_exchange *exchange)
{
    struct sheet *sheet = exchange->state;
    ebb_search_close(&sheet->search);
    ebb_decoder_free(&sheet->decoder);
    ebb_event_csv_free(&sheet->csv);
}

static enum ebb_status take_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    struct sheet *sheet = context;
    if (!sheet->has_header)
        return ebb_event_csv_note(&sheet->csv, event, error);
    ebb_event_csv_add_row(&sheet->csv, event, sheet->out);
    return EBB_OK;
}

static bool has_all_columns(const struct sheet *sheet)
{
    return ebb_search_is_over(&sheet->search) || (sheet->limit > 0 && sheet->found == sheet->limit);
}

static bool take_record(void *context, const struct ebb_record *record)
{
    struct sheet *sheet = context;
    sheet->status = ebb_decoder_feed_record(sheet->decoder, record, sheet->error);
    if (sheet->has_header)
        return sheet->status == EBB_OK && sheet->out->length < PIECE_BYTES;
    if (sheet->found++ == 0)
        sheet->rows.after = record->position - 1;
    sheet->rows.through = record->position;
    return sheet->status == EBB_OK && !has_all_columns(sheet);
}

static enum ebb_status read_some(struct ebb_exchange *exchange, struct ebb_db *db,
                                 struct ebb_error *error)
{
    struct sheet *sheet = exchange->state;
    sheet->error = error;
    EBB_TRY(ebb_search_read(&sheet->search, db, take_record, sheet, error));
    return sheet->status;
}

static enum ebb_status go_on(struct ebb_exchange *exchange, struct ebb_db *db,
                             struct ebb_error *error)
{
    (void)db, (void)error;
    struct sheet *sheet = exchange->state;
    if (!sheet->has_header && has_all_columns(sheet)) {
        sheet->has_header = true;
        sheet->search.span = sheet->rows;
        ebb_event_csv_add_header(&sheet->csv, sheet->out);
    }
    if (exchange->reply.length > 0) {
        ebb_exchange_flush(exchange, go_on);
    } else if (!ebb_search_is_over(&sheet->search)) {
        ebb_exchange_hand_to(exchange, EBB_ON_READER, read_some, go_on);
    }
    return EBB_OK;
}

enum ebb_status ebb_route_history_csv(struct ebb_exchange *exchange, struct ebb_db *db,
                                      struct ebb_error *error)
{
    struct sheet *sheet = ebb_exchange_state(exchange, sizeof *sheet, release);
    EBB_TRY(ebb_search_open(&sheet->search, exchange, db, error));
    EBB_TRY(ebb_parameter_count(&exchange->parameters, "limit", &sheet->limit, error));
    sheet->out = &exchange->reply;
    sheet->decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, take_event, sheet);
    exchange->content_type = "text/csv; charset=utf-8";
    if (evhttp_request_get_command(exchange->request) == EVHTTP_REQ_HEAD)
        return EBB_OK;
    return go_on(exchange, db, error);
}
