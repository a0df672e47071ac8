/* The text is split with each separator in turn. In each splitting, the longest run of like rows
 * gives a typical row, and the header is looked for upwards from there. The best table wins. */
#include "fusion/input/layout.h"

#include <stdlib.h>

#include "core/memory.h"
#include "fusion/input/rows.h"
#include "fusion/input/spelling.h"
#include "fusion/input/words.h"

/* In order of preference: a comma is the likeliest to be there for another reason. */
#define SEPARATORS "\t;|, "

#define NONE SIZE_MAX

enum { MOST_RECORDS = 8192, MOST_LINES_TO_HEADER = 8, MASK_BITS = 64 };

struct record {
    struct ebb_cells row;
    size_t offset;
    size_t filled;
    size_t date;     /* The first cell with a date, or NONE. */
    uint64_t values; /* A bit for each other cell that is a number or a code rather than a word. */
};

struct splitting {
    char separator;
    struct ebb_arena arena;
    struct record *records;
    size_t count, capacity;
    size_t offset, fed; /* Where the next record starts, and how far the splitter has got. */
};

enum kind { DATED, VALUED, WORDS, ONE_COLUMN, KINDS }; /* What the rows of a table share. */

struct table {
    enum kind kind;
    const struct record *typical;
    size_t rows, width;
    size_t header, first; /* Records. */
    struct ebb_cells names;
    bool header_is_resplit;
    size_t score;
};

static bool is_value(struct ebb_text cell)
{
    size_t digits = 0, hex = 0;
    for (size_t i = 0; i < cell.length; i++) {
        char c = cell.bytes[i];
        digits += ebb_is_digit(c);
        hex += ebb_is_digit(c) || ((c | ' ') >= 'a' && (c | ' ') <= 'f');
    }
    return digits > 0 &&
           (strspn(cell.bytes, "0123456789+-.,:/ eE") == cell.length ||
            (hex >= 8 && hex + 2 >= cell.length) || ebb_text_starts_with(cell, "urn:"));
}

static struct record describe(const struct ebb_cells *row)
{
    struct record record = {*row, .date = NONE};
    for (size_t i = 0; i < row->width; i++) {
        struct ebb_spelling spelling;
        record.filled += row->cells[i].length > 0;
        if (record.date == NONE && ebb_spelling_read(row->cells[i], &spelling) &&
            ebb_spelling_orders(&spelling) != 0)
            record.date = i;
        else if (i < MASK_BITS && is_value(row->cells[i]))
            record.values |= UINT64_C(1) << i;
    }
    return record;
}

static struct ebb_text *copy_cells(struct ebb_arena *arena, const struct ebb_cells *row,
                                   size_t shift, size_t count)
{
    struct ebb_text *cells = ebb_arena_alloc(arena, (count + 1) * sizeof *cells);
    for (size_t i = 0; i < count; i++)
        cells[i] = ebb_arena_text(arena, i < shift ? EBB_TEXT("") : ebb_cell(row, i - shift));
    return cells;
}

static enum ebb_status keep(void *context, const struct ebb_cells *row,
                            struct ebb_error *error __attribute__((unused)))
{
    struct splitting *splitting = context;
    struct record record = describe(row);
    record.row.cells = copy_cells(&splitting->arena, row, 0, row->count);
    record.offset = splitting->offset;
    splitting->offset = splitting->fed;
    splitting->records =
        ebb_grow(splitting->records, &splitting->capacity, splitting->count + 1, sizeof record);
    splitting->records[splitting->count++] = record;
    return EBB_OK;
}

/* A failure only ends the sample: it is met again, and reported, when the rows are read. */
static void split(struct splitting *splitting, struct ebb_text text, bool whole)
{
    struct ebb_error ignored;
    struct ebb_splitter *splitter = ebb_splitter_new(splitting->separator, 1, keep, splitting);
    enum ebb_status status = EBB_OK;
    for (struct ebb_text line;
         status == EBB_OK && splitting->count < MOST_RECORDS && ebb_line_take(&text, &line);) {
        splitting->fed += line.length;
        status = ebb_splitter_feed(splitter, line, &ignored);
    }
    if (whole && text.length == 0)
        (void)ebb_splitter_finish(splitter, &ignored);
    ebb_splitter_free(&splitter);
}

