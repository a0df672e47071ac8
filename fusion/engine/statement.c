#include "fusion/engine/statement.h"

#include <stdlib.h>

#include "core/memory.h"
#include "fusion/engine/gate.h"
#include "fusion/engine/likeness.h"
#include "fusion/engine/runtime.h"

static void fire_arrival(struct ebb_cell *cell)
{
    struct ebb_statement *statement = cell->table->owner;
    statement->form->settle(statement, ((struct ebb_held *)cell)->row, cell->at);
    ebb_cell_remove(cell);
}

static void restore_arrival(struct ebb_reader *in, struct ebb_cell *cell)
{
    ebb_held_restore(in, cell);
    ebb_require(in, ((struct ebb_held *)cell)->row != NULL);
}

static const struct ebb_cell_type arrival_type = {sizeof(struct ebb_held), fire_arrival,
                                                  ebb_held_empty, ebb_held_save, restore_arrival};

static const struct ebb_form dedupe_form = {"dedupe"};

static const struct ebb_form *const forms[] = {
    [EBB_FORM_JOIN] = &ebb_join_form,       [EBB_FORM_NEXT] = &ebb_next_form,
    [EBB_FORM_RUN] = &ebb_run_form,         [EBB_FORM_SILENCE] = &ebb_silence_form,
    [EBB_FORM_PERIODS] = &ebb_periods_form, [EBB_FORM_SLIDING] = &ebb_sliding_form,
    [EBB_FORM_TRACK] = &ebb_track_form,     [EBB_FORM_DEDUPE] = &dedupe_form,
};

void ebb_table_start(struct ebb_table *table, struct ebb_statement *owner,
                     const struct ebb_cell_type *type)
{
    *table = (struct ebb_table){.owner = owner, .account = &owner->account, .type = type};
    table->cell_size = type != NULL ? type->size : 0;
}

bool ebb_statement_is_indexed(const struct ebb_statement *statement)
{
    return !statement->form->sees_misfits && statement->model->kind != EBB_STATEMENT_INGRESS;
}

static bool is_checked(const struct ebb_statement *statement, const struct ebb_clause *clause)
{
    return clause->stage == EBB_CLAUSE_OWN ||
           (clause->stage < EBB_CLAUSE_OWN && !ebb_statement_is_indexed(statement));
}

static bool joins(const struct ebb_syntax *syntax)
{
    for (size_t i = 0; i < syntax->branch_count; i++) {
        if (__builtin_popcount(syntax->branches[i]) > 1)
            return true;
    }
    return false;
}

/* In one block with its lanes, counts and emits. */
static struct ebb_statement *allocate(struct ebb_engine *engine, const struct ebb_syntax *syntax)
{
    size_t lanes = joins(syntax) ? syntax->pattern_count : 0;
    size_t counters = ebb_reached_at(syntax->pattern_count) + syntax->clause_count;
    size_t size = sizeof(struct ebb_statement) + lanes * sizeof(struct ebb_lane) +
                  counters * sizeof(uint64_t) + ebb_emits_size(syntax);
    struct ebb_statement *made = ebb_shelf_take(&engine->shelf, size);
    *made = (struct ebb_statement){.syntax = *syntax,
                                   .lookback = syntax->duration,
                                   .hindsight = syntax->duration,
                                   .deaf_until = EBB_NEVER,
                                   .fired_at = EBB_NEVER,
                                   .engine = engine,
                                   .form = forms[syntax->form],
                                   .model = &made->syntax,
                                   .account = {&engine->pool},
                                   .floor = EBB_NEVER,
                                   .counts = (uint64_t *)(made->lanes + lanes),
                                   .size = size,
                                   .with_values = ebb_patterns_with_values(syntax)};
    ebb_restraint_start(made);
    ebb_emits_prepare(made, made->counts + counters);
    return made;
}

