#include "fusion/input/row_events.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "fusion/input/numbers.h"
#include "fusion/input/words.h"

enum { UNCLEAR = EBB_UNCLEAR_POINT | EBB_UNCLEAR_COMMA, EXAMPLE_SIZE = 2 * EBB_NUMBER_SIZE + 48 };

/* How often something happened in a column, and the first time that it did. */
struct tally {
    size_t count;
    char first[EXAMPLE_SIZE];
};

struct values {
    bool numeric;   /* Among words, "3,4" is no number. */
    unsigned forms; /* Those that the column has shown. */
    unsigned usual; /* Those of them that have been read as JSON numbers. */
    char assumed;   /* The mark by which an unclear number of it has been read. */
    struct tally respelled, not_numbers;
    char number[EBB_NUMBER_SIZE];
};

struct ebb_row_events {
    const struct ebb_columns *columns;
    const struct ebb_import *import;
    struct ebb_times *times, *ends;
    struct ebb_buffer joined;
    unsigned forms; /* Of all the columns. */
    struct values *values;
    struct ebb_part *parts;
};

struct ebb_row_events *ebb_row_events_new(const struct ebb_columns *columns,
                                          const struct ebb_import *import,
                                          const struct ebb_heading_zone *zone)
{
    const struct ebb_time_format *format = &import->options->time_format;
    struct ebb_row_events *events = ebb_alloc(sizeof *events);
    *events = (struct ebb_row_events){columns, import};
    events->values = ebb_alloc((columns->count + 1) * sizeof *events->values);
    events->parts = ebb_alloc((columns->count + 1) * sizeof *events->parts);
    for (size_t i = 0; i < columns->count; i++) {
        const struct ebb_table_column *column = &columns->list[i];
        events->values[i].numeric =
            column->role == EBB_IS_PART && (column->filled == 0 || ebb_column_has_numbers(column));
    }
    if (columns->time_count > 0)
        events->times = ebb_times_new(format, ebb_column_epochs(&columns->list[columns->time[0]]),
                                      zone->zone, zone->doubt);
    if (columns->end != EBB_NO_COLUMN)
        events->ends = ebb_times_new(format, ebb_column_epochs(&columns->list[columns->end]),
                                     zone->zone, zone->doubt);
    return events;
}

void ebb_row_events_free(struct ebb_row_events **events)
{
    if (*events == NULL)
        return;
    ebb_times_free(&(*events)->times);
    ebb_times_free(&(*events)->ends);
    ebb_buffer_free(&(*events)->joined);
    free((*events)->values);
    free((*events)->parts);
    free(*events);
    *events = NULL;
}

/* Empty if any of its cells is. */
static struct ebb_text time_of(struct ebb_row_events *events, const struct ebb_cells *row)
{
    const struct ebb_columns *columns = events->columns;
    if (columns->time_count == 1)
        return ebb_cell(row, columns->time[0]);
    ebb_buffer_truncate(&events->joined, 0);
    for (size_t i = 0; i < columns->time_count; i++) {
        struct ebb_text cell = ebb_cell(row, columns->time[i]);
        if (cell.length == 0)
            return cell;
        if (i > 0)
            ebb_buffer_add_char(&events->joined, ' ');
        ebb_buffer_add_text(&events->joined, cell);
    }
    return ebb_buffer_text(&events->joined);
}

static enum ebb_number_form observe(struct ebb_row_events *events, struct values *values,
                                    struct ebb_text cell)
{
    enum ebb_number_form form = ebb_number_form_of(cell);
    values->forms |= form;
    events->forms |= form;
    return form;
}

void ebb_row_events_survey(struct ebb_row_events *events, const struct ebb_cells *row)
{
    const struct ebb_columns *columns = events->columns;
    if (events->times != NULL)
        ebb_times_survey(events->times, time_of(events, row));
    if (events->ends != NULL) { /* The two columns are written alike. */
        ebb_times_survey(events->ends, ebb_cell(row, columns->end));
        ebb_times_survey(events->ends, time_of(events, row));
        ebb_times_survey(events->times, ebb_cell(row, columns->end));
    }
    for (size_t i = 0; i < row->width && i < columns->count; i++) {
        if (events->values[i].numeric &&
            !ebb_import_is_missing(events->import->options, row->cells[i]))
            observe(events, &events->values[i], row->cells[i]);
    }
}

