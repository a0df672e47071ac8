#include "fusion/engine/window.h"

#include <math.h>

/* Of one measure. `carry` is what `sum` has lost to rounding; `spread` is the sum of squared
 * distances from the mean. */
struct moments {
    double present, numbers, sum, carry, spread, least, most;
};

/* A pane is followed by two: its own, and those that run to or from the split. */
struct totals {
    uint64_t events;
    int64_t earliest;
    uint64_t flags;
    struct moments measures[];
};

/* For count_distinct. By window, measure and value: the newest pane that has the value. By window
 * and measure alone: how many values there are. */
struct distinct {
    struct ebb_cell cell;
    int64_t number;
};

const struct ebb_cell_type ebb_distinct_type = {sizeof(struct distinct)};

static size_t totals_size(const struct ebb_window *window)
{
    return sizeof(struct totals) +
           window->cell.table->owner->syntax.measure_count * sizeof(struct moments);
}

static struct totals *own_totals(const struct ebb_window *window, size_t index)
{
    return (struct totals *)(ebb_window_pane(window, index) + 1);
}

static struct totals *running_totals(const struct ebb_window *window, size_t index)
{
    return (struct totals *)((char *)own_totals(window, index) + totals_size(window));
}

static void add_moments(struct moments *to, const struct moments *more)
{
    double present = to->present + more->present;
    if (to->numbers == 0) {
        *to = *more;
    } else if (more->numbers > 0) {
        double sum = to->sum + more->sum, numbers = to->numbers + more->numbers;
        double shift = more->sum / more->numbers - to->sum / to->numbers;
        to->spread += more->spread + shift * shift * to->numbers * more->numbers / numbers;
        to->carry += more->carry + (fabs(to->sum) >= fabs(more->sum) ? to->sum - sum + more->sum
                                                                     : more->sum - sum + to->sum);
        to->sum = sum;
        to->numbers = numbers;
        to->least = more->least < to->least ? more->least : to->least;
        to->most = more->most > to->most ? more->most : to->most;
    }
    to->present = present;
}

static void add_head(struct totals *to, const struct totals *more)
{
    to->earliest = to->events > 0 ? ebb_min(to->earliest, more->earliest) : more->earliest;
    to->events += more->events;
    to->flags |= more->flags;
}

/* Sets a pane's running totals to its own and, unless `index` is `neighbour`, that pane's. */
static void run_totals(const struct ebb_window *window, size_t index, size_t neighbour)
{
    struct totals *running = running_totals(window, index);
    memcpy(running, own_totals(window, index), totals_size(window));
    if (neighbour == index)
        return;
    const struct totals *more = running_totals(window, neighbour);
    add_head(running, more);
    for (size_t i = 0; i < window->cell.table->owner->syntax.measure_count; i++)
        add_moments(&running->measures[i], &more->measures[i]);
}

static void run_older(const struct ebb_window *window)
{
    for (size_t i = window->split; i-- > 0;)
        run_totals(window, i, i + 1 < window->split ? i + 1 : i);
}

/* The totals that together cover the window. The newest pane, still open, is in neither stack. */
static size_t cover(const struct ebb_window *window, const struct totals *pieces[3])
{
    size_t newest = window->panes.count - 1, count = 0;
    if (window->split > 0)
        pieces[count++] = running_totals(window, 0);
    if (newest > window->split)
        pieces[count++] = running_totals(window, newest - 1);
    pieces[count++] = own_totals(window, newest);
    return count;
}

static struct ebb_text distinct_key(const struct ebb_window *window, size_t measure,
                                    const struct ebb_value *value)
{
    struct ebb_buffer *key = &window->cell.table->owner->engine->key;
    key->length = 0;
    ebb_buffer_add_text(key, ebb_cell_key(&window->cell));
    ebb_buffer_add_char(key, (char)measure);
    if (value != NULL)
        ebb_key_add(key, *value);
    return ebb_buffer_text(key);
}

/* With `change` 1, notes that the pane has `value`, and returns whether that is news. With -1,
 * forgets the value unless a newer pane has it. */
