#include "fusion/input/rows.h"

#include <csv.h>
#include <stdlib.h>

#include "core/buffer.h"
#include "core/limits.h"
#include "core/memory.h"

enum { MOST_CELLS = EBB_MAX_PARTS + 16, SLICE_BYTES = 64 * 1024 };

struct ebb_splitter {
    struct csv_parser parser;
    char separator;
    ebb_cells_fn *take;
    void *context;
    struct ebb_error *error;
    enum ebb_status status; /* libcsv cannot be stopped, so callbacks do nothing after a failure. */
    size_t line, breaks;
    bool after_return;
    struct ebb_buffer bytes; /* The row's cells, each with its NUL. */
    size_t count, width;
    struct ebb_text cells[MOST_CELLS];
};

bool ebb_line_take(struct ebb_text *rest, struct ebb_text *line)
{
    size_t end = 0;
    while (end < rest->length && rest->bytes[end] != '\n' && rest->bytes[end] != '\r')
        end++;
    if (end < rest->length)
        end += ebb_text_starts_with(ebb_text_after(*rest, end), "\r\n") ? 2 : 1;
    *line = (struct ebb_text){rest->bytes, end};
    *rest = ebb_text_after(*rest, end);
    return end > 0;
}

static void refuse_size(struct ebb_splitter *splitter)
{
    splitter->status = ebb_fail(
        splitter->error, EBB_TOO_LARGE,
        "line %zu: the row is past the limit of 1 MiB; is a quote left open?", splitter->line);
}

static void on_cell(void *bytes, size_t length, void *context)
{
    struct ebb_splitter *splitter = context;
    struct ebb_text cell = {bytes, length};
    if (splitter->status != EBB_OK)
        return;
    bool has_blanks = false;
    for (size_t i = 0; i < length; i++) {
        char c = cell.bytes[i];
        if ((unsigned char)c <= ' ') {
            has_blanks = true;
            splitter->breaks += c == '\r' || (c == '\n' && (i == 0 || cell.bytes[i - 1] != '\r'));
        }
    }
    if (has_blanks) /* libcsv leaves those inside quotes. */
        cell = ebb_text_trim(cell);
    else if (length == 0 && splitter->separator == ' ')
        return;
    if (splitter->count == MOST_CELLS) {
        if (cell.length > 0) /* Spreadsheets pad rows with thousands of empty cells. */
            splitter->status = ebb_fail(splitter->error, EBB_TOO_LARGE,
                                        "line %zu: the row is past the limit of %d parts",
                                        splitter->line, EBB_MAX_PARTS);
        return;
    }
    char *copy = ebb_buffer_extend(&splitter->bytes, cell.length + 1);
    copy[cell.length] = '\0';
    splitter->cells[splitter->count++].length = cell.length;
    if (cell.length > 0) {
        memcpy(copy, cell.bytes, cell.length);
        splitter->width = splitter->count;
    }
    if (splitter->bytes.length > EBB_MAX_EVENT_BYTES + MOST_CELLS)
        refuse_size(splitter);
}

static void on_row(int terminator, void *context)
{
    struct ebb_splitter *splitter = context;
    bool ends_crlf = splitter->after_return && terminator == '\n' && splitter->count == 0;
    splitter->after_return = terminator == '\r';
    if (ends_crlf || splitter->status != EBB_OK)
        return;
    const char *at = splitter->bytes.bytes;
    for (size_t i = 0; i < splitter->count; at += splitter->cells[i++].length + 1)
        splitter->cells[i].bytes = at;
    struct ebb_cells row = {splitter->cells, splitter->count, splitter->width, splitter->line,
                            splitter->line + splitter->breaks};
    splitter->status = splitter->take(splitter->context, &row, splitter->error);
    splitter->line = row.last_line + 1;
    splitter->count = splitter->width = splitter->breaks = 0;
    ebb_buffer_truncate(&splitter->bytes, 0);
}

struct ebb_splitter *ebb_splitter_new(char separator, size_t first_line, ebb_cells_fn *take,
                                      void *context)
{
    struct ebb_splitter *splitter = ebb_alloc(sizeof *splitter);
    /* Not CSV_STRICT, which refuses the inch mark in 5" pipe. Only a NULL parser fails here. */
    (void)csv_init(&splitter->parser, CSV_REPALL_NL);
    csv_set_delim(&splitter->parser, (unsigned char)separator);
    csv_set_blk_size(&splitter->parser, SLICE_BYTES);
    splitter->separator = separator;
    splitter->line = first_line;
    splitter->take = take;
    splitter->context = context;
    return splitter;
}

void ebb_splitter_free(struct ebb_splitter **splitter)
{
    if (*splitter == NULL)
        return;
    csv_free(&(*splitter)->parser);
    ebb_buffer_free(&(*splitter)->bytes);
    free(*splitter);
    *splitter = NULL;
}

enum ebb_status ebb_splitter_feed(struct ebb_splitter *splitter, struct ebb_text piece,
                                  struct ebb_error *error)
{
    splitter->error = error;
    while (piece.length > 0 && splitter->status == EBB_OK) {
        size_t length = piece.length < SLICE_BYTES ? piece.length : SLICE_BYTES;
        if (csv_parse(&splitter->parser, piece.bytes, length, on_cell, on_row, splitter) != length)
            ebb_must(NULL); /* It fails for want of memory only. */
        if (splitter->status == EBB_OK &&
            csv_get_buffer_size(&splitter->parser) > EBB_MAX_EVENT_BYTES + SLICE_BYTES)
            refuse_size(splitter);
        piece = ebb_text_after(piece, length);
    }
    return splitter->status;
}

enum ebb_status ebb_splitter_finish(struct ebb_splitter *splitter, struct ebb_error *error)
{
    splitter->error = error;
    /* It takes both to notice an open quote. */
    (void)csv_set_opts(&splitter->parser, CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI);
    if (splitter->status == EBB_OK && csv_fini(&splitter->parser, on_cell, on_row, splitter) != 0)
        return ebb_fail(error, EBB_INVALID, "line %zu: a quote is never closed", splitter->line);
    return splitter->status;
}