enum ebb_status ebb_statement_new(struct ebb_engine *engine, struct ebb_syntax *syntax,
                                  struct ebb_map *firsts, struct ebb_statement **statement,
                                  size_t *at, struct ebb_error *error)
{
    struct ebb_statement *made = allocate(engine, syntax);
    *syntax = (struct ebb_syntax){0};
    syntax = &made->syntax;
    made->routes = ebb_arena_alloc(&syntax->arena, syntax->pattern_count * sizeof(void *));
    made->likeness = ebb_likeness_of(syntax, *at);
    made->join = ebb_first_like(firsts, made)->join;
    for (size_t i = 0; i < syntax->pattern_count; i++) {
        for (const struct ebb_clause *c = syntax->patterns[i].clauses; c != NULL; c = c->next)
            made->checked |= (uint16_t)(is_checked(made, c) ? 1U << i : 0);
    }
    const struct ebb_cell_type *types[EBB_TABLES] = {
        made->form->settle != NULL ? &arrival_type : NULL, made->form->groups, made->form->extras,
        &ebb_kept_type, &ebb_report_type};
    for (size_t i = 0; i < EBB_TABLES; i++)
        ebb_table_start(&made->tables[i], made, types[i]);

    if (made->form->prepare != NULL)
        made->form->prepare(made);
    enum ebb_status status = made->form->compile ? made->form->compile(made, at, error) : EBB_OK;
    made->lookback += syntax->cooldown;
    made->hindsight += syntax->cooldown;
    if (status != EBB_OK)
        ebb_statement_free(&made);
    *statement = made;
    return status;
}

void ebb_statement_clear(struct ebb_statement *statement)
{
    for (size_t i = 0; i < EBB_TABLES; i++)
        ebb_table_clear(&statement->tables[i]);
    ebb_join_clear(statement);
}

void ebb_statement_free(struct ebb_statement **statement)
{
    if (*statement == NULL)
        return;
    ebb_statement_clear(*statement);
    ebb_restraint_free(&(*statement)->restraint);
    ebb_syntax_free(&(*statement)->syntax);
    free((*statement)->problem);
    ebb_shelf_give((*statement)->join_tables);
    ebb_shelf_give(*statement);
    *statement = NULL;
}

void ebb_statement_start(struct ebb_statement *statement)
{
    if (statement->form->start != NULL && statement->engine->clock != EBB_NEVER &&
        !statement->paused && !statement->stopped && !statement->elsewhere)
        statement->form->start(statement);
}

bool ebb_statement_keeps_state(const struct ebb_statement *statement)
{
    const struct ebb_syntax *syntax = &statement->syntax;
    return joins(syntax) || syntax->form != EBB_FORM_JOIN || syntax->cooldown > 0;
}

bool ebb_statement_awaits_horizon(const struct ebb_statement *statement)
{
    const struct ebb_syntax *syntax = &statement->syntax;
    for (size_t i = 0; i < syntax->pattern_count; i++) {
        if (syntax->patterns[i].role != EBB_ROLE_EVERY)
            return true;
    }
    return syntax->form != EBB_FORM_JOIN && syntax->form != EBB_FORM_DEDUPE;
}

static void tally_routes(const struct ebb_statement *statement, uint64_t *counts)
{
    uint64_t *turned_away = &counts[ebb_turned_away_at(statement, 0)];
    for (size_t i = 0; i < statement->syntax.pattern_count; i++) {
        if (statement->routes[i] != NULL)
            counts[ebb_reached_at(i)] +=
                ebb_route_tally(statement->routes[i], turned_away, &counts[EBB_COUNT_NOT_NUMERIC]);
    }
}

uint64_t *ebb_statement_totals(const struct ebb_statement *statement)
{
    size_t size = ebb_counter_count(statement) * sizeof *statement->counts;
    uint64_t *totals = memcpy(ebb_alloc(size), statement->counts, size);
    tally_routes(statement, totals);
    ebb_gates_tally(statement, totals);
    return totals;
}

void ebb_statement_forget_routes(struct ebb_statement *statement)
{
    tally_routes(statement, statement->counts);
    memset(statement->routes, 0, statement->syntax.pattern_count * sizeof(void *));
}

void ebb_statement_zero_counts(struct ebb_statement *statement)
{
    memset(statement->counts, 0, ebb_counter_count(statement) * sizeof *statement->counts);
    for (unsigned rest = statement->gated; rest != 0; rest &= rest - 1) {
        struct ebb_lane *lane = &statement->lanes[__builtin_ctz(rest)];
        lane->queued = lane->queued_behind_rows = 0;
    }
}

