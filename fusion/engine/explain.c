/* The calls that only look: summaries, the list and explain. */
#include "fusion/engine/runtime.h"

#include <stdlib.h>

#include "core/json.h"
#include "core/memory.h"
#include "core/suggest.h"
#include "fusion/engine/join.h"
#include "fusion/engine/window.h"
#include "fusion/language/lexer.h"

enum { SHOWN_WAITING = 10 };

/* Patterns with one filter or class are reached by the same events, and only the first of a `next`
 * has a route. */
static size_t first_with_filter(const struct ebb_syntax *syntax, size_t pattern)
{
    size_t first = 0;
    while (
        !ebb_text_equal(syntax->patterns[first].filter, syntax->patterns[pattern].filter) ||
        !ebb_text_equal(syntax->patterns[first].class_name, syntax->patterns[pattern].class_name))
        first++;
    return first;
}

static struct ebb_statement_summary summarise(const struct ebb_statement *statement)
{
    static const char *const kinds[] = {"ingress", "dedupe", "rule", "track"};
    const struct ebb_syntax *syntax = &statement->syntax;
    uint64_t *totals = ebb_statement_totals(statement);
    struct ebb_statement_summary summary = {
        .name = syntax->name,
        .kind = kinds[syntax->kind],
        .channel = syntax->channel,
        .state = statement->stopped || statement->remote.stopped ? "stopped"
                 : statement->paused                             ? "paused"
                                                                 : "running",
        .problem = statement->problem != NULL ? statement->problem : "",
        .matches = totals[EBB_COUNT_MATCHES],
        .late = totals[EBB_COUNT_LATE],
        .not_numeric = totals[EBB_COUNT_NOT_NUMERIC],
        .refused = totals[EBB_COUNT_REFUSED] + totals[EBB_COUNT_NOT_FED],
        .state_bytes = statement->account.bytes + statement->remote.bytes,
        .is_spread = statement->spread,
        .horizon = ebb_horizon(statement),
    };
    for (size_t i = 0; i < syntax->pattern_count; i++)
        summary.events += first_with_filter(syntax, i) == i ? totals[ebb_reached_at(i)] : 0;
    free(totals);
    return summary;
}

bool ebb_engine_statement(const struct ebb_engine *engine, size_t index,
                          struct ebb_statement_summary *summary)
{
    if (index < engine->rules.count)
        *summary = summarise(engine->rules.statements[index]);
    return index < engine->rules.count;
}

static void add_count(struct ebb_buffer *out, const char *key, uint64_t count)
{
    ebb_json_integer(out, key, (int64_t)count);
}

static void open_summary(struct ebb_buffer *out, const struct ebb_statement_summary *summary)
{
    ebb_json_open(out, NULL, '{');
    ebb_json_text(out, "name", summary->name);
    ebb_json_string(out, "kind", summary->kind);
    ebb_json_text(out, "channel", summary->channel);
    ebb_json_string(out, "state", summary->state);
    if (summary->is_spread)
        ebb_json_string(out, "runs_on", "workers");
    add_count(out, "events", summary->events);
    add_count(out, "matches", summary->matches);
    add_count(out, "late", summary->late);
    add_count(out, "not_numeric", summary->not_numeric);
    add_count(out, "refused", summary->refused);
    add_count(out, "state_bytes", summary->state_bytes);
    ebb_json_optional(out, "problem", ebb_text_of(summary->problem));
}

static void add_to_channel(struct ebb_map *channels, struct ebb_arena *arena,
                           const struct ebb_statement_summary *summary, bool paused)
{
    struct ebb_map_entry *entry = ebb_map_put(channels, summary->channel);
    struct ebb_statement_summary empty = {entry->key, "channel", entry->key, "running"};
    if (entry->pointer == NULL)
        entry->pointer = ebb_arena_copy(arena, &empty, sizeof empty);
    struct ebb_statement_summary *sum = entry->pointer;
    sum->state = paused ? "paused" : sum->state;
    sum->events += summary->events;
    sum->matches += summary->matches;
    sum->late += summary->late;
    sum->not_numeric += summary->not_numeric;
    sum->refused += summary->refused;
    sum->state_bytes += summary->state_bytes;
}

