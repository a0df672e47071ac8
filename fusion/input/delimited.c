#include "fusion/input/delimited.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "fusion/input/heading_zone.h"
#include "fusion/input/numbers.h"
#include "fusion/input/row_events.h"
#include "fusion/input/words.h"

enum { LISTED_RANGES = 12, QUOTED_SIZE = 64 };

/* Lines that were skipped for one reason. */
struct skipped {
    size_t count, ranges;
    size_t first[LISTED_RANGES], last[LISTED_RANGES];
};

/* Lines that are no rows. They are a trailer, unless a row follows them. */
struct stray {
    size_t first, last;
    char quoted[QUOTED_SIZE];
    struct ebb_error reason;
};

struct ebb_delimited {
    const struct ebb_import *import;
    struct ebb_arena arena;
    struct ebb_layout layout;
    struct ebb_columns columns;
    struct ebb_heading_zone zone;
    struct ebb_row_events *events;
    struct ebb_splitter *surveyor, *splitter;
    size_t unread_title; /* Bytes. */
    size_t rows;
    bool survey_failed;
    bool after_empty;
    struct stray stray;
    struct skipped empty, comments, headers;
};

static void skip(struct skipped *skipped, const struct ebb_cells *row)
{
    size_t ranges = skipped->ranges;
    skipped->count++;
    if (ranges > 0 && ranges <= LISTED_RANGES && skipped->last[ranges - 1] + 1 == row->line) {
        skipped->last[ranges - 1] = row->last_line;
    } else if (skipped->ranges++ < LISTED_RANGES) {
        skipped->first[ranges] = row->line;
        skipped->last[ranges] = row->last_line;
    }
}

static void add_lines(struct ebb_buffer *out, size_t first, size_t last)
{
    if (first == last)
        ebb_buffer_printf(out, "line %zu", first);
    else
        ebb_buffer_printf(out, "lines %zu-%zu", first, last);
}

static void note_lines(const struct ebb_delimited *self, size_t first, size_t last, const char *why,
                       const char *detail)
{
    struct ebb_buffer lines = {0};
    add_lines(&lines, first, last);
    ebb_import_note(self->import, "skipped %s%s%s", lines.bytes, why, detail);
    ebb_buffer_free(&lines);
}

static void note_skipped(const struct ebb_delimited *self, const struct skipped *skipped,
                         const char *what)
{
    struct ebb_buffer lines = {0};
    for (size_t i = 0; i < skipped->ranges && i < LISTED_RANGES; i++) {
        ebb_buffer_add_string(&lines, i > 0 ? ", " : "");
        add_lines(&lines, skipped->first[i], skipped->last[i]);
    }
    if (skipped->count > 0)
        ebb_import_note(self->import, "skipped %zu %s%s: %s%s", skipped->count, what,
                        skipped->count > 1 ? "s" : "", lines.bytes,
                        skipped->ranges > LISTED_RANGES ? " and more" : "");
    ebb_buffer_free(&lines);
}

static const char *separator_name(char separator)
{
    static const char *const names[] = {"commas", "semicolons", "tabs", "bars", "spaces"};
    return names[strcspn(",;\t|", (char[]){separator, '\0'})];
}

static void note_columns(const struct ebb_delimited *self)
{
    static const char *const roles[] = {"", " (the time)", " (the end)", " (the topic)",
                                        " (the source)"};
    struct ebb_buffer list = {0};
    for (size_t i = 0; i < self->columns.count; i++) {
        const struct ebb_table_column *column = &self->columns.list[i];
        if (column->heading.length > 0 || column->filled > 0)
            ebb_buffer_printf(&list, "%s\"%s\"%s", list.length > 0 ? ", " : "", column->key.bytes,
                              roles[column->role]);
    }
    char header[48] = "no header";
    if (self->layout.header_line > 0)
        snprintf(header, sizeof header, "the header is line %zu", self->layout.header_line);
    ebb_import_note(self->import, "%s between cells; %s%s; columns %s",
                    separator_name(self->layout.separator), header,
                    self->layout.header_is_short ? " and leaves out the first name" : "",
                    ebb_buffer_text(&list).bytes);
    ebb_buffer_free(&list);
}

