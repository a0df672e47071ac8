/* Splits delimited text into rows of cells as it streams in, with libcsv. A line ends with LF,
 * CRLF or CR. Blanks around a cell are dropped. As a separator, a run of spaces is one. */
#ifndef EBB_FUSION_INPUT_ROWS_H
#define EBB_FUSION_INPUT_ROWS_H

#include "core/text.h"

struct ebb_cells {
    const struct ebb_text *cells; /* Each is followed by a NUL. They may not be clean text. */
    size_t count;                 /* 0 for an empty line. */
    size_t width;                 /* The count without the empty cells at the end. */
    size_t line, last_line;       /* They differ if a quoted cell has a line break. */
};

/* `row` is valid during the call. Anything but EBB_OK stops the reading. */
typedef enum ebb_status ebb_cells_fn(void *context, const struct ebb_cells *row,
                                     struct ebb_error *error);

struct ebb_splitter;

struct ebb_splitter *ebb_splitter_new(char separator, size_t first_line, ebb_cells_fn *take,
                                      void *context);
void ebb_splitter_free(struct ebb_splitter **splitter);

/* Pieces may be cut anywhere. A failure ends the splitter's use. Its own name the line: a row
 * past the limits of an event, or a quote that is never closed. */
enum ebb_status ebb_splitter_feed(struct ebb_splitter *splitter, struct ebb_text piece,
                                  struct ebb_error *error);
enum ebb_status ebb_splitter_finish(struct ebb_splitter *splitter, struct ebb_error *error);

/* The cell at `index`, which is empty past the end of the row. */
static inline struct ebb_text ebb_cell(const struct ebb_cells *row, size_t index)
{
    return index < row->count ? row->cells[index] : EBB_TEXT("");
}

/* Moves the first line of `*rest`, with its end, to `*line`. Returns false if there is none. */
bool ebb_line_take(struct ebb_text *rest, struct ebb_text *line);

#endif
