/* `when not "..." (...) for D`. Each key holds the event last heard, and waits for D after it. */
#include "fusion/engine/runtime.h"

static void settle(struct ebb_statement *statement, struct ebb_row *row, int64_t at)
{
    struct ebb_held *watch = ebb_make_group(statement, row);
    ebb_row_replace(&statement->account, &watch->row, row);
    ebb_arm(&watch->cell, at + statement->syntax.duration, EBB_PHASE_SILENCE);
}

/* A late event is heard when it arrived: a slow clock is not silence. */
static void take(struct ebb_statement *statement, struct ebb_row *row)
{
    const struct ebb_engine *engine = statement->engine;
    int64_t stored = engine->scope.event->stored;
    if (!ebb_queue(statement, row, row->end))
        ebb_queue(statement, row,
                  ebb_max(stored != EBB_NO_TIME ? stored : engine->clock, ebb_horizon(statement)));
}

/* Without `per`, the first silence runs from the rule's start. After a pause every one does. */
static void start(struct ebb_statement *statement)
{
    struct ebb_table *watches = &statement->tables[EBB_TABLE_GROUPS];
    if (statement->syntax.key_count == 0 && watches->count == 0 &&
        statement->tables[EBB_TABLE_ARRIVALS].count == 0)
        ebb_table_add(watches, EBB_TEXT(""));
    for (struct ebb_cell *cell = watches->oldest; cell != NULL; cell = cell->newer) {
        if (cell->agenda == NULL)
            ebb_arm(cell, statement->engine->clock + statement->syntax.duration, EBB_PHASE_SILENCE);
    }
}

static void fire(struct ebb_cell *cell)
{
    struct ebb_statement *statement = cell->table->owner;
    struct ebb_row *row = ((struct ebb_held *)cell)->row;
    struct ebb_match match;
    ebb_match_start(&match);
    if (row != NULL)
        ebb_match_add(&match, row);
    match.time = cell->at - statement->syntax.duration;
    match.end = cell->at;
    match.flags |= ebb_unheard(statement, cell->at);
    ebb_bind_only(statement, row);
    if (ebb_joint_clauses_hold(statement, statement->syntax.having))
        ebb_conclude(statement, &match);
    ebb_cell_remove(cell);
}

static void restore(struct ebb_reader *in, struct ebb_cell *cell)
{
    ebb_held_restore(in, cell);
    ebb_require(in, ((struct ebb_held *)cell)->row != NULL ||
                        cell->table->owner->syntax.key_count == 0);
}

static const struct ebb_cell_type watch_type = {sizeof(struct ebb_held), fire, ebb_held_empty,
                                                ebb_held_save, restore};

const struct ebb_form ebb_silence_form = {"silence", &watch_type, .start = start, .take = take,
                                          .settle = settle};