static void note_layout(const struct ebb_delimited *self)
{
    const struct ebb_layout *layout = &self->layout;
    size_t top = layout->header_line > 0 ? layout->header_line : layout->rows_line;
    note_columns(self);
    if (top > 1)
        note_lines(self, 1, top - 1, " above the table", "");
    if (top + 1 < layout->rows_line)
        note_lines(self, top + 1, layout->rows_line - 1, " between the header and the rows", "");
    if (self->columns.time_count == 0 && self->columns.rows > 0)
        ebb_import_note(self->import, "no column holds the events' time");
}

/* The first time, as it was understood, lets people check the spelling and the zone at a glance. */
static void note_first_time(const struct ebb_delimited *self, size_t line, int64_t time)
{
    char text[EBB_TIME_SIZE];
    const char *order = ebb_row_events_date_order(self->events);
    ebb_import_note(self->import, "line %zu is at %s; %s%s%sa time that names no zone is in %s",
                    line, ebb_time_format(time, text).bytes, order != NULL ? "dates are " : "",
                    order != NULL ? order : "", order != NULL ? "; " : "", self->zone.account);
}

/* Takes the failure in `error` as a bad row's. A doubt is never skipped: it is every row's. */
static enum ebb_status reject(const struct ebb_delimited *self, size_t first, size_t last,
                              struct ebb_error *error)
{
    if (error->status == EBB_CONFLICT)
        error->status = EBB_INVALID;
    else if (self->import->options->skips_bad_rows) {
        note_lines(self, first, last, ": ", error->message);
        return EBB_OK;
    } else {
        struct ebb_error reason = *error;
        ebb_error_set(error, reason.status, "%s (--skip-bad-rows goes on past such rows)",
                      reason.message);
    }
    return ebb_wrap(error, "line %zu", first);
}

static struct ebb_text first_filled(const struct ebb_cells *row, size_t *filled)
{
    struct ebb_text first = EBB_TEXT("");
    *filled = 0;
    for (size_t i = 0; i < row->width; i++) {
        if (row->cells[i].length > 0 && (*filled)++ == 0)
            first = row->cells[i];
    }
    return first;
}

static bool is_summary(struct ebb_text label)
{
    return ebb_words_include(label,
                             "total totals sum average avg mean min minimum max maximum count "
                             "summe gesamt ");
}

static bool repeats_header(const struct ebb_delimited *self, const struct ebb_cells *row)
{
    size_t shift = self->layout.header_is_short ? 1 : 0;
    bool same = self->layout.header_line > 0 && row->width + shift <= self->columns.count;
    for (size_t i = shift; same && i < self->columns.count; i++)
        same =
            ebb_text_equal(ebb_text_without_bom(ebb_cell(row, i - shift)), self->layout.names[i]);
    return same;
}

/* Whether a line whose time cannot be read is a damaged row rather than the start of a trailer. */
static bool resembles_a_row(const struct ebb_delimited *self, const struct ebb_cells *row)
{
    size_t filled, numeric = 0, numbers = 0;
    struct ebb_text label = first_filled(row, &filled), time = ebb_cell(row, self->columns.time[0]);
    if (self->stray.first > 0 || label.length == 0)
        return false;
    if (ebb_is_digit(time.bytes[0]) &&
        (filled > 1 || strspn(time.bytes, "0123456789-/.: T") == time.length))
        return true;
    if (self->after_empty || is_summary(label) || label.bytes[label.length - 1] == ':')
        return false;
    for (size_t i = 0; i < self->columns.count; i++) {
        bool expects = ebb_column_has_numbers(&self->columns.list[i]);
        numeric += expects;
        numbers += expects && ebb_number_form_of(ebb_cell(row, i)) != EBB_NOT_A_NUMBER;
    }
    return row->count >= self->columns.count && (numeric > 0 ? numbers > 0 : filled > 1);
}

/* In a table without times, there is less to tell a trailer by. */
static bool is_untimed_stray(const struct ebb_delimited *self, const struct ebb_cells *row)
{
    size_t filled;
    struct ebb_text label = first_filled(row, &filled);
    if (self->columns.count == 1 || ebb_number_form_of(label) != EBB_NOT_A_NUMBER)
        return false;
    bool among_numbers = row->cells[0].length > 0 && ebb_column_has_numbers(&self->columns.list[0]);
    return row->count == 1 || (among_numbers && (filled == 1 || is_summary(label))) ||
           ebb_text_equal_any_case(label, EBB_TEXT("total"));
}

