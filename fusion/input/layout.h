/* Finds the table in delimited text from the file's start: the separator, the column names, and
 * where the rows begin below any title lines. It needs no time column. rows.h splits the rows. */
#ifndef EBB_FUSION_INPUT_LAYOUT_H
#define EBB_FUSION_INPUT_LAYOUT_H

#include "core/arena.h"

enum { EBB_LAYOUT_BYTES = 256 * 1024 }; /* How much of a file to show it. */

struct ebb_layout {
    char separator;     /* Tab, ';', '|' or ','; or ' ' for runs of spaces. One column gives ','. */
    size_t rows_offset; /* In bytes from the start, a byte order mark included. */
    size_t rows_line;   /* The line there, from 1. */
    size_t header_line; /* 0 if there is no header. */
    size_t row_count;   /* Of the longest run of like rows that was seen. */

    /* One for each cell of a row, followed by a NUL. A column that the header does not name has
     * an empty one. They may not be clean text. */
    const struct ebb_text *names;
    const struct ebb_text *units; /* Likewise, from a line between the header and the rows. */
    size_t column_count;
    bool is_dated;        /* Each row has a date in the same place. */
    bool header_is_short; /* The rows start with a label that the header leaves out. */
};

/* `whole` says that `start` is the entire file; if not, a last line that is cut is ignored. The
 * names live in `arena`. EBB_INVALID if there is no table. */
enum ebb_status ebb_layout_find(struct ebb_text start, bool whole, struct ebb_arena *arena,
                                struct ebb_layout *layout, struct ebb_error *error);

#endif
