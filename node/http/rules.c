/* Looking into the running rules, and steering them. Each route starts on the writer's thread. */
#include "core/event_decode.h"
#include "eventmgr/history.h"
#include "fusion/part_survey.h"
#include "node/http/routes.h"
#include "node/repository/names.h"

enum { SURVEYED_EVENTS = 100, MOST_SURVEY_SCANS = 16 };

/* The newest events that one pattern takes. */
struct sample {
    struct ebb_part_survey *survey;
    size_t scope;
    struct ebb_decoder *decoder;
    size_t count;
    enum ebb_status status;
    struct ebb_error *error;
};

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

static enum ebb_status count_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    (void)error;
    struct sample *sample = context;
    ebb_part_survey_count(sample->survey, sample->scope, event);
    return EBB_OK;
}

static bool take_record(void *context, const struct ebb_record *record)
{
    struct sample *sample = context;
    sample->status = ebb_decoder_feed_record(sample->decoder, record, sample->error);
    return sample->status == EBB_OK && ++sample->count < SURVEYED_EVENTS;
}

static enum ebb_status take_sample(struct sample *sample, const struct ebb_survey_scope *scope,
                                   struct ebb_db *db, struct ebb_error *error)
{
    struct ebb_query query = EBB_QUERY_ALL;
    struct ebb_span span = {0};
    EBB_TRY(ebb_history_head(db, &span.through, error));
    EBB_TRY(ebb_selector_new(EBB_SYNTAX_FILTER, scope->filter, &query.topics, error));
    ebb_selector_want_class(query.topics, scope->class_name);
    enum ebb_status status = EBB_OK;
    sample->count = 0;
    sample->error = error;
    for (int scans = 0; status == EBB_OK && sample->count < SURVEYED_EVENTS &&
                        !ebb_span_is_empty(span) && scans < MOST_SURVEY_SCANS;
         scans++) {
        status = ebb_history_scan_back(db, &query, &span, take_record, sample, error);
        status = status == EBB_OK ? sample->status : status;
    }
    ebb_selector_free(&query.topics);
    return status;
}

static enum ebb_status survey_parts(struct ebb_exchange *exchange, struct ebb_db *db,
                                    struct ebb_error *error)
{
    struct sample *sample = exchange->state;
    struct ebb_survey_scope scope;
    for (; ebb_part_survey_scope(sample->survey, sample->scope, &scope); sample->scope++)
        EBB_TRY(take_sample(sample, &scope, db, error));
    ebb_part_survey_annotate(sample->survey, &exchange->reply);
    return EBB_OK;
}

static enum ebb_status go_to_reader(struct ebb_exchange *exchange, struct ebb_db *db,
                                    struct ebb_error *error)
{
    (void)db, (void)error;
    ebb_exchange_hand_to(exchange, EBB_ON_READER, survey_parts, NULL);
    return EBB_OK;
}

static void release_sample(struct ebb_exchange *exchange)
{
    struct sample *sample = exchange->state;
    ebb_part_survey_free(&sample->survey);
    ebb_decoder_free(&sample->decoder);
}

enum ebb_status ebb_route_explain(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    (void)db;
    const struct ebb_engine *engine = ebb_pipeline_engine(pipeline_of(exchange));
    EBB_TRY(ebb_engine_explain(engine, exchange->operand, &exchange->reply, error));
    struct sample *sample = ebb_exchange_state(exchange, sizeof *sample, release_sample);
    sample->survey = ebb_part_survey_new(engine, exchange->operand);
    sample->decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, count_event, sample);
    /* This step is running already, so only what follows it is new. */
    ebb_exchange_hand_to(exchange, EBB_ON_WRITER_RULES, ebb_route_explain, go_to_reader);
    return EBB_OK;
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
