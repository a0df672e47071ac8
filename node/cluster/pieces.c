#include "node/cluster/pieces.h"

#include "core/memory.h"
#include "core/wire.h"

enum { FORMAT = 1, HEAD_BYTES = 32, MOST_WHOLE_BYTES = 1 << 30 };

struct ebb_cutter ebb_cutter_start(struct ebb_text whole, size_t most_bytes, uint64_t message)
{
    size_t piece_bytes = most_bytes > 2 * HEAD_BYTES ? most_bytes - HEAD_BYTES : HEAD_BYTES;
    uint64_t count = whole.length > 0 ? (whole.length - 1) / piece_bytes + 1 : 1;
    return (struct ebb_cutter){whole, piece_bytes, count > 1 ? message : 0, 0, count};
}

bool ebb_cutter_next(struct ebb_cutter *cutter, struct ebb_buffer *piece)
{
    size_t length =
        cutter->rest.length < cutter->piece_bytes ? cutter->rest.length : cutter->piece_bytes;
    if (cutter->next == cutter->count)
        return false;
    ebb_buffer_truncate(piece, 0);
    ebb_put_count(piece, FORMAT);
    ebb_put_count(piece, cutter->message);
    ebb_put_count(piece, cutter->next++);
    ebb_put_count(piece, cutter->count);
    ebb_buffer_add(piece, cutter->rest.bytes, length);
    cutter->rest = ebb_text_after(cutter->rest, length);
    return true;
}

static struct ebb_partial_message *find(struct ebb_joiner *joiner, uint64_t message)
{
    for (size_t i = 0; i < EBB_COUNT(joiner->unfinished); i++) {
        if (joiner->unfinished[i].next > 0 && joiner->unfinished[i].message == message)
            return &joiner->unfinished[i];
    }
    return NULL;
}

/* With no room, it takes the place of one whose sender has most likely died. */
static struct ebb_partial_message *begin(struct ebb_joiner *joiner, uint64_t message, uint64_t tag)
{
    struct ebb_partial_message *place = find(joiner, message);
    for (size_t i = 0; i < EBB_COUNT(joiner->unfinished) && place == NULL; i++)
        place = joiner->unfinished[i].next == 0 ? &joiner->unfinished[i] : NULL;
    if (place == NULL) {
        place = &joiner->unfinished[joiner->oldest++ % EBB_COUNT(joiner->unfinished)];
        joiner->dropped += place->next;
    }
    ebb_buffer_free(&place->bytes);
    *place = (struct ebb_partial_message){message, .first_tag = tag};
    return place;
}

bool ebb_joiner_add(struct ebb_joiner *joiner, struct ebb_text piece, uint64_t *tag,
                    struct ebb_text *whole)
{
    struct ebb_reader in = {piece};
    ebb_require(&in, ebb_get_count(&in, UINT64_MAX) == FORMAT);
    uint64_t message = ebb_get_count(&in, UINT64_MAX), place = ebb_get_count(&in, UINT64_MAX);
    uint64_t count = ebb_get_count(&in, UINT64_MAX);
    ebb_buffer_free(&joiner->whole);
    *whole = in.rest;
    if (ebb_require(&in, place < count) && count == 1)
        return true;
    struct ebb_partial_message *own = in.failed    ? NULL
                                      : place == 0 ? begin(joiner, message, *tag)
                                                   : find(joiner, message);
    if (own == NULL || own->next != place || own->bytes.length > MOST_WHOLE_BYTES) {
        joiner->dropped++;
        return false;
    }
    ebb_buffer_add_text(&own->bytes, in.rest);
    if (++own->next < count)
        return false;
    joiner->whole = own->bytes;
    *whole = ebb_buffer_text(&joiner->whole);
    *tag = own->first_tag;
    *own = (struct ebb_partial_message){0};
    return true;
}

void ebb_joiner_free(struct ebb_joiner *joiner)
{
    for (size_t i = 0; i < EBB_COUNT(joiner->unfinished); i++)
        ebb_buffer_free(&joiner->unfinished[i].bytes);
    ebb_buffer_free(&joiner->whole);
    *joiner = (struct ebb_joiner){0};
}
