/* Tells from the start of a file of reads what kind it is, and where in it the EPCs are. */
#ifndef EBB_FUSION_EPC_FORMAT_H
#define EBB_FUSION_EPC_FORMAT_H

#include "core/arena.h"
#include "fusion/epc/records.h"

struct ebb_epc_format {
    struct ebb_epc_dialect dialect;
    struct ebb_text name; /* Of the column or the member; may be empty, except in JSON. */
    size_t column;        /* Of a table, from 0. */
    size_t offset;        /* Where the records start, below any title and header. */
    size_t lines_above;
};

/* `start` has had its lines mended, and is the file if `whole`. `key` may be empty. The name lives
 * in `arena`. */
enum ebb_status ebb_epc_format_find(struct ebb_text start, bool whole, struct ebb_text key,
                                    struct ebb_arena *arena, struct ebb_epc_format *format,
                                    struct ebb_error *error);

/* The value of a list's line or a table's row; empty if the row is too short. */
struct ebb_text ebb_epc_format_value(const struct ebb_epc_format *format, struct ebb_text record);

#endif