static bool change_distinct(const struct ebb_window *window, size_t measure, struct ebb_value value,
                            int64_t pane_at, int change)
{
    struct ebb_table *table = &window->cell.table->owner->tables[EBB_TABLE_EXTRAS];
    struct ebb_text key = distinct_key(window, measure, &value);
    struct distinct *seen = ebb_table_find(table, key);
    if (seen != NULL && change > 0) {
        bool news = seen->number != pane_at;
        seen->number = pane_at;
        return news;
    }
    if (change > 0)
        ((struct distinct *)ebb_table_add(table, key))->number = pane_at;
    else if (seen != NULL && seen->number == pane_at)
        ebb_cell_remove(&seen->cell);
    else
        return false;
    struct distinct *count = ebb_table_find_or_add(table, distinct_key(window, measure, NULL));
    if ((count->number += change) == 0)
        ebb_cell_remove(&count->cell);
    return true;
}

/* For a row that was counted when it was added. */
static struct ebb_value value_in(struct ebb_scope *scope, const struct ebb_expr *expr,
                                 struct ebb_row *row)
{
    struct ebb_row *bound = scope->rows[0], *first = scope->rows[EBB_FIRST_SLOT];
    uint64_t counted = *scope->not_numeric;
    scope->rows[0] = scope->rows[EBB_FIRST_SLOT] = row;
    struct ebb_value value = ebb_evaluate(expr, scope);
    scope->rows[0] = bound;
    scope->rows[EBB_FIRST_SLOT] = first;
    *scope->not_numeric = counted;
    return value;
}

static void change_pane_values(const struct ebb_window *window, size_t index, int change)
{
    struct ebb_statement *statement = window->cell.table->owner;
    const struct ebb_timeline *rows = &ebb_window_pane(window, index)->rows;
    for (size_t i = 0; i < statement->syntax.measure_count; i++) {
        const struct ebb_measure *measure = &statement->syntax.measures[i];
        for (size_t j = 0; measure->distinct && j < rows->count; j++) {
            struct ebb_scope *scope = ebb_scope_for(statement);
            struct ebb_value value = ebb_value_written(
                value_in(scope, measure->expr, ebb_rows_at(rows, j)), &scope->texts);
            if (ebb_value_has_text(value))
                change_distinct(window, i, value, ebb_timeline_at(&window->panes, index)->at,
                                change);
        }
    }
}

static void open_pane(struct ebb_window *window, int64_t at)
{
    struct ebb_account *account = window->cell.table->account;
    size_t count = window->panes.count, size = sizeof(struct ebb_pane) + 2 * totals_size(window);
    if (count > window->split)
        run_totals(window, count - 1, count - 1 > window->split ? count - 2 : count - 1);
    ebb_timeline_insert(&window->panes, account, count,
                        (struct ebb_moment){at, ebb_account_take(account, size)});
}

void ebb_window_add(struct ebb_window *window, struct ebb_row *row, int64_t pane_at)
{
    struct ebb_statement *statement = window->cell.table->owner;
    const struct ebb_syntax *syntax = &statement->syntax;
    struct ebb_scope *scope = ebb_bind_only(statement, row);
    if (window->panes.count == 0 || ebb_timeline_last(&window->panes)->at < pane_at)
        open_pane(window, pane_at);
    struct ebb_pane *pane = ebb_timeline_last(&window->panes)->item;
    struct totals *totals = own_totals(window, window->panes.count - 1);
    bool needed = syntax->collects || syntax->form == EBB_FORM_SLIDING ||
                  pane->rows.count < EBB_MAX_CAUSES - 1 ||
                  ebb_row_compare(row, ebb_rows_at(&pane->rows, 0)) < 0;
    add_head(totals, &(struct totals){1, row->time, row->flags});
    for (size_t i = 0; i < syntax->measure_count; i++) {
        struct ebb_value value = ebb_evaluate(syntax->measures[i].expr, scope);
        struct moments one = {.present = 1};
        if (value.type == EBB_VALUE_MISSING)
            continue;
        if (syntax->measures[i].numeric && ebb_scope_number(scope, value, &one.sum))
            one = (struct moments){1, 1, one.sum, 0, 0, one.sum, one.sum};
        add_moments(&totals->measures[i], &one);
        if (syntax->measures[i].distinct)
            needed |= change_distinct(window, i, ebb_value_written(value, &scope->texts),
                                      ebb_timeline_last(&window->panes)->at, 1);
    }
    if (needed)
        ebb_rows_add(&pane->rows, &statement->account, row);
    if (pane->last == NULL || ebb_row_compare(row, pane->last) > 0)
        ebb_row_replace(&statement->account, &pane->last, row);
}

