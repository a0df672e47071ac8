/* The calls that are unfinished, and the actions that followed from an event. */
#include "node/actions/routes.h"

#include "core/json.h"
#include "node/http/routes.h"

enum ebb_status ebb_route_action_limit(const struct ebb_exchange *exchange, int64_t *limit,
                                       struct ebb_error *error)
{
    *limit = EBB_USUAL_LISTED_ACTIONS;
    EBB_TRY(ebb_parameter_count(&exchange->parameters, "limit", limit, error));
    if (*limit < 1 || *limit > EBB_MOST_LISTED_ACTIONS)
        return ebb_fail(error, EBB_INVALID, "limit is from 1 to %d", EBB_MOST_LISTED_ACTIONS);
    return EBB_OK;
}

enum ebb_status ebb_route_add_attempts(struct ebb_buffer *out, const char *key, struct ebb_db *db,
                                       int64_t call, struct ebb_error *error)
{
    struct ebb_rows rows =
        ebb_db_query(db, "SELECT attempts, last_error FROM calls WHERE position = ?", "i", call);
    if (ebb_rows_next(&rows)) {
        if (key != NULL)
            ebb_json_open(out, key, '{');
        ebb_json_integer(out, "attempts", ebb_rows_integer(&rows, 0));
        ebb_json_optional(out, "last_error", ebb_rows_text(&rows, 1));
        if (key != NULL)
            ebb_json_close(out, '}');
    }
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_route_calls(struct ebb_exchange *exchange, struct ebb_db *db,
                                struct ebb_error *error)
{
    struct ebb_buffer *out = &exchange->reply;
    int64_t limit;
    EBB_TRY(ebb_route_action_limit(exchange, &limit, error));
    struct ebb_rows rows = ebb_db_query(
        db,
        "SELECT id, service, operation, arguments, rule, requested, deadline, attempts, last_error,"
        " key FROM calls WHERE service = coalesce(?, service) ORDER BY position LIMIT ?",
        "ni", ebb_parameter(&exchange->parameters, "service"), limit);
    ebb_json_open(out, NULL, '[');
    while (ebb_rows_next(&rows)) {
        ebb_json_open(out, NULL, '{');
        ebb_json_text(out, "id", ebb_rows_text(&rows, 0));
        ebb_json_text(out, "key", ebb_rows_text(&rows, 9));
        ebb_json_text(out, "service", ebb_rows_text(&rows, 1));
        ebb_json_text(out, "operation", ebb_rows_text(&rows, 2));
        ebb_json_raw(out, "arguments", ebb_rows_text(&rows, 3));
        ebb_json_optional(out, "rule", ebb_rows_text(&rows, 4));
        ebb_json_time(out, "requested", ebb_rows_integer(&rows, 5));
        if (ebb_rows_integer(&rows, 6) != EBB_FOREVER)
            ebb_json_time(out, "expires", ebb_rows_integer(&rows, 6));
        ebb_json_integer(out, "attempts", ebb_rows_integer(&rows, 7));
        ebb_json_optional(out, "last_error", ebb_rows_text(&rows, 8));
        ebb_json_close(out, '}');
    }
    ebb_buffer_add_string(out, "]\n");
    return ebb_rows_close(&rows, error);
}

enum ebb_status ebb_route_cancel_call(struct ebb_exchange *exchange, struct ebb_db *db,
                                      struct ebb_error *error)
{
    (void)db;
    struct ebb_ledger *ledger = ebb_pipeline_ledger(ebb_writer_pipeline(exchange->node->writer));
    EBB_TRY(ebb_ledger_cancel_call(ledger, exchange->operand, error));
    ebb_exchange_audit(exchange, "call.cancel", exchange->operand, EBB_TEXT(""));
    exchange->code = 204;
    return EBB_OK;
}

struct walk {
    struct ebb_exchange *exchange;
    struct ebb_db *db;
    struct ebb_map seen;

    bool only_actions; /* These are about the event being read. */
    bool is_action;
    bool is_shown;
    struct ebb_text id; /* Empty if it is passed over, with all that followed from it. */
};

static bool open_line(void *context, const struct ebb_record *record)
{
    struct walk *walk = context;
    struct ebb_exchange *exchange = walk->exchange;
    size_t known = walk->seen.count;
    if (walk->only_actions && ebb_stage_of(record->head.topic) == EBB_STAGES)
        return false;
    struct ebb_text id = ebb_map_put(&walk->seen, record->head.id)->key;
    if (walk->seen.count == known)
        return false;
    walk->id = id;
    walk->is_shown = ebb_caller_may(&exchange->caller, EBB_RIGHT_HISTORY, record->head.topic);
    if (walk->is_shown) {
        ebb_encode_record(&exchange->reply, record);
        ebb_buffer_truncate(&exchange->reply, exchange->reply.length - strlen("}\n"));
    }
    return false;
}

/* The effects of the event at `position`, which has `id`, are shown as those of `shown`. */
static enum ebb_status add_effects(struct walk *walk, int64_t position, struct ebb_text id,
                                   struct ebb_text shown, int64_t depth, struct ebb_error *error);

static enum ebb_status add_event(struct walk *walk, int64_t position, struct ebb_text cause,
                                 int64_t depth, struct ebb_error *error)
{
    struct ebb_buffer *out = &walk->exchange->reply;
    struct ebb_span span = {position - 1, position};
    walk->id = EBB_TEXT("");
    while (!ebb_span_is_empty(span))
        EBB_TRY(ebb_recall_scan(&walk->exchange->recall, walk->db,
                                &(struct ebb_scan){&EBB_QUERY_ALL, false, open_line, walk}, &span,
                                error));
    walk->only_actions = false;
    if (walk->id.length == 0)
        return EBB_OK;
    if (!walk->is_shown)
        return add_effects(walk, position, walk->id, cause, depth, error);
    ebb_json_integer(out, "depth", depth);
    ebb_json_text(out, "effect_of", cause);
    EBB_TRY(ebb_route_add_attempts(out, "pending", walk->db, position, error));
    ebb_buffer_add_string(out, "}\n");
    return add_effects(walk, position, walk->id, walk->id, depth + 1, error);
}

static enum ebb_status add_effects(struct walk *walk, int64_t position, struct ebb_text id,
                                   struct ebb_text shown, int64_t depth, struct ebb_error *error)
{
    for (int64_t effect = 0; walk->seen.count < EBB_MOST_LISTED_ACTIONS;) {
        EBB_TRY(ebb_recall_next_effect(&walk->exchange->recall, walk->db, position, id, &effect,
                                       error));
        if (effect == 0)
            break;
        EBB_TRY(add_event(walk, effect, shown, depth, error));
    }
    return EBB_OK;
}

static bool look_at_root(void *context, const struct ebb_record *record)
{
    struct walk *walk = context;
    walk->is_action = ebb_stage_of(record->head.topic) != EBB_STAGES;
    return false;
}

/* What a rule calls as it emits an alarm has the alarm's causes, yet to people it follows it. */
static enum ebb_status add_siblings(struct walk *walk, int64_t position, struct ebb_error *error)
{
    struct ebb_span match;
    EBB_TRY(ebb_recall_match_of(&walk->exchange->recall, walk->db, position, &match, error));
    for (int64_t sibling = match.after + 1; sibling <= match.through; sibling++) {
        walk->only_actions = true;
        EBB_TRY(add_event(walk, sibling, walk->exchange->operand, 1, error));
    }
    return EBB_OK;
}

enum ebb_status ebb_route_actions_of_event(struct ebb_exchange *exchange, struct ebb_db *db,
                                           struct ebb_error *error)
{
    struct walk walk = {exchange, db};
    int64_t position;
    EBB_TRY(ebb_route_event(exchange, db, error)); /* The caller may see it. */
    ebb_buffer_truncate(&exchange->reply, 0);
    EBB_TRY(ebb_recall_get(&exchange->recall, db, exchange->operand, look_at_root, &walk, error));
    EBB_TRY(ebb_recall_locate(&exchange->recall, db, exchange->operand, &position, error));
    exchange->content_type = EBB_JSON_LINES_TYPE;
    enum ebb_status status = walk.is_action ? EBB_OK : add_siblings(&walk, position, error);
    if (status == EBB_OK)
        status = add_effects(&walk, position, exchange->operand, exchange->operand, 1, error);
    ebb_map_free(&walk.seen);
    return status;
}
