#include "node/client/table.h"

#include <stdlib.h>

#include "core/event_csv.h"
#include "core/memory.h"
#include "node/cli.h"

enum { MOST_COLUMNS = 256, WIDEST_COLUMN = 48, FLUSH_BYTES = 64 * 1024 };

/* Neither is left in printable text. */
#define CELL_END '\t'
#define ROW_END '\n'

struct ebb_table {
    bool csv;
    size_t column;
    size_t widths[MOST_COLUMNS];
    struct ebb_buffer rows;
    struct ebb_buffer scratch;
};

struct ebb_table *ebb_table_new(bool csv)
{
    struct ebb_table *table = ebb_alloc(sizeof *table);
    table->csv = csv;
    return table;
}

void ebb_add_printable(struct ebb_buffer *out, struct ebb_text text)
{
    for (size_t i = 0; i < text.length; i++) {
        unsigned char c = (unsigned char)text.bytes[i];
        bool c1 = c == 0xC2 && i + 1 < text.length && (unsigned char)text.bytes[i + 1] < 0xA0;
        if (c == '\n' || c == '\r' || c == '\t')
            ebb_buffer_add_string(out, c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t");
        else if (c < ' ' || c == 0x7F || c1)
            ebb_buffer_printf(out, "\\u%04x", c1 ? (unsigned char)text.bytes[++i] : c);
        else
            ebb_buffer_add_char(out, (char)c);
    }
}

static size_t width_of(const char *bytes, size_t length)
{
    size_t width = 0;
    for (size_t i = 0; i < length; i++)
        width += ((unsigned char)bytes[i] & 0xC0) != 0x80 ? 1 : 0;
    return width;
}

void ebb_table_cell(struct ebb_table *table, struct ebb_text text)
{
    struct ebb_buffer *rows = &table->rows;
    size_t column = table->column++;
    if (column > 0)
        ebb_buffer_add_char(rows, table->csv ? ',' : CELL_END);
    if (table->csv) {
        ebb_csv_add_cell(rows, text);
        return;
    }
    size_t start = rows->length;
    ebb_add_printable(rows, text.length > 0 ? text : EBB_TEXT("-"));
    size_t width = width_of(rows->bytes + start, rows->length - start);
    if (column < MOST_COLUMNS && width > table->widths[column] && width <= WIDEST_COLUMN)
        table->widths[column] = width;
}

void ebb_table_flush(struct ebb_table *table)
{
    if (table->csv) {
        ebb_cli_print(&table->rows);
        return;
    }
    struct ebb_buffer *out = &table->scratch;
    size_t column = 0;
    ebb_buffer_truncate(out, 0);
    for (const char *cell = ebb_buffer_text(&table->rows).bytes; *cell != '\0';) {
        size_t length = strcspn(cell, (char[]){CELL_END, ROW_END, '\0'});
        size_t width = width_of(cell, length);
        size_t wanted = column < MOST_COLUMNS ? table->widths[column] : 0;
        ebb_buffer_add(out, cell, length);
        if (cell[length] == CELL_END)
            ebb_buffer_printf(out, "%*s", (int)(wanted > width ? wanted - width : 0) + 2, "");
        else
            ebb_buffer_add_char(out, '\n');
        column = cell[length] == CELL_END ? column + 1 : 0;
        cell += length + (cell[length] != '\0' ? 1 : 0);
    }
    ebb_buffer_truncate(&table->rows, 0);
    ebb_cli_print(out);
}

void ebb_table_end_row(struct ebb_table *table)
{
    table->column = 0;
    ebb_buffer_add_char(&table->rows, ROW_END);
    if (table->rows.length >= FLUSH_BYTES)
        ebb_table_flush(table);
}

void ebb_table_finish(struct ebb_table **table)
{
    if (*table == NULL)
        return;
    ebb_table_flush(*table);
    ebb_buffer_free(&(*table)->rows);
    ebb_buffer_free(&(*table)->scratch);
    free(*table);
    *table = NULL;
}

void ebb_describe_parts(struct ebb_buffer *out, const struct ebb_event *event)
{
    size_t start = out->length;
    for (const struct ebb_part *part = event->parts; part < event->parts + event->part_count;
         part++) {
        ebb_buffer_add_string(out, out->length > start ? " " : "");
        ebb_buffer_add_text(out, part->key);
        bool quoted = part->kind == EBB_STRING &&
                      (part->value.length == 0 || ebb_text_holds_any(part->value, " ="));
        ebb_buffer_add_string(out, quoted ? "=\"" : "=");
        ebb_buffer_add_text(out, part->value);
        ebb_buffer_add_string(out, quoted ? "\"" : "");
    }
    for (unsigned rest = event->flags & EBB_SHOWN_FLAGS; rest != 0;)
        ebb_buffer_printf(out, "%s[%s]", out->length > start ? " " : "", ebb_flags_take(&rest));
}

void ebb_table_event(struct ebb_table *table, const struct ebb_event *event)
{
    char time[EBB_TIME_SIZE];
    ebb_buffer_truncate(&table->scratch, 0);
    ebb_describe_parts(&table->scratch, event);
    ebb_table_cell(table, event->id);
    ebb_table_cell(table, ebb_time_format(event->time, time));
    ebb_table_cell(table, event->topic);
    ebb_table_cell(table, event->source);
    ebb_table_cell(table, ebb_buffer_text(&table->scratch));
    ebb_table_end_row(table);
}
