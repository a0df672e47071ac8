/* Flows: their definitions and their runs, and an operator's orders. */
#include "node/actions/routes.h"

#include <stdlib.h>

#include "core/event_decode.h"
#include "core/json.h"
#include "core/memory.h"
#include "core/suggest.h"
#include "node/actions/runs.h"

static struct ebb_pipeline *pipeline_of(const struct ebb_exchange *exchange)
{
    return ebb_writer_pipeline(exchange->node->writer);
}

static enum ebb_status write_run(struct ebb_buffer *out, struct ebb_db *db,
                                 const struct ebb_run_row *row, bool in_full,
                                 struct ebb_error *error)
{
    struct ebb_flow_run *run;
    struct ebb_error unreadable;
    ebb_json_open(out, NULL, '{');
    ebb_json_text(out, "id", row->id);
    ebb_json_text(out, "flow", row->name);
    ebb_json_string(out, "state", ebb_flow_state_name(row->state));
    ebb_json_optional(out, "rule", row->rule);
    ebb_json_time(out, "started", row->started);
    if (row->ended != EBB_NO_TIME)
        ebb_json_time(out, "ended", row->ended);
    if (ebb_flow_run_restore(row->definition, row->progress, &run, &unreadable) == EBB_OK)
        ebb_flow_run_summarise(run, out);
    else
        ebb_json_string(out, "error", "it could not be run; see its $flow/NAME/failed event");
    if (in_full && run != NULL)
        ebb_flow_run_list_steps(run, out);
    if (in_full)
        ebb_json_text(out, "definition", row->definition);
    ebb_flow_run_free(&run);
    EBB_TRY(ebb_route_add_attempts(out, NULL, db, row->call, error));
    ebb_json_close(out, '}');
    return EBB_OK;
}

static enum ebb_status reply_with_run(struct ebb_exchange *exchange, struct ebb_db *db,
                                      struct ebb_text id, struct ebb_error *error)
{
    struct ebb_run_row row;
    EBB_TRY(ebb_runs_find(db, id, &exchange->arena, &row, error));
    EBB_TRY(write_run(&exchange->reply, db, &row, true, error));
    ebb_buffer_add_char(&exchange->reply, '\n');
    return EBB_OK;
}

enum ebb_status ebb_route_flow(struct ebb_exchange *exchange, struct ebb_db *db,
                               struct ebb_error *error)
{
    return reply_with_run(exchange, db, exchange->operand, error);
}

/* Gives -1 for any. */
static enum ebb_status read_state(struct ebb_text name, int64_t *state, struct ebb_error *error)
{
    struct ebb_suggestion suggestion = {.typed = name};
    for (*state = EBB_FLOW_STATES - 1; *state >= 0; --*state) {
        const char *known = ebb_flow_state_name((enum ebb_flow_state) * state);
        if (ebb_text_is(name, known))
            return EBB_OK;
        ebb_suggestion_offer(&suggestion, ebb_text_of(known));
    }
    if (name.length == 0)
        return EBB_OK;
    return ebb_fail(error, EBB_INVALID,
                    "state is running, undoing, succeeded, failed or cancelled, not \"%.*s\"%s",
                    EBB_QUOTE(name), ebb_suggestion_phrase(&suggestion));
}

enum ebb_status ebb_route_flows(struct ebb_exchange *exchange, struct ebb_db *db,
                                struct ebb_error *error)
{
    struct ebb_arena arena = {0};
    struct ebb_run_row row;
    int64_t limit, state;
    EBB_TRY(ebb_route_action_limit(exchange, &limit, error));
    EBB_TRY(read_state(ebb_parameter(&exchange->parameters, "state"), &state, error));
    enum ebb_status status = EBB_OK;
    struct ebb_rows rows = ebb_db_query(
        db,
        "SELECT position FROM flows WHERE name = coalesce(?1, name) AND ?2 IN (-1, state)"
        " ORDER BY finished IS NOT NULL, position DESC LIMIT ?3",
        "nii", ebb_parameter(&exchange->parameters, "flow"), state, limit);
    ebb_json_open(&exchange->reply, NULL, '[');
    while (status == EBB_OK && ebb_rows_next(&rows)) {
        ebb_arena_reset(&arena);
        status = ebb_runs_get(db, ebb_rows_integer(&rows, 0), &arena, &row, error);
        if (status == EBB_OK)
            status = write_run(&exchange->reply, db, &row, false, error);
    }
    ebb_buffer_add_string(&exchange->reply, "]\n");
    ebb_arena_free(&arena);
    return ebb_rows_finish(&rows, status, error);
}

