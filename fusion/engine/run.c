/* `a: "..." (...) for D`. A key is idle, in a run that waits for its deadline, or in one that has
 * fired. An idle key is remembered for D, to tell whether a late event is still in order. */
#include "fusion/engine/window.h"

struct run {
    struct ebb_window window; /* Empty unless it waits. */
    int64_t last_end;
    bool fired;
};

static void begin(struct run *run, struct ebb_row *row)
{
    ebb_window_add(&run->window, row, 0);
    ebb_arm(&run->window.cell, row->end + run->window.cell.table->owner->syntax.duration,
            EBB_PHASE_SILENCE);
}

static void settle(struct ebb_statement *statement, struct ebb_row *row, int64_t at)
{
    struct run *run = ebb_make_group(statement, row);
    struct ebb_cell *cell = &run->window.cell;
    bool waits = run->window.panes.count > 0;
    run->last_end = at;
    if (row->fits != 0) {
        if (waits)
            ebb_window_add(&run->window, row, 0);
        else if (!run->fired)
            begin(run, row);
        return;
    }
    statement->counts[EBB_COUNT_CANCELLED] += waits ? 1 : 0;
    ebb_window_drop_before(&run->window, EBB_FOREVER);
    run->fired = false;
    if (waits || cell->agenda == NULL)
        ebb_arm(cell, at + statement->syntax.duration, EBB_PHASE_CHORE);
}

/* A misfit turned up inside the run. All that is sure now is that one began by its last event. */
static void break_run(struct run *run, const struct ebb_row *misfit)
{
    struct ebb_account *account = run->window.cell.table->account;
    const struct ebb_pane *pane = ebb_window_pane(&run->window, 0);
    if (misfit->end < ebb_rows_at(&pane->rows, 0)->end)
        return;
    struct ebb_row *last = ebb_row_hold(account, pane->last);
    ebb_window_drop_before(&run->window, EBB_FOREVER);
    begin(run, last);
    ebb_row_release(account, last);
}

static void take(struct ebb_statement *statement, struct ebb_row *row)
{
    if (ebb_queue(statement, row, row->end))
        return;
    struct run *run = ebb_find_group(statement, row);
    bool recent = row->end + statement->syntax.duration >= ebb_horizon(statement);
    bool in_order = run == NULL || row->end >= run->last_end;
    bool in_run = run != NULL && (run->fired || run->window.panes.count > 0);
    bool missed = run != NULL && run->fired && row->fits == 0 && row->end <= run->window.cell.at;
    bool takes_part = in_order && (recent || in_run);
    if (takes_part)
        settle(statement, row, row->end);
    else if (row->fits == 0 && in_run && !run->fired)
        break_run(run, row);
    if (!takes_part || missed)
        ebb_note_late(statement, row);
}

static void fire(struct ebb_cell *cell)
{
    struct run *run = (struct run *)cell;
    const struct ebb_statement *statement = cell->table->owner;
    if (run->window.panes.count == 0) {
        if (run->last_end + statement->syntax.duration > cell->at)
            ebb_arm(cell, run->last_end + statement->syntax.duration, EBB_PHASE_CHORE);
        else
            ebb_cell_remove(cell);
        return;
    }
    struct ebb_match match;
    ebb_window_match(&run->window, &match);
    match.end = cell->at;
    match.flags |= ebb_unheard(statement, cell->at);
    ebb_window_conclude(&run->window, ebb_rows_at(&ebb_window_pane(&run->window, 0)->rows, 0),
                        &match);
    ebb_window_drop_before(&run->window, EBB_FOREVER);
    run->fired = true;
}

static void save(struct ebb_buffer *out, const struct ebb_cell *cell)
{
    ebb_window_save(out, cell);
    ebb_put_time(out, ((const struct run *)cell)->last_end);
    ebb_put_count(out, ((const struct run *)cell)->fired);
}

static void restore(struct ebb_reader *in, struct ebb_cell *cell)
{
    ebb_window_restore(in, cell);
    ((struct run *)cell)->last_end = ebb_get_time(in);
    ((struct run *)cell)->fired = ebb_get_flag(in);
}

/* So that a run which began before the history has fired, unheard, by the end of it. */
static void prepare(struct ebb_statement *statement)
{
    statement->lookback *= 2;
}

static const struct ebb_cell_type run_type = {sizeof(struct run), fire, ebb_window_empty, save,
                                              restore};

const struct ebb_form ebb_run_form = {
    "run", &run_type, &ebb_distinct_type, true, .prepare = prepare, .take = take, .settle = settle};
