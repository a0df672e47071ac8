/* Moving the clock: firing what is due, the grace after time that was not heard, and pauses. */
#include "fusion/engine/runtime.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/suggest.h"
#include "core/topic.h"
#include "fusion/engine/foresight.h"

enum { CHORES_AT_ONCE = 16 };

static bool was_deaf(const struct ebb_statement *statement, int64_t deadline)
{
    const struct ebb_engine *engine = statement->engine;
    return deadline + statement->lag >= engine->unheard_from && deadline < engine->unheard_to;
}

unsigned ebb_unheard(const struct ebb_statement *statement, int64_t deadline)
{
    return was_deaf(statement, deadline) || ebb_child_was_deaf(statement, deadline) ? EBB_INCOMPLETE
                                                                                    : 0;
}

/* Stops the horizon of `waiting`, and of all that it feeds, until the grace is over. A resume has
 * not yet forgotten anything, so there the horizon can stay where the statement last acted. */
static void hold(struct ebb_engine *engine, const struct ebb_statement *waiting)
{
    const struct ebb_rule_set *rules = &engine->rules;
    int64_t *fed = ebb_alloc(rules->count * sizeof *fed);
    for (size_t i = 0; i < rules->count; i++)
        fed[i] = rules->statements[i] == waiting;
    ebb_graph_spread(rules->graph, fed, NULL);
    for (size_t i = 0; i < rules->count; i++) {
        struct ebb_statement *statement = rules->statements[i];
        if (fed[i] == 0 || statement->held)
            continue;
        int64_t horizon = ebb_horizon(statement);
        if (engine->resumed_from != EBB_NEVER)
            horizon = ebb_min(
                horizon, ebb_max(engine->resumed_from - statement->lag, statement->fired_at + 1));
        statement->floor = ebb_max(statement->floor, horizon);
        statement->held = true;
    }
    free(fed);
}

static bool must_wait(struct ebb_engine *engine, const struct ebb_cell *cell)
{
    struct ebb_statement *statement = cell->table->owner;
    if (engine->warm_up != NULL)
        return !statement->fresh;
    if (engine->grace_until != EBB_FOREVER && !statement->held &&
        cell->phase == EBB_PHASE_SILENCE && was_deaf(statement, cell->at))
        hold(engine, statement);
    return statement->held;
}

/* Whether `cell`, which is due, has been set aside to wait. */
static bool is_put_off(struct ebb_engine *engine, struct ebb_cell *cell)
{
    if (!must_wait(engine, cell))
        return engine->children.count > 0 && ebb_children_detain(engine, cell);
    ebb_agenda_set(&engine->parked, cell, 0);
    return true;
}

static void fire_first(struct ebb_engine *engine)
{
    struct ebb_appointment first = engine->agenda.heap[0];
    struct ebb_statement *statement = first.cell->table->owner;
    engine->now = ebb_max(engine->now, first.due);
    if (is_put_off(engine, first.cell))
        return;
    ebb_agenda_cancel(first.cell);
    statement->fired_at = ebb_max(statement->fired_at, first.cell->at);
    ebb_scope_for(statement);
    first.cell->table->type->fire(first.cell);
    ebb_check_limits(statement);
    ebb_deliver_derived(engine);
}

/* Each touches only its own cell, so several can be taken at once and wait for memory together. */
EBB_APART void do_some_chores(struct ebb_engine *engine, int64_t clock)
{
    struct ebb_cell *cells[CHORES_AT_ONCE];
    size_t count = 0;
    while (count < CHORES_AT_ONCE && ebb_agenda_due(&engine->chores) < clock)
        cells[count++] = ebb_agenda_take_any(&engine->chores, clock);
    ebb_foresee_chores(engine, cells, count);
    for (size_t i = 0; i < count; i++) {
        if (!is_put_off(engine, cells[i]))
            cells[i]->table->type->fire(cells[i]);
    }
}

void ebb_fire_due(struct ebb_engine *engine, int64_t clock)
{
    while (ebb_agenda_due(&engine->agenda) < clock)
        fire_first(engine);
    engine->now = clock;
    while (ebb_agenda_due(&engine->chores) < clock)
        do_some_chores(engine, clock);
}

