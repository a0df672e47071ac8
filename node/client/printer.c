#include "node/client/printer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/event_decode.h"
#include "core/map.h"
#include "core/memory.h"

enum { MOST_PART_COLUMNS = 4096 };

static const char *const table_columns[] = {"ID", "TIME", "TOPIC", "SOURCE", "PARTS"};
static const char *const csv_columns[] = {"id",     "topic", "time", "end",   "stored", "source",
                                          "device", "class", "rule", "flags", "causes"};

struct ebb_printer {
    enum ebb_format format;
    bool wants_header;
    struct ebb_decoder *decoder;
    struct ebb_table *table;

    /* CSV gives each part a column, so the events wait in a file until all keys are known. */
    FILE *spool;
    bool keys_known;
    struct ebb_map keys;
    struct ebb_buffer *cells; /* By the index of the key. */
};

static void add_names(struct ebb_table *table, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ebb_table_cell(table, ebb_text_of(names[i]));
}

static void add_csv_header(struct ebb_printer *printer)
{
    add_names(printer->table, csv_columns, EBB_COUNT(csv_columns));
    for (size_t i = 0; i < printer->keys.count; i++) {
        struct ebb_buffer name = {0};
        for (size_t taken = 0; taken < EBB_COUNT(csv_columns); taken++) {
            if (ebb_text_is(printer->keys.entries[i].key, csv_columns[taken]))
                ebb_buffer_add_string(&name, "parts.");
        }
        ebb_buffer_add_text(&name, printer->keys.entries[i].key);
        ebb_table_cell(printer->table, ebb_buffer_text(&name));
        ebb_buffer_free(&name);
    }
    ebb_table_end_row(printer->table);
}

static void add_item(struct ebb_buffer *cell, char separator, struct ebb_text item)
{
    if (cell->length > 0)
        ebb_buffer_add_char(cell, separator);
    ebb_buffer_add_text(cell, item);
}

static void add_csv_row(struct ebb_printer *printer, const struct ebb_event *event)
{
    char times[3][EBB_TIME_SIZE];
    struct ebb_buffer flags = {0}, causes = {0};
    ebb_flags_join(&flags, event->flags, " ");
    for (size_t i = 0; i < event->cause_count; i++)
        add_item(&causes, ' ', event->causes[i]);
    const struct ebb_text envelope[EBB_COUNT(csv_columns)] = {
        event->id,
        event->topic,
        ebb_time_format(event->time, times[0]),
        ebb_time_format(event->end, times[1]),
        ebb_time_format(event->stored, times[2]),
        event->source,
        event->device,
        event->class_name,
        event->rule,
        ebb_buffer_text(&flags),
        ebb_buffer_text(&causes),
    };
    for (size_t i = 0; i < EBB_COUNT(envelope); i++)
        ebb_table_cell(printer->table, envelope[i]);
    ebb_buffer_free(&flags);
    ebb_buffer_free(&causes);

    for (size_t i = 0; i < event->part_count; i++) { /* A repeated key's values share its cell. */
        const struct ebb_map_entry *key = ebb_map_find(&printer->keys, event->parts[i].key);
        if (key != NULL && !ebb_part_is_null(&event->parts[i]))
            add_item(&printer->cells[key - printer->keys.entries], '\n', event->parts[i].value);
    }
    for (size_t i = 0; i < printer->keys.count; i++) {
        ebb_table_cell(printer->table, ebb_buffer_text(&printer->cells[i]));
        ebb_buffer_truncate(&printer->cells[i], 0);
    }
    ebb_table_end_row(printer->table);
}

static enum ebb_status take_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    struct ebb_printer *printer = context;
    if (printer->format == EBB_FORMAT_TABLE) {
        if (printer->wants_header) {
            add_names(printer->table, table_columns, EBB_COUNT(table_columns));
            ebb_table_end_row(printer->table);
            printer->wants_header = false;
        }
        ebb_table_event(printer->table, event);
    } else if (printer->keys_known) {
        add_csv_row(printer, event);
    } else {
        for (size_t i = 0; i < event->part_count; i++)
            ebb_map_put(&printer->keys, event->parts[i].key);
    }
    if (printer->keys.count > MOST_PART_COLUMNS)
        return ebb_fail(error, EBB_TOO_LARGE,
                        "CSV is limited to %d different parts; narrow the query or use jsonl",
                        MOST_PART_COLUMNS);
    return EBB_OK;
}

struct ebb_printer *ebb_printer_new(enum ebb_format format, bool header)
{
    struct ebb_printer *printer = ebb_alloc(sizeof *printer);
    printer->format = format;
    printer->wants_header = header;
    printer->decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, take_event, printer);
    printer->table = ebb_table_new(format == EBB_FORMAT_CSV);
    return printer;
}

static enum ebb_status write_line(FILE *file, struct ebb_text line, struct ebb_error *error)
{
    if (file == NULL || fwrite(line.bytes, 1, line.length, file) != line.length ||
        fputc('\n', file) == EOF)
        return ebb_fail(error, EBB_FULL, "cannot write the output: %s", strerror(errno));
    return EBB_OK;
}

enum ebb_status ebb_printer_add(struct ebb_printer *printer, struct ebb_text line,
                                struct ebb_error *error)
{
    if (printer->format == EBB_FORMAT_JSONL)
        return write_line(stdout, line, error);
    if (printer->format == EBB_FORMAT_CSV) {
        if (printer->spool == NULL)
            printer->spool = tmpfile();
        EBB_TRY(write_line(printer->spool, line, error));
    }
    return ebb_decoder_feed(printer->decoder, line, error);
}

enum ebb_status ebb_printer_flush(struct ebb_printer *printer, struct ebb_error *error)
{
    ebb_table_flush(printer->table);
    if (fflush(stdout) != 0)
        return ebb_fail(error, EBB_FULL, "cannot write the output: %s", strerror(errno));
    return EBB_OK;
}

static enum ebb_status print_csv(struct ebb_printer *printer, struct ebb_error *error)
{
    printer->keys_known = true;
    printer->cells = ebb_alloc(printer->keys.count * sizeof *printer->cells);
    add_csv_header(printer);
    if (printer->spool == NULL)
        return EBB_OK;
    char bytes[64 * 1024];
    bool rewound = fseek(printer->spool, 0, SEEK_SET) == 0;
    for (size_t length; rewound && (length = fread(bytes, 1, sizeof bytes, printer->spool)) > 0;)
        EBB_TRY(ebb_decoder_feed(printer->decoder, (struct ebb_text){bytes, length}, error));
    if (!rewound || ferror(printer->spool))
        return ebb_fail(error, EBB_IO, "cannot use a temporary file: %s", strerror(errno));
    return EBB_OK;
}

enum ebb_status ebb_printer_finish(struct ebb_printer **printer, enum ebb_status status,
                                   struct ebb_error *error)
{
    struct ebb_printer *ending = *printer;
    if (status == EBB_OK && ending->format == EBB_FORMAT_CSV)
        status = print_csv(ending, error);
    ebb_table_finish(&ending->table);
    ebb_decoder_free(&ending->decoder);
    if (ending->spool != NULL)
        fclose(ending->spool);
    for (size_t i = 0; ending->cells != NULL && i < ending->keys.count; i++)
        ebb_buffer_free(&ending->cells[i]);
    free(ending->cells);
    ebb_map_free(&ending->keys);
    free(ending);
    *printer = NULL;
    return status;
}