/* `error` says why the line is no row. */
static enum ebb_status take_other_line(struct ebb_delimited *self, const struct ebb_cells *row,
                                       struct ebb_error *error)
{
    size_t filled;
    if (self->stray.first == 0 && repeats_header(self, row)) {
        skip(&self->headers, row);
    } else if (self->stray.first == 0 && ebb_comment_mark(row->cells[0]) > 0 &&
               !ebb_word_is_among(ebb_text_after(row->cells[0], 1),
                                  "N/A VALUE! REF! NUM! NAME? ") &&
               strspn(row->cells[0].bytes, "#") <
                   (row->width > 1 ? row->cells[0].length : SIZE_MAX)) {
        skip(&self->comments, row); /* But #N/A and ##### are a spreadsheet's failures. */
    } else if (self->columns.time_count > 0 && resembles_a_row(self, row)) {
        return reject(self, row->line, row->last_line, error);
    } else {
        if (self->stray.first == 0) {
            self->stray = (struct stray){row->line, .reason = *error};
            snprintf(self->stray.quoted, QUOTED_SIZE, "\"%.48s\"",
                     first_filled(row, &filled).bytes);
        }
        self->stray.last = row->last_line;
    }
    return EBB_OK;
}

/* A quote that opens by mistake takes in the rows up to the next one. */
static bool swallows_rows(const struct ebb_delimited *self, const struct ebb_cells *row)
{
    const char stops[] = {self->layout.separator, '\r', '\n', '\0'};
    for (size_t i = 0; i < row->width && self->columns.time_count > 0; i++) {
        for (const char *at = row->cells[i].bytes; (at = strpbrk(at, "\r\n")) != NULL;) {
            size_t column = 0, length = strcspn(++at, stops);
            for (; column < self->columns.time[0] && at[length] == stops[0]; column++) {
                at += length + 1;
                length = strcspn(at, stops);
            }
            struct ebb_text cell = ebb_text_trim((struct ebb_text){at, length});
            struct ebb_spelling spelling;
            int64_t time;
            if (column == self->columns.time[0] && (column > 0 || at[length] == stops[0]) &&
                (ebb_spelling_read(cell, &spelling) || ebb_is_recent_epoch(cell, &time)))
                return true;
        }
    }
    return false;
}

static enum ebb_status check_shape(const struct ebb_delimited *self, const struct ebb_cells *row,
                                   struct ebb_error *error)
{
    if (row->last_line > row->line && swallows_rows(self, row))
        return ebb_fail(error, EBB_INVALID,
                        "a quote is left open, and takes in the rows to line %zu", row->last_line);
    if (self->layout.separator == ' ' && row->count < self->columns.count)
        return ebb_fail(error, EBB_INVALID,
                        "the row has %zu of %zu cells, and spaces do not show which are empty",
                        row->count, self->columns.count);
    return EBB_OK;
}

static enum ebb_status take_row(void *context, const struct ebb_cells *row, struct ebb_error *error)
{
    struct ebb_delimited *self = context;
    struct ebb_event event;
    if (row->width == 0) {
        skip(&self->empty, row);
        self->after_empty = true;
        return EBB_OK;
    }
    enum ebb_status status = ebb_row_events_time(self->events, row, &event, error);
    if (self->columns.time_count == 0 && (is_untimed_stray(self, row) || repeats_header(self, row)))
        status = ebb_fail(error, EBB_INVALID, "the line is no row of the table");
    if (status != EBB_OK)
        return status == EBB_CONFLICT ? reject(self, row->line, row->last_line, error)
                                      : take_other_line(self, row, error);
    if (self->stray.first > 0) {
        *error = self->stray.reason;
        EBB_TRY(reject(self, self->stray.first, self->stray.last, error));
        self->stray.first = 0;
    }
    self->after_empty = false;
    if (check_shape(self, row, error) != EBB_OK ||
        ebb_row_events_fill(self->events, row, &event, error) != EBB_OK)
        return reject(self, row->line, row->last_line, error);
    if (event.end != EBB_NO_TIME && event.end < event.time) {
        ebb_error_set(error, EBB_INVALID, "the row's end is before its time");
        return reject(self, row->line, row->last_line, error);
    }
    if (self->rows++ == 0 && event.time != EBB_NO_TIME)
        note_first_time(self, row->line, event.time);
    if (self->import->take(self->import->context, &event, error) != EBB_OK)
        return ebb_wrap(error, "line %zu", row->line);
    return EBB_OK;
}