void ebb_park_all(struct ebb_engine *engine)
{
    struct ebb_agenda *agendas[] = {&engine->agenda, &engine->chores};
    for (size_t i = 0; i < 2; i++) {
        while (agendas[i]->count > 0)
            ebb_agenda_set(&engine->parked, agendas[i]->heap[agendas[i]->count - 1].cell, 0);
    }
}

void ebb_unpark(struct ebb_engine *engine)
{
    while (engine->parked.count > 0)
        ebb_rearm(engine->parked.heap[engine->parked.count - 1].cell);
}

/* The held statements go through the time that they waited out, as if it were passing now. */
static void end_grace(struct ebb_engine *engine)
{
    int64_t until = engine->grace_until;
    ebb_fire_due(engine, until);
    engine->grace_until = EBB_FOREVER;
    for (size_t i = 0; i < engine->rules.count; i++) {
        struct ebb_statement *statement = engine->rules.statements[i];
        statement->floor = ebb_horizon(statement);
        statement->held = false;
    }
    ebb_unpark(engine);
    engine->now = EBB_NEVER;
    ebb_fire_due(engine, until);
}

static void start_clock(struct ebb_engine *engine, int64_t clock)
{
    engine->clock = clock;
    for (size_t i = 0; i < engine->rules.count; i++)
        ebb_statement_start(engine->rules.statements[i]);
}

static int64_t next_clock(const struct ebb_engine *engine, int64_t clock)
{
    return ebb_max(engine->clock, ebb_min(clock, EBB_UNBOUNDED / 2));
}

EBB_APART void move_clock(struct ebb_engine *engine, int64_t clock)
{
    if (engine->clock == EBB_NEVER)
        start_clock(engine, clock);
    ebb_children_advance(engine, clock);
    engine->clock = clock;
    if (clock >= engine->grace_until)
        end_grace(engine);
    ebb_fire_due(engine, clock);
}

/* True of most advances, which then only set the time. */
static bool changes_nothing_else(const struct ebb_engine *engine, int64_t clock)
{
    return engine->clock != EBB_NEVER && clock < engine->grace_until &&
           engine->children.count == 0 && !engine->children.changed && !engine->children.in_grace &&
           ebb_agenda_due(&engine->agenda) >= clock && ebb_agenda_due(&engine->chores) >= clock;
}

void ebb_engine_advance(struct ebb_engine *engine, int64_t clock)
{
    clock = next_clock(engine, clock);
    if (changes_nothing_else(engine, clock))
        engine->clock = engine->now = clock;
    else
        move_clock(engine, clock);
}

int64_t ebb_unsettled_since(const struct ebb_engine *engine)
{
    int64_t since = engine->clock - engine->rules.settings.lateness;
    for (size_t i = 0; i < engine->rules.count; i++)
        since = ebb_min(since, ebb_horizon(engine->rules.statements[i]));
    return since;
}

void ebb_engine_resume(struct ebb_engine *engine, int64_t clock)
{
    clock = next_clock(engine, clock);
    if (engine->clock != EBB_NEVER) {
        if (ebb_unsettled_since(engine) > engine->unheard_to) /* Else it joins the one before. */
            engine->unheard_from = engine->clock;
        engine->unheard_to = clock;
        engine->grace_until = clock + engine->rules.settings.grace;
        engine->resumed_from = engine->clock;
    }
    ebb_engine_advance(engine, clock);
    engine->resumed_from = EBB_NEVER;
}

void ebb_engine_start_over(struct ebb_engine *engine, int64_t since, int64_t step, int64_t clock)
{
    ebb_engine_warm_end(engine);
    engine->clock = engine->now = clock;
    engine->grace_until = EBB_FOREVER;
    engine->unheard_from += engine->unheard_from >= since ? step : 0;
    engine->unheard_to += engine->unheard_to >= since ? step : 0;
    if (engine->unheard_to <= engine->unheard_from)
        engine->unheard_from = engine->unheard_to = EBB_NEVER;
    for (size_t i = 0; i < engine->rules.count; i++) {
        struct ebb_statement *statement = engine->rules.statements[i];
        ebb_statement_clear(statement);
        ebb_restraint_free(&statement->restraint);
        ebb_restraint_start(statement);
        statement->floor = statement->fired_at = EBB_NEVER;
        statement->deaf_until += statement->deaf_until >= since ? step : 0;
        statement->held = false;
        statement->fresh = engine->has_fresh = true;
        ebb_statement_start(statement);
    }
    ebb_children_link(engine);
}