static void free_splitting(struct splitting *splitting)
{
    ebb_arena_free(&splitting->arena);
    free(splitting->records);
}

static bool is_comment(const struct record *record)
{
    return record->filled > 0 && ebb_comment_mark(record->row.cells[0]) > 0;
}

static bool are_alike(enum kind kind, const struct record *a, const struct record *b)
{
    switch (kind) {
    case DATED:
        return a->date != NONE && a->date == b->date && a->row.count > 1 && b->row.count > 1;
    case VALUED:
        return (a->values & b->values) != 0 && a->row.count > 1 && b->row.count > 1;
    case WORDS:
        return a->filled > 1 && b->filled > 1 && a->row.count == b->row.count;
    default:
        return a->row.width == 1 && b->row.width == 1 && (a->values != 0 || a->date == 0) &&
               (b->values != 0 || b->date == 0);
    }
}

/* Sets the table's rows, width and typical row, and `first` to the run's start. */
static void find_longest_run(const struct splitting *splitting, struct table *table)
{
    size_t first = 0, rows = 0, last = 0;
    const struct record *previous = NULL;
    for (size_t i = 0; i < splitting->count; i++) {
        const struct record *record = &splitting->records[i];
        if (record->filled == 0 || (is_comment(record) && record->date == NONE))
            continue;
        if (previous == NULL || !are_alike(table->kind, previous, record)) {
            first = i;
            rows = 0;
        }
        previous = record;
        if (are_alike(table->kind, record, record) && ++rows >= table->rows) {
            table->rows = rows;
            table->first = first;
            last = i;
        }
    }
    if (table->rows == 0)
        return;
    /* From the middle, because lines above and below a table may resemble its rows. */
    size_t middle = (table->first + last + 1) / 2;
    while (splitting->records[middle].filled == 0 ||
           !are_alike(table->kind, &splitting->records[middle], &splitting->records[last]))
        middle = middle < last ? middle + 1 : last;
    table->typical = &splitting->records[middle];
    table->width = table->typical->row.width;
}

static bool is_row(const struct table *table, const struct record *record)
{
    const struct record *typical = table->typical;
    return are_alike(table->kind, record, typical) &&
           (table->kind != DATED || typical->values == 0 ||
            (record->values & typical->values) != 0);
}

/* A line that should have been a row. It stays in the table, so that it is reported. */
static bool is_damaged_row(const struct table *table, const struct record *record)
{
    size_t date = table->typical->date;
    return (record->values & table->typical->values) != 0 ||
           (date < record->row.width && ebb_is_digit(record->row.cells[date].bytes[0]));
}

static bool names_the_time(const struct table *table, const struct ebb_cells *names, size_t shift)
{
    size_t date = table->typical->date;
    return date != NONE && date >= shift && date - shift < names->width &&
           ebb_words_name_a_time(names->cells[date - shift]) &&
           !ebb_words_name_a_unit(names->cells[date - shift]);
}

/* How well a line would serve as the header; 0 if not at all. */
static size_t rate_header(const struct table *table, const struct ebb_cells *names)
{
    struct record record = describe(names);
    bool timely = names_the_time(table, names, 0) || names_the_time(table, names, 1);
    if (record.date != NONE || names->width + 1 < table->width ||
        record.filled < (table->width > 2 ? 2 : 1) || (table->width > 1 && names->count < 2) ||
        (!timely && (record.values & table->typical->values) != 0))
        return 0;
    size_t rating = 1 + (timely ? 6U : 0) + (names->width <= table->typical->row.count ? 2U : 0);
    /* A row of units says how the time is written, below a name that says what it is. */
    if (timely && ebb_words_include(ebb_cell(names, table->typical->date), "ts yyyy "))
        rating -= 3;
    size_t distinct = 0;
    for (size_t i = 0; i < names->width && i < table->typical->row.count; i++) {
        struct ebb_text name = names->cells[i];
        bool fresh = name.length > 0 && strspn(name.bytes, "-=_*") < name.length;
        for (size_t j = 0; fresh && j < i; j++)
            fresh = !ebb_text_equal(names->cells[j], name);
        distinct += fresh;
        rating += !fresh ? 0 : ebb_words_name_a_unit(name) || is_value(name) ? 2 : 4;
    }
    return distinct * 2 >= table->typical->filled ? rating : 0;
}