bool ebb_row_events_doubt_numbers(const struct ebb_row_events *events)
{
    for (size_t i = 0; i < events->columns->count && events->import->options->decimal_mark == 0;
         i++) {
        unsigned forms = events->values[i].forms;
        for (unsigned form = EBB_UNCLEAR_POINT; form <= EBB_UNCLEAR_COMMA; form *= 2) {
            if ((forms & form) != 0 && ebb_decimal_mark(form, forms, events->forms) == 0)
                return true;
        }
    }
    return false;
}

bool ebb_row_events_doubt_dates(const struct ebb_row_events *events)
{
    return events->times != NULL && ebb_times_in_doubt(events->times);
}

void ebb_row_events_settle(struct ebb_row_events *events, struct ebb_text time_heading)
{
    if (events->times != NULL)
        ebb_times_settle(events->times, time_heading);
    if (events->ends != NULL)
        ebb_times_settle(events->ends, time_heading);
}

const char *ebb_row_events_date_order(const struct ebb_row_events *events)
{
    return events->times != NULL ? ebb_times_order(events->times) : NULL;
}

enum ebb_status ebb_row_events_time(struct ebb_row_events *events, const struct ebb_cells *row,
                                    struct ebb_event *event, struct ebb_error *error)
{
    *event = EBB_EMPTY_EVENT;
    if (events->times == NULL)
        return EBB_OK;
    struct ebb_text text = time_of(events, row);
    if (text.length == 0)
        return ebb_fail(error, EBB_INVALID, "the row has no time");
    return ebb_times_read(events->times, text, &event->time, error);
}

static enum ebb_status choose_mark(struct ebb_row_events *events, struct values *values,
                                   struct ebb_text cell, enum ebb_number_form form, char *mark,
                                   struct ebb_error *error)
{
    *mark = ebb_decimal_mark(form, values->forms, events->forms);
    bool contradicts = (form == EBB_DECIMAL_COMMA && values->assumed == '.') ||
                       (form == EBB_DECIMAL_POINT && values->assumed == ',');
    if (*mark == 0 || contradicts)
        return ebb_fail(error, EBB_CONFLICT, "\"%.*s\" %s; give --decimal comma or --decimal point",
                        EBB_QUOTE(cell),
                        contradicts
                            ? "has another decimal mark than the numbers above it seemed to"
                            : "may have decimals or thousands, and nothing else settles it");
    if (((unsigned)form & UNCLEAR) != 0)
        values->assumed = *mark;
    return EBB_OK;
}

/* Spreadsheets save true as TRUE. */
static void read_word(struct ebb_part *part)
{
    static const char *const truths[] = {"true", "false"};
    for (size_t i = 0; i < EBB_COUNT(truths) && part->value.length <= 5; i++) {
        if (ebb_text_equal_any_case(part->value, ebb_text_of(truths[i])))
            *part = (struct ebb_part){part->key, ebb_text_of(truths[i]), EBB_JSON};
    }
}

/* Takes a number of a form that its column has had before, and which needs no decision. */
static bool read_usual_number(struct values *values, struct ebb_part *part)
{
    unsigned form = ebb_number_simple_form(part->value) & values->usual;
    if (form == EBB_DECIMAL_COMMA && values->assumed != '.') {
        for (size_t i = 0; i <= part->value.length; i++) {
            values->number[i] = part->value.bytes[i];
            if (values->number[i] == ',')
                values->number[i] = '.';
        }
        part->value.bytes = values->number;
    } else if (form != EBB_WHOLE && (form != EBB_DECIMAL_POINT || values->assumed == ',')) {
        return false;
    }
    part->kind = EBB_NUMBER;
    return true;
}

