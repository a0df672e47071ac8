#include "node/client/printer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/event_csv.h"
#include "core/event_decode.h"
#include "core/memory.h"
#include "node/cli.h"

static const char *const table_columns[] = {"ID", "TIME", "TOPIC", "SOURCE", "PARTS"};

struct ebb_printer {
    enum ebb_format format;
    bool wants_header;
    struct ebb_decoder *decoder;
    struct ebb_table *table;

    /* CSV gives each part a column, so the events wait in a file until all keys are known. */
    FILE *spool;
    bool keys_known;
    struct ebb_event_csv csv;
    struct ebb_buffer row;
};

static enum ebb_status take_event(void *context, struct ebb_event *event, struct ebb_error *error)
{
    struct ebb_printer *printer = context;
    if (printer->format == EBB_FORMAT_TABLE) {
        if (printer->wants_header) {
            for (size_t i = 0; i < EBB_COUNT(table_columns); i++)
                ebb_table_cell(printer->table, ebb_text_of(table_columns[i]));
            ebb_table_end_row(printer->table);
            printer->wants_header = false;
        }
        ebb_table_event(printer->table, event);
        return EBB_OK;
    }
    if (!printer->keys_known)
        return ebb_event_csv_note(&printer->csv, event, error);
    ebb_event_csv_add_row(&printer->csv, event, &printer->row);
    ebb_cli_print(&printer->row);
    return EBB_OK;
}

struct ebb_printer *ebb_printer_new(enum ebb_format format, bool header)
{
    struct ebb_printer *printer = ebb_alloc(sizeof *printer);
    printer->format = format;
    printer->wants_header = header;
    printer->decoder = ebb_decoder_new(EBB_ZONE_REQUIRED, take_event, printer);
    printer->table = ebb_table_new(false);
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
    if (fflush(stdout) != 0 || ferror(stdout)) /* A write that failed leaves nothing to flush. */
        return ebb_fail(error, EBB_FULL, "cannot write the output: %s", strerror(errno));
    return EBB_OK;
}

static enum ebb_status print_csv(struct ebb_printer *printer, struct ebb_error *error)
{
    printer->keys_known = true;
    ebb_event_csv_add_header(&printer->csv, &printer->row);
    ebb_cli_print(&printer->row);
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
    ebb_event_csv_free(&ending->csv);
    ebb_buffer_free(&ending->row);
    free(ending);
    *printer = NULL;
    return status;
}