static void drop_oldest(struct ebb_window *window)
{
    struct ebb_account *account = window->cell.table->account;
    change_pane_values(window, 0, -1);
    struct ebb_pane *pane = ebb_timeline_remove(&window->panes, account, 0);
    ebb_rows_free(&pane->rows, account);
    ebb_row_release(account, pane->last);
    ebb_account_give(account, pane, sizeof *pane + 2 * totals_size(window));
}

void ebb_window_drop_before(struct ebb_window *window, int64_t pane_at)
{
    size_t dropped = 0;
    for (; window->panes.count > 0 && ebb_timeline_at(&window->panes, 0)->at < pane_at; dropped++)
        drop_oldest(window);
    if (dropped <= window->split) {
        window->split -= (uint32_t)dropped;
        return;
    }
    window->split = window->panes.count > 0 ? window->panes.count - 1 : 0;
    run_older(window);
}

void ebb_window_empty(struct ebb_cell *cell)
{
    struct ebb_window *window = (struct ebb_window *)cell;
    ebb_window_drop_before(window, EBB_FOREVER);
    ebb_timeline_free(&window->panes, cell->table->account);
}

void ebb_window_match(const struct ebb_window *window, struct ebb_match *match)
{
    const struct totals *pieces[3];
    struct totals all = {0};
    for (size_t i = cover(window, pieces); i-- > 0;)
        add_head(&all, pieces[i]);
    const struct ebb_row *causes[EBB_MAX_CAUSES];
    size_t count = 0;
    for (size_t i = window->panes.count; i-- > 0 && count < EBB_MAX_CAUSES;) {
        const struct ebb_pane *pane = ebb_window_pane(window, i);
        causes[count++] = pane->last;
        for (size_t j = pane->rows.count; j-- > 0 && count < EBB_MAX_CAUSES;) {
            if (ebb_rows_at(&pane->rows, j)->serial != pane->last->serial)
                causes[count++] = ebb_rows_at(&pane->rows, j);
        }
    }
    ebb_match_start(match);
    while (count > 0)
        ebb_match_add(match, causes[--count]);
    match->causes_omitted = all.events - match->cause_count;
    match->time = all.earliest;
    match->flags = (unsigned)all.flags;
}

static struct ebb_value collect(const struct ebb_window *window, const struct ebb_expr *expr,
                                struct ebb_scope *scope)
{
    size_t start = scope->draft.length;
    ebb_buffer_add_char(&scope->draft, '[');
    for (size_t i = 0; i < window->panes.count; i++) {
        const struct ebb_timeline *rows = &ebb_window_pane(window, i)->rows;
        for (size_t j = 0; j < rows->count; j++) {
            struct ebb_value value =
                ebb_value_written(value_in(scope, expr, ebb_rows_at(rows, j)), &scope->texts);
            if (ebb_value_has_text(value))
                ebb_value_add_json(&scope->draft, value);
        }
    }
    ebb_buffer_add_char(&scope->draft, ']');
    struct ebb_text list =
        ebb_arena_text(&scope->texts, ebb_text_after(ebb_buffer_text(&scope->draft), start));
    ebb_buffer_truncate(&scope->draft, start);
    return (struct ebb_value){.type = EBB_VALUE_JSON, .text = list};
}

static struct ebb_value statistic(const struct ebb_window *window, const struct ebb_expr *call)
{
    const struct totals *pieces[3];
    struct moments all = {0};
    for (size_t i = cover(window, pieces); i-- > 0;) {
        if (call->operands == NULL)
            all.present += (double)pieces[i]->events;
        else
            add_moments(&all, &pieces[i]->measures[call->aggregate.measure]);
    }
    enum ebb_aggregate kind = call->aggregate.kind;
    if (kind == EBB_AGGREGATE_COUNT)
        return ebb_number_value(all.present);
    if (all.numbers < (kind == EBB_AGGREGATE_STDDEV ? 2 : 1))
        return EBB_MISSING;
    double size = fmax(fabs(all.least), fabs(all.most)), sum = all.sum + all.carry;
    sum = ebb_number_tidy(sum, fmax(size, fabs(sum)));
    if (kind == EBB_AGGREGATE_STDDEV)
        return ebb_number_value(all.least == all.most ? 0 : sqrt(all.spread / (all.numbers - 1)));
    if (kind == EBB_AGGREGATE_SUM || kind == EBB_AGGREGATE_AVG)
        return ebb_number_value(kind == EBB_AGGREGATE_SUM ? sum : sum / all.numbers);
    struct ebb_value edge = ebb_number_value(kind == EBB_AGGREGATE_MIN ? all.least : all.most);
    if (call->operands != NULL && call->operands->kind == EBB_EXPR_COLUMN &&
        call->operands->name.field.kind >= EBB_FIELD_TIME)
        edge.type = EBB_VALUE_TIME;
    return edge;
}

