#include "node/commands/epc_pieces.h"

#include <stdlib.h>

#include "core/limits.h"
#include "core/memory.h"
#include "fusion/input/layout.h"
#include "fusion/input/text_file.h"

/* Small enough to stay in a core's cache between being read and being counted. */
enum { PIECE_BYTES = EBB_LAYOUT_BYTES };

struct ebb_epc_pieces {
    struct ebb_text_file *file;
    bool ended;
    struct ebb_buffer held; /* Read, and not yet given out. */
};

/* Appends PIECE_BYTES or a little more, or what is left of the file. */
static enum ebb_status add_text(struct ebb_epc_pieces *pieces, struct ebb_buffer *out,
                                struct ebb_error *error)
{
    struct ebb_text text;
    for (size_t wanted = out->length + PIECE_BYTES; out->length < wanted && !pieces->ended;) {
        EBB_TRY(ebb_text_file_read(pieces->file, &text, error));
        ebb_buffer_add_text(out, text);
        pieces->ended = text.length == 0;
    }
    ebb_epc_mend_lines(out->bytes, out->length, pieces->ended);
    return EBB_OK;
}

enum ebb_status ebb_epc_pieces_open(const char *path, const char *encoding,
                                    struct ebb_epc_pieces **pieces, struct ebb_error *error)
{
    *pieces = ebb_alloc(sizeof **pieces);
    enum ebb_status status = ebb_text_file_open(path, encoding, &(*pieces)->file, error);
    if (status == EBB_OK)
        status = add_text(*pieces, &(*pieces)->held, error);
    if (status != EBB_OK)
        ebb_epc_pieces_close(pieces);
    return status;
}

void ebb_epc_pieces_close(struct ebb_epc_pieces **pieces)
{
    if (*pieces == NULL)
        return;
    ebb_text_file_close(&(*pieces)->file);
    ebb_buffer_free(&(*pieces)->held);
    free(*pieces);
    *pieces = NULL;
}

struct ebb_text ebb_epc_pieces_peek(const struct ebb_epc_pieces *pieces, bool *final)
{
    *final = pieces->ended;
    return ebb_buffer_text(&pieces->held);
}

void ebb_epc_pieces_skip(struct ebb_epc_pieces *pieces, size_t length)
{
    struct ebb_buffer *held = &pieces->held;
    if (length == 0)
        return; /* An empty file has no bytes to point to. */
    memmove(held->bytes, held->bytes + length, held->length - length);
    ebb_buffer_truncate(held, held->length - length);
}

enum ebb_status ebb_epc_pieces_next(struct ebb_epc_pieces *pieces, struct ebb_epc_dialect dialect,
                                    struct ebb_buffer *piece, struct ebb_error *error)
{
    ebb_buffer_truncate(piece, 0);
    ebb_buffer_add_text(piece, ebb_buffer_text(&pieces->held));
    ebb_buffer_truncate(&pieces->held, 0);
    size_t whole = 0;
    while (whole == 0 && !pieces->ended) {
        if (piece->length > EBB_MAX_EVENT_BYTES)
            return ebb_fail(error, EBB_TOO_LARGE, "the record is past the limit of 1 MiB");
        EBB_TRY(add_text(pieces, piece, error));
        whole = ebb_epc_whole_records(dialect, ebb_buffer_text(piece));
    }
    if (!pieces->ended) {
        ebb_buffer_add_text(&pieces->held, ebb_text_after(ebb_buffer_text(piece), whole));
        ebb_buffer_truncate(piece, whole);
    }
    return EBB_OK;
}
