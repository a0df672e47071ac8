/* `a: "..." (...) next b: (...)`. Each key holds the last few events under the filter. */
#include "fusion/engine/runtime.h"

static void try_match(struct ebb_statement *statement, const struct ebb_timeline *rows)
{
    const struct ebb_syntax *syntax = &statement->syntax;
    struct ebb_scope *scope = &statement->engine->scope;
    struct ebb_match match;
    ebb_match_start(&match);
    for (size_t i = 0; i < syntax->pattern_count; i++) {
        struct ebb_row *row = scope->rows[i] = ebb_rows_at(rows, i);
        if ((row->fits >> i & 1) == 0 ||
            !ebb_joint_clauses_hold(statement, syntax->patterns[i].clauses))
            return;
        ebb_match_add(&match, row);
    }
    scope->rows[EBB_FIRST_SLOT] = scope->rows[0];
    if (match.end - match.time > syntax->within)
        statement->counts[EBB_COUNT_TOO_SPREAD]++;
    else if (ebb_joint_clauses_hold(statement, syntax->having))
        ebb_conclude(statement, &match);
}

static void settle(struct ebb_statement *statement, struct ebb_row *row, int64_t at)
{
    struct ebb_bucket *recent = ebb_make_group(statement, row);
    struct ebb_timeline *rows = &recent->rows;
    ebb_rows_add(rows, &statement->account, row);
    if (rows->count >= statement->syntax.pattern_count) {
        try_match(statement, rows);
        ebb_rows_drop(rows, &statement->account, 0);
    }
    while (rows->count > 0 && (ebb_rows_at(rows, 0)->fits & 1) == 0)
        ebb_rows_drop(rows, &statement->account, 0);
    if (rows->count == 0)
        ebb_cell_remove(&recent->cell);
    else if (statement->syntax.within < EBB_UNBOUNDED)
        ebb_arm(&recent->cell, at + statement->syntax.within, EBB_PHASE_CHORE);
}

static void take(struct ebb_statement *statement, struct ebb_row *row)
{
    if (!ebb_queue(statement, row, row->end))
        ebb_note_late(statement, row);
}

static void prepare(struct ebb_statement *statement)
{
    statement->lookback = statement->syntax.within;
}

static const struct ebb_cell_type recent_type = {sizeof(struct ebb_bucket), ebb_cell_remove,
                                                 ebb_bucket_empty, ebb_bucket_save,
                                                 ebb_bucket_restore};

const struct ebb_form ebb_next_form = {
    "next", &recent_type, NULL, true, .prepare = prepare, .take = take, .settle = settle};