enum ebb_status ebb_route_flow_definitions(struct ebb_exchange *exchange, struct ebb_db *db,
                                           struct ebb_error *error)
{
    (void)db, (void)error;
    const struct ebb_flows *flows = ebb_engine_flows(ebb_pipeline_engine(pipeline_of(exchange)));
    struct ebb_buffer *out = &exchange->reply;
    struct ebb_flow_definition flow;
    ebb_json_open(out, NULL, '[');
    for (size_t i = 0; ebb_flows_describe(flows, i, &flow); i++) {
        ebb_json_open(out, NULL, '{');
        ebb_json_text(out, "name", flow.name);
        ebb_json_open(out, "parameters", '[');
        for (size_t j = 0; j < flow.parameter_count; j++)
            ebb_json_text(out, NULL, flow.parameters[j]);
        ebb_json_close(out, ']');
        ebb_json_text(out, "definition", flow.text);
        ebb_json_close(out, '}');
    }
    ebb_buffer_add_string(out, "]\n");
    return EBB_OK;
}

struct start {
    struct ebb_event arguments;
    size_t objects;
};

static enum ebb_status take_arguments(void *context, struct ebb_event *event,
                                      struct ebb_error *error)
{
    struct ebb_exchange *exchange = context;
    struct start *start = exchange->state;
    start->arguments = ebb_event_copy(&exchange->arena, event);
    for (size_t i = 0; i < event->part_count; i++) {
        if (event->parts[i].key.length == 0)
            return ebb_fail(error, EBB_INVALID, "each argument needs a name");
    }
    if (++start->objects > 1)
        return ebb_fail(error, EBB_INVALID, "the body is one object, of the flow's arguments");
    return EBB_OK;
}

/* The order stands even if it cannot be described, so the reply is then only its id. */
static void confirm(struct ebb_exchange *exchange, struct ebb_db *db, const char *action,
                    struct ebb_text id)
{
    struct ebb_error error;
    ebb_exchange_audit(exchange, action, exchange->operand,
                       ebb_text_equal(id, exchange->operand) ? EBB_TEXT("") : id);
    if (reply_with_run(exchange, db, id, &error) == EBB_OK)
        return;
    ebb_buffer_truncate(&exchange->reply, 0);
    ebb_json_open(&exchange->reply, NULL, '{');
    ebb_json_text(&exchange->reply, "id", id);
    ebb_json_close(&exchange->reply, '}');
}

static enum ebb_status start_flow(struct ebb_exchange *exchange, struct ebb_db *db,
                                  struct ebb_error *error)
{
    const struct start *start = exchange->state;
    struct ebb_buffer id = {0};
    EBB_TRY(ebb_ledger_start_flow(ebb_pipeline_ledger(pipeline_of(exchange)), exchange->operand,
                                  &start->arguments, &id, error));
    exchange->code = 201;
    confirm(exchange, db, "flow.start", ebb_buffer_text(&id));
    ebb_buffer_free(&id);
    return EBB_OK;
}

enum ebb_status ebb_route_start_flow(struct ebb_exchange *exchange, struct ebb_db *db,
                                     struct ebb_error *error)
{
    (void)db;
    ebb_exchange_state(exchange, sizeof(struct start), NULL);
    if (exchange->body.length > 0)
        EBB_TRY(ebb_exchange_require_json(exchange, error));
    struct ebb_decoder *decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, take_arguments, exchange);
    ebb_decoder_take_all_as_parts(decoder);
    EBB_TRY(ebb_decoder_read_once(decoder, exchange->body, error));
    ebb_exchange_hand_to(exchange, EBB_ON_WRITER_EVENTS, start_flow, NULL);
    return EBB_OK;
}

enum ebb_status ebb_route_cancel_flow(struct ebb_exchange *exchange, struct ebb_db *db,
                                      struct ebb_error *error)
{
    EBB_TRY(ebb_ledger_cancel_flow(ebb_pipeline_ledger(pipeline_of(exchange)), exchange->operand,
                                   error));
    confirm(exchange, db, "flow.cancel", exchange->operand);
    return EBB_OK;
}