/* A header may be written with another separator than its rows, and then is one cell. */
static struct ebb_cells resplit(struct splitting *splitting, const struct table *table,
                                struct ebb_cells names)
{
    for (const char *separator = SEPARATORS; *separator != ' ' && names.width == 1; separator++) {
        struct splitting other = {*separator};
        split(&other, names.cells[0], true);
        if (other.count == 1 && other.records[0].row.width >= table->width &&
            other.records[0].row.width > 1) {
            names = other.records[0].row;
            names.count = names.width;
            names.cells = copy_cells(&splitting->arena, &names, 0, names.width);
        }
        free_splitting(&other);
    }
    return names;
}

static bool have_same_cells(const struct ebb_cells *a, const struct ebb_cells *b)
{
    bool same = a->width == b->width;
    for (size_t i = 0; same && i < a->width; i++)
        same = ebb_text_equal(a->cells[i], b->cells[i]);
    return same;
}

/* Goes up from the typical row. Rows directly above a seeming header show that it is a repeat or a
 * bad row, and then one above those is preferred. */
static void find_header(struct splitting *splitting, struct table *table)
{
    const struct record *records = splitting->records;
    size_t first = (size_t)(table->typical - records), best = 0, misses = 0;
    table->first = first;
    for (size_t i = first; i-- > 0 && misses < MOST_LINES_TO_HEADER;) {
        const struct record *record = &records[i];
        if (record->filled == 0)
            continue;
        struct ebb_cells names =
            table->width > 1 ? resplit(splitting, table, record->row) : record->row;
        size_t rating = rate_header(table, &names);
        bool continues = best == 0 || (i + 1 == table->header &&
                                       record->row.count == table->typical->row.count &&
                                       record->values == table->typical->values);
        if (rating == 0 && continues && is_row(table, record)) {
            first = i;
            best = misses = 0;
            if (table->header == NONE)
                table->first = i;
            continue;
        }
        misses++;
        if (rating == 0 && best == 0 && is_damaged_row(table, record)) {
            first = i;
            misses -= record->row.count == table->typical->row.count;
        } else if (rating > best) {
            best = rating;
            table->header = i;
            table->first = first;
            table->names = names;
            table->header_is_resplit = names.cells != record->row.cells;
        } else if (best > 0 && (rating == 0 || records[i + 1].filled == 0)) {
            break;
        }
    }
    /* Exports that were joined repeat their header. */
    for (size_t i = 0; table->header != NONE && i < table->header; i++) {
        if (have_same_cells(&records[i].row, &records[table->header].row)) {
            table->header = i;
            table->first = i + 1;
        }
    }
}

static struct table find_table(struct splitting *splitting, enum kind kind)
{
    static const size_t weights[KINDS] = {
        [DATED] = 64, [VALUED] = 16, [WORDS] = 2, [ONE_COLUMN] = 6};
    struct table table = {kind, .header = NONE};
    if (splitting->separator == ' ' ? kind > VALUED
                                    : kind == ONE_COLUMN && splitting->separator != ',')
        return table;
    find_longest_run(splitting, &table);
    if (table.rows == 0)
        return table;
    if (kind != WORDS) {
        find_header(splitting, &table);
    } else if (splitting->records[table.first].values == 0) {
        table.header = table.first++;
        table.names = splitting->records[table.header].row;
    }
    size_t fit = table.header == NONE ? 2 : table.header_is_resplit ? 4 : 6;
    if (table.header != NONE && table.names.width >= table.width)
        fit += names_the_time(&table, &table.names, 0) ? 24 : 1;
    table.score = table.rows * weights[kind] * fit / (splitting->separator == ' ' ? 8 : 1);
    table.rows -= kind == WORDS && table.header != NONE;
    return table;
}