void ebb_engine_list(const struct ebb_engine *engine, struct ebb_buffer *out)
{
    struct ebb_map channels = {0};
    struct ebb_arena arena = {0};
    struct ebb_statement_summary summary;
    for (size_t i = 0; ebb_engine_statement(engine, i, &summary); i++) {
        open_summary(out, &summary);
        ebb_buffer_add_string(out, "}\n");
        add_to_channel(&channels, &arena, &summary, engine->rules.statements[i]->paused);
    }
    for (size_t i = 0; i < channels.count; i++) {
        open_summary(out, channels.entries[i].pointer);
        ebb_buffer_add_string(out, "}\n");
    }
    ebb_map_free(&channels);
    ebb_arena_free(&arena);
}

static void add_clauses(struct ebb_buffer *out, const char *key, struct ebb_text source,
                        const struct ebb_clause *clause, const uint64_t *turned_away)
{
    struct ebb_buffer line = {0};
    ebb_json_open(out, key, '[');
    for (; clause != NULL; clause = clause->next) {
        ebb_json_open(out, NULL, '{');
        ebb_buffer_truncate(&line, 0);
        ebb_add_on_one_line(&line, (struct ebb_text){source.bytes + clause->at, clause->length});
        ebb_json_text(out, "text", ebb_buffer_text(&line));
        add_count(out, "turned_away", turned_away[clause->number]);
        ebb_json_close(out, '}');
    }
    ebb_json_close(out, ']');
    ebb_buffer_free(&line);
}

static void add_patterns(struct ebb_buffer *out, const struct ebb_statement *statement,
                         const uint64_t *totals)
{
    static const char *const roles[] = {"", "latest", "not"};
    const struct ebb_syntax *syntax = &statement->syntax;
    const uint64_t *turned_away = &totals[ebb_turned_away_at(statement, 0)];
    ebb_json_open(out, "patterns", '[');
    for (size_t i = 0; i < syntax->pattern_count; i++) {
        const struct ebb_pattern *pattern = &syntax->patterns[i];
        ebb_json_open(out, NULL, '{');
        ebb_json_optional(out, "name", pattern->name);
        ebb_json_optional(out, "role", ebb_text_of(roles[pattern->role]));
        ebb_json_text(out, "topic", pattern->filter);
        ebb_json_optional(out, "class", pattern->class_name);
        add_count(out, "reached", totals[ebb_reached_at(first_with_filter(syntax, i))]);
        add_count(out, "fitted", totals[ebb_fitted_at(i)]);
        add_clauses(out, "conditions", syntax->text, pattern->clauses, turned_away);
        ebb_json_close(out, '}');
    }
    ebb_json_close(out, ']');
    add_clauses(out, "having", syntax->text, syntax->having, turned_away);
}

/* The event that a waiting cell is about, or NULL. */
static const struct ebb_row *subject_of(const struct ebb_cell *cell)
{
    enum ebb_form_kind form = cell->table->owner->syntax.form;
    if (cell->phase == EBB_PHASE_ARRIVAL || form == EBB_FORM_SILENCE || form == EBB_FORM_TRACK)
        return ((const struct ebb_held *)cell)->row;
    if (form == EBB_FORM_JOIN)
        return ebb_candidate_row(cell);
    return ebb_rows_at(&ebb_window_pane((const struct ebb_window *)cell, 0)->rows, 0);
}

static void add_waiter(struct ebb_buffer *out, const struct ebb_cell *cell)
{
    static const char *const purposes[] = {"its turn", "the end of its window", "its context",
                                           "its deadline"};
    const struct ebb_syntax *syntax = &cell->table->owner->syntax;
    const struct ebb_row *row = subject_of(cell);
    ebb_json_open(out, NULL, '{');
    ebb_json_string(out, "for", purposes[cell->phase]);
    ebb_json_time(out, "until", cell->at);
    if (row != NULL) {
        ebb_json_optional(out, "event", ebb_row_text(row, EBB_COLUMN_ID));
        ebb_json_open(out, "values", '{');
        for (size_t i = EBB_COLUMN_KEYS; i < syntax->column_count; i++) {
            if (!ebb_value_has_text(ebb_row_value(row, i)))
                continue;
            ebb_json_key(out, syntax->columns[i].field.key);
            ebb_value_add_json(out, ebb_row_value(row, i));
        }
        ebb_json_close(out, '}');
    }
    ebb_json_close(out, '}');
}

