#include "node/http/search.h"

#include "core/event_decode.h"
#include "core/json.h"
#include "fusion/condition.h"
#include "node/http/ontology.h"

enum { SCANS_PER_TURN = 16 };

struct turn {
    struct ebb_search *search;
    ebb_record_fn *visit;
    void *context;
    bool has_enough;
    enum ebb_status status;
    struct ebb_error *error;
};

static enum ebb_status test_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    (void)error;
    struct ebb_search *search = context;
    search->where_holds = ebb_condition_holds(search->where, event);
    return EBB_OK;
}

/* What a row holds is followed by a NUL. */
static bool holds(struct ebb_text text, const char *wanted)
{
    return text.length > 0 && strcasestr(text.bytes, wanted) != NULL;
}

static bool is_wanted(struct turn *turn, const struct ebb_record *record)
{
    struct ebb_search *search = turn->search;
    if (search->text.length > 0 && !holds(record->head.topic, search->text.bytes) &&
        !holds(record->head.source, search->text.bytes) &&
        !holds(record->parts, search->text_as_json.bytes + strlen("\"")))
        return false;
    if (search->where == NULL)
        return true;
    turn->status = ebb_decoder_feed_record(search->decoder, record, turn->error);
    return turn->status == EBB_OK && search->where_holds;
}

static bool count_back(void *context, const struct ebb_record *record)
{
    struct turn *turn = context;
    struct ebb_search *search = turn->search;
    if (is_wanted(turn, record) && --search->last == 0)
        search->span.after = record->position - 1;
    return turn->status == EBB_OK && search->last > 0;
}

static bool pass_on(void *context, const struct ebb_record *record)
{
    struct turn *turn = context;
    turn->has_enough = is_wanted(turn, record) && !turn->visit(turn->context, record);
    return turn->status == EBB_OK && !turn->has_enough;
}

static enum ebb_status locate_ends(struct ebb_search *search, struct ebb_db *db,
                                   struct ebb_error *error)
{
    if (search->after.length > 0)
        EBB_TRY(ebb_recall_locate(search->recall, db, search->after, &search->span.after, error));
    if (search->before.length > 0) {
        EBB_TRY(
            ebb_recall_locate(search->recall, db, search->before, &search->span.through, error));
        search->span.through--;
    }
    search->after = search->before = EBB_TEXT("");
    search->back = search->span;
    return EBB_OK;
}

enum ebb_status ebb_search_read(struct ebb_search *search, struct ebb_db *db, ebb_record_fn *visit,
                                void *context, struct ebb_error *error)
{
    struct turn turn = {search, visit, context, .error = error};
    if (search->after.length > 0 || search->before.length > 0)
        EBB_TRY(locate_ends(search, db, error));
    for (int i = 0; i < SCANS_PER_TURN && !ebb_search_is_over(search) && !turn.has_enough; i++) {
        bool back = search->last > 0 && !ebb_span_is_empty(search->back);
        struct ebb_scan scan = {&search->query, back, back ? count_back : pass_on, &turn};
        EBB_TRY(ebb_recall_scan(search->recall, db, &scan, back ? &search->back : &search->span,
                                error));
        EBB_TRY(turn.status);
    }
    return EBB_OK;
}

static enum ebb_status read_query(struct ebb_search *search, const struct ebb_caller *caller,
                                  const struct ebb_parameters *parameters, struct ebb_error *error)
{
    struct ebb_text topic = ebb_parameter(parameters, "topic");
    search->query = EBB_QUERY_ALL;
    search->query.source = ebb_parameter(parameters, "source");
    EBB_TRY(ebb_parameter_time(parameters, "since", &search->query.since, error));
    EBB_TRY(ebb_parameter_time(parameters, "until", &search->query.until, error));
    return ebb_caller_select(caller, EBB_RIGHT_HISTORY, EBB_SYNTAX_FILTER,
                             topic.length > 0 ? topic : EBB_TEXT("#"), &search->query.topics,
                             error);
}

static enum ebb_status read_content(struct ebb_search *search, const struct ebb_exchange *exchange,
                                    struct ebb_error *error)
{
    const struct ebb_parameters *parameters = &exchange->parameters;
    struct ebb_text where = ebb_parameter(parameters, "where");
    search->text = ebb_parameter(parameters, "text");
    ebb_json_text(&search->text_as_json, NULL, search->text);
    ebb_buffer_truncate(&search->text_as_json, search->text_as_json.length - strlen("\""));
    if (where.length == 0)
        return EBB_OK;
    search->decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, test_event, search);
    struct ebb_ontology *ontology = ebb_writer_ontology(exchange->node->writer);
    enum ebb_status status = ebb_condition_compile(where, ontology, &search->where, error);
    ebb_ontology_release(&ontology);
    return status;
}

static enum ebb_status read_span(struct ebb_search *search, const struct ebb_parameters *parameters,
                                 struct ebb_db *db, struct ebb_error *error)
{
    struct ebb_text local = ebb_parameter(parameters, "local");
    if (local.length > 0 && !ebb_text_is(local, "true") && !ebb_text_is(local, "false"))
        return ebb_fail(error, EBB_INVALID, "\"local\" is true or false");
    search->recall->has_archive &= !ebb_text_is(local, "true");
    search->after = ebb_parameter(parameters, "after");
    search->before = ebb_parameter(parameters, "before");
    EBB_TRY(ebb_parameter_count(parameters, "last", &search->last, error));
    EBB_TRY(ebb_history_head(db, &search->span.through, error));
    search->back = search->span;
    /* The loop cannot wait for an archive. */
    return search->recall->has_archive ? EBB_OK : locate_ends(search, db, error);
}

enum ebb_status ebb_search_open(struct ebb_search *search, struct ebb_exchange *exchange,
                                struct ebb_db *db, struct ebb_error *error)
{
    search->recall = &exchange->recall;
    EBB_TRY(read_query(search, &exchange->caller, &exchange->parameters, error));
    EBB_TRY(ebb_route_class(exchange, search->query.topics, error));
    EBB_TRY(read_content(search, exchange, error));
    return read_span(search, &exchange->parameters, db, error);
}

void ebb_search_close(struct ebb_search *search)
{
    ebb_selector_free(&search->query.topics);
    ebb_condition_free(&search->where);
    ebb_decoder_free(&search->decoder);
    ebb_buffer_free(&search->text_as_json);
}