static enum ebb_status profile_row(void *context, const struct ebb_cells *row,
                                   struct ebb_error *error __attribute__((unused)))
{
    struct ebb_delimited *self = context;
    if (!repeats_header(self, row))
        ebb_columns_profile(&self->columns, self->import->options, row);
    return EBB_OK;
}

static enum ebb_status survey_row(void *context, const struct ebb_cells *row,
                                  struct ebb_error *error __attribute__((unused)))
{
    ebb_row_events_survey(((struct ebb_delimited *)context)->events, row);
    return EBB_OK;
}

static struct ebb_splitter *new_splitter(struct ebb_delimited *self, ebb_cells_fn *take)
{
    return ebb_splitter_new(self->layout.separator, self->layout.rows_line, take, self);
}

static enum ebb_status assign_columns(struct ebb_delimited *self, struct ebb_text rows, bool whole,
                                      struct ebb_error *error)
{
    const struct ebb_import_options *options = self->import->options;
    for (size_t i = 0; i < self->layout.column_count; i++) {
        if (ebb_text_check(self->layout.names[i], error) != EBB_OK)
            return ebb_wrap(error, "line %zu: the name of column %zu", self->layout.header_line,
                            i + 1);
    }
    EBB_TRY(ebb_columns_name(&self->columns, &self->layout, options, &self->arena, error));
    struct ebb_splitter *splitter = new_splitter(self, profile_row);
    enum ebb_status status = ebb_splitter_feed(splitter, rows, error);
    if (status == EBB_OK && whole)
        status = ebb_splitter_finish(splitter, error);
    ebb_splitter_free(&splitter);
    EBB_TRY(status);
    EBB_TRY(ebb_columns_assign(&self->columns, options, error));
    if (self->layout.header_line == 0 && self->columns.time_count == 0 && options->time.length == 0)
        return ebb_fail(error, EBB_INVALID,
                        "line %zu starts rows with neither a header nor a time; if they are the "
                        "events, give --time columnN or --time none",
                        self->layout.rows_line);
    return EBB_OK;
}

/* All that the header says about the time columns. */
static struct ebb_text time_heading(struct ebb_delimited *self)
{
    struct ebb_buffer heading = {0};
    for (size_t i = 0; i < self->columns.time_count; i++)
        ebb_buffer_printf(&heading, "%s %s ", self->layout.names[self->columns.time[i]].bytes,
                          self->layout.units[self->columns.time[i]].bytes);
    struct ebb_text copy = ebb_arena_text(&self->arena, ebb_text_trim(ebb_buffer_text(&heading)));
    ebb_buffer_free(&heading);
    return copy;
}

static enum ebb_status prepare(struct ebb_delimited *self, struct ebb_text start, bool whole,
                               struct ebb_error *error)
{
    EBB_TRY(ebb_layout_find(start, whole, &self->arena, &self->layout, error));
    struct ebb_text title = {start.bytes, self->layout.rows_offset};
    struct ebb_text rows = ebb_text_after(start, title.length);
    self->unread_title = title.length;
    EBB_TRY(assign_columns(self, rows, whole, error));
    ebb_heading_zone_find(self->import->options, time_heading(self), title, &self->arena,
                          &self->zone);
    self->events = ebb_row_events_new(&self->columns, self->import, &self->zone);
    self->surveyor = new_splitter(self, survey_row);
    EBB_TRY(ebb_splitter_feed(self->surveyor, rows, error));
    return whole ? ebb_splitter_finish(self->surveyor, error) : EBB_OK;
}

bool ebb_delimited_can_start(struct ebb_text start)
{
    struct ebb_arena arena = {0};
    struct ebb_layout layout;
    struct ebb_error ignored;
    bool named = false;
    if (ebb_layout_find(start, false, &arena, &layout, &ignored) == EBB_OK &&
        layout.row_count > 0) {
        for (size_t i = 0; i < layout.column_count; i++)
            named |= ebb_word_is_among(layout.names[i], "time timestamp datetime date ts ");
        named |= layout.is_dated && layout.header_line == 1;
    }
    ebb_arena_free(&arena);
    return named;
}

enum ebb_status ebb_delimited_open(const struct ebb_import *import, struct ebb_text start,
                                   bool whole, struct ebb_delimited **delimited,
                                   struct ebb_error *error)
{
    *delimited = ebb_alloc(sizeof **delimited);
    (*delimited)->import = import;
    enum ebb_status status = prepare(*delimited, start, whole, error);
    if (status != EBB_OK)
        ebb_delimited_free(delimited);
    return status;
}