/* R writes a label before each row and no name for it. Unquoted decimal commas also make rows
 * wider than their header, so the labels must show. */
static bool has_row_labels(const struct splitting *splitting, const struct table *table)
{
    bool is_short = table->names.width + 1 == table->width;
    if (table->header == NONE || table->names.width < 2 || names_the_time(table, &table->names, 0))
        return false;
    if (names_the_time(table, &table->names, 1)) /* The last column may be empty. */
        return is_short || table->names.count + 1 == table->typical->row.count;
    if (!is_short || table->names.count >= table->width || table->typical->date == 0)
        return false;
    int64_t last = INT64_MIN, label;
    for (size_t i = table->first; i < splitting->count; i++) {
        const struct record *record = &splitting->records[i];
        if (!is_row(table, record))
            continue;
        if (record->row.count < table->width ||
            !ebb_text_to_integer(record->row.cells[0], &label) || label <= last)
            return false;
        last = label;
    }
    return true;
}

static struct ebb_layout lay_out(const struct splitting *splitting, const struct table *table,
                                 struct ebb_arena *arena)
{
    const struct record *records = splitting->records;
    bool has_header = table->header != NONE, has_rows = table->first < splitting->count;
    struct ebb_layout layout = {
        splitting->separator,
        .rows_offset = has_rows ? records[table->first].offset : splitting->offset,
        .rows_line = has_rows ? records[table->first].row.line
                              : records[splitting->count - 1].row.last_line + 1,
        .header_line = has_header ? records[table->header].row.line : 0,
        .row_count = table->rows,
        .is_dated = table->kind == DATED,
        .header_is_short = has_row_labels(splitting, table),
    };
    size_t shift = layout.header_is_short ? 1 : 0;
    layout.column_count = table->names.count + shift;
    for (size_t i = table->first; !has_header && i < splitting->count; i++) {
        if (is_row(table, &records[i]) && records[i].row.count > layout.column_count)
            layout.column_count = records[i].row.count;
    }
    struct ebb_cells names = table->names, units = {0};
    if (has_header && table->header + 1 < table->first)
        units = records[table->header + 1].row;
    struct ebb_text *copies = copy_cells(arena, &names, shift, layout.column_count);
    size_t mark = ebb_comment_mark(copies[shift]);
    if (mark == 2 || copies[shift].length > mark) /* A lone # names a column of row numbers. */
        copies[shift] = ebb_text_trim(ebb_text_after(copies[shift], mark));
    layout.names = copies;
    layout.units = copy_cells(arena, &units, shift, layout.column_count);
    return layout;
}

enum ebb_status ebb_layout_find(struct ebb_text start, bool whole, struct ebb_arena *arena,
                                struct ebb_layout *layout, struct ebb_error *error)
{
    struct ebb_text text = ebb_text_without_bom(start);
    size_t best = 0;
    for (const char *separator = SEPARATORS; *separator != '\0'; separator++) {
        if (*separator != ',' &&
            (text.length == 0 || memchr(text.bytes, *separator, text.length) == NULL))
            continue;
        struct splitting splitting = {*separator};
        splitting.offset = splitting.fed = start.length - text.length;
        split(&splitting, text, whole);
        for (enum kind kind = DATED; kind < KINDS; kind++) {
            struct table table = find_table(&splitting, kind);
            if (table.score > best) {
                best = table.score;
                *layout = lay_out(&splitting, &table, arena);
            }
        }
        free_splitting(&splitting);
    }
    if (best == 0)
        return ebb_fail(error, EBB_INVALID,
                        "no table%s: expected rows of values with commas, semicolons, tabs, bars "
                        "or spaces between them",
                        whole ? "" : " in the first 256 KiB");
    return EBB_OK;
}