int64_t ebb_engine_deaf_from(const struct ebb_engine *engine)
{
    return engine->unheard_from;
}

void ebb_engine_set_deaf_time(struct ebb_engine *engine, int64_t from, int64_t to)
{
    engine->unheard_from = ebb_min(from, to - 1);
    engine->unheard_to = to;
    ebb_children_link(engine);
}

int64_t ebb_engine_clock(const struct ebb_engine *engine)
{
    return engine->clock == EBB_NEVER ? EBB_NO_TIME : engine->clock;
}

void ebb_engine_finish(struct ebb_engine *engine, int64_t until)
{
    if (engine->grace_until != EBB_FOREVER)
        end_grace(engine);
    while (engine->agenda.count > 0) {
        struct ebb_cell *cell = engine->agenda.heap[0].cell;
        if ((cell->phase == EBB_PHASE_SILENCE || cell->phase == EBB_PHASE_CONTEXT) &&
            cell->at > until)
            ebb_agenda_set(&engine->parked, cell, 0);
        else
            fire_first(engine);
    }
}

int64_t ebb_engine_next_due(const struct ebb_engine *engine)
{
    int64_t due = ebb_agenda_due(&engine->agenda);
    due = ebb_min(due == EBB_FOREVER ? due : due + 1, ebb_children_next_due(engine));
    return engine->parked.count > 0 ? ebb_min(due, engine->grace_until) : due;
}

int64_t ebb_engine_horizon(const struct ebb_engine *engine, struct ebb_text topic)
{
    const struct ebb_engine_settings *settings = &engine->rules.settings;
    if (engine->clock == EBB_NEVER)
        return EBB_NO_TIME;
    for (size_t i = 0; i < settings->topic_lateness_count; i++) {
        if (ebb_filter_matches(settings->topic_lateness[i].filter, topic))
            return engine->clock - settings->topic_lateness[i].lateness;
    }
    return engine->clock - settings->lateness;
}

/* What it had begun to conclude is given up, as the events that would settle it go unseen. Only
 * the keys whose silence it watches are worth keeping. */
static void pause_statement(struct ebb_statement *statement)
{
    struct ebb_table *arrivals = &statement->tables[EBB_TABLE_ARRIVALS];
    struct ebb_table *groups = &statement->tables[EBB_TABLE_GROUPS];
    if (statement->form == &ebb_silence_form) {
        for (struct ebb_cell *cell = arrivals->oldest; cell != NULL; cell = cell->newer)
            statement->form->settle(statement, ((struct ebb_held *)cell)->row, cell->at);
        for (struct ebb_cell *cell = groups->oldest; cell != NULL; cell = cell->newer)
            ebb_agenda_cancel(cell);
    } else {
        statement->counts[EBB_COUNT_ABANDONED] += arrivals->count + groups->count;
        ebb_table_clear(groups);
        ebb_table_clear(&statement->tables[EBB_TABLE_EXTRAS]);
    }
    ebb_table_clear(arrivals);
}

enum ebb_status ebb_engine_pause(struct ebb_engine *engine, struct ebb_text channel, bool paused,
                                 struct ebb_error *error)
{
    struct ebb_suggestion suggestion = {.typed = channel};
    bool found = false;
    for (size_t i = 0; i < engine->rules.count; i++) {
        struct ebb_statement *statement = engine->rules.statements[i];
        if (!ebb_statement_is_rule(statement))
            continue;
        if (!ebb_text_equal(statement->syntax.channel, channel)) {
            ebb_suggestion_offer(&suggestion, statement->syntax.channel);
            continue;
        }
        found = true;
        if (statement->paused == paused)
            continue;
        statement->paused = paused;
        statement->deaf_until = engine->clock;
        if (paused)
            pause_statement(statement);
        ebb_statement_start(statement);
    }
    if (!found)
        return ebb_fail(error, EBB_NOT_FOUND, "no rule is in the channel \"%.*s\"%s",
                        EBB_QUOTE(channel), ebb_suggestion_phrase(&suggestion));
    ebb_free_routers(engine);
    ebb_build_routers(engine, engine->routers, false);
    return EBB_OK;
}