void ebb_delimited_free(struct ebb_delimited **delimited)
{
    if (*delimited == NULL)
        return;
    ebb_splitter_free(&(*delimited)->surveyor);
    ebb_splitter_free(&(*delimited)->splitter);
    ebb_row_events_free(&(*delimited)->events);
    ebb_arena_free(&(*delimited)->arena);
    free(*delimited);
    *delimited = NULL;
}

bool ebb_delimited_in_doubt(const struct ebb_delimited *delimited)
{
    return !delimited->survey_failed && (ebb_row_events_doubt_dates(delimited->events) ||
                                         ebb_row_events_doubt_numbers(delimited->events));
}

/* The digits and marks that start the time's cell; none if only libcsv could find that cell. */
static struct ebb_text date_in(const struct ebb_delimited *self, struct ebb_text line)
{
    const char *at = line.bytes, *end = line.bytes + line.length;
    if (self->layout.separator == ' ' || memchr(at, '"', line.length) != NULL)
        return EBB_TEXT("");
    for (size_t column = 0; column < self->columns.time[0] && at < end; at++)
        column += *at == self->layout.separator;
    size_t length = 0;
    while (at + length < end && at[length] >= '-' && at[length] <= '9')
        length++;
    return (struct ebb_text){at, length};
}

/* Twelve days of a fast logger are a million rows, of which twelve say anything new about the
 * dates. So while only the dates are in doubt, a line with the date of the one before is passed
 * over. */
void ebb_delimited_survey(struct ebb_delimited *delimited, struct ebb_text piece)
{
    struct ebb_error ignored; /* Its line would be wrong. */
    enum ebb_status status =
        piece.length == 0 ? ebb_splitter_finish(delimited->surveyor, &ignored) : EBB_OK;
    bool skims =
        delimited->columns.end == EBB_NO_COLUMN && !ebb_row_events_doubt_numbers(delimited->events);
    struct ebb_text previous = {0};
    for (bool starts_line = false; piece.length > 0 && status == EBB_OK; starts_line = true) {
        const char *feed = skims ? memchr(piece.bytes, '\n', piece.length) : NULL;
        struct ebb_text line = {piece.bytes,
                                feed != NULL ? (size_t)(feed - piece.bytes) + 1 : piece.length};
        struct ebb_text date =
            starts_line && feed != NULL ? date_in(delimited, line) : EBB_TEXT("");
        if (date.length == 0 || !ebb_text_equal(date, previous))
            status = ebb_splitter_feed(delimited->surveyor, line, &ignored);
        previous = date;
        piece = ebb_text_after(piece, line.length);
    }
    delimited->survey_failed = status != EBB_OK;
}

enum ebb_status ebb_delimited_feed(struct ebb_delimited *delimited, struct ebb_text piece,
                                   struct ebb_error *error)
{
    if (delimited->splitter == NULL) {
        ebb_row_events_settle(delimited->events, time_heading(delimited));
        note_layout(delimited);
        delimited->splitter = new_splitter(delimited, take_row);
    }
    size_t title = piece.length < delimited->unread_title ? piece.length : delimited->unread_title;
    delimited->unread_title -= title;
    return ebb_splitter_feed(delimited->splitter, ebb_text_after(piece, title), error);
}

enum ebb_status ebb_delimited_finish(struct ebb_delimited *delimited, struct ebb_error *error)
{
    const struct stray *stray = &delimited->stray;
    EBB_TRY(ebb_delimited_feed(delimited, EBB_TEXT(""), error));
    EBB_TRY(ebb_splitter_finish(delimited->splitter, error));
    if (stray->first > 0 && delimited->rows == 0) { /* A trailer to nothing. */
        *error = stray->reason;
        return ebb_wrap(error, "line %zu", stray->first);
    }
    note_skipped(delimited, &delimited->empty, "empty row");
    note_skipped(delimited, &delimited->comments, "comment");
    note_skipped(delimited, &delimited->headers, "repeated header");
    if (stray->first > 0)
        note_lines(delimited, stray->first, stray->last, " below the table, from ", stray->quoted);
    ebb_row_events_report(delimited->events);
    ebb_import_note(delimited->import, "%zu row%s", delimited->rows,
                    delimited->rows == 1 ? "" : "s");
    return EBB_OK;
}
