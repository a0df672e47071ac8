/* Prints events, which come as lines of JSON, in the format that the user asked for. */
#ifndef EBB_NODE_CLIENT_PRINTER_H
#define EBB_NODE_CLIENT_PRINTER_H

#include "node/client/table.h"

struct ebb_printer;

/* `header` is for a table; CSV always has one. */
struct ebb_printer *ebb_printer_new(enum ebb_format format, bool header);

enum ebb_status ebb_printer_add(struct ebb_printer *printer, struct ebb_text line,
                                struct ebb_error *error);

/* Gets everything so far out of the process. Not for CSV, whose columns are known only last. */
enum ebb_status ebb_printer_flush(struct ebb_printer *printer, struct ebb_error *error);

/* Prints the rest and frees the printer. Returns `status` if that is a failure already. */
enum ebb_status ebb_printer_finish(struct ebb_printer **printer, enum ebb_status status,
                                   struct ebb_error *error);

#endif
