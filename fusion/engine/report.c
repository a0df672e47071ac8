/* What a statement says about itself: events under $rule/NAME/, and the problem that explain
 * shows. */
#include "fusion/engine/runtime.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/memory.h"

/* After a report, further late events are summed for this long. */
enum { REPORT_PAUSE = 10000 };

static void report(struct ebb_statement *statement, const char *what, const struct ebb_part *parts,
                   size_t count, struct ebb_text cause)
{
    char topic[EBB_PROBLEM_BYTES];
    int64_t clock = statement->engine->clock;
    struct ebb_event event = EBB_EMPTY_EVENT;
    snprintf(topic, sizeof topic, "$rule/%.200s/%s", statement->syntax.name.bytes, what);
    ebb_text_scrub(topic);
    event.topic = ebb_text_of(topic);
    event.rule = statement->syntax.name;
    event.time = event.end = clock == EBB_NEVER ? 0 : ebb_min(clock, EBB_MAX_TIME);
    event.parts = parts;
    event.part_count = count;
    event.causes = &cause;
    event.cause_count = cause.length > 0 ? 1 : 0;
    ebb_publish(statement, &event, true);
}

static struct ebb_part count_part(const char *key, uint64_t count, char text[24])
{
    snprintf(text, 24, "%" PRIu64, count);
    return (struct ebb_part){ebb_text_of(key), ebb_text_of(text), EBB_NUMBER};
}

/* The cell holds the newest late event that has not been reported, if any. */
static void report_late(struct ebb_cell *cell)
{
    struct ebb_statement *statement = cell->table->owner;
    struct ebb_held *pause = (struct ebb_held *)cell;
    uint64_t *counts = statement->counts;
    if (pause->row == NULL) {
        ebb_cell_remove(cell);
        return;
    }
    char count[24], total[24], end[EBB_TIME_SIZE], horizon[EBB_TIME_SIZE];
    const struct ebb_part parts[] = {
        count_part("count", counts[EBB_COUNT_LATE] - counts[EBB_COUNT_LATE_REPORTED], count),
        count_part("total", counts[EBB_COUNT_LATE], total),
        {EBB_TEXT("event_end"), ebb_time_format(pause->row->end, end), EBB_STRING},
        {EBB_TEXT("horizon"), ebb_time_format(ebb_horizon(statement), horizon), EBB_STRING},
    };
    counts[EBB_COUNT_LATE_REPORTED] = counts[EBB_COUNT_LATE];
    report(statement, "late", parts, EBB_COUNT(parts), ebb_row_text(pause->row, EBB_COLUMN_ID));
    ebb_row_replace(&statement->account, &pause->row, NULL);
    ebb_arm(cell, ebb_horizon(statement) + REPORT_PAUSE, EBB_PHASE_SUMMARY);
}

const struct ebb_cell_type ebb_report_type = {sizeof(struct ebb_held), report_late, ebb_held_empty,
                                              ebb_held_save, ebb_held_restore};

void ebb_note_late(struct ebb_statement *statement, struct ebb_row *row)
{
    struct ebb_table *table = &statement->tables[EBB_TABLE_REPORT];
    if (statement->engine->warm_up != NULL)
        return;
    bool first = table->count == 0;
    struct ebb_held *pause = ebb_table_find_or_add(table, EBB_TEXT(""));
    statement->counts[EBB_COUNT_LATE]++;
    ebb_row_replace(&statement->account, &pause->row, row);
    if (first)
        report_late(&pause->cell);
}

void ebb_note_problem(struct ebb_statement *statement, struct ebb_text problem)
{
    if (statement->problem == NULL)
        statement->problem = ebb_alloc(EBB_PROBLEM_BYTES);
    snprintf(statement->problem, EBB_PROBLEM_BYTES, "%.*s", (int)problem.length, problem.bytes);
    ebb_text_scrub(statement->problem);
}

void ebb_note_refusal(struct ebb_statement *statement, const char *what, const char *why)
{
    char problem[EBB_PROBLEM_BYTES];
    snprintf(problem, sizeof problem, "%s was refused: %s", what, why);
    statement->counts[EBB_COUNT_REFUSED]++;
    ebb_note_problem(statement, ebb_text_of(problem));
}

void ebb_give_up(struct ebb_statement *statement, const char *why)
{
    statement->stopped = true;
    ebb_note_problem(statement, ebb_text_of(why));
}

void ebb_stop(struct ebb_statement *statement)
{
    if (!statement->stopped) {
        char why[EBB_PROBLEM_BYTES];
        int64_t limit = statement->engine->rules.settings.max_state_bytes;
        bool whole = limit % (1 << 20) == 0;
        snprintf(why, sizeof why,
                 "its state passed the limit of %" PRId64 " %s; narrow its conditions or shorten "
                 "its time bounds",
                 whole ? limit >> 20 : limit, whole ? "MiB" : "bytes");
        ebb_give_up(statement, why);
    }
    ebb_statement_clear(statement);
    struct ebb_part reason = {EBB_TEXT("reason"), ebb_text_of(statement->problem), EBB_STRING};
    report(statement, "stopped", &reason, 1, EBB_TEXT(""));
}
