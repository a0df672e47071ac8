/* Tumbling, hopping and sliding windows. */
#include "fusion/engine/window.h"

/* Where a window places an event. Its turn comes one later, when an interval placed there has
 * ended. */
static int64_t place_of(const struct ebb_row *row)
{
    return row->end > row->time ? row->end - 1 : row->end;
}

static void conclude_unless_deaf(const struct ebb_window *window, struct ebb_row *row,
                                 struct ebb_match *match, int64_t start)
{
    if (start < window->cell.table->owner->deaf_until)
        match->flags |= EBB_INCOMPLETE;
    ebb_window_conclude(window, row, match);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

/* The first window that holds `place` ends at `*end`. False if it falls between two. */
static bool find_pane(const struct ebb_syntax *syntax, int64_t place, int64_t *pane, int64_t *end)
{
    if (syntax->hop == syntax->duration) {
        ebb_zone_period(syntax->zone, syntax->duration, place, pane, end);
        return true;
    }
    int64_t start = ebb_round_down(place - syntax->duration, syntax->hop) + syntax->hop;
    *pane = ebb_round_down(place, common_divisor(syntax->duration, syntax->hop));
    *end = start + syntax->duration;
    return start <= place;
}

static void settle_in_period(struct ebb_statement *statement, struct ebb_row *row, int64_t at)
{
    int64_t pane, end;
    if (!find_pane(&statement->syntax, at - 1, &pane, &end))
        return;
    struct ebb_window *window = ebb_make_group(statement, row);
    if (window->panes.count == 0)
        ebb_arm(&window->cell, end, EBB_PHASE_WINDOW);
    ebb_window_add(window, row, pane);
}

/* A late event still takes part in a tumbling window that is open. */
static void take_in_period(struct ebb_statement *statement, struct ebb_row *row)
{
    const struct ebb_syntax *syntax = &statement->syntax;
    int64_t pane, end, place = place_of(row);
    if (ebb_queue(statement, row, place + 1))
        return;
    if (syntax->hop == syntax->duration && find_pane(syntax, place, &pane, &end) &&
        end >= ebb_horizon(statement))
        settle_in_period(statement, row, place + 1);
    else
        ebb_note_late(statement, row);
}

static void close_period(struct ebb_cell *cell)
{
    struct ebb_window *window = (struct ebb_window *)cell;
    const struct ebb_syntax *syntax = &cell->table->owner->syntax;
    bool tumbles = syntax->hop == syntax->duration;
    struct ebb_match match;
    ebb_window_match(window, &match);
    match.time = tumbles ? ebb_timeline_at(&window->panes, 0)->at : cell->at - syntax->duration;
    match.end = cell->at;
    conclude_unless_deaf(window, ebb_window_pane(window, window->panes.count - 1)->last, &match,
                         match.time);
    ebb_window_drop_before(window, tumbles ? EBB_FOREVER : match.time + syntax->hop);
    if (window->panes.count == 0)
        ebb_cell_remove(cell);
    else
        ebb_arm(cell, cell->at + syntax->hop, EBB_PHASE_WINDOW);
}

static void prepare_periods(struct ebb_statement *statement)
{
    if (statement->syntax.zone != NULL)
        statement->lookback += 3600000; /* The day on which summer time ends. */
}

static void restore_filled(struct ebb_reader *in, struct ebb_cell *cell)
{
    ebb_window_restore(in, cell);
    ebb_require(in, ((struct ebb_window *)cell)->panes.count > 0);
}

/* A window hops until it has passed every pane, which must not take for ever. */
static void restore_period(struct ebb_reader *in, struct ebb_cell *cell)
{
    const struct ebb_timeline *panes = &((struct ebb_window *)cell)->panes;
    const struct ebb_syntax *syntax = &cell->table->owner->syntax;
    restore_filled(in, cell);
    if (syntax->hop == syntax->duration)
        return;
    for (size_t i = 0; i < panes->count; i++)
        ebb_require(in, ebb_timeline_at(panes, i)->at < cell->at + syntax->duration);
}

static const struct ebb_cell_type period_type = {sizeof(struct ebb_window), close_period,
                                                 ebb_window_empty, ebb_window_save, restore_period};

const struct ebb_form ebb_periods_form = {"window",
                                          &period_type,
                                          &ebb_distinct_type,
                                          .prepare = prepare_periods,
                                          .take = take_in_period,
                                          .settle = settle_in_period};

/* Fires for each event of the newest pane. */
static void slide(struct ebb_window *window, int64_t start)
{
    const struct ebb_timeline *rows = &ebb_window_pane(window, window->panes.count - 1)->rows;
    struct ebb_match match;
    ebb_window_match(window, &match);
    for (size_t i = 0; i < rows->count; i++)
        conclude_unless_deaf(window, ebb_rows_at(rows, i), &match, start);
}

/* Its panes are numbered, one for each event. */
static void slide_by_count(struct ebb_window *window, struct ebb_row *row)
{
    const struct ebb_syntax *syntax = &window->cell.table->owner->syntax;
    int64_t number = window->panes.count > 0 ? ebb_timeline_last(&window->panes)->at + 1 : 0;
    ebb_window_add(window, row, number);
    ebb_window_drop_before(window, number - (syntax->window_events - 1));
    while (window->panes.count > 1 &&
           row->end - ebb_window_pane(window, 0)->last->time > syntax->within)
        ebb_window_drop_before(window, ebb_timeline_at(&window->panes, 0)->at + 1);
    slide(window, EBB_FOREVER);
    if (syntax->within < EBB_UNBOUNDED)
        ebb_arm(&window->cell, row->end + syntax->within + 1, EBB_PHASE_CHORE);
}

/* A window in time waits for the other events of its instant, as it holds them all. */
static void settle_sliding(struct ebb_statement *statement, struct ebb_row *row, int64_t at)
{
    struct ebb_window *window = ebb_make_group(statement, row);
    if (statement->syntax.window_events > 0) {
        slide_by_count(window, row);
        return;
    }
    ebb_window_add(window, row, at - 1);
    ebb_arm(&window->cell, at, EBB_PHASE_WINDOW);
}

static void take_sliding(struct ebb_statement *statement, struct ebb_row *row)
{
    bool counts = statement->syntax.window_events > 0;
    if (!ebb_queue(statement, row, counts ? row->end : place_of(row) + 1))
        ebb_note_late(statement, row);
}

static void fire_sliding(struct ebb_cell *cell)
{
    struct ebb_window *window = (struct ebb_window *)cell;
    int64_t duration = cell->table->owner->syntax.duration;
    if (cell->phase == EBB_PHASE_CHORE || duration == 0) {
        ebb_cell_remove(cell);
        return;
    }
    int64_t start = ebb_timeline_last(&window->panes)->at - duration + 1;
    ebb_window_drop_before(window, start);
    slide(window, start);
    ebb_arm(cell, cell->at + duration, EBB_PHASE_CHORE);
}

static void prepare_sliding(struct ebb_statement *statement)
{
    if (statement->syntax.window_events > 0)
        statement->lookback = statement->syntax.within;
    else
        statement->delay = 1;
}

static const struct ebb_cell_type sliding_type = {
    sizeof(struct ebb_window), fire_sliding, ebb_window_empty, ebb_window_save, restore_filled};

const struct ebb_form ebb_sliding_form = {"sliding window",     &sliding_type,
                                          &ebb_distinct_type,   .prepare = prepare_sliding,
                                          .take = take_sliding, .settle = settle_sliding};