static bool is_waiting(const struct ebb_cell *cell)
{
    return cell->agenda != NULL && cell->phase <= EBB_PHASE_SILENCE &&
           (cell->table->owner->join == NULL || !ebb_candidate_is_ruled_out(cell));
}

size_t ebb_count_waiting(const struct ebb_statement *statement)
{
    size_t count = 0;
    for (size_t role = EBB_TABLE_ARRIVALS; role <= EBB_TABLE_GROUPS; role++) {
        for (const struct ebb_cell *cell = statement->tables[role].oldest; cell != NULL;
             cell = cell->newer)
            count += is_waiting(cell) ? 1 : 0;
    }
    return count;
}

static void add_waiting(struct ebb_buffer *out, const struct ebb_statement *statement)
{
    const struct ebb_cell *soonest[SHOWN_WAITING + 1];
    size_t count = 0;
    for (size_t role = EBB_TABLE_ARRIVALS; role <= EBB_TABLE_GROUPS; role++) {
        for (const struct ebb_cell *cell = statement->tables[role].oldest; cell != NULL;
             cell = cell->newer) {
            if (!is_waiting(cell))
                continue;
            size_t at = count < SHOWN_WAITING ? count : SHOWN_WAITING;
            for (count++; at > 0 && soonest[at - 1]->at > cell->at; at--)
                soonest[at] = soonest[at - 1];
            soonest[at] = cell;
        }
    }
    add_count(out, "waiting_count", count + statement->remote.waiting);
    ebb_json_open(out, "waiting", '[');
    for (size_t i = 0; i < count && i < SHOWN_WAITING; i++)
        add_waiter(out, soonest[i]);
    ebb_json_close(out, ']');
}

static void add_children(struct ebb_buffer *out, const struct ebb_statement *statement)
{
    struct ebb_buffer awaited = {0};
    ebb_children_name_awaited(statement, &awaited);
    ebb_json_optional(out, "waits_for", ebb_buffer_text(&awaited));
    if (statement->restraint.doubt_until == EBB_UNBOUNDED)
        ebb_json_string(out, "goes_on_without", statement->restraint.doubted);
    ebb_buffer_free(&awaited);
}

enum ebb_status ebb_engine_explain(const struct ebb_engine *engine, struct ebb_text name,
                                   struct ebb_buffer *out, struct ebb_error *error)
{
    static const char *const counters[EBB_COUNTERS] = {
        [EBB_COUNT_EMITTED] = "emitted",         [EBB_COUNT_FUTURE] = "future",
        [EBB_COUNT_KEYLESS] = "without_key",     [EBB_COUNT_TOO_SPREAD] = "outside_within",
        [EBB_COUNT_CANCELLED] = "cancelled",     [EBB_COUNT_NO_CONTEXT] = "without_latest",
        [EBB_COUNT_COOLED] = "in_cooldown",      [EBB_COUNT_ABANDONED] = "abandoned",
        [EBB_COUNT_REFUSED] = "refused_actions", [EBB_COUNT_NOT_FED] = "not_fed"};
    const struct ebb_statement *statement = ebb_find_statement(&engine->rules, name);
    if (statement == NULL) {
        struct ebb_suggestion suggestion = {.typed = name};
        for (size_t i = 0; i < engine->rules.count; i++)
            ebb_suggestion_offer(&suggestion, engine->rules.statements[i]->syntax.name);
        return ebb_fail(error, EBB_NOT_FOUND, "no rule is named \"%.*s\"%s", EBB_QUOTE(name),
                        ebb_suggestion_phrase(&suggestion));
    }
    struct ebb_statement_summary summary = summarise(statement);
    uint64_t *totals = ebb_statement_totals(statement);
    open_summary(out, &summary);
    ebb_json_string(out, "form", statement->form->name);
    for (size_t i = 0; i < EBB_COUNTERS; i++) {
        if (counters[i] != NULL)
            add_count(out, counters[i], totals[i]);
    }
    int64_t horizon = ebb_horizon(statement);
    ebb_json_time(out, "horizon", horizon < EBB_MIN_TIME ? EBB_NO_TIME : horizon);
    if (statement->held)
        ebb_json_time(out, "held_until", engine->grace_until);
    add_children(out, statement);
    add_patterns(out, statement, totals);
    add_waiting(out, statement);
    ebb_json_close(out, '}');
    free(totals);
    return EBB_OK;
}
