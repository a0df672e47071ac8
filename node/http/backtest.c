/* A backtest of text that need not be saved. It shares the threads of users' SQL, so it holds up
 * neither a publisher nor a reader of history. */
#include "node/repository/backtest.h"

#include <sys/param.h>

#include "core/clock.h"
#include "core/json.h"
#include "core/map.h"
#include "eventmgr/history.h"
#include "node/http/routes.h"
#include "node/http/rules_call.h"
#include "node/repository/outline.h"

enum {
    MOST_EVENTS = 1000000,
    MOST_SPOOLED_BYTES = 512 * 1024 * 1024,
    MOST_STATE_BYTES = 64 * 1024 * 1024, /* Of one rule. */
    MOST_MS = 60000,
    USUAL_SHOWN = 100,
    MOST_SHOWN = 10000,
    MOST_SHOWN_BYTES = 16 * 1024 * 1024,
};

struct trial {
    struct ebb_exchange *exchange;
    struct ebb_rules_request request;
    struct ebb_query query;
    int64_t until, limit, most_events, deadline;

    struct ebb_rule_files rules;
    struct ebb_replay *replay;
    struct ebb_backtest *backtest;
    struct ebb_buffer line;
    size_t spooled_bytes;
    bool is_truncated;
    struct ebb_error failure;

    int64_t derived;
    struct ebb_buffer shown;
};

static void note_statements(struct ebb_map *names, struct ebb_text text)
{
    struct ebb_outline outline = {.text = text};
    while (ebb_outline_next(&outline))
        ebb_map_put(names, ebb_buffer_text(&outline.name));
    ebb_outline_free(&outline);
}

/* Adds what the text on trial may refer to: an ontology, or a file's flows and negotiations. */
static enum ebb_status add_context(struct ebb_db *db, const struct ebb_document *document,
                                   const struct ebb_map *on_trial, struct ebb_rule_files *rules,
                                   struct ebb_error *error)
{
    struct ebb_outline outline = {0};
    EBB_TRY(ebb_document_text(db, document->hash, &rules->arena, &outline.text, error));
    if (ebb_source_is_ontology(document->name))
        ebb_rule_files_add_text(rules, ebb_text_of(document->name), outline.text);
    while (ebb_outline_next(&outline)) {
        if (ebb_text_is(outline.kind, "negotiation") ||
            (ebb_text_is(outline.kind, "flow") &&
             ebb_map_find(on_trial, ebb_buffer_text(&outline.name)) == NULL))
            ebb_rule_files_add_text(rules, ebb_text_of(document->name),
                                    (struct ebb_text){outline.text.bytes + outline.start,
                                                      outline.stop - outline.start});
    }
    ebb_outline_free(&outline);
    return EBB_OK;
}

static enum ebb_status gather(struct trial *trial, struct ebb_db *db, struct ebb_error *error)
{
    struct ebb_map given = {0}, on_trial = {0};
    struct ebb_document_list own = {0};
    for (size_t i = 0; i < trial->request.edit_count; i++) {
        const struct ebb_edit *edit = &trial->request.edits[i];
        const char *name = ebb_document_name_complete(edit->name, &trial->rules.arena);
        ebb_map_put(&given, ebb_text_of(name));
        if (edit->text.bytes == NULL)
            continue;
        ebb_rule_files_add_text(&trial->rules, ebb_text_of(name), edit->text);
        note_statements(&on_trial, edit->text);
    }
    enum ebb_status status = ebb_documents_list(db, "", &own, error);
    for (size_t i = 0; status == EBB_OK && i < own.count; i++) {
        if (ebb_document_is_in_force(&own.all[i]) &&
            ebb_map_find(&given, ebb_text_of(own.all[i].name)) == NULL)
            status = add_context(db, &own.all[i], &on_trial, &trial->rules, error);
    }
    ebb_document_list_free(&own);
    ebb_map_free(&on_trial);
    ebb_map_free(&given);
    return status;
}

static void take_derived(void *context, const struct ebb_event *event, bool from_track)
{
    struct trial *trial = context;
    if (from_track || ++trial->derived > trial->limit || trial->shown.length > MOST_SHOWN_BYTES)
        return;
    ebb_encode_event(&trial->shown, event);
    ebb_buffer_truncate(&trial->shown, trial->shown.length - 1); /* Its line feed. */
}

static enum ebb_status may_go_on(void *context, struct ebb_error *error)
{
    const struct trial *trial = context;
    if (atomic_load(&trial->exchange->node->stopping))
        return ebb_fail(error, EBB_BUSY, "the node is stopping");
    if (ebb_monotonic_time() > trial->deadline)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "the backtest is past its limit of %d seconds; give a later \"since\", or "
                        "use \"ebbtide rules backtest\"",
                        MOST_MS / 1000);
    return EBB_OK;
}

static bool spool(void *context, const struct ebb_record *record)
{
    struct trial *trial = context;
    trial->is_truncated = ebb_backtest_count(trial->backtest) == trial->most_events ||
                          trial->spooled_bytes > MOST_SPOOLED_BYTES;
    if (trial->is_truncated)
        return false;
    ebb_buffer_truncate(&trial->line, 0);
    ebb_encode_record(&trial->line, record);
    trial->spooled_bytes += trial->line.length;
    return ebb_backtest_add(trial->backtest, &record->head, ebb_buffer_text(&trial->line),
                            record->position, &trial->failure) == EBB_OK;
}

