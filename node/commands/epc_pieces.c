#include "node/commands/epc_pieces.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/limits.h"
#include "core/memory.h"
#include "fusion/input/layout.h"

/* Small enough to stay in a core's cache between being read and being counted. */
enum { PIECE_BYTES = EBB_LAYOUT_BYTES };

struct ebb_epc_pieces {
    int file;
    bool owns_file, ended;
    struct ebb_buffer held; /* Read, and not yet given out. */
    bool converts;
    iconv_t converter;
    struct ebb_buffer unconverted;
};

/* Appends PIECE_BYTES, or what is left of the file. */
static enum ebb_status read_more(struct ebb_epc_pieces *pieces, struct ebb_buffer *out,
                                 struct ebb_error *error)
{
    size_t filled = out->length;
    ebb_buffer_extend(out, PIECE_BYTES);
    while (filled < out->length && !pieces->ended) {
        ssize_t length = read(pieces->file, out->bytes + filled, out->length - filled);
        if (length < 0 && errno != EINTR)
            return ebb_fail(error, EBB_IO, "%s", strerror(errno));
        filled += length > 0 ? (size_t)length : 0;
        pieces->ended = length == 0;
    }
    ebb_buffer_truncate(out, filled);
    return EBB_OK;
}

static void drop_start(struct ebb_buffer *buffer, size_t length)
{
    memmove(buffer->bytes, buffer->bytes + length, buffer->length - length);
    ebb_buffer_truncate(buffer, buffer->length - length);
}

/* A character that is cut stays in `unconverted`. */
static enum ebb_status convert(struct ebb_epc_pieces *pieces, struct ebb_buffer *out,
                               struct ebb_error *error)
{
    size_t left = pieces->unconverted.length, room = 2 * left;
    char *from = pieces->unconverted.bytes, *to = ebb_buffer_extend(out, room);
    if (iconv(pieces->converter, &from, &left, &to, &room) == (size_t)-1 &&
        (errno != EINVAL || pieces->ended))
        return ebb_fail(error, EBB_INVALID, "the UTF-16 text from here on is damaged or cut short");
    ebb_buffer_truncate(out, out->length - room);
    drop_start(&pieces->unconverted, pieces->unconverted.length - left);
    return EBB_OK;
}

static enum ebb_status add_text(struct ebb_epc_pieces *pieces, struct ebb_buffer *out,
                                struct ebb_error *error)
{
    EBB_TRY(read_more(pieces, pieces->converts ? &pieces->unconverted : out, error));
    if (pieces->converts)
        EBB_TRY(convert(pieces, out, error));
    ebb_epc_mend_lines(out->bytes, out->length, pieces->ended);
    return EBB_OK;
}

static enum ebb_status read_start(struct ebb_epc_pieces *pieces, struct ebb_error *error)
{
    EBB_TRY(read_more(pieces, &pieces->held, error));
    struct ebb_text start = ebb_buffer_text(&pieces->held);
    if (!ebb_text_starts_with(start, "\xFF\xFE") && !ebb_text_starts_with(start, "\xFE\xFF")) {
        ebb_epc_mend_lines(pieces->held.bytes, pieces->held.length, pieces->ended);
        return EBB_OK;
    }
    pieces->converter = iconv_open("UTF-8", "UTF-16");
    pieces->converts = (intptr_t)pieces->converter != -1;
    if (!pieces->converts)
        return ebb_fail(error, EBB_IO, "cannot read UTF-16: %s", strerror(errno));
    pieces->unconverted = pieces->held;
    pieces->held = (struct ebb_buffer){0};
    return add_text(pieces, &pieces->held, error);
}

enum ebb_status ebb_epc_pieces_open(const char *path, struct ebb_epc_pieces **pieces,
                                    struct ebb_error *error)
{
    bool standard = strcmp(path, "-") == 0;
    int file = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return ebb_fail(error, EBB_NOT_FOUND, "%s", strerror(errno));
    *pieces = ebb_alloc(sizeof **pieces);
    **pieces = (struct ebb_epc_pieces){.file = file, .owns_file = !standard};
    enum ebb_status status = read_start(*pieces, error);
    if (status != EBB_OK)
        ebb_epc_pieces_close(pieces);
    return status;
}

void ebb_epc_pieces_close(struct ebb_epc_pieces **pieces)
{
    if (*pieces == NULL)
        return;
    if ((*pieces)->owns_file)
        close((*pieces)->file);
    if ((*pieces)->converts)
        iconv_close((*pieces)->converter);
    ebb_buffer_free(&(*pieces)->held);
    ebb_buffer_free(&(*pieces)->unconverted);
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
    drop_start(&pieces->held, length);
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
