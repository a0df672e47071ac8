/* Cuts a file of reads into records, and rows into cells, without copying. libcsv does neither: it
 * cannot say where a piece may be cut for another thread, and it copies every cell to give one.
 *
 * Lines end with LF or CRLF; ebb_epc_mend_lines makes that so. Where records end does not depend on
 * where the file was cut into pieces. */
#ifndef EBB_FUSION_EPC_RECORDS_H
#define EBB_FUSION_EPC_RECORDS_H

#include "fusion/epc/epc.h"

enum ebb_epc_file_kind {
    EBB_EPC_LIST,       /* A line is one EPC. */
    EBB_EPC_TABLE,      /* A quoted cell may hold line breaks. */
    EBB_EPC_JSON_LINES, /* A damaged line spoils no other. */
    EBB_EPC_JSON,       /* Objects over several lines, or in an array. */
};

struct ebb_epc_dialect {
    enum ebb_epc_file_kind kind;
    char separator; /* Of a table. A space stands for a run of them. */
};

struct ebb_epc_record {
    struct ebb_text text; /* With its line end, if any. */
    size_t breaks;        /* Line feeds in it. */
};

/* Turns each CR with no LF after it into LF. The last byte waits unless the text is `final`. */
void ebb_epc_mend_lines(char *bytes, size_t length, bool final);

/* Moves the first record of `*rest` to `*record`. False if there is no whole one; in `final` text,
 * whatever is left is whole. */
bool ebb_epc_record_take(struct ebb_epc_dialect dialect, struct ebb_text *rest, bool final,
                         struct ebb_epc_record *record);

/* How many bytes at the start of `text`, which more will follow, are whole records. */
size_t ebb_epc_whole_records(struct ebb_epc_dialect dialect, struct ebb_text text);

/* Moves the next cell of `*row` to `*cell`, with its quotes. False after the last. */
bool ebb_epc_cell_take(char separator, struct ebb_text *row, struct ebb_text *cell);

/* The cell in `column`, from 0, which is empty past the end of the row. */
struct ebb_text ebb_epc_cell_at(char separator, struct ebb_text row, size_t column);

/* Removes what editors and spreadsheets put around a value: blanks, quotes, empty cells, byte
 * order marks, and the = or ' that keeps digits from becoming a number. */
struct ebb_text ebb_epc_bare(struct ebb_text value);

/* As ebb_epc_read_fields, for a value from a file: it is made bare, and hex of under 96 bits is
 * refused, since that is far more often a cut line or a count than a tag. */
enum ebb_status ebb_epc_read_value(struct ebb_text value, struct ebb_epc_fields *tag,
                                   struct ebb_error *error);

#endif