/* Newest first, so that a history past the limit loses its oldest events. */
static enum ebb_status read_history(struct trial *trial, struct ebb_db *db, struct ebb_error *error)
{
    struct ebb_span span = {0, 0};
    EBB_TRY(ebb_selector_new(EBB_SYNTAX_FILTER, EBB_TEXT("#"), &trial->query.topics, error));
    EBB_TRY(ebb_history_head(db, &span.through, error));
    while (!ebb_span_is_empty(span) && !trial->is_truncated && trial->failure.status == EBB_OK) {
        EBB_TRY(may_go_on(trial, error));
        EBB_TRY(ebb_history_scan_back(db, &trial->query, &span, spool, trial, error));
    }
    *error = trial->failure;
    return error->status;
}

static void write_results(const struct trial *trial, struct ebb_buffer *out)
{
    struct ebb_statement_summary rule;
    struct ebb_buffer warnings = {0};
    ebb_json_open(out, NULL, '{');
    ebb_json_integer(out, "read", ebb_backtest_count(trial->backtest));
    ebb_json_bool(out, "truncated", trial->is_truncated);
    ebb_json_open(out, "rules", '[');
    for (size_t i = 0; ebb_engine_statement(ebb_replay_engine(trial->replay), i, &rule); i++) {
        ebb_json_open(out, NULL, '{');
        ebb_json_text(out, "name", rule.name);
        ebb_json_string(out, "kind", rule.kind);
        ebb_json_integer(out, "matches", (int64_t)rule.matches);
        ebb_json_close(out, '}');
    }
    ebb_json_close(out, ']');
    ebb_json_integer(out, "derived", trial->derived);
    ebb_json_open(out, "events", '[');
    ebb_buffer_add_text(out, ebb_buffer_text(&trial->shown));
    ebb_json_close(out, ']');
    ebb_json_open(out, "warnings", '[');
    ebb_replay_warnings(trial->replay, &warnings);
    if (warnings.bytes != NULL) { /* A quotation may have been cut inside a character. */
        ebb_text_scrub(warnings.bytes);
        for (char *rest = warnings.bytes, *line; (line = strtok_r(rest, "\n", &rest)) != NULL;)
            ebb_json_string(out, NULL, line);
    }
    ebb_buffer_add_string(out, "]}\n");
    ebb_buffer_free(&warnings);
}

static enum ebb_status try_rules(struct trial *trial, struct ebb_db *db, struct ebb_error *error)
{
    struct ebb_replay_options options = {trial->exchange->node->settings->engine, .stored = true,
                                         .take = take_derived, .context = trial};
    options.settings.max_state_bytes = MIN(options.settings.max_state_bytes, MOST_STATE_BYTES);
    options.settings.services = (struct ebb_text){0}; /* Nothing is called. */
    trial->deadline = ebb_monotonic_time() + MOST_MS;
    EBB_TRY(gather(trial, db, error));
    EBB_TRY(
        ebb_replay_new(trial->rules.sources, trial->rules.count, &options, &trial->replay, error));
    EBB_TRY(ebb_backtest_new(trial->replay, &trial->backtest, error));
    EBB_TRY(read_history(trial, db, error));
    EBB_TRY(ebb_backtest_play(trial->backtest, trial->until, may_go_on, trial, error));
    write_results(trial, &trial->exchange->reply);
    return EBB_OK;
}

/* What it built is freed here too, and not on the loop. */
static enum ebb_status run(struct ebb_exchange *exchange, struct ebb_db *db,
                           struct ebb_error *error)
{
    struct trial *trial = exchange->state;
    enum ebb_status status = try_rules(trial, db, error);
    ebb_backtest_free(&trial->backtest);
    ebb_replay_free(&trial->replay);
    ebb_rule_files_free(&trial->rules);
    ebb_selector_free(&trial->query.topics);
    ebb_buffer_free(&trial->line);
    ebb_buffer_free(&trial->shown);
    return status;
}

/* A time, or how long ago. */
static enum ebb_status read_moment(const struct ebb_parameters *parameters, const char *name,
                                   int64_t now, int64_t *time, struct ebb_error *error)
{
    int64_t ago;
    if (ebb_parameter_time(parameters, name, time, error) == EBB_OK)
        return EBB_OK;
    if (ebb_parameter_duration(parameters, name, &ago, &(struct ebb_error){EBB_OK}) != EBB_OK)
        return error->status;
    *time = now - MIN(ago, now - EBB_MIN_TIME);
    return EBB_OK;
}

enum ebb_status ebb_route_backtest(struct ebb_exchange *exchange, struct ebb_db *db,
                                   struct ebb_error *error)
{
    (void)db;
    const struct ebb_parameters *parameters = &exchange->parameters;
    struct trial *trial = ebb_exchange_state(exchange, sizeof *trial, NULL);
    int64_t now = ebb_timekeeper_now(exchange->node->timekeeper);
    *trial = (struct trial){exchange, .query = EBB_QUERY_ALL, .limit = USUAL_SHOWN,
                            .most_events = MOST_EVENTS};
    EBB_TRY(ebb_documents_body_read(exchange, "since until last limit", &trial->request, error));
    EBB_TRY(read_moment(parameters, "since", now, &trial->query.since, error));
    EBB_TRY(read_moment(parameters, "until", now, &trial->query.until, error));
    EBB_TRY(ebb_parameter_count(parameters, "last", &trial->most_events, error));
    EBB_TRY(ebb_parameter_count(parameters, "limit", &trial->limit, error));
    if (trial->limit > MOST_SHOWN || trial->most_events > MOST_EVENTS)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "\"limit\" is at most %d, and \"last\" %d; \"ebbtide rules backtest\" has "
                        "no limits",
                        MOST_SHOWN, MOST_EVENTS);
    trial->until = trial->query.until != INT64_MAX ? trial->query.until : now;
    ebb_exchange_hand_to(exchange, EBB_ON_SQL_READER, run, NULL);
    return EBB_OK;
}