static enum ebb_status read_value(struct ebb_row_events *events, size_t column, size_t line,
                                  struct ebb_part *part, struct ebb_error *error)
{
    struct values *values = &events->values[column];
    struct ebb_text cell = part->value;
    enum ebb_number_form form = values->numeric ? observe(events, values, cell) : EBB_NOT_A_NUMBER;
    if (form != EBB_NOT_A_NUMBER) {
        char mark = events->import->options->decimal_mark;
        if (mark == 0)
            EBB_TRY(choose_mark(events, values, cell, form, &mark, error));
        if (form !=
            (mark == '.' ? EBB_DECIMAL_COMMA : EBB_DECIMAL_POINT)) /* Not against --decimal. */
            part->value = ebb_number_respell(cell, mark, values->number);
        if (part->value.bytes != cell.bytes && values->respelled.count++ == 0)
            snprintf(values->respelled.first, EXAMPLE_SIZE, "%.*s as %s", (int)cell.length,
                     cell.bytes, part->value.bytes);
    } else {
        if (ebb_text_check(cell, error) != EBB_OK)
            return EBB_INVALID;
        if (values->numeric && events->columns->list[column].filled > 0 &&
            values->not_numbers.count++ == 0)
            snprintf(values->not_numbers.first, EXAMPLE_SIZE, "line %zu: \"%.*s\"", line,
                     EBB_QUOTE(cell));
    }
    part->kind = ebb_number_kind(part->value);
    if (form == EBB_NOT_A_NUMBER)
        read_word(part);
    else if (part->kind == EBB_NUMBER)
        values->usual |= form;
    return EBB_OK;
}

static enum ebb_status read_cell(struct ebb_row_events *events, const struct ebb_cells *row,
                                 size_t index, struct ebb_event *event, struct ebb_error *error)
{
    const struct ebb_table_column *column = &events->columns->list[index];
    struct ebb_text cell = row->cells[index];
    struct ebb_part *part = &events->parts[event->part_count];
    switch (column->role) {
    case EBB_IS_PART:
        *part = (struct ebb_part){column->key, cell};
        if (!read_usual_number(&events->values[index], part))
            EBB_TRY(read_value(events, index, row->line, part, error));
        event->part_count += part->value.bytes == cell.bytes ||
                             !ebb_import_is_missing(events->import->options, part->value);
        return EBB_OK;
    case EBB_IS_END:
        return ebb_times_read(events->ends, cell, &event->end, error);
    case EBB_IS_TOPIC:
        event->topic = cell;
        return ebb_text_check(cell, error);
    case EBB_IS_SOURCE:
        event->source = cell;
        return ebb_text_check(cell, error);
    default:
        return EBB_OK;
    }
}

enum ebb_status ebb_row_events_fill(struct ebb_row_events *events, const struct ebb_cells *row,
                                    struct ebb_event *event, struct ebb_error *error)
{
    const struct ebb_columns *columns = events->columns;
    if (row->width > columns->count)
        return ebb_fail(error, EBB_INVALID,
                        "the row has %zu cells and the table %zu columns; a value with a separator "
                        "in it needs quotes",
                        row->width, columns->count);
    event->parts = events->parts;
    for (size_t i = 0; i < row->width; i++) {
        if (row->cells[i].length == 0 ||
            ebb_import_is_missing(events->import->options, row->cells[i]))
            continue;
        if (read_cell(events, row, i, event, error) != EBB_OK)
            return ebb_wrap(error, "\"%.*s\"", EBB_QUOTE(columns->list[i].key));
    }
    return EBB_OK;
}

void ebb_row_events_report(const struct ebb_row_events *events)
{
    struct ebb_buffer respelled = {0};
    for (size_t i = 0; i < events->columns->count; i++) {
        const struct values *values = &events->values[i];
        struct ebb_text key = events->columns->list[i].key;
        if (values->respelled.count > 0)
            ebb_buffer_printf(&respelled, "%s%s in \"%.*s\"", respelled.length > 0 ? "; " : "",
                              values->respelled.first, EBB_QUOTE(key));
        if (values->not_numbers.count > 0)
            ebb_import_note(events->import,
                            "warning: text among the numbers of \"%.*s\" is kept as text (%zu in "
                            "all; %s); --missing leaves a value out",
                            EBB_QUOTE(key), values->not_numbers.count, values->not_numbers.first);
    }
    if (respelled.length > 0)
        ebb_import_note(events->import, "read numbers such as %s", respelled.bytes);
    ebb_buffer_free(&respelled);
    if (events->times != NULL && ebb_times_repeated(events->times) > 0)
        ebb_import_note(events->import,
                        "warning: times in an hour that came twice, as the clocks went back, are "
                        "placed by the order of the rows (%zu in all)",
                        ebb_times_repeated(events->times));
}