static struct ebb_value aggregate(const struct ebb_expr *call, struct ebb_scope *scope)
{
    const struct ebb_window *window = scope->window;
    const struct distinct *count;
    switch (call->aggregate.kind) {
    case EBB_AGGREGATE_FIRST:
        return value_in(scope, call->operands, ebb_rows_at(&ebb_window_pane(window, 0)->rows, 0));
    case EBB_AGGREGATE_LAST:
        return value_in(scope, call->operands,
                        ebb_window_pane(window, window->panes.count - 1)->last);
    case EBB_AGGREGATE_COLLECT:
        return collect(window, call->operands, scope);
    case EBB_AGGREGATE_COUNT_DISTINCT:
        count = ebb_table_find(&window->cell.table->owner->tables[EBB_TABLE_EXTRAS],
                               distinct_key(window, call->aggregate.measure, NULL));
        return ebb_number_value(count != NULL ? (double)count->number : 0);
    default:
        return statistic(window, call);
    }
}

void ebb_window_conclude(const struct ebb_window *window, struct ebb_row *row,
                         const struct ebb_match *match)
{
    struct ebb_statement *statement = window->cell.table->owner;
    struct ebb_scope *scope = ebb_bind_only(statement, row);
    scope->aggregate = aggregate;
    scope->window = window;
    if (ebb_joint_clauses_hold(statement, statement->syntax.having))
        ebb_conclude(statement, match);
}

void ebb_window_save(struct ebb_buffer *out, const struct ebb_cell *cell)
{
    const struct ebb_window *window = (const struct ebb_window *)cell;
    ebb_put_count(out, window->panes.count);
    ebb_put_count(out, window->split);
    for (size_t i = 0; i < window->panes.count; i++) {
        const struct totals *totals = own_totals(window, i);
        ebb_put_time(out, ebb_timeline_at(&window->panes, i)->at);
        ebb_put_count(out, totals->events);
        ebb_put_time(out, totals->earliest);
        ebb_put_count(out, totals->flags);
        for (size_t j = 0; j < cell->table->owner->syntax.measure_count; j++) {
            const struct moments *m = &totals->measures[j];
            const double reals[] = {m->present, m->numbers, m->sum, m->carry,
                                    m->spread,  m->least,   m->most};
            for (size_t k = 0; k < sizeof reals / sizeof *reals; k++)
                ebb_put_real(out, reals[k]);
        }
        ebb_row_save(out, ebb_window_pane(window, i)->last);
        ebb_rows_save(out, &ebb_window_pane(window, i)->rows);
    }
}

void ebb_window_restore(struct ebb_reader *in, struct ebb_cell *cell)
{
    struct ebb_window *window = (struct ebb_window *)cell;
    const struct ebb_syntax *syntax = &cell->table->owner->syntax;
    size_t count = ebb_get_length(in);
    window->split = (uint32_t)ebb_get_count(in, count > 0 ? count - 1 : 0);
    for (size_t i = 0; i < count && !in->failed; i++) {
        open_pane(window, ebb_get_time(in));
        struct ebb_pane *pane = ebb_window_pane(window, i);
        struct totals *totals = own_totals(window, i);
        totals->events = ebb_get_count(in, INT64_MAX);
        totals->earliest = ebb_get_time(in);
        totals->flags = ebb_get_count(in, UINT16_MAX);
        for (size_t j = 0; j < syntax->measure_count; j++) {
            struct moments *m = &totals->measures[j];
            double *const reals[] = {&m->present, &m->numbers, &m->sum, &m->carry,
                                     &m->spread,  &m->least,   &m->most};
            for (size_t k = 0; k < sizeof reals / sizeof *reals; k++)
                *reals[k] = ebb_get_real(in);
        }
        pane->last = ebb_cell_restore_row(in, cell);
        ebb_rows_restore(in, &pane->rows, cell->table->account, syntax->column_count);
        ebb_require(in, pane->last != NULL && pane->rows.count > 0);
        change_pane_values(window, i, 1);
    }
    if (in->failed)
        window->split = 0;
    run_older(window);
}
