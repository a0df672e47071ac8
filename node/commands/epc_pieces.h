/* Reads a file, or standard input, as pieces of whole records. One thread may use it at a time. */
#ifndef EBB_NODE_COMMANDS_EPC_PIECES_H
#define EBB_NODE_COMMANDS_EPC_PIECES_H

#include "fusion/epc/records.h"

struct ebb_epc_pieces;

/* "-" is standard input. Without an `encoding`, the bytes pass as they are. */
enum ebb_status ebb_epc_pieces_open(const char *path, const char *encoding,
                                    struct ebb_epc_pieces **pieces, struct ebb_error *error);
void ebb_epc_pieces_close(struct ebb_epc_pieces **pieces);

/* What has been read and not yet given out, valid until the next call: at first, enough to tell
 * the format. `*final` says that nothing follows it. */
struct ebb_text ebb_epc_pieces_peek(const struct ebb_epc_pieces *pieces, bool *final);
void ebb_epc_pieces_skip(struct ebb_epc_pieces *pieces, size_t length); /* Of that text. */

/* Replaces the contents of `piece`, which is left empty at the end of the file. EBB_TOO_LARGE for
 * a record of more than 1 MiB. */
enum ebb_status ebb_epc_pieces_next(struct ebb_epc_pieces *pieces, struct ebb_epc_dialect dialect,
                                    struct ebb_buffer *piece, struct ebb_error *error);

#endif