bool ebb_clause_holds(struct ebb_statement *statement, const struct ebb_clause *clause)
{
    struct ebb_scope *scope = &statement->engine->scope;
    ebb_scope_forget(scope);
    if (ebb_holds(clause->expr, scope))
        return true;
    statement->counts[ebb_turned_away_at(statement, clause->number)]++;
    return false;
}

bool ebb_joint_clauses_hold(struct ebb_statement *statement, const struct ebb_clause *clauses)
{
    for (const struct ebb_clause *clause = clauses; clause != NULL; clause = clause->next) {
        if (clause->stage == EBB_CLAUSE_JOINT && !ebb_clause_holds(statement, clause))
            return false;
    }
    return true;
}

bool ebb_checked_clauses_hold(struct ebb_statement *statement, size_t pattern)
{
    const struct ebb_clause *clause = statement->model->patterns[pattern].clauses;
    while (clause && (!is_checked(statement, clause) || ebb_clause_holds(statement, clause)))
        clause = clause->next;
    return clause == NULL;
}

struct ebb_text ebb_keys_of(struct ebb_statement *statement, const struct ebb_row *row,
                            size_t first, size_t count)
{
    struct ebb_buffer *key = &statement->engine->key;
    key->length = 0;
    for (size_t i = first; i < first + count; i++)
        ebb_key_add(key, ebb_row_value(row, EBB_COLUMN_KEYS + i));
    return (struct ebb_text){key->bytes, key->length};
}

void *ebb_find_group(struct ebb_statement *statement, const struct ebb_row *row)
{
    return ebb_table_find(&statement->tables[EBB_TABLE_GROUPS],
                          ebb_keys_of(statement, row, 0, statement->model->key_count));
}

void *ebb_make_group(struct ebb_statement *statement, const struct ebb_row *row)
{
    return ebb_table_find_or_add(&statement->tables[EBB_TABLE_GROUPS],
                                 ebb_keys_of(statement, row, 0, statement->model->key_count));
}

void ebb_rearm(struct ebb_cell *cell)
{
    const struct ebb_statement *statement = cell->table->owner;
    struct ebb_engine *engine = statement->engine;
    ebb_agenda_set(cell->phase == EBB_PHASE_CHORE ? &engine->chores : &engine->agenda, cell,
                   cell->at + statement->lag);
}

void ebb_arm(struct ebb_cell *cell, int64_t at, enum ebb_phase phase)
{
    cell->at = at;
    cell->phase = phase;
    if (phase != EBB_PHASE_CHORE)
        cell->serial = ++cell->table->owner->serial;
    ebb_rearm(cell);
}

bool ebb_queue(struct ebb_statement *statement, struct ebb_row *row, int64_t at)
{
    if (at < ebb_horizon(statement))
        return false;
    struct ebb_held *arrival = ebb_table_add(&statement->tables[EBB_TABLE_ARRIVALS], EBB_TEXT(""));
    arrival->row = ebb_row_hold(&statement->account, row);
    ebb_arm(&arrival->cell, at, EBB_PHASE_ARRIVAL);
    return true;
}

struct ebb_row *ebb_cell_restore_row(struct ebb_reader *in, const struct ebb_cell *cell)
{
    return ebb_row_restore(in, cell->table->account, cell->table->owner->syntax.column_count);
}

void ebb_held_empty(struct ebb_cell *cell)
{
    ebb_row_release(cell->table->account, ((struct ebb_held *)cell)->row);
}

void ebb_held_save(struct ebb_buffer *out, const struct ebb_cell *cell)
{
    ebb_row_save(out, ((const struct ebb_held *)cell)->row);
}

void ebb_held_restore(struct ebb_reader *in, struct ebb_cell *cell)
{
    ((struct ebb_held *)cell)->row = ebb_cell_restore_row(in, cell);
}

void ebb_bucket_empty(struct ebb_cell *cell)
{
    ebb_rows_free(&((struct ebb_bucket *)cell)->rows, cell->table->account);
}

void ebb_bucket_save(struct ebb_buffer *out, const struct ebb_cell *cell)
{
    ebb_rows_save(out, &((const struct ebb_bucket *)cell)->rows);
}

void ebb_bucket_restore(struct ebb_reader *in, struct ebb_cell *cell)
{
    ebb_rows_restore(in, &((struct ebb_bucket *)cell)->rows, cell->table->account,
                     cell->table->owner->syntax.column_count);
}
